//! The last pass of a tree: notes each row's leaf, and sums the leaves on the fine grid.
//!
//! It takes a block of rows at a time, so the scattered writes stay in cache. The last splits are
//! applied on the way, without partitioning.

use exact::SimdLevel;
use ghist::BinIndex;
use hist_kernels::{Counted, FeatureHistogram, Grid, Sums, Wide, merge};
use rayon::prelude::*;

use super::NodeSplit;
use crate::partition::{ColumnSplit, RowPartition};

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
        let blocks = partition.finish(self.level);
        let empty = || (FeatureHistogram::<Wide>::new(nodes), vec![0; nodes]);
        let by_thread =
            blocks.into_par_iter().fold(empty, |(mut sums, mut counts), (mut block, segments)| {
                let rows = block.first_row..block.first_row + block.places.len();
                block.note_leaves(segments, &self.last_splits, &mut counts);
                sums.add_rows(
                    self.level,
                    fine,
                    block.places,
                    &grads[rows.clone()],
                    &hessians[rows],
                );
                (sums, counts)
            });
        let counted = by_thread.map(|(sums, counts)| -> Vec<_> {
            sums.iter().zip(counts).map(|(&sums, count)| Counted::new(sums, count as f64)).collect()
        });
        let merged = counted.reduce_with(|mut totals, other| {
            merge(self.level, &mut totals, &other);
            totals
        });
        merged.unwrap_or_else(|| vec![Counted::default(); nodes])
    }
}
