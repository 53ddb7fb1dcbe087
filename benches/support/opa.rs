//! `opa run --server` as a webhook, on the Rego that Parapet runs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::process::Process;
use super::{free_port, parapet, recorded, repository, text, wait_until};

/// What OPA answers a POST to `/` with. It only counts violations, where Parapet words a denial.
const DECISION: &str = r#"package system
import rego.v1
main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": count(found) == 0}}
"#;

pub struct Opa {
    pub process: Process,
    pub url: String,
    folder: TempDir,
}

impl Opa {
    /// The library's policies that these flags apply to a Pod. They share one input, and so OPA
    /// evaluates a library rule once for all of them.
    pub fn with_packs(packs: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let review: Value = serde_json::from_str(&recorded("pod-create-compliant")?)?;
        let pod = review.pointer("/request/object").context("no object")?;
        std::fs::write(folder.path().join("pod.json"), pod.to_string())?;
        let explain = format!("explain pod/{} pod.json -o json {packs}", text(pod, "/metadata/name")?);
        let explained: Value =
            serde_json::from_slice(&parapet::command(&explain).current_dir(&folder).output()?.stdout)?;
        let (mut rules, mut files, mut parameters) = (String::new(), vec![repository("policies/lib")], Map::new());
        for policy in explained.get("policies").and_then(Value::as_array).context("no policies")? {
            let name = text(policy, "/policy")?;
            rules += &format!("all contains v if some v in data.parapet.{}.violation\n", name.replace('-', "_"));
            files.push(repository(&format!("policies/{name}/policy.rego")));
            parameters.extend(policy.get("parameters").and_then(Value::as_object).cloned().unwrap_or_default());
        }
        let context = json!({"resources": {"serviceaccounts": []}});
        let input =
            format!(r#"{{"main": input.request.object, "parameters": {}, "context": {context}}}"#, json!(parameters));
        let found = format!("found := those if those := all with input as {input}");
        std::fs::write(folder.path().join("main.rego"), format!("{DECISION}{rules}{found}\n"))?;
        Self::start(folder, &files)
    }

    /// Each constraint's template, with its parameters.
    pub fn with_constraints(constraints: &[(Value, Value)]) -> Result<Self> {
        let (folder, mut rules, mut modules) = (tempfile::tempdir()?, String::new(), std::collections::BTreeMap::new());
        let package = |module: &str| module.lines().find_map(|line| line.strip_prefix("package ")).map(String::from);
        for (constraint, template) in constraints {
            let target = template.pointer("/spec/targets/0").context("a template has no target")?;
            let mut blocks = target.get("code").and_then(Value::as_array).into_iter().flatten();
            let source = blocks.find_map(|block| block.get("source").filter(|source| source.get("rego").is_some()));
            let source = source.unwrap_or(target);
            let libraries =
                source.get("libs").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
            for module in libraries.chain([text(source, "/rego")?]) {
                modules.insert(package(module).context("a module has no package")?, module);
            }
            let parameters = constraint.pointer("/spec/parameters").cloned().unwrap_or(json!({}));
            let input = format!(r#"{{"review": input.request, "parameters": {parameters}}}"#);
            let name = package(text(source, "/rego")?).unwrap_or_default();
            rules += &format!(
                "found contains v if {{ all := data.{name}.violation with input as {input}; some v in all }}\n"
            );
        }
        let mut arguments = vec!["--v0-compatible".to_owned()];
        for (package, module) in modules {
            arguments.push(format!("{package}.rego"));
            std::fs::write(folder.path().join(format!("{package}.rego")), module)?;
        }
        std::fs::write(folder.path().join("main.rego"), format!("{DECISION}{rules}"))?;
        Self::start(folder, &arguments)
    }

    fn start(folder: TempDir, arguments: &[String]) -> Result<Self> {
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
        std::fs::write(folder.path().join("tls.crt"), issued.cert.pem())?;
        std::fs::write(folder.path().join("tls.key"), issued.signing_key.serialize_pem())?;
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut command = Command::new("opa");
        command.args("run --server --skip-version-check --log-level error --ignore *_test.rego main.rego".split(' '));
        command.args(["--tls-cert-file", "tls.crt", "--tls-private-key-file", "tls.key", "--addr", &address]);
        let mut process = Process::spawn(
            command
                .args(arguments)
                .current_dir(&folder)
                .stdin(Stdio::null())
                .stderr(std::fs::File::create(folder.path().join("log"))?),
        )?;
        wait_until("OPA", Duration::from_millis(50), || {
            ensure!(
                process.0.try_wait()?.is_none(),
                "OPA did not start: {}",
                std::fs::read_to_string(folder.path().join("log"))?
            );
            Ok(std::net::TcpStream::connect(&address).is_ok())
        })?;
        Ok(Self { process, url: format!("https://{address}/"), folder })
    }

    pub fn authority(&self) -> PathBuf {
        self.folder.path().join("tls.crt")
    }
}

/// One YAML document, which OPA reads for us.
pub fn read_yaml(path: &Path) -> Result<Value> {
    let output = Command::new("opa").args(["eval", "--format", "raw", "--input"]).arg(path).arg("input").output()?;
    serde_json::from_slice(&output.stdout).with_context(|| format!("cannot read {}", path.display()))
}
