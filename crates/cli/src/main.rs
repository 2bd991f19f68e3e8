//! The `tallyboost` binary.

use std::panic;

#[global_allocator]
static ALLOCATOR: tallyboost::Allocator = tallyboost::Allocator;

fn main() -> std::process::ExitCode {
    panic::set_hook(tallyboost::tables::without_decoder_panics(panic::take_hook()));
    tallyboost_cli::run(std::env::args_os()).into()
}
