//! Floats as integers that sort the same way.

/// The key of a missing value, below that of every number.
pub(crate) const MISSING: u64 = 0;
/// The largest key.
pub(crate) const INFINITY: u64 = exact::ordered_bits(f64::INFINITY);

/// An integer that orders as `value` does. Both zeros share a key.
#[inline(always)]
pub(crate) fn key(value: f64) -> u64 {
    if value.is_nan() { MISSING } else { exact::ordered_bits(value) }
}

/// The number that has this key, or NaN.
pub(crate) fn value(key: u64) -> f64 {
    exact::from_ordered_bits(key)
}
