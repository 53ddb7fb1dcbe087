//! Lists the files of policies/ for embedding, and rebuilds when any of them changes.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=policies");
    let mut paths = Vec::new();
    for folder in fs::read_dir("policies")? {
        let folder = folder?;
        let name = folder.file_name().to_string_lossy().into_owned();
        if folder.path().is_dir() && !name.starts_with('.') {
            for file in fs::read_dir(folder.path())? {
                paths.push(format!("policies/{name}/{}", file?.file_name().to_string_lossy()));
            }
        }
    }
    paths.retain(|path| path.ends_with(".yaml") || (path.ends_with(".rego") && !path.ends_with("_test.rego")));
    paths.sort();
    let entry = |path| format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    let entries: String = paths.iter().map(entry).collect();
    fs::write(Path::new(&env::var("OUT_DIR")?).join("library.rs"), format!("&[\n{entries}]"))?;
    Ok(())
}
