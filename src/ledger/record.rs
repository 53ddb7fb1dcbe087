//! What roles send to the ledger. Outboxes hold these as JSON across upgrades, so a field may be
//! added with a default, but never renamed or removed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::{Subject, Violation};
use crate::policy::Severity;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Event(Occurrence),
}

/// Records from one outbox, each with its number there.
#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    pub outbox: String,
    pub records: Vec<(i64, Record)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum EventType {
    Blocked,
    WouldBlock,
    Warned,
}

/// One request that was blocked, warned, or would have been blocked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occurrence {
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub event_type: EventType,
    /// The engine that objected.
    pub source: String,
    pub subject: Subject,
    /// `Kind/name` of the workload that the subject belongs to, or of the subject itself.
    pub workload: String,
    pub user: String,
    pub operation: String,
    pub subresource: String,
    pub violations: Vec<Breach>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breach {
    pub policy: String,
    pub binding: String,
    pub severity: Severity,
    #[serde(flatten)]
    pub violation: Violation,
}
