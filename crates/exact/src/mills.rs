//! The tail of the normal distribution.
//!
//! Saved models depend on these bits: a change here changes their survival probabilities.

use crate::exp;

const SQRT_HALF_PI: f64 = 1.253_314_137_315_500_3;
/// Below this the series has lost under two digits, and above it the continued fraction is short.
const CROSSOVER: f64 = 2.5;

/// `1 / (2i + 1)!!`, the series in `z²` of the area from 0 to `z` over `z` times the density at `z`.
const SERIES: [f64; 28] = {
    let (mut series, mut product, mut i) = ([0.0; 28], 1.0, 0);
    while i < series.len() {
        product *= (2 * i + 1) as f64;
        series[i] = 1.0 / product;
        i += 1;
    }
    series
};

/// Mills' ratio: the standard normal probability above `z`, over the density at `z`. Unlike that
/// probability it does not underflow. It has 13 correct digits from `z = 0` up.
///
/// ```
/// let above_one = exact::mills_ratio(1.0) * exact::exp(-0.5) / std::f64::consts::TAU.sqrt();
/// assert!((above_one - 0.158_655_253_931_457).abs() < 1e-14);
/// ```
pub fn mills_ratio(z: f64) -> f64 {
    let square = z * z;
    if z < CROSSOVER {
        let series = SERIES.iter().rfold(0.0, |sum, term| sum * square + term);
        return SQRT_HALF_PI * exp(0.5 * square) - z * series;
    }
    // Laplace's continued fraction, 1 / (z + 1 / (z + 2 / (z + …))).
    let depth = 12 + (400.0 / square) as u32;
    1.0 / (1..=depth).rfold(z, |below, level| z + f64::from(level) / below)
}
