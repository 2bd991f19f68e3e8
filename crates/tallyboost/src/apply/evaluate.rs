//! Scores a model on rows whose labels are known.

use gbm::{Metric, MetricError, MetricSummary, Model, Params, Roles, Settings};
use messages::{Message, Opt, ToMessage};
use serde::{Deserialize, Serialize};
use tables::{Format, Location, Table};

use crate::error::ensure;
use crate::input::rows::{EncodedRows, InputSchema, by_position, has_column, rows_with_weight};
use crate::{Error, Result, Warning};

/// What to score. By default: [`Model::usual_metrics`], on the columns that the model names.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct EvaluationOptions {
    /// The metrics, if not the usual ones.
    pub metrics: Vec<Metric>,
    /// The columns of labels, if the table has other names for them.
    pub target: Vec<String>,
    /// Takes the weights, offsets, queries and events from the columns named here.
    pub roles: Option<Roles>,
}

/// A model's scores on one set of rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// The name of the set.
    pub name: String,
    /// The number of rows whose weight is above 0.
    pub rows: usize,
    /// One score per metric.
    pub scores: Vec<Score>,
    /// Warnings about the table, from [`evaluate`].
    pub warnings: Vec<Warning>,
}

/// One metric on one set of rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The metric.
    pub metric: Metric,
    /// Its value, or why it has none.
    pub value: Result<f64, ScoreError>,
}

/// Why a metric has no value on a set of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum ScoreError {
    /// It does not suit the rows or the model, or is undefined on them.
    #[error(transparent)]
    Metric(#[from] MetricError),
    /// The row at this place has a value that it cannot take.
    #[error("{0}: {1}")]
    Row(Location, String),
    /// The rows could not be scored, as for lack of memory. That does not cost the model.
    #[error("{0}")]
    NotComputed(Message),
}

impl From<Error> for ScoreError {
    fn from(error: Error) -> Self {
        match error {
            Error::Metric(cause) => Self::Metric(cause),
            other => Self::NotComputed(other.to_message()),
        }
    }
}

impl ToMessage for ScoreError {
    fn to_message(&self) -> Message {
        if let Self::NotComputed(reason) = self { reason.clone() } else { self.to_string().into() }
    }
}

impl Evaluation {
    /// The value of the metric with this name, if it has one.
    pub fn get(&self, metric: &str) -> Option<f64> {
        let metric: Metric = metric.parse().ok()?;
        self.scores.iter().find(|score| score.metric == metric)?.value.clone().ok()
    }
}

/// A metric's totals, or why it has none.
pub(crate) type Summary = Result<MetricSummary, ScoreError>;

pub(crate) fn summaries(
    rows: &EncodedRows,
    model: &Model,
    metrics: &[Metric],
) -> Result<Vec<Summary>> {
    // Metrics need probabilities, which some other libraries' classifiers do not predict.
    let link = model.probability_link();
    let options = rows.predict_options().margin(link.is_some());
    let mut predictions = model.predict(&rows.features()?, options)?;
    link.inspect(|link| link.apply(&mut predictions, model.outputs()));
    let scored = rows.meta.scored(&predictions, model.prediction_width(options));
    let scored = scored.with_sd(model.transform().has_sd()).survival(model.survival());
    let located = |error| match error {
        MetricError::Value { metric, row, what, value, expected } => {
            let problem = format!("the {what} is {value}, but {metric} needs {expected}");
            ScoreError::Row(rows.locate(row, 0), problem)
        }
        other => other.into(),
    };
    Ok(metrics.iter().map(|metric| metric.summarise(&scored).map_err(located)).collect())
}

/// Scores a model on a table that has the labels, and any weights, offsets and queries.
///
/// # Errors
/// If a column is absent, or a value does not fit its column's type or role.
pub fn evaluate(model: &Model, table: Table, options: &EvaluationOptions) -> Result<Evaluation> {
    let metrics =
        if options.metrics.is_empty() { &model.usual_metrics() } else { &options.metrics };
    let unusual = format_args!("no usual metric suits {:?}", model.objective());
    ensure!(!metrics.is_empty(), MissingOption, "{unusual}; choose one with {}", Opt::Metric);

    let mut input = InputSchema {
        schema: model.schema().clone(),
        target: model.target().clone(),
        roles: options.roles.as_ref().unwrap_or(model.roles()).clone(),
        is_survival: model.survival().is_some(),
        by_position: by_position(model.target(), model.seen()).map(Vec::from),
        ..InputSchema::default()
    };
    if table.format() == Some(Format::Libsvm) {
        input.roles.group = Some(Table::QID.into());
    } else if !options.target.is_empty() {
        input.target.columns.clone_from(&options.target);
    }
    let is_suited = input.is_survival || input.roles.event.is_none();
    ensure!(
        is_suited,
        Conflict,
        "{} needs a survival model, not {}",
        Opt::Event,
        model.objective()
    );
    // Two bounds say by themselves what is censored, so they need not come with the model's column.
    let has_bounds = input.target.columns.len() == 2;
    let is_the_models = |name: &String| model.roles().event.as_ref() == Some(name);
    input
        .roles
        .event
        .take_if(|name| has_bounds && is_the_models(name) && !has_column(&table, name));
    if metrics.iter().any(Metric::is_for_queries) {
        let problem = "the model does not name its queries";
        ensure!(input.roles.group.is_some(), MissingOption, "{problem}; pass {}", Opt::Group);
    } else {
        input.roles.group = None;
    }

    let mut warnings = Warning::about(&table, table.warnings().clone());
    let table = rows_with_weight(table, input.roles.weight.as_deref())?;
    let rows = EncodedRows::read(&table, &input, &mut warnings)?;
    let score = |(metric, summary): (&Metric, Summary)| Score {
        metric: metric.clone(),
        value: summary.and_then(|summary| Ok(summary.value()?)),
    };
    let scores = metrics.iter().zip(summaries(&rows, model, metrics)?).map(score).collect();
    Ok(Evaluation { name: table.name().into(), rows: rows.len(), scores, warnings })
}

/// The metrics in a list of names between commas, in any library's spelling, each with its name. One that
/// is given without its argument has the model's, such as the levels of its quantiles.
///
/// # Errors
/// If there is no such metric.
pub fn metrics_named(model: &Model, names: &str) -> Result<Vec<(String, Metric)>> {
    Ok(Settings::default().set("metric", names)?.metrics(&Params::recorded_in(model))?)
}
