//! From a row's margins to its predictions.

use exact::{exp, ln_1p};
use metrics::first_largest;

/// The function that turns a row's margins `m` into its predictions.
// Files store the position of a variant, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Transform {
    /// `m` itself.
    Identity,
    /// `1 / (1 + exp(-factor · m))` for each output alone.
    Sigmoid {
        /// 1 for the logistic function.
        factor: f64,
    },
    /// Probabilities in proportion to `exp(m)`.
    Softmax,
    /// `exp(m)`.
    Exp,
    /// `m · |m|`, for a label that was trained on its signed square root.
    SignedSquare,
    /// `ln(1 + exp(m))`.
    Softplus,
    /// A single prediction: the position of the first of the largest margins.
    Argmax,
    /// 1 if `m > 0`, otherwise 0.
    Step,
    /// The margins in ascending order, so that quantiles never cross.
    Sorted,
    /// The first margin, and then steps up of `1e-6 + ln(1 + exp(m))`, as in XGBoost's expectiles.
    Stacked,
    /// Of two margins, the first as a mean, and `exp` of the second as a standard deviation.
    MeanAndSd,
    /// `exp(m) - 1`.
    ExpMinusOne,
}

impl Transform {
    /// The logistic function.
    pub const LOGISTIC: Self = Self::Sigmoid { factor: 1.0 };

    /// The number of predictions that a row with this many margins has.
    pub fn width(self, outputs: usize) -> usize {
        if self == Self::Argmax { 1 } else { outputs }
    }

    /// Whether the predictions are a mean and a standard deviation.
    pub fn has_sd(self) -> bool {
        self == Self::MeanAndSd
    }

    /// Whether this output is a standard deviation, which monotone constraints and importance leave out.
    pub(crate) fn is_sd(self, output: usize) -> bool {
        self.has_sd() && output == 1
    }

    /// Transforms whole rows of `outputs` margins in place. Each row's predictions are then its first
    /// [`Transform::width`] values.
    ///
    /// # Panics
    /// If `outputs` is 0.
    pub fn apply(self, margins: &mut [f64], outputs: usize) {
        fn each(margins: &mut [f64], function: impl Fn(f64) -> f64) {
            margins.iter_mut().for_each(|m| *m = function(*m));
        }
        let rows = margins.chunks_exact_mut(outputs);
        match self {
            Self::Identity => {}
            Self::Sigmoid { factor } => each(margins, |m| 1.0 / (1.0 + exp(-factor * m))),
            Self::Exp => each(margins, exp),
            Self::ExpMinusOne => each(margins, |m| exp(m) - 1.0),
            Self::SignedSquare => each(margins, |m| m * m.abs()),
            Self::Softplus => each(margins, softplus),
            Self::Step => each(margins, |m| f64::from(m > 0.0)),
            Self::Softmax => rows.for_each(softmax),
            Self::Argmax => rows.for_each(|row| row[0] = first_largest(row) as f64),
            Self::Sorted => rows.for_each(|row| row.sort_unstable_by(f64::total_cmp)),
            Self::Stacked => rows.for_each(stack),
            Self::MeanAndSd => rows.for_each(|row| each(&mut row[1..], exp)),
        }
    }
}

fn softplus(margin: f64) -> f64 {
    margin.max(0.0) + ln_1p(exp(-margin.abs()))
}

fn stack(row: &mut [f64]) {
    (1..row.len()).for_each(|i| row[i] = row[i - 1] + 1e-6 + softplus(row[i]));
}

fn softmax(row: &mut [f64]) {
    let largest = row[first_largest(row)];
    // The comparison keeps an infinite margin from giving NaN.
    row.iter_mut().for_each(|m| *m = if *m == largest { 1.0 } else { exp(*m - largest) });
    let total: f64 = row.iter().sum();
    row.iter_mut().for_each(|share| *share /= total);
}
