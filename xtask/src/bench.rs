//! `cargo xtask bench`. This side builds and installs; `benches/peers` holds the comparison.

use std::env::consts::EXE_SUFFIX;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::python;
use crate::workspace::{Workspace, cargo, execute, output};

pub const PACKAGE: &str = "tallyboost-benches";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The criterion benchmarks
    Kernels,
    /// Training, end to end, against other libraries
    Training,
    /// Predictions and SHAP values of one model, against other libraries
    Scoring,
}

#[derive(Args)]
pub struct Options {
    /// Run one part alone; --workload and --engine otherwise imply `training`
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Workloads to train, such as `tall,banking77`, or models to score [default: the synthetic
    /// `tall,wide,small`, and `shallow,deep`]
    #[arg(long = "workload", value_name = "NAME", value_delimiter = ',')]
    workloads: Vec<String>,
    /// Engines to run, such as `tallyboost,xgboost,lightgbm-quantized` [default: all]
    #[arg(long = "engine", value_name = "NAME", value_delimiter = ',')]
    engines: Vec<String>,
    /// Threads for every engine
    #[arg(long, value_name = "N", default_value = "2")]
    threads: NonZeroU32,
    /// Runs of each engine on each workload [default: 5, or 1 with --quick]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU32>,
    /// A rough answer soon: short kernel runs, and fewer rows in the large workloads
    #[arg(long)]
    quick: bool,
    /// Python 3.12 or later, for the other libraries [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let selects = !options.workloads.is_empty() || !options.engines.is_empty();
    let only = options.only.or(selects.then_some(Part::Training));
    let runs = |part| only.is_none_or(|only| only == part);
    if runs(Part::Kernels) {
        // Only the criterion targets: the default test harness would refuse `--quick`.
        let bench = ["bench", "-p", PACKAGE, "--no-default-features", "--bench", "*", "--"];
        execute(cargo().args(bench).args(options.quick.then_some("--quick")))?;
    }
    if runs(Part::Training) {
        let has_ours =
            options.engines.is_empty() || options.engines.iter().any(|name| name == "tallyboost");
        if has_ours {
            build("fit")?;
        }
        compare(workspace, options, "compare.py", "fit")?;
    }
    if runs(Part::Scoring) {
        // It also trains the models, so it is needed whoever scores them.
        build("score")?;
        compare(workspace, options, "scoring.py", "score")?;
    }
    Ok(())
}

fn build(worker: &str) -> Result<()> {
    execute(cargo().args([
        "build",
        "--release",
        "-p",
        PACKAGE,
        "--no-default-features",
        "--bin",
        worker,
    ]))
}

/// Runs a script of `benches/peers`, with one of the package's programs as Tallyboost's worker.
fn compare(workspace: &Workspace, options: &Options, script: &str, worker: &str) -> Result<()> {
    let folder = workspace.target.join("bench");
    let python = python::environment(&folder.join("python"), options.python.as_deref())?;
    let describe = ["describe", "--always", "--dirty"];
    let commit = output(Command::new("git").args(describe)).unwrap_or_default();
    let plan = serde_json::json!({
        "workloads": options.workloads,
        "engines": options.engines,
        "threads": options.threads,
        "repeats": options.repeats.map_or(if options.quick { 1 } else { 5 }, NonZeroU32::get),
        "quick": options.quick,
        "folder": folder,
        "worker": workspace.target.join(format!("release/{worker}{EXE_SUFFIX}")),
        "version": format!("{} {}", env!("CARGO_PKG_VERSION"), commit).trim(),
    });
    let script = workspace.root.join("benches/peers").join(script);
    execute(Command::new(python).arg(script).arg(plan.to_string()))
}
