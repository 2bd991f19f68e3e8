//! Convolutions as blocked matrix products.
//!
//! A layer's [`Shape`] maps to a batch of matrix products ([`Bmnk`]), and a [`Blocking`] splits
//! each dimension between loops, threads and registers. A [`Space`] lists and checks the blockings
//! of a layer on a device. A [`Kernel`] is one blocking with all that a cost model knows of its
//! setting, and its [`Analysis`] holds the model's features.

mod analysis;
mod columns;
mod enumerate;
mod estimate;
mod factors;
mod hardware;
mod legal;
mod shape;
mod space;
mod tile;
mod tuned;

pub use analysis::{Analysis, FEATURE_NAMES, Kernel, Occupancy};
pub use hardware::{Family, Fma, Hardware, ModelKind};
pub use legal::{Illegal, Registers};
pub use shape::{Bmnk, Shape};
pub use space::{Ranked, Space};
pub use tile::{Blocking, Dim, Tile};
pub use tuned::{TunedBlocking, TypePattern};
