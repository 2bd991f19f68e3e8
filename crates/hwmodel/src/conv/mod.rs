//! Convolutions as blocked matrix products.
//!
//! A layer's [`Shape`] maps to a batch of matrix products ([`Bmnk`]), and a [`Blocking`] splits
//! each dimension between loops, threads and registers. A [`Space`] lists and checks the blockings
//! of a layer on a device. A [`Kernel`] is one blocking with all that a cost model knows of its
//! setting, and its [`Analysis`] holds the model's features.
//!
//! For tuning, a [`Case`] comes from benchdnn's flags, a [`Log`] holds the times that it printed, and
//! a [`LookupTable`] gives the fastest blockings back to oneDNN.

mod analysis;
mod benchdnn;
mod columns;
mod config;
mod enumerate;
mod estimate;
mod factors;
mod hardware;
mod layout;
mod legal;
mod lookup;
mod scheme;
mod shape;
mod space;
mod tensors;
mod tile;
mod timing;
mod tuned;

pub use analysis::{Analysis, FEATURE_NAMES, Kernel, Occupancy};
pub use benchdnn::Case;
pub use config::Config;
pub use hardware::{Family, Fma, Hardware, ModelKind};
pub use layout::{Layout, Layouts};
pub use legal::{Illegal, Registers};
pub use lookup::LookupTable;
pub use shape::{Bmnk, Shape};
pub use space::{Ranked, Space};
pub use tile::{Blocking, Dim, Tile};
pub use timing::{Log, TimedOn, Timing};
pub use tuned::{TunedBlocking, TypePattern};
