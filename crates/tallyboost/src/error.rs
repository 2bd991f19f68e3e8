//! What can go wrong, and what the user should know when nothing does.

use std::fmt;
use std::path::PathBuf;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table cannot become a model, or a model cannot be applied. Messages name each option by its
/// command-line flag.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    /// The options contradict each other or the data.
    #[error("{0}")]
    Options(String),
    #[error("{}: {cause}", path.display())]
    Load { path: PathBuf, cause: gbm::FileError },
    #[error("{}: {cause}", path.display())]
    Import { path: PathBuf, cause: interop::ImportError },
    #[error(
        "{}: this is not a Tallyboost model, nor XGBoost's JSON or UBJSON or LightGBM's text; \
         for a pickle or an older format, write one of those with the library's save_model",
        path.display()
    )]
    NotAModel { path: PathBuf },
    #[error(transparent)]
    Export(#[from] interop::ExportError),
    #[error(transparent)]
    Explain(#[from] gbm::ExplainError),
    #[error("interrupted")]
    Interrupted,
    /// `least` bytes would do.
    #[error(
        "--memory-limit {} is too low for this data and these settings; the least that works is {}",
        megabytes(*limit), megabytes(*least)
    )]
    MemoryLimit { limit: u64, least: u64 },
    #[error(
        "cannot keep temporary data in {}: {cause}; make room there, or name another folder with --temp-dir",
        folder.display()
    )]
    Spill { folder: PathBuf, cause: std::io::Error },
    /// What a [`Cluster`](crate::shards::Cluster) reports after it has replaced a worker.
    #[error("a worker was lost")]
    Lost,
    /// A cluster failed for good.
    #[error("{0}")]
    Cluster(String),
    #[error("cannot start the threads: {0}")]
    Threads(String),
    #[error(transparent)]
    Table(#[from] tables::Error),
    #[error(transparent)]
    Param(#[from] gbm::ParamError),
    #[error(transparent)]
    Metric(#[from] gbm::MetricError),
    #[error(transparent)]
    Train(gbm::TrainError),
    #[error(transparent)]
    Predict(#[from] gbm::PredictError),
    #[error(transparent)]
    File(#[from] gbm::FileError),
    #[error(transparent)]
    View(#[from] ghist::ViewError),
}

impl From<gbm::TrainError> for Error {
    fn from(error: gbm::TrainError) -> Self {
        match error {
            gbm::TrainError::Lost => Self::Lost,
            gbm::TrainError::Link(cause) => {
                cause.downcast().map_or_else(|other| Self::Cluster(other.to_string()), |own| *own)
            }
            other => Self::Train(other),
        }
    }
}

pub(crate) fn megabytes(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{bytes}B"),
        _ => format!("{}MB", bytes.div_ceil(1_000_000)),
    }
}

pub(crate) fn ensure(holds: bool, problem: impl ToString) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Options(problem.to_string())) }
}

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
    /// The model to continue already has all its `rounds`.
    NothingToAdd { rounds: usize },
    /// The time limit changed the model.
    TimeLimit,
    /// The process took `peak` bytes, which is more than its memory limit.
    OverMemory { peak: u64 },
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

pub(crate) fn file_name(table: &tables::Table) -> String {
    table.locate(0).file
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
            Self::TimeLimit => f.write_str(
                "the time limit cut training short, so this run is not reproducible; \
                 the parameters that the model records are",
            ),
            Self::OverMemory { peak } => write!(
                f,
                "the process grew to {}, past --memory-limit, with no rows left to move to disk; \
                 fewer rounds or leaves make the model smaller",
                megabytes(*peak)
            ),
            Self::NothingToAdd { rounds } => write!(
                f,
                "the model already has {rounds} rounds; --rounds counts those, so raise it to add more"
            ),
        }
    }
}
