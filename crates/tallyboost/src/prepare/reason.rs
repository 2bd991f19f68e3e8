//! Why an objective was chosen for a recipe that names none.

use messages::{Message, Opt, ToMessage, message};

/// What in the recipe or the target decided the objective. Its message can follow "because".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ObjectiveReason {
    /// There is a column of events.
    Events,
    /// There is an exposure.
    Exposure,
    /// The rows are grouped into queries.
    Queries,
    /// Quantiles are set.
    Quantiles,
    /// There are several targets, all true or false.
    Flags,
    /// The target, or each of several, is a number.
    Numbers,
    /// The target has this many classes.
    Classes(usize),
    /// The target has so few whole numbers that they were taken for classes, which is a guess.
    FewWholeNumbers(usize),
    /// The target has this many whole numbers, which could also be classes.
    WholeNumbers(usize),
}

impl ToMessage for ObjectiveReason {
    fn to_message(&self) -> Message {
        let because = |fact: &str| message!("{fact}; {} chooses another", Opt::Objective);
        match self {
            Self::Events => because("there is a column of events"),
            Self::Exposure => because("there is an exposure"),
            Self::Queries => because("the rows are grouped into queries"),
            Self::Quantiles => because("quantiles are set"),
            Self::Flags => because("every target is true or false"),
            Self::Numbers => because("the target is a number"),
            Self::Classes(count) => because(&format!("the target has {count} classes")),
            Self::FewWholeNumbers(count) => message!(
                "the target has only {count} different whole numbers; \
                 if they are amounts or counts, pass {} or poisson",
                Opt::Objective.with("squared")
            ),
            Self::WholeNumbers(count) => message!(
                "the target has {count} different whole numbers; if they are classes, pass {}",
                Opt::Objective.with("softmax")
            ),
        }
    }
}
