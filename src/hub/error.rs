//! The API's one error type.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub struct ApiError(pub StatusCode, pub String);

pub type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub fn invalid(why: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, why.to_string())
    }

    pub fn unauthenticated(why: &str) -> Self {
        Self(StatusCode::UNAUTHORIZED, why.into())
    }

    pub fn forbidden(why: impl ToString) -> Self {
        Self(StatusCode::FORBIDDEN, why.to_string())
    }

    pub fn not_found(what: impl std::fmt::Display) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no {what}"))
    }
}

/// The cause goes to the log: it may describe the database, and the caller may be anyone.
impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("an API request failed: {error:#}");
        Self(StatusCode::SERVICE_UNAVAILABLE, "the hub could not do that now; its log says why".into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(serde_json::json!({"error": self.1}))).into_response()
    }
}
