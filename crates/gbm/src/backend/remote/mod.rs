//! The back end whose shards are out of reach: on disk, or in other processes.
//!
//! It sends each [`Request`] through a [`Link`], which has every [`Shard`] answer it and merges the
//! [`Reply`]s. Both are plain data for serde. The model is the one that memory gives.
//!
//! ```
//! use std::sync::{Arc, Mutex};
//! use gbm::backend::remote::{Link, Placement, Remote, Reply, Request, Shard};
//! use gbm::{Dataset, Examples, Params, TrainError, Trainer};
//! use ghist::{Cuts, Features, Schema};
//!
//! struct Nearby(Mutex<Shard>);
//!
//! impl Link for Nearby {
//!     fn ask(&self, request: &Request) -> Result<Reply, TrainError> {
//!         let mut reply = Reply::default();
//!         self.0.lock().unwrap().answer(request, None, &mut reply).map(|()| reply)
//!     }
//! }
//!
//! let (xs, schema, params) = ([1.0, 4.0, 2.0, 8.0, 5.0], Schema::numeric(1), Params::default());
//! let cuts = Cuts::fit(&schema, &[Features::row_major(&xs, 1)?], 256)?;
//! let examples = Examples::new(Features::row_major(&xs, 1)?, &xs);
//! let link = Nearby(Mutex::new(Shard::new(&examples, &cuts, Placement::default())?));
//! let dataset = Dataset::on(Arc::new(Remote::new(Arc::new(link))), schema.clone(), cuts, 256)?;
//! let model = Trainer::new(&dataset, &params)?.run(|_| std::ops::ControlFlow::Continue(()))?;
//! assert_eq!(model, gbm::train(schema, examples, &params)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod message;
mod output;
mod paging;
mod shard;

pub use client::Remote;
pub use message::{Reply, Request};
pub use shard::{Placement, Shard};

pub use super::request::as_file;
use crate::data::TrainError;

/// The way to all shards of a data set.
pub trait Link: Send + Sync {
    /// Has every shard answer, and merges their replies in any order.
    ///
    /// # Errors
    /// As [`Shard::answer`], or [`TrainError::Backend`]. After [`TrainError::Lost`] the shards may be
    /// new ones: each run then rebuilds their state from its model so far, and goes on.
    fn ask(&self, request: &Request) -> Result<Reply, TrainError>;

    /// The most bytes of histograms that a run's grower may keep. One reply holds up to a quarter as
    /// many, or else a single histogram.
    fn histogram_bytes(&self) -> usize {
        tree::GrowParams::default().histogram_bytes
    }

    /// Hears how large a run's model is before each output's next trees are grown.
    ///
    /// # Errors
    /// If there is no room for them, which ends the run.
    fn make_room(&self, _model: ModelSize) -> Result<(), TrainError> {
        Ok(())
    }
}

/// How large a model has grown.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModelSize {
    /// Its trees.
    pub trees: usize,
    /// About the memory that they take.
    pub bytes: usize,
}
