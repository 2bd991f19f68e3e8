//! The driver's end: the back end, and its runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::message::{Instruction, OwnLoss};
use super::output::RemoteOutput;
use super::{Link, ModelSize, Request};
use crate::backend::{
    Answer, Backend, Change, DataQuestion, Question, Round, Run, RunSetup, Timings, TreeUpdater,
};
use crate::data::{Examples, TrainError};
use crate::model::{Model, Tree};

/// The shards behind a [`Link`], for [`Dataset::on`](crate::Dataset::on). Their runs take turns.
pub struct Remote {
    link: Arc<dyn Link>,
    /// By number. A run that has ended leaves its number to the next.
    runs: Mutex<Vec<Weak<()>>>,
}

impl Remote {
    /// The back end. It sends nothing yet.
    pub fn new(link: Arc<dyn Link>) -> Self {
        Self { link, runs: Mutex::default() }
    }
}

impl Backend for Remote {
    fn ask(&self, question: DataQuestion) -> Result<Answer, TrainError> {
        let request = Request { run: 0, instructions: vec![Instruction::Data(question)] };
        loop {
            match self.link.ask(&request) {
                Err(TrainError::Lost) => {}
                reply => return Ok(reply?.answer),
            }
        }
    }

    fn start(&self, setup: RunSetup) -> Result<Box<dyn Run>, TrainError> {
        let (mut runs, alive) = (lock(&self.runs), Arc::new(()));
        let run = runs.iter().position(|run| run.strong_count() == 0).unwrap_or(runs.len());
        match runs.get_mut(run) {
            Some(free) => *free = Arc::downgrade(&alive),
            None => runs.push(Arc::downgrade(&alive)),
        }

        let RunSetup { params, loss, is_built_in, outputs } = setup;
        let own_loss = (!is_built_in).then(|| OwnLoss { name: loss.name(), loss: Some(loss) });
        let setup = vec![Instruction::Start { params, outputs, own_loss }];
        let (link, waiting) = (Arc::clone(&self.link), Mutex::new(setup.clone()));
        let channel = Channel { link, run, _alive: alive, setup, waiting };
        Ok(Box::new(RemoteRun { channel, updater: None }))
    }
}

struct RemoteRun {
    channel: Channel,
    updater: Option<TreeUpdater>,
}

impl Run for RemoteRun {
    fn change(&mut self, change: Change) -> Result<(), TrainError> {
        self.channel.setup.push(Instruction::Change(change.clone()));
        self.channel.tell(Instruction::Change(change));
        Ok(())
    }

    fn ask(&self, question: Question, model: Option<&Model>) -> Result<Answer, TrainError> {
        let ask = || self.channel.ask(Instruction::Question(question.clone()));
        self.channel.with_recovery(model, ask)
    }

    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError> {
        let (channel, model) = (&self.channel, round.model);
        let updater = match &mut self.updater {
            Some(updater) => updater,
            none => none.insert(round.updater(channel.link.histogram_bytes())?),
        };
        let trees = channel.with_recovery(Some(model), || {
            let (mut trees, mut bytes) = (Vec::new(), round.tree_bytes);
            for output in 0..round.turns() {
                let size = ModelSize { trees: model.trees().len() + trees.len(), bytes };
                channel.link.make_room(size)?;
                let mut rows = RemoteOutput { channel, output, refined: false };
                let grown = updater.update(round, output, &mut rows)?;
                bytes += Tree::bytes_of(&grown);
                trees.extend(grown);
            }
            Ok(trees)
        });
        // Supplied gradients are for one round.
        self.channel.setup.retain(|it| !matches!(it, Instruction::Change(Change::Supply(_))));
        trees
    }

    fn resume(&mut self, model: &Model, _: &[Examples<'_>]) -> Result<(), TrainError> {
        self.channel.resume(model);
        Ok(())
    }

    fn timings(&self) -> Timings {
        self.updater.as_ref().map(TreeUpdater::timings).unwrap_or_default()
    }
}

/// One run's instructions.
pub(super) struct Channel {
    pub link: Arc<dyn Link>,
    run: usize,
    _alive: Arc<()>,
    /// Those that bring a new shard to the state before the first tree.
    setup: Vec<Instruction>,
    /// Those without an answer, which go out with the next that has one.
    waiting: Mutex<Vec<Instruction>>,
}

impl Channel {
    pub fn tell(&self, instruction: Instruction) {
        lock(&self.waiting).push(instruction);
    }

    pub fn ask(&self, instruction: Instruction) -> Result<Answer, TrainError> {
        self.tell(instruction);
        let instructions = std::mem::take(&mut *lock(&self.waiting));
        Ok(self.link.ask(&Request { run: self.run, instructions })?.answer)
    }

    fn resume(&self, model: &Model) {
        self.tell(Instruction::Resume(Arc::new(model.uncompiled())));
    }

    /// Does `work`, and whenever a shard is lost, does it again from the state that `model` implies.
    fn with_recovery<T>(
        &self,
        model: Option<&Model>,
        mut work: impl FnMut() -> Result<T, TrainError>,
    ) -> Result<T, TrainError> {
        loop {
            let outcome = work();
            // Any failure may have kept some shards from obeying.
            if outcome.is_err() {
                lock(&self.waiting).clone_from(&self.setup);
                model.into_iter().for_each(|model| self.resume(model));
            }
            if !matches!(outcome, Err(TrainError::Lost)) {
                return outcome;
            }
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
