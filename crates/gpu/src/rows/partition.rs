//! Which node each row is in.

use std::collections::HashMap;

use tree::{LeftBins, NodeId, NodeSplit};

use super::{DeviceRows, Page};
use crate::bins::Bins;
use crate::kernels::{Kernel, NONE, PARTITIONED_ROWS, THREADS};
use crate::stream::{Slot, bind};

/// The places of a node's rows in one half of a page's `order`.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Span {
    start: u32,
    pub len: u32,
    half: u32,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Rule {
    word: u32,
    shift: u32,
    bits: u32,
    last_left_bin: u32,
    missing_left: u32,
    categories: u32,
    left: u32,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Job {
    first_tile: u32,
    span: Span,
    rule: Rule,
}

/// What the host knows of the present tree's partition.
#[derive(Default)]
pub(super) struct Partition {
    splits: HashMap<NodeId, NodeSplit>,
    /// Per page.
    pub spans: HashMap<NodeId, Vec<Span>>,
}

/// The rows that go left and right, for each split in each page.
pub(super) type Children = Slot<[u32; 2]>;

impl Partition {
    pub fn new(pages: &[Page]) -> Self {
        let whole = |page: &Page| Span { start: 0, len: page.rows.len() as u32, half: NONE };
        let spans = [(NodeId::ROOT, pages.iter().map(whole).collect())].into();
        Self { splits: HashMap::new(), spans }
    }

    pub fn note(&mut self, split: &NodeSplit) {
        self.splits.insert(split.node, split.clone());
    }

    /// Learns where the children of some nodes are, from the numbers of their rows.
    pub fn place_children(&mut self, parents: &[NodeId], children: &[[u32; 2]]) {
        for (parent, rows) in
            parents.iter().zip(children.chunks(children.len() / parents.len().max(1)))
        {
            let spans = self.spans.remove(parent).unwrap_or_default();
            for (side, child) in self.splits[parent].left.pair().into_iter().enumerate() {
                let own = spans.iter().zip(rows).map(|(span, rows)| Span {
                    start: span.start + [0, rows[0]][side],
                    len: rows[side],
                    half: u32::from(span.half == 0),
                });
                self.spans.insert(child, own.collect());
            }
        }
    }

    /// A categorical rule adds a bit for each bin to the `sets`.
    fn rule(&self, node: NodeId, bins: &Bins, sets: &mut Vec<u32>) -> Rule {
        let leaf = Rule { categories: NONE, left: NONE, ..bytemuck::Zeroable::zeroed() };
        let Some(NodeSplit { rule, left, .. }) = self.splits.get(&node) else { return leaf };
        let feature = bins.features[&rule.feature];
        let (word, shift, bits) = (feature.word, feature.shift, feature.bits);
        let placed = Rule { word, shift, bits, left: left.0, ..leaf };
        match &rule.left_bins {
            &LeftBins::UpTo { bin, missing_left } => {
                Rule { last_left_bin: bin.into(), missing_left: missing_left.into(), ..placed }
            }
            LeftBins::Among(left_bins) => {
                let first = sets.len();
                sets.resize(first + feature.bins.div_ceil(32), 0);
                left_bins
                    .iter()
                    .for_each(|bin| sets[first + usize::from(bin / 32)] |= 1 << (bin % 32));
                Rule { categories: first as u32, ..placed }
            }
        }
    }
}

/// Gives each of some spans its first tile of so many rows, and counts the `tiles`.
pub(super) fn next_tiles(tiles: &mut usize, span: Span, rows: usize) -> u32 {
    std::mem::replace(tiles, *tiles + (span.len as usize).div_ceil(rows)) as u32
}

impl DeviceRows {
    /// Queues the splits of some nodes.
    pub(super) fn split(&mut self, parents: &[NodeId]) -> Children {
        let Self { stream, pages, bins, partition, .. } = self;
        let (children, mut sets) = (stream.slot(parents.len() * pages.len()), Vec::new());
        let rules = Vec::from_iter(parents.iter().map(|&it| partition.rule(it, bins, &mut sets)));
        let sets = stream.list(&sets);
        for (number, page) in pages.iter().enumerate() {
            let mut tiles = 0;
            let job = |(parent, &rule)| {
                let span = partition.spans[parent][number];
                Job { first_tile: next_tiles(&mut tiles, span, PARTITIONED_ROWS), span, rule }
            };
            let jobs = stream.list(&Vec::from_iter(parents.iter().zip(&rules).map(job)));
            stream.run(
                Kernel::Partition,
                tiles,
                &[&page.rows.len(), &bins.record_words, &number, &pages.len()],
                bind![jobs, sets, page.records, page.order, children],
            );
        }
        children
    }

    /// Queues the note of each row's node in the finished tree.
    pub(super) fn route(&mut self, nodes: usize) {
        let Self { stream, pages, bins, partition, .. } = self;
        let mut sets = Vec::new();
        let rule = |node| partition.rule(NodeId(node), bins, &mut sets);
        let rules = stream.list(&Vec::from_iter((0..nodes as u32).map(rule)));
        let sets = stream.list(&sets);
        for page in pages {
            stream.run(
                Kernel::Route,
                page.rows.len().div_ceil(THREADS),
                &[&page.rows.len(), &bins.record_words],
                bind![rules, sets, page.records, page.row_nodes],
            );
        }
    }
}
