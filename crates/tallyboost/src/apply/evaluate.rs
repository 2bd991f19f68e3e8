//! Scores a model on rows whose labels are known.

use gbm::{Metric, MetricError, MetricSummary, Model, Params, PredictOptions, Settings};
use messages::Opt;
use tables::{Format, Table};

use crate::error::{ensure, file_name};
use crate::input::rows::{EncodedRows, InputSchema, rows_with_weight};
use crate::{Result, Warning};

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
    /// Remarks on the table, from [`evaluate`].
    pub warnings: Vec<Warning>,
}

/// One metric on one set of rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The metric.
    pub metric: Metric,
    /// Its value, or a sentence on why it has none.
    pub value: Result<f64, String>,
}

impl Evaluation {
    /// The value of the metric with this name, if it has one.
    pub fn get(&self, metric: &str) -> Option<f64> {
        let metric: Metric = metric.parse().ok()?;
        self.scores.iter().find(|score| score.metric == metric)?.value.clone().ok()
    }

    fn of(name: &str, rows: &EncodedRows, model: &Model, metrics: &[Metric]) -> Result<Self> {
        let summaries = summaries(rows, model, metrics)?;
        let score = |(metric, summary): (&Metric, Summary)| Score {
            metric: metric.clone(),
            value: summary.and_then(|it| it.value().map_err(|error| error.to_string())),
        };
        let scores = metrics.iter().zip(summaries).map(score).collect();
        Ok(Self { name: name.into(), rows: rows.len(), scores, warnings: Vec::new() })
    }
}

/// A metric's totals, or a sentence on why it has none.
pub(crate) type Summary = Result<MetricSummary, String>;

pub(crate) fn summaries(
    rows: &EncodedRows,
    model: &Model,
    metrics: &[Metric],
) -> Result<Vec<Summary>> {
    let options = PredictOptions::default();
    let options = rows.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets));
    // Metrics need probabilities, which some other libraries' classifiers do not predict.
    let link = model.probability_link();
    let options = options.margin(link.is_some());
    let mut predictions = model.predict(&rows.features()?, options)?;
    link.inspect(|link| link.apply(&mut predictions, model.outputs()));
    let scored = rows.scored(&predictions, model.prediction_width(options));
    let summary = |metric: &Metric| {
        metric.summarise(&scored).map_err(|error| match error {
            MetricError::Value { row, what, value, expected, .. } => {
                format!(
                    "{}: the {what} is {value}, but {metric} needs {expected}",
                    rows.locate(row)
                )
            }
            other => other.to_string(),
        })
    };
    Ok(metrics.iter().map(summary).collect())
}

/// Scores a model on a table by `metrics`, or by [`Model::usual_metrics`] if there are none. The table
/// supplies labels, weights, offsets and queries under the names that the model records.
///
/// # Errors
/// If a column is absent, or a value does not fit its column's type or job.
pub fn evaluate(model: &Model, table: Table, metrics: &[Metric]) -> Result<Evaluation> {
    let mut warnings = Warning::about(&table, table.warnings().clone());
    let table = rows_with_weight(table, model.roles().weight.as_deref())?;
    let metrics = if metrics.is_empty() { model.usual_metrics() } else { metrics.to_vec() };
    let mut roles = model.roles().clone();
    ensure!(
        !metrics.is_empty(),
        MissingOption,
        "no usual metric suits {:?}; choose one with {}",
        model.objective(),
        Opt::Metric
    );
    if !metrics.iter().any(Metric::is_for_queries) {
        roles.group = None;
    } else if table.format() == Some(Format::Libsvm) {
        roles.group = Some(Table::QID.into());
    } else {
        ensure!(
            roles.group.is_some(),
            MissingOption,
            "the model does not name its queries; pass {}",
            Opt::Group
        );
    }
    let input = InputSchema {
        schema: model.schema().clone(),
        target: model.target().clone(),
        roles,
        folds: None,
    };
    let rows = EncodedRows::read(&table, &input, &mut warnings)?;
    Ok(Evaluation { warnings, ..Evaluation::of(&file_name(&table), &rows, model, &metrics)? })
}

/// The metrics in a list of names between commas, in any library's spelling, each with its name. One that
/// is given without its argument has the model's, such as the levels of its quantiles.
///
/// # Errors
/// If there is no such metric.
pub fn metrics_named(model: &Model, names: &str) -> Result<Vec<(String, Metric)>> {
    Ok(Settings::default().set("metric", names)?.metrics(&Params::recorded_in(model))?)
}
