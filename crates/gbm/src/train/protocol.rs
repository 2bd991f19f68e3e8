//! What a run asks of its shards between rounds, and the answers, which all merge exactly.

use std::sync::Arc;

use exact::Sum;
use hist_kernels::{Grid, MaxAbs, RoundingStats};
use serde::{Deserialize, Serialize};

use super::dataset::Shape;
use super::encoding::{Encoding, Inquiry, Tallies};
use super::quantile::Digits;
use super::{Fold, TrainError};
use crate::{Metric, MetricSummary};

/// A change to every shard's state, which has no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Change {
    /// Multiplies each row's weight by the factor of its class.
    WeighClasses(Vec<f64>),
    /// Sets the margins to these intercepts plus the offsets.
    StartFrom(Vec<f64>),
    /// Makes a fold's rows follow the trees without shaping them.
    HoldOut { fold: Fold, seed: u64 },
    /// Adds derived features to the bins.
    Encode(Arc<Encoding>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    /// The total weight of each class, and then of the rows that have none.
    ClassTotals {
        classes: usize,
        /// If not, every row weighs 1.
        weighted: bool,
    },
    /// The weighted sums of the loss's ratio terms: each output's numerator, then its denominator.
    RatioSums,
    WeightPeaks,
    /// One pass of the search for a quantile of the labels less the margins.
    StartDigits {
        output: usize,
        weights: Grid,
        digits: Digits,
    },
    /// The peaks of each output's gradients.
    GradientPeaks,
    Tally(Inquiry),
    Score {
        rows: Scope,
        metrics: Vec<Metric>,
    },
}

/// Some of a run's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Scope {
    Training,
    HeldOut,
    /// A validation set that lies in shards of its own.
    Set(usize),
}

macro_rules! answers {
    ($($(#[$doc:meta])* $variant:ident($type:ty),)*) => {
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        pub(super) enum Answer {
            /// The answer of a shard that has none of the rows in question.
            #[default]
            Nothing,
            $($(#[$doc])* $variant($type),)*
        }

        $(impl TryFrom<Answer> for $type {
            type Error = TrainError;

            fn try_from(answer: Answer) -> Result<Self, TrainError> {
                match answer {
                    Answer::$variant(value) => Ok(value),
                    Answer::Nothing => Err(TrainError::NoRows),
                    _ => Err(unfit()),
                }
            }
        })*
    };
}

answers! {
    Shape(Shape),
    Sums(Vec<Sum>),
    /// Counts.
    Integers(Vec<u64>),
    /// Whole numbers that stay below 2^53.
    Floats(Vec<f64>),
    MaxAbs(Vec<MaxAbs>),
    RoundingStats(RoundingStats),
    Histograms(tree::SummedHistograms),
    Tallies(Tallies),
    Scores(Vec<MetricSummary>),
}

impl Answer {
    /// Takes in the answer for other rows.
    pub fn merge(&mut self, other: Self) -> Result<(), TrainError> {
        match (self, other) {
            (_, Self::Nothing) => {}
            (this @ Self::Nothing, other) => *this = other,
            (Self::Shape(a), Self::Shape(b)) => a.merge(&b)?,
            (Self::Sums(a), Self::Sums(b)) => pairs(a, b)?.for_each(|(a, b)| a.merge(&b)),
            (Self::Integers(a), Self::Integers(b)) => {
                pairs(a, b)?.for_each(|(a, b)| *a = a.wrapping_add(b));
            }
            (Self::Floats(a), Self::Floats(b)) => pairs(a, b)?.for_each(|(a, b)| *a += b),
            (Self::MaxAbs(a), Self::MaxAbs(b)) => pairs(a, b)?.for_each(|(a, b)| *a = a.merge(b)),
            (Self::RoundingStats(a), Self::RoundingStats(b)) => *a = a.merge(b),
            (Self::Histograms(a), Self::Histograms(b)) => a.merge(&b)?,
            (Self::Tallies(a), Self::Tallies(b)) => a.merge(b),
            (Self::Scores(a), Self::Scores(b)) => {
                pairs(a, b)?.try_for_each(|(a, b)| a.merge(&b))?
            }
            _ => return Err(unfit()),
        }
        Ok(())
    }
}

fn pairs<T>(a: &mut [T], b: Vec<T>) -> Result<impl Iterator<Item = (&mut T, T)>, TrainError> {
    if a.len() == b.len() { Ok(a.iter_mut().zip(b)) } else { Err(unfit()) }
}

pub(super) fn unfit() -> TrainError {
    TrainError::Mismatch("a shard answered another request than it was sent".into())
}
