//! What the user should know when nothing goes wrong.

use std::fmt;

use messages::{Message, Opt, ToMessage, message};
use tables::{Table, Warnings};

/// A doubt about work that still went ahead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Warning {
    /// About the data in `file`.
    Data { file: String, warning: tables::Warning },
    /// `file` lacks the `column` that weighted the training rows.
    Unweighted { file: String, column: String },
    /// `parameter` was set, but only `objective` uses it.
    Unused { parameter: &'static str, objective: gbm::Objective },
    /// No tree has a split. `explanation` gives the likely cause.
    NoSplits { explanation: String },
    /// The GPU called `name` is a program on the CPU.
    SoftwareGpu { name: String },
    /// `bagging_fraction` was set without `bagging_freq`.
    NoBagging,
    /// The model to continue had this `setting`, but the rows that it set aside cannot be told among these.
    NoneAside { setting: &'static str },
    /// `column` names the rows, and is ignored.
    IdLeftOut { column: String, is_text: bool },
    /// The rows that are set aside are the latest in `column`, which the user did not name.
    LatestAside { column: String },
    /// Training was to stop early, but every validation set holds training rows.
    NothingToStopOn,
    /// The time limit changed the model.
    TimeLimit,
}

impl Warning {
    pub(crate) fn about(table: &Table, warnings: Warnings) -> Vec<Self> {
        Self::in_file(table.name(), warnings)
    }

    /// The sentence without the file's path, which a page should not give away.
    pub(crate) fn for_page(&self) -> String {
        match self {
            Self::Data { warning, .. } => warning.to_string(),
            Self::Unweighted { column, .. } => {
                format!("there is no weight column {column:?}, so all rows count equally")
            }
            other => other.to_string(),
        }
    }

    pub(crate) fn in_file(file: &str, warnings: Warnings) -> Vec<Self> {
        warnings.into_iter().map(|warning| Self::Data { file: file.into(), warning }).collect()
    }
}

impl ToMessage for Warning {
    fn to_message(&self) -> Message {
        match self {
            Self::Data { file, warning } => message!("{file}: {}", warning),
            Self::Unweighted { file, column } => {
                message!("{file}: there is no weight column {column:?}, so all rows count equally")
            }
            Self::Unused { parameter, objective } => {
                message!("{parameter} has no effect unless the objective is {objective}")
            }
            Self::NoSplits { explanation } => explanation.to_message(),
            Self::SoftwareGpu { name } => message!(
                "the GPU {name} is software on the CPU; {} trains the same model far sooner",
                Opt::Device.with("cpu".to_owned())
            ),
            Self::NoBagging => message!(
                "as in LightGBM, bagging_fraction has no effect unless bagging_freq is above 0"
            ),
            Self::NoneAside { setting } => message!(
                "the model's {setting} is not kept, because the rows that it set aside cannot be \
                 told among these; if it has seen none of them, pass {}",
                Opt::NewRows
            ),
            Self::IdLeftOut { column, is_text: true } => message!(
                "column {column:?} is left out, as it looks like an ID, which does not help on new \
                 rows; {} keeps it, {} learns from its words, and {} saves reading it",
                Opt::Categorical.with(column),
                Opt::Text.with(column),
                Opt::Drop.with(column)
            ),
            Self::IdLeftOut { column, is_text: false } => message!(
                "column {column:?} is left out, as it looks like an ID, which does not help on new \
                 rows; {} keeps it, and {} saves reading it",
                Opt::Numeric.with(column),
                Opt::Drop.with(column)
            ),
            Self::LatestAside { column } => message!(
                "the rows that are set aside are the latest in {column:?}; to say so pass {}, and to \
                 draw them at random {}",
                Opt::TimeBy.with(column),
                Opt::TimeBy.with("")
            ),
            Self::NothingToStopOn => message!(
                "training does not stop early, since every validation set holds training rows; give \
                 one that it has not seen, or pass {}",
                Opt::Holdout.with(0.2)
            ),
            Self::TimeLimit => message!(
                "the time limit cut training short, so this run is not reproducible; to get the same \
                 model again, train with the parameters that it records"
            ),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(f)
    }
}
