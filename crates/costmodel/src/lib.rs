//! Chooses the blocking of a GPU convolution with a learned model, as
//! [oneDNN](https://github.com/uxlfoundation/oneDNN) does.
//!
//! A [`CostModel`] predicts the fraction of a device's peak that a kernel reaches. [`Models`] holds
//! one for each kind of layer and device, a [`Ranking`] orders a layer's blockings, and [`train()`]
//! fits a model to measured times.
//!
//! ```
//! use costmodel::Ranking;
//! use hwmodel::{Propagation, conv::Space};
//!
//! let layer = "mb32ic64ih56oc64kh3ph1".parse()?;
//! let space = Space::new("arc-a770".parse()?, &layer, Propagation::Forward, "f16".parse()?)?;
//!
//! // Without a model, the order is that of an analytical estimate.
//! let ranking = Ranking::new(space, None)?;
//! let mine = ranking.place(&"l=ic2kh3kw3 T=oc4ow8 i=mb32ic32oc16".parse()?)?;
//! assert!(mine.score <= ranking.entries()[0].score);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod explain;
mod model;
mod models;
mod rank;
mod train;

pub use error::Error;
pub use explain::{Contribution, Explanation};
pub use model::CostModel;
pub use models::Models;
pub use rank::{RankedBlocking, Ranking};
pub use train::{Measurement, Quality, Regret, TrainOptions, TrainedCostModel, train};
pub use {gbm, hwmodel};
