//! Measures of how good predictions are, whose bits depend on neither row order nor sharding.
//!
//! A metric that is a weighted mean over rows needs an entry in [`Metric`]'s table and a formula in
//! [`summary`]. Any other also needs its own kind of state there.

mod auc;
mod r2;
mod rows;
mod summary;

use std::fmt;
use std::str::FromStr;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use rows::Scored;
pub use summary::MetricSummary;

/// The rows that one thread summarises at a time.
const CHUNK_ROWS: usize = 1 << 14;

/// What a metric takes labels and predictions for.
#[derive(Clone, Copy, PartialEq)]
enum Task {
    /// Numbers, with one label per prediction.
    Regression,
    /// One class per row, with probabilities.
    Classification,
}

macro_rules! metrics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $task:ident, higher: $higher:literal;)*) => {
        /// A weighted measure of predictions against labels. It parses from, and prints as, its name.
        ///
        /// ```
        /// let metric: gbm::Metric = "mae".parse()?;
        /// let scored = gbm::Scored::new(&[1.0, 2.0], &[2.0, 6.0], 1).weights(Some(&[2.0, 1.0]));
        /// assert_eq!(metric.evaluate(&scored)?, 2.0);
        /// # Ok::<(), gbm::MetricError>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* $variant,)*
        }

        impl Metric {
            /// Every metric.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Whether a better model scores higher.
            pub fn higher_is_better(self) -> bool {
                match self { $(Self::$variant => $higher,)* }
            }

            /// Whether it takes classes and their probabilities, rather than numbers.
            pub fn is_for_classes(self) -> bool {
                Task::Classification == match self { $(Self::$variant => Task::$task,)* }
            }

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

metrics! {
    /// `rmse`: the root of the mean squared error.
    Rmse = "rmse", Regression, higher: false;
    /// `mae`: the mean absolute error.
    Mae = "mae", Regression, higher: false;
    /// `mape`: the mean absolute error as a fraction of the label. A label of 0 leaves it undefined.
    Mape = "mape", Regression, higher: false;
    /// `r2`: the share of the labels' variance that is explained, averaged over outputs. Constant
    /// labels leave it undefined.
    R2 = "r2", Regression, higher: true;
    /// `logloss`: the mean of `-ln p` for the true class, with `p` at least 1e-15. With one output, a
    /// label may be any probability.
    LogLoss = "logloss", Classification, higher: false;
    /// `accuracy`: the share of rows whose [`most_likely_class`](crate::most_likely_class) is right.
    Accuracy = "accuracy", Classification, higher: true;
    /// `auc`: the area under the ROC curve, where a tie counts half. With several outputs, the mean of
    /// each class against the rest. A class without rows leaves it undefined.
    Auc = "auc", Classification, higher: true;
}

/// Why a metric has no value. Rows count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum MetricError {
    #[error("there is no metric {name:?}; choose from {}", names())]
    Unknown { name: String },
    #[error(
        "{metric} cannot pair {labels} labels with {predictions} predictions in rows of {outputs}"
    )]
    Shape { metric: Metric, labels: usize, predictions: usize, outputs: usize },
    #[error("there are {weights} weights for {rows} rows")]
    WeightCount { weights: usize, rows: usize },
    #[error("row {row} has the {what} {value}, but {metric} needs {expected}")]
    Value { metric: Metric, row: usize, what: &'static str, value: f64, expected: &'static str },
    /// The input is sound, but the metric has no value on it.
    #[error("{metric} is undefined because {reason}")]
    Undefined { metric: Metric, reason: String },
    #[error("summaries of different metrics or numbers of outputs cannot be merged")]
    Mismatch,
}

impl Metric {
    /// The metric's value on these rows.
    ///
    /// # Errors
    /// As [`Metric::summarise`] and [`MetricSummary::value`].
    pub fn evaluate(self, scored: &Scored<'_>) -> Result<f64, MetricError> {
        self.summarise(scored)?.value()
    }

    /// A summary of these rows, to merge with those of other rows. Large inputs use the threads of the
    /// caller's rayon pool.
    ///
    /// # Errors
    /// If the lengths do not agree, or a label, weight or prediction is not one that the metric takes.
    pub fn summarise(self, scored: &Scored<'_>) -> Result<MetricSummary, MetricError> {
        let rows = scored.check_shape(self)?;
        let chunk = |i: usize| {
            MetricSummary::of(self, scored, i * CHUNK_ROWS..rows.min((i + 1) * CHUNK_ROWS))
        };
        if rows <= CHUNK_ROWS {
            return chunk(0);
        }
        // Errors are taken in order, so that the first bad row is the one reported.
        let parts: Vec<_> = (0..rows.div_ceil(CHUNK_ROWS)).into_par_iter().map(chunk).collect();
        let mut total = MetricSummary::of(self, scored, 0..0)?;
        parts.into_iter().try_for_each(|part| total.merge(&part?))?;
        Ok(total)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Metric {
    type Err = MetricError;

    /// Ignores letter case, spaces, `_` and `-`.
    fn from_str(name: &str) -> Result<Self, MetricError> {
        let plain = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase();
        let found = Self::ALL.iter().find(|metric| plain(metric.name()) == plain(name));
        found.copied().ok_or_else(|| MetricError::Unknown { name: name.to_owned() })
    }
}

fn names() -> String {
    Metric::ALL.iter().map(|metric| metric.name()).collect::<Vec<_>>().join(", ")
}
