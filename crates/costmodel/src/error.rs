//! What can go wrong.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a model cannot be loaded, applied or trained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("cannot load {}: {problem}", path.display())]
    Load { path: PathBuf, problem: String },
    #[error("the blocking is illegal: {0}")]
    Illegal(hwmodel::conv::Illegal),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Layer(#[from] hwmodel::Error),
    #[error(transparent)]
    Model(#[from] gbm::ModelError),
    #[error(transparent)]
    Train(#[from] gbm::TrainError),
}

impl Error {
    pub(crate) fn load(path: &Path, problem: impl Display) -> Self {
        Self::Load { path: path.into(), problem: problem.to_string() }
    }

    pub(crate) fn invalid(problem: impl Display) -> Self {
        Self::Invalid(problem.to_string())
    }
}

pub(crate) fn ensure(condition: bool, problem: impl Display) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::invalid(problem)) }
}
