//! The fold that each row's statistics leave out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::FOLDS;
use crate::data::{Purpose, ShardData, SplitBy, Splitter};

/// Rows that a split keeps together share a fold: copies, a query, a group or a period.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StatisticFolds {
    /// By a hash of what the split goes by.
    Hashed { by: SplitBy, seed: u64 },
    /// Periods are dealt to the folds in turn, so that early rows alone also fill them all.
    Periods(Arc<Splitter>),
}

impl StatisticFolds {
    /// The periods to cut time into.
    pub const PERIODS: u32 = 4 * FOLDS as u32;

    /// Each row's fold, which is none of them if it is not trained on.
    pub fn of(&self, data: &ShardData, is_trained_on: impl Fn(usize) -> bool) -> Vec<u8> {
        let (rows, mut folds) = (data.split_rows(), Vec::with_capacity(data.rows()));
        let fold = |number: u64| (number % FOLDS as u64) as u8;
        match self {
            &Self::Hashed { by, seed } => {
                let draws = Purpose::TargetStatistics.draws(seed);
                for unit in rows.units(by, seed) {
                    folds.resize(unit.rows.end, fold(draws.bits(unit.key as u64)));
                }
            }
            Self::Periods(splitter) => {
                folds.extend(splitter.parts(&rows).into_iter().map(|period| fold(period.into())));
            }
        }
        (0..data.rows())
            .filter(|&row| !is_trained_on(row))
            .for_each(|row| folds[row] = FOLDS as u8);
        folds
    }
}
