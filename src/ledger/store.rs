//! The ledger's database, and the one door through which records enter it.

use std::path::Path;

use anyhow::Result;

use super::sql::{Database, sql};
use super::{Batch, Record, events};

const MIGRATIONS: &[&str] = &[include_str!("migrations/ledger-1.sql")];

#[derive(Clone)]
pub struct Ledger {
    pub(super) database: Database,
}

impl Ledger {
    pub const FILE: &str = "ledger.db";

    pub async fn open(folder: &Path) -> Result<Self> {
        Ok(Self { database: Database::sqlite(&folder.join(Self::FILE), MIGRATIONS).await? })
    }

    /// Applies the records that this outbox has not delivered before, all or none.
    pub async fn ingest(&self, batch: Batch) -> Result<()> {
        let mut tx = self.database.begin().await?;
        let lock = sql!(
            "INSERT INTO outboxes VALUES (?, 0) ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING last_number",
            &batch.outbox
        );
        let mut last = lock.number(&mut *tx).await?.unwrap_or(0);
        for (number, record) in &batch.records {
            if *number > last {
                last = *number;
                match record {
                    Record::Event(occurrence) => events::fold(&mut tx, occurrence).await?,
                }
            }
        }
        sql!("UPDATE outboxes SET last_number = ? WHERE id = ?", last, &batch.outbox).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }
}
