//! One shard's rows, as the trees of one output see them during a round.

use exact::{Draws, simd_level};
use hist_kernels::{Grid, Peaks};
use rayon::prelude::*;
use tree::{MemoryShard, NodeId, Workspace};

use super::dataset::Part;
use super::gradients::Slopes;
use super::quantile::Residuals;
use super::rows::TASK_ROWS;
use super::sample::{Sampler, Sizes};

/// An output that waits for its turn.
pub(super) struct Output<'a> {
    pub part: &'a Part,
    /// The rows in earlier shards, which number this one's for random draws.
    pub rows_before: u64,
    pub output: usize,
    pub margins: &'a mut [f64],
    pub slopes: Slopes<'a>,
}

pub(super) struct OutputRows<'a> {
    part: &'a Part,
    rows_before: u64,
    output: usize,
    margins: &'a mut [f64],
    grads: &'a mut [f64],
    hessians: &'a mut [f64],
}

impl<'a> Output<'a> {
    /// The rows with their gradients, which may take the memory of `spare`, and their peaks.
    pub fn rows(self, spare: &'a mut [Vec<f64>; 2]) -> (OutputRows<'a>, Peaks) {
        let Self { part, rows_before, output, margins, slopes } = self;
        let ([grads, hessians], peaks) = slopes.get(output, margins, spare);
        (OutputRows { part, rows_before, output, margins, grads, hessians }, peaks)
    }
}

/// The memory that growing trees on a shard takes, whichever output they are for.
#[derive(Default)]
pub(super) struct Bench {
    work: Workspace,
    /// In a forest, the margins, gradients and Hessians before its first tree, if later ones need them.
    start: Option<[Vec<f64>; 3]>,
}

impl OutputRows<'_> {
    /// Keeps the present state if it is `needed`, for every tree of a forest to sample and take
    /// residuals from.
    pub fn begin_forest(&self, bench: &mut Bench, needed: bool) {
        let state = [&self.margins, &self.grads, &self.hessians];
        bench.start = needed.then(|| state.map(|all| all.to_vec()));
    }

    /// The sizes of the gradients, from which a sampler takes its threshold.
    pub fn sizes(&self, coarse: Grid) -> Sizes {
        let parts = self.grads.par_chunks(TASK_ROWS).zip(self.hessians.par_chunks(TASK_ROWS));
        let sizes = parts.map(|(grads, hessians)| Sizes::of(coarse, grads, hessians));
        sizes.reduce(Sizes::default, Sizes::merge)
    }

    /// Draws the rows for the next tree, and returns their peaks.
    pub fn sample(&mut self, bench: &Bench, sampler: Sampler, draws: Draws) -> Peaks {
        let sample = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
            let rows = task * TASK_ROWS..task * TASK_ROWS + grads.len();
            if let Some([_, all_grads, all_hessians]) = &bench.start {
                grads.copy_from_slice(&all_grads[rows.clone()]);
                hessians.copy_from_slice(&all_hessians[rows.clone()]);
            }
            sampler.apply(draws, self.rows_before + rows.start as u64, grads, hessians);
            Peaks::of(simd_level(), grads, hessians)
        };
        let parts =
            self.grads.par_chunks_mut(TASK_ROWS).zip(self.hessians.par_chunks_mut(TASK_ROWS));
        parts.enumerate().map(sample).reduce(Peaks::default, Peaks::merge)
    }

    /// The rows as the next tree sees them.
    pub fn shard<'a>(&'a self, bench: &'a mut Bench) -> MemoryShard<'a> {
        MemoryShard::new(&self.part.index, self.grads, self.hessians, &mut bench.work)
    }

    /// The labels less the margins of the last tree's rows, by leaf and weighted by their Hessians.
    pub fn leaf_residuals(&self, bench: &Bench, landings: &[NodeId], coarse: Grid) -> Residuals {
        let margins = bench.start.as_ref().map_or(&*self.margins, |[margins, ..]| margins);
        Residuals::new(margins.len(), coarse, |row| {
            let leaf = landings[bench.work.row_nodes()[row] as usize];
            (leaf.0, self.part.answers.label(row, self.output) - margins[row], self.hessians[row])
        })
    }

    /// Adds the last tree to the margins, from the node that each row ended in.
    pub fn add_tree(&mut self, bench: &Bench, node_values: &[f64]) {
        let nodes = bench.work.row_nodes().par_chunks(TASK_ROWS);
        self.margins.par_chunks_mut(TASK_ROWS).zip(nodes).for_each(|(margins, nodes)| {
            let rows = margins.iter_mut().zip(nodes);
            rows.for_each(|(margin, &node)| *margin += node_values[node as usize]);
        });
    }
}
