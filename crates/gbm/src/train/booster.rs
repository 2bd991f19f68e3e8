//! One round of boosting. It reaches rows only through the shards' summaries.

use std::sync::Arc;

use exact::Draws;
use ghist::Cuts;
use hist_kernels::{NotFinite, Peaks};
use tree::Grower;

use super::bridge::model_tree;
use super::quantile::quantiles;
use super::rows::{RowState, merge_peaks};
use super::sample::{Sampler, Sizes};
use super::timing::{Stopwatch, Timed, Timings};
use crate::{Loss, Params, Sampling, Tree};

/// The keys that keep the two kinds of draws apart.
const ROWS: u64 = 0;
const COLUMNS: u64 = 1;

pub(super) struct Booster {
    pub params: Params,
    pub loss: Arc<dyn Loss>,
    pub cuts: Arc<Cuts>,
    pub shards: Vec<RowState>,
    pub grower: Grower,
    pub timings: Timings,
}

impl Booster {
    /// Grows a round's trees and adds them to the margins. Draws depend on `trees_before`, never on
    /// what this process has drawn so far.
    pub fn round(&mut self, trees_before: usize) -> Result<Vec<Tree>, NotFinite> {
        let mut watch = Stopwatch::start();
        let peaks = self.shards.iter_mut().map(|shard| shard.compute_gradients(&*self.loss));
        let peaks = peaks.reduce(merge_peaks).unwrap_or_default();

        let (mut trees, forest) = (Vec::new(), self.params.num_parallel_tree);
        let rate = self.params.learning_rate / forest as f64;
        for (output, peaks) in peaks.into_iter().enumerate() {
            let sampler = self.sampler(output, peaks)?;
            if forest > 1 && self.loss.leaf_quantile(output).is_some() {
                self.shards.iter_mut().for_each(|shard| shard.freeze_margins(output));
            }
            for _ in 0..forest {
                let number = (trees_before + trees.len()) as u64;
                let draws = |purpose| Draws::new(self.params.seed).key(purpose).key(number);
                let (row_draws, column_draws) = (draws(ROWS), draws(COLUMNS));
                let peaks =
                    sampler.map_or(peaks, |sampler| self.sample(output, sampler, row_draws));
                watch.lap(&mut self.timings.gradients);

                let grown = self.grow(output, peaks, column_draws, &mut watch)?;
                let values: Vec<f64> =
                    grown.nodes().iter().map(|node| rate * node.weight + 0.0).collect();
                let by_node: Vec<f64> =
                    grown.landings().iter().map(|leaf| values[leaf.index()]).collect();
                trees.push(model_tree(&grown, values, &self.cuts, output).map_err(|_| NotFinite)?);
                self.shards.iter_mut().for_each(|shard| shard.add_tree(output, &by_node));
                watch.lap(&mut self.timings.leaves);
            }
        }
        Ok(trees)
    }

    fn sampler(&self, output: usize, peaks: Peaks) -> Result<Option<Sampler>, NotFinite> {
        let (share, coarse) = (self.params.subsample, peaks.coarse_grid()?);
        Ok((share < 1.0).then(|| match self.params.sampling_method {
            Sampling::Uniform => Sampler::Uniform(share),
            Sampling::Mvs => {
                let sizes = self.shards.iter().map(|shard| shard.sizes(output, coarse));
                Sampler::BySize {
                    coarse,
                    threshold: sizes.fold(Sizes::default(), Sizes::merge).threshold(share),
                }
            }
        }))
    }

    fn sample(&mut self, output: usize, sampler: Sampler, draws: Draws) -> Peaks {
        let peaks = self.shards.iter_mut().map(|shard| shard.sample(output, sampler, draws));
        peaks.fold(Peaks::default(), Peaks::merge)
    }

    fn grow(
        &mut self,
        output: usize,
        peaks: Peaks,
        draws: Draws,
        watch: &mut Stopwatch,
    ) -> Result<tree::Tree, NotFinite> {
        let shards = self.shards.iter_mut().map(|shard| shard.shard(output)).collect();
        let mut grown = self.grower.grow(
            &mut Timed { shards, watch, timings: &mut self.timings },
            peaks,
            draws,
        )?;
        if let Some(level) = self.loss.leaf_quantile(output) {
            let coarse = peaks.coarse_grid()?;
            let residuals = self
                .shards
                .iter()
                .map(|shard| shard.leaf_residuals(output, grown.landings(), coarse));
            let by_leaf = quantiles(residuals.collect(), grown.nodes().len(), level);
            grown.refit(self.grower.params(), |leaf| by_leaf[leaf.index()]);
        }
        Ok(grown)
    }
}
