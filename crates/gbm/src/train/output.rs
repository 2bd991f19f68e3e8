//! One shard's rows, as the trees of one output see them during a round.

use exact::{Draws, simd_level};
use ghist::BinIndex;
use hist_kernels::{Grid, MaxAbs};
use rayon::prelude::*;
use tree::{MemoryRows, NodeId, Workspace};

use super::dataset::Part;
use super::gradients::Slopes;
use super::quantile::Residuals;
use super::rows::TASK_ROWS;
use super::sample::{Sampler, Sizes};

/// An output that waits for its turn.
pub(super) struct Output<'a> {
    pub part: &'a Part,
    pub index: &'a BinIndex,
    pub output: usize,
    pub margins: &'a mut [f64],
    pub slopes: Slopes<'a>,
}

/// The memory that growing trees on a shard takes, whichever output they are for.
#[derive(Default)]
pub(super) struct Bench {
    pub work: Workspace,
    /// Room for gradients and Hessians that are derived on their turn.
    pub spare: [Vec<f64>; 2],
    /// In a forest, the margins, gradients and Hessians before its first tree, if later ones need them.
    pub start: Option<[Vec<f64>; 3]>,
}

/// An output whose turn it is.
pub(super) struct OutputRows<'a> {
    part: &'a Part,
    index: &'a BinIndex,
    output: usize,
    margins: &'a mut [f64],
    grads: &'a mut [f64],
    hessians: &'a mut [f64],
    work: &'a mut Workspace,
    start: &'a mut Option<[Vec<f64>; 3]>,
}

impl<'a> Output<'a> {
    /// Starts its turn, and returns the peaks of its gradients.
    pub fn derive(&self, bench: &mut Bench) -> MaxAbs {
        bench.start = None;
        self.slopes.derive(self.output, self.margins, &mut bench.spare)
    }

    /// The rows on the bench that they were derived on.
    pub fn on(self, Bench { work, spare, start }: &'a mut Bench) -> OutputRows<'a> {
        let Self { part, index, output, margins, slopes } = self;
        let [grads, hessians] = slopes.values(spare);
        OutputRows { part, index, output, margins, grads, hessians, work, start }
    }
}

impl OutputRows<'_> {
    /// Whether every row has a negative Hessian.
    pub fn are_all_dropped(&self) -> bool {
        self.hessians.iter().all(|&hess| hess < 0.0)
    }

    /// Keeps the present state, for every tree of a forest to sample and take residuals from.
    pub fn keep_start(&mut self) {
        *self.start = Some([&self.margins, &self.grads, &self.hessians].map(|all| all.to_vec()));
    }

    /// The sizes of the gradients, from which a sampler takes its threshold.
    pub fn sizes(&self, coarse: Grid) -> Sizes {
        let parts = self.grads.par_chunks(TASK_ROWS).zip(self.hessians.par_chunks(TASK_ROWS));
        let sizes = parts.map(|(grads, hessians)| Sizes::of(coarse, grads, hessians));
        sizes.reduce(Sizes::default, Sizes::merge)
    }

    /// Draws the rows for the next tree, and returns their peaks.
    pub fn sample(&mut self, sampler: Sampler, draws: Draws) -> MaxAbs {
        let sample = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
            let rows = task * TASK_ROWS..task * TASK_ROWS + grads.len();
            if let Some([_, all_grads, all_hessians]) = &self.start {
                grads.copy_from_slice(&all_grads[rows.clone()]);
                hessians.copy_from_slice(&all_hessians[rows.clone()]);
            }
            sampler.apply(draws, self.part.rows_before + rows.start as u64, grads, hessians);
            MaxAbs::of(simd_level(), grads, hessians)
        };
        let parts =
            self.grads.par_chunks_mut(TASK_ROWS).zip(self.hessians.par_chunks_mut(TASK_ROWS));
        parts.enumerate().map(sample).reduce(MaxAbs::default, MaxAbs::merge)
    }

    /// The rows as the next tree sees them.
    pub fn shard(&mut self) -> MemoryRows<'_> {
        MemoryRows::new(self.index, self.grads, self.hessians, self.work)
    }

    /// The labels less the margins of the last tree's rows, by leaf and weighted by their Hessians.
    pub fn leaf_residuals(&self, landings: &[NodeId], coarse: Grid) -> Residuals {
        let margins = self.start.as_ref().map_or(&*self.margins, |[margins, ..]| margins);
        Residuals::new(margins.len(), coarse, |row| {
            let leaf = landings[self.work.row_nodes()[row] as usize];
            (leaf.0, self.part.answers.label(row, self.output) - margins[row], self.hessians[row])
        })
    }

    /// Adds the last tree to the margins, from the node that each row ended in.
    pub fn add_tree(&mut self, node_values: &[f64]) {
        let nodes = self.work.row_nodes().par_chunks(TASK_ROWS);
        self.margins.par_chunks_mut(TASK_ROWS).zip(nodes).for_each(|(margins, nodes)| {
            let rows = margins.iter_mut().zip(nodes);
            rows.for_each(|(margin, &node)| *margin += node_values[node as usize]);
        });
    }
}
