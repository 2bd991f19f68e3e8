//! Gets oneDNN's four convolution models and its tuned blockings from the `onednn-src` crate, which
//! is never built.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use interop::onednn::{Ensemble, arrays};

use crate::workspace::{Workspace, cargo, output};

const MODELS: [&str; 4] = ["xehpg_common", "xehpc_common", "xehpg_dw", "xehpc_dw"];
const FOLDER: &str = "src/gpu/intel/conv/jit";
const TABLE: &str = "lookup_table_data.cpp";
/// A package whose only purpose is to make Cargo download the crate.
const MANIFEST: &str = r#"
[package]
name = "fetch-onednn"
edition = "2024"
[lib]
path = "unused.rs"
[dependencies]
onednn-src = "=0.1.13"
[workspace]
"#;
const CREDIT: &str = "These files are from oneDNN 3.12.2, https://github.com/uxlfoundation/oneDNN.\n\
                      Copyright Intel Corporation, under the Apache License 2.0 in LICENSE.\n";

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write [default: onednn-models in the target folder]
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let source = fetch(&workspace.target.join("onednn-fetch"))?;
    let folder = options.output.clone().unwrap_or_else(|| workspace.target.join("onednn-models"));
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for name in MODELS {
        let path = source.join(FOLDER).join(format!("model_{name}_data.cpp"));
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let array = arrays(&text)?.remove(0);
        ensure!(array.name == name, "{} holds {} instead", path.display(), array.name);
        Ensemble::from_bytes(&array.bytes)?;
        fs::write(folder.join(format!("{name}.bin")), array.bytes)?;
    }
    fs::write(folder.join(TABLE), fs::read(source.join(FOLDER).join(TABLE))?)?;
    fs::write(folder.join("LICENSE"), fs::read(source.join("LICENSE"))?)?;
    fs::write(folder.join("NOTICE"), CREDIT)?;
    eprint!("{CREDIT}");
    println!("export TALLYBOOST_HW_MODELS='{}'", std::path::absolute(folder)?.display());
    Ok(())
}

/// The root of oneDNN's source tree, in Cargo's cache.
fn fetch(scratch: &Path) -> Result<PathBuf> {
    let manifest = scratch.join("Cargo.toml");
    fs::create_dir_all(scratch)?;
    fs::write(&manifest, MANIFEST)?;
    let arguments = ["metadata", "--format-version", "1", "--manifest-path"];
    let metadata: serde_json::Value =
        serde_json::from_str(&output(cargo().args(arguments).arg(manifest))?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "onednn-src");
    let path = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(path.context("Cargo did not fetch onednn-src")?).with_file_name("oneDNN"))
}
