//! Keeps track of the rows of every open node.
//!
//! The rows are cut into blocks, and a block's row numbers are only ever rearranged within it. A node
//! owns a *segment* of each block that it has rows in, in ascending order. So a split is many small
//! tasks that need nothing from each other, and each works in place and in cache.

mod compress;
mod predicate;

use std::ops::Range;

use exact::SimdLevel;
use ghist::{Access, BinIndex, Pager};
use hist_kernels::{RowSet, Scratch};
use rayon::prelude::*;

use predicate::Predicate;

use crate::{NodeId, NodeSplit};

/// A block's row numbers, and its share of a column, fit the second-level cache.
const MAX_BLOCK_ROWS: usize = 1 << 16;
/// Fewer rows than this, some microseconds of work, do not repay another thread.
const MIN_TASK_ROWS: usize = 1 << 13;

/// Some positions within one block, never none.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub positions: Range<u32>,
    pub kind: SegmentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SegmentKind {
    /// A whole block that nothing has divided, whose positions are its rows.
    Whole,
    Listed,
    /// Rows that were dropped from the tree. They follow the splits, but count for nothing.
    Dropped,
}

impl Segment {
    fn range(&self) -> Range<usize> {
        self.positions.start as usize..self.positions.end as usize
    }

    /// The segments before and after `len` positions, unless they are empty.
    fn cut(&self, len: usize, kinds: [SegmentKind; 2]) -> [Option<Self>; 2] {
        let Range { start, end } = self.positions;
        let parts = [(start..start + len as u32, kinds[0]), (start + len as u32..end, kinds[1])];
        parts.map(|(positions, kind)| (!positions.is_empty()).then_some(Self { positions, kind }))
    }

    fn rows<'a>(&self, at_positions: &'a [u32]) -> RowSet<'a> {
        match self.kind {
            SegmentKind::Whole => {
                RowSet::Run { first: self.range().start, len: self.range().len() }
            }
            _ => RowSet::List(at_positions),
        }
    }
}

/// A [`NodeSplit`] whose rule is bound to its column.
pub(crate) struct ColumnSplit<'a> {
    pub node: NodeId,
    pub left: NodeId,
    pub predicate: Predicate<'a>,
}

impl<'a> ColumnSplit<'a> {
    pub fn new(index: &'a BinIndex, split: &NodeSplit) -> Self {
        Self { node: split.node, left: split.left, predicate: Predicate::new(index, &split.rule) }
    }
}

/// One block, with the segments of the nodes that have rows in it.
pub(crate) struct PartitionBlock<'a> {
    pub first_row: usize,
    pub places: &'a mut [u32],
    pub segments: Vec<(NodeId, Segment)>,
}

impl PartitionBlock<'_> {
    pub fn rows(&self, segment: &Segment) -> RowSet<'_> {
        segment
            .rows(&self.places[segment.range().start - self.first_row..][..segment.range().len()])
    }
}

#[derive(Debug, Default)]
pub(crate) struct RowPartition {
    rows: Vec<u32>,
    block_rows: usize,
    /// Per node, in ascending order. A node that was split has none.
    segments: Vec<Vec<Segment>>,
    scratch: Scratch,
}

impl RowPartition {
    /// Starts again with all of `rows` rows in the root.
    pub fn reset(&mut self, rows: usize) {
        if self.rows.len() != rows {
            self.rows = vec![0; rows];
        }
        let fewest = rows.div_ceil(MAX_BLOCK_ROWS).max(1);
        let even = fewest.next_multiple_of(rayon::current_num_threads());
        self.block_rows = rows.div_ceil(even.min(rows / MIN_TASK_ROWS).max(fewest)).max(1);
        let block = |first: usize| Segment {
            positions: first as u32..rows.min(first + self.block_rows) as u32,
            kind: SegmentKind::Whole,
        };
        self.segments = vec![(0..rows).step_by(self.block_rows).map(block).collect()];
    }

    pub fn page(&mut self, access: Access, pager: &mut impl Pager) {
        pager.page(&mut self.rows, access);
        self.scratch = Scratch::default();
    }

    /// Ends the tree, by handing out the blocks for their rows' nodes to be written over them.
    pub fn blocks(&mut self) -> (Vec<PartitionBlock<'_>>, &Scratch) {
        let block =
            |(places, first_row)| PartitionBlock { first_row, places, segments: Vec::new() };
        let first_rows = (0..).step_by(self.block_rows);
        let mut blocks: Vec<_> =
            self.rows.chunks_mut(self.block_rows).zip(first_rows).map(block).collect();
        for (node, segments) in (0..).map(NodeId).zip(self.segments.drain(..)) {
            for segment in segments {
                blocks[segment.range().start / self.block_rows].segments.push((node, segment));
            }
        }
        (blocks, &self.scratch)
    }

    /// What was written over the [`blocks`](Self::blocks).
    pub fn row_nodes(&self) -> &[u32] {
        &self.rows
    }

    /// A node's rows, but for the dropped ones.
    pub fn pieces(&self, node: NodeId) -> impl Iterator<Item = RowSet<'_>> {
        let segments = self.segments[node.index()].iter();
        segments
            .filter(|segment| segment.kind != SegmentKind::Dropped)
            .map(|segment| segment.rows(&self.rows[segment.range()]))
    }

    /// Drops the root's rows whose Hessian is negative.
    pub fn drop_rows(&mut self, level: SimdLevel, hessians: &[f64]) {
        let blocks = std::mem::take(&mut self.segments[0]).into_iter().map(|s| ((), s)).collect();
        let keep = |(), rows: RowSet<'_>, flags: &mut [u8]| {
            predicate::flag_dense(level, hessians, rows, flags, |hess| hess >= 0.0);
        };
        for ((), block, kept) in self.divide(level, blocks, keep) {
            let parts = block.cut(kept, [SegmentKind::Listed, SegmentKind::Dropped]);
            self.segments[0].extend(parts.into_iter().flatten());
        }
    }

    /// Hands each node's rows to its left child and the node after that, as its predicate says.
    pub fn split(&mut self, level: SimdLevel, splits: &[ColumnSplit<'_>]) {
        let mut segments = Vec::new();
        for split in splits {
            self.segments.resize(self.segments.len().max(split.left.index() + 2), Vec::new());
            let of_node = std::mem::take(&mut self.segments[split.node.index()]);
            segments.extend(of_node.into_iter().map(|segment| (split, segment)));
        }
        segments.sort_unstable_by_key(|(_, segment)| segment.positions.start);
        let goes_left = |split: &ColumnSplit<'_>, rows: RowSet<'_>, flags: &mut [u8]| {
            split.predicate.flag(level, rows, flags);
        };
        for (split, segment, lefts) in self.divide(level, segments, goes_left) {
            let kind =
                if segment.kind == SegmentKind::Whole { SegmentKind::Listed } else { segment.kind };
            for (child, part) in split.left.pair().into_iter().zip(segment.cut(lefts, [kind; 2])) {
                self.segments[child.index()].extend(part);
            }
        }
    }

    /// Moves the rows that `flag` marks to the front of each of some ascending segments, and tells how
    /// many they are.
    fn divide<T: Copy + Send>(
        &mut self,
        level: SimdLevel,
        segments: Vec<(T, Segment)>,
        flag: impl Fn(T, RowSet<'_>, &mut [u8]) + Sync,
    ) -> Vec<(T, Segment, usize)> {
        let (mut rest, mut passed, mut total) = (&mut self.rows[..], 0, 0);
        let lend = |(tag, segment): (T, Segment)| {
            let Range { start, end } = segment.range();
            let rows = rest.split_off_mut(..end - passed).expect("segments are disjoint");
            let rows = &mut rows[start - passed..];
            (passed, total) = (end, total + rows.len());
            (tag, segment, rows)
        };
        let tasks: Vec<_> = segments.into_iter().map(lend).collect();
        let scratch = &self.scratch;
        let run = |(tag, segment, rows): (T, Segment, &mut [u32])| {
            let flagged = with_flags(scratch, rows.len(), |spare, flags| {
                flag(tag, segment.rows(rows), flags);
                if segment.kind == SegmentKind::Whole {
                    let numbered = rows.iter_mut().zip(segment.positions.clone());
                    exact::vectorised!(level, numbered.for_each(|(place, row)| *place = row));
                }
                compress::divide(level, rows, flags, spare)
            });
            (tag, segment, flagged)
        };
        let together = (tasks.len() * MIN_TASK_ROWS).div_ceil(total.max(1)).max(1);
        tasks.into_par_iter().with_min_len(together).map(run).collect()
    }
}

/// Lends a number and a flag for each of `rows` rows, with arbitrary contents.
pub(crate) fn with_flags<R>(
    scratch: &Scratch,
    rows: usize,
    work: impl FnOnce(&mut [u32], &mut [u8]) -> R,
) -> R {
    scratch.with(rows + rows.div_ceil(size_of::<u32>()), |buffer: &mut [u32]| {
        let (numbers, flags) = buffer.split_at_mut(rows);
        work(numbers, &mut bytemuck::cast_slice_mut(flags)[..rows])
    })
}
