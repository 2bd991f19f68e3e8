//! The driver's end of one run.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::order::Order;
use super::{Connection, Request};
use crate::train::TrainError;
use crate::train::error::ensure;
use crate::train::protocol::{Answer, Change, Question};
use crate::{Model, Params};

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

    pub fn change(&mut self, change: Change) {
        self.setup.push(Order::Change(change.clone()));
        self.tell(Order::Change(change));
    }

    pub fn resume(&self, model: &Model) {
        self.tell(Order::Resume(Arc::new(model.clone())));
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
