//! `parapet findings`

use anyhow::Result;
use clap::Args;

use super::{HubOptions, List, ListFormat};
use crate::cli::Exit;
use crate::cli::output::{self, DIM, note, say};
use crate::ledger::{Finding, FindingFilter, Status, StatusFilter};

#[derive(Args)]
pub struct Options {
    #[arg(short, long, default_value = "text")]
    output: ListFormat,
    /// The most to list
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
    #[command(flatten)]
    hub: HubOptions,
    #[command(flatten)]
    filter: FindingFilter,
}

pub async fn run(options: Options) -> Result<Exit> {
    let hub = options.hub.connect().await?;
    let list = |filter| List { hub: &hub, path: "/findings", key: "findings", filter, limit: options.limit };
    let rolls_up =
        options.output == ListFormat::Text && options.filter.inherited.is_none() && options.filter.name.is_none();
    let inheriting = |inherited| FindingFilter {
        inherited: if rolls_up { Some(inherited) } else { options.filter.inherited },
        ..options.filter.clone()
    };
    let (own, repeats) = (inheriting(false), inheriting(true));
    match list(&own).fetch::<Finding>(options.output).await?.1 {
        Some(findings) if findings.is_empty() => say!("No findings."),
        Some(findings) => {
            output::table(["RESULT", "SEVERITY", "SUBJECT", "POLICY", "DETAIL"], findings.iter().map(row))
        }
        None => {}
    }
    if rolls_up {
        let page: serde_json::Value =
            hub.json(hub.request(reqwest::Method::GET, "/findings")?.query(&repeats).query(&[("limit", 0)])).await?;
        if let Some(hidden @ 1..) = page.get("total").and_then(|total| total.as_u64()) {
            say!("{DIM}{hidden} more only repeat their owner's; --inherited true lists them.{DIM:#}");
        }
    }
    let status: Status = hub
        .get(
            "/status",
            &StatusFilter { path: own.path.clone(), cluster: own.cluster.clone(), namespace: own.namespace.clone() },
        )
        .await?;
    status.compliance.unknown.iter().for_each(|why| note!("note: {}", output::plain(why)));
    Ok(Exit::Clean)
}

fn row(Finding { subject, outcome, reason, violations, .. }: &Finding) -> [String; 5] {
    let messages: Vec<&str> = violations.iter().map(|violation| violation.message.as_str()).collect();
    let detail = reason.clone().unwrap_or_else(|| messages.join("; "));
    [
        outcome.result.as_str().into(),
        outcome.severity.as_str().into(),
        subject.to_string(),
        outcome.policy.clone(),
        detail,
    ]
}
