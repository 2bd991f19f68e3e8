//! `tallyboost eval`

use std::path::PathBuf;

use anyhow::Result;
use tallyboost::gbm::Target;
use tallyboost::{Metric, Table};

use crate::args::ReadArgs;
use crate::report;
use crate::terminal::{Console, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows to score, or - for standard input
    data: PathBuf,
    /// The column of labels, if it is not called as in training (repeatable)
    #[arg(long, value_name = "COL")]
    target: Vec<String>,
    /// A metric to report (repeatable) [default: those that suit the objective]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    metric: Vec<Metric>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let mut model = tallyboost::load(&self.model)?;
        if !self.target.is_empty() {
            model.set_target(Target::new(self.target, model.target().kind.clone()))?;
        }
        let columns = tallyboost::columns_to_read(&model, &model.target().columns);
        let table = Table::read(&self.data, &self.reading.options(columns))?;
        let evaluation = tallyboost::evaluate(&model, table, &self.metric)?;
        console.warn(&evaluation.warnings);
        match self.json {
            true => print_json(&report::scores_json(&evaluation))?,
            false => print(&report::scores(&[evaluation], Vec::new()))?,
        }
        Ok(())
    }
}
