//! The one interface through which roles reach the hub.

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::{Batch, HubClient, Ledger, PreviewJob, PreviewResult};
use crate::policy::Json;

#[derive(Clone)]
pub enum Link {
    InProcess(Ledger),
    Remote(HubClient),
}

impl Link {
    pub async fn deliver(&self, batch: Batch) -> Result<()> {
        match self {
            Self::InProcess(ledger) => ledger.ingest(batch).await,
            Self::Remote(hub) => hub.send::<Json>(Method::POST, "/records", &batch).await.map(drop),
        }
    }

    pub async fn claim_preview(&self, cluster: &str) -> Result<Option<PreviewJob>> {
        match self {
            Self::InProcess(ledger) => ledger.claim_preview(cluster).await,
            Self::Remote(hub) => hub.send(Method::POST, "/preview-jobs", &json!({"cluster": cluster})).await,
        }
    }

    pub async fn answer_preview(&self, id: i64, answer: &Result<PreviewResult, String>) -> Result<()> {
        match self {
            Self::InProcess(ledger) => ledger.answer_preview(id, answer).await,
            Self::Remote(hub) => hub.send::<Json>(Method::PUT, &format!("/preview-jobs/{id}"), answer).await.map(drop),
        }
    }
}
