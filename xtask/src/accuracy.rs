//! `cargo xtask accuracy`. This side builds; the `accuracy` program of the benchmarks measures.

use anyhow::Result;
use clap::Args;

use crate::bench::PACKAGE;
use crate::workspace::{cargo, execute};

#[derive(Args)]
pub struct Options {
    /// Measure on a fifth of each training file, drawn with this seed, and leave the test files alone
    #[arg(long, value_name = "SEED")]
    holdout: Option<u64>,
    /// Data sets [default: all], and parameters on top of the plain preset, such as `max_depth=8`
    #[arg(value_name = "SET|NAME=VALUE")]
    choices: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let run = ["run", "--release", "-p", PACKAGE, "--bin", "accuracy", "--"];
    let holdout = options.holdout.map(|seed| format!("holdout={seed}"));
    execute(cargo().args(run).args(holdout).args(&options.choices))
}
