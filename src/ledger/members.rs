//! Enrolled clusters: their places in the hierarchy, and what their replicas say of themselves.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sql::{encoded, sql};
use super::{Authorship, Batch, Ledger, Principal, Record, Report, Role, changes};
use crate::policy::{FleetPath, Json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub name: String,
    pub path: FleetPath,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// It is audited from outside, and runs no Parapet of its own.
    #[serde(default)]
    pub agentless: bool,
}

/// What a replica tells the hub as it asks for guardrails.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckIn {
    pub replica: String,
    /// The revision in force.
    pub revision: Option<i64>,
    /// Names the last bundle that was received, whether or not it could be applied.
    pub received: String,
    /// It answers admission reviews.
    pub admits: bool,
    /// Why it does not enforce all that it was given.
    pub troubles: Vec<String>,
}

impl Member {
    /// A token's name cannot hold a colon.
    pub fn credential_name(cluster: &str) -> String {
        format!("cluster:{cluster}")
    }
}

impl Ledger {
    pub async fn member(&self, name: &str) -> Result<Option<Member>> {
        let find = sql!("SELECT body FROM members WHERE name = ? AND retired = 0", name);
        Ok(self.database.read(find, |row| row.decode("body")).await?.pop())
    }

    /// Where a forgotten cluster of this name was. Its past is still shown there.
    pub async fn retired_from(&self, name: &str) -> Result<Option<FleetPath>> {
        let find = sql!("SELECT body FROM members WHERE name = ? AND retired = 1", name);
        Ok(self.database.read(find, |row| Ok(row.decode::<Member>("body")?.path)).await?.pop())
    }

    pub async fn heard_at(&self, name: &str) -> Result<Timestamp> {
        let find = sql!("SELECT heard_at FROM clusters WHERE name = ?", name);
        Ok(self.database.read(find, |row| row.time("heard_at")).await?.pop().unwrap_or_default())
    }

    /// Adds a cluster, or moves or relabels one. Gives its credential if it had none.
    pub async fn enrol(&self, member: &Member, by: &str) -> Result<Option<String>> {
        let (name, before) = (&member.name, self.member(&member.name).await?);
        let mut tx = self.exclusive().await?;
        let upsert = sql!(
            "INSERT INTO members VALUES (?, ?, ?, 0) ON CONFLICT (name) DO UPDATE SET path = excluded.path, body = excluded.body, retired = 0",
            name,
            &member.path.to_string(),
            &encoded(member),
        );
        upsert.execute(&mut tx).await?;
        super::clusters::make_known(&mut tx, name).await?;
        if before.as_ref() != Some(member) {
            changes::at_hub(
                &mut tx,
                name,
                "Cluster",
                name,
                by,
                serde_json::to_value(before)?,
                serde_json::to_value(member)?,
            )
            .await?;
        }
        tx.commit().await?;
        let principal =
            Principal { cluster: Some(name.clone()), ..Principal::new(Member::credential_name(name), Role::Reporter) };
        if member.agentless {
            return self.revoke(&principal.name).await.map(|_| None);
        }
        self.create_token(&principal).await
    }

    /// Drops what describes a cluster's present, and its credential. Its past ages out as usual.
    pub async fn forget_cluster(&self, name: &str, by: &str) -> Result<bool> {
        let (member, now) = (self.member(name).await?, Timestamp::now());
        let mut tx = self.exclusive().await?;
        let was_known = sql!("DELETE FROM clusters WHERE name = ?", name).execute(&mut tx).await? > 0;
        if !was_known {
            return Ok(false);
        }
        for statement in [
            super::trend::departure(name, now),
            super::evidence::archive(now).then(sql!("cluster = ?", name)),
            sql!("INSERT INTO past_rules (cluster, at, rules) VALUES (?, ?, 'null')", name, now),
            sql!("UPDATE members SET retired = 1 WHERE name = ?", name),
            sql!("DELETE FROM credentials WHERE name = ?", &Member::credential_name(name)),
        ] {
            statement.execute(&mut tx).await?;
        }
        for table in ["subjects", "tags", "totals", "populations", "check_ins"] {
            sql!("DELETE FROM").then(sql!(table)).then(sql!("WHERE cluster = ?", name)).execute(&mut tx).await?;
        }
        let before = member.map_or_else(|| Ok(serde_json::json!({"name": name})), serde_json::to_value)?;
        changes::at_hub(&mut tx, name, "Cluster", name, by, before, Json::Null).await?;
        tx.commit().await?;
        Ok(true)
    }

    pub async fn check_in(&self, cluster: &str, check_in: &CheckIn) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO check_ins VALUES (?, ?, ?, ?) ON CONFLICT (cluster, replica) DO UPDATE SET at = excluded.at, body = excluded.body",
            cluster,
            &check_in.replica,
            Timestamp::now(),
            &encoded(check_in),
        );
        self.database.write(upsert).await.map(drop)
    }
}

impl Batch {
    pub fn clusters(&self) -> BTreeSet<&String> {
        let named = self.records.iter().filter_map(|(_, record)| match record {
            Record::Event(occurrence) => Some(&occurrence.subject.cluster_name),
            Record::Audit { cluster, .. } => Some(cluster),
            Record::Writes(_) => None,
        });
        named.collect()
    }

    /// Makes every name and key in it one cluster's own, whatever the sender wrote.
    pub fn confine_to(&mut self, name: &str, heard_at: Timestamp) {
        let own = |key: &mut String| {
            if !key.is_empty() {
                *key = format!("{name}:{key}");
            }
        };
        let own_version = |version: &mut Authorship| own(&mut version.write_key);
        self.outbox = format!("{name}:{}", self.outbox);
        for (_, record) in &mut self.records {
            match record {
                Record::Event(occurrence) => occurrence.subject.cluster_name = name.into(),
                Record::Writes(writes) => writes.iter_mut().for_each(|write| own(&mut write.key)),
                Record::Audit { cluster, at, report } => {
                    // A pulse from the future would hide a silence, and a report from the past would rewrite evidence.
                    (*cluster, *at) = (name.into(), Timestamp::now().min(heard_at.max(*at)));
                    match report {
                        Report::Findings(findings) => {
                            findings.subjects.iter_mut().for_each(|report| own_version(&mut report.author))
                        }
                        Report::Declarations { documents, .. } => {
                            documents.iter_mut().for_each(|document| own_version(&mut document.author))
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
