//! Events: what happened at a moment, and whether someone has looked. They never touch compliance.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::history::Actor;
use super::query::searchable;
use super::sql::{Row, Sql, Tx, digest, encoded, sql};
use super::trend::Activity;
use super::{
    Authorship, Breach, Change, EventType, Ledger, Notice, Occurrence, Page, Paged, Visibility, changes, notices, store,
};
use crate::policy::{FleetPath, Json, Lifetime};

/// Occurrences of one fault, folded together. The fields of the latest stand beside these.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: i64,
    pub count: i64,
    pub first_seen: Timestamp,
    pub state: EventState,
    /// The last review, which a reopened event keeps.
    pub review: Option<Review>,
    #[serde(flatten)]
    pub latest: Occurrence,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EventState {
    Open,
    /// Someone has seen it.
    Acknowledged,
    /// Someone agrees with what was done. It excuses nothing.
    Approved,
}

impl EventState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Acknowledged => "acknowledged",
            Self::Approved => "approved",
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub by: String,
    pub at: Timestamp,
    pub note: String,
    pub snoozed_until: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Filters")]
pub struct EventFilter {
    #[arg(long)]
    pub state: Option<EventState>,
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    pub event_type: Option<EventType>,
    /// Only the clusters at or beneath this path of a fleet
    #[arg(long)]
    pub path: Option<FleetPath>,
    #[arg(long)]
    pub cluster: Option<String>,
    /// A namespace, or - for cluster-scoped objects
    #[arg(short, long)]
    pub namespace: Option<String>,
    #[arg(long)]
    pub policy: Option<String>,
    /// Who made the request
    #[arg(long)]
    pub user: Option<String>,
    /// Words in the subject's names, the user or the messages
    #[arg(long)]
    pub search: Option<String>,
}

/// The events with these ids, or that fit this filter, or both.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventChoice {
    pub ids: Option<Vec<i64>>,
    pub filter: Option<EventFilter>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewRequest {
    pub ids: Option<Vec<i64>>,
    pub filter: Option<EventFilter>,
    pub state: EventState,
    #[serde(default)]
    pub note: String,
    /// For this long, such as 7d, repeats do not reopen the event.
    pub snooze: Option<Lifetime>,
}

impl EventFilter {
    fn clause(&self, visibility: Visibility) -> Sql {
        visibility
            .clause(&self.path, &self.cluster, &self.namespace)
            .when(self.state, |state| sql!("AND state = ?", &encoded(&state)))
            .when(self.event_type, |event_type| sql!("AND type = ?", event_type.as_str()))
            .when(self.policy.as_ref(), |policy| sql!("AND policies").then(Sql::containing(&format!(",{policy},"))))
            .when(self.user.as_ref(), |user| sql!("AND requester = ?", user))
            .searching(&self.search)
    }
}

impl EventChoice {
    /// With neither ids nor a filter, it chooses nothing.
    fn clause(&self, visibility: Visibility) -> Sql {
        let ids = self.ids.clone().or_else(|| self.filter.is_none().then(Vec::new));
        self.filter
            .clone()
            .unwrap_or_default()
            .clause(visibility)
            .when(ids, |ids| sql!("AND id").then(Sql::one_of(ids)))
    }
}

impl Occurrence {
    /// The same requester breaking the same rules with the same workload is one event, whichever
    /// of the workload's Pods it was.
    pub fn fold_key(&self) -> String {
        let Self { subject, event_type, source, workload, user, violations, .. } = self;
        let is_generated = !workload.ends_with(&format!("/{}", subject.name));
        let fault = |Breach { policy, violation, .. }: &Breach| {
            let message =
                if is_generated { violation.message.replace(&subject.name, "") } else { violation.message.clone() };
            (policy.clone(), violation.id.clone(), violation.container.clone(), message)
        };
        digest(&(
            &subject.cluster_name,
            &subject.namespace,
            workload,
            event_type,
            source,
            user,
            violations.iter().map(fault).collect::<BTreeSet<_>>(),
        ))
    }
}

/// A batch's occurrences of one event.
struct Burst {
    count: i64,
    first: Timestamp,
    latest: Occurrence,
}

pub(super) async fn fold(tx: &mut Tx, occurrences: Vec<Occurrence>) -> Result<()> {
    let (mut bursts, mut activity) = (HashMap::<String, Burst>::new(), Activity::default());
    for occurrence in occurrences {
        if let Some(id) = &occurrence.source_id
            && !store::is_first(tx, &digest(&[&occurrence.subject.cluster_name, &occurrence.source, id])).await?
        {
            continue;
        }
        if !occurrence.event_type.is_routine() {
            activity.count_event(occurrence.at, &occurrence.subject);
        }
        let key = occurrence.fold_key();
        let (count, first) = bursts.get(&key).map_or((0, occurrence.at), |burst| (burst.count, burst.first));
        bursts.insert(key, Burst { count: count + 1, first, latest: occurrence });
    }
    let mut bursts: Vec<_> = bursts.into_iter().collect();
    bursts.sort_by_key(|(_, burst)| burst.first);
    for (key, burst) in bursts {
        if burst.save(tx, &key).await? {
            notices::post(tx, &[Notice::of_event(&burst.latest)]).await?;
        }
    }
    activity.save(tx).await
}

impl Burst {
    /// True if that opened the event, for the first time or again.
    async fn save(&self, tx: &mut Tx, key: &str) -> Result<bool> {
        let Occurrence { at, subject, event_type, workload, user, violations, source, .. } = &self.latest;
        let reopen = sql!(
            "UPDATE events SET state = 'open' WHERE fold_key = ? AND state <> 'open' AND quiet_until < ?",
            key,
            *at
        );
        let reopened = !event_type.is_routine() && reopen.execute(tx).await? > 0;
        let state = if event_type.is_routine() { EventState::Acknowledged } else { EventState::Open };
        let policies: BTreeSet<String> = violations.iter().map(|breach| breach.policy.to_lowercase()).collect();
        let policies = format!(",{},", Vec::from_iter(policies).join(","));
        let messages = violations.iter().take(20).map(|breach| breach.violation.message.as_str());
        let search = searchable(
            [&subject.to_string(), workload, user, source, &policies].map(String::as_str).into_iter().chain(messages),
        );
        let upsert = sql!(
            "INSERT INTO events (fold_key, cluster, namespace, type, requester, policies, search, latest, occurrences, first_seen, last_seen, state, review, quiet_until)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'null', 0)
             ON CONFLICT (fold_key) DO UPDATE SET
                 occurrences = events.occurrences + excluded.occurrences,
                 latest = CASE WHEN excluded.last_seen < events.last_seen THEN events.latest ELSE excluded.latest END,
                 search = CASE WHEN excluded.last_seen < events.last_seen THEN events.search ELSE excluded.search END,
                 last_seen = CASE WHEN excluded.last_seen < events.last_seen THEN events.last_seen ELSE excluded.last_seen END
             RETURNING occurrences",
            key, &subject.cluster_name, &subject.namespace, event_type.as_str(), user, &policies, &search, &encoded(&self.latest), self.count, self.first,
            *at,
            state.as_str(),
        );
        let total = upsert.fetch(tx).await?.first().map(|row| row.number("occurrences")).transpose()?;
        Ok(reopened || total == Some(self.count))
    }
}

fn event(row: &Row) -> Result<Event> {
    Ok(Event {
        id: row.number("id")?,
        count: row.number("occurrences")?,
        first_seen: row.time("first_seen")?,
        state: row.decode("state")?,
        review: row.decode("review")?,
        latest: row.decode("latest")?,
    })
}

impl Ledger {
    /// Newest first.
    pub async fn events(&self, filter: &EventFilter, visibility: Visibility<'_>, page: Page) -> Result<Paged<Event>> {
        self.paged(sql!("FROM events").then(filter.clause(visibility)), "ORDER BY last_seen DESC, id DESC", page, event)
            .await
    }

    /// Takes in another engine's denials.
    pub async fn add_events(&self, occurrences: Vec<Occurrence>) -> Result<()> {
        let mut tx = self.exclusive().await?;
        fold(&mut tx, occurrences).await?;
        Ok(tx.commit().await?)
    }

    pub async fn review_events(&self, request: ReviewRequest, by: &str, visibility: Visibility<'_>) -> Result<u64> {
        let ReviewRequest { ids, filter, state, note, snooze } = request;
        let at = Timestamp::now();
        let review = Review { by: by.into(), at, note, snoozed_until: snooze.map(|snooze| snooze.after(at)) };
        let update = sql!(
            "UPDATE events SET state = ?, review = ?, quiet_until = ?",
            &encoded(&state),
            &encoded(&review),
            review.snoozed_until.unwrap_or(at)
        );
        let mut tx = self.exclusive().await?;
        let changed = update.then(EventChoice { ids, filter }.clause(visibility)).execute(&mut tx).await?;
        tx.commit().await?;
        Ok(changed)
    }

    /// Each deleted event is kept whole in the record of changes.
    pub async fn delete_events(&self, choice: &EventChoice, by: &str, visibility: Visibility<'_>) -> Result<u64> {
        let mut tx = self.exclusive().await?;
        let deleted =
            sql!("DELETE FROM events").then(choice.clause(visibility)).then(sql!("RETURNING *")).fetch(&mut tx).await?;
        for event in deleted.iter().map(event).collect::<Result<Vec<_>>>()? {
            let subject = &event.latest.subject;
            let change = Change {
                id: 0,
                at: Timestamp::now(),
                cluster: subject.cluster_name.clone(),
                action: "deleted".into(),
                kind: "Event".into(),
                namespace: subject.namespace.clone(),
                name: event.id.to_string(),
                source: "hub".into(),
                by: Some(Actor { name: by.into(), verified: true }),
                before: serde_json::to_value(&event)?,
                after: Json::Null,
            };
            changes::append(&mut tx, &change, &Authorship::default(), by).await?;
        }
        tx.commit().await?;
        Ok(deleted.len() as u64)
    }
}
