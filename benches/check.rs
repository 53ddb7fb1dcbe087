//! The time that `parapet check` takes over a large repository, under the default packs.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const NAMESPACES: usize = 100;
const APPS: usize = 100;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let review =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/reviews/deployment-create-bare.json"))?;
    let review: Value = serde_json::from_slice(&review)?;
    let spec = review.pointer("/request/object/spec").context("the review has no object")?;
    for namespace in 0..NAMESPACES {
        let manifest = |app| {
            let metadata = json!({"name": format!("app-{app}"), "namespace": format!("team-{namespace}")});
            format!(
                "---\n{:#}\n",
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
            )
        };
        std::fs::write(folder.path().join(format!("{namespace}.yaml")), (0..APPS).map(manifest).collect::<String>())?;
    }
    let started = Instant::now();
    let output =
        Command::new(env!("CARGO_BIN_EXE_parapet")).args(["check", "."]).current_dir(&folder).env_clear().output()?;
    let elapsed = started.elapsed();
    ensure!(output.status.code() == Some(1), "expected denials: {}", String::from_utf8_lossy(&output.stderr));
    let summary = String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default().to_owned();
    println!("{} violating Deployments in {elapsed:.1?}: {summary}", NAMESPACES * APPS);
    Ok(())
}
