//! Project chores, run as `cargo xtask COMMAND`.

mod accuracy;
mod bench;
mod onednn;
mod python;
mod script;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Project chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the kernel benchmarks, then compare training with other libraries
    Bench(bench::Options),
    /// Compare test losses with other libraries' on the data sets in TALLYBOOST_DATA
    Accuracy(accuracy::Options),
    /// Compare the default preset with other libraries on shuffled and on shifted data
    Defaults(script::Defaults),
    /// Compare vector leaves, text, survival and distributions with what people use instead
    Models(script::Models),
    /// Measure training within a memory limit, and on Dask
    ScaleOut(script::ScaleOut),
    /// Get oneDNN's convolution models, for `tallyboost hw`
    OnednnModels(onednn::Options),
}

fn main() -> ExitCode {
    let Err(error) = run(Chore::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(chore: Chore) -> anyhow::Result<()> {
    let workspace = workspace::Workspace::locate()?;
    match chore {
        Chore::Bench(options) => bench::run(&workspace, &options),
        Chore::OnednnModels(options) => onednn::run(&workspace, &options),
        Chore::Defaults(options) => options.run(&workspace),
        Chore::Models(options) => options.run(&workspace),
        Chore::ScaleOut(options) => options.run(&workspace),
        Chore::Accuracy(options) => accuracy::run(&options),
    }
}
