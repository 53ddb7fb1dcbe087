//! Questions about who may do what.

use k8s_openapi::api::authentication::v1::TokenReview;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::json;

use crate::engine::{Fields, User, json};

/// Whether `user` has a verb on a resource of Parapet's group in a namespace, or with "" in all.
pub async fn is_allowed(
    client: &Client,
    user: &User,
    verb: &str,
    resource: &str,
    namespace: &str,
) -> anyhow::Result<bool> {
    let field = |key| json::from_value(user.0.field(key));
    let review = serde_json::from_value(json!({"spec": {
        "user": field("username"), "groups": field("groups"), "uid": field("uid"), "extra": field("extra"),
        "resourceAttributes": {"verb": verb, "group": crate::policy::GROUP, "resource": resource, "namespace": namespace},
    }}))?;
    let answer =
        super::timely(Api::<SubjectAccessReview>::all(client.clone()).create(&PostParams::default(), &review)).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

/// Whose token this is, if the cluster accepts it.
pub async fn identify(client: &Client, token: &str) -> anyhow::Result<Option<User>> {
    let review = serde_json::from_value(json!({"spec": {"token": token}}))?;
    let answer = super::timely(Api::<TokenReview>::all(client.clone()).create(&PostParams::default(), &review)).await?;
    let user = answer.status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user);
    Ok(user.map(|user| User(json::to_value(&json!(user)))))
}

/// Says why a type cannot be read, and what would fix it.
pub fn explain_failure(resource: &str, code: u16, cause: &str) -> String {
    match code {
        403 => {
            format!("Parapet may not read {resource}; grant its account get, list and watch on them in all namespaces")
        }
        404 => format!(
            "the cluster does not serve {resource}; install their CustomResourceDefinition, or correct the name"
        ),
        _ => format!("{resource} cannot be read: {cause}"),
    }
}
