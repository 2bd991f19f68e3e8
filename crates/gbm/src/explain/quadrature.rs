//! Gauss-Legendre rules on `[0, 1]`, from basic arithmetic alone so that their bits are portable.

use std::f64::consts::PI;

/// Newton's method doubles the two or more digits of the first guess with each step.
const NEWTON_STEPS: usize = 6;

/// Where a polynomial is sampled, and how much the sample counts.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// Strictly between 0 and 1.
    pub t: f64,
    pub weight: f64,
}

/// The `n` points that integrate every polynomial of degree below `2n` exactly.
pub(super) fn gauss_legendre(n: usize) -> Vec<Point> {
    let point = |i| {
        let mut x = cosine(PI * (i as f64 + 0.75) / (n as f64 + 0.5));
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(n, x);
            x -= value / slope;
        }
        let (_, slope) = legendre(n, x);
        Point { t: (1.0 - x) / 2.0, weight: 1.0 / ((1.0 - x) * (1.0 + x) * slope * slope) }
    };
    (0..n).map(point).collect()
}

/// The Legendre polynomial of degree `n` at `x`, and its derivative.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value) = (1.0, x);
    for k in (2..=n).map(|k| k as f64) {
        (before, value) = (value, ((2.0 * k - 1.0) * x * value - (k - 1.0) * before) / k);
    }
    (value, n as f64 * (before - x * value) / ((1.0 - x) * (1.0 + x)))
}

/// The Taylor series, for angles up to π.
fn cosine(angle: f64) -> f64 {
    (1..=16).rev().fold(1.0, |rest, k| 1.0 - rest * angle * angle / f64::from(2 * k * (2 * k - 1)))
}
