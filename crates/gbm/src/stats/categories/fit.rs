//! Chooses the features to derive, and finds their values and cuts.

use std::sync::Arc;

use ghist::{Cuts, Features, Schema};
use hist_kernels::Grid;
use rayon::prelude::*;

use super::sums::{CategoryProbe, CategorySums, CategoryTotals, KeyFeatures};
use super::{CategoryTable, EncodedFeature, TargetEncoding, VARIANTS, crosses};
use crate::data::TrainError;
use crate::params::{CategoryEncoding, Params};

/// With more outputs than this, a feature per output costs more than it tells.
const MAX_OUTPUTS: usize = 10;
/// This bounds the memory of a shard's answer.
const PAIRS_AT_ONCE: usize = 4;
/// The values that stand for a derived feature when its cuts are found.
const SAMPLE: u64 = 1 << 13;

/// What a [`TargetEncoding`] depends on, besides the sums of the rows.
pub struct EncodingInputs<'a> {
    pub schema: &'a Schema,
    pub cuts: &'a Cuts,
    pub params: &'a Params,
    pub rows: usize,
    pub outputs: usize,
    /// If there are any, only features that share one are crossed.
    pub interactions: &'a [Vec<usize>],
}

impl EncodingInputs<'_> {
    /// Whether [`EncodingInputs::fit`] has effects to find, and so needs the gradients.
    pub fn needs_gradients(&self) -> bool {
        self.params.category_encoding != CategoryEncoding::Codes
            && self.outputs <= MAX_OUTPUTS
            && !self.singles().is_empty()
    }

    /// The features that the parameters ask for, if there are any. `grids` are the outputs' coarse
    /// grids at the intercepts, if gradients are needed, and `ask` gives the sums of all rows.
    pub fn fit(
        &self,
        grids: &[Grid],
        ask: impl Fn(CategoryProbe) -> Result<CategoryTotals, TrainError>,
    ) -> Result<Option<TargetEncoding>, TrainError> {
        let Params { category_encoding: mode, seed, .. } = *self.params;
        let sum = |features: &[KeyFeatures], most_keys| {
            let (features, grids) = (features.to_vec(), grids.to_vec());
            ask(CategoryProbe { features, grids, most_keys, seed }).map(CategoryTotals::into_kept)
        };
        let singles = self.singles();
        let mut kept = if singles.is_empty() { Vec::new() } else { sum(&singles, usize::MAX)? };
        let mut pairs = Vec::new();
        if mode == CategoryEncoding::Crosses && !grids.is_empty() {
            for some in crosses::pairs(&kept, self.interactions).chunks(PAIRS_AT_ONCE) {
                pairs.extend(sum(some, crosses::most_keys(self.rows))?);
            }
            pairs = crosses::crosses(pairs, &kept, self.outputs);
        }
        let replaced = self.with_categories(CategoryEncoding::FEW + 1);
        kept.retain(|sums| replaced.contains(&sums.features.0[0]));
        kept.append(&mut pairs);
        if kept.is_empty() {
            return Ok(None);
        }
        let tables: Vec<_> = kept.par_iter().map(|sums| self.table(sums)).collect();
        let cuts = Arc::new(self.cuts.widened(self.cuts_of(&tables, &kept)?, &replaced));
        Ok(Some(TargetEncoding { cuts, tables, seed }))
    }

    /// The features that are summed on their own.
    fn singles(&self) -> Vec<KeyFeatures> {
        let features = match self.params.category_encoding {
            CategoryEncoding::Sets => Vec::new(),
            CategoryEncoding::Crosses => self.with_categories(2),
            _ => self.with_categories(CategoryEncoding::FEW + 1),
        };
        features.into_iter().map(|feature| KeyFeatures(vec![feature])).collect()
    }

    fn with_categories(&self, least: usize) -> Vec<usize> {
        let count = |f: usize| self.schema.fields[f].kind.categories().map_or(0, |all| all.len());
        (0..self.schema.fields.len()).filter(|&f| count(f) >= least).collect()
    }

    fn table(&self, sums: &CategorySums) -> CategoryTable {
        let names: Vec<_> = sums.features.0.iter().map(|&f| &*self.schema.fields[f].name).collect();
        let mut derived = Vec::new();
        let mut add = |kind: &str, values, default| {
            let name = format!("{kind}({})", names.join(", "));
            derived.push(EncodedFeature { name, values, default });
        };
        if names.len() == 1 {
            let code = |&bin: &u32| [bin.checked_sub(1).map_or(f64::NAN, f64::from); VARIANTS];
            add("code", sums.keys.iter().map(code).collect(), f64::NAN);
        }
        if self.params.category_encoding != CategoryEncoding::Codes {
            add("count", sums.counts(), 0.0);
        }
        for output in 0..sums.outputs() {
            let kind =
                if sums.outputs() == 1 { "effect".into() } else { format!("effect_{output}") };
            add(&kind, sums.effects(output), 0.0);
        }
        CategoryTable { features: sums.features.clone(), keys: sums.keys.clone(), derived }
    }

    fn cuts_of(&self, tables: &[CategoryTable], sums: &[CategorySums]) -> Result<Cuts, TrainError> {
        let samples = tables.iter().zip(sums).flat_map(|(table, sums)| {
            table.derived.iter().flat_map(|feature| sums.sample(&feature.values, SAMPLE))
        });
        let values = Vec::from_iter(samples);
        let width = tables.iter().map(|table| table.derived.len()).sum();
        let features = [Features::column_major(&values, width)?];
        Ok(Cuts::fit(&Schema::numeric(width), &features, self.params.max_bin.min(256) as usize)?)
    }
}
