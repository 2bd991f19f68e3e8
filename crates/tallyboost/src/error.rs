//! What can go wrong.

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
    /// `least` bytes would do. `cause` is what takes most of them, if one thing does.
    #[error(
        "--memory-limit {} is too low for {}; the least that works is {}",
        megabytes(*limit), cause.as_deref().unwrap_or("this data and these settings"), megabytes(*least)
    )]
    MemoryLimit { limit: u64, least: u64, cause: Option<String> },
    /// `what` takes `bytes` or more, and `bound` leaves the process only `room`.
    #[error(
        "there is not enough memory for {what}: that takes {} or more, and {bound} leaves {}",
        megabytes(*bytes), megabytes(*room)
    )]
    OutOfMemory { what: String, bytes: u64, room: u64, bound: &'static str },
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

impl Error {
    /// The memory limit that it advises, as [`StorageOptions`](crate::StorageOptions) reads it.
    #[doc(hidden)]
    pub fn least_memory_limit(&self) -> Option<String> {
        if let Self::MemoryLimit { least, .. } = self { Some(megabytes(*least)) } else { None }
    }
}

impl From<gbm::TrainError> for Error {
    fn from(error: gbm::TrainError) -> Self {
        match error {
            gbm::TrainError::Lost => Self::Lost,
            gbm::TrainError::Stopped => Self::Interrupted,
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

pub(crate) fn file_name(table: &tables::Table) -> String {
    table.name().into()
}
