//! Lists the policy library and the dashboard for embedding, and rebuilds when either changes.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    embed("policies", "library.rs", |path| {
        path.ends_with(".yaml") || (path.ends_with(".rego") && !path.ends_with("_test.rego"))
    })?;
    embed("src/hub/dashboard", "dashboard.rs", |path| {
        [".html", ".css", ".js", ".svg"].iter().any(|ending| path.ends_with(ending))
    })
}

/// Writes a slice of each wanted file's path and text.
fn embed(folder: &str, output: &str, is_wanted: fn(&str) -> bool) -> Outcome<()> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = files(folder)?;
    paths.sort();
    let entry = |path| format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    let entries: String = paths.iter().filter(|path| is_wanted(path)).map(entry).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(output), format!("&[\n{entries}]"))?)
}

fn files(folder: &str) -> Outcome<Vec<String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let path = format!("{folder}/{name}");
        match Path::new(&path).is_dir() {
            _ if name.starts_with('.') => {}
            true => paths.extend(files(&path)?),
            false => paths.push(path),
        }
    }
    Ok(paths)
}
