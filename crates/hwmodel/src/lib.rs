//! How convolution and pooling kernels are laid out on Intel GPUs, worked out without a GPU.
//!
//! The rules and the text formats are those of [oneDNN](https://github.com/uxlfoundation/oneDNN)
//! 3.12.2. Nothing here is a measured time.
//!
//! - [`ConvProblem`] and [`PoolProblem`] read benchdnn's descriptors, and [`parse_list`] its layer
//!   lists.
//! - [`Device`] and [`TypeConfig`] say where and in which types a layer runs.
//! - [`conv`] maps a convolution to a batched matrix product, lists its blockings and computes the
//!   19 features that a learned cost model reads.
//! - [`pool`] computes the grids of a forward pooling kernel.
//!
//! ```
//! use hwmodel::conv::Space;
//! use hwmodel::{ConvProblem, Propagation};
//!
//! let layer: ConvProblem = "mb32ic64ih56oc64kh3ph1".parse()?;
//! let space = Space::new("arc-a770".parse()?, &layer, Propagation::Forward, "f16".parse()?)?;
//!
//! let mine = "l=ic2kh3kw3 T=oc4ow8 i=mb32ic32oc16".parse()?;
//! space.check(&mine)?;
//! assert!(space.candidates()?.contains(&mine));
//! assert_eq!(space.analyze(&mine)?.occupancy.threads, 56 * 56 * 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Input past one of the [`limits`] is an [`Error`]; within them no arithmetic overflows.

#![forbid(unsafe_code)]

#[macro_use]
mod names;

mod arith;
pub mod conv;
mod descriptor;
mod device;
mod error;
mod pairs;
pub mod pool;
mod row;
mod types;

pub use descriptor::{Axis, ConvProblem, Label, PoolProblem, parse_list};
pub use device::{Arch, Device, PARTS, Part};
pub use error::Error;
pub use types::{DataType, Propagation, TypeClass, TypeConfig};

/// The largest inputs that are accepted.
pub mod limits {
    /// Bytes in a descriptor, a tile or a list of post-ops.
    pub const MAX_TEXT: usize = 4096;
    /// A number in a descriptor, written or derived.
    pub const MAX_SIZE: u32 = 1 << 24;
    /// A number in a shape or a tile, where three axes may have merged into one.
    pub const MAX_EXTENT: u32 = 1 << 31;
    /// Multiply-adds in a convolution, padding included.
    pub const MAX_CONV_VOLUME: u64 = 1 << 60;
    /// Outputs of a pooling layer, layout padding included.
    pub const MAX_POOL_VOLUME: u64 = 1 << 48;
    /// Blockings of one layer.
    pub const MAX_CANDIDATES: usize = 500_000;
    /// Convolutions in a list, once for each value of its flags.
    pub const MAX_CASES: usize = 100_000;
    /// Execution units in a device.
    pub const MAX_EUS: u32 = 1 << 16;
}
