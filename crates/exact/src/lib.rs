//! Arithmetic that gives the same bits on every machine.
//!
//! Floating-point addition depends on its order, and `exp` and `ln` on the platform's maths library.
//! This crate replaces both, using only operations that IEEE 754 defines to the last bit:
//!
//! - [`Sum`] adds floats without error, so partial sums merge in any order.
//! - [`PositiveSum`] also merges in any order, and gives up the last bits to be small.
//! - [`exp`], [`quick_exp`], [`ln`] and [`ln_1p`] are fixed polynomials that the compiler can vectorise.
//! - [`mills_ratio`] gives the tail of the normal distribution.
//! - [`Draws`] derives random numbers from keys, so no generator state is shared or ordered.
//! - [`simd_level`] chooses the vector instructions, which never changes a result.

mod draws;
mod level;
mod math;
mod memory;
mod mills;
mod positive_sum;
mod sum;

pub use draws::Draws;
/// The vector types that [`vectorised!`] gives a token for. Its `mul_add` is not portable: avoid it.
#[doc(hidden)]
pub use fearless_simd;
pub use level::{SimdLevel, simd_level, simd_levels};
#[doc(hidden)]
pub use math::{EXP_SERIES, LN_2_HIGH, LN_2_LOW, QUICK_EXP_SERIES};
pub use math::{
    ROUNDER, exp, exponent, from_ordered_bits, ln, ln_1p, ordered_bits, quick_exp, scale,
};
pub use memory::{prefetch, zeroed_vec};
pub use mills::mills_ratio;
pub use positive_sum::PositiveSum;
pub use sum::Sum;
