//! What a back end answers. Every kind merges exactly, in any order.

use exact::Sum;
use hist_kernels::{MaxAbs, RoundingStats};
use metrics::RiskSets;
use serde::{Deserialize, Serialize};
use tree::SummedHistograms;

use super::{CategoryTotals, DataSummary, RoundScores};
use crate::data::{KeyCounts, TrainError};

macro_rules! answers {
    ($($(#[$doc:meta])* $variant:ident($type:ty),)*) => {
        /// The answer of some rows to a question or a step.
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Answer {
            /// There is nothing to tell, or none of the rows in question is here.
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
                    _ => Err(TrainError::WrongReply),
                }
            }
        })*
    };
}

answers! {
    /// What the rows add up to.
    Summary(DataSummary),
    /// For a splitter.
    KeyCounts(KeyCounts),
    /// Exact sums of any numbers.
    Sums(Vec<Sum>),
    /// Counts, or sums of whole weights.
    Counts(Vec<u64>),
    /// The largest gradient and Hessian of each output in question.
    MaxAbs(Vec<MaxAbs>),
    /// For target encoding.
    Categories(CategoryTotals),
    /// For Cox's likelihood.
    RiskSets(RiskSets),
    /// For each round in question.
    Scores(Vec<RoundScores>),
    /// For the grower: how the rows fit the coarse grid.
    Rounding(RoundingStats),
    /// For the grower: sums on the fine grid, which stay below 2^53.
    FineSums(Vec<f64>),
    /// For the grower.
    Histograms(SummedHistograms),
}

impl Answer {
    /// Takes in the answer for other rows.
    ///
    /// # Errors
    /// If it is of another kind or size.
    pub fn merge(&mut self, other: Self) -> Result<(), TrainError> {
        match (self, other) {
            (_, Self::Nothing) => {}
            (this @ Self::Nothing, other) => *this = other,
            (Self::Summary(a), Self::Summary(b)) => a.merge(&b)?,
            (Self::KeyCounts(a), Self::KeyCounts(b)) => a.merge(b),
            (Self::Sums(a), Self::Sums(b)) => pairs(a, b)?.for_each(|(a, b)| a.merge(&b)),
            (Self::Counts(a), Self::Counts(b)) => pairs(a, b)?.for_each(|(a, b)| *a += b),
            (Self::MaxAbs(a), Self::MaxAbs(b)) => pairs(a, b)?.for_each(|(a, b)| *a = a.merge(b)),
            (Self::Categories(a), Self::Categories(b)) => a.merge(b),
            (Self::RiskSets(a), Self::RiskSets(b)) => a.merge(&b),
            (Self::Scores(a), Self::Scores(b)) => pairs(a, b)?.try_for_each(|(a, b)| a.merge(b))?,
            (Self::Rounding(a), Self::Rounding(b)) => *a = a.merge(b),
            (Self::FineSums(a), Self::FineSums(b)) => pairs(a, b)?.for_each(|(a, b)| *a += b),
            (Self::Histograms(a), Self::Histograms(b)) => a.merge(&b)?,
            _ => return Err(TrainError::WrongReply),
        }
        Ok(())
    }

    /// The only item of a list.
    pub(crate) fn single<T>(self) -> Result<T, TrainError>
    where
        Vec<T>: TryFrom<Self, Error = TrainError>,
    {
        Vec::try_from(self)?.pop().ok_or(TrainError::WrongReply)
    }

    /// The answers of several shards as one.
    pub(super) fn merged(
        answers: impl IntoIterator<Item = Result<Self, TrainError>>,
    ) -> Result<Self, TrainError> {
        let mut total = Self::Nothing;
        answers.into_iter().try_for_each(|answer| total.merge(answer?))?;
        Ok(total)
    }
}

fn pairs<T>(a: &mut [T], b: Vec<T>) -> Result<impl Iterator<Item = (&mut T, T)>, TrainError> {
    if a.len() == b.len() { Ok(a.iter_mut().zip(b)) } else { Err(TrainError::WrongReply) }
}
