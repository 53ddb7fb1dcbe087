//! Questions about current compliance.

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::query::words;
use super::sql::{Row, Sql, sql};
use super::{Detail, Ledger, Page, Paged, PolicyResult, Visibility};
use crate::engine::{Subject, Summary, Verdict, Violation};
use crate::policy::{Mode, Severity};

/// One policy's result for one stored object.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub subject: Subject,
    /// `Kind/name` of the subject's top owner, or of itself.
    pub workload: String,
    #[serde(flatten)]
    pub outcome: PolicyResult,
    /// When it came to have this result, unless that is a pass.
    pub since: Option<Timestamp>,
    pub reason: Option<String>,
    pub capped_by: Option<String>,
    pub violations: Vec<Violation>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Filters")]
pub struct FindingFilter {
    /// pass, fail, exempt or error, several with commas, or all [default: fail]
    #[arg(long)]
    pub result: Option<Results>,
    #[arg(long)]
    pub cluster: Option<String>,
    /// A namespace, or - for cluster-scoped objects
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The subject's API group, or - for the core group
    #[arg(long)]
    pub group: Option<String>,
    #[arg(long)]
    pub kind: Option<String>,
    #[arg(long)]
    pub name: Option<String>,
    #[arg(long)]
    pub app: Option<String>,
    /// A workload with all that it owns, as Kind/name
    #[arg(long)]
    pub workload: Option<String>,
    #[arg(long)]
    pub policy: Option<String>,
    #[arg(long)]
    pub binding: Option<String>,
    #[arg(long)]
    pub pack: Option<String>,
    /// A framework control, as PACK/ID
    #[arg(long)]
    pub control: Option<String>,
    /// At least this severity
    #[arg(long)]
    pub severity: Option<Severity>,
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Whether the result only repeats that of the subject's owner
    #[arg(long)]
    pub inherited: Option<bool>,
    /// Words in the subject's names or the policy's
    #[arg(long)]
    pub search: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Results(Vec<Verdict>);

impl std::str::FromStr for Results {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = |name| {
            clap::ValueEnum::from_str(name, false)
                .map_err(|_| format!("`{name}` is not pass, fail, exempt, error or all"))
        };
        (if text == "all" { "pass,fail,exempt,error" } else { text })
            .split(',')
            .map(named)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl TryFrom<String> for Results {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Results> for String {
    fn from(Results(verdicts): Results) -> Self {
        verdicts.iter().map(|verdict| verdict.as_str()).collect::<Vec<_>>().join(",")
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    Pack,
    Control,
    Policy,
    Namespace,
    App,
    Kind,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Group {
    pub key: String,
    #[serde(flatten)]
    pub summary: Summary,
}

/// Sums each kind of result, over rows that stand for `n` subjects each.
pub(super) const SUMS: &str = "CAST(COALESCE(SUM(CASE WHEN result = 'pass' THEN n END), 0) AS BIGINT) AS pass,
    CAST(COALESCE(SUM(CASE WHEN result = 'fail' THEN n END), 0) AS BIGINT) AS fail,
    CAST(COALESCE(SUM(CASE WHEN result = 'exempt' THEN n END), 0) AS BIGINT) AS exempt,
    CAST(COALESCE(SUM(CASE WHEN result = 'error' THEN n END), 0) AS BIGINT) AS error";

pub(super) fn summary(row: &Row) -> Result<Summary> {
    Ok(Summary {
        pass: row.number("pass")?,
        fail: row.number("fail")?,
        exempt: row.number("exempt")?,
        error: row.number("error")?,
    })
}

impl FindingFilter {
    fn on_subjects(&self, visibility: Visibility) -> Sql {
        visibility
            .clause(&self.cluster, &self.namespace)
            .when(self.group.as_ref(), |group| sql!("AND api_group = ?", if group == "-" { "" } else { group }))
            .when(self.kind.as_ref(), |kind| sql!("AND lower(kind) = ?", &kind.to_lowercase()))
            .when(self.name.as_ref(), |name| sql!("AND name = ?", name))
            .when(self.app.as_ref(), |app| sql!("AND app = ?", app))
            .when(self.workload.as_ref(), |workload| sql!("AND workload = ?", workload))
    }

    /// Conditions on `results r`, beside subjects `s`.
    fn on_results(&self) -> Sql {
        let tagged = |kind: &str, tag: &String| {
            sql!(
                "AND EXISTS (SELECT 1 FROM tags x WHERE x.cluster = s.cluster AND x.binding = r.binding AND x.policy = r.policy AND x.kind = ? AND x.tag = ?)",
                kind,
                tag
            )
        };
        Sql::default()
            .when(self.policy.as_ref(), |policy| sql!("AND r.policy = ?", policy))
            .when(self.binding.as_ref(), |binding| sql!("AND r.binding = ?", binding))
            .when(self.pack.as_ref(), |pack| tagged("pack", pack))
            .when(self.control.as_ref(), |control| tagged("control", control))
            .when(self.severity, |severity| sql!("AND r.severity >= ?", severity as i64))
            .when(self.mode, |mode| sql!("AND r.mode = ?", mode.as_str()))
            .when(self.inherited, |inherited| sql!("AND r.inherited = ?", i64::from(inherited)))
    }
}

impl Ledger {
    /// Most severe first.
    pub async fn findings(
        &self,
        filter: &FindingFilter,
        visibility: Visibility<'_>,
        page: Page,
    ) -> Result<Paged<Finding>> {
        let verdicts = filter.result.as_ref().map_or(&[Verdict::Fail][..], |Results(verdicts)| verdicts);
        let source = sql!("FROM results r JOIN subjects s ON s.profile = r.profile")
            .then(filter.on_subjects(visibility))
            .then(filter.on_results())
            .then(sql!("AND r.result").then(Sql::one_of(verdicts.iter().map(|verdict| verdict.as_str()))));
        let source = words(&filter.search).fold(source, |source, word| {
            source.then(sql!("AND s.search || ' ' || r.policy")).then(Sql::containing(word))
        });
        // Only keys are sorted; the bulky columns are fetched for one page.
        let keys =
            sql!("SELECT s.id, r.severity, s.cluster, s.namespace, s.workload, s.kind, s.name, r.policy, r.binding")
                .then(source.clone());
        let order = "ORDER BY severity DESC, cluster, namespace, workload, kind, name, id, policy, binding";
        let statement = sql!("SELECT * FROM (SELECT k.*, s.subject, s.details, r.body FROM (")
            .then(keys.then(sql!(order)).page(page))
            .then(sql!(") k JOIN subjects s ON s.id = k.id JOIN results r ON r.profile = s.profile AND r.binding = k.binding AND r.policy = k.policy) f"))
            .then(sql!(order));
        let finding = |row: &Row| {
            let outcome: PolicyResult = row.decode("body")?;
            let detail = row
                .decode::<Vec<Detail>>("details")?
                .into_iter()
                .find(|detail| detail.binding == outcome.binding && detail.policy == outcome.policy);
            let Detail { since, reason, capped_by, violations, .. } = detail.unwrap_or_default();
            Ok(Finding {
                subject: row.decode("subject")?,
                workload: row.text("workload")?,
                outcome,
                since,
                reason,
                capped_by,
                violations,
            })
        };
        Ok(Paged { total: self.database.count(source).await?, items: self.database.read(statement, finding).await? })
    }

    /// Counts of all results, worst group first.
    pub async fn groups(
        &self,
        by: GroupBy,
        filter: &FindingFilter,
        visibility: Visibility<'_>,
        page: Page,
    ) -> Result<Paged<Group>> {
        let tags = |kind: &str| {
            sql!(
                "JOIN tags t ON t.cluster = s.cluster AND t.binding = r.binding AND t.policy = r.policy AND t.kind = ?",
                kind
            )
        };
        let (of_subject, key, join) = match by {
            GroupBy::Pack => ("cluster", "t.tag", tags("pack")),
            GroupBy::Control => ("cluster", "t.tag", tags("control")),
            GroupBy::Policy => ("cluster", "r.policy", Sql::default()),
            GroupBy::Namespace => ("namespace", "s.part", Sql::default()),
            GroupBy::App => ("namespace || '/' || app", "s.part", Sql::default()),
            GroupBy::Kind => ("kind", "s.part", Sql::default()),
        };
        let counted = sql!("SELECT profile, cluster,")
            .then(sql!(of_subject))
            .then(sql!("AS part, COUNT(*) AS n FROM subjects"))
            .then(filter.on_subjects(visibility).searching(&filter.search))
            .then(sql!("GROUP BY 1, 2, 3"));
        let statement = sql!("SELECT")
            .then(sql!(key))
            .then(sql!("AS label,"))
            .then(sql!(SUMS))
            .then(sql!("FROM ("))
            .then(counted)
            .then(sql!(") s JOIN results r ON r.profile = s.profile"))
            .then(join)
            .then(sql!("WHERE 1 = 1"))
            .then(filter.on_results())
            .then(sql!("GROUP BY 1 ORDER BY fail DESC, error DESC, 1"));
        Ok(page.of(self
            .database
            .read(statement, |row| Ok(Group { key: row.text("label")?, summary: summary(row)? }))
            .await?))
    }
}
