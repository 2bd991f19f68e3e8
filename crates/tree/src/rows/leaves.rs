//! The last pass of a tree: notes each row's leaf, and sums the leaves on the fine grid.
//!
//! It takes a block of rows at a time, so the scattered writes stay in cache. The last splits are
//! applied on the way, without partitioning.

use exact::{Level, vectorised};
use ghist::BinIndex;
use hist_kernels::{Counted, FeatureHistogram, Grid, Sums, Wide};
use rayon::prelude::*;

use super::{Route, merged};
use crate::NodeId;
use crate::partition::{Block, Partition, Role, Segment, Sieve};

pub(super) struct Settlement<'a> {
    level: Level,
    /// Per node, the left child and the sieve of a split that is yet to be applied.
    last_splits: Vec<Option<(NodeId, Sieve<'a>)>>,
}

impl<'a> Settlement<'a> {
    pub fn new(level: Level, index: &'a BinIndex, routes: &[Route], nodes: usize) -> Self {
        let mut last_splits: Vec<_> = (0..nodes).map(|_| None).collect();
        for Route { node, rule, left } in routes {
            last_splits[node.index()] = Some((*left, Sieve::new(index, rule)));
        }
        Self { level, last_splits }
    }

    pub fn run(
        &self,
        partition: &mut Partition,
        fine: Grid,
        (grads, hessians): (&[f64], &[f64]),
    ) -> FeatureHistogram<Counted> {
        let (nodes, (blocks, scratch)) = (self.last_splits.len(), partition.blocks());
        let empty = || (FeatureHistogram::<Wide>::new(nodes), vec![0; nodes]);
        let sums = blocks.into_par_iter().fold(empty, |(mut sums, mut counts), block| {
            let rows = block.first_row..block.first_row + block.places.len();
            scratch.with(rows.len() + rows.len().div_ceil(size_of::<u32>()), |room| {
                let (row_nodes, flags) = room.split_at_mut(rows.len());
                for segment in &block.segments {
                    self.note(
                        &block,
                        segment,
                        row_nodes,
                        bytemuck::cast_slice_mut(flags),
                        &mut counts,
                    );
                }
                block.places.copy_from_slice(row_nodes);
            });
            sums.add_rows(self.level, fine, block.places, &grads[rows.clone()], &hessians[rows]);
            (sums, counts)
        });
        let counted = sums.map(|(sums, counts)| {
            let mut counted = FeatureHistogram::new(nodes);
            for ((counted, &sums), count) in counted.iter_mut().zip(&*sums).zip(counts) {
                *counted = Counted::new(sums, count as f64);
            }
            counted
        });
        counted.reduce_with(merged).unwrap_or_else(|| FeatureHistogram::new(nodes))
    }

    /// Writes the leaf of each of a segment's rows to its block's `row_nodes`, and counts them.
    fn note(
        &self,
        block: &Block<'_>,
        (node, segment): &(NodeId, Segment),
        row_nodes: &mut [u32],
        flags: &mut [u8],
        counts: &mut [usize],
    ) {
        let (rows, first_row, leaf) = (block.rows(segment), block.first_row, node.0);
        let counted = usize::from(segment.role != Role::Passengers);
        let Some((left, sieve)) = &self.last_splits[node.index()] else {
            rows.for_each(move |_, row| row_nodes[row - first_row] = leaf);
            return counts[node.index()] += counted * rows.len();
        };
        let (flags, right) = (&mut flags[..rows.len()], left.0 + 1);
        sieve.flag(self.level, rows, flags);
        let flags = &*flags;
        rows.for_each(move |i, row| row_nodes[row - first_row] = right - u32::from(flags[i]));
        let lefts: u32 = vectorised!(self.level, flags.iter().map(|&flag| u32::from(flag)).sum());
        counts[left.index()] += counted * lefts as usize;
        counts[left.index() + 1] += counted * (rows.len() - lefts as usize);
    }
}
