//! What Parapet remembers: findings with their history, events, and changes to the rules.
//!
//! Roles append [`Record`]s to a durable [`Outbox`]. Its courier delivers them in numbered batches
//! over a [`Link`], in process or over HTTPS, to the [`Ledger`], which applies each exactly once.

mod changes;
mod client;
mod compliance;
mod credentials;
mod events;
mod findings;
mod history;
mod link;
mod notices;
mod outbox;
mod previews;
mod query;
mod record;
mod reserve;
mod retention;
mod sql;
mod status;
mod store;

pub use changes::{Change, ChangeFilter};
pub use client::{Credential, HubClient};
pub use credentials::{Principal, Role, Token, secret_digest};
pub use events::{Event, EventChoice, EventFilter, EventState, ReviewRequest};
pub use findings::{Finding, FindingFilter};
pub use history::{HistoryFilter, Transition};
pub use link::Link;
pub use notices::{Notice, NoticeType};
pub use outbox::Outbox;
pub use previews::{
    Exemption, PlannedAction, PolicyFile, Preview, PreviewJob, PreviewRequest, PreviewResult, PreviewState, Violator,
};
pub use query::{Page, Paged, Visibility};
pub use record::*;
pub use retention::Retention;
pub use sql::digest;
pub use status::{ComplianceState, ListedPolicy, Status, StatusFilter, TrendPoint};
pub use store::Ledger;
