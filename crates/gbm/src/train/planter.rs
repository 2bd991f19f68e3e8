//! The trees of one output in one round. It reaches rows only through the shards' summaries.

use exact::Draws;
use ghist::Cuts;
use hist_kernels::{NotFinite, Peaks};
use tree::Grower;

use super::bridge::model_tree;
use super::output::{Bench, Output, OutputRows};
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
struct Plot<'a> {
    peaks: Peaks,
    shards: Vec<OutputRows<'a>>,
}

/// Grows trees for one output after another. Several can work side by side.
pub(super) struct Planter {
    grower: Grower,
    /// One per shard.
    benches: Vec<Bench>,
    /// Per shard, room for gradients and Hessians that are derived on their turn.
    spares: Vec<[Vec<f64>; 2]>,
    pub timings: Timings,
}

impl Planter {
    pub fn new(grower: Grower, shards: usize) -> Self {
        let benches = (0..shards).map(|_| Bench::default()).collect();
        Self {
            grower,
            benches,
            spares: vec![Default::default(); shards],
            timings: Timings::default(),
        }
    }

    /// Grows an output's trees and adds them to its margins.
    pub fn plant(
        &mut self,
        round: &Round<'_>,
        output: usize,
        shards: Vec<Output<'_>>,
    ) -> Result<Vec<Tree>, NotFinite> {
        let (watch, mut spares) = (Stopwatch::start(), std::mem::take(&mut self.spares));
        let rows = shards.into_iter().zip(&mut spares).map(|(shard, spare)| shard.rows(spare));
        let (shards, peaks): (_, Vec<_>) = rows.unzip();
        let plot = Plot { shards, peaks: peaks.into_iter().fold(Peaks::default(), Peaks::merge) };
        let trees = self.forest(round, output, plot, watch);
        self.spares = spares;
        trees
    }

    fn forest(
        &mut self,
        round: &Round<'_>,
        output: usize,
        mut plot: Plot<'_>,
        mut watch: Stopwatch,
    ) -> Result<Vec<Tree>, NotFinite> {
        let (params, forest) = (round.params, round.params.num_parallel_tree);
        let (sampler, level) = (sampler(params, &plot)?, round.loss.leaf_quantile(output));
        let looks_back = forest > 1 && (sampler.is_some() || level.is_some());
        plot.shards.iter().zip(&mut self.benches).for_each(|(s, b)| s.begin_forest(b, looks_back));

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
