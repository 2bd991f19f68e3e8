//! `cargo xtask bench`. This side builds and installs; `benches/peers` holds the comparison.

use std::env::consts::EXE_SUFFIX;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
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
    /// Training alone: too many threads, a busy neighbour, and ten times the rows
    Scaling,
    /// Predictions and SHAP values of one model, against other libraries
    Scoring,
    /// One row at a time from Python, against XGBoost and LightGBM
    Latency,
    /// A large CSV file, against polars
    Reading,
    /// Training on a GPU, beside our CPU and the other libraries' GPUs; only if it is named
    Gpu,
}

#[derive(Args)]
pub struct Options {
    /// Run one part alone; --workload, --engine and --report otherwise imply `training`
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
    /// Workloads to train, such as `tall,banking77`, or models to score [default: all; the real
    /// data sets need TALLYBOOST_DATA]
    #[arg(long = "workload", value_name = "NAME", value_delimiter = ',')]
    workloads: Vec<String>,
    /// Engines to run, such as `tallyboost,xgboost,lightgbm-quantized` [default: all]
    #[arg(long = "engine", value_name = "NAME", value_delimiter = ',')]
    engines: Vec<String>,
    /// Thread counts to train with; scoring uses the first [default: 2,1, or 2 with --quick]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    threads: Vec<NonZeroU32>,
    /// Runs of each engine, though in training a peer far from the fastest gets one [default: 3
    /// to train, 5 to score, or 1 with --quick]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroU32>,
    /// A rough answer soon: short kernel runs, and a tenth of the rows or rounds
    #[arg(long)]
    quick: bool,
    /// Measure nothing, and print the saved results of `training` or `scaling`
    #[arg(long)]
    report: bool,
    /// Afterwards, write all saved results of `training` and `scaling` into docs/
    #[arg(long, conflicts_with = "quick")]
    publish: bool,
    /// Python 3.12 or later, for the other libraries [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let selects = !options.workloads.is_empty() || !options.engines.is_empty() || options.report;
    let only = options.only.or(selects.then_some(Part::Training));
    let runs = |part| only.is_none_or(|only| only == part);
    ensure!(
        !options.report || runs(Part::Training) || runs(Part::Scaling),
        "--report is for `training` and `scaling`"
    );
    if runs(Part::Kernels) {
        // Only the criterion targets: the default test harness would refuse `--quick`.
        let bench = ["bench", "-p", PACKAGE, "--no-default-features", "--bench", "*", "--"];
        execute(cargo().args(bench).args(options.quick.then_some("--quick")))?;
    }
    if only == Some(Part::Kernels) && !options.publish {
        return Ok(());
    }

    let folder = workspace.target.join("bench");
    let python = python::environment(&folder.join("python"), options.python.as_deref())?;
    let has_ours =
        options.engines.is_empty() || options.engines.iter().any(|name| name == "tallyboost");
    if !options.report
        && (has_ours
            || [Part::Scaling, Part::Latency, Part::Reading, Part::Gpu].into_iter().any(runs))
    {
        python::install_wheel(&python, &workspace.root.join("crates/python"), &folder)?;
    }
    let script = |name: &str, repeats| {
        let script = workspace.root.join("benches/peers").join(name);
        execute(Command::new(&python).arg(script).arg(plan(workspace, options, &folder, repeats)))
    };
    if runs(Part::Training) {
        script("compare.py", 3)?;
    }
    if runs(Part::Scaling) {
        script("scaling.py", 3)?;
    }
    if options.publish {
        script("page.py", 1)?;
    }
    if runs(Part::Scoring) {
        // It also trains the models, so it is needed whoever scores them.
        let build = ["build", "--release", "-p", PACKAGE, "--no-default-features"];
        execute(cargo().args(build).args(["--bin", "score"]))?;
        script("scoring.py", 5)?;
    }
    if runs(Part::Reading) {
        script("reading.py", 1)?;
    }
    if only == Some(Part::Gpu) {
        script("gpu.py", 3)?;
    }
    if runs(Part::Latency) {
        python::install(&python, &["lightgbm", "xgboost", "pandas", "scikit-learn"])?;
        script("latency.py", 1)?;
    }
    Ok(())
}

/// The argument of a script in `benches/peers`: the `Plan` of `plan.py`, in JSON.
fn plan(workspace: &Workspace, options: &Options, folder: &Path, usual_repeats: u32) -> String {
    let describe = ["describe", "--always", "--dirty"];
    let commit = output(Command::new("git").args(describe)).unwrap_or_default();
    let threads = match &options.threads[..] {
        [] if options.quick => vec![2],
        [] => vec![2, 1],
        counts => counts.iter().map(|count| count.get()).collect(),
    };
    let repeats = if options.quick { 1 } else { usual_repeats };
    serde_json::json!({
        "workloads": options.workloads,
        "engines": options.engines,
        "threads": threads,
        "repeats": options.repeats.map_or(repeats, NonZeroU32::get),
        "quick": options.quick,
        "report": options.report,
        "folder": folder,
        "worker": workspace.target.join(format!("release/score{EXE_SUFFIX}")),
        "version": format!("{} {}", env!("CARGO_PKG_VERSION"), commit).trim(),
    })
    .to_string()
}
