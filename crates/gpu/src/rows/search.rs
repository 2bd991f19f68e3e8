//! The search for splits. The device finds each node's best numeric feature, and sends back only that one's
//! histogram and those of the categorical features. The host's own search makes a split of those, and so
//! also checks the device's score.

use hist_kernels::Sums;
use rayon::prelude::*;
use tree::{Candidate, Monotone, SearchNode, SplitRequest};

use super::histograms::Cell;
use super::{DeviceRows, counted};
use crate::bins::{Bins, Feature};
use crate::error::{GpuError, Result};
use crate::kernels::{Kernel, NONE, THREADS};
use crate::stream::{Answers, Slot, bind};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Node {
    sums: [i64; 3],
    bounds: [f64; 2],
    draws: u64,
    slot: u32,
    is_plain: u32,
    flags: u32,
    padding: u32,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Winner {
    /// As [`exact::ordered_bits`], or 0 if no split is allowed.
    score: u64,
    feature: u32,
    padding: u32,
}

/// A search that has been queued.
pub(super) struct Search {
    winners: Slot<Winner>,
    /// Per node, room for the `tallest` numeric feature, and then all after the `numeric_cells`.
    cells: Slot<Cell>,
    tallest: usize,
    numeric_cells: usize,
}

impl DeviceRows {
    /// Queues the search of some nodes, whose histograms are in these slots.
    pub(super) fn search(
        &mut self,
        request: &SplitRequest<'_>,
        searched: &[(&SearchNode, u32)],
    ) -> Search {
        let Self { stream, bins, pool, .. } = self;
        let (criterion, numeric, mut flags) = (&request.criterion, &bins.numeric, Vec::new());
        let node =
            |&(node, slot): &(&SearchNode, u32)| describe(request, node, slot, numeric, &mut flags);
        let nodes = stream.list(&Vec::from_iter(searched.iter().map(node)));
        let flags = stream.list(&flags);
        let feature = |it: &Feature| {
            let sign = match request.params.monotone.get(it.number) {
                Some(Monotone::Increasing) => 1,
                Some(Monotone::Decreasing) => -1,
                _ => 0,
            };
            [it.first_cell as i32, it.bins as i32, it.number as i32, sign]
        };
        let features = stream.list(&Vec::from_iter(numeric.iter().map(feature)));

        let [min_hess, min_count] =
            [criterion.min_hess, criterion.min_count].map(|it| it.ceil() as i64);
        let tries = request.params.random_thresholds.min(1 << 16);
        stream.run(
            Kernel::Search,
            searched.len() * numeric.len(),
            &[&criterion.lambda, &criterion.alpha, &min_hess, &min_count, &tries, &bins.cells],
            bind![nodes, features, flags, pool.cells, pool.scores],
        );
        let winners = stream.slot(searched.len());
        let workgroups = searched.len().div_ceil(THREADS);
        stream.run(Kernel::Choose, workgroups, &[&numeric.len()], bind![pool.scores, winners]);

        let heights = numeric.iter().map(|feature| feature.bins);
        let (tallest, numeric_cells) = (heights.clone().max().unwrap_or(0), heights.sum());
        let gathered = searched.len() * (tallest + bins.cells - numeric_cells);
        let cells = stream.slot(gathered);
        stream.run(
            Kernel::Gather,
            gathered.div_ceil(THREADS),
            &[&bins.cells, &numeric_cells, &tallest],
            bind![nodes, features, pool.cells, winners, cells],
        );
        Search { winners, cells, tallest, numeric_cells }
    }
}

/// A node that may not use all `numeric` features adds a bit for each to the `flags`.
fn describe(
    request: &SplitRequest<'_>,
    node: &SearchNode,
    slot: u32,
    numeric: &[Feature],
    flags: &mut Vec<u32>,
) -> Node {
    let (sums, first) = (node.sums.wide(), flags.len() as u32);
    if let Some(allowed) = &node.features {
        let push = |word, feature: &Feature| word << 1 | u32::from(allowed[feature.number]);
        flags.extend(numeric.chunks(32).map(|features| features.iter().rfold(0, push)));
    }
    Node {
        sums: [sums.grad, sums.hess, node.sums.count()].map(|sum| sum as i64),
        bounds: [node.bounds.low, node.bounds.high],
        draws: node.draws.state(),
        slot,
        is_plain: request.is_plain(node).into(),
        flags: if node.features.is_some() { first } else { NONE },
        padding: 0,
    }
}

impl Search {
    pub fn finish(
        &self,
        request: &SplitRequest<'_>,
        bins: &Bins,
        searched: &[(&SearchNode, u32)],
        answers: &Answers,
    ) -> Result<Vec<Option<Candidate>>> {
        let each = self.tallest + bins.cells - self.numeric_cells;
        let best = |(position, (&(node, _), winner)): (usize, (&(&SearchNode, u32), &Winner))| {
            let cells = &answers.get(&self.cells)[position * each..][..each];
            let best_on = |feature: &Feature, first: usize| {
                let own = cells[first..][..feature.bins].iter().map(sums);
                request.best_on(node, feature.number, &Vec::from_iter(own))
            };
            let numeric = bins.numeric.get(winner.feature as usize).and_then(|it| best_on(it, 0));
            if numeric.as_ref().map_or(0, |best| exact::ordered_bits(best.score)) != winner.score {
                return Err(GpuError::Wrong("the gain of a split"));
            }
            let categorical = (bins.categorical.iter())
                .filter_map(|it| best_on(it, self.tallest + it.first_cell - self.numeric_cells));
            Ok(Candidate::best_of(numeric.into_iter().chain(categorical)))
        };
        searched.par_iter().zip(answers.get(&self.winners)).enumerate().map(best).collect()
    }
}

fn sums(&[grad_low, grad_high, hess_low, hess_high, count]: &Cell) -> hist_kernels::Counted {
    let joined = |low: u32, high: u32| (u64::from(high) << 32 | u64::from(low)) as i64;
    counted([joined(grad_low, grad_high), joined(hess_low, hess_high), count.into()])
}
