//! The last pass of a tree: notes each row's leaf, and sums the leaves on the fine grid.
//!
//! It takes a block of rows at a time, so the scattered writes stay in cache. The last splits are
//! applied on the way, without partitioning.

use exact::{SimdLevel, vectorised};
use ghist::BinIndex;
use hist_kernels::{Counted, FeatureHistogram, Grid, Sums, Wide, merge};
use rayon::prelude::*;

use super::NodeSplit;
use crate::NodeId;
use crate::partition::{
    ColumnSplit, PartitionBlock, RowPartition, Segment, SegmentKind, with_flags,
};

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
        let (blocks, scratch) = partition.blocks();
        let empty = || (FeatureHistogram::<Wide>::new(nodes), vec![0; nodes]);
        let by_thread = blocks.into_par_iter().fold(empty, |(mut sums, mut counts), block| {
            let rows = block.first_row..block.first_row + block.places.len();
            with_flags(scratch, rows.len(), |row_nodes, flags| {
                for (node, segment) in &block.segments {
                    self.note_leaves(&block, *node, segment, row_nodes, flags, &mut counts);
                }
                block.places.copy_from_slice(row_nodes);
            });
            sums.add_rows(self.level, fine, block.places, &grads[rows.clone()], &hessians[rows]);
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

    /// Writes the leaf of each of a segment's rows to its block's `row_nodes`, and counts them.
    fn note_leaves(
        &self,
        block: &PartitionBlock<'_>,
        node: NodeId,
        segment: &Segment,
        row_nodes: &mut [u32],
        flags: &mut [u8],
        counts: &mut [usize],
    ) {
        let (rows, first_row, leaf) = (block.rows(segment), block.first_row, node.0);
        let counted = usize::from(segment.kind != SegmentKind::Dropped);
        let Some(ColumnSplit { left, predicate, .. }) = &self.last_splits[node.index()] else {
            rows.for_each(move |_, row| row_nodes[row - first_row] = leaf);
            return counts[node.index()] += counted * rows.len();
        };
        let (flags, right) = (&mut flags[..rows.len()], left.0 + 1);
        predicate.flag(self.level, rows, flags);
        let flags = &*flags;
        rows.for_each(move |i, row| row_nodes[row - first_row] = right - u32::from(flags[i]));
        let lefts: u32 = vectorised!(self.level, flags.iter().map(|&flag| u32::from(flag)).sum());
        counts[left.index()] += counted * lefts as usize;
        counts[left.index() + 1] += counted * (rows.len() - lefts as usize);
    }
}
