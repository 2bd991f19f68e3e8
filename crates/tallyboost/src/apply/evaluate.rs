//! Scores a model on rows whose labels are known.

use gbm::{ColumnDrift, Metric, MetricError, MetricSummary, Model, Params, Roles, Settings};
use messages::{Message, Opt, ToMessage};
use serde::{Deserialize, Serialize};
use tables::{Format, Location, Table};

use super::predict::gross_changes;
use super::segments::segments;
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
    /// A column by whose values the rows are also scored in [segments](Evaluation::segments).
    pub by: Option<String>,
    /// Whether to find the [drift](Evaluation::drift) too.
    pub drift: bool,
}

/// A model's scores on one set of rows.
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// The scores for each value of a column, or for each of ten ranges of many numbers or times.
    pub segments: Vec<Evaluation>,
    /// How each column differs from that of the training rows.
    pub drift: Vec<ColumnDrift>,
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

impl ScoreError {
    /// As [`Warning::for_page`].
    pub(super) fn for_page(&self) -> String {
        if let Self::Row(_, problem) = self { problem.clone() } else { self.to_string() }
    }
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
    let margins = model.predict(&rows.features()?, rows.predict_options().margin(true))?;
    Ok(summarise(rows, model, &for_metrics(model, margins), metrics))
}

/// Predictions, which are probabilities even where another library's classifier gives none.
pub(super) fn for_metrics(model: &Model, mut margins: Vec<f64>) -> Vec<f64> {
    let Some(link) = model.probability_link() else { return model.predictions_from(margins) };
    link.apply(&mut margins, model.outputs());
    margins
}

fn summarise(
    rows: &EncodedRows,
    model: &Model,
    predictions: &[f64],
    metrics: &[Metric],
) -> Vec<Summary> {
    let scored = rows.meta.scored(predictions, model.outputs());
    let scored = scored.with_sd(model.transform().has_sd()).survival(model.survival());
    let located = |error| match error {
        MetricError::Value { metric, row, what, value, expected } => {
            let problem = format!("the {what} is {value}, but {metric} needs {expected}");
            ScoreError::Row(rows.locate(row, 0), problem)
        }
        other => other.into(),
    };
    metrics.iter().map(|metric| metric.summarise(&scored).map_err(located)).collect()
}

/// The scores of `predictions` that are [for metrics](for_metrics).
pub(super) fn scores(
    rows: &EncodedRows,
    model: &Model,
    predictions: &[f64],
    metrics: &[Metric],
) -> Vec<Score> {
    let score = |(metric, summary): (&Metric, Summary)| Score {
        metric: metric.clone(),
        value: summary.and_then(|summary| Ok(summary.value()?)),
    };
    metrics.iter().zip(summarise(rows, model, predictions, metrics)).map(score).collect()
}

/// Scores a model on a table that has the labels, and any weights, offsets and queries.
///
/// # Errors
/// If a column is absent, or a value does not fit its column's type or role.
pub fn evaluate(model: &Model, table: Table, options: &EvaluationOptions) -> Result<Evaluation> {
    Ok(assess(model, table, options)?.evaluation)
}

/// An evaluation, and what it was made from.
pub(super) struct Assessed {
    pub evaluation: Evaluation,
    pub rows: EncodedRows,
    pub predictions: Vec<f64>,
}

pub(super) fn assess(model: &Model, table: Table, options: &EvaluationOptions) -> Result<Assessed> {
    let metrics =
        if options.metrics.is_empty() { &model.usual_metrics() } else { &options.metrics };
    let unusual = format_args!("no usual metric suits {:?}", model.objective());
    ensure!(!metrics.is_empty(), MissingOption, "{unusual}; choose one with {}", Opt::Metric);

    let input = input_for(model, &table, metrics, options)?;
    let mut warnings = Warning::about(&table, table.warnings().clone());
    let table = rows_with_weight(table, input.roles.weight.as_deref())?;
    let rows = EncodedRows::read(&table, &input, &mut warnings)?;
    let (name, features) = (table.name(), rows.features()?);
    let changes = gross_changes(model, &features).into_iter();
    warnings.extend(changes.map(|warning| Warning::Data { file: name.into(), warning }));

    let margins = model.predict(&features, rows.predict_options().margin(true))?;
    let predictions = for_metrics(model, margins);
    let of_rows = |name: String, rows: &EncodedRows, predictions: &[f64]| {
        let scores = scores(rows, model, predictions, metrics);
        Evaluation { name, rows: rows.len(), scores, ..Evaluation::default() }
    };
    let mut evaluation = Evaluation { warnings, ..of_rows(name.into(), &rows, &predictions) };
    if let Some(by) = &options.by {
        // The rows of a query have been brought together.
        let mut places = vec![0; rows.len()];
        (0..rows.len()).for_each(|row| places[rows.meta.source_row(row) as usize] = row as u32);
        for (name, mut own) in segments(table.column(by)?)? {
            own.iter_mut().for_each(|row| *row = places[*row as usize]);
            own.sort_unstable();
            let width = model.outputs();
            let values = own.iter().flat_map(|&row| &predictions[row as usize * width..][..width]);
            let values = Vec::from_iter(values.copied());
            evaluation.segments.push(of_rows(name, &rows.select(&own), &values));
        }
    }
    if options.drift {
        model.count_drift(&features, &mut evaluation.drift);
    }
    Ok(Assessed { evaluation, rows, predictions })
}

fn input_for(
    model: &Model,
    table: &Table,
    metrics: &[Metric],
    options: &EvaluationOptions,
) -> Result<InputSchema> {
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
    input.roles.event.take_if(|name| has_bounds && is_the_models(name) && !has_column(table, name));
    if metrics.iter().any(Metric::is_for_queries) {
        let problem = "the model does not name its queries";
        ensure!(input.roles.group.is_some(), MissingOption, "{problem}; pass {}", Opt::Group);
    } else {
        input.roles.group = None;
    }
    Ok(input)
}

/// The metrics in a list of names between commas, in any library's spelling, each with its name. One that
/// is given without its argument has the model's, such as the levels of its quantiles.
///
/// # Errors
/// If there is no such metric.
pub fn metrics_named(model: &Model, names: &str) -> Result<Vec<(String, Metric)>> {
    Ok(Settings::default().set("metric", names)?.metrics(&Params::recorded_in(model))?)
}
