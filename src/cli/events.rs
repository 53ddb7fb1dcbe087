//! `parapet events`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::Exit;
use super::output::{self, BOLD, DIM, Format, plain, say};
use crate::ledger::{Event, EventFilter, Ledger, Outbox};

#[derive(Args, Clone)]
pub struct DataOptions {
    /// Holds the ledger and the outbox
    #[arg(long, value_name = "FOLDER", default_value = ".parapet")]
    pub data_dir: PathBuf,
}

#[derive(Subcommand)]
pub enum Command {
    /// Newest first
    List {
        #[arg(short, long, default_value = "text")]
        output: Format,
        #[command(flatten)]
        data: DataOptions,
        #[command(flatten)]
        filter: EventFilter,
    },
}

pub async fn run(Command::List { output, data, filter }: Command) -> Result<Exit> {
    let folder = &data.data_dir;
    ensure!(
        folder.join(Ledger::FILE).exists(),
        "{} holds no ledger; pass the --data-dir of `parapet serve`",
        folder.display()
    );
    let ledger = Ledger::open(folder).await?;
    Outbox::open(folder, 0).await?.0.drain(&|batch| ledger.ingest(batch)).await?;
    let events = ledger.events(&filter).await?;
    match output {
        Format::Json => output::json(&serde_json::json!({"events": events}))?,
        Format::Text if events.is_empty() => say!("No events."),
        Format::Text => events.iter().for_each(print),
    }
    Ok(Exit::Clean)
}

fn print(Event { id, count, latest, .. }: &Event) {
    let request = format!("{} {} {}", latest.operation, latest.subject, latest.subresource);
    say!(
        "{BOLD}#{id} {:?}{BOLD:#} {} by {} {DIM}×{count}, {:.0}{DIM:#}",
        latest.event_type,
        plain(request.trim()),
        plain(&latest.user),
        latest.at
    );
    latest.violations.iter().for_each(|breach| say!("  [{}] {}", breach.policy, breach.violation.describe()));
}
