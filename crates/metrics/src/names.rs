//! Metrics as text: a name, and for some an argument after `@`.

use std::fmt;
use std::str::FromStr;

use super::{Average, Metric, MetricError};

/// Other libraries' spellings, between spaces, and our metric. One is here only if it has the same value.
const METRICS: &[(&str, &str)] = &[
    ("l2 mean_squared_error regression regression_l2", "mse"),
    ("l2_root root_mean_squared_error", "rmse"),
    ("l1 mean_absolute_error regression_l1", "mae"),
    ("mean_absolute_percentage_error", "floored_mape"),
    ("quantile", "pinball"),
    ("binary binary_logloss multiclass multi_logloss mlogloss cross_entropy xentropy", "logloss"),
    ("softmax multiclassova ova ovr MultiCrossEntropy", "logloss"),
    ("merror binary_error multi_error HammingLoss", "error"),
    ("lambdarank rank_xendcg xendcg xendcg_mart", "ndcg"),
    ("mean_average_precision", "map"),
    ("c_index concordance_index", "concordance"),
    ("root_mean_squared_log_error", "rmsle"),
    ("mean_squared_log_error", "msle"),
    ("normal-nloglik RMSEWithUncertainty", "normal_nll"),
    ("standardized_rmse", "standardised_rmse"),
    ("matthews_corrcoef", "mcc"),
    ("roc_auc roc_auc_ovr", "auc"),
    ("roc_auc_ovr_weighted", "weighted_auc"),
    ("TotalF1 f1_weighted", "f1@weighted"),
    ("f1_macro", "f1@macro"),
    ("f1_micro", "f1@micro"),
    ("precision_weighted", "precision@weighted"),
    ("precision_macro", "precision@macro"),
    ("precision_micro", "precision@micro"),
    ("recall_weighted", "recall@weighted"),
    ("recall_macro", "recall@macro"),
    ("recall_micro", "recall@micro"),
];

/// CatBoost's metrics with an option that is our argument.
const OPTIONS: &[(&str, &str)] = &[("Quantile:alpha", "pinball"), ("Huber:delta", "huber")];

/// Other libraries' metrics that are like one of ours, but may have another value.
const NEAR: &[(&str, &str)] = &[
    ("PRAUC", "average_precision and aucpr interpolate the curve otherwise"),
    ("MultiRMSE", "rmse takes the mean over the targets in place of the sum"),
    ("NormalizedGini", "gini is the same for two classes, and takes amounts as they are"),
    ("RMSPE", "relative_rmse divides by the label itself, however small"),
    ("ZeroOneLoss", "error is the same, unless rows have several labels"),
    ("auc_mu", "auc takes each class against the rest"),
];

/// Metrics that we lack, and ours that puts models in the same order.
const LIKELIHOODS: &[(&str, &str)] = &[
    ("poisson poisson-nloglik", "poisson_deviance"),
    ("gamma gamma-nloglik", "gamma_deviance"),
    ("tweedie tweedie-nloglik Tweedie:variance_power", "tweedie_deviance"),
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
            Self::Ndcg(cutoff) | Self::Map(Some(cutoff)) => cutoff > 0,
            _ => true,
        };
        if in_range { Ok(()) } else { Err(self.bad_argument(self.to_string())) }
    }

    fn with_argument(&self, text: &str) -> Option<Self> {
        let number = |text: &str| text.trim().parse().ok();
        let average = Average::NAMED.iter().find(|(name, _)| *name == plain(text)).map(|it| it.1);
        match self {
            Self::Precision(_) => average.map(Self::Precision),
            Self::Recall(_) => average.map(Self::Recall),
            Self::F1(_) => average.map(Self::F1),
            Self::Map(_) => text.trim().parse().ok().map(|cutoff| Self::Map(Some(cutoff))),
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
            Self::Ndcg(_) | Self::Map(_) => "a whole cut-off from 1 up, such as @10,",
            Self::Precision(_) | Self::Recall(_) | Self::F1(_) => {
                "nothing, or one of @macro, @weighted and @micro,"
            }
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
            Self::Ndcg(cutoff) | Self::Map(Some(cutoff)) => cutoff.to_string(),
            Self::Precision(average) | Self::Recall(average) | Self::F1(average) => {
                match Average::NAMED.iter().find(|(_, it)| it == average) {
                    Some(&(name, _)) => name.to_owned(),
                    None => return formatter.pad(self.stem()),
                }
            }
            _ => return formatter.pad(self.stem()),
        };
        formatter.pad(&format!("{}@{argument}", self.stem()))
    }
}

impl FromStr for Metric {
    type Err = MetricError;

    /// Ignores letter case, spaces, `_` and `-` in the name, and takes other libraries' names too.
    fn from_str(text: &str) -> Result<Self, MetricError> {
        let (stem, argument) = text.split_once(['@', '=']).unzip();
        let stem = plain(stem.unwrap_or(text));
        let ours = |list: &[(&str, &'static str)]| {
            let found = list.iter().find(|(names, _)| names.split(' ').any(|it| plain(it) == stem));
            found.map(|&(_, ours)| ours)
        };
        let lacking = |advice| Err(MetricError::Lacking { name: text.to_owned(), advice });
        if let Some(ours) = ours(LIKELIHOODS) {
            return lacking(format!("{ours} puts models in the same order"));
        }
        if let Some(advice) = ours(NEAR) {
            return lacking(advice.into());
        }
        let ends_with_minus = argument.is_none() && text.trim_end().ends_with('-');
        if ends_with_minus && ["ndcg", "map"].contains(&&*stem) {
            return lacking(format!("a query without a relevant row always scores 1; use {stem}"));
        }
        if text.contains([':', '=']) && ours(OPTIONS).is_none() {
            return lacking(
                "of CatBoost's options, only Quantile:alpha and Huber:delta are taken".into(),
            );
        }
        let stem = match ours(METRICS).or(ours(OPTIONS)) {
            Some(ours) if ours.contains('@') && argument.is_none() => return ours.parse(),
            ours => ours.map_or_else(|| stem.clone(), plain),
        };
        let found = Self::all().into_iter().find(|metric| plain(metric.stem()) == stem);
        let default = found.ok_or_else(|| MetricError::Unknown { name: text.to_owned() })?;
        let Some(argument) = argument else { return Ok(default) };
        let metric = default.with_argument(argument).filter(|metric| metric.check().is_ok());
        metric.ok_or_else(|| default.bad_argument(text.to_owned()))
    }
}

fn plain(name: &str) -> String {
    name.replace([' ', '_', '-'], "").to_lowercase()
}

/// The name of every metric.
pub(super) fn list() -> String {
    Metric::all().iter().map(Metric::stem).collect::<Vec<_>>().join(", ")
}
