//! Trains on a GPU, to the same model bytes as on the CPU.
//!
//! The kernels use only integers, in which they also do IEEE 754's 64-bit arithmetic, so no shader
//! compiler can change a result. They run on Vulkan and Metal, through wgpu.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//! use gbm::ghist::{Features, Schema};
//! use gbm::{Dataset, Examples, Params, Trainer};
//!
//! let examples = Examples::new(Features::row_major(&[1.0, 2.0, 3.0, 4.0], 1)?, &[0.0, 0.0, 5.0, 5.0]);
//! let dataset = gpu::Gpu::open(0)?.holding(Dataset::new(Schema::numeric(1), &[examples], 256)?);
//! let model = Trainer::new(&dataset, &Params::default())?.run(|_| ControlFlow::Continue(()))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod backend;
mod bins;
mod check;
mod device;
mod error;
mod handle;
mod kernels;
mod resident;
mod rows;
mod stream;
#[cfg(test)]
mod tests;

pub use error::GpuError;
pub use handle::{Gpu, Traffic};
