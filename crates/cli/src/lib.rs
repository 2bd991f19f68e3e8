//! The `tallyboost` command: flags in, and text out. The work is done by the [`tallyboost`] crate.

#![forbid(unsafe_code)]

mod args;
mod commands;
mod models;
mod paths;
mod progress;
mod report;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use tallyboost::{Threads, tables};

use commands::Command;
use terminal::Console;

/// Fast, reproducible gradient-boosted trees.
#[derive(Parser)]
#[command(name = "tallyboost", bin_name = "tallyboost", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads, which never changes a result [default: all that are available]
    #[arg(long, global = true, value_name = "N", help_heading = "Run", display_order = 900)]
    threads: Option<usize>,
    /// Show no progress and no notes; warnings, errors and results still appear
    #[arg(long, short, global = true, help_heading = "Run", display_order = 901)]
    quiet: bool,
}

/// Runs a command line, whose first item is the program's name, and returns its exit status: 0 for
/// success, 1 for an error, 2 for a wrong command line, and 130 after Ctrl-C.
///
/// `train` and `cv` take over Ctrl-C for good, so the process should end afterwards.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let error = args::suggest_parameter(error);
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let console = Console { quiet: cli.quiet };
    let threads = Threads::new(cli.threads.unwrap_or(0)).map_err(anyhow::Error::from);
    match threads.and_then(|threads| threads.run(|| cli.command.run(console))) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) if error.is::<progress::Interrupted>() => progress::INTERRUPTED,
        Err(error) => {
            console.error(format_args!("{error:#}"));
            1
        }
    }
}

/// Whether the reader of standard output has seen enough, as `head` soon has.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(tallyboost::Error::Table(tables::Error::Io { cause, .. })) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
