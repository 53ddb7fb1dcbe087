//! Background tasks. One that dies stops the process, so that it cannot go unnoticed.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Tasks {
    /// Cancelled by SIGTERM or SIGINT.
    pub stop: CancellationToken,
    background: JoinSet<anyhow::Error>,
    servers: JoinSet<anyhow::Error>,
}

impl Tasks {
    pub fn new() -> Result<Self> {
        let stop = CancellationToken::new();
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let signalled = stop.clone();
        tokio::spawn(async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            signalled.cancel();
        });
        Ok(Self { stop, background: JoinSet::new(), servers: JoinSet::new() })
    }

    pub fn spawn(&mut self, name: &'static str, task: impl Future<Output = Result<()>> + Send + 'static) {
        self.background.spawn(cause_of_end(name, task));
    }

    /// A task that ends by itself, with its requests answered, once `stop` is cancelled.
    pub fn serve(&mut self, name: &'static str, task: impl Future<Output = Result<()>> + Send + 'static) {
        self.servers.spawn(cause_of_end(name, task));
    }

    pub async fn supervise(&mut self) -> Result<()> {
        let result = tokio::select! {
            biased;
            () = self.stop.cancelled() => Ok(()),
            Some(ended) = self.background.join_next() => Err(ended?),
            Some(ended) = self.servers.join_next() => Err(ended?),
        };
        self.stop.cancel();
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, std::mem::take(&mut self.servers).join_all()).await;
        result
    }
}

async fn cause_of_end(name: &'static str, task: impl Future<Output = Result<()>>) -> anyhow::Error {
    match AssertUnwindSafe(task).catch_unwind().await {
        Ok(Ok(())) => anyhow!("{name} stopped"),
        Ok(Err(error)) => error.context(format!("{name} failed")),
        Err(_) => anyhow!("{name} crashed"),
    }
}
