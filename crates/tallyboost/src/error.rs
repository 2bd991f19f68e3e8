//! What can go wrong.

use std::path::PathBuf;

use messages::{Message, Opt, ToMessage, message};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table cannot become a model, or a model cannot be applied. A front end spells the options in
/// [`to_message`](ToMessage::to_message) its own way.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    /// An option's value is out of range, or cannot be read.
    #[error("{0}")]
    InvalidOption(Message),
    /// The work needs an option that was not given.
    #[error("{0}")]
    MissingOption(Message),
    /// An option contradicts another, the data or the model.
    #[error("{0}")]
    Conflict(Message),
    /// What was asked for cannot be done with this kind of input, or on this system.
    #[error("{0}")]
    Unsupported(Message),
    /// The rows are at fault as a whole. [`Error::Table`] has the faults that have a place in a file.
    #[error("{0}")]
    Data(Message),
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
    #[error("{}", self.to_message())]
    MemoryLimit { limit: u64, least: u64, cause: Option<Message> },
    /// `what` takes `bytes` or more, and `bound` leaves the process only `room`.
    #[error("{}", self.to_message())]
    OutOfMemory { what: Message, bytes: u64, room: u64, bound: &'static str },
    #[error("{}", self.to_message())]
    Spill { folder: PathBuf, cause: std::io::Error },
    /// What a [`Cluster`](crate::shards::Cluster) reports after it has replaced a worker.
    #[error("a worker was lost")]
    Lost,
    /// A cluster failed for good.
    #[error("{0}")]
    Cluster(String),
    /// The GPU cannot be opened, cannot hold the rows, or has failed.
    #[error("{}", self.to_message())]
    Device(String),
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
    pub fn least_memory_limit(&self) -> Option<String> {
        if let Self::MemoryLimit { least, .. } = self { Some(megabytes(*least)) } else { None }
    }
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::InvalidOption(message)
            | Self::MissingOption(message)
            | Self::Conflict(message)
            | Self::Unsupported(message)
            | Self::Data(message) => message.clone(),
            Self::MemoryLimit { limit, least, cause } => message!(
                "{} is too low for {}; the least that works is {}",
                Opt::MemoryLimit.with(megabytes(*limit)),
                cause.clone().unwrap_or("this data and these settings".into()),
                megabytes(*least)
            ),
            Self::OutOfMemory { what, bytes, room, bound } => message!(
                "there is not enough memory for {}: that takes {} or more, and {bound} leaves {}",
                what,
                megabytes(*bytes),
                megabytes(*room)
            ),
            Self::Spill { folder, cause } => message!(
                "cannot keep temporary data in {}: {cause}; make room there, or name another folder with {}",
                folder.display(),
                Opt::TempDir
            ),
            Self::Device(fault) => {
                message!("{fault}; {} trains the same model", Opt::Device.with("cpu".to_owned()))
            }
            Self::Table(error) => error.to_message(),
            without_options => without_options.to_string().into(),
        }
    }
}

impl From<gbm::TrainError> for Error {
    fn from(error: gbm::TrainError) -> Self {
        match error {
            gbm::TrainError::Lost => Self::Lost,
            gbm::TrainError::Stopped => Self::Interrupted,
            #[cfg(feature = "gpu")]
            gbm::TrainError::Backend(cause) if cause.is::<gpu::GpuError>() => {
                Self::Device(cause.to_string())
            }
            gbm::TrainError::Backend(cause) => {
                cause.downcast().map_or_else(|other| Self::Cluster(other.to_string()), |own| *own)
            }
            gbm::TrainError::Metric(cause) => Self::Metric(cause),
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

/// Returns an [`Error`] of the named kind unless the condition holds. The rest is as in [`message!`].
macro_rules! ensure {
    ($holds:expr, $kind:ident, $($message:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::$kind(messages::message!($($message)+)));
        }
    }};
}
pub(crate) use ensure;
