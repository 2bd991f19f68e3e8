//! The trees of one output in one round. It reaches rows only through a [`Plot`].

use std::sync::atomic::{AtomicBool, Ordering};

use hist_kernels::{MaxAbs, NotFinite};
use tree::Grower;

use super::TrainError;
use super::bridge::Bridge;
use super::draws::Purpose;
use super::plot::Plot;
use super::quantile::quantiles;
use super::sample::Sampler;
use super::timing::{Stopwatch, Timed, Timings};
use crate::{Loss, Params, Sampling, Tree};

/// What all outputs of a round share.
pub(super) struct Round<'a> {
    pub params: &'a Params,
    pub loss: &'a dyn Loss,
    pub bridge: &'a Bridge,
    /// Counted from 1.
    pub number: usize,
    /// Draws depend on this, never on what this process has drawn so far.
    pub trees_before: usize,
    pub stop: &'a AtomicBool,
}

impl Round<'_> {
    pub fn check_stop(&self) -> Result<(), TrainError> {
        if self.stop.load(Ordering::Relaxed) { Err(TrainError::Stopped) } else { Ok(()) }
    }
}

/// Grows trees for one output after another. Several can work side by side.
pub(super) struct Planter {
    pub grower: Grower,
    pub timings: Timings,
}

impl Planter {
    /// Grows an output's trees and adds them to its margins. `peaks` are those of its gradients.
    pub fn plant(
        &mut self,
        round: &Round<'_>,
        output: usize,
        (plot, mut peaks): (&mut impl Plot, MaxAbs),
        mut watch: Stopwatch,
    ) -> Result<Vec<Tree>, TrainError> {
        let (params, forest) = (round.params, round.params.num_parallel_tree);
        let diverged = |NotFinite| TrainError::Diverged { round: round.number };
        let (share, coarse) = (params.subsample, peaks.coarse_grid().map_err(diverged)?);
        let sampler = match params.sampling_method {
            _ if share == 1.0 => None,
            Sampling::Uniform => Some(Sampler::Uniform(share)),
            Sampling::Mvs => {
                Some(Sampler::BySize { coarse, threshold: plot.sizes(coarse)?.threshold(share) })
            }
        };
        let level = round.loss.leaf_quantile(output);
        if forest > 1 && (sampler.is_some() || level.is_some()) {
            plot.keep_start();
        }

        let rate = params.learning_rate / forest as f64;
        let mut trees = Vec::new();
        for number in (round.trees_before + output * forest..).take(forest) {
            let draws = |purpose: Purpose| purpose.draws(params.seed).key(number as u64);
            if let Some(sampler) = sampler {
                peaks = plot.sample(sampler, draws(Purpose::Rows))?;
            }
            watch.lap(&mut self.timings.gradients);

            let coarse = peaks.coarse_grid().map_err(diverged)?;
            let (shards, timings) = (plot.shards(), &mut self.timings);
            let mut timed = Timed { shards, peaks, watch: &mut watch, timings, stop: round.stop };
            let mut grown = self.grower.grow(&mut timed, draws(Purpose::Columns))?;
            drop(timed);
            if let Some(level) = level {
                let count = plot.leaf_digits(grown.node_map(), coarse);
                let by_leaf = quantiles(count, grown.nodes().len(), level)?;
                grown.refit(self.grower.params(), |leaf| by_leaf[leaf.index()]);
            }

            let values: Vec<_> =
                grown.nodes().iter().map(|node| rate * node.weight + 0.0).collect();
            plot.add_tree(grown.node_map().iter().map(|leaf| values[leaf.index()]).collect());
            trees.push(round.bridge.tree(&grown, values, output).map_err(|_| diverged(NotFinite))?);
            watch.lap(&mut self.timings.leaves);
        }
        Ok(trees)
    }
}
