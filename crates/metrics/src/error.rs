//! The ways in which a metric can fail to have a value.

use std::borrow::Cow;

use super::{Metric, names};

/// Why a metric has no value. Rows count from 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum MetricError {
    #[error("there is no metric {name:?}; choose from {}", names::list())]
    Unknown { name: String },
    /// Another library's metric, whose value we cannot give.
    #[error("there is no metric {name:?} here: {advice}")]
    Lacking { name: String, advice: String },
    #[error("the metric {name:?} needs {expected} after its name")]
    Argument { name: String, expected: Cow<'static, str> },
    #[error(
        "{metric} cannot pair {labels} labels with {predictions} predictions in rows of {outputs}"
    )]
    Shape { metric: Metric, labels: usize, predictions: usize, outputs: usize },
    #[error("{metric} takes predictions in rows of {expected}, but these are in rows of {outputs}")]
    Outputs { metric: Metric, outputs: usize, expected: usize },
    #[error("{metric} needs a mean and an sd for each row; train with the objective normal")]
    NoSd { metric: Metric },
    #[error("there are {weights} weights for {rows} rows")]
    WeightCount { weights: usize, rows: usize },
    #[error("there are {ids} query ids for {rows} rows")]
    GroupCount { ids: usize, rows: usize },
    #[error("{metric} needs to know the query of each row; give a group column")]
    NoGroups { metric: Metric },
    #[error("{metric} needs {what}")]
    Needs { metric: Metric, what: Cow<'static, str> },
    #[error("row {row} returns to query {query} after another one; sort the rows by query")]
    Scattered { query: u32, row: usize },
    #[error("row {row} has the {what} {value}, but {metric} needs {expected}")]
    Value {
        metric: Metric,
        row: usize,
        what: Cow<'static, str>,
        value: f64,
        expected: Cow<'static, str>,
    },
    /// The input is sound, but the metric has no value on it.
    #[error("{metric} is undefined because {reason}")]
    Undefined { metric: Metric, reason: String },
    /// The failure of a user's own [`Measure`](super::Measure).
    #[error("{name} has no value because {reason}")]
    Custom { name: String, reason: String },
    #[error("summaries of different metrics, or of rows of different shapes, cannot be merged")]
    Mismatch,
}
