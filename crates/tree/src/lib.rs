//! Grows one decision tree from gradient histograms.
//!
//! A [`Grower`] takes a gradient and a Hessian per row and minimises their penalised second-order
//! objective. It knows nothing of losses or boosting, and reaches rows only through a [`Shard`].
//!
//! ```
//! use ghist::{BinIndex, Cuts, Features, Schema};
//! use tree::{Draws, GrowParams, Grower};
//!
//! let features = [Features::row_major(&[1.0, 2.0, 3.0, 4.0], 1)?];
//! let index = BinIndex::new(&features[0], &Cuts::fit(&Schema::numeric(1), &features, 256)?)?;
//! let (grads, hessians) = ([3.0, 3.0, -6.0, -6.0], [1.0; 4]);
//!
//! let mut grower = Grower::new(index.layout(), GrowParams::default());
//! let tree = grower.fit(&index, &grads, &hessians, Draws::new(0))?;
//! assert_eq!([tree.nodes()[1].weight, tree.nodes()[2].weight], [-2.0, 4.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod grow;
mod node;
mod params;
mod partition;
mod rows;
mod split;

pub use error::GrowError;
pub use exact::Draws;
pub use grow::Grower;
pub use node::{Node, NodeId, Rule, Split, Test, Tree};
pub use params::{GrowParams, Monotone, Policy};
pub use rows::{Histograms, MemoryShard, Route, Shard, Workspace};
