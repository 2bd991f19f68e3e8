//! Measures of how good predictions are, whose bits depend on neither row order nor sharding.
//!
//! A metric that is a weighted mean over rows needs an entry in [`Metric`]'s table and a formula in
//! `row.rs`. Any other also needs its own kind of state in `summary.rs`.

#![forbid(unsafe_code)]

mod auc;
mod class;
mod confusion;
mod error;
mod gini;
mod names;
mod query;
mod r2;
mod row;
mod scored;
mod summary;
mod survival;

use std::ops::Range;

#[cfg(feature = "parallel")]
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use class::{first_largest, most_likely_class};
pub use confusion::Average;
pub use error::MetricError;
pub use scored::Scored;
pub use summary::MetricSummary;
pub use survival::{AftDistribution, CoxTies, EventTime, RiskSets, Survival};

/// The rows that one thread summarises at a time, before it finishes the query that it is in.
const CHUNK_ROWS: usize = 1 << 14;

/// Anything that scores predictions: a [`Metric`], or a user's own.
///
/// ```
/// use metrics::{Measure, MetricError, Scored};
///
/// struct WorstError;
///
/// impl Measure for WorstError {
///     fn name(&self) -> String {
///         "worst_error".into()
///     }
///
///     fn higher_is_better(&self) -> bool {
///         false
///     }
///
///     fn measure(&self, scored: &Scored<'_>) -> Result<f64, MetricError> {
///         let errors = scored.labels().iter().zip(scored.predictions()).map(|(y, p)| (y - p).abs());
///         let reason = "there are no rows".into();
///         errors.reduce(f64::max).ok_or(MetricError::Custom { name: self.name(), reason })
///     }
/// }
///
/// let scored = Scored::new(&[1.0, 2.0], &[2.0, 6.0], 1);
/// let measures: [&dyn Measure; 2] = [&WorstError, &metrics::Metric::Mae];
/// assert_eq!(measures.map(|measure| measure.measure(&scored)), [Ok(4.0), Ok(2.5)]);
/// ```
pub trait Measure: Send + Sync {
    /// The name under which its values are reported.
    fn name(&self) -> String;

    /// Whether a better model scores higher.
    fn higher_is_better(&self) -> bool;

    /// Whether a trainer gives it margins in place of predictions.
    fn takes_margins(&self) -> bool {
        false
    }

    /// The metric that it is, if it is one of ours. Shards can then summarise their own rows.
    fn built_in(&self) -> Option<&Metric> {
        None
    }

    /// Its value on these rows.
    ///
    /// # Errors
    /// If it has none. [`MetricError::Custom`] carries any reason.
    fn measure(&self, scored: &Scored<'_>) -> Result<f64, MetricError>;
}

/// What labels and predictions are taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Numbers.
    Regression,
    /// One of two classes for each label column, with the probability of the second.
    Binary,
    /// One of any number of classes, with the probability of each.
    Multiclass,
    /// Relevance, with scores that order the rows of each query.
    Ranking,
    /// The bounds on the time of an event, with predictions as [`Survival`] describes them.
    Survival,
}

impl Task {
    /// Whether it is a classification.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Binary | Self::Multiclass)
    }
}

macro_rules! metrics {
    ($(
        $(#[$doc:meta])*
        $variant:ident $(($argument:ty = $default:expr))? = $name:literal, $task:ident,
        higher: $higher:literal;
    )*) => {
        /// A weighted measure of predictions against labels. It parses from, and prints as, its name,
        /// with any argument after `@`. Several targets or labels give the mean over the outputs.
        ///
        /// ```
        /// let metric: metrics::Metric = "pinball@0.25".parse()?;
        /// let scored = metrics::Scored::new(&[1.0, 2.0], &[2.0, 6.0], 1).weights(Some(&[2.0, 1.0]));
        /// assert_eq!(metric.evaluate(&scored)?, 1.5);
        /// # Ok::<(), metrics::MetricError>(())
        /// ```
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* $variant $(($argument))?,)*
        }

        impl Metric {
            /// Every metric, with the argument that its bare name stands for.
            pub fn all() -> Vec<Self> {
                vec![$(Self::$variant $(($default))?),*]
            }

            /// Whether a better model scores higher.
            pub fn higher_is_better(&self) -> bool {
                match self { $(Self::$variant { .. } => $higher,)* }
            }

            fn task(&self) -> Task {
                match self { $(Self::$variant { .. } => Task::$task,)* }
            }

            /// The name without its argument.
            fn stem(&self) -> &'static str {
                match self { $(Self::$variant { .. } => $name,)* }
            }
        }
    };
}

metrics! {
    /// `rmse`: the root of the mean squared error.
    Rmse = "rmse", Regression, higher: false;
    /// `mae`: the mean absolute error.
    Mae = "mae", Regression, higher: false;
    /// `mse`: the mean squared error.
    Mse = "mse", Regression, higher: false;
    /// `mape`: the mean absolute error as a fraction of the label. A label of 0 leaves it undefined.
    Mape = "mape", Regression, higher: false;
    /// `floored_mape`: as `mape`, but a label counts as at least 1 in size. It is LightGBM's `mape`.
    FlooredMape = "floored_mape", Regression, higher: false;
    /// `r2`: the share of the labels' variance that is explained, averaged over outputs. Constant
    /// labels leave it undefined.
    R2 = "r2", Regression, higher: true;
    /// `relative_rmse`: the root of the mean square of the error as a fraction of the label. A label of
    /// 0 leaves it undefined.
    RelativeRmse = "relative_rmse", Regression, higher: false;
    /// `huber@1`: the mean of `e² / 2` for errors `e` up to this delta, and of
    /// `delta · (|e| - delta / 2)` beyond.
    Huber(f64 = 1.0) = "huber", Regression, higher: false;
    /// `pinball@0.5`: the mean quantile loss, with one level per output against the row's one label.
    /// Several levels are written `pinball@0.1/0.5/0.9`.
    Pinball(Vec<f64> = vec![0.5]) = "pinball", Regression, higher: false;
    /// `poisson_deviance`: the mean deviance of predicted means, for labels from 0 up.
    PoissonDeviance = "poisson_deviance", Regression, higher: false;
    /// `gamma_deviance`: the mean deviance of predicted means, for labels above 0.
    GammaDeviance = "gamma_deviance", Regression, higher: false;
    /// `total_gamma_deviance`: the sum in place of the mean. It is LightGBM's `gamma_deviance`.
    TotalGammaDeviance = "total_gamma_deviance", Regression, higher: false;
    /// `tweedie_deviance@1.5`: the mean deviance of predicted means, for labels from 0 up and a power
    /// above 1 and below 2.
    TweedieDeviance(f64 = 1.5) = "tweedie_deviance", Regression, higher: false;
    /// `rmsle`: the root of the mean squared error of `ln(1 + x)`, for labels and predictions above -1.
    Rmsle = "rmsle", Regression, higher: false;
    /// `msle`: the same without the root.
    Msle = "msle", Regression, higher: false;
    /// `normal_nll`: the mean negative log likelihood of the labels under normal distributions. It and the
    /// next two need [`Scored::with_sd`].
    NormalNll = "normal_nll", Regression, higher: false;
    /// `standardised_rmse`: the root of the mean square of the error as a multiple of `sd`. It is 1 where
    /// `sd` has the right size, and more where that is too small.
    StandardisedRmse = "standardised_rmse", Regression, higher: false;
    /// `sd_weighted_rmse`: `standardised_rmse` times the geometric mean of `sd`, which is `rmse` if all
    /// rows have the same. It orders models as `normal_nll` would if each had the best factor on its `sd`.
    SdWeightedRmse = "sd_weighted_rmse", Regression, higher: false;
    /// `gini`: the area between the diagonal and the Lorenz curve of the labels in the order of the
    /// predictions, as a share of that in their own order. With classes it is `2·auc - 1`. Constant labels
    /// leave it undefined.
    Gini = "gini", Regression, higher: true;
    /// `logloss`: the mean of `-ln p` for the true class, with `p` at least 1e-15. Where each output has
    /// its own label, that may be any probability.
    LogLoss = "logloss", Multiclass, higher: false;
    /// `accuracy`: the share of rows whose [`most_likely_class`] is right.
    Accuracy = "accuracy", Multiclass, higher: true;
    /// `error`: the share of rows where it is wrong.
    Error = "error", Multiclass, higher: false;
    /// `balanced_accuracy`: the mean recall of the classes that have rows.
    BalancedAccuracy = "balanced_accuracy", Multiclass, higher: true;
    /// `precision`: of the rows that are taken for a class, the share that are of it, or 0 if there are
    /// none. Another [`Average`] is written as in `precision@weighted`.
    Precision(Average = Average::Usual) = "precision", Multiclass, higher: true;
    /// `recall`: of a class's rows, the share that are taken for it, or 0 if there are none.
    Recall(Average = Average::Usual) = "recall", Multiclass, higher: true;
    /// `f1`: the harmonic mean of a class's precision and recall.
    F1(Average = Average::Usual) = "f1", Multiclass, higher: true;
    /// `mcc`: Matthews' correlation between the labels and the likeliest classes, or 0 if either is constant.
    Mcc = "mcc", Multiclass, higher: true;
    /// `auc`: the area under the ROC curve, where a tie counts half. With several classes, the mean of
    /// each against the rest. A class without rows leaves it undefined. Margins serve as predictions.
    Auc = "auc", Multiclass, higher: true;
    /// `weighted_auc`: as `auc`, but each of several classes counts by its weight. It is XGBoost's `auc`.
    WeightedAuc = "weighted_auc", Multiclass, higher: true;
    /// `average_precision`: the mean, over a class's rows, of the precision among the rows that score
    /// at least as high. Classes and margins are treated as in [`Metric::Auc`].
    AveragePrecision = "average_precision", Multiclass, higher: true;
    /// `aucpr`: the area under the curve of precision against recall, along which hits and misses grow
    /// in step between two scores. It is XGBoost's. Classes are treated as in [`Metric::Auc`].
    Aucpr = "aucpr", Multiclass, higher: true;
    /// `ndcg@10`: the gain `2^label - 1` of each query's top rows, discounted by `log2(1 + rank)`, as a
    /// share of the best possible. Tied rows each have their mean gain, and a query without a relevant
    /// row scores 1. A query weighs the mean weight of its rows, of which those of weight 0 are left
    /// out. It needs [`Scored::groups`].
    Ndcg(usize = 10) = "ndcg", Ranking, higher: true;
    /// `map`, or `map@10` for the top rows: the sum of the precisions at a query's rows with a label above
    /// 0.5, as a share of the best possible. A tie counts by the mean over its orders. Queries are treated
    /// as in [`Metric::Ndcg`].
    Map(Option<usize> = None) = "map", Ranking, higher: true;
    /// `concordance`: Harrell's share of the pairs of rows with a known order of events that the model puts
    /// in that order, where a tie counts half. A pair has the product of its weights.
    Concordance = "concordance", Survival, higher: true;
    /// `cox_nloglik`: the negative log partial likelihood of a Cox model, per event.
    CoxNloglik = "cox_nloglik", Survival, higher: false;
    /// `aft_nloglik`: the mean negative log likelihood of an accelerated failure time model.
    AftNloglik = "aft_nloglik", Survival, higher: false;
}

impl Metric {
    /// Whether it takes classes and their probabilities, rather than numbers.
    pub fn is_for_classes(&self) -> bool {
        self.task().has_classes()
    }

    /// Whether it takes the order of all rows' scores, so that its summary holds every one.
    pub fn sorts_scores(&self) -> bool {
        matches!(self, Self::Auc | Self::WeightedAuc | Self::AveragePrecision | Self::Aucpr)
            || *self == Self::Gini
            || *self == Self::Concordance
    }

    /// The memory of its summary per row and output, in units of that of AUC.
    pub fn sorting_cost(&self) -> usize {
        if *self == Self::Concordance {
            return 4;
        }
        usize::from(self.sorts_scores()) + usize::from(*self == Self::Gini)
    }

    /// Whether it needs [`Scored::with_sd`].
    pub fn is_for_distributions(&self) -> bool {
        matches!(self, Self::NormalNll | Self::StandardisedRmse | Self::SdWeightedRmse)
    }

    /// The metric by which a search compares models in place of this one. A likelihood has no 0 for its
    /// gains to be shares of, and would blame a model for a factor on `sd` that is measured later.
    #[must_use]
    pub fn for_search(self) -> Self {
        if self == Self::NormalNll { Self::SdWeightedRmse } else { self }
    }

    /// Whether it needs [`Scored::survival`].
    pub fn is_for_survival(&self) -> bool {
        self.task() == Task::Survival
    }

    /// Whether it needs [`Scored::groups`].
    pub fn is_for_queries(&self) -> bool {
        self.task() == Task::Ranking
    }

    /// The metric's value on these rows.
    ///
    /// # Errors
    /// As [`Metric::summarise`] and [`MetricSummary::value`].
    pub fn evaluate(&self, scored: &Scored<'_>) -> Result<f64, MetricError> {
        self.summarise(scored)?.value()
    }

    /// A summary of these rows, to merge with those of other rows. Each query must lie whole in one
    /// summary. Large inputs use the threads of the caller's rayon pool.
    ///
    /// # Errors
    /// If the argument is out of range, the lengths do not agree, a query's rows are not adjacent, or a
    /// label, weight or prediction is not one that the metric takes.
    pub fn summarise(&self, scored: &Scored<'_>) -> Result<MetricSummary, MetricError> {
        self.check()?;
        let labels_per_row = scored.check_shape(self)?;
        let summarise = |rows| MetricSummary::of(self, scored, labels_per_row, rows);
        if scored.rows() <= CHUNK_ROWS {
            return summarise(0..scored.rows());
        }
        #[cfg(feature = "parallel")]
        let chunks = self.chunks(scored).into_par_iter();
        #[cfg(not(feature = "parallel"))]
        let chunks = self.chunks(scored).into_iter();
        // Errors are taken in order, so that the first bad row is the one reported.
        let parts: Vec<_> = chunks.map(summarise).collect();
        let mut total = summarise(0..0)?;
        parts.into_iter().try_for_each(|part| total.merge(&part?))?;
        Ok(total)
    }

    fn chunks(&self, scored: &Scored<'_>) -> Vec<Range<usize>> {
        let (rows, mut chunks, mut start) = (scored.rows(), Vec::new(), 0);
        while start < rows {
            let mut end = rows.min(start + CHUNK_ROWS);
            if self.is_for_queries() {
                end = scored.queries(end - 1..rows).next().map_or(end, |query| query.end);
            }
            chunks.push(start..end);
            start = end;
        }
        chunks
    }
}

impl Measure for Metric {
    fn name(&self) -> String {
        self.to_string()
    }

    fn higher_is_better(&self) -> bool {
        Self::higher_is_better(self)
    }

    fn built_in(&self) -> Option<&Metric> {
        Some(self)
    }

    fn measure(&self, scored: &Scored<'_>) -> Result<f64, MetricError> {
        self.evaluate(scored)
    }
}
