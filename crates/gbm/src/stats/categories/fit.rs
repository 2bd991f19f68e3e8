//! Chooses the features to derive, and finds their values and cuts.

use std::sync::Arc;

use ghist::{Cuts, Features, MISSING_BIN, Schema};
use hist_kernels::Grid;
use rayon::prelude::*;

use super::sums::{CategoryProbe, CategorySums, CategoryTotals, KeyFeatures};
use super::{CategoryTable, EncodedFeature, StatisticFolds, TargetEncoding, VARIANTS, crosses};
use crate::data::TrainError;
use crate::params::{CategoryEncoding, Params};

/// With more outputs than this, a feature per output costs more than it tells.
const MAX_OUTPUTS: usize = 10;
/// This bounds the memory of a shard's answer.
const PAIRS_AT_ONCE: usize = 4;
/// A category with up to this many rows is much like one with none.
const RARE_ROWS: f64 = 3.0;
/// The values that stand for a derived feature when its cuts are found.
const SAMPLE: u64 = 1 << 13;

/// What a [`TargetEncoding`] depends on, besides the sums of the rows.
pub struct EncodingInputs<'a> {
    pub schema: &'a Schema,
    pub cuts: &'a Cuts,
    pub params: &'a Params,
    pub rows: usize,
    pub outputs: usize,
    /// The first of those, whose gains share a unit and so choose the crosses.
    pub compared_outputs: usize,
    /// If there are any, only features that share one are crossed.
    pub interactions: &'a [Vec<usize>],
    /// The features that no tree is to use.
    pub ignored: &'a [usize],
}

impl EncodingInputs<'_> {
    /// Whether [`EncodingInputs::fit`] has effects to find, and so needs the gradients.
    pub fn needs_gradients(&self) -> bool {
        self.params.category_encoding != CategoryEncoding::Codes
            && self.outputs <= MAX_OUTPUTS
            && !self.singles().is_empty()
    }

    /// Whether a run needs bins of its own: with derived features, or without ignored ones.
    pub fn changes_bins(&self) -> bool {
        let retires = |&feature: &usize| self.cuts.features()[feature].can_retire();
        !self.singles().is_empty()
            || self.ignored.iter().any(retires)
            || !self.ignored_tokens().is_empty()
    }

    /// They come by the thousand, so leaving them out repays storing the other sparse features anew.
    fn ignored_tokens(&self) -> Vec<usize> {
        let tokens = self.schema.fields.len()..self.schema.width();
        self.ignored.iter().copied().filter(|feature| tokens.contains(feature)).collect()
    }

    /// The features that the parameters ask for. `grids` are the outputs' coarse grids at the
    /// intercepts, if gradients are needed, and `ask` gives the sums of all rows.
    pub fn fit(
        &self,
        folds: StatisticFolds,
        grids: &[Grid],
        ask: impl Fn(CategoryProbe) -> Result<CategoryTotals, TrainError>,
    ) -> Result<TargetEncoding, TrainError> {
        let mode = self.params.category_encoding;
        let sum = |features: &[KeyFeatures], most_keys| {
            let (features, grids, folds) = (features.to_vec(), grids.to_vec(), folds.clone());
            ask(CategoryProbe { features, grids, most_keys, folds }).map(CategoryTotals::into_kept)
        };
        let singles = self.singles();
        let mut kept = if singles.is_empty() { Vec::new() } else { sum(&singles, usize::MAX)? };
        let mut pairs = Vec::new();
        if mode.has_crosses() && !grids.is_empty() {
            let limits = crosses::Limits::new(mode, self.rows, self.outputs);
            let mut candidates = crosses::pairs(&kept, self.interactions, self.compared_outputs);
            // A lookup tells unknown values from missing ones in all its inputs, or in none.
            candidates
                .retain(|pair| self.tells_unknown(pair.0[0]) == self.tells_unknown(pair.0[1]));
            for some in candidates.chunks(PAIRS_AT_ONCE) {
                pairs.extend(sum(some, limits.keys)?);
            }
            pairs = crosses::crosses(pairs, &kept, limits.pairs, self.compared_outputs);
        }
        let many = self.with_categories(CategoryEncoding::FEW + 1);
        kept.retain(|sums| many.contains(&sums.features.0[0]));
        let replaced = kept.iter().map(|sums| sums.features.0[0]);
        let retired: Vec<_> = replaced.chain(self.ignored.iter().copied()).collect();
        kept.append(&mut pairs);
        let tables: Vec<_> = kept.par_iter().map(|sums| self.table(sums)).collect();
        let cuts = match tables.is_empty() {
            true => self.cuts.clone(),
            false => self.cuts.widened(self.cuts_of(&tables, &kept)?),
        };
        let cuts = cuts.retiring(&retired).retiring_any(&self.ignored_tokens());
        Ok(TargetEncoding { cuts: Arc::new(cuts), tables, folds })
    }

    fn tells_unknown(&self, feature: usize) -> bool {
        self.cuts.features()[feature].unknown_bin() != MISSING_BIN
    }

    /// The features that are summed on their own.
    fn singles(&self) -> Vec<KeyFeatures> {
        let features = match self.params.category_encoding {
            CategoryEncoding::Sets => Vec::new(),
            encoding if encoding.has_crosses() => self.with_categories(2),
            _ => self.with_categories(CategoryEncoding::FEW + 1),
        };
        features.into_iter().map(|feature| KeyFeatures(vec![feature])).collect()
    }

    fn with_categories(&self, least: usize) -> Vec<usize> {
        let count = |f: usize| self.schema.categories(f).map_or(0, |all| all.len());
        let is_wanted = |f: &usize| count(*f) >= least && !self.ignored.contains(f);
        (0..self.schema.fields.described().len()).filter(is_wanted).collect()
    }

    fn table(&self, sums: &CategorySums) -> CategoryTable {
        let names: Vec<_> = sums.features.0.iter().map(|&f| &*self.schema.fields[f].name).collect();
        let tells_unknown = sums.features.0.iter().all(|&feature| self.tells_unknown(feature));
        let mut derived = Vec::new();
        let mut add = |kind: &str, values, default| {
            let name = format!("{kind}({})", names.join(", "));
            derived.push(EncodedFeature { name, values, default });
        };
        if names.len() == 1 {
            // A missing code is left to the unknown values, if there is a difference.
            let missing = if tells_unknown { -1.0 } else { f64::NAN };
            let code = |&bin: &u32| [bin.checked_sub(1).map_or(missing, f64::from); VARIANTS];
            add("code", sums.keys.iter().map(code).collect(), f64::NAN);
        }
        if self.params.category_encoding != CategoryEncoding::Codes {
            // Among common categories alone, a count of 0 would only stand for the least common one.
            let counts = sums.counts();
            let has_rare = counts.iter().filter(|count| count[0] <= RARE_ROWS).count() > 1;
            add("count", counts, if tells_unknown && !has_rare { f64::NAN } else { 0.0 });
        }
        for output in 0..sums.outputs() {
            let kind =
                if sums.outputs() == 1 { "effect".into() } else { format!("effect_{output}") };
            add(&kind, sums.effects(output), 0.0);
        }
        CategoryTable {
            features: sums.features.clone(),
            keys: sums.keys.clone(),
            derived,
            tells_unknown,
        }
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
