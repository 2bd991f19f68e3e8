//! `tallyboost convert`

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tallyboost::{ModelFormat, gbm::PredictError};

use crate::terminal::Console;
use crate::{models, paths};

#[derive(clap::Args)]
pub struct Args {
    /// The model, in any format that can be read
    model: PathBuf,
    /// The format to write [default: by the extension, one of .tally, .json, .ubj, .txt and .onnx]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = formats())]
    to: Option<ModelFormat>,
    /// Where to write it
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Write only the first N rounds
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
}

fn formats() -> impl TypedValueParser<Value = ModelFormat> {
    let names = ModelFormat::NAMED.iter().map(|&(name, _)| name);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<ModelFormat>())
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        paths::check_distinct(&self.output, [&self.model])?;
        paths::check_writable(&self.output)?;
        let format = ModelFormat::for_path(&self.output, self.to)?;
        let mut model = models::load(&self.model, console)?.model;
        if let Some(rounds) = self.rounds {
            let available = model.rounds();
            anyhow::ensure!(rounds <= available, PredictError::Rounds { rounds, available });
            model.truncate(rounds);
            model.set_default_rounds(None)?;
        }
        let notes = tallyboost::save(&model, format, &self.output)?;
        console.warn(notes.iter().map(ToString::to_string));
        console.note(format_args!("saved {}", self.output.display()));
        Ok(())
    }
}
