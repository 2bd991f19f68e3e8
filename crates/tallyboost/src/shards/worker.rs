//! The rows' end of the protocol.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gbm::remote;
use rayon::prelude::*;
use tables::Table;

use super::protocol::{Answer, Order, Remarks, Reply, Request};
use super::task::{Binning, Place, Task};
use crate::input::batches::recut;
use crate::input::rows::{Rows, weighty};
use crate::runtime::memory::require_rows;
use crate::shards::spill::{Buffers, Spill, Stored};
use crate::{Batches, Error, Result};

/// Some partitions of a job's rows, with their bins and their state in the present run.
#[derive(Default)]
pub struct Worker {
    /// By set and number.
    partitions: BTreeMap<(usize, usize), Partition>,
    /// The shards' place on disk, if they may not all stay in memory.
    pub(crate) spill: Option<Spill>,
    /// Each thread that works on shards brings them into buffers of its own.
    buffers: Vec<Buffers>,
}

struct Partition {
    source: Arc<dyn Batches>,
    binned: Option<Binned>,
}

struct Binned {
    binning: Arc<Binning>,
    shards: Vec<Stored>,
    rows: u64,
    /// The size of the batches that the shards were made from.
    batch_rows: usize,
    /// To send again, if the loss of another worker makes the driver ask again.
    remarks: Remarks,
}

/// Without a memory limit, a shard is as large as its source gives, up to this.
const MOST_ROWS: usize = 1 << 24;

impl Worker {
    /// Takes on a partition. `set` is 0 for training rows, and from 1 up for a validation set. Within a
    /// set, each partition has a `number` of its own, by which they are in order. A query lies whole in one.
    pub fn add(&mut self, set: usize, number: usize, rows: Arc<dyn Batches>) {
        self.partitions.insert((set, number), Partition { source: rows, binned: None });
    }

    /// Does the work of a request, in the current rayon pool.
    ///
    /// # Errors
    /// If the rows cannot be read or do not suit the job, and [`Error::Lost`] if the worker has missed
    /// an earlier request.
    pub fn answer(&mut self, request: &Request) -> Result<Reply> {
        match &request.0 {
            Order::Read { set, task } => self.read(*set, task),
            Order::Boost { sets, request } => self.boost(sets, request),
        }
    }

    fn read(&mut self, set: usize, task: &Task) -> Result<Reply> {
        self.make_room()?;
        let batch_rows = self.spill.as_ref().map_or(MOST_ROWS, |spill| spill.budget.batch_rows());
        let mut reply = Reply::default();
        for (&(_, number), partition) in self.partitions.range_mut((set, 0)..=(set, usize::MAX)) {
            if let (Task::Bin(_), Some(binned)) = (task, &partition.binned) {
                let answer = Answer::Binned(binned.remarks.clone());
                reply.merge(Reply { rows: binned.rows, answer })?;
                continue;
            }
            let mut own = Reply::default();
            let (mut place, mut shards) =
                (Place { set, partition: number, rows_before: 0 }, Vec::new());
            each_table(&*partition.source, batch_rows, &task.roles(), |table| {
                let (mut answer, shard) = task.run(&table, place)?;
                match (self.spill.as_mut().map(|spill| &mut spill.budget), &answer) {
                    (Some(budget), Answer::Sight(..)) => budget.look_at(&table),
                    // The pass goes on, to learn what limit would do.
                    (Some(budget), Answer::Levels(levels)) => {
                        if !budget.count(levels) {
                            (answer, own.answer) = Default::default();
                        }
                    }
                    (Some(budget), _) => budget.check()?,
                    (None, _) => {}
                }
                place.rows_before += table.rows() as u64;
                own.merge(Reply { rows: table.rows() as u64, answer })?;
                shards.extend(
                    shard.map(|shard| Stored::new(shard, self.spill.as_mut())).transpose()?,
                );
                Ok(())
            })?;
            if let Task::Bin(binning) = task {
                let (binning, rows) = (Arc::clone(binning), place.rows_before);
                let remarks = match &own.answer {
                    Answer::Binned(remarks) if self.spill.is_none() => remarks.clone(),
                    _ => Remarks::default(),
                };
                partition.binned = Some(Binned { binning, shards, rows, batch_rows, remarks });
            }
            reply.merge(own)?;
        }
        if let (Task::Bin(binning), None) = (task, &self.spill) {
            require_rows(reply.rows, &binning.params, &binning.reading.target, 0)?;
        }
        Ok(reply)
    }

    fn boost(&mut self, sets: &[usize], request: &remote::Request) -> Result<Reply> {
        if request.needs_features() {
            self.make_room()?;
        }
        let (mut all, mut rows) = (Vec::new(), 0);
        for (&(set, _), partition) in
            self.partitions.iter_mut().filter(|((set, _), _)| sets.contains(set))
        {
            let binned = partition.binned.as_mut().ok_or(Error::Lost)?;
            rows += binned.rows;
            all.push((set, &*partition.source, binned));
        }
        let (mut reply, spill) = (remote::Reply::default(), &mut self.spill);
        if request.needs_features() {
            for (_, source, binned) in all
                .into_iter()
                .filter(|(set, ..)| request.only_features_of().is_none_or(|only| only == *set))
            {
                binned.answer_from(source, request, (spill.as_ref(), &mut reply))?;
            }
            return Ok(Reply { rows, answer: Answer::Boost(reply) });
        }

        let mut shards: Vec<_> =
            all.into_iter().flat_map(|(.., binned)| &mut binned.shards).collect();
        spill.iter_mut().for_each(|spill| spill.review(&mut shards));
        let lanes = spill.as_ref().map_or(rayon::current_num_threads(), |it| it.budget.lanes());
        self.buffers.resize_with(lanes.min(shards.len()), Buffers::default);
        let (waiting, spill) = (Mutex::new(shards.into_iter()), spill.as_ref());
        let next = || waiting.lock().expect("nothing panics while it is locked").next();
        let work = |buffers: &mut Buffers| {
            let mut reply = remote::Reply::default();
            while let Some(stored) = next() {
                stored.answer((request, None), &mut reply, spill.map(|it| (it, &mut *buffers)))?;
            }
            Ok(reply)
        };
        for other in self.buffers.par_iter_mut().map(work).collect::<Result<Vec<_>>>()? {
            reply.merge(other)?;
        }
        Ok(Reply { rows, answer: Answer::Boost(reply) })
    }

    /// Moves all shards to disk, if there is one, so that tables can be read in their place.
    pub(crate) fn make_room(&mut self) -> Result<()> {
        let Some(spill) = &mut self.spill else { return Ok(()) };
        self.buffers.clear();
        let binned = self.partitions.values_mut().filter_map(|it| it.binned.as_mut());
        spill.evict(binned.flat_map(|binned| &mut binned.shards))
    }
}

impl Binned {
    /// Reads the rows again, to answer a request that needs their features.
    fn answer_from(
        &mut self,
        source: &dyn Batches,
        request: &remote::Request,
        (spill, reply): (Option<&Spill>, &mut remote::Reply),
    ) -> Result<()> {
        let (reading, mut shards) = (&self.binning.reading, self.shards.iter_mut());
        let (mut buffers, changed) = (Buffers::default(), || changed(&source.name()));
        each_table(source, self.batch_rows, &reading.roles, |table| {
            let rows = Rows::read(&table, reading, &mut Vec::new())?;
            let stored = shards.next().ok_or_else(changed)?;
            stored.answer(
                (request, Some(&rows.features()?)),
                reply,
                spill.map(|it| (it, &mut buffers)),
            )
        })?;
        shards.next().map_or(Ok(()), |_| Err(changed()))
    }
}

/// Visits the tables of a source that have rows of any weight, with only those.
fn each_table(
    source: &dyn Batches,
    rows: usize,
    roles: &gbm::Roles,
    mut visit: impl FnMut(Table) -> Result<()>,
) -> Result<()> {
    recut(source, rows, roles, |table| match weighty(table, roles.weight.as_deref())? {
        table if table.rows() > 0 => visit(table),
        _ => Ok(()),
    })
}

pub(super) fn changed(name: &str) -> Error {
    Error::Options(format!(
        "{name}: the rows differ from one pass to the next; they must stay the same during training"
    ))
}
