//! Objectives: each one's loss, and the [`Description`] from which all other code knows it.
//!
//! A new objective is a file with its description and its [`Formula`](formula::Formula), and a line in
//! [`Objective`]. Write the description out in full, so that the compiler asks for every field; only
//! close relatives inherit from each other. Nothing outside this folder asks which objective it has.

mod aft;
mod counts;
mod cox;
mod description;
mod foreign;
mod formula;
mod lambdamart;
mod logistic;
mod loss;
mod model;
mod normal;
mod regression;
mod softmax;

use std::fmt;

#[cfg(feature = "train")]
pub use cox::Hazards;
pub use description::{Description, FirstRound, Hessians, Offsets, Outputs, Rescaling};
pub use foreign::{Alias, ForeignObjective, Library};
pub use loss::{Batch, ByOutput, ClosedForm, Intercept, Loss};
#[cfg(feature = "train")]
pub(crate) use {cox::Timeline, description::LossParams, foreign::MaxDeltaStep};

use metrics::Task;

macro_rules! objectives {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $description:path;)*) => {
        /// A built-in loss.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum Objective {
            $($(#[$doc])* $variant,)*
        }

        impl Objective {
            /// Every objective. Of those that suit some rows, the first is the default.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// Their names, in the same order.
            pub const NAMES: &[&str] = &[$($name),*];

            /// All that there is to know about it.
            pub fn description(self) -> &'static Description {
                match self { $(Self::$variant => &$description,)* }
            }
        }
    };
}

objectives! {
    /// Squared error, for the mean.
    Squared = "squared", regression::SQUARED;
    /// The square of the residual divided by the label, which must not be 0.
    RelativeSquared = "relative_squared", regression::RELATIVE_SQUARED;
    /// Squared error between the logarithms of 1 plus the label and 1 plus the prediction.
    SquaredLog = "squared_log", regression::SQUARED_LOG;
    /// Absolute error, for the median.
    Absolute = "absolute", regression::ABSOLUTE;
    /// Squared error up to `huber_delta`, and linear beyond it.
    Huber = "huber", regression::HUBER;
    /// Pinball loss at each of `quantiles`. The predictions never cross.
    Quantile = "quantile", regression::QUANTILE;
    /// Counts, through a log link.
    Poisson = "poisson", counts::POISSON;
    /// Positive amounts, through a log link.
    Gamma = "gamma", counts::GAMMA;
    /// Amounts that may be 0, through a log link.
    Tweedie = "tweedie", counts::TWEEDIE;
    /// Log loss for two classes, or for probabilities.
    Logistic = "logistic", logistic::LOGISTIC;
    /// Log loss for any number of classes.
    Softmax = "softmax", softmax::SOFTMAX;
    /// LambdaMART, which ranks the rows of each query for NDCG.
    LambdaMart = "lambdamart", lambdamart::LAMBDAMART;
    /// The likelihood of a normal distribution, with the outputs `mean` and `sd`.
    Normal = "normal", normal::NORMAL;
    /// Cox's partial likelihood, for the hazard ratio of an event whose time may be censored.
    Cox = "cox", cox::COX;
    /// Accelerated failure time, for that time itself. It also takes events that lie between two times.
    Aft = "aft", aft::AFT;
}

impl Objective {
    /// The objective that a model records under this name, unless it is imported or a user's own.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|objective| objective.name() == name)
    }

    /// The default objective for a task.
    pub fn for_task(task: Task) -> Self {
        Self::first(|description| description.task == task)
    }

    /// The default objective for numbers, given whether rows have an exposure and quantiles are set.
    pub fn for_regression(has_exposure: bool, has_quantiles: bool) -> Self {
        match (has_exposure, has_quantiles) {
            (true, _) => Self::first(|description| description.offsets == Offsets::Exposure),
            (_, true) => Self::first(|description| description.outputs == Outputs::PerQuantile),
            _ => Self::for_task(Task::Regression),
        }
    }

    /// The default objective for times until an event, given whether each has two bounds.
    pub fn for_survival(has_intervals: bool) -> Self {
        if has_intervals { Self::Aft } else { Self::for_task(Task::Survival) }
    }

    /// The name by which it is chosen, and which a model records.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// What it takes the labels for.
    pub fn task(self) -> Task {
        self.description().task
    }

    fn first(suits: impl Fn(&Description) -> bool) -> Self {
        let found = Self::ALL.iter().find(|objective| suits(objective.description()));
        *found.expect("every task has an objective")
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
