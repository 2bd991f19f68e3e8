//! One round of boosting: gradients for all outputs, then each output's trees.

use std::sync::{Arc, Mutex};

use ghist::Cuts;
use hist_kernels::NotFinite;
use rayon::prelude::*;
use tree::{GrowParams, Grower};

use super::Dataset;
use super::planter::{Planter, Round};
use super::rows::RowState;
use super::timing::{Stopwatch, Timings};
use crate::{Loss, Params, Tree};

pub(super) struct Booster {
    pub params: Params,
    pub loss: Arc<dyn Loss>,
    pub shards: Vec<RowState>,
    /// The time outside the planters.
    pub timings: Timings,
    cuts: Arc<Cuts>,
    /// The outputs' trees need nothing from each other, and whole trees keep threads busier than parts
    /// of one. So there is a planter per thread, as far as there are outputs.
    planters: Vec<Planter>,
}

impl Booster {
    pub fn new(
        dataset: &Dataset,
        (params, mut grow_params): (Params, GrowParams),
        loss: Arc<dyn Loss>,
        shards: Vec<RowState>,
    ) -> Self {
        let count = loss.outputs(dataset.labels_per_row()).min(rayon::current_num_threads());
        grow_params.histogram_bytes /= count;
        let grower = || Grower::new(dataset.parts[0].index.layout(), grow_params.clone());
        let planters = (0..count).map(|_| Planter::new(grower(), shards.len())).collect();
        let timings = Timings { binning: dataset.binning_time, ..Timings::default() };
        Self { params, loss, shards, timings, cuts: Arc::clone(&dataset.cuts), planters }
    }

    /// Grows a round's trees and adds them to the margins.
    pub fn round(&mut self, trees_before: usize) -> Result<Vec<Tree>, NotFinite> {
        let mut watch = Stopwatch::start();
        let mut outputs: Vec<Vec<_>> = Vec::new();
        for shard in &mut self.shards {
            let of_shard = shard.begin_round(&*self.loss);
            outputs.resize_with(of_shard.len(), Vec::new);
            outputs.iter_mut().zip(of_shard).for_each(|(shards, rows)| shards.push(rows));
        }
        watch.lap(&mut self.timings.gradients);

        let round =
            Round { params: &self.params, loss: &*self.loss, cuts: &self.cuts, trees_before };
        let waiting = Mutex::new(outputs.into_iter().enumerate());
        let next = || waiting.lock().expect("nothing panics while it is locked").next();
        let work = |planter: &mut Planter| -> Vec<_> {
            std::iter::from_fn(next)
                .map(|(output, shards)| (output, planter.plant(&round, output, shards)))
                .collect()
        };
        let mut planted: Vec<_> = self.planters.par_iter_mut().flat_map_iter(work).collect();
        planted.sort_by_key(|&(output, _)| output);
        let trees: Result<Vec<_>, _> = planted.into_iter().map(|(_, trees)| trees).collect();
        Ok(trees?.into_iter().flatten().collect())
    }

    /// The time so far. Planters work side by side, so theirs counts by its mean.
    pub fn timings(&self) -> Timings {
        let share = self.planters.len() as u32;
        self.planters.iter().fold(self.timings, |sum, planter| sum.plus(planter.timings, share))
    }
}
