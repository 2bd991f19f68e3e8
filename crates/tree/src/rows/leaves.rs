//! The last pass of a tree: notes each row's leaf, and sums the leaves on the fine grid.
//!
//! It takes a block of rows at a time, so the scattered writes stay in cache. The last splits are
//! applied on the way, without partitioning.

use exact::SimdLevel;
use ghist::BinIndex;
use hist_kernels::{Counted, FeatureHistogram, Grid, Sums, Wide, merge, tasks};

use super::NodeSplit;
use crate::partition::{ColumnSplit, RowPartition};

/// Each task has sums for all nodes, so there are only enough for the threads to finish together.
const TASKS_PER_THREAD: usize = 4;

pub(super) struct LeafPass<'a> {
    level: SimdLevel,
    /// Per node, a split that is yet to be applied.
    last_splits: Vec<Option<ColumnSplit<'a>>>,
}

impl<'a> LeafPass<'a> {
    pub fn new(level: SimdLevel, index: &'a BinIndex, splits: &[NodeSplit], nodes: usize) -> Self {
        let mut last_splits: Vec<_> = (0..nodes).map(|_| None).collect();
        for split in splits {
            last_splits[split.node.index()] = Some(ColumnSplit::new(index, split));
        }
        Self { level, last_splits }
    }

    /// Writes each row's node over the partition, and returns each node's sums.
    pub fn run(
        &self,
        partition: &mut RowPartition,
        fine: Grid,
        grads: &[f64],
        hessians: &[f64],
    ) -> Vec<Counted> {
        let nodes = self.last_splits.len();
        let (segments, mut blocks) = partition.finish(self.level);
        let together = blocks.len().div_ceil(TASKS_PER_THREAD * rayon::current_num_threads());
        let counted = tasks::map(blocks.chunks_mut(together.max(1)), |blocks| -> Vec<_> {
            let (mut sums, mut counts) = (FeatureHistogram::<Wide>::new(nodes), vec![0; nodes]);
            for block in blocks {
                let rows = block.first_row..block.first_row + block.places.len();
                block.note_leaves(&segments, &self.last_splits, &mut counts);
                sums.add_rows(
                    self.level,
                    fine,
                    block.places,
                    &grads[rows.clone()],
                    &hessians[rows],
                );
            }
            sums.iter().zip(counts).map(|(&sums, count)| Counted::new(sums, count as f64)).collect()
        });
        let mut totals = vec![Counted::default(); nodes];
        counted.iter().for_each(|sums| merge(self.level, &mut totals, sums));
        totals
    }
}
