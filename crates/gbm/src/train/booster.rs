//! One round of boosting: gradients for all outputs, then each output's trees.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ghist::Layout;
use hist_kernels::MaxAbs;
use rayon::prelude::*;
use tree::{GrowParams, Grower};

use super::TrainError;
use super::bridge::Bridge;
use super::output::{Bench, Output, OutputRows};
use super::planter::{Planter, Round};
use super::remote::{ModelSize, Remote};
use super::rows::RowState;
use super::shards::Shards;
use super::timing::{Stopwatch, Timings};
use crate::{Loss, Model, Params, Tree};

pub(super) struct Booster {
    pub params: Params,
    pub loss: Arc<dyn Loss>,
    pub bridge: Bridge,
    pub shards: Shards,
    /// The time outside the planters.
    pub timings: Timings,
    pub stop: Arc<AtomicBool>,
    /// The memory of the trees so far.
    pub tree_bytes: usize,
    /// The outputs' trees need nothing from each other, and whole trees keep threads busier than parts
    /// of one. So local shards get a planter per thread, as far as there are outputs. Each has a bench
    /// per shard.
    planters: Vec<(Planter, Vec<Bench>)>,
}

impl Booster {
    pub fn new(
        (params, mut grow_params): (Params, GrowParams),
        (loss, outputs): (Arc<dyn Loss>, usize),
        bridge: Bridge,
        shards: Shards,
    ) -> Result<Self, TrainError> {
        let (count, benches) = match &shards {
            Shards::Local(all) => (outputs.min(rayon::current_num_threads()), all.len()),
            Shards::Remote(remote) => {
                grow_params.histogram_bytes = remote.histogram_bytes();
                (1, 0)
            }
        };
        grow_params.histogram_bytes /= count;
        let layout = Layout::new(&bridge.cuts)?;
        let planter = |_| {
            let grower = Grower::new(&layout, grow_params.clone());
            let benches = (0..benches).map(|_| Bench::default()).collect();
            (Planter { grower, timings: Timings::default() }, benches)
        };
        let (planters, timings) = ((0..count).map(planter).collect(), Timings::default());
        let (stop, tree_bytes) = Default::default();
        Ok(Self { params, loss, bridge, shards, timings, stop, tree_bytes, planters })
    }

    /// Grows the trees of `model`'s next round, and adds them to the margins.
    pub fn round(&mut self, model: &Model) -> Result<Vec<Tree>, TrainError> {
        let round = Round {
            params: &self.params,
            loss: &*self.loss,
            bridge: &self.bridge,
            number: model.rounds() + 1,
            trees_before: model.trees().len(),
            stop: &self.stop,
        };
        round.check_stop()?;
        let trees = match &mut self.shards {
            Shards::Local(shards) => {
                let mut watch = Stopwatch::start();
                shards.iter_mut().for_each(RowState::begin_round);
                watch.lap(&mut self.timings.gradients);
                side_by_side(&round, shards, &mut self.planters)?
            }
            Shards::Remote(remote) => remote.with_recovery(Some(model), || {
                in_turn(&round, (model.outputs(), self.tree_bytes), remote, &mut self.planters[0].0)
            })?,
        };
        let trees: Vec<_> = trees.into_iter().flatten().collect();
        self.tree_bytes += Tree::bytes_of(&trees);
        Ok(trees)
    }

    /// The time so far. Planters work side by side, so theirs counts by its mean.
    pub fn timings(&self) -> Timings {
        let share = self.planters.len() as u32;
        self.planters
            .iter()
            .fold(self.timings, |sum, (planter, _)| sum.plus(planter.timings, share))
    }
}

fn side_by_side(
    round: &Round<'_>,
    shards: &mut [RowState],
    planters: &mut [(Planter, Vec<Bench>)],
) -> Result<Vec<Vec<Tree>>, TrainError> {
    let mut outputs: Vec<Vec<Output<'_>>> = Vec::new();
    for shard in shards {
        outputs.resize_with(shard.margins.len(), Vec::new);
        outputs.iter_mut().zip(shard.outputs()).for_each(|(shards, rows)| shards.push(rows));
    }
    let waiting = Mutex::new(outputs.into_iter().enumerate());
    let next = || waiting.lock().expect("nothing panics while it is locked").next();
    let work = |(planter, benches): &mut (Planter, Vec<Bench>)| -> Vec<_> {
        let plant = |(output, shards): (usize, Vec<Output<'_>>)| {
            let watch = Stopwatch::start();
            let peaks = shards.iter().zip(&mut *benches).map(|(rows, bench)| rows.derive(bench));
            let peaks = peaks.fold(MaxAbs::default(), MaxAbs::merge);
            let mut plot: Vec<_> =
                shards.into_iter().zip(&mut *benches).map(|(rows, bench)| rows.on(bench)).collect();
            if peaks == MaxAbs::default() && plot.iter().all(OutputRows::are_all_dropped) {
                return (output, Err(TrainError::NegativeHessians));
            }
            (output, planter.plant(round, output, (&mut plot, peaks), watch))
        };
        let wanted = std::iter::from_fn(next).take_while(|_| round.check_stop().is_ok());
        wanted.map(plant).collect()
    };
    let mut planted: Vec<_> = planters.par_iter_mut().flat_map_iter(work).collect();
    round.check_stop()?;
    planted.sort_by_key(|&(output, _)| output);
    planted.into_iter().map(|(_, trees)| trees).collect()
}

fn in_turn(
    round: &Round<'_>,
    (outputs, mut bytes): (usize, usize),
    remote: &Remote,
    planter: &mut Planter,
) -> Result<Vec<Vec<Tree>>, TrainError> {
    let plant = |output| {
        let trees = round.trees_before + output * round.params.num_parallel_tree;
        remote.make_room(ModelSize { trees, bytes })?;
        let watch = Stopwatch::start();
        let (mut plot, peaks) = remote.plot(output)?;
        let trees = planter.plant(round, output, (&mut plot, peaks), watch)?;
        bytes += Tree::bytes_of(&trees);
        Ok(trees)
    };
    (0..outputs).map(plant).collect()
}
