//! A child process that ends with its owner, and what it has used.

use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of /proc/PID/stat on every Linux architecture.
const TICK: Duration = Duration::from_millis(10);

pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let program = command.get_program().display().to_string();
        command.spawn().map(Self).with_context(|| format!("cannot start {program}; scripts/bench installs it"))
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{file}", self.0.id()))?)
    }

    pub fn cpu(&self) -> Result<Duration> {
        let user_and_system =
            self.read("stat")?.split(' ').skip(13).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        Ok(TICK * user_and_system)
    }

    /// A line of /proc/PID/status: `VmRSS` is what is resident, `VmHWM` its peak.
    pub fn megabytes(&self, line: &str) -> Result<u64> {
        let status = self.read("status")?;
        let kibibytes = status.lines().find_map(|found| found.strip_prefix(line)?.strip_prefix(':'));
        Ok(kibibytes.context("the process has ended")?.trim_end_matches("kB").trim().parse::<u64>()? * 1024 / 1_000_000)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
