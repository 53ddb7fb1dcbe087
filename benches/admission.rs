//! The cost of one review, end to end: TLS, HTTP, decoding, policies and the reply.
//!
//! Starts the real server, sends reviews on one connection, and reads the CPU time that the server
//! spent from /proc, so the load generator's own work is not counted. Linux only.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const GUARDRAILS: &str = "--policy requests-and-limits,probes,disruption-budget,minimum-replicas,security-context,\
    no-persistent-volumes,image-tag,allowed-registries --set allowed-registries.registries=[registry.example.com]";
const WARM_UP: u32 = 300;
const REQUESTS: u32 = 5000;
/// The unit of /proc/PID/stat on every Linux architecture.
const TICK: Duration = Duration::from_millis(10);

fn main() -> Result<()> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    println!("| Policies | Request | Server CPU | Median | p99 | Resident |\n|---|---|---|---|---|---|");
    measure("None that match", "--policy ingress-tls", "pod-create-compliant", true)?;
    measure("The eight first guardrails", GUARDRAILS, "pod-create-compliant", true)?;
    measure("Default packs", "", "pod-create-compliant", true)?;
    measure(
        "Default packs, restricted",
        "--pack reliability,security,pod-security-restricted",
        "pod-create-compliant",
        true,
    )?;
    measure("Default packs", "", "deployment-create-bare", false)
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Server {
    fn read(&self, file: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{file}", self.0.id()))?)
    }

    fn cpu(&self) -> Result<Duration> {
        let user_and_system =
            self.read("stat")?.split(' ').skip(13).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        Ok(TICK * user_and_system)
    }

    fn resident_megabytes(&self) -> Result<u64> {
        let status = self.read("status")?;
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
        Ok(kilobytes.trim_end_matches("kB").trim().parse::<u64>()? / 1000)
    }
}

fn measure(label: &str, policies: &str, review: &str, allowed: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_parapet"));
    command.arg("serve").args(policies.split_whitespace()).args(["--mode", "enforce"]).current_dir(&folder).env_clear();
    command.envs(["LISTEN", "HTTP_LISTEN", "HUB_LISTEN"].map(|name| (format!("PARAPET_{name}"), "127.0.0.1:0")));
    let mut server = Server(command.stdout(Stdio::piped()).spawn()?);
    let mut greeting = BufReader::new(server.0.stdout.take().context("no output")?).lines().map_while(Result::ok);
    let url = greeting
        .find_map(|line| Some(line.strip_prefix("admission")?.trim().to_owned()))
        .context("the server did not start")?;

    let authority = reqwest::Certificate::from_pem(&std::fs::read(folder.path().join("certs/ca.crt"))?)?;
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([authority]).build()?;
    let body = std::fs::read(format!("{}/tests/fixtures/reviews/{review}.json", env!("CARGO_MANIFEST_DIR")))?;
    let send = |_| {
        let started = Instant::now();
        let reply = client.post(&url).header("Content-Type", "application/json").body(body.clone()).send()?.text()?;
        ensure!(reply.contains(&format!("\"allowed\":{allowed}")), "unexpected reply: {reply}");
        Ok(started.elapsed())
    };
    (0..WARM_UP).map(send).collect::<Result<Vec<_>>>()?;
    let before = server.cpu()?;
    let mut latencies = (0..REQUESTS).map(send).collect::<Result<Vec<_>>>()?;
    let cpu = (server.cpu()? - before) / REQUESTS;
    latencies.sort();
    let percentile = |percent: usize| latencies.get(latencies.len() * percent / 100).copied().unwrap_or_default();
    let ms = |time: Duration| format!("{:.2} ms", time.as_secs_f64() * 1000.0);
    println!(
        "| {label} | {review} | {} | {} | {} | {} MB |",
        ms(cpu),
        ms(percentile(50)),
        ms(percentile(99)),
        server.resident_megabytes()?
    );
    Ok(())
}
