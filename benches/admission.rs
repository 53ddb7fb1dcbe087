//! Reviews over TLS, answered by Parapet and by OPA.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::support::load::Load;
use crate::support::opa::{self, Opa};
use crate::support::parapet::{Parapet, RESTRICTED, VARIANTS};
use crate::support::process::Process;
use crate::support::workloads::{self, REPLICAS};
use crate::support::{millis, percentile, recorded, repository, table, text};

const CONNECTIONS: usize = 32;
const COLUMNS: [&str; 7] = [
    "Server",
    "Reviews a second",
    "Times OPA",
    "p99, ms",
    "Median on one connection, ms",
    "CPU for each, ms",
    "Peak, MB",
];

/// Servers and their arguments.
type Contenders = Vec<(String, String)>;

fn variants(name: &str, flags: &str) -> Contenders {
    VARIANTS.iter().map(|(variant, flag)| (format!("{variant}{name}"), format!("{flags} {flag}"))).collect()
}

pub fn packs() -> Result<()> {
    for (title, replicas) in [("Pods that all differ", 1), ("Rollouts, ten Pods to a template", REPLICAS)] {
        compare(
            title,
            &workloads::reviews(20_000, replicas)?,
            Opa::with_packs(RESTRICTED)?,
            &variants("", RESTRICTED),
        )?;
    }
    Ok(())
}

pub fn constraints(library: &Path) -> Result<()> {
    let (folder, file) = (tempfile::tempdir()?, repository("benches/inputs/twenty-constraints.yaml"));
    let found = walkdir::WalkDir::new(library.join("library")).into_iter().collect::<Result<Vec<_>, _>>()?;
    let templates = found.iter().filter(|entry| entry.file_name() == "template.yaml");
    let templates = templates.map(|entry| opa::read_yaml(entry.path())).collect::<Result<Vec<_>>>()?;
    let mut pairs = Vec::new();
    for document in std::fs::read_to_string(&file)?.split("---\n").skip(1) {
        std::fs::write(folder.path().join("constraint.yaml"), document)?;
        let constraint = opa::read_yaml(&folder.path().join("constraint.yaml"))?;
        let kind = text(&constraint, "/kind")?;
        let template =
            templates.iter().find(|template| text(template, "/spec/crd/spec/names/kind").is_ok_and(|own| own == kind));
        pairs.push((constraint.clone(), template.with_context(|| format!("there is no template for {kind}"))?.clone()));
    }
    // Where a template has both, Parapet runs its CEL, as Gatekeeper does.
    let mut contenders = Vec::new();
    for (name, keeps_cel) in [("", true), (", Rego only", false)] {
        let path = folder.path().join(format!("{keeps_cel}.yaml"));
        let document = |(_, template): &(Value, Value)| {
            let mut template = template.clone();
            let blocks = template.pointer_mut("/spec/targets/0/code").and_then(Value::as_array_mut);
            blocks
                .into_iter()
                .for_each(|blocks| blocks.retain(|block| keeps_cel || block.pointer("/source/rego").is_some()));
            format!("---\n{template}\n")
        };
        std::fs::write(&path, pairs.iter().map(document).collect::<String>())?;
        contenders.extend(variants(name, &format!("--policies {} --policies {file}", path.display())));
    }
    let reviews = vec![recorded("pod-create-compliant")?; 4000];
    compare(
        "Twenty Gatekeeper constraints, one Pod again and again",
        &reviews,
        Opa::with_constraints(&pairs)?,
        &contenders,
    )
}

fn compare(title: &str, reviews: &[String], opa: Opa, contenders: &Contenders) -> Result<()> {
    table(title, &COLUMNS);
    let baseline = measure("OPA", &opa.process, &Load::new(&opa.url, &opa.authority())?, reviews, None)?;
    drop(opa);
    for (name, flags) in contenders {
        let parapet = Parapet::start(&format!("--mode enforce --roles admission,hub {flags}"))?;
        let load = Load::new(parapet.url("admission")?, &parapet.authority())?;
        measure(name, &parapet.process, &load, reviews, Some(baseline))?;
    }
    Ok(())
}

/// Prints a row, and gives the reviews a second. No review is sent twice.
fn measure(name: &str, server: &Process, load: &Load, reviews: &[String], baseline: Option<f64>) -> Result<f64> {
    load.run(&[recorded("pod-create-bare")?], 1, false).with_context(|| format!("{name} must deny a bare Pod"))?;
    let (warm_up, rest) = reviews.split_at(reviews.len() / 20);
    let (alone, together) = rest.split_at(reviews.len() / 10);
    load.run(warm_up, CONNECTIONS, true)?;
    let median = percentile(&load.run(alone, 1, true)?.each, 50);
    let before = server.cpu()?;
    let timings = load.run(together, CONNECTIONS, true)?;
    let cpu = (server.cpu()? - before) / u32::try_from(together.len())?;
    let rate = together.len() as f64 / timings.all.as_secs_f64();
    println!(
        "| {name} | {rate:.0} | {:.1} | {} | {} | {} | {} |",
        rate / baseline.unwrap_or(rate),
        millis(percentile(&timings.each, 99)),
        millis(median),
        millis(cpu),
        server.megabytes("VmHWM")?
    );
    Ok(rate)
}
