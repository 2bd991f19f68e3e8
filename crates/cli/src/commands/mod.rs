//! One module per command.

mod completions;
mod convert;
mod cv;
mod eval;
mod explain;
mod hw;
mod inspect;
mod predict;
mod train;

use crate::invocation::Invocation;
use crate::terminal::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a model on a CSV, JSON Lines, Parquet or libsvm file
    Train(Box<train::Args>),
    /// Estimate by cross-validation how well some settings do
    Cv(Box<cv::Args>),
    /// Write a model's predictions for a file
    Predict(Box<predict::Args>),
    /// Score a model on a file that has the target, or write its model card
    Eval(Box<eval::Args>),
    /// Write the SHAP values of a file's rows, or a report on them
    Explain(Box<explain::Args>),
    /// Show a model's columns, parameters, importances or trees
    Inspect(Box<inspect::Args>),
    /// Write a model in another format
    Convert(Box<convert::Args>),
    /// Choose the configuration of a GPU kernel, without a GPU
    #[command(subcommand)]
    Hw(hw::Command),
    /// Print the script that makes a shell complete these commands
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, console: Console, invocation: &Invocation) -> anyhow::Result<()> {
        match self {
            Self::Train(args) => args.run(console, invocation),
            Self::Cv(args) => args.run(console),
            Self::Predict(args) => args.run(console),
            Self::Eval(args) => args.run(console),
            Self::Explain(args) => args.run(console),
            Self::Inspect(args) => args.run(console),
            Self::Convert(args) => args.run(console),
            Self::Hw(command) => command.run(console),
            Self::Completions(args) => args.run(),
        }
    }
}
