//! All that Parapet asks of AWS. Without the cargo feature `aws`, settings that need it are refused.

#[cfg(not(feature = "aws"))]
mod absent;
#[cfg(feature = "aws")]
mod sdk;

#[cfg(not(feature = "aws"))]
pub use absent::Account;
#[cfg(feature = "aws")]
pub use sdk::Account;

/// One cluster's standing under an AWS Config rule.
#[derive(PartialEq)]
pub struct Evaluation {
    pub cluster: String,
    /// `None` if the rule no longer applies.
    pub is_compliant: Option<bool>,
    pub annotation: String,
}

pub fn require(purpose: &str) -> Result<(), String> {
    cfg!(feature = "aws").then_some(()).ok_or_else(|| format!("{purpose} needs a Parapet built with `--features aws`"))
}
