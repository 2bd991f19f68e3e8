//! The driver's end of one run.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::order::Order;
use super::{Connection, ModelSize, Request};
use crate::train::TrainError;
use crate::train::error::ensure;
use crate::train::protocol::{Answer, Change, Question, Scope};
use crate::{Metric, MetricSummary, Model, Params};

/// The most summaries in a reply, of some kilobytes each.
const SUMMARIES_AT_ONCE: usize = 512;

pub(in crate::train) struct Remote {
    connection: Arc<Connection>,
    run: u64,
    /// The orders that bring a new shard to the state before the first tree.
    setup: Vec<Order>,
    /// Orders without an answer, which go out with the next that has one.
    waiting: Mutex<Vec<Order>>,
}

impl Remote {
    pub fn start(connection: &Arc<Connection>, params: &Params, outputs: usize) -> Self {
        let run = connection.runs.fetch_add(1, Ordering::Relaxed) + 1;
        let setup = vec![Order::Start { params: Arc::new(params.clone()), outputs }];
        Self { connection: Arc::clone(connection), run, waiting: Mutex::new(setup.clone()), setup }
    }

    pub fn histogram_bytes(&self) -> usize {
        self.connection.link.histogram_bytes()
    }

    pub fn make_room(&self, model: ModelSize) -> Result<(), TrainError> {
        self.connection.link.make_room(model)
    }

    /// The scores of some rows after every round of `model`, by each metric.
    pub fn replay(
        &self,
        model: &Model,
        rows: Scope,
        metrics: &[Metric],
    ) -> Result<Vec<f64>, TrainError> {
        let (shared, mut scores) = (Arc::new(model.uncompiled()), Vec::new());
        let step = SUMMARIES_AT_ONCE.div_ceil(metrics.len());
        for first in (0..model.rounds()).step_by(step) {
            let rounds = first..model.rounds().min(first + step);
            let order = Order::Replay {
                model: Arc::clone(&shared),
                rounds,
                rows,
                metrics: metrics.to_vec(),
            };
            let summaries: Vec<MetricSummary> =
                self.with_recovery(Some(model), || self.call(order.clone()))?.try_into()?;
            for summary in summaries {
                scores.push(summary.value()?);
            }
        }
        Ok(scores)
    }

    pub fn change(&mut self, change: Change) {
        self.setup.push(Order::Change(change.clone()));
        self.tell(Order::Change(change));
    }

    pub fn resume(&self, model: &Model) {
        self.tell(Order::Resume(Arc::new(model.uncompiled())));
    }

    pub fn ask(&self, model: Option<&Model>, question: &Question) -> Result<Answer, TrainError> {
        self.with_recovery(model, || self.call(Order::Question(question.clone())))
    }

    /// Does `work`, and whenever a shard is lost, does it again from the state that `model` implies.
    pub fn with_recovery<T>(
        &self,
        model: Option<&Model>,
        mut work: impl FnMut() -> Result<T, TrainError>,
    ) -> Result<T, TrainError> {
        loop {
            let outcome = work();
            // Any failure may have kept some shards from obeying.
            if outcome.is_err() {
                self.waiting().clone_from(&self.setup);
                model.into_iter().for_each(|model| self.resume(model));
            }
            if !matches!(outcome, Err(TrainError::Lost)) {
                return outcome;
            }
        }
    }

    pub(super) fn tell(&self, order: Order) {
        self.waiting().push(order);
    }

    pub(super) fn call(&self, order: Order) -> Result<Answer, TrainError> {
        let is_last = self.connection.runs.load(Ordering::Relaxed) == self.run;
        ensure(is_last, "a later run has taken over the shards")?;
        self.tell(order);
        let request = Request(std::mem::take(&mut self.waiting()));
        Ok(self.connection.link.ask(&request)?.answer)
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<Order>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
