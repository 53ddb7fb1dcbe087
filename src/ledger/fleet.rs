//! Both signals for each cluster, rolled up through the hierarchy.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::findings::summary;
use super::sql::{Row, sql};
use super::status::unknowns;
use super::totals::SUM_TOTALS;
use super::{ComplianceState, Ledger, Visibility};
use crate::engine::Summary;
use crate::policy::FleetPath;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Filters")]
pub struct FleetFilter {
    /// Only the clusters at or beneath this path
    #[arg(long)]
    pub path: Option<FleetPath>,
    #[arg(long)]
    pub cluster: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Fleet {
    /// The latest; 0 before the first.
    pub revision: i64,
    /// Every path that holds a cluster, parents first.
    pub units: Vec<Unit>,
    pub clusters: Vec<FleetCluster>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Unit {
    pub path: FleetPath,
    /// How many of its clusters are in each state.
    pub compliant: i64,
    pub non_compliant: i64,
    pub unknown: i64,
    pub summary: Summary,
    pub open_events: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FleetCluster {
    pub name: String,
    /// Null if it is not enrolled.
    pub path: Option<FleetPath>,
    pub labels: BTreeMap<String, String>,
    pub state: ComplianceState,
    pub summary: Summary,
    pub open_events: i64,
    /// The oldest that one of its replicas runs.
    pub revision: Option<i64>,
    pub heard_at: Timestamp,
    pub is_silent: bool,
    /// Every reason why it cannot be vouched for.
    pub unknown: Vec<String>,
}

impl Ledger {
    /// With a `pack`, only its results count.
    pub async fn fleet(
        &self,
        filter: &FleetFilter,
        pack: Option<&String>,
        visibility: Visibility<'_>,
    ) -> Result<Fleet> {
        let chosen = visibility.clusters(&filter.path, &filter.cluster);
        let reporting = self.clusters(chosen.clone()).await?;
        let totals = sql!("SELECT cluster,").then(sql!(SUM_TOTALS)).then(sql!("FROM totals r")).then(chosen.clone());
        let totals =
            totals.when(pack, |pack| super::findings::tagged("r.cluster", "pack", pack)).then(sql!("GROUP BY cluster"));
        let open = sql!("SELECT cluster, COUNT(*) AS n FROM events")
            .then(chosen)
            .then(sql!("AND state = 'open' GROUP BY cluster"));
        let totals: HashMap<_, _> = self
            .database
            .read(totals, |row: &Row| Ok((row.text("cluster")?, summary(row)?)))
            .await?
            .into_iter()
            .collect();
        let open: HashMap<_, _> = self
            .database
            .read(open, |row: &Row| Ok((row.text("cluster")?, row.number("n")?)))
            .await?
            .into_iter()
            .collect();

        let (mut units, mut clusters) = (BTreeMap::<Vec<String>, Unit>::new(), Vec::new());
        for cluster in reporting {
            let (summary, open_events) =
                (totals.get(&cluster.name).copied().unwrap_or_default(), open.get(&cluster.name).copied().unwrap_or(0));
            let unknown = unknowns(cluster.lapses.iter().map(|lapse| lapse.message.clone()).collect(), &summary);
            let (state, (path, labels)) = (
                ComplianceState::of(&summary, &unknown),
                cluster.member.map(|member| (member.path, member.labels)).unzip(),
            );
            // A unit above the chosen one would seem to hold only these clusters.
            let is_whole =
                |unit: &FleetPath| filter.path.iter().chain(visibility.path).all(|chosen| chosen.holds(unit));
            for path in path.iter().flat_map(FleetPath::lineage).filter(is_whole) {
                let segments = path.to_string().split('/').map(String::from).collect();
                let unit = units.entry(segments).or_insert(Unit {
                    path,
                    compliant: 0,
                    non_compliant: 0,
                    unknown: 0,
                    summary: Summary::default(),
                    open_events: 0,
                });
                *match state {
                    ComplianceState::Compliant => &mut unit.compliant,
                    ComplianceState::NonCompliant => &mut unit.non_compliant,
                    ComplianceState::Unknown => &mut unit.unknown,
                } += 1;
                (unit.summary, unit.open_events) = (unit.summary.plus(&summary, 1), unit.open_events + open_events);
            }
            let is_silent = cluster.lapses.iter().any(|lapse| lapse.cause == "silent");
            let (name, revision, heard_at, labels) =
                (cluster.name, cluster.revision, cluster.heard_at, labels.unwrap_or_default());
            clusters.push(FleetCluster {
                name,
                path,
                labels,
                state,
                summary,
                open_events,
                revision,
                heard_at,
                is_silent,
                unknown,
            });
        }
        Ok(Fleet { revision: self.latest_revision().await?, units: units.into_values().collect(), clusters })
    }
}
