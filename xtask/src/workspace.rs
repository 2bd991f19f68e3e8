//! Where the workspace is, and running programs in it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The folders that `cargo metadata` reports, so `CARGO_TARGET_DIR` is respected.
#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    #[serde(rename = "target_directory")]
    pub target: PathBuf,
}

impl Workspace {
    pub fn locate() -> Result<Self> {
        let json = output(cargo().args(["metadata", "--no-deps", "--format-version", "1"]))?;
        Ok(serde_json::from_str(&json)?)
    }
}

/// The Cargo that started this program.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs a command to its end, which must be a success.
pub fn execute(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit()).stderr(Stdio::inherit())).map(drop)
}

/// What a successful command printed. The error of a failed one holds what it complained of.
pub fn output(command: &mut Command) -> Result<String> {
    let program = PathBuf::from(command.get_program());
    let program = program.display();
    let done = command.output().with_context(|| format!("cannot start {program}"))?;
    let complaint = String::from_utf8_lossy(&done.stderr);
    ensure!(done.status.success(), "{program} failed ({}) {}", done.status, complaint.trim());
    Ok(String::from_utf8(done.stdout)?)
}
