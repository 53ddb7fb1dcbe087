//! The two signals at a glance, their trend, and the rules behind them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clusters::Reporting;
use super::findings::{SUMS, summary};
use super::sql::{Sql, Tx, row, sql};
use super::totals::SUM_TOTALS;
use super::{KnownPack, Ledger, PolicyInForce, PolicyResult, Visibility};
use crate::engine::{Subject, Summary};
use crate::policy::{FleetPath, Json};

const PERIOD_MS: i64 = 60_000;
const TREND_POINTS: i64 = 96;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub compliance: Compliance,
    pub events: OpenEvents,
    pub clusters: Vec<ClusterStatus>,
    /// Records that an outbox had no room for.
    pub records_lost: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compliance {
    pub state: ComplianceState,
    pub summary: Summary,
    pub subjects: i64,
    pub failing_subjects: i64,
    /// Every reason why these counts may not be the whole truth.
    pub unknown: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ComplianceState {
    Compliant,
    NonCompliant,
    Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OpenEvents {
    pub open: i64,
    pub blocked: i64,
    pub would_block: i64,
    pub warned: i64,
    /// Mutations, generations and deletions, as a rule those that were only audited.
    #[serde(default)]
    pub changes: i64,
    #[serde(default)]
    pub alerts: i64,
    pub last_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClusterStatus {
    pub name: String,
    pub heard_at: Timestamp,
    pub audit_only: bool,
    /// Audited, but not enforced.
    pub excluded_namespaces: Vec<String>,
    /// Policies that say nothing about stored objects.
    pub admission_only: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Filters")]
pub struct StatusFilter {
    /// Only the clusters at or beneath this path of a fleet
    #[arg(long)]
    pub path: Option<FleetPath>,
    #[arg(long)]
    pub cluster: Option<String>,
    #[arg(short, long)]
    pub namespace: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TrendPoint {
    pub at: Timestamp,
    #[serde(flatten)]
    pub results: Summary,
    /// Occurrences since the point before.
    pub events: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListedPolicy {
    pub cluster: String,
    #[serde(flatten)]
    pub policy: PolicyInForce,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ListedException {
    pub cluster: String,
    pub namespace: String,
    pub name: String,
    #[serde(skip)]
    pub expires_at: Option<Timestamp>,
    /// The Exception's own fields.
    #[serde(flatten)]
    pub spec: Json,
}

/// Changes to the counts, gathered for one write. The trend is today's counts with these undone.
#[derive(Default)]
pub(super) struct Activity(BTreeMap<(i64, String, String), (Summary, i64)>);

impl Activity {
    fn entry(&mut self, at: Timestamp, cluster: &str, namespace: &str) -> &mut (Summary, i64) {
        self.0.entry((at.as_millisecond() / PERIOD_MS * PERIOD_MS, cluster.into(), namespace.into())).or_default()
    }

    pub fn move_results(
        &mut self,
        at: Timestamp,
        cluster: &str,
        namespace: &str,
        before: &[PolicyResult],
        after: &[PolicyResult],
    ) {
        let (counts, _) = self.entry(at, cluster, namespace);
        before.iter().for_each(|old| counts.add(old.result, -1));
        after.iter().for_each(|new| counts.add(new.result, 1));
    }

    pub fn count_event(&mut self, at: Timestamp, subject: &Subject) {
        self.entry(at, &subject.cluster_name, &subject.namespace).1 += 1;
    }

    pub async fn save(self, tx: &mut Tx) -> Result<()> {
        let changed = self.0.iter().filter(|(_, counts)| **counts != Default::default());
        let rows = changed.map(|((period, cluster, namespace), (counts, events))| {
            row![*period, cluster, namespace, counts.pass, counts.fail, counts.exempt, counts.error, *events]
        });
        sql!("INSERT INTO activity VALUES").insert(rows.collect(), ADD_ACTIVITY, tx).await
    }
}

pub(super) const ADD_ACTIVITY: &str = "ON CONFLICT (period, cluster, namespace) DO UPDATE SET
    pass = activity.pass + excluded.pass, fail = activity.fail + excluded.fail, exempt = activity.exempt + excluded.exempt,
    error = activity.error + excluded.error, events = activity.events + excluded.events";
pub(super) const SUM_ACTIVITY: &str = "CAST(SUM(pass) AS BIGINT) AS pass, CAST(SUM(fail) AS BIGINT) AS fail,
    CAST(SUM(exempt) AS BIGINT) AS exempt, CAST(SUM(error) AS BIGINT) AS error, CAST(SUM(events) AS BIGINT) AS events";

impl ComplianceState {
    pub fn of(summary: &Summary, unknown: &[String]) -> Self {
        match (summary.fail, unknown.len()) {
            (1.., _) => Self::NonCompliant,
            (_, 0) => Self::Compliant,
            _ => Self::Unknown,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Compliant => "compliant",
            Self::NonCompliant => "non-compliant",
            Self::Unknown => "unknown",
        }
    }
}

impl StatusFilter {
    /// The clusters chosen, if nothing within them is left out.
    fn whole_clusters(&self, visibility: Visibility) -> Option<Sql> {
        (self.namespace.is_none() && visibility.namespaces.is_empty())
            .then(|| visibility.clusters(&self.path, &self.cluster))
    }
}

impl Ledger {
    pub async fn cluster_names(&self, visibility: Visibility<'_>) -> Result<Vec<String>> {
        let all = sql!("SELECT cluster FROM (SELECT name AS cluster FROM clusters) known");
        self.database
            .read(all.then(visibility.clusters(&None, &None)).then(sql!("ORDER BY cluster")), |row| row.text("cluster"))
            .await
    }

    /// How many subjects there are, and how many of them fail.
    async fn population(&self, filter: &StatusFilter, visibility: Visibility<'_>) -> Result<(i64, i64)> {
        let statement = match filter.whole_clusters(visibility) {
            Some(chosen) => sql!("SELECT CAST(COALESCE(SUM(subjects), 0) AS BIGINT) AS n, CAST(COALESCE(SUM(failing), 0) AS BIGINT) AS failing FROM populations").then(chosen),
            None => sql!("SELECT COUNT(*) AS n, COUNT(CASE WHEN profile IN (SELECT profile FROM results WHERE result = 'fail') THEN 1 END) AS failing FROM subjects")
                .then(visibility.clause(&filter.path, &filter.cluster, &filter.namespace)),
        };
        Ok(self
            .database
            .read(statement, |row| Ok((row.number("n")?, row.number("failing")?)))
            .await?
            .pop()
            .unwrap_or_default())
    }

    async fn summary(&self, filter: &StatusFilter, visibility: Visibility<'_>) -> Result<Summary> {
        if let Some(chosen) = filter.whole_clusters(visibility) {
            let statement = sql!("SELECT").then(sql!(SUM_TOTALS)).then(sql!("FROM totals")).then(chosen);
            return Ok(self.database.read(statement, summary).await?.pop().unwrap_or_default());
        }
        let counted = sql!("SELECT profile, COUNT(*) AS n FROM subjects")
            .then(visibility.clause(&filter.path, &filter.cluster, &filter.namespace))
            .then(sql!("GROUP BY profile"));
        let statement = sql!("SELECT")
            .then(sql!(SUMS))
            .then(sql!("FROM ("))
            .then(counted)
            .then(sql!(") s JOIN results r ON r.profile = s.profile"));
        Ok(self.database.read(statement, summary).await?.pop().unwrap_or_default())
    }

    pub async fn status(&self, filter: &StatusFilter, visibility: Visibility<'_>) -> Result<Status> {
        // Read before the counts, so that a pulse which says "complete" is never newer than they are.
        let clusters = self.clusters(visibility.clusters(&filter.path, &filter.cluster)).await?;
        let visible = visibility.clause(&filter.path, &filter.cluster, &filter.namespace);
        let summary = self.summary(filter, visibility).await?;
        let (subjects, failing_subjects) = self.population(filter, visibility).await?;
        let lapses = clusters
            .iter()
            .flat_map(|cluster| cluster.lapses.iter().map(|lapse| format!("{}: {}", cluster.name, lapse.message)));
        let unknown =
            unknowns(lapses.chain(clusters.is_empty().then(|| "no audit has reported".into())).collect(), &summary);
        let compliance =
            Compliance { state: ComplianceState::of(&summary, &unknown), summary, subjects, failing_subjects, unknown };

        let mut events = OpenEvents::default();
        let open = sql!("SELECT type, COUNT(*) AS n, MAX(last_seen) AS last FROM events")
            .then(visible)
            .then(sql!("AND state = 'open' GROUP BY type"));
        for (event_type, count, last) in
            self.database.read(open, |row| Ok((row.decode("type")?, row.number("n")?, row.time("last")?))).await?
        {
            *match event_type {
                super::EventType::Blocked => &mut events.blocked,
                super::EventType::WouldBlock => &mut events.would_block,
                super::EventType::Warned => &mut events.warned,
                super::EventType::Alert => &mut events.alerts,
                _ => &mut events.changes,
            } += count;
            (events.open, events.last_at) = (events.open + count, events.last_at.max(Some(last)));
        }
        let describe = |Reporting { name, heard_at, outline: rules, .. }| ClusterStatus {
            name,
            heard_at,
            audit_only: rules.audit_only,
            excluded_namespaces: rules.excluded_namespaces,
            admission_only: rules
                .policies
                .into_iter()
                .filter(|policy| policy.admission_only)
                .map(|policy| policy.name)
                .collect(),
        };
        let lost =
            self.database.read(sql!("SELECT lost FROM outboxes WHERE lost > 0"), |row| row.number("lost")).await?;
        Ok(Status {
            compliance,
            events,
            clusters: clusters.into_iter().map(describe).collect(),
            records_lost: lost.iter().sum(),
        })
    }

    /// Oldest first, ending now.
    pub async fn trend(
        &self,
        filter: &StatusFilter,
        hours: u32,
        visibility: Visibility<'_>,
    ) -> Result<Vec<TrendPoint>> {
        let now = Timestamp::now();
        let recent = visibility
            .clause(&filter.path, &filter.cluster, &filter.namespace)
            .then(sql!("AND period > ?", now.as_millisecond() - i64::from(hours) * 3_600_000));
        let statement = sql!("SELECT period,")
            .then(sql!(SUM_ACTIVITY))
            .then(sql!("FROM activity"))
            .then(recent)
            .then(sql!("GROUP BY period ORDER BY period"));
        let mut periods = self
            .database
            .read(statement, |row| Ok((row.number("period")?, summary(row)?, row.number("events")?)))
            .await?;
        let first = self
            .database
            .read(sql!("SELECT period FROM activity ORDER BY period LIMIT 1"), |row| row.number("period"))
            .await?
            .pop();
        let Some(start) = first.map(|first| first.max(now.as_millisecond() - i64::from(hours) * 3_600_000)) else {
            return Ok(Vec::new());
        };
        let step = ((now.as_millisecond() - start) / TREND_POINTS / PERIOD_MS + 1) * PERIOD_MS;
        let (mut level, mut points, mut end) =
            (self.summary(filter, visibility).await?, Vec::new(), now.as_millisecond());
        while end >= start {
            let mut point = TrendPoint { at: Timestamp::from_millisecond(end)?, results: level, events: 0 };
            end -= step;
            while let Some((_, change, events)) = periods.pop_if(|(period, ..)| *period > end) {
                level = level.plus(&change, -1);
                point.events += events;
            }
            points.push(point);
        }
        points.reverse();
        Ok(points)
    }

    pub async fn policies(
        &self,
        filter: &StatusFilter,
        visibility: Visibility<'_>,
    ) -> Result<(Vec<ListedPolicy>, BTreeSet<KnownPack>)> {
        let (mut policies, mut packs) = (Vec::new(), BTreeSet::new());
        for (name, rules) in self.rules(visibility.clusters(&filter.path, &filter.cluster)).await? {
            policies.extend(rules.policies.into_iter().map(|policy| ListedPolicy { cluster: name.clone(), policy }));
            packs.extend(rules.packs);
        }
        Ok((policies, packs))
    }

    /// Soonest to expire first.
    pub async fn exceptions(&self, filter: &StatusFilter, visibility: Visibility<'_>) -> Result<Vec<ListedException>> {
        let mut listed = Vec::new();
        for (cluster, rules) in self.rules(visibility.clusters(&filter.path, &filter.cluster)).await? {
            let wanted = |namespace: &String| {
                visibility.includes(namespace) && filter.namespace.as_ref().is_none_or(|only| only == namespace)
            };
            for super::ExceptionInForce { namespace, name, spec } in
                rules.exceptions.into_iter().filter(|exception| wanted(&exception.namespace))
            {
                listed.push(ListedException {
                    cluster: cluster.clone(),
                    namespace,
                    name,
                    expires_at: spec.expires_at,
                    spec: serde_json::to_value(spec)?,
                });
            }
        }
        listed.sort_by_key(|exception| exception.expires_at.unwrap_or(Timestamp::MAX));
        Ok(listed)
    }
}

/// Adds to the clusters' own reasons for doubt those that the counts give.
pub fn unknowns(mut unknown: Vec<String>, summary: &Summary) -> Vec<String> {
    if *summary == Summary::default() && unknown.is_empty() {
        unknown.push("no policy applies to any stored object".into());
    }
    if summary.error > 0 {
        unknown.push(format!("{} of the results are errors", summary.error));
    }
    unknown
}
