//! What Parapet remembers.
//!
//! Roles append [`Record`]s to a durable [`Outbox`]. Its courier delivers them in numbered batches
//! to the [`Ledger`], which applies each exactly once.

mod events;
mod outbox;
mod record;
mod sql;
mod store;

pub use events::{Event, EventFilter};
pub use outbox::Outbox;
pub use record::{Batch, Breach, EventType, Occurrence, Record};
pub use store::Ledger;
