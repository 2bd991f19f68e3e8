//! Metrics as text: a name, and for some an argument after `@`.

use std::fmt;
use std::str::FromStr;

use super::{Metric, MetricError};

/// Other libraries' spellings, between spaces, and our metric.
const METRICS: &[(&str, &str)] = &[
    ("l2 mean_squared_error regression regression_l2", "mse"),
    ("l2_root root_mean_squared_error", "rmse"),
    ("l1 mean_absolute_error regression_l1", "mae"),
    ("mean_absolute_percentage_error", "floored_mape"),
    ("quantile", "pinball"),
    ("binary binary_logloss multiclass multi_logloss mlogloss cross_entropy xentropy", "logloss"),
    ("merror binary_error multi_error", "error"),
    ("lambdarank", "ndcg"),
];

/// Metrics that we lack, and ours that puts models in the same order.
const LIKELIHOODS: &[(&str, &str)] = &[
    ("poisson poisson-nloglik", "poisson_deviance"),
    ("gamma gamma-nloglik", "gamma_deviance"),
    ("tweedie tweedie-nloglik", "tweedie_deviance"),
];

impl Metric {
    /// Checks the range of the argument.
    ///
    /// # Errors
    /// [`MetricError::Argument`] if it is not one that the metric takes.
    pub fn check(&self) -> Result<(), MetricError> {
        let between = |low, x: f64, high| low < x && x < high;
        let in_range = match *self {
            Self::Huber(delta) => between(0.0, delta, f64::INFINITY),
            Self::Pinball(ref levels) => {
                !levels.is_empty() && levels.iter().all(|&level| between(0.0, level, 1.0))
            }
            Self::TweedieDeviance(power) => between(1.0, power, 2.0),
            Self::Ndcg(cutoff) => cutoff > 0,
            _ => true,
        };
        if in_range { Ok(()) } else { Err(self.bad_argument(self.to_string())) }
    }

    fn with_argument(&self, text: &str) -> Option<Self> {
        let number = |text: &str| text.trim().parse().ok();
        match self {
            Self::Huber(_) => number(text).map(Self::Huber),
            Self::Pinball(_) => {
                text.split('/').map(number).collect::<Option<_>>().map(Self::Pinball)
            }
            Self::TweedieDeviance(_) => number(text).map(Self::TweedieDeviance),
            Self::Ndcg(_) => text.trim().parse().ok().map(Self::Ndcg),
            _ => None,
        }
    }

    fn bad_argument(&self, name: String) -> MetricError {
        let expected = match self {
            Self::Huber(_) => "a finite delta above 0, such as @1.5,",
            Self::Pinball(_) => "levels above 0 and below 1, such as @0.1/0.5/0.9,",
            Self::TweedieDeviance(_) => "a power above 1 and below 2, such as @1.5,",
            Self::Ndcg(_) => "a whole cut-off from 1 up, such as @10,",
            _ => "nothing",
        };
        MetricError::Argument { name, expected: expected.into() }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let argument = match self {
            Self::Huber(number) | Self::TweedieDeviance(number) => number.to_string(),
            Self::Pinball(levels) => {
                levels.iter().map(f64::to_string).collect::<Vec<_>>().join("/")
            }
            Self::Ndcg(cutoff) => cutoff.to_string(),
            _ => return formatter.pad(self.stem()),
        };
        formatter.pad(&format!("{}@{argument}", self.stem()))
    }
}

impl FromStr for Metric {
    type Err = MetricError;

    /// Ignores letter case, spaces, `_` and `-` in the name, and takes other libraries' names too.
    fn from_str(text: &str) -> Result<Self, MetricError> {
        let (stem, argument) = text.split_once('@').unzip();
        let plain = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase();
        let stem = plain(stem.unwrap_or(text));
        let ours = |list: &[(&str, &'static str)]| {
            let found = list.iter().find(|(names, _)| names.split(' ').any(|it| plain(it) == stem));
            found.map(|&(_, ours)| ours)
        };
        let lacking = |advice| Err(MetricError::Lacking { name: text.to_owned(), advice });
        if let Some(ours) = ours(LIKELIHOODS) {
            return lacking(format!("{ours} puts models in the same order"));
        }
        if stem == "ndcg" && argument.is_none() && text.trim_end().ends_with('-') {
            return lacking("a query without a relevant row always scores 1; use ndcg".into());
        }
        let stem = ours(METRICS).map_or_else(|| stem.clone(), plain);
        let found = Self::all().into_iter().find(|metric| plain(metric.stem()) == stem);
        let default = found.ok_or_else(|| MetricError::Unknown { name: text.to_owned() })?;
        let Some(argument) = argument else { return Ok(default) };
        let metric = default.with_argument(argument).filter(|metric| metric.check().is_ok());
        metric.ok_or_else(|| default.bad_argument(text.to_owned()))
    }
}

/// The name of every metric.
pub(super) fn list() -> String {
    Metric::all().iter().map(Metric::stem).collect::<Vec<_>>().join(", ")
}
