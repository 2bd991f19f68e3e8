//! `cargo xtask defaults`, `models` and `scale-out`: each installs the wheel, and runs a script of `benches/peers`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::Args;

use crate::python;
use crate::workspace::{Workspace, execute};

#[derive(Args)]
pub struct Defaults {
    /// Data sets [default: all]
    #[arg(value_name = "SET")]
    sets: Vec<String>,
    #[command(flatten)]
    interpreter: Interpreter,
}

#[derive(Args)]
pub struct Models {
    /// What to compare
    #[arg(value_parser = ["vector-leaves", "text", "survival", "distributions"])]
    kind: String,
    /// Data sets, or for `text` entrants [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    interpreter: Interpreter,
}

#[derive(Args)]
pub struct ScaleOut {
    /// What to measure; `memory` writes 5 GB to disk, and needs 6 GB of memory
    #[arg(value_parser = ["memory", "dask"], default_values = ["memory", "dask"])]
    parts: Vec<String>,
    #[command(flatten)]
    interpreter: Interpreter,
}

#[derive(Args)]
struct Interpreter {
    /// Python 3.12 or later, for the other libraries [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

impl Defaults {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        execute(self.interpreter.script(workspace, "defaults.py")?.args(&self.sets))
    }
}

impl Models {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let name = format!("{}.py", self.kind.replace('-', "_"));
        execute(self.interpreter.script(workspace, &name)?.args(&self.names))
    }
}

impl ScaleOut {
    pub fn run(&self, workspace: &Workspace) -> Result<()> {
        let mut script = self.interpreter.script(workspace, "scale_out.py")?;
        execute(script.arg(workspace.target.join("bench")).args(&self.parts))
    }
}

impl Interpreter {
    fn script(&self, workspace: &Workspace, name: &str) -> Result<Command> {
        let folder = workspace.target.join("bench");
        let python = python::environment(&folder.join("python"), self.python.as_deref())?;
        python::install_wheel(&python, &workspace.root.join("crates/python"), &folder)?;
        let mut command = Command::new(python);
        command.arg(workspace.root.join("benches/peers").join(name));
        Ok(command)
    }
}
