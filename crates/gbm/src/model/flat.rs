//! The usual model, whose leaves are constants, in one array for scoring single rows.
//!
//! A lane of the walk is then a single index, and a step has no branch: a row goes right if
//! `node.bits & input.mask < input.key`. For a number, the mask is full and both sides are in the order
//! of the floats. For one of a few categories, the mask is its own bit and the key is 1, so the node's
//! bits are the set that goes left. The array is extended with every tree, so that a single-row call
//! never has to build it.

use std::ops::Range;
use std::sync::Arc;

use ghist::Schema;

use super::packed::CodeSet;
use super::{PackedNode, Side, Tree, known_code};

/// The trees that a row walks together, so that their chains of loads overlap.
const LANES: usize = 16;
/// A row has two inputs per feature: one where a missing value goes left, and one where it goes right.
const INPUTS: usize = 512;
/// The input that leaves read. Its key of 0 keeps a row in its leaf.
const LEAF_INPUT: usize = INPUTS - 2;
/// The steps between asking whether every tree has reached a leaf.
const STRIDE: usize = 6;
/// The bits of a set that are no category's.
const UNKNOWN_BIT: u32 = 62;
const MISSING_BIT: u32 = 63;

#[derive(Clone, Copy, Debug, PartialEq)]
struct FlatNode {
    /// A split's threshold or set, or a leaf's value.
    bits: u64,
    /// From [`INPUTS`] on, it counts among the general splits.
    input: u32,
    /// The left child, whose neighbour is the right one. A leaf is its own.
    left: u32,
}

/// A split that the step cannot decide, as on a feature of many categories.
#[derive(Clone, Debug, PartialEq)]
struct GeneralSplit {
    node: PackedNode,
    sets: Arc<[CodeSet]>,
    categories: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Subtree {
    root: u32,
    depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct FlatTree {
    whole: Subtree,
    /// The number of splits down its left edge that the first tree starts with too, such as the gates of
    /// fallbacks. A row that goes left at all of them starts at `inner`.
    shared: u32,
    inner: Subtree,
    output: u32,
    /// Whether it or a tree before it has a categorical split.
    has_sets: bool,
    /// The number of general splits in the trees before it.
    first_general: u32,
}

/// A model's trees, up to the first that does not fit this form.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Flat {
    nodes: Vec<FlatNode>,
    general: Vec<GeneralSplit>,
    trees: Vec<FlatTree>,
    /// Each categorical feature, with its number of categories.
    categorical: Vec<(u32, u32)>,
    /// Whether the model's next tree has no flat form.
    is_stuck: bool,
}

impl Flat {
    /// The most features in a row.
    pub(crate) const MAX_FEATURES: usize = LEAF_INPUT / 2;

    pub(super) fn new(schema: &Schema) -> Self {
        let fields = (0..Self::MAX_FEATURES as u32).zip(schema.fields.described());
        let counts = fields.filter_map(|(i, it)| Some((i, it.kind.categories()?.len() as u32)));
        Self { categorical: counts.collect(), ..Self::default() }
    }

    /// Follows a model's trees after some were appended or dropped.
    pub(super) fn follow(&mut self, trees: &[Tree]) {
        if let Some(dropped) = self.trees.get(trees.len()) {
            self.nodes.truncate(dropped.whole.root as usize);
            self.general.truncate(dropped.first_general as usize);
            self.trees.truncate(trees.len());
        }
        let waiting = &trees[self.trees.len()..];
        self.is_stuck = waiting.iter().any(|tree| self.is_stuck || self.push(tree).is_none());
    }

    fn push(&mut self, tree: &Tree) -> Option<()> {
        let is_in_reach = tree.features.iter().all(|&it| (it as usize) < Self::MAX_FEATURES);
        let has_room = u32::try_from(self.nodes.len() + tree.packed.len() + INPUTS).is_ok();
        if !is_in_reach || !has_room || tree.outputs().len() != 1 || !tree.linear.is_empty() {
            return None;
        }
        let (root, first_general) = (self.nodes.len() as u32, self.general.len() as u32);
        let mut has_sets = self.has_sets();
        for (at, &node) in tree.packed.iter().enumerate() {
            let (bits, input) = match tree.is_split(at) {
                true => self.split(node, &tree.sets),
                false => (tree.values[at].to_bits(), LEAF_INPUT as u32),
            };
            has_sets |= node.set(&tree.sets).is_some();
            self.nodes.push(FlatNode { bits, input, left: root + node.left() });
        }
        let is_same = |(a, b): &(&FlatNode, &FlatNode)| (a.bits, a.input) == (b.bits, b.input);
        let shared = self.left_edge(root).zip(self.left_edge(0)).take_while(is_same);
        let (shared, inner) = shared.fold((0, root), |(count, _), (own, _)| (count + 1, own.left));
        let whole = Subtree { root, depth: tree.depth() as u32 };
        let inner = if shared == 0 { whole } else { self.subtree(inner) };
        let output = tree.outputs().start as u32;
        self.trees.push(FlatTree { whole, shared, inner, output, has_sets, first_general });
        Some(())
    }

    fn has_sets(&self) -> bool {
        self.trees.last().is_some_and(|tree| tree.has_sets)
    }

    /// The splits that a row meets if it always goes left.
    fn left_edge(&self, root: u32) -> impl Iterator<Item = &FlatNode> {
        let node = |at: u32| self.nodes.get(at as usize).filter(|node| node.left != at);
        std::iter::successors(node(root), move |parent| node(parent.left))
    }

    /// Nodes are numbered breadth-first, so each level below one is a run of them.
    fn subtree(&self, root: u32) -> Subtree {
        let (mut level, mut depth) = (root..root + 1, 0);
        loop {
            let lefts = level.map(|at| (at, self.nodes[at as usize].left));
            let mut lefts = lefts.filter_map(|(at, left)| (left != at).then_some(left));
            let Some(first) = lefts.next() else { return Subtree { root, depth } };
            (level, depth) = (first..lefts.next_back().unwrap_or(first) + 2, depth + 1);
        }
    }

    /// The bits and the input of a split.
    fn split(&mut self, node: PackedNode, sets: &Arc<[CodeSet]>) -> (u64, u32) {
        let found = self.categorical.binary_search_by_key(&node.feature, |it| it.0);
        let categories = found.ok().map(|at| self.categorical[at].1);
        let has_bits = categories.is_some_and(|count| count <= UNKNOWN_BIT);
        let categories = categories.unwrap_or(0);
        match node.set(sets) {
            None if node.is_plain() && !has_bits => {
                let input = 2 * node.feature + u32::from(node.missing() == Side::Right);
                (in_order(node.threshold), input)
            }
            Some(set) if has_bits => {
                let goes_left = |value| u64::from(!node.goes_right(value, categories, sets));
                let others = goes_left(-1.0) << UNKNOWN_BIT | goes_left(f64::NAN) << MISSING_BIT;
                (set.codes.iter().fold(others, |bits, code| bits | 1 << code), 2 * node.feature)
            }
            _ => {
                self.general.push(GeneralSplit { node, sets: Arc::clone(sets), categories });
                (0, (INPUTS + self.general.len() - 1) as u32)
            }
        }
    }

    /// Whether it holds the trees with these numbers.
    pub(crate) fn holds(&self, numbers: &Range<usize>) -> bool {
        numbers.end <= self.trees.len()
    }

    /// Adds the trees with these numbers to a row's margins.
    pub(crate) fn add_to_row(&self, numbers: Range<usize>, row: &[f64], margins: &mut [f64]) {
        let mut keys = [0; INPUTS];
        for (pair, &value) in keys.as_chunks_mut().0.iter_mut().zip(row) {
            *pair = if value.is_nan() { [0, u64::MAX] } else { [in_order(value); 2] };
        }
        if !self.has_sets() && self.general.is_empty() {
            let goes_right = |node: &FlatNode| node.bits < keys[node.input as usize % INPUTS];
            return self.add(numbers, goes_right, margins);
        }
        let mut masks = [u64::MAX; INPUTS];
        for &(feature, count) in self.categorical.iter().filter(|it| it.1 <= UNKNOWN_BIT) {
            let (value, input) = (row[feature as usize], 2 * feature as usize);
            let other = if value.is_nan() { MISSING_BIT } else { UNKNOWN_BIT };
            (masks[input], keys[input]) = (1 << known_code(value, count).unwrap_or(other), 1);
        }
        let step = |node: &FlatNode| {
            let input = node.input as usize % INPUTS;
            node.bits & masks[input] < keys[input]
        };
        if self.general.is_empty() {
            return self.add(numbers, step, margins);
        }
        let goes_right = |node: &FlatNode| match (node.input as usize).checked_sub(INPUTS) {
            Some(number) => self.general[number].goes_right(row),
            None => step(node),
        };
        self.add(numbers, goes_right, margins);
    }

    #[inline(never)]
    fn add(
        &self,
        numbers: Range<usize>,
        goes_right: impl Fn(&FlatNode) -> bool + Copy,
        margins: &mut [f64],
    ) {
        let passed = self.left_edge(0).take_while(|node| !goes_right(node)).count() as u32;
        for group in self.trees[numbers].chunks(LANES) {
            let leaves = self.leaves(group, passed, goes_right);
            let values = leaves.map(|leaf| f64::from_bits(self.nodes[leaf as usize].bits));
            match margins {
                [margin] => {
                    *margin = values[..group.len()].iter().fold(*margin, |sum, value| sum + value)
                }
                _ => group
                    .iter()
                    .zip(values)
                    .for_each(|(tree, value)| margins[tree.output as usize] += value),
            }
        }
    }

    /// The row's leaf in each tree. It has `passed` so many splits on the first tree's left edge.
    /// Spare lanes walk a part of the group's first tree.
    #[inline(always)]
    fn leaves(
        &self,
        group: &[FlatTree],
        passed: u32,
        goes_right: impl Fn(&FlatNode) -> bool,
    ) -> [u32; LANES] {
        let (nodes, mut lanes, mut depth) = (&*self.nodes, [group[0].inner.root; LANES], 0);
        for (lane, tree) in lanes.iter_mut().zip(group) {
            let start =
                std::hint::select_unpredictable(tree.shared <= passed, tree.inner, tree.whole);
            (*lane, depth) = (start.root, depth.max(start.depth as usize));
        }
        loop {
            for _ in 0..depth.min(STRIDE) {
                for lane in &mut lanes {
                    // The node exists. Unlike indexing, this keeps each lane in a register.
                    if let Some(node) = nodes.get(*lane as usize) {
                        *lane = node.left + u32::from(goes_right(node));
                    }
                }
            }
            depth = depth.saturating_sub(STRIDE);
            if depth == 0 || lanes.iter().all(|&lane| nodes[lane as usize].left == lane) {
                return lanes;
            }
        }
    }
}

impl GeneralSplit {
    #[cold]
    fn goes_right(&self, row: &[f64]) -> bool {
        self.node.goes_right(row[self.node.feature as usize], self.categories, &self.sets)
    }
}

/// An integer that is in the order of the floats, strictly between 0 and the largest. Both zeros are one.
#[inline]
fn in_order(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}
