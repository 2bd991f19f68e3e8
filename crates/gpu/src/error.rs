//! Why a GPU cannot train.

use gbm::TrainError;

/// A fault of the device. Training gives it inside [`TrainError::Backend`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum GpuError {
    #[error("no GPU was found; install its Vulkan driver")]
    NoAdapter,
    #[error("there is no GPU {number}; counting from 0, there are {}", found.join(", "))]
    NoSuchAdapter { number: usize, found: Vec<String> },
    #[error("the GPU {name} lacks {feature}")]
    Lacking { name: String, feature: &'static str },
    #[error("the GPU has too little memory for these rows; use fewer rows, features or bins")]
    OutOfMemory,
    #[error("the GPU cannot take {0}")]
    TooLarge(String),
    #[error("the GPU was lost, as when its driver is reset: {0}")]
    Lost(String),
    #[error("the GPU computes {0} otherwise than the CPU; update its driver")]
    Wrong(&'static str),
    #[error("the GPU's driver failed: {0}")]
    Driver(String),
}

impl From<GpuError> for TrainError {
    fn from(error: GpuError) -> Self {
        Self::Backend(Box::new(error))
    }
}

pub(crate) type Result<T, E = GpuError> = std::result::Result<T, E>;
