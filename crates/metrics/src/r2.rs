//! R² in one pass.
//!
//! The labels' variance is a difference of two totals that nearly cancel when the labels lie far from
//! 0. Every product in them is therefore kept exact, and only the difference is rounded.

use exact::{Sum, exponent, scale};
use serde::{Deserialize, Serialize};

/// The weighted totals of one output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct R2Totals {
    squared_errors: Sum,
    labels: Sum,
    squared_labels: Sum,
    /// The least and the greatest label.
    range: Option<(f64, f64)>,
}

impl R2Totals {
    pub(super) fn add(&mut self, label: f64, prediction: f64, weight: f64) {
        self.squared_errors.add(weight * ((label - prediction) * (label - prediction)));
        for part in product(weight, label) {
            self.labels.add(part);
            self.squared_labels.extend(product(part, label));
        }
        self.widen((label, label));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.squared_errors.merge(&other.squared_errors);
        self.labels.merge(&other.labels);
        self.squared_labels.merge(&other.squared_labels);
        other.range.into_iter().for_each(|range| self.widen(range));
    }

    fn widen(&mut self, (least, greatest): (f64, f64)) {
        let (low, high) = self.range.unwrap_or((least, greatest));
        self.range = Some((low.min(least), high.max(greatest)));
    }

    /// It is NaN if the variance is beyond the range of `f64`.
    pub(super) fn r2(&self, weight: &Sum) -> Result<f64, String> {
        if self.range.is_none_or(|(least, greatest)| least == greatest) {
            return Err("every label is the same".into());
        }
        // In units that bring the total weight near 1, its size cannot overflow a product.
        let power = -exponent(weight.value());
        let rounded = |sum: &Sum| scale(sum.value(), power);
        let [weights, labels, squares] = [weight, &self.labels, &self.squared_labels]
            .map(|sum| parts(sum).map(|part| scale(part, power)).collect::<Vec<_>>());

        // Σw · Σw(y - mean)² = Σw · Σwy² - (Σwy)²
        let mut spread = Sum::default();
        for (left, right, sign) in [(&weights, &squares, 1.0), (&labels, &labels, -1.0)] {
            for &a in left {
                right.iter().for_each(|&b| spread.extend(product(sign * a, b)));
            }
        }
        let spread = Some(spread.value()).filter(|spread| spread.is_normal() && *spread > 0.0);
        Ok(1.0 - rounded(&self.squared_errors) / (spread.unwrap_or(f64::NAN) / rounded(weight)))
    }
}

/// Floats that add up to exactly `sum`, largest first.
fn parts(sum: &Sum) -> impl Iterator<Item = f64> {
    let mut rest = Some(sum.clone());
    std::iter::from_fn(move || {
        let part = rest.as_ref()?.value();
        rest = rest.take().filter(|_| part.is_finite() && part != 0.0);
        rest.iter_mut().for_each(|rest| rest.add(-part));
        Some(part)
    })
}

/// The rounded product and its rounding error, by Dekker's method, which needs no fused multiply-add.
fn product(a: f64, b: f64) -> [f64; 2] {
    // Halves of at most 26 bits, whose products are exact.
    let halves = |x: f64| {
        let spread = x * f64::from((1 << 27) + 1);
        let high = spread - (spread - x);
        (high, x - high)
    };
    let (rounded, (a_high, a_low), (b_high, b_low)) = (a * b, halves(a), halves(b));
    [rounded, (((a_high * b_high - rounded) + a_high * b_low) + a_low * b_high) + a_low * b_low]
}
