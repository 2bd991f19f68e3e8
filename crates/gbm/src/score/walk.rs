//! Walking a block's rows down one tree.

use super::block::Block;
use crate::{LinearLeaf, Tree};

/// The rows that walk together. Each step waits for a chain of loads, and the chains of different rows
/// overlap.
pub(super) const LANES: usize = 8;

/// Adds each row's leaf to its margins, of which it has `outputs`.
pub(super) fn add_tree(tree: &Tree, block: &Block<'_>, margins: &mut [f64], outputs: usize) {
    let (targets, width) = (tree.outputs(), tree.outputs().len());
    for (first, margins) in (0..).step_by(LANES).zip(margins.chunks_mut(LANES * outputs)) {
        let leaves = if tree.plain {
            find_leaves::<true>(tree, block, first)
        } else {
            find_leaves::<false>(tree, block, first)
        };
        for (lane, margins) in margins.chunks_mut(outputs).enumerate() {
            let leaf = leaves[lane] as usize;
            if let Some(Some(linear)) = tree.linear.get(leaf) {
                margins[targets.start] += linear_value(linear, block, first + lane);
            } else if width == 1 {
                margins[targets.start] += tree.values[leaf];
            } else {
                let pairs = margins[targets.clone()].iter_mut().zip(&tree.values[leaf * width..]);
                pairs.for_each(|(margin, value)| *margin += value);
            }
        }
    }
}

/// The leaves of the rows from `first` on. In a `PLAIN` tree no branch depends on a row's side.
#[inline]
fn find_leaves<const PLAIN: bool>(tree: &Tree, block: &Block<'_>, first: usize) -> [u32; LANES] {
    let mut nodes = [0; LANES];
    for _ in 0..tree.depth() {
        let mut moved = 0;
        for (lane, node) in nodes.iter_mut().enumerate() {
            let step = tree.steps[*node as usize];
            let value = block.value(step.feature, first + lane);
            let right = if PLAIN {
                step.plain_goes_right(value)
            } else {
                step.goes_right(value, block.categories(step.feature), &tree.sets)
            };
            let next = step.left() + u32::from(right);
            moved |= next ^ *node;
            *node = next;
        }
        if moved == 0 {
            break;
        }
    }
    nodes
}

fn linear_value(leaf: &LinearLeaf, block: &Block<'_>, row: usize) -> f64 {
    let sum = leaf.terms.iter().try_fold(leaf.constant, |sum, &(feature, coefficient)| {
        let value = block.value(feature, row);
        (!value.is_nan()).then_some(sum + coefficient * value)
    });
    sum.unwrap_or(leaf.fallback)
}
