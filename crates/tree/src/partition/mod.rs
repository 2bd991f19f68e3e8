//! Keeps track of the rows of every open node.
//!
//! The rows are cut into blocks, which need nothing from each other and each fit the cache. A node owns
//! a *segment* of each block that it has rows in. A large node's rows bear its number as a *mark*, and
//! a split rewrites 64 marks at a time. A small node's rows are *listed* in ascending order, and a split
//! rearranges the list in place. Histograms always take lists.

mod block;
mod compress;
mod marks;
mod predicate;

use std::ops::Range;

use exact::SimdLevel;
use ghist::{Access, BinIndex, Pager};
use hist_kernels::{RowSet, Scratch, tasks};

pub(crate) use block::Block;
use marks::{GROUP, Marks, NO_MARK};
use predicate::Predicate;

use crate::{NodeId, NodeSplit};

/// Fewer listed rows than this, a microsecond or two of work, do not repay another thread.
const MIN_PARALLEL_ROWS: usize = 1 << 11;

/// A node's rows in one block, never none. The ranges are places in the block's list.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    block: u32,
    kept: Range<u32>,
    /// Rows that were dropped from the tree. They follow the splits, but count for nothing.
    dropped: Range<u32>,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// The rows have the node's mark, and its places are unused.
    Marked,
    /// The kept rows are also listed.
    Both,
    /// All rows are listed, and their marks mean nothing.
    Listed,
}

impl Segment {
    fn len(&self) -> usize {
        self.kept.len() + self.dropped.len()
    }
}

/// A [`NodeSplit`] whose rule is bound to its column.
pub(crate) struct ColumnSplit<'a> {
    pub node: NodeId,
    left: NodeId,
    predicate: Predicate<'a>,
}

impl<'a> ColumnSplit<'a> {
    pub fn new(index: &'a BinIndex, split: &NodeSplit) -> Self {
        Self { node: split.node, left: split.left, predicate: Predicate::new(index, &split.rule) }
    }
}

/// A node, and its rows in one block.
type NodeSegment = (NodeId, Segment);

#[derive(Debug, Default)]
pub(crate) struct RowPartition {
    /// Each block's lists, whose rows are numbered through all blocks.
    places: Vec<u32>,
    /// Per row, up to a whole group.
    marks: Vec<Marks>,
    /// A bit per row, set unless it was dropped. Empty if none was.
    kept: Vec<u64>,
    block_rows: usize,
    /// Per node, in ascending order. A node that was split has none.
    segments: Vec<Vec<Segment>>,
    scratch: Scratch,
}

impl RowPartition {
    /// Starts again with all of `rows` rows in the root.
    pub fn reset(&mut self, rows: usize) {
        if self.places.len() != rows {
            self.places = exact::zeroed_vec(rows);
        }
        self.block_rows = tasks::rows_per_task(rows);
        let root = Marks([NodeId::ROOT.0 as u8; GROUP]);
        self.marks.resize(rows.div_ceil(GROUP), root);
        tasks::map(self.marks.chunks_mut(self.block_rows / GROUP), |marks| marks.fill(root));
        bytemuck::cast_slice_mut(&mut self.marks)[rows..].fill(NO_MARK);
        self.kept.clear();

        let whole = |(block, places): (u32, &[u32])| {
            let len = places.len() as u32;
            Segment { block, kept: 0..len, dropped: len..len, form: Form::Marked }
        };
        self.segments = vec![(0..).zip(self.places.chunks(self.block_rows)).map(whole).collect()];
    }

    pub fn page(&mut self, access: Access, pager: &mut impl Pager) {
        pager.page(&mut self.places, access);
        pager.page(&mut self.marks, access);
        pager.page(&mut self.kept, access);
        self.scratch = Scratch::default();
    }

    /// Drops the root's rows whose Hessian is negative.
    pub fn drop_rows(&mut self, level: SimdLevel, hessians: &[f64]) {
        self.kept.resize(hessians.len().div_ceil(GROUP), 0);
        let kept = self.kept.chunks_mut(self.block_rows / GROUP);
        let blocks = kept.zip(hessians.chunks(self.block_rows)).zip(&mut self.segments[0]);
        tasks::map(blocks, |((kept, hessians), root)| {
            let count = marks::not_negative(level, hessians, kept);
            (root.kept.end, root.dropped.start) = (count, count);
        });
    }

    /// Hands each node's rows to its left child and the node after that, as its predicate says.
    pub fn split(&mut self, level: SimdLevel, splits: &[ColumnSplit<'_>]) {
        let nodes = splits.iter().map(|split| split.left.index() + 2).max().unwrap_or(0);
        self.segments.resize(self.segments.len().max(nodes), Vec::new());
        self.rearrange(
            level,
            splits,
            |split| split.node,
            |block, split, segment, out| {
                let children = split.left.pair().into_iter().zip(block.split(split, segment));
                out.extend(children.filter(|(_, segment)| segment.len() > 0));
            },
        );
    }

    /// Makes these nodes ready for [`RowPartition::pieces`].
    pub fn list(&mut self, level: SimdLevel, nodes: &[NodeId]) {
        let is_ready =
            |segment: &Segment| segment.form != Form::Marked || self.run(segment).is_some();
        let is_waiting = |node: &NodeId| !self.segments[node.index()].iter().all(is_ready);
        let waiting: Vec<_> = nodes.iter().copied().filter(is_waiting).collect();
        self.rearrange(
            level,
            &waiting,
            |&node| node,
            |block, &node, segment, out| {
                out.push((node, block.list_kept(node, segment)));
            },
        );
    }

    /// The rows of a node that is listed, but for the dropped ones.
    pub fn pieces(&self, node: NodeId) -> impl Iterator<Item = RowSet<'_>> {
        self.segments[node.index()].iter().map(|segment| {
            let places = &self.places[segment.block as usize * self.block_rows..];
            self.run(segment).unwrap_or(RowSet::List(&places[block::span(&segment.kept)]))
        })
    }

    /// The number of a node's rows, but for the dropped ones.
    pub fn count(&self, node: NodeId) -> u64 {
        self.segments[node.index()].iter().map(|segment| segment.kept.len() as u64).sum()
    }

    /// Ends the tree, by handing out the blocks for their rows' nodes to be written over their lists,
    /// and each node's segments.
    pub fn finish(&mut self, level: SimdLevel) -> (Vec<Vec<Segment>>, Vec<Block<'_>>) {
        (std::mem::take(&mut self.segments), self.blocks(level))
    }

    /// What was written over the lists.
    pub fn row_nodes(&self) -> &[u32] {
        &self.places
    }

    pub fn set_row_nodes(&mut self, nodes: Vec<u32>) {
        self.places = nodes;
    }

    /// The rows of a segment that keeps its whole block, and so needs no list.
    fn run(&self, segment: &Segment) -> Option<RowSet<'static>> {
        let first = segment.block as usize * self.block_rows;
        let len = self.block_rows.min(self.places.len() - first);
        (segment.kept.len() == len).then_some(RowSet::Run { first, len })
    }

    /// Replaces each segment of each item's node by those that `work` makes of it.
    fn rearrange<T: Sync>(
        &mut self,
        level: SimdLevel,
        items: &[T],
        node_of: impl Fn(&T) -> NodeId,
        work: impl Fn(&mut Block<'_>, &T, Segment, &mut Vec<NodeSegment>) + Sync,
    ) {
        if items.is_empty() {
            return;
        }
        let take = |item| (item, std::mem::take(&mut self.segments[node_of(item).index()]));
        let taken: Vec<_> = items.iter().map(take).collect();
        let (blocks, mut cost) = (self.blocks(level), 0);
        let is_parallel = taken.iter().flat_map(|(_, segments)| segments).any(|segment| {
            cost += blocks[segment.block as usize].cost(segment);
            cost >= MIN_PARALLEL_ROWS
        });
        let run = |mut block: Block<'_>| {
            let mut out = Vec::with_capacity((2 * taken.len()).min(block.places.len()));
            for (item, segments) in &taken {
                if let Some(segment) = block.own(segments) {
                    work(&mut block, item, segment, &mut out);
                }
            }
            out
        };
        let made = if is_parallel {
            tasks::map(blocks, run)
        } else {
            blocks.into_iter().map(run).collect()
        };
        for (block, of_block) in made.iter().enumerate() {
            for (node, segment) in of_block {
                let segments = &mut self.segments[node.index()];
                // A node with several rows in one block is likely to have some in all others.
                if segments.is_empty() && segment.len() > 2 {
                    segments.reserve_exact(made.len() - block);
                }
                segments.push(segment.clone());
            }
        }
    }

    fn blocks(&mut self, level: SimdLevel) -> Vec<Block<'_>> {
        let Self { places, marks, kept, scratch, .. } = self;
        let (rows, scratch) = (self.block_rows, &*scratch);
        let mut kept = kept.chunks(rows / GROUP);
        let buffers = places.chunks_mut(rows).zip(bytemuck::cast_slice_mut(marks).chunks_mut(rows));
        let block = |(number, (places, marks))| {
            let (first_row, kept) = (number as usize * rows, kept.next().unwrap_or_default());
            Block { level, number, first_row, places, marks, kept, scratch }
        };
        (0..).zip(buffers).map(block).collect()
    }
}
