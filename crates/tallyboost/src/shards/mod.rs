//! Training on rows that stay with their workers, for any engine that can carry messages.
//!
//! The rows come in numbered *partitions*, each held by a [`Worker`]. The driver's [`Job`](crate::Job)
//! sends every [`Request`] through a [`Cluster`], which has all workers answer and merges their
//! [`Reply`]s. The model is the one that a single table of all partitions, in order, would give.
//!
//! ```
//! use std::ops::ControlFlow::Continue;
//! use std::sync::{Arc, Mutex};
//! use tallyboost::shards::{Cluster, Reply, Request, Worker};
//! use tallyboost::{Job, Recipe, Table};
//!
//! struct Nearby(Mutex<Vec<Worker>>);
//!
//! impl Cluster for Nearby {
//!     fn ask(&self, request: &Request) -> tallyboost::Result<Reply> {
//!         let (sent, mut total) = (request.to_bytes(), Reply::default());
//!         for worker in self.0.lock().unwrap().iter_mut() {
//!             let received = worker.answer(&Request::from_bytes(&sent)?)?.to_bytes();
//!             total.merge(Reply::from_bytes(&received)?)?;
//!         }
//!         Ok(total)
//!     }
//! }
//!
//! let table = Table::read("../../examples/penguins.csv", &Default::default())?;
//! let mut workers = vec![Worker::default(), Worker::default()];
//! for (number, worker) in workers.iter_mut().enumerate() {
//!     let rows: Vec<_> = (0..table.rows()).map(|row| row / 200 == number).collect();
//!     worker.add(0, number, Arc::new(table.filter(&rows)?));
//! }
//! let mut recipe = Recipe::new("species");
//! recipe.settings.set("rounds", 5)?;
//! let spread = Job::on_cluster(Arc::new(Nearby(Mutex::new(workers))), &recipe, None)?;
//! let local = Job::new(table, &recipe)?;
//! assert_eq!(spread.train(|_| Continue(()))?.model, local.train(|_| Continue(()))?.model);
//! # Ok::<(), tallyboost::Error>(())
//! ```

mod driver;
mod pass;
mod protocol;
mod source;
pub(crate) mod spill;
mod worker;

pub(crate) use driver::Driver;
pub use protocol::{Reply, Request};
pub(crate) use source::ShardSource;
pub use worker::Worker;

use crate::Result;

/// The way to all workers of a job.
pub trait Cluster: Send + Sync {
    /// Has every worker answer, once, and merges their replies in any order or grouping.
    ///
    /// # Errors
    /// As [`Worker::answer`], or [`Error::Cluster`](crate::Error::Cluster). If a worker has died,
    /// [add](Worker::add) its partitions to others and return [`Error::Lost`](crate::Error::Lost): the
    /// job then rebuilds their state from the model so far, and goes on.
    fn ask(&self, request: &Request) -> Result<Reply>;
}
