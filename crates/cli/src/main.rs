//! The `tallyboost` binary.

#[global_allocator]
static ALLOCATOR: tallyboost::Allocator = tallyboost::Allocator;

fn main() -> std::process::ExitCode {
    tallyboost_cli::run(std::env::args_os()).into()
}
