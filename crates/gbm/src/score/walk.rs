//! Walking a block's rows down one tree.

use exact::SimdLevel;

use super::block::{ROWS, RowBlock};
use crate::{LinearLeaf, Tree};

/// The rows that walk together. Each step waits for a chain of loads, and the chains of different rows
/// overlap.
pub(super) const LANES: usize = 8;

/// Calls `add` with each row and the value of its leaf, in a tree of one output. A row sets out from its
/// `start`.
pub(super) fn add_tree(
    tree: &Tree,
    block: &RowBlock<'_>,
    start: impl Fn(usize) -> u32,
    mut add: impl FnMut(usize, f64),
) {
    for_each_leaf(tree, block, block.rows, start, |row, leaf| {
        add(row, leaf_value(tree, leaf as usize, |feature| block.value(feature, row)));
    });
}

/// The same for a tree with vector leaves, which are added to the block's row-major `margins`.
pub(super) fn add_vectors(
    level: SimdLevel,
    tree: &Tree,
    block: &RowBlock<'_>,
    start: impl Fn(usize) -> u32,
    margins: &mut [f64],
) {
    let mut leaves = [0; ROWS];
    for_each_leaf(tree, block, block.rows, start, |row, leaf| leaves[row] = leaf);
    add_vector_leaves(level, tree, &leaves[..block.rows], margins);
}

/// Adds a vector leaf to each row of `margins`.
pub(super) fn add_vector_leaves(
    level: SimdLevel,
    tree: &Tree,
    leaves: &[u32],
    margins: &mut [f64],
) {
    const LINE: usize = 64 / size_of::<f64>();
    const ROWS_AHEAD: usize = 8;
    let (outputs, width) = (margins.len() / leaves.len(), tree.outputs().len());
    exact::vectorised_512!(level, {
        for (row, margins) in margins.chunks_exact_mut(outputs).enumerate() {
            // Such models outgrow the cache. Past a few lines, the processor fetches ahead by itself.
            let ahead = leaves[(row + ROWS_AHEAD).min(leaves.len() - 1)] as usize * width;
            (0..4).for_each(|line| {
                exact::prefetch(&tree.values, ahead + (line * LINE).min(width - 1))
            });
            add_vector(tree, leaves[row] as usize, margins);
        }
    });
}

/// Adds a vector leaf to a row's margins. A loop of fixed steps is quicker to start than a general one.
#[inline(always)]
fn add_vector(tree: &Tree, leaf: usize, margins: &mut [f64]) {
    let width = tree.outputs().len();
    let margins = margins[tree.outputs()].as_chunks_mut::<4>();
    let values = tree.values[leaf * width..][..width].as_chunks::<4>();
    for (margins, values) in margins.0.iter_mut().zip(values.0) {
        *margins = std::array::from_fn(|i| margins[i] + values[i]);
    }
    margins.1.iter_mut().zip(values.1).for_each(|(margin, value)| *margin += value);
}

/// Calls `visit` with each of the first `rows` rows and the leaf that it reaches from its `start`.
#[inline]
pub(super) fn for_each_leaf(
    tree: &Tree,
    block: &RowBlock<'_>,
    rows: usize,
    start: impl Fn(usize) -> u32,
    mut visit: impl FnMut(usize, u32),
) {
    for first in (0..rows).step_by(LANES) {
        let nodes = std::array::from_fn(|lane| start(first + lane));
        let leaves = if tree.plain {
            find_leaves::<true>(tree, block, first, nodes)
        } else {
            find_leaves::<false>(tree, block, first, nodes)
        };
        (first..rows).zip(leaves).for_each(|(row, leaf)| visit(row, leaf));
    }
}

/// Adds any leaf to the margins of a row whose features have these values.
#[inline(always)]
pub(super) fn add_leaf(tree: &Tree, leaf: usize, value: impl Fn(u32) -> f64, margins: &mut [f64]) {
    match tree.outputs().len() {
        1 => margins[tree.outputs().start] += leaf_value(tree, leaf, value),
        _ => add_vector(tree, leaf, margins),
    }
}

#[inline(always)]
fn leaf_value(tree: &Tree, leaf: usize, value: impl Fn(u32) -> f64) -> f64 {
    match tree.linear.get(leaf) {
        Some(Some(linear)) => linear_value(linear, value),
        _ => tree.values[leaf],
    }
}

/// The leaves of the rows from `first` on. In a `PLAIN` tree no branch depends on a row's side.
#[inline]
fn find_leaves<const PLAIN: bool>(
    tree: &Tree,
    block: &RowBlock<'_>,
    first: usize,
    mut nodes: [u32; LANES],
) -> [u32; LANES] {
    for _ in 0..tree.depth() {
        let mut moved = 0;
        for (lane, node) in nodes.iter_mut().enumerate() {
            let split = tree.packed[*node as usize];
            let value = block.value(split.feature, first + lane);
            let right = if PLAIN {
                split.plain_goes_right(value)
            } else {
                split.goes_right(value, block.categories(split.feature), &tree.sets)
            };
            let next = split.left() + u32::from(right);
            moved |= next ^ *node;
            *node = next;
        }
        if moved == 0 {
            break;
        }
    }
    nodes
}

fn linear_value(leaf: &LinearLeaf, value: impl Fn(u32) -> f64) -> f64 {
    let sum = leaf.terms.iter().try_fold(leaf.constant, |sum, &(feature, coefficient)| {
        let value = value(feature);
        (!value.is_nan()).then_some(sum + coefficient * value)
    });
    sum.unwrap_or(leaf.fallback)
}
