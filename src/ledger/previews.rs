//! Previews as jobs: the hub holds no objects, so a cluster's audit fetches the question and answers it.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sql::{Row, encoded, sql};
use super::{Breach, Ledger};
use crate::engine::{Subject, Summary};
use crate::policy::PolicyFile;

/// A job that is not answered within this time has failed.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);

/// Policies chosen as `serve` and `check` choose them. With none: the default packs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PreviewRequest {
    /// Needed only if several clusters report.
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    pub packs: Vec<String>,
    pub policies: Vec<String>,
    /// Each `POLICY.PARAMETER=VALUE`.
    pub set: Vec<String>,
    /// Policy files. They can read whatever the audit can, so they take the admin role.
    pub files: Vec<PolicyFile>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PreviewJob {
    pub id: i64,
    pub request: PreviewRequest,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    pub id: i64,
    #[serde(default)]
    pub cluster: String,
    pub state: PreviewState,
    pub request: PreviewRequest,
    pub error: Option<String>,
    pub result: Option<PreviewResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PreviewState {
    Waiting,
    Running,
    Done,
    Failed,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PreviewResult {
    pub summary: Summary,
    pub subjects: i64,
    /// By namespace and app. What a workload owns is folded into it.
    pub violators: Vec<Violator>,
    pub exemptions: Vec<Exemption>,
    /// Policies that judge requests, of which stored objects say nothing.
    pub admission_only: Vec<String>,
    pub unknown: Vec<String>,
    /// What the automation role would do.
    #[serde(default)]
    pub actions: Vec<PlannedAction>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedAction {
    /// `would-mutate`, `would-generate` or `would-delete`.
    #[serde(rename = "type")]
    pub event_type: super::EventType,
    /// What would be patched or deleted, or the trigger.
    pub subject: Subject,
    pub changes: Vec<Breach>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Violator {
    pub subject: Subject,
    /// The name to excuse it by: a glob if its names are generated.
    pub name_pattern: String,
    /// False if a label or an exclusion keeps all of its violations from being denied.
    pub enforced: bool,
    /// One of its Pods would not be admitted again after an eviction.
    pub replacement_refused: bool,
    pub violations: Vec<Breach>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Exemption {
    pub namespace: String,
    pub description: String,
}

impl Ledger {
    pub async fn pending_previews(&self, cluster: &str) -> Result<i64> {
        self.database
            .count(sql!(
                "FROM previews WHERE state IN ('waiting', 'running') AND cluster = ? AND at > ?",
                cluster,
                Timestamp::now() - PATIENCE
            ))
            .await
    }

    pub async fn request_preview(&self, cluster: &str, request: &PreviewRequest) -> Result<i64> {
        let insert = sql!(
            "INSERT INTO previews (at, cluster, state, request, answer) VALUES (?, ?, 'waiting', ?, 'null') RETURNING id",
            Timestamp::now(),
            cluster,
            &encoded(request)
        );
        self.database.write_returning(insert).await?.first().map_or(Ok(0), |row| row.number("id"))
    }

    pub async fn claim_preview(&self, cluster: &str) -> Result<Option<PreviewJob>> {
        let waiting = sql!(
            "SELECT id, request FROM previews WHERE cluster = ? AND state = 'waiting' AND at > ? ORDER BY id LIMIT 1",
            cluster,
            Timestamp::now() - PATIENCE
        );
        let Some(job) = self
            .database
            .read(waiting, |row| Ok(PreviewJob { id: row.number("id")?, request: row.decode("request")? }))
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let won = self
            .database
            .write(sql!("UPDATE previews SET state = 'running' WHERE id = ? AND state = 'waiting'", job.id))
            .await?
            > 0;
        Ok(won.then_some(job))
    }

    pub async fn answer_preview(&self, id: i64, answer: &Result<PreviewResult, String>) -> Result<()> {
        let state = if answer.is_ok() { "done" } else { "failed" };
        self.database
            .write(sql!(
                "UPDATE previews SET state = ?, answer = ? WHERE id = ? AND state = 'running'",
                state,
                &encoded(answer),
                id
            ))
            .await
            .map(drop)
    }

    pub async fn preview(&self, id: i64) -> Result<Option<Preview>> {
        let preview = |row: &Row| {
            let mut preview = Preview {
                id,
                cluster: row.text("cluster")?,
                state: row.decode("state")?,
                request: row.decode("request")?,
                error: None,
                result: None,
            };
            match row.decode::<Option<Result<PreviewResult, String>>>("answer")? {
                Some(Ok(result)) => preview.result = Some(result),
                Some(Err(why)) => preview.error = Some(why),
                None if row.time("at")? + PATIENCE < Timestamp::now() => {
                    (preview.state, preview.error) =
                        (PreviewState::Failed, Some("the cluster's audit did not answer in ten minutes".into()));
                }
                None => {}
            }
            Ok(preview)
        };
        Ok(self.database.read(sql!("SELECT * FROM previews WHERE id = ?", id), preview).await?.pop())
    }
}
