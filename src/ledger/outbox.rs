//! A role's durable queue of records. Appending needs only the local disk, so admission never
//! waits for the ledger, and nothing is lost while the ledger is down.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::Row;
use tokio::sync::{Notify, mpsc, oneshot};

use super::sql::{Database, Sql, sql};
use super::{Batch, Record};
use crate::metrics::METRICS;

const MIGRATIONS: &[&str] = &[include_str!("migrations/outbox-1.sql")];
/// Records that may wait in memory for the disk.
const QUEUE: usize = 8192;
const BATCH_RECORDS: usize = 500;
const BATCH_BYTES: usize = 4 << 20;
/// Lets a burst gather into one delivery.
const GATHER: Duration = Duration::from_millis(10);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

struct Pending {
    body: String,
    written: oneshot::Sender<()>,
}

#[derive(Clone)]
pub struct Outbox {
    id: String,
    database: Database,
    queue: mpsc::Sender<Pending>,
    has_records: Arc<Notify>,
}

/// Must run for records to be written.
pub struct Writer {
    outbox: Outbox,
    queue: mpsc::Receiver<Pending>,
    max_bytes: i64,
}

impl Outbox {
    pub const FILE: &str = "outbox.db";

    pub async fn open(folder: &Path, max_bytes: i64) -> Result<(Self, Writer)> {
        let database = Database::sqlite(&folder.join(Self::FILE), MIGRATIONS).await?;
        let id = sql!("SELECT id FROM identity")
            .fetch(&database.reader)
            .await?
            .first()
            .context("the outbox has no identity")?
            .try_get(0)?;
        let (sender, queue) = mpsc::channel(QUEUE);
        let outbox = Self { id, database, queue: sender, has_records: Arc::default() };
        Ok((outbox.clone(), Writer { outbox, queue, max_bytes }))
    }

    /// Queues a record at once. Awaiting the result tells whether it reached the disk.
    pub fn append(&self, record: &Record) -> impl Future<Output = bool> + use<> {
        let (written, receipt) = oneshot::channel();
        if self.queue.try_send(Pending { body: super::sql::encoded(record), written }).is_err() {
            METRICS.records_lost.count("overloaded");
        }
        async { receipt.await.is_ok() }
    }

    /// Hands every record to `deliver`, oldest first, removing each batch once it is accepted.
    pub async fn drain<Delivered: Future<Output = Result<()>>>(
        &self,
        deliver: &impl Fn(Batch) -> Delivered,
    ) -> Result<()> {
        loop {
            let rows = sql!("SELECT number, body FROM records ORDER BY number LIMIT ?", BATCH_RECORDS as i64)
                .fetch(&self.database.reader)
                .await?;
            let (mut records, mut bytes, mut last) = (Vec::new(), 0, None);
            for row in rows {
                let (number, body): (i64, String) = (row.try_get(0)?, row.try_get(1)?);
                records.push((
                    number,
                    serde_json::from_str(&body).context("the outbox holds a record from a newer Parapet")?,
                ));
                (bytes, last) = (bytes + body.len(), Some(number));
                if bytes > BATCH_BYTES {
                    break;
                }
            }
            let Some(last) = last else { return Ok(()) };
            deliver(Batch { outbox: self.id.clone(), records }).await?;
            self.database.write(sql!("DELETE FROM records WHERE number <= ?", last)).await?;
        }
    }

    /// Drains whenever there is something to deliver, retrying for as long as it takes.
    pub async fn courier<Delivered: Future<Output = Result<()>>>(
        self,
        deliver: impl Fn(Batch) -> Delivered,
    ) -> Result<()> {
        let mut delay = GATHER;
        loop {
            if let Err(error) = self.drain(&deliver).await {
                if delay < LONGEST_RETRY {
                    tracing::warn!("records wait in the outbox: {error:#}");
                }
                delay = (delay * 4).min(LONGEST_RETRY);
            } else {
                delay = GATHER;
                self.has_records.notified().await;
            }
            tokio::time::sleep(delay).await;
        }
    }

    /// Waits until everything appended so far has been written or counted as lost.
    pub async fn flush(&self) {
        let (written, receipt) = oneshot::channel();
        if self.queue.send(Pending { body: String::new(), written }).await.is_ok() {
            let _ = receipt.await;
        }
    }
}

impl Writer {
    /// Commits whatever has gathered as one transaction, so load makes writes cheaper.
    pub async fn run(mut self) -> Result<()> {
        let (mut pending, mut failing) = (Vec::new(), false);
        while self.queue.recv_many(&mut pending, BATCH_RECORDS).await > 0 {
            let bodies: Vec<&String> =
                pending.iter().map(|record| &record.body).filter(|body| !body.is_empty()).collect();
            let result = self.write(&bodies).await;
            if let Err((reason, error)) = &result {
                bodies.iter().for_each(|_| METRICS.records_lost.count(reason));
                if !failing {
                    tracing::error!("records are being lost: {error:#}");
                }
                pending.clear();
            }
            failing = result.is_err();
            pending.drain(..).for_each(|record| record.written.send(()).unwrap_or_default());
            self.outbox.has_records.notify_one();
        }
        Ok(())
    }

    async fn write(&self, bodies: &[&String]) -> Result<(), (&'static str, anyhow::Error)> {
        if bodies.is_empty() {
            return Ok(());
        }
        let rows = Sql::rows(bodies.iter().map(|body| vec![(*body).into()]));
        let has_room = sql!(
            "WHERE (SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size) < ?",
            self.max_bytes
        );
        let insert = sql!("INSERT INTO records (body) SELECT * FROM (VALUES").then(rows).then(sql!(")")).then(has_room);
        match self.outbox.database.write(insert).await {
            Ok(0) => Err(("outbox-full", anyhow::anyhow!("the outbox has reached --outbox-limit"))),
            Ok(_) => Ok(()),
            Err(error) => Err(("write-failed", error)),
        }
    }
}
