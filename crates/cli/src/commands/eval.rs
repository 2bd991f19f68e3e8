//! `tallyboost eval`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use tallyboost::gbm::ColumnDrift;
use tallyboost::{Evaluation, EvaluationOptions, Model, Table};

use crate::args::ReadArgs;
use crate::terminal::{Console, print, print_json};
use crate::{models, paths, report};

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
    /// Also score the rows by each value of this column, or by ten ranges of it
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Write a model card: scores against a constant, charts, drift, constraints, settings and SHAP values
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        self.html.iter().try_for_each(|html| paths::check_page(html, [&self.model, &self.data]))?;
        let mut model = models::load(&self.model, console)?.model;
        model.set_default_rounds(self.rounds.or(model.default_rounds()))?;
        let named = tallyboost::metrics_named(&model, &self.metric.join(","))?;
        let mut roles = model.roles().clone();
        roles.weight = self.weight.clone().or(roles.weight);
        roles.group = self.group.or(roles.group);
        roles.event = self.event.or(roles.event);
        // A libsvm file has its own names for labels, weights and queries.
        let mut others = Vec::from([Table::LABEL, Table::WEIGHT, Table::QID].map(String::from));
        others.extend(model.target().columns.iter().chain(&self.target).chain(&self.by).cloned());
        others.extend(roles.weight.iter().chain(&roles.group).chain(&roles.event).cloned());
        let mut options = EvaluationOptions::default();
        options.metrics = named.into_iter().map(|(_, metric)| metric).collect();
        options.target = self.target;
        (options.roles, options.by, options.drift) = (Some(roles), self.by, true);

        let columns = tallyboost::columns_to_read(&model, &others);
        let table = Table::read(&self.data, &self.reading.options(columns))?;
        // Only weights that the user did not ask for may be absent.
        self.weight.map(|name| table.column(&name)).transpose()?;
        let evaluation = match &self.html {
            Some(html) => {
                let (card, evaluation) = tallyboost::model_card(&model, table, &options)?;
                card.save(&paths::page_title(&self.model, &self.data), html)?;
                console.note(format_args!("saved {}", html.display()));
                evaluation
            }
            None => tallyboost::evaluate(&model, table, &options)?,
        };
        console.warn(&evaluation.warnings);
        match self.json {
            true => print_json(&as_json(&model, &evaluation))?,
            false => print(&as_text(&model, &evaluation))?,
        }
        Ok(())
    }
}

/// The most columns whose drift is printed as text.
const LISTED: usize = 10;

fn as_text(model: &Model, evaluation: &Evaluation) -> String {
    let mut sets = vec![evaluation.clone()];
    let indented = |it: &Evaluation| {
        let mut segment = it.clone();
        segment.name.insert_str(0, "  ");
        segment
    };
    sets.extend(evaluation.segments.iter().map(indented));
    let mut text = report::scores(&sets, Vec::new());

    let mut drifted =
        Vec::from_iter(evaluation.drift.iter().filter_map(|it| Some((it, it.verdict()?))));
    drifted.sort_by(|a, b| b.0.index().total_cmp(&a.0.index()));
    if !drifted.is_empty() {
        let (count, all) = (drifted.len(), evaluation.drift.len());
        text += &format!("\n{count} of {all} columns drifted from training\n");
        let header = ["column", "shift", "index", "missing before", "now"].map(String::from).into();
        let row = |&(column, verdict): &(&ColumnDrift, &str)| {
            let [before, now] = missing(column).map(|share| format!("{:.0}%", 100.0 * share));
            let name = model.schema().fields.name(column.feature).into();
            vec![name, verdict.into(), format!("{:.3}", column.index()), before, now]
        };
        text += &report::table([header].into_iter().chain(drifted.iter().take(LISTED).map(row)), 2);
    }
    text
}

fn as_json(model: &Model, evaluation: &Evaluation) -> Value {
    let column = |it: &ColumnDrift| {
        let (name, [before, now]) = (model.schema().fields.name(it.feature), missing(it));
        json!({
            "column": name, "index": it.index(), "shift": it.verdict(),
            "missing_before": before, "missing_now": now,
        })
    };
    let mut json = report::scores_json(evaluation);
    json["segments"] = evaluation.segments.iter().map(report::scores_json).collect();
    json["drift"] = evaluation.drift.iter().map(column).collect();
    json
}

fn missing(column: &ColumnDrift) -> [f64; 2] {
    column.shares().last().unwrap_or_default()
}
