//! `tallyboost eval`

use std::path::PathBuf;

use anyhow::Result;
use tallyboost::{EvaluationOptions, Table};

use crate::args::ReadArgs;
use crate::terminal::{Console, print, print_json};
use crate::{models, report};

#[derive(clap::Args)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows to score: a file, a folder, or - for standard input
    data: PathBuf,
    /// The column of labels, if the model does not name it so (repeatable)
    #[arg(long, value_name = "COL")]
    target: Vec<String>,
    /// The column of row weights, if the model does not name it so
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// The column of each row's query, if the model does not name it so
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// The column that marks a survival model's events, if the model does not name it so
    #[arg(long, value_name = "COL")]
    event: Option<String>,
    /// Use only the first N rounds
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// A metric to report (repeatable) [default: those that suit the objective]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    metric: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let mut model = models::load(&self.model, console)?.model;
        model.set_default_rounds(self.rounds.or(model.default_rounds()))?;
        let named = tallyboost::metrics_named(&model, &self.metric.join(","))?;
        let mut roles = model.roles().clone();
        roles.weight = self.weight.clone().or(roles.weight);
        roles.group = self.group.or(roles.group);
        roles.event = self.event.or(roles.event);
        // A libsvm file has its own names for labels, weights and queries.
        let mut others = Vec::from([Table::LABEL, Table::WEIGHT, Table::QID].map(String::from));
        others.extend(model.target().columns.iter().chain(&self.target).cloned());
        others.extend(roles.weight.iter().chain(&roles.group).chain(&roles.event).cloned());
        let mut options = EvaluationOptions::default();
        options.metrics = named.into_iter().map(|(_, metric)| metric).collect();
        options.target = self.target;
        options.roles = Some(roles);

        let columns = tallyboost::columns_to_read(&model, &others);
        let table = Table::read(&self.data, &self.reading.options(columns))?;
        // Only weights that the user did not ask for may be absent.
        self.weight.map(|name| table.column(&name)).transpose()?;
        let evaluation = tallyboost::evaluate(&model, table, &options)?;
        console.warn(&evaluation.warnings);
        match self.json {
            true => print_json(&report::scores_json(&evaluation))?,
            false => print(&report::scores(&[evaluation], Vec::new()))?,
        }
        Ok(())
    }
}
