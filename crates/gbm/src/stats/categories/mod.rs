//! Target encoding: numeric features derived from categorical ones, as codes, counts and effects.
//!
//! A category's *effect* is the Newton step that its rows would take from the intercept, held back by a
//! prior. So it suits any loss, and heeds weights and offsets. A training row gets the effect among the
//! folds other than its own, or the trees would learn to read its label from it.

mod crosses;
mod fit;
mod folds;
mod sums;

use std::sync::Arc;

use ghist::{BinIndex, Cuts};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use fit::EncodingInputs;
pub use folds::StatisticFolds;
use sums::KeyFeatures;
pub use sums::{CategoryProbe, CategoryTotals};

use crate::data::TrainError;
use crate::model::{Derived, Model};

const FOLDS: usize = 5;
/// A value has a variant without each fold, and then that of all rows, which the model keeps.
const VARIANTS: usize = FOLDS + 1;

/// The derived features of a run.
#[derive(Debug, Serialize, Deserialize)]
pub struct TargetEncoding {
    /// Those of the data set's features, and then of the tables' features in order.
    pub(crate) cuts: Arc<Cuts>,
    tables: Vec<CategoryTable>,
    pub(crate) folds: StatisticFolds,
}

/// The derived features that are looked up by the same keys.
#[derive(Debug, Serialize, Deserialize)]
struct CategoryTable {
    features: KeyFeatures,
    /// Ascending.
    keys: Vec<u32>,
    derived: Vec<EncodedFeature>,
    /// Whether unknown values have bins of their own.
    tells_unknown: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct EncodedFeature {
    name: String,
    /// Per key.
    values: Vec<[f64; VARIANTS]>,
    /// The value of any other key.
    default: f64,
}

impl TargetEncoding {
    /// The features as the model keeps them.
    pub(crate) fn derived(&self) -> Vec<Derived> {
        self.derived_without(FOLDS)
    }

    fn derived_without(&self, fold: usize) -> Vec<Derived> {
        let mut all = Vec::new();
        for CategoryTable { features, keys, derived, tells_unknown } in &self.tables {
            for EncodedFeature { name, values, default } in derived {
                let codes = keys.iter().map(|&key| features.codes(key, &self.cuts));
                let entries = codes.zip(values.iter().map(|variants| variants[fold]));
                let inputs = features.0.iter().map(|&feature| feature as u32).collect();
                let lookup =
                    Derived::new(name, inputs, entries, *default).expect("keys are distinct");
                all.push(if *tells_unknown { lookup.telling_unknown() } else { lookup });
            }
        }
        all
    }

    /// The bins of rows in these `folds`, with those of the derived features.
    pub(crate) fn bin(&self, index: &BinIndex, folds: &[u8]) -> Result<BinIndex, TrainError> {
        let all = self.cuts.features();
        let added: Vec<_> = (index.layout().features()..all.len()).map(|it| &all[it]).collect();
        let mut cuts = &added[..];
        let tasks: Vec<_> = (self.tables.iter())
            .map(|table| (table, cuts.split_off(..table.derived.len()).expect("each has cuts")))
            .collect();
        let added = tasks.into_par_iter().flat_map_iter(|(table, cuts)| {
            let place = |key| table.keys.binary_search(&key).ok();
            let places: Vec<_> = table.features.keys(index).map(place).collect();
            table.derived.iter().zip(cuts).map(move |(feature, cuts)| {
                let bin = |value| cuts.bin(value) as u8;
                let bins: Vec<_> = feature.values.iter().map(|values| values.map(bin)).collect();
                let default = bin(feature.default);
                let rows = places.iter().zip(folds);
                rows.map(|(place, &fold)| place.map_or(default, |at| bins[at][usize::from(fold)]))
                    .collect()
            })
        });
        Ok(index.widened(&self.cuts, added.collect())?)
    }

    /// `model` as the rows of each fold see it, with those rows.
    pub(crate) fn models_by_fold(&self, model: &Model, folds: &[u8]) -> Vec<(Model, Vec<u32>)> {
        let mut rows = vec![Vec::new(); VARIANTS];
        (0..).zip(folds).for_each(|(row, &fold)| rows[usize::from(fold)].push(row));
        let seen = |(fold, rows)| (model.with_last_derived(self.derived_without(fold)), rows);
        rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(seen).collect()
    }
}
