//! The last pass of a tree: notes each row's leaf, and sums the leaves on the fine grid.
//!
//! It goes through the rows in blocks, visiting every leaf's share of a block in turn, so the scattered
//! reads and writes stay in cache. The last splits are applied on the way, without partitioning.

use std::ops::Range;

use exact::Level;
use ghist::BinIndex;
use hist_kernels::{Counted, FeatureHistogram, Grid, Sums, Wide};
use rayon::prelude::*;

use super::memory::TASK_ROWS;
use super::{Route, merged};
use crate::NodeId;
use crate::partition::{Partition, Sieve, count_ones};

/// A block has at least this many rows per node, which repays finding the node's share of it.
const ROWS_PER_NODE: usize = 256;

pub(super) struct Settlement<'a> {
    level: Level,
    nodes: usize,
    /// The nodes that hold rows, each with its last split's left child and sieve, if any.
    holders: Vec<(NodeId, Option<(NodeId, Sieve<'a>)>)>,
}

impl<'a> Settlement<'a> {
    pub fn new(level: Level, index: &'a BinIndex, routes: &[Route], is_split: &[bool]) -> Self {
        let mut plain_leaf: Vec<bool> = is_split.iter().map(|split| !split).collect();
        let mut holders = Vec::new();
        for Route { node, rule, left } in routes {
            [*node, *left, left.pair()[1]].iter().for_each(|node| plain_leaf[node.index()] = false);
            holders.push((*node, Some((*left, Sieve::new(index, rule)))));
        }
        let leaves = (0..).zip(plain_leaf).filter(|&(_, plain)| plain);
        holders.extend(leaves.map(|(node, _)| (NodeId(node), None)));
        Self { level, nodes: is_split.len(), holders }
    }

    pub fn run(
        &self,
        [partition, passengers]: [&Partition; 2],
        fine: Grid,
        (grads, hessians): (&[f64], &[f64]),
        row_nodes: &mut [u32],
    ) -> FeatureHistogram<Counted> {
        let block_rows = TASK_ROWS.max(ROWS_PER_NODE * self.holders.len());
        let settle = |(block, row_nodes): (usize, &mut [u32])| {
            let rows = block * block_rows..block * block_rows + row_nodes.len();
            let counts = self.note_nodes(partition, rows.clone(), row_nodes);
            if !passengers.rows(NodeId::ROOT).is_empty() {
                self.note_nodes(passengers, rows.clone(), row_nodes);
            }
            let mut sums = FeatureHistogram::<Wide>::new(self.nodes);
            sums.add_rows(self.level, fine, row_nodes, &grads[rows.clone()], &hessians[rows]);
            let mut counted = FeatureHistogram::new(self.nodes);
            for ((counted, &sums), count) in counted.iter_mut().zip(&*sums).zip(counts) {
                *counted = Counted::new(sums, count as f64);
            }
            counted
        };
        let blocks = row_nodes.par_chunks_mut(block_rows).enumerate().map(settle);
        blocks.reduce_with(merged).unwrap_or_else(|| FeatureHistogram::new(self.nodes))
    }

    /// Writes the leaf of each of the partition's rows in `block`, and counts them per leaf.
    fn note_nodes(
        &self,
        partition: &Partition,
        block: Range<usize>,
        row_nodes: &mut [u32],
    ) -> Vec<usize> {
        let (mut counts, mut mask) = (vec![0; self.nodes], vec![0; block.len().div_ceil(8)]);
        for (node, last_split) in &self.holders {
            let rows = partition.rows_within(*node, block.clone());
            let Some((left, sieve)) = last_split else {
                rows.for_each(|_, row| row_nodes[row - block.start] = node.0);
                counts[node.index()] = rows.len();
                continue;
            };
            let mask = &mut mask[..rows.len().div_ceil(8)];
            sieve.mask(self.level, rows, mask);
            rows.for_each(|i, row| {
                row_nodes[row - block.start] = left.0 + 1 - u32::from(mask[i / 8] >> (i % 8) & 1);
            });
            counts[left.index()] = count_ones(self.level, mask);
            counts[left.index() + 1] = rows.len() - counts[left.index()];
        }
        counts
    }
}
