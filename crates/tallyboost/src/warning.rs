//! What the user should know when nothing goes wrong.

use std::fmt;

use crate::error::file_name;

/// A remark on work that still went ahead. It prints as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Warning {
    /// A remark on the data in `file`.
    Data { file: String, warning: tables::Warning },
    /// `file` lacks the `column` that weighted the training rows.
    Unweighted { file: String, column: String },
    /// `parameter` was set, but only `objective` uses it.
    Unused { parameter: &'static str, objective: gbm::Objective },
    /// No tree has a split. `explanation` gives the likely cause.
    NoSplits { explanation: String },
    /// `bagging_fraction` was set without `bagging_freq`.
    NoBagging,
    /// The model to continue had this `setting`, but the rows that it set aside cannot be told among these.
    NoneAside { setting: &'static str },
    /// The time limit changed the model.
    TimeLimit,
}

impl Warning {
    pub(crate) fn about(
        table: &tables::Table,
        warnings: impl IntoIterator<Item = tables::Warning>,
    ) -> Vec<Self> {
        Self::in_file(&file_name(table), warnings)
    }

    pub(crate) fn in_file(
        file: &str,
        warnings: impl IntoIterator<Item = tables::Warning>,
    ) -> Vec<Self> {
        warnings.into_iter().map(|warning| Self::Data { file: file.into(), warning }).collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data { file, warning } => write!(f, "{file}: {warning}"),
            Self::Unweighted { file, column } => {
                write!(f, "{file}: there is no weight column {column:?}, so all rows count equally")
            }
            Self::Unused { parameter, objective } => {
                write!(f, "{parameter} has no effect unless the objective is {objective}")
            }
            Self::NoSplits { explanation } => f.write_str(explanation),
            Self::NoBagging => f.write_str(
                "as in LightGBM, bagging_fraction has no effect unless bagging_freq is above 0",
            ),
            Self::NoneAside { setting } => write!(
                f,
                "the model's {setting} is not kept, because the rows that it set aside cannot be \
                 told among these; if it has seen none of them, pass --new-rows"
            ),
            Self::TimeLimit => f.write_str(
                "the time limit cut training short, so this run is not reproducible; to get the same \
                 model again, train with the parameters that it records",
            ),
        }
    }
}
