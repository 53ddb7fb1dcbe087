//! What Parapet remembers: findings with their history, events, and changes to the rules.
//!
//! Roles append [`Record`]s to a durable [`Outbox`]. Its courier delivers them in numbered batches
//! over a [`Link`], in process or over HTTPS, to the [`Ledger`], which applies each exactly once.

mod bundle;
mod changes;
mod client;
mod clusters;
mod compliance;
mod credentials;
mod deliveries;
mod events;
mod evidence;
mod findings;
mod fleet;
mod groups;
mod history;
mod lapses;
mod link;
mod members;
mod notices;
mod outbox;
mod previews;
mod query;
mod record;
mod reserve;
mod retention;
mod revisions;
mod rules;
mod sql;
mod status;
mod store;
mod totals;
mod trend;

pub use bundle::{Bundle, PublicKey, SignedBundle, SigningKey};
pub use changes::{Change, ChangeFilter};
pub use client::{Credential, HubClient};
pub use credentials::{Principal, Role, Token, secret_digest};
pub use events::{Event, EventChoice, EventFilter, EventState, ReviewRequest};
pub use evidence::ClusterAtTime;
pub use findings::{Finding, FindingFilter};
pub use fleet::{Fleet, FleetCluster, FleetFilter};
pub use history::{HistoryFilter, Transition};
pub use link::Link;
pub use members::{CheckIn, Member};
pub use notices::{Notice, NoticeType};
pub use outbox::Outbox;
pub use previews::{
    Exemption, PlannedAction, Preview, PreviewJob, PreviewRequest, PreviewResult, PreviewState, Violator,
};
pub use query::{Page, Paged, Visibility};
pub use record::*;
pub use retention::Retention;
pub use revisions::{Revision, ScopeChange};
pub use rules::ListedPolicy;
pub use sql::digest;
pub use status::{ComplianceState, Status, StatusFilter, unknowns};
pub use store::Ledger;
pub use trend::TrendPoint;
