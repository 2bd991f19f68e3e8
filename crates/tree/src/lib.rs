//! Grows one decision tree from gradient histograms.
//!
//! A [`DecisionTree`] is fitted to raw columns, applied to raw values, and saved with serde. This crate
//! re-exports all that it takes, so it is the only one of the family to depend on.
//!
//! ```
//! use tree::{Categories, Column, DecisionTree, Features, Field, FitOptions, Kind, Schema};
//!
//! let towns = Categories::Text(vec!["Bodø".into(), "Oslo".into()]);
//! let schema =
//!     Schema::new(vec![Field::new("area", Kind::Number), Field::new("town", Kind::Category(towns))]);
//! // NaN is missing, and a category is its position in the list.
//! let (area, town) = ([50.0, 80.0, 50.0, 80.0, f64::NAN], [1u8, 1, 0, 0, 0]);
//! let features = Features::new(5, vec![Column::new(&area), Column::new(&town)], None)?;
//! let prices = [400.0, 650.0, 200.0, 330.0, 270.0];
//!
//! let tree = DecisionTree::fit(&schema, &features, &prices, &FitOptions::default())?;
//! assert_eq!(tree.predict(&features)?, prices);
//!
//! let saved = postcard::to_stdvec(&tree)?;
//! let tree: DecisionTree = postcard::from_bytes(&saved)?;
//! assert_eq!(tree.predict_row(&[95.0, 1.0])?, 650.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | fit one tree to labels or to gradients | [`DecisionTree`] |
//! | grow many trees on rows that are binned once | [`Grower::fit`], then [`DecisionTree::new`] |
//! | grow on rows that are elsewhere, such as on a device | [`TreeRows`] and [`Grower::grow`] |
//!
//! A tree minimises the penalised second-order objective of a gradient and a Hessian per row. Nothing
//! here knows of losses or boosting.

#![forbid(unsafe_code)]

mod decision;
mod error;
mod grow;
mod node;
mod params;
mod partition;
mod rows;
mod split;

pub use decision::{Condition, DecisionTree, FitOptions, ValueRule};
pub use error::{Error, GrowError};
pub use grow::{Grower, HostSearch, Phase};
pub use node::{LeftBins, Node, NodeId, Rule, Split, Tree};
pub use params::{GrowParams, Monotone, Policy};
pub use rows::{
    CellType, Histograms, MemoryRows, NodeSplit, SummedHistograms, TreeRows, Workspace,
    WorkspaceAccess,
};
pub use split::{Bounds, Candidate, Criterion, RowStats, SearchNode, SplitRequest};

pub use exact::{Draws, SimdLevel};
pub use ghist::{
    Absent, BinIndex, Categories, Column, Csr, CutError, Cuts, Features, Field, Kind, Layout,
    Schema, ViewError,
};
pub use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Scratch, Sums, Wide};
pub use {ghist, hist_kernels};
