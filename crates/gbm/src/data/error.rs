//! Why training cannot start or go on.

use std::fmt;

use crate::model::ModelError;
use crate::params::ParamError;
use crate::score::PredictError;
use metrics::MetricError;

/// A per-row input other than the features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// The label in this column, counting from 0.
    Label(usize),
    /// The weight.
    Weight,
    /// The offset.
    Offset,
    /// The query id.
    Group,
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Label(_) => "label",
            Self::Weight => "weight",
            Self::Offset => "offset",
            Self::Group => "group",
        })
    }
}

/// Why training cannot start or go on. Rows count from 0 through all shards, as they were given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum TrainError {
    #[error("there are no rows with a weight above 0")]
    NoRows,
    #[error("there are {found} {input}s for {rows} rows")]
    Length { input: Input, found: usize, rows: usize },
    #[error("row {row} has the {input} {value}, but needs {expected}")]
    Value { row: usize, input: Input, value: f64, expected: String },
    #[error(
        "{rows} rows with {outputs} outputs each are over the limit of 10,000 outputs and 2^34 in all; \
         is the target an ID?"
    )]
    TooManyOutputs { rows: usize, outputs: usize },
    #[error("{parameter} names {name:?}, which is not {expected}")]
    Name { parameter: &'static str, name: String, expected: &'static str },
    /// The settings and the data do not fit together.
    #[error("{0}")]
    Mismatch(String),
    /// The model to continue does not fit the run.
    #[error("{0}")]
    CannotResume(String),
    /// A method was called out of turn.
    #[error("{0}")]
    Misuse(&'static str),
    #[error("this back end does not support {0}")]
    Unsupported(String),
    #[error("a back end answered another request than it was sent")]
    WrongReply,
    #[error(
        "in round {round} a gradient or leaf is no longer a finite number; \
         lower learning_rate, or scale the labels and weights down"
    )]
    Diverged { round: usize },
    #[error("{metric} on {set} is NaN in round {round}")]
    MetricNotANumber { metric: String, set: String, round: usize },
    #[error(
        "the loss gives every row a negative Hessian, which drops the row, so nothing can be learnt; \
         return the second derivative of the loss to minimise, or a positive number in its place"
    )]
    NegativeHessians,
    /// The flag of [`Trainer::stop_on`](crate::Trainer::stop_on) was raised.
    #[error("training was stopped")]
    Stopped,
    /// What a [`Link`](crate::backend::remote::Link) reports after it has replaced a shard, whose state is gone.
    #[error("a shard was lost")]
    Lost,
    /// A back end failed for good.
    #[error(transparent)]
    Backend(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Grow(#[from] tree::GrowError),
    #[error(transparent)]
    Metric(#[from] MetricError),
    #[error(transparent)]
    Param(#[from] ParamError),
    #[error(transparent)]
    Cuts(#[from] ghist::CutError),
    #[error(transparent)]
    View(#[from] ghist::ViewError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Predict(#[from] PredictError),
}

pub(crate) fn ensure(holds: bool, problem: impl ToString) -> Result<(), TrainError> {
    if holds { Ok(()) } else { Err(TrainError::Mismatch(problem.to_string())) }
}
