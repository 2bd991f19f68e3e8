//! The side that each of some rows takes at a split.

use exact::fearless_simd::f64x4;
use exact::fearless_simd::prelude::*;

use super::walk::{LANES, Mask};
use crate::model::{Side, Tree};
use crate::score::RowBlock;

#[inline(always)]
pub(super) fn side(tree: &Tree, node: usize, block: &RowBlock<'_>, row: usize) -> Side {
    let split = tree.packed[node];
    let (value, categories) = (block.value(split.feature, row), block.categories(split.feature));
    Side::left_if(!split.goes_right(value, categories, &tree.sets))
}

/// Which of the [`LANES`] rows from `first` on go left.
#[inline(always)]
pub(super) fn go_left(
    simd: impl Simd,
    tree: &Tree,
    node: usize,
    block: &RowBlock<'_>,
    first: usize,
) -> Mask {
    let split = tree.packed[node];
    if !split.is_plain() {
        return general_mask(tree, node, block, first);
    }
    let values = block.values(split.feature, first..first + LANES);
    let threshold = f64x4::splat(simd, split.threshold);
    let (yes, no) = (f64x4::splat(simd, f64::from_bits(!0)), f64x4::splat(simd, 0.0));
    let mut left = [0; LANES];
    for at in (0..LANES).step_by(4) {
        let values = f64x4::from_slice(simd, &values[at..at + 4]);
        // NaN fails either comparison.
        let mask: [f64; 4] = match split.missing() {
            Side::Right => values.simd_le(threshold).select(yes, no).into(),
            Side::Left => values.simd_gt(threshold).select(no, yes).into(),
        };
        left[at..at + 4].copy_from_slice(&mask.map(f64::to_bits));
    }
    left
}

/// The same under any rule. It is kept out of the vector code, which it would slow.
#[inline(never)]
fn general_mask(tree: &Tree, node: usize, block: &RowBlock<'_>, first: usize) -> Mask {
    std::array::from_fn(|i| if side(tree, node, block, first + i) == Side::Left { !0 } else { 0 })
}
