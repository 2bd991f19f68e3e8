//! Walking a block's rows down one tree.

use super::block::RowBlock;
use crate::{LinearLeaf, Tree};

/// The rows that walk together. Each step waits for a chain of loads, and the chains of different rows
/// overlap.
pub(super) const LANES: usize = 8;

/// Calls `add` with each row, each of the tree's outputs, and the value for that in the row's leaf. A
/// row sets out from its `start`.
pub(super) fn add_tree(
    tree: &Tree,
    block: &RowBlock<'_>,
    start: impl Fn(usize) -> u32,
    mut add: impl FnMut(usize, usize, f64),
) {
    for_each_leaf(tree, block, block.rows, start, |row, leaf| {
        add_leaf(
            tree,
            leaf,
            |feature| block.value(feature, row),
            |output, it| add(row, output, it),
        );
    });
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

/// Calls `add` with each output, and a leaf's value for it in a row whose features have these values.
#[inline(always)]
pub(super) fn add_leaf(
    tree: &Tree,
    leaf: u32,
    value: impl Fn(u32) -> f64,
    mut add: impl FnMut(usize, f64),
) {
    let (leaf, targets, width) = (leaf as usize, tree.outputs(), tree.outputs().len());
    if let Some(Some(linear)) = tree.linear.get(leaf) {
        add(targets.start, linear_value(linear, value));
    } else if width == 1 {
        add(targets.start, tree.values[leaf]);
    } else {
        targets.zip(&tree.values[leaf * width..]).for_each(|(output, &value)| add(output, value));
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
