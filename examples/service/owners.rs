//! The service's routes.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::{Value, json};

const TEAMS: [(&str, &str); 2] = [("payments", "payments@example.com"), ("shop", "shop@example.com")];

/// Whose calls are answered.
#[derive(Clone)]
pub struct Caller {
    pub cluster: Client,
    /// This service's origin, as the policy's URL has it.
    pub audience: String,
    /// Such as system:serviceaccount:parapet-system:parapet.
    pub account: String,
}

/// With no `caller`, anyone is answered.
pub fn router(caller: Option<Caller>) -> Router {
    Router::new().route("/owners/{team}", get(owner)).with_state(caller)
}

async fn owner(
    State(caller): State<Option<Caller>>,
    Path(team): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    if let Some(caller) = caller {
        caller.check(&headers).await?;
    }
    let contact = TEAMS.iter().find(|(name, _)| *name == team).map(|(_, contact)| contact);
    Ok(Json(json!({"known": contact.is_some(), "contact": contact})))
}

impl Caller {
    async fn check(self, headers: &HeaderMap) -> Result<(), StatusCode> {
        let token = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let spec = TokenReviewSpec {
            token: Some(token.ok_or(StatusCode::UNAUTHORIZED)?.into()),
            audiences: Some(vec![self.audience]),
        };
        let review = Api::all(self.cluster)
            .create(&PostParams::default(), &TokenReview { spec, ..TokenReview::default() })
            .await;
        let status =
            review.map_err(|_| StatusCode::BAD_GATEWAY)?.status.filter(|status| status.authenticated == Some(true));
        let user = status.ok_or(StatusCode::UNAUTHORIZED)?.user.and_then(|user| user.username);
        if user == Some(self.account) { Ok(()) } else { Err(StatusCode::FORBIDDEN) }
    }
}
