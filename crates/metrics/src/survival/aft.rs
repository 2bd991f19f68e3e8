//! The likelihood of an accelerated failure time model: `ln T = margin + scale · Z`.
//!
//! It is worked out in logarithms, so a row far out in a tail still has a loss and a gradient.

use exact::{exp, ln, ln_1p, mills_ratio};
use serde::{Deserialize, Serialize};

const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_7;
/// The two ends of an interval this narrow in `Z` would cancel, so it counts by the density in its middle.
const NARROW: f64 = 1e-4;

/// The distribution of the noise `Z` in the logarithm of a time.
// Files store the position of a variant, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AftDistribution {
    /// For log-normal times.
    Normal,
    /// For log-logistic times.
    Logistic,
    /// The smallest extreme value, for Weibull times.
    Extreme,
}

impl AftDistribution {
    /// The probability that `Z` is above `z`.
    pub fn above(self, z: f64) -> f64 {
        exp(self.ln_above(z))
    }

    /// The first and second derivative of a row's loss by its margin, in units of the scale, if `Z` lies
    /// within these bounds.
    pub fn derivatives(self, [lower, upper]: [f64; 2]) -> [f64; 2] {
        // Further out they would lose their digits, and say no more than that the row is far out.
        let [least, most] = self.reach();
        let shift = (lower - most).max(0.0) + (upper - least).min(0.0);
        let [lower, upper] = [lower - shift, upper - shift];
        if upper - lower < NARROW {
            let middle = 0.5 * (lower + upper);
            return [self.slope(middle), self.curvature(middle)];
        }
        let ln_probability = self.ln_between(lower, upper);
        let [(from, from_slope), (to, to_slope)] = [lower, upper].map(|z| {
            let density =
                if z.is_finite() { exp(self.ln_density(z) - ln_probability) } else { 0.0 };
            (density, if density > 0.0 { density * self.slope(z) } else { 0.0 })
        });
        [to - from, (to - from) * (to - from) - (to_slope - from_slope)]
    }

    /// The negative log likelihood of a row's labels. For an event that was seen, that is a density in time.
    pub(super) fn loss(self, scale: f64, labels: [f64; 2], margin: f64) -> f64 {
        let [lower, upper] = labels.map(|time| (ln(time) - margin) / scale);
        if upper - lower >= NARROW {
            return -self.ln_between(lower, upper);
        }
        let width = if labels[0] == labels[1] { 1.0 } else { labels[1] - labels[0] };
        let middle = 0.5 * (lower + upper);
        ln(scale) + (margin + scale * middle) - ln(width) - self.ln_density(middle)
    }

    fn reach(self) -> [f64; 2] {
        match self {
            Self::Normal => [-30.0, 30.0],
            Self::Logistic => [-50.0, 50.0],
            Self::Extreme => [-50.0, 5.0],
        }
    }

    fn ln_density(self, z: f64) -> f64 {
        match self {
            Self::Normal => -0.5 * z * z - LN_SQRT_TAU,
            Self::Logistic => -z.abs() - 2.0 * ln_1p(exp(-z.abs())),
            Self::Extreme => z - gumbel_hazard(z),
        }
    }

    /// The derivative of that.
    fn slope(self, z: f64) -> f64 {
        match self {
            Self::Normal => -z,
            Self::Logistic => 2.0 / (1.0 + exp(z)) - 1.0,
            Self::Extreme => 1.0 - gumbel_hazard(z),
        }
    }

    /// Its second derivative, negated.
    fn curvature(self, z: f64) -> f64 {
        match self {
            Self::Normal => 1.0,
            Self::Logistic => 2.0 / (exp(z) + 2.0 + exp(-z)),
            Self::Extreme => gumbel_hazard(z),
        }
    }

    fn ln_above(self, z: f64) -> f64 {
        match self {
            _ if z == f64::INFINITY => f64::NEG_INFINITY,
            Self::Normal if z < 0.0 => ln_1p(-exp(self.ln_density(z)) * mills_ratio(-z)),
            Self::Normal => self.ln_density(z) + ln(mills_ratio(z)),
            Self::Logistic => -z.max(0.0) - ln_1p(exp(-z.abs())),
            Self::Extreme => -gumbel_hazard(z),
        }
    }

    fn ln_below(self, z: f64) -> f64 {
        match self {
            Self::Normal | Self::Logistic => self.ln_above(-z),
            Self::Extreme if z < -40.0 => z,
            Self::Extreme => ln_complement(self.ln_above(z)),
        }
    }

    /// From the tail that the interval lies in, where the difference keeps its digits.
    fn ln_between(self, lower: f64, upper: f64) -> f64 {
        let (whole, part) = match (lower > 0.0, upper == f64::INFINITY) {
            (_, true) => return self.ln_above(lower),
            (true, _) => (self.ln_above(lower), self.ln_above(upper)),
            _ => (self.ln_below(upper), self.ln_below(lower)),
        };
        whole + if part < whole { ln_complement(part - whole) } else { 0.0 }
    }
}

/// `e^z`, as far as a sum of many stays finite.
fn gumbel_hazard(z: f64) -> f64 {
    exp(z.min(500.0))
}

/// `ln(1 - p)`, from `ln p`.
fn ln_complement(ln_p: f64) -> f64 {
    if ln_p > -1e-3 { ln(-ln_p) + ln_p / 2.0 + ln_p * ln_p / 24.0 } else { ln_1p(-exp(ln_p)) }
}
