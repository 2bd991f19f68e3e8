//! Training on shards that are out of reach: on disk, or in other processes.
//!
//! The boosting loop and the grower are the same as in memory, and so is the model. They send each
//! [`Request`] through a [`Link`], which has every [`Shard`] answer it and merges the [`Reply`]s. Both
//! are plain data for serde, and never hold a row.
//!
//! ```
//! use std::sync::{Arc, Mutex};
//! use gbm::remote::{Link, Reply, Request, Role, Shard};
//! use gbm::{Dataset, Examples, Params, TrainError, Trainer};
//! use ghist::{Cuts, Features, Schema};
//!
//! struct Nearby(Mutex<Vec<Shard>>);
//!
//! impl Link for Nearby {
//!     fn ask(&self, request: &Request) -> Result<Reply, TrainError> {
//!         let mut reply = Reply::default();
//!         for shard in self.0.lock().unwrap().iter_mut() {
//!             shard.answer(request, None, &mut reply)?;
//!         }
//!         Ok(reply)
//!     }
//! }
//!
//! let (xs, schema, params) = ([1.0, 4.0, 2.0, 8.0, 5.0], Schema::numeric(1), Params::default());
//! let (a, b) = (Features::row_major(&xs[..2], 1)?, Features::row_major(&xs[2..], 1)?);
//! let cuts = Cuts::fit(&schema, &[a.clone(), b.clone()], 256)?;
//! let shards = vec![
//!     Shard::new(&Examples::new(a, &xs[..2]), &cuts, Role::Training { rows_before: 0 })?,
//!     Shard::new(&Examples::new(b, &xs[2..]), &cuts, Role::Training { rows_before: 2 })?,
//! ];
//! let dataset = Dataset::remote(schema.clone(), cuts, 256, Arc::new(Nearby(Mutex::new(shards))))?;
//! let model = Trainer::new(&dataset, &params)?.run(|_| std::ops::ControlFlow::Continue(()))?;
//! assert_eq!(model, gbm::train(schema, Examples::new(Features::row_major(&xs, 1)?, &xs), &params)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod needs;
mod order;
mod plot;
mod run;
mod shard;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ghist::{Cuts, Schema};
use hist_kernels::Scratch;
use serde::{Deserialize, Serialize};

pub(super) use run::Remote;
pub use shard::{Role, Shard};

use super::dataset::Parts;
use super::protocol::{Answer, Scope};
use super::{Dataset, TrainError};
use order::Order;
pub use order::as_file;

/// The way to all shards of a data set.
pub trait Link: Send + Sync {
    /// Has every shard answer, and merges their replies in any order.
    ///
    /// # Errors
    /// As [`Shard::answer`], or [`TrainError::Link`]. After [`TrainError::Lost`] the shards may be new
    /// ones: the run then rebuilds their state from the model so far, and goes on.
    fn ask(&self, request: &Request) -> Result<Reply, TrainError>;

    /// The most bytes of histograms that the grower may keep. One reply holds up to a quarter as many,
    /// or else a single histogram.
    fn histogram_bytes(&self) -> usize {
        tree::GrowParams::default().histogram_bytes
    }

    /// Hears how large the model is before each output's next trees are grown.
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

/// Work for every shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request(Vec<Order>);

impl Request {
    /// Whether [`Shard::answer`] needs the shard's features again, to score them with a model.
    pub fn needs_features(&self) -> bool {
        self.0.iter().any(|order| matches!(order, Order::Resume(_) | Order::Replay { .. }))
    }

    /// The validation set whose features it needs, if it needs no others.
    pub fn only_features_of(&self) -> Option<usize> {
        match self.0[..] {
            [Order::Replay { rows: Scope::Set(set), .. }] => Some(set),
            _ => None,
        }
    }
}

/// The answer of some shards to a [`Request`]. By default, that of none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    answer: Answer,
    #[serde(skip)]
    scratch: Scratch,
}

impl Reply {
    /// Takes in the reply of other shards.
    ///
    /// # Errors
    /// If it answers another request.
    pub fn merge(&mut self, other: Self) -> Result<(), TrainError> {
        self.answer.merge(other.answer)
    }
}

pub(super) struct Connection {
    link: Arc<dyn Link>,
    /// The number of runs that have started. Shards hold the state of the last.
    runs: AtomicU64,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Connection").finish_non_exhaustive()
    }
}

impl Dataset {
    /// The rows of the shards behind `link`, which were binned with `cuts` of up to `max_bin` bins.
    /// It serves one [`Trainer`](super::Trainer) at a time: starting another ends the one before.
    ///
    /// # Errors
    /// If the link fails, there are no training rows, or the shards' shapes do not agree.
    #[doc(hidden)]
    pub fn remote(
        schema: Schema,
        cuts: Cuts,
        max_bin: u32,
        link: Arc<dyn Link>,
    ) -> Result<Self, TrainError> {
        let reply = loop {
            match link.ask(&Request(vec![Order::Describe])) {
                Err(TrainError::Lost) => {}
                other => break other?,
            }
        };
        let parts = Parts::Remote(Arc::new(Connection { link, runs: AtomicU64::new(0) }));
        Ok(Self::of(schema, (cuts, max_bin), reply.answer.try_into()?, parts))
    }
}
