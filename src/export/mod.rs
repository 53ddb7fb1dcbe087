//! Results in other tools' formats.

pub mod policy_report;
