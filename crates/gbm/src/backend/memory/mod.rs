//! The back end whose rows are in this process's memory. Remote shards do their work with its parts.

mod gradients;
mod lend;
mod output;
mod state;
mod vector;

use std::sync::{Arc, Mutex};

use ghist::{BinIndex, Cuts, Features, ViewError};
use hist_kernels::tasks;

pub use lend::{GrowElsewhere, RunRows};
pub(super) use output::{OutputBuffers, ShardOutput};
pub(super) use state::ShardState;

use super::timings::{Stopwatch, Timings};
use super::{Answer, Backend, Change, DataQuestion, Question, Round, Run, RunSetup, TreeUpdater};
use crate::data::{Examples, MetaInfo, Scope, ShardData, TrainError, prepare};
use crate::model::{Model, Tree};

pub(crate) struct Memory(Arc<[ShardData]>);

impl Memory {
    pub fn new(shards: Vec<(Features<'_>, MetaInfo)>, cuts: &Cuts) -> Result<Self, TrainError> {
        let (mut binned, mut first_row) = (Vec::new(), 0);
        for (features, meta) in shards {
            let index = BinIndex::new(&features, cuts)?;
            binned.push(ShardData { index, meta, first_row, set: None });
            first_row += features.rows() as u64;
        }
        Ok(Self(binned.into()))
    }

    fn run(&self, setup: &RunSetup) -> Result<MemoryRun, TrainError> {
        let state =
            |data| ShardState::new(data, &setup.params, Arc::clone(&setup.loss), setup.outputs);
        Ok(MemoryRun {
            states: self.0.iter().map(state).collect::<Result<_, _>>()?,
            shards: Arc::clone(&self.0),
            threads: Vec::new(),
            timings: Timings::default(),
        })
    }
}

/// One shard's answer.
pub(super) fn answer(data: &ShardData, question: &DataQuestion) -> Answer {
    match question {
        _ if !data.holds(Scope::Training) => Answer::Nothing,
        DataQuestion::Summary(fold) => Answer::Summary(data.summary(fold.as_ref())),
        DataQuestion::KeyCounts(probe) => Answer::KeyCounts(probe.count(&data.split_rows())),
    }
}

impl Backend for Memory {
    fn ask(&self, question: DataQuestion) -> Result<Answer, TrainError> {
        Answer::merged(self.0.iter().map(|data| Ok(answer(data, &question))))
    }

    fn start(&self, setup: RunSetup) -> Result<Box<dyn Run>, TrainError> {
        Ok(Box::new(self.run(&setup)?))
    }

    fn lend(&self, setup: RunSetup) -> Result<MemoryRun, TrainError> {
        match self.0.len() {
            1 => self.run(&setup),
            _ => Err(TrainError::Unsupported("rows in several shards".into())),
        }
    }

    fn runs_in_parallel(&self) -> bool {
        true
    }

    fn select(&self, rows: &[u32]) -> Result<Arc<dyn Backend>, TrainError> {
        let [ShardData { index, meta, .. }] = &*self.0 else {
            return Err(TrainError::Unsupported("selecting rows from several shards".into()));
        };
        let mut places = vec![None; meta.given_rows];
        (0..meta.rows).for_each(|row| places[meta.source_row(row) as usize] = Some(row as u32));
        let mut kept = Vec::new();
        for &index in rows {
            let out_of_range = ViewError::IndexRange { index, limit: meta.given_rows };
            kept.extend(places.get(index as usize).ok_or(out_of_range)?);
        }
        let (index, meta) = (index.select(&kept), meta.select(&kept));
        meta.check_groups()?;
        Ok(Arc::new(Self(Arc::new([ShardData { index, meta, first_row: 0, set: None }]))))
    }
}

/// A run on rows in this process's memory, from [`Backend::lend`].
pub struct MemoryRun {
    shards: Arc<[ShardData]>,
    states: Vec<ShardState>,
    /// The outputs' trees need nothing from each other, and whole trees keep threads busier than parts
    /// of one. So each thread has an updater, as far as there are outputs, and buffers for each shard.
    threads: Vec<(TreeUpdater, Vec<OutputBuffers>)>,
    /// The time outside the updaters.
    timings: Timings,
}

impl Run for MemoryRun {
    fn change(&mut self, change: Change) -> Result<(), TrainError> {
        let mut shards = self.states.iter_mut().zip(&*self.shards);
        shards.try_for_each(|(state, data)| state.change(data, &change))
    }

    fn ask(&self, question: Question, _: Option<&Model>) -> Result<Answer, TrainError> {
        let shards = self.states.iter().zip(&*self.shards);
        Answer::merged(shards.map(|(state, data)| state.answer(data, &question, None)))
    }

    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError> {
        let threads = round.turns().min(rayon::current_num_threads());
        if self.threads.is_empty() {
            for _ in 0..threads {
                let updater = round.updater(round.booster.grow_params.histogram_bytes / threads)?;
                let buffers = self.shards.iter().map(|_| OutputBuffers::default()).collect();
                self.threads.push((updater, buffers));
            }
        }

        let mut watch = Stopwatch::start();
        let mut outputs: Vec<_> = (0..round.turns()).map(|_| Vec::new()).collect();
        for (state, data) in self.states.iter_mut().zip(&*self.shards) {
            state.begin_round(data);
            outputs.iter_mut().zip(state.outputs(data)).for_each(|(shards, own)| shards.push(own));
        }
        watch.lap(&mut self.timings.gradients);

        let waiting = Mutex::new(outputs.into_iter().enumerate());
        let next = || waiting.lock().expect("nothing panics while it is locked").next();
        let work = |(updater, buffers): &mut (TreeUpdater, Vec<OutputBuffers>)| -> Vec<_> {
            let update = |(output, shards)| {
                (output, updater.update(round, output, &mut output::AllShards { shards, buffers }))
            };
            std::iter::from_fn(next).map(update).collect()
        };
        let mut grown: Vec<_> = tasks::map(&mut self.threads, work).into_iter().flatten().collect();
        grown.sort_by_key(|&(output, _)| output);
        let by_output = grown.into_iter().map(|(_, trees)| trees).collect::<Result<Vec<_>, _>>()?;
        Ok(by_output.into_iter().flatten().collect())
    }

    fn resume(&mut self, model: &Model, shards: &[Examples<'_>]) -> Result<(), TrainError> {
        let given = prepare(shards)?;
        let labels = given.iter().map(|(_, meta)| &meta.labels);
        if labels.ne(self.shards.iter().map(|data| &data.meta.labels)) {
            return Err(TrainError::Misuse(
                "resume needs the rows that the data set was made from",
            ));
        }
        let mut shards = self.states.iter_mut().zip(&*self.shards).zip(&given);
        shards.try_for_each(|((state, data), (features, _))| state.resume(data, model, features))
    }

    /// Updaters work side by side, so their time counts by its mean.
    fn timings(&self) -> Timings {
        let share = self.threads.len() as u32;
        self.threads
            .iter()
            .fold(self.timings, |sum, (updater, _)| sum.plus(updater.timings(), share))
    }
}
