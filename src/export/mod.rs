//! Results in other tools' formats, and sent to other places.

pub mod csv;
pub mod kubernetes_events;
pub mod notify;
pub mod policy_report;
