//! A small sum of floats whose bits do not depend on their order.

use serde::{Deserialize, Serialize};

use crate::scale;

/// Three digits of this width hold any mantissa, and a `u64` has room to add 2^36 of them.
const DIGIT_BITS: u32 = 28;
/// The weight of digit 0's lowest bit is that of the smallest subnormal.
const LOWEST_POWER: i32 = -1074;

/// A sum of values that are not negative, for where there are too many sums to give each a
/// [`Sum`](crate::Sum). Neither their order nor their grouping into merged sums changes its value.
///
/// Every value is cut into digits at the same fixed places, and only the three places of the largest are
/// kept. So each value loses less than the last bit of the largest.
///
/// ```
/// let mut sum = exact::PositiveSum::default();
/// [0.25, 3.0, 1e-300].into_iter().for_each(|value| sum.add(value));
/// assert_eq!(sum.value(), 3.25);
/// ```
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PositiveSum {
    /// The place of the first digit.
    lowest: u8,
    /// Each place's own total. Nothing is carried, or a place that is dropped would leave a trace.
    digits: [u64; 3],
}

impl PositiveSum {
    /// Adds a value's magnitude. One that is not finite makes the sum infinite.
    #[inline]
    pub fn add(&mut self, value: f64) {
        let bits = value.abs().to_bits();
        let biased = (bits >> 52) as u32;
        let mantissa = (bits & ((1 << 52) - 1)) | (u64::from(biased != 0) << 52);
        let position = biased.max(1) - 1;
        let shifted = u128::from(mantissa) << (position % DIGIT_BITS);
        let digit = |place: u32| (shifted >> (place * DIGIT_BITS)) as u64 & ((1 << DIGIT_BITS) - 1);
        let digits = [digit(0), digit(1), digit(2)];
        self.merge(&Self { lowest: (position / DIGIT_BITS) as u8, digits });
    }

    /// Adds everything that `other` holds.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        let lowest = self.lowest.max(other.lowest);
        let ([a, b, c], [x, y, z]) = (self.digits_from(lowest), other.digits_from(lowest));
        *self = Self { lowest, digits: [a + x, b + y, c + z] };
    }

    /// The sum.
    #[inline]
    pub fn value(&self) -> f64 {
        let [low, middle, high] = self.digits.map(u128::from);
        let total = low + (middle << DIGIT_BITS) + (high << (2 * DIGIT_BITS));
        scale(total as f64, LOWEST_POWER + i32::from(self.lowest) * DIGIT_BITS as i32)
    }

    #[inline]
    fn digits_from(&self, lowest: u8) -> [u64; 3] {
        let [low, middle, high] = self.digits;
        match lowest - self.lowest {
            0 => [low, middle, high],
            1 => [middle, high, 0],
            2 => [high, 0, 0],
            _ => [0; 3],
        }
    }
}
