//! `tallyboost hw`

mod conv;
mod flags;
mod lookup;
mod pool;
mod rank;
mod report;
mod sheet;
mod text;
mod times;
mod train;

use crate::terminal::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Describe one blocking of a convolution, or each row of a CSV file
    Conv(Box<conv::Args>),
    /// Write the fastest of measured blockings as lines of oneDNN's lookup table
    Lookup(Box<lookup::Args>),
    /// Show the grids of a pooling layer, or of each row of a CSV file
    Pool(Box<pool::Args>),
    /// List the best blockings of a convolution, or of every layer of a network
    Rank(Box<rank::Args>),
    /// Fit a cost model to measured times
    Train(Box<train::Args>),
}

impl Command {
    pub fn run(self, console: Console) -> anyhow::Result<()> {
        match self {
            Self::Conv(args) => args.run(console),
            Self::Lookup(args) => args.run(console),
            Self::Pool(args) => args.run(console),
            Self::Rank(args) => args.run(console),
            Self::Train(args) => args.run(console),
        }
    }
}

fn percent(share: impl Into<f64>) -> String {
    format!("{:.1}%", 100.0 * share.into())
}

/// A line of a table, from cells of any types.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
use cells;
