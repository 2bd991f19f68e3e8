//! From a row's scores to its class.

/// The place of the largest value, or of the first among equals.
#[inline]
pub fn first_largest(row: &[f64]) -> usize {
    (1..row.len()).fold(0, |best, i| if row[i] > row[best] { i } else { best })
}

/// The class that one row's probabilities favour; a tie goes to the first. A lone probability is that
/// of class 1 out of two.
///
/// ```
/// assert_eq!(metrics::most_likely_class(&[0.7]), 1);
/// assert_eq!(metrics::most_likely_class(&[0.2, 0.4, 0.4]), 1);
/// ```
#[inline]
pub fn most_likely_class(probabilities: &[f64]) -> usize {
    match probabilities {
        [second] => usize::from(*second > 0.5),
        all => first_largest(all),
    }
}
