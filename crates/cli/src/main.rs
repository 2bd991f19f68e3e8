//! The `tallyboost` binary.

fn main() -> std::process::ExitCode {
    tallyboost_cli::run(std::env::args_os()).into()
}
