//! Times until an event, of which some are only known to lie within bounds.

mod aft;
mod concordance;
mod cox;
mod totals;

use serde::{Deserialize, Serialize};

pub use aft::AftDistribution;
pub use cox::{CoxTies, EventTime, RiskSets};
pub(crate) use totals::SurvivalTotals;

/// Gives an enum without fields its names, which it prints as and parses from.
macro_rules! named {
    ($type:ident: $($variant:ident $name:literal),*) => {
        impl $type {
            /// The name of every choice.
            pub const NAMES: &[&str] = &[$($name),*];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(Self::NAMES[*self as usize])
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = [$(Self::$variant),*].into_iter().find(|it| it.to_string() == text);
                found.ok_or_else(|| format!("{text:?} is none of {}", Self::NAMES.join(", ")))
            }
        }
    };
}

named!(AftDistribution: Normal "normal", Logistic "logistic", Extreme "extreme");
named!(CoxTies: Efron "efron", Breslow "breslow");

/// What the predictions of a survival model mean.
///
/// Each of its rows has two labels, the earliest and the latest that its event can have happened:
///
/// | The event | Labels |
/// |---|---|
/// | Was seen at `t` | `t`, `t` |
/// | Had not happened by `t` | `t`, infinity |
/// | Happened after `a` and by `b` | `a`, `b` |
///
/// ```
/// use metrics::{CoxTies, Metric, Scored, Survival};
///
/// let (labels, hazard_ratios) = ([2.0, 2.0, 5.0, 5.0, 7.0, f64::INFINITY], [3.0, 0.5, 1.0]);
/// let scored = Scored::new(&labels, &hazard_ratios, 1).survival(Some(Survival::Cox(CoxTies::Efron)));
/// assert_eq!(Metric::Concordance.evaluate(&scored), Ok(2.0 / 3.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Survival {
    /// A factor on a hazard that all rows share, so a higher one means an earlier event.
    Cox(CoxTies),
    /// A time. The logarithm of the event's time is its logarithm plus noise.
    Aft {
        /// The shape of that noise.
        distribution: AftDistribution,
        /// The factor on it.
        scale: f64,
    },
}

impl Survival {
    /// Whether an event may be known only to lie between two times.
    pub fn takes_intervals(self) -> bool {
        matches!(self, Self::Aft { .. })
    }

    /// Checks a row's labels.
    ///
    /// # Errors
    /// The place of the label that is at fault, and a phrase for what is needed.
    #[inline]
    pub fn check(self, [lower, upper]: [f64; 2]) -> Result<(), (usize, &'static str)> {
        if !(0.0..f64::INFINITY).contains(&lower) {
            Err((0, "a finite time from 0 up"))
        } else if upper.is_nan() || upper < lower {
            Err((1, "an upper bound that is not below the lower one"))
        } else if self.takes_intervals() && upper == 0.0 {
            Err((0, "a time above 0 where there is an event"))
        } else if !self.takes_intervals() && upper != lower && upper != f64::INFINITY {
            Err((1, "an upper bound that is the lower one or infinite"))
        } else {
            Ok(())
        }
    }
}
