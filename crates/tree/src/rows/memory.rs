//! A shard whose rows are in this process's memory.

use exact::{Level, simd_level};
use ghist::{Access, BinIndex, Layout, Pager};
use hist_kernels::{
    Census, Counted, FeatureHistogram, Grid, Narrow, Peaks, RowValue, Rows, Scratch, Sums, Sweep,
    Wide, total,
};
use rayon::prelude::*;

use super::leaves::Settlement;
use super::{Histograms, Route, Shard};
use crate::partition::{Partition, Sieve};
use crate::{GrowError, NodeId};

/// Rows per task when rounding: some tens of microseconds of work.
const TASK_ROWS: usize = 1 << 14;

/// The per-row memory of a [`MemoryShard`], kept from tree to tree.
#[derive(Debug, Default)]
pub struct Workspace {
    coarse: Vec<Narrow>,
    fine: Vec<Wide>,
    refined: bool,
    /// Per feature, whether the tree may use it. `None` allows all.
    features: Option<Vec<bool>>,
    partition: Partition,
}

impl Workspace {
    /// The node that each row, dropped or not, ended in. [`Tree::landings`](crate::Tree::landings)
    /// turns it into a leaf.
    pub fn row_nodes(&self) -> &[u32] {
        self.partition.row_nodes()
    }

    /// Shows `pager` the rows' coarse values, their fine values and their nodes.
    #[doc(hidden)]
    pub fn page(&mut self, [coarse, fine, nodes]: [Access; 3], pager: &mut impl Pager) {
        pager.page(&mut self.coarse, coarse);
        pager.page(&mut self.fine, fine);
        self.partition.page(nodes, pager);
    }
}

/// One tree's view of rows in memory. It works in the current rayon pool.
#[derive(Debug)]
pub struct MemoryShard<'a> {
    level: Level,
    index: &'a BinIndex,
    grads: &'a [f64],
    hessians: &'a [f64],
    work: &'a mut Workspace,
}

impl<'a> MemoryShard<'a> {
    /// A shard of the rows of `index`. A negative Hessian drops its row from the tree.
    ///
    /// Unless it passes [`Shard::check`], as a grower sees to, its other methods may panic.
    pub fn new(
        index: &'a BinIndex,
        grads: &'a [f64],
        hessians: &'a [f64],
        work: &'a mut Workspace,
    ) -> Self {
        Self { level: simd_level(), index, grads, hessians, work }
    }

    /// Uses this instruction set in place of [`simd_level`]. The results are the same.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

impl Shard for MemoryShard<'_> {
    fn check(&self, layout: &Layout) -> Result<(), GrowError> {
        let (grads, hessians, rows) = (self.grads.len(), self.hessians.len(), self.index.rows());
        if grads != rows || hessians != rows {
            return Err(GrowError::Length { grads, hessians, rows });
        }
        if self.index.layout() == layout { Ok(()) } else { Err(GrowError::Layout) }
    }

    fn peaks(&self) -> Option<Peaks> {
        let parts = self.grads.par_chunks(TASK_ROWS).zip(self.hessians.par_chunks(TASK_ROWS));
        let peaks = parts.map(|(grads, hessians)| Peaks::of(self.level, grads, hessians));
        Some(peaks.reduce(Peaks::default, Peaks::merge))
    }

    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census {
        let Self { level, index, grads, hessians, ref mut work } = *self;
        assert!(grads.len() == index.rows() && hessians.len() == index.rows(), "one value per row");
        let round = |(out, (grads, hessians))| coarse.round_narrow(level, grads, hessians, out);
        let parts = parts(&mut work.coarse, grads, hessians);
        let census = parts.map(round).reduce(Census::default, Census::merge);

        (work.refined, work.features) = (false, features.map(<[bool]>::to_vec));
        work.partition.reset(grads.len());
        if census.total().count() < grads.len() as f64 {
            work.partition.drop_rows(level, hessians);
        }
        census
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        let Self { level, grads, hessians, ref mut work, .. } = *self;
        work.refined = true;
        let round = |(out, (grads, hessians)): (&mut [Wide], _)| {
            fine.round_wide(level, grads, hessians, out);
            total(level, out)
        };
        parts(&mut work.fine, grads, hessians).map(round).reduce(Wide::default, |a, b| a + b)
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        let pieces = |&node: &NodeId| self.work.partition.pieces(node).collect();
        let nodes: Vec<Vec<_>> = nodes.iter().map(pieces).collect();
        let rows = nodes.iter().flatten().map(Rows::len).sum();
        Batch { level: self.level, index: self.index, work: self.work, nodes, rows }
    }

    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>> {
        let split = |route: &Route| (route.node, route.left, Sieve::new(self.index, &route.rule));
        let partition = &mut self.work.partition;
        partition.split(self.level, &routes.iter().map(split).collect::<Vec<_>>());
        let rows = |child| partition.pieces(child).map(|rows| rows.len() as u64).sum();
        Some(routes.iter().map(|route| route.left.pair().map(rows)).collect())
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        let settlement = Settlement::new(self.level, self.index, routes, nodes);
        settlement.run(&mut self.work.partition, fine, (self.grads, self.hessians))
    }
}

/// Pairs each task's part of `rounded` with its gradients and Hessians.
fn parts<'a, V: RowValue>(
    rounded: &'a mut Vec<V>,
    grads: &'a [f64],
    hessians: &'a [f64],
) -> impl ParallelIterator<Item = (&'a mut [V], (&'a [f64], &'a [f64]))> {
    if rounded.len() != grads.len() {
        // Fresh zeros are not touched here, so the threads that write to them share the page faults.
        *rounded = bytemuck::zeroed_vec(grads.len());
    }
    let values = grads.par_chunks(TASK_ROWS).zip(hessians.par_chunks(TASK_ROWS));
    rounded.par_chunks_mut(TASK_ROWS).zip(values)
}

/// The nodes of one request for histograms.
struct Batch<'a> {
    level: Level,
    index: &'a BinIndex,
    work: &'a Workspace,
    nodes: Vec<Vec<Rows<'a>>>,
    /// The rows of all of them.
    rows: usize,
}

impl Batch<'_> {
    fn sweep<'a, V: RowValue>(&'a self, position: usize, values: &'a [V]) -> Sweep<'a, V> {
        let sweep = Sweep::new(self.level, self.index, &self.nodes[position], values);
        sweep.only(self.work.features.as_deref()).among(self.rows)
    }
}

impl<S: Sums> Histograms<S> for Batch<'_> {
    fn fill(&self, position: usize, slab: usize, scratch: &Scratch, out: &mut [S]) {
        // Narrow sums are never asked of refined rows, and so that sweep is not even compiled.
        if const { !S::NARROW } && self.work.refined {
            self.sweep(position, &self.work.fine).fill(slab, scratch, out);
        } else {
            self.sweep(position, &self.work.coarse).fill(slab, scratch, out);
        }
    }
}
