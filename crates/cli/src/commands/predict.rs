//! `tallyboost predict`

use std::path::PathBuf;

use anyhow::Result;
use tallyboost::{Reader, ScoringOptions};

use crate::args::ReadArgs;
use crate::terminal::Console;
use crate::{models, paths};

#[derive(clap::Args)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows to score: a file, a folder, or - for standard input
    data: PathBuf,
    /// Where to write: .csv, .tsv, .jsonl, .parquet, .feather, .csv.gz or .csv.zst [default: standard output, as JSON Lines for those and otherwise CSV]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An input column to copy in front of the predictions (repeatable)
    #[arg(long, value_name = "COL")]
    keep: Vec<String>,
    /// Write margins: the sums of the trees, before any transform
    #[arg(long)]
    margin: bool,
    /// Write the leaf that each row reaches in each tree
    #[arg(long, conflicts_with = "margin")]
    leaves: bool,
    /// Add the ends of an interval that holds the label this often, such as 0.9; needs `train --calibrate`
    #[arg(long, value_name = "LEVEL", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add a survival model's probability that the event comes after this time (repeatable)
    #[arg(long, value_name = "TIME", value_delimiter = ',', allow_negative_numbers = true)]
    at: Vec<f64>,
    /// Use only the first N rounds
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Leave out the model's offset or exposure, which turns expected counts into rates
    #[arg(long)]
    no_offset: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let model = models::load(&self.model, console)?.model;
        let reader = Reader::open(&self.data, &self.reading.to_score(&model, &self.keep))?;
        let writer = paths::writer(
            self.output.as_deref(),
            Some(reader.format()),
            [&self.model, &self.data],
        )?;
        let mut scoring = ScoringOptions::default();
        (scoring.margin, scoring.leaves, scoring.rounds) = (self.margin, self.leaves, self.rounds);
        (scoring.no_offset, scoring.keep) = (self.no_offset, self.keep);
        (scoring.interval, scoring.at) = (self.interval, self.at);
        console.warn(tallyboost::predict_stream(&model, reader, writer, &scoring)?);
        Ok(())
    }
}
