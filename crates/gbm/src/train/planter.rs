//! The trees of one output in one round. It reaches rows only through the shards' summaries.

use exact::Draws;
use ghist::Cuts;
use hist_kernels::{NotFinite, Peaks};
use tree::Grower;

use super::bridge::model_tree;
use super::output::{Bench, OutputRows};
use super::quantile::quantiles;
use super::sample::{Sampler, Sizes};
use super::timing::{Stopwatch, Timed, Timings};
use crate::{Loss, Params, Sampling, Tree};

/// The keys that keep the two kinds of draws apart.
const ROWS: u64 = 0;
const COLUMNS: u64 = 1;

/// What all outputs of a round share.
pub(super) struct Round<'a> {
    pub params: &'a Params,
    pub loss: &'a dyn Loss,
    pub cuts: &'a Cuts,
    /// Draws depend on this, never on what this process has drawn so far.
    pub trees_before: usize,
}

/// One output's gradients in every shard.
pub(super) struct Plot<'a> {
    pub output: usize,
    pub peaks: Peaks,
    pub shards: Vec<OutputRows<'a>>,
}

/// Grows trees for one output after another. Several can work side by side.
pub(super) struct Planter {
    grower: Grower,
    /// One per shard.
    benches: Vec<Bench>,
    pub timings: Timings,
}

impl Planter {
    pub fn new(grower: Grower, shards: usize) -> Self {
        let benches = (0..shards).map(|_| Bench::default()).collect();
        Self { grower, benches, timings: Timings::default() }
    }

    /// Grows an output's trees and adds them to its margins.
    pub fn plant(&mut self, round: &Round<'_>, mut plot: Plot<'_>) -> Result<Vec<Tree>, NotFinite> {
        let mut watch = Stopwatch::start();
        let (params, output) = (round.params, plot.output);
        let (sampler, level) = (sampler(params, &plot)?, round.loss.leaf_quantile(output));
        let forest = params.num_parallel_tree;
        if forest > 1 && (sampler.is_some() || level.is_some()) {
            plot.shards.iter().zip(&mut self.benches).for_each(|(s, bench)| s.begin_forest(bench));
        } else {
            self.benches.iter_mut().for_each(Bench::end_forest);
        }

        let rate = params.learning_rate / forest as f64;
        let mut trees = Vec::new();
        for number in (round.trees_before + output * forest..).take(forest) {
            let draws = |purpose| Draws::new(params.seed).key(purpose).key(number as u64);
            if let Some(sampler) = sampler {
                let shards = plot.shards.iter_mut().zip(&self.benches);
                let peaks = shards.map(|(shard, bench)| shard.sample(bench, sampler, draws(ROWS)));
                plot.peaks = peaks.fold(Peaks::default(), Peaks::merge);
            }
            watch.lap(&mut self.timings.gradients);

            let grown = self.grow(&plot, level, draws(COLUMNS), &mut watch)?;
            let values: Vec<_> =
                grown.nodes().iter().map(|node| rate * node.weight + 0.0).collect();
            let by_node: Vec<_> =
                grown.landings().iter().map(|leaf| values[leaf.index()]).collect();
            trees.push(model_tree(&grown, values, round.cuts, output).map_err(|_| NotFinite)?);
            plot.shards.iter_mut().zip(&self.benches).for_each(|(s, b)| s.add_tree(b, &by_node));
            watch.lap(&mut self.timings.leaves);
        }
        Ok(trees)
    }

    /// Grows one tree, whose leaves take the quantile of their residuals at `level` if there is one.
    fn grow(
        &mut self,
        plot: &Plot<'_>,
        level: Option<f64>,
        draws: Draws,
        watch: &mut Stopwatch,
    ) -> Result<tree::Tree, NotFinite> {
        let shards = plot.shards.iter().zip(&mut self.benches).map(|(s, b)| s.shard(b)).collect();
        let mut timed = Timed { shards, watch, timings: &mut self.timings };
        let mut grown = self.grower.grow(&mut timed, plot.peaks, draws)?;
        if let Some(level) = level {
            let coarse = plot.peaks.coarse_grid()?;
            let shards = plot.shards.iter().zip(&self.benches);
            let residuals =
                shards.map(|(s, bench)| s.leaf_residuals(bench, grown.landings(), coarse));
            let by_leaf = quantiles(residuals.collect(), grown.nodes().len(), level);
            grown.refit(self.grower.params(), |leaf| by_leaf[leaf.index()]);
        }
        Ok(grown)
    }
}

fn sampler(params: &Params, plot: &Plot<'_>) -> Result<Option<Sampler>, NotFinite> {
    let (share, coarse) = (params.subsample, plot.peaks.coarse_grid()?);
    Ok((share < 1.0).then(|| match params.sampling_method {
        Sampling::Uniform => Sampler::Uniform(share),
        Sampling::Mvs => {
            let sizes = plot.shards.iter().map(|shard| shard.sizes(coarse));
            let threshold = sizes.fold(Sizes::default(), Sizes::merge).threshold(share);
            Sampler::BySize { coarse, threshold }
        }
    }))
}
