//! The `tallyboost` command: flags in, and text out. The work is done by the [`tallyboost`] crate.

mod args;
mod commands;
mod invocation;
mod models;
mod paths;
mod progress;
mod report;
mod signals;
mod spelling;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::{CommandFactory, FromArgMatches, Parser};
use tallyboost::{Threads, tables};

use commands::Command;
use invocation::Invocation;
use signals::Interrupted;
use terminal::Console;

/// Fast, reproducible gradient-boosted trees.
#[derive(Parser)]
#[command(name = "tallyboost", bin_name = "tallyboost", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of threads, which never changes a result [default: all that are available, up to OMP_NUM_THREADS]
    #[arg(long, global = true, value_name = "N", help_heading = "Run", display_order = 900)]
    #[arg(allow_negative_numbers = true)]
    threads: Option<isize>,
    /// Show no progress and no notes; warnings, errors and results still appear
    #[arg(long, short, global = true, help_heading = "Run", display_order = 901)]
    quiet: bool,
}

/// Runs a command line, whose first item is the program's name, and returns its exit status: 0 for
/// success, 1 for an error, 2 for a wrong command line, and 128 plus the number of a signal.
///
/// It takes over Ctrl-C, SIGTERM and SIGHUP for good, so the process should end afterwards.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let mut arguments = arguments.into_iter().map(Into::into);
    run_as(arguments.next().into_iter().collect(), arguments.collect())
}

/// As [`run`], for a program that several words start, such as `python -m tallyboost`.
pub fn run_as(program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    let words =
        Vec::from_iter(["tallyboost".into()].into_iter().chain(args::join_switches(arguments)));
    let matches = Cli::command().try_get_matches_from(&words);
    let (cli, matches) = match matches.and_then(|all| Ok((Cli::from_arg_matches(&all)?, all))) {
        Ok(parsed) => parsed,
        Err(error) => {
            let error = args::suggest_parameter(error, &words);
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let console = Console { quiet: cli.quiet };
    let work = || {
        signals::install()?;
        let threads = Threads::new(cli.threads.map_or(0, Threads::count_for))?;
        threads.run(|| cli.command.run(console, &Invocation { program, matches }))
    };
    match work() {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) if error.is::<Interrupted>() => Interrupted::status(),
        Err(error) if error.is::<terminal::Reported>() => 1,
        Err(error) => {
            console.error(spelling::failure(&error));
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
