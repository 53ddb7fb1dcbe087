//! An admission replica with the default packs and nothing to do.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::support::parapet::Parapet;
use crate::support::{millis, percentile, table};

const STARTS: usize = 9;
const REST: Duration = Duration::from_secs(5);

pub fn run() -> Result<()> {
    let hub = Parapet::start("--roles hub")?;
    let flags = format!("--roles admission --hub {} --token {}", hub.url("hub")?, hub.admin_token()?);
    let start = |_| {
        let started = Instant::now();
        Parapet::start(&flags).map(|_ready| started.elapsed())
    };
    let (times, replica) = ((0..STARTS).map(start).collect::<Result<Vec<_>>>()?, Parapet::start(&flags)?);
    std::thread::sleep(REST);
    table("An idle admission replica", &["Start to ready, ms", "Resident, MB", "Of that, not the program's file, MB"]);
    let (resident, own) = (replica.process.megabytes("VmRSS")?, replica.process.megabytes("RssAnon")?);
    println!("| {} | {resident} | {own} |", millis(percentile(&times, 50)));
    Ok(())
}
