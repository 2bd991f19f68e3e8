//! Rows in this process's memory.

use exact::{SimdLevel, simd_level};
use ghist::{Access, BinIndex, Layout, Pager, PerFeature};
use hist_kernels::{
    Counted, Grid, MaxAbs, Narrow, RoundingStats, RowSet, RowValue, Sums, Wide, tasks, total,
};

use super::histograms::NodeRows;
use super::leaves::LeafPass;
use super::{CellType, Histograms, NodeSplit, TreeRows};
use crate::partition::{ColumnSplit, RowPartition};
use crate::{GrowError, NodeId};

/// The per-row memory of [`MemoryRows`], kept from tree to tree.
#[derive(Debug, Default)]
pub struct Workspace {
    coarse: Vec<Narrow>,
    fine: Vec<Wide>,
    refined: bool,
    /// Per feature, whether the tree may use it. `None` allows all.
    features: Option<PerFeature<bool>>,
    partition: RowPartition,
}

/// What the work at hand does with each buffer of a [`Workspace`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkspaceAccess {
    /// The rows' values on the coarse grid.
    pub coarse: Access,
    /// Their values on the fine grid.
    pub fine: Access,
    /// The nodes that they are in.
    pub partition: Access,
}

impl Workspace {
    /// The node that each row, dropped or not, ended in. [`Tree::node_map`](crate::Tree::node_map)
    /// turns it into a leaf.
    pub fn row_nodes(&self) -> &[u32] {
        self.partition.row_nodes()
    }

    /// Takes those of a tree that was grown on other [`TreeRows`].
    pub fn set_row_nodes(&mut self, nodes: Vec<u32>) {
        self.partition.set_row_nodes(nodes);
    }

    /// Shows `pager` every buffer that grows with the rows.
    pub fn page(&mut self, access: WorkspaceAccess, pager: &mut impl Pager) {
        pager.page(&mut self.coarse, access.coarse);
        pager.page(&mut self.fine, access.fine);
        self.partition.page(access.partition, pager);
    }
}

/// One tree's view of rows in memory. It works in the current rayon pool.
#[derive(Debug)]
pub struct MemoryRows<'a> {
    level: SimdLevel,
    index: &'a BinIndex,
    grads: &'a [f64],
    hessians: &'a [f64],
    work: &'a mut Workspace,
}

impl<'a> MemoryRows<'a> {
    /// The rows of `index`. A negative Hessian drops its row from the tree.
    ///
    /// Unless they pass [`TreeRows::check`], as a grower sees to, the other methods may panic.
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
    pub fn with_simd_level(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    fn check_lengths(&self) -> Result<(), GrowError> {
        let (grads, hessians, rows) = (self.grads.len(), self.hessians.len(), self.index.rows());
        if grads != rows || hessians != rows {
            return Err(GrowError::Length { grads, hessians, rows });
        }
        Ok(())
    }
}

impl TreeRows for MemoryRows<'_> {
    type Error = GrowError;

    fn check(&self, layout: &Layout) -> Result<(), GrowError> {
        self.check_lengths()?;
        if self.index.layout() == layout { Ok(()) } else { Err(GrowError::Layout) }
    }

    fn max_abs(&mut self) -> Result<MaxAbs, GrowError> {
        let rows = tasks::rows_per_task(self.grads.len());
        let parts = self.grads.chunks(rows).zip(self.hessians.chunks(rows));
        let largest =
            tasks::map(parts, |(grads, hessians)| MaxAbs::of(self.level, grads, hessians));
        Ok(largest.into_iter().fold(MaxAbs::default(), MaxAbs::merge))
    }

    fn begin(
        &mut self,
        coarse: Grid,
        features: Option<&PerFeature<bool>>,
    ) -> Result<RoundingStats, GrowError> {
        self.check_lengths()?;
        let Self { level, grads, hessians, ref mut work, .. } = *self;
        let round = |(out, (grads, hessians))| coarse.round_narrow(level, grads, hessians, out);
        let parts = parts(&mut work.coarse, grads, hessians);
        let stats = tasks::map(parts, round)
            .into_iter()
            .fold(RoundingStats::default(), RoundingStats::merge);

        work.refined = false;
        work.features = features.cloned();
        work.partition.reset(grads.len());
        if stats.total().count() < grads.len() as f64 {
            work.partition.drop_rows(level, hessians);
        }
        Ok(stats)
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, GrowError> {
        let Self { level, grads, hessians, ref mut work, .. } = *self;
        work.refined = true;
        let round = |(out, (grads, hessians)): (&mut [Wide], _)| {
            fine.round_wide(level, grads, hessians, out);
            total(level, out)
        };
        Ok(total(level, &tasks::map(parts(&mut work.fine, grads, hessians), round)))
    }

    fn histograms(
        &mut self,
        nodes: &[NodeId],
        cell_type: CellType,
    ) -> Result<Histograms<'_>, GrowError> {
        self.work.partition.list(self.level, nodes);
        let work = &*self.work;
        let pieces = |&node: &NodeId| work.partition.pieces(node).collect();
        let nodes: Vec<Vec<_>> = nodes.iter().map(pieces).collect();
        Ok(Histograms::from(NodeRows {
            level: self.level,
            index: self.index,
            cell_type,
            coarse: &work.coarse,
            fine: work.refined.then_some(&work.fine),
            features: work.features.as_ref(),
            rows: nodes.iter().flatten().map(RowSet::len).sum(),
            nodes,
        }))
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, GrowError> {
        let on_column = |split| ColumnSplit::new(self.index, split);
        let partition = &mut self.work.partition;
        partition.split(self.level, &splits.iter().map(on_column).collect::<Vec<_>>());
        let rows = |child| partition.count(child);
        Ok(Some(splits.iter().map(|split| split.left.pair().map(rows)).collect()))
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, GrowError> {
        let pass = LeafPass::new(self.level, self.index, last_splits, nodes);
        Ok(pass.run(&mut self.work.partition, fine, self.grads, self.hessians))
    }
}

/// Pairs each task's part of `rounded` with its gradients and Hessians.
fn parts<'a, V: RowValue>(
    rounded: &'a mut Vec<V>,
    grads: &'a [f64],
    hessians: &'a [f64],
) -> impl Iterator<Item = (&'a mut [V], (&'a [f64], &'a [f64]))> {
    if rounded.len() != grads.len() {
        // Fresh zeros are not touched here, so the threads that write to them share the page faults.
        *rounded = exact::zeroed_vec(grads.len());
    }
    let rows = tasks::rows_per_task(grads.len());
    rounded.chunks_mut(rows).zip(grads.chunks(rows).zip(hessians.chunks(rows)))
}
