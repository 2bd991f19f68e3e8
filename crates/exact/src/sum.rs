//! A sum of floats without rounding error.

use serde::{Deserialize, Serialize};

use crate::scale;

/// The bits of the total that one limb stands for.
const LIMB_BITS: usize = 32;
/// Enough limbs for every exponent of `f64`, and four more for carries.
const LIMBS: usize = 2048 / LIMB_BITS + 4;
/// The weight of limb 0's lowest bit is that of the smallest subnormal, 2^-1074.
const LOWEST_POWER: i32 = -1074;
/// An addition changes a limb by less than 2^84, so an `i128` has room for this many.
const ADDS_BETWEEN_CARRIES: u64 = 1 << 40;

/// The exact sum of any number of `f64` values. Neither their order nor their grouping into merged
/// partial sums changes [`value`](Sum::value).
///
/// ```
/// let sum: exact::Sum = [1e100, 1.0, -1e100].into_iter().collect();
/// assert_eq!(sum.value(), 1.0);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sum {
    /// A fixed-point number whose limbs overlap until they are carried. (Serde's arrays stop at 32.)
    limbs: [[i128; LIMBS / 4]; 4],
    uncarried: u64,
    /// The sum of the infinities and NaNs, which no order changes.
    non_finite: f64,
}

impl Default for Sum {
    fn default() -> Self {
        Self { limbs: [[0; LIMBS / 4]; 4], uncarried: 0, non_finite: 0.0 }
    }
}

impl Sum {
    /// Adds one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        if !value.is_finite() {
            self.non_finite += value;
            return;
        }
        let bits = value.to_bits();
        let biased = (bits >> 52) as usize & 0x7ff;
        let magnitude = ((bits & ((1 << 52) - 1)) | (u64::from(biased != 0) << 52)) as i64;
        let mantissa = if value < 0.0 { -magnitude } else { magnitude };
        let position = biased.max(1) - 1;
        self.limbs.as_flattened_mut()[position / LIMB_BITS] +=
            i128::from(mantissa) * i128::from(1i64 << (position % LIMB_BITS));
        self.count_adds(1);
    }

    /// Adds everything that `other` holds.
    pub fn merge(&mut self, other: &Self) {
        let pairs = self.limbs.as_flattened_mut().iter_mut().zip(other.limbs.as_flattened());
        pairs.for_each(|(limb, other)| *limb += other);
        self.non_finite += other.non_finite;
        self.count_adds(other.uncarried + 1);
    }

    /// The sum, rounded once to the nearest `f64`.
    pub fn value(&self) -> f64 {
        if self.non_finite != 0.0 {
            return if self.non_finite.is_nan() { f64::NAN } else { self.non_finite };
        }
        let mut limbs = self.limbs;
        let limbs = limbs.as_flattened_mut();
        carry(limbs);
        let negative = limbs[LIMBS - 1] < 0;
        if negative {
            limbs.iter_mut().for_each(|limb| *limb = -*limb);
            carry(limbs);
        }
        // The top three limbs hold over 64 bits; one sticky bit stands for all below them.
        let low = limbs.iter().rposition(|&limb| limb != 0).unwrap_or(0).saturating_sub(2);
        let leading = limbs[low..low + 3].iter().rfold(0, |sum, limb| (sum << LIMB_BITS) | limb);
        let sticky = i128::from(limbs[..low].iter().any(|&limb| limb != 0));
        let magnitude = scale((leading | sticky) as f64, LOWEST_POWER + (low * LIMB_BITS) as i32);
        if negative { -magnitude } else { magnitude }
    }

    #[inline]
    fn count_adds(&mut self, adds: u64) {
        self.uncarried += adds;
        if self.uncarried >= ADDS_BETWEEN_CARRIES {
            carry(self.limbs.as_flattened_mut());
            self.uncarried = 0;
        }
    }
}

/// Leaves every limb but the last in `0..2^32`; the last takes the sign.
fn carry(limbs: &mut [i128]) {
    for i in 0..LIMBS - 1 {
        limbs[i + 1] += limbs[i] >> LIMB_BITS;
        limbs[i] &= (1 << LIMB_BITS) - 1;
    }
}

impl Extend<f64> for Sum {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.add(value));
    }
}

impl FromIterator<f64> for Sum {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut sum = Self::default();
        sum.extend(values);
        sum
    }
}
