//! The ledger's database, and the one door through which records enter it.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::sql::{Database, Tx, sql};
use super::{Batch, Record, Report, changes, compliance, events, history, status};

const MIGRATIONS: &[&str] = &[include_str!("migrations/ledger-1.sql")];

#[derive(Clone)]
pub struct Ledger {
    pub(super) database: Database,
}

impl Ledger {
    pub const FILE: &str = "ledger.db";

    pub async fn in_folder(folder: &Path) -> Result<Self> {
        Ok(Self { database: Database::sqlite(&folder.join(Self::FILE), MIGRATIONS).await? })
    }

    pub async fn in_postgres(url: &str) -> Result<Self> {
        Ok(Self { database: Database::postgres(url, MIGRATIONS).await? })
    }

    /// A transaction that no other of its kind overlaps, on any hub replica. Records are applied
    /// by reading and then writing, and a write must be able to find the transition it explains.
    pub(super) async fn exclusive(&self) -> Result<Tx> {
        let mut tx = self.database.begin().await?;
        if !self.database.is_sqlite {
            sql!("LOCK TABLE outboxes IN EXCLUSIVE MODE").execute(&mut tx).await?;
        }
        Ok(tx)
    }

    /// Applies the records that this outbox has not delivered before, all or none.
    pub async fn ingest(&self, batch: Batch) -> Result<()> {
        let mut tx = self.exclusive().await?;
        let known = sql!("SELECT last_number FROM outboxes WHERE id = ?", &batch.outbox).fetch(&mut tx).await?;
        let mut last = known.first().map_or(Ok(0), |row| row.number("last_number"))?;
        let mut occurrences = Vec::new();
        for (number, record) in batch.records {
            if number <= last {
                continue;
            }
            last = number;
            match record {
                Record::Event(occurrence) => occurrences.push(*occurrence),
                Record::Writes(writes) => history::attribute(&mut tx, &writes).await?,
                Record::Audit { cluster, at, report } => apply(&mut tx, &cluster, at, report).await?,
            }
        }
        events::fold(&mut tx, occurrences).await?;
        let progress = sql!(
            "INSERT INTO outboxes VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET last_number = excluded.last_number, lost = excluded.lost",
            &batch.outbox,
            last,
            batch.lost,
        );
        progress.execute(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    /// Drops what describes a cluster's present; its events and history age out as usual.
    pub async fn forget_cluster(&self, name: &str) -> Result<bool> {
        let mut tx = self.exclusive().await?;
        sql!("DELETE FROM subjects WHERE cluster = ?", name).execute(&mut tx).await?;
        sql!("DELETE FROM tags WHERE cluster = ?", name).execute(&mut tx).await?;
        let was_known = sql!("DELETE FROM clusters WHERE name = ?", name).execute(&mut tx).await? > 0;
        tx.commit().await?;
        Ok(was_known)
    }
}

async fn apply(tx: &mut Tx, cluster: &str, at: Timestamp, report: Report) -> Result<()> {
    match report {
        Report::Findings(findings) => compliance::replace(tx, cluster, at, findings).await,
        Report::Sweep { run, types, others } => compliance::sweep(tx, cluster, at, &run, &types, others).await,
        Report::Pulse { unknown } => status::record_pulse(tx, cluster, at, &unknown).await,
        Report::Rules(rules) => status::record_rules(tx, cluster, &rules).await,
        Report::Declarations { scope, documents } => {
            changes::declare(tx, cluster, at, scope.as_deref(), documents).await
        }
    }
}

/// True the first time that it is called with `id`.
pub(super) async fn is_first(tx: &mut Tx, id: &str) -> Result<bool> {
    Ok(sql!("INSERT INTO seen VALUES (?, ?) ON CONFLICT DO NOTHING", id, Timestamp::now()).execute(tx).await? > 0)
}
