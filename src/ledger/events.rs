//! Events: what happened at a moment. They never touch compliance.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::Row;

use super::sql::{Tx, encoded, sql, time};
use super::{EventType, Ledger, Occurrence};

/// Occurrences of one fault, folded together.
#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: i64,
    pub count: i64,
    pub first_seen: Timestamp,
    #[serde(flatten)]
    pub latest: Occurrence,
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct EventFilter {
    #[arg(short, long)]
    pub namespace: Option<String>,
    #[arg(long = "type")]
    pub event_type: Option<EventType>,
    #[arg(long)]
    pub policy: Option<String>,
}

/// The same requester breaking the same rules with the same workload is one event, whichever
/// of the workload's Pods it was.
fn fold_key(occurrence: &Occurrence) -> String {
    let Occurrence { subject, event_type, source, workload, user, violations, .. } = occurrence;
    let fault = |breach: &super::Breach| {
        let found = &breach.violation;
        let is_generated = !workload.ends_with(&format!("/{}", subject.name));
        let message = if is_generated { found.message.replace(&subject.name, "") } else { found.message.clone() };
        (breach.policy.clone(), found.id.clone(), found.container.clone(), message)
    };
    let faults: BTreeSet<_> = violations.iter().map(fault).collect();
    let identity = encoded(&(&subject.cluster_name, &subject.namespace, workload, event_type, source, user, faults));
    Sha256::digest(identity).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

pub(super) async fn fold(tx: &mut Tx, occurrence: &Occurrence) -> Result<()> {
    let policies: BTreeSet<&str> = occurrence.violations.iter().map(|breach| breach.policy.as_str()).collect();
    let policies = format!(",{},", policies.into_iter().collect::<Vec<_>>().join(","));
    let subject = &occurrence.subject;
    let statement = sql!(
        "INSERT INTO events (fold_key, cluster, namespace, type, policies, latest, count, first_seen, last_seen)
         VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?)
         ON CONFLICT (fold_key) DO UPDATE SET count = events.count + 1, latest = excluded.latest, last_seen = excluded.last_seen",
        &fold_key(occurrence), &subject.cluster_name, &subject.namespace, &encoded(&occurrence.event_type), &policies,
        &encoded(occurrence), occurrence.at, occurrence.at,
    );
    statement.execute(&mut **tx).await.map(drop)
}

impl Ledger {
    /// Newest first.
    pub async fn events(&self, filter: &EventFilter) -> Result<Vec<Event>> {
        let statement = sql!("SELECT id, count, first_seen, latest FROM events WHERE 1 = 1")
            .when(filter.namespace.as_ref(), |namespace| sql!("AND namespace = ?", namespace))
            .when(filter.event_type, |event_type| sql!("AND type = ?", &encoded(&event_type)))
            .when(filter.policy.as_ref(), |policy| sql!("AND instr(policies, ?) > 0", &format!(",{policy},")))
            .then(sql!("ORDER BY last_seen DESC, id DESC"));
        let event = |row: sqlx::any::AnyRow| {
            let latest = serde_json::from_str(&row.try_get::<String, _>(3)?)?;
            Ok(Event { id: row.try_get(0)?, count: row.try_get(1)?, first_seen: time(row.try_get(2)?), latest })
        };
        statement.fetch(&self.database.reader).await?.into_iter().map(event).collect()
    }
}
