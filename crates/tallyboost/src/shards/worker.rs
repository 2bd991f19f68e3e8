//! The rows' end of the protocol.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gbm::backend::remote;
use messages::message;
use rayon::prelude::*;
use tables::Table;

use super::pass::{BinReport, Binning, HOLDOUT_SET, Pass, RowsBefore, TRAINING_SET};
use super::protocol::{Read, Reply, ReplyBody, Request, RequestBody};
use super::spill::{Buffers, Spill, Stored};
use crate::input::batches::recut;
use crate::input::rows::{EncodedRows, drop_zero_weights};
use crate::runtime::memory::require_rows;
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
    start: RowsBefore,
    rows: u64,
    /// The size of the batches that the shards were made from.
    batch_rows: usize,
    /// To send again, if the loss of another worker makes the driver ask again.
    report: BinReport,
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
            RequestBody::Read(read) => self.read(read),
            RequestBody::Boost { sets, request } => self.boost(sets, request),
        }
    }

    fn read(&mut self, read: &Read) -> Result<Reply> {
        self.make_room()?;
        let mut reply = Reply::default();
        let partitions = self.partitions.range_mut((read.set, 0)..=(read.set, usize::MAX));
        for (&(_, number), partition) in partitions {
            // Where the start is not known, numbers that are in order will do.
            let in_order = RowsBefore { all: (number as u64) << 40, training: 0 };
            let start = read.starts.get(&number).copied().unwrap_or(in_order);
            let (rows, body) = match (&read.pass, &partition.binned) {
                (Pass::Bin(_), Some(binned)) => {
                    (binned.rows, ReplyBody::Binned(binned.report.clone()))
                }
                _ => partition.read(read, start, self.spill.as_mut())?,
            };
            reply.merge(Reply { rows, partition_rows: [(number, rows)].into(), body })?;
        }
        if let (Pass::Bin(binning), None) = (&read.pass, &self.spill) {
            require_rows(reply.rows, &binning.params, &binning.input.target, 0)?;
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
            let holder = |set| if set == HOLDOUT_SET { TRAINING_SET } else { set };
            let only = request.only_features_of().map(holder);
            for (set, source, binned) in all {
                if only.is_none_or(|only| only == set) {
                    reply.merge(binned.answer_from(source, set, request, spill.as_ref())?)?;
                }
            }
            return Ok(Reply { rows, body: ReplyBody::Boost(reply), ..Reply::default() });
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
        Ok(Reply { rows, body: ReplyBody::Boost(reply), ..Reply::default() })
    }

    /// Moves all shards to disk, if there is one, so that tables can be read in their place.
    pub(crate) fn make_room(&mut self) -> Result<()> {
        let Some(spill) = &mut self.spill else { return Ok(()) };
        self.buffers.clear();
        let binned = self.partitions.values_mut().filter_map(|it| it.binned.as_mut());
        spill.evict(binned.flat_map(|binned| &mut binned.shards))
    }
}

impl Partition {
    /// Makes a pass over the tables, and returns their rows with its outcome.
    fn read(
        &mut self,
        Read { set, pass, .. }: &Read,
        start: RowsBefore,
        mut spill: Option<&mut Spill>,
    ) -> Result<(u64, ReplyBody)> {
        let batch_rows = spill.as_ref().map_or(MOST_ROWS, |spill| spill.budget.batch_rows());
        let (mut before, mut total, mut stored) = (start, ReplyBody::Nothing, Vec::new());
        each_table(&*self.source, batch_rows, &pass.roles(), |table| {
            let (body, shards) = pass.run(&table, *set, &mut before)?;
            match (spill.as_mut().map(|spill| &mut spill.budget), &body) {
                (Some(budget), ReplyBody::Findings(_)) => budget.look_at(&table),
                (Some(budget), ReplyBody::Levels(levels)) => {
                    // The pass goes on, to learn what limit would do.
                    if !budget.count(levels) {
                        total = ReplyBody::Nothing;
                        return Ok(());
                    }
                }
                (Some(budget), _) => budget.check()?,
                (None, _) => {}
            }
            for shard in shards {
                stored.push(Stored::new(shard, spill.as_deref_mut())?);
            }
            total.merge(body)
        })?;
        let rows = before.all - start.all;
        if let Pass::Bin(binning) = pass {
            let report = match &total {
                ReplyBody::Binned(report) if spill.is_none() => report.clone(),
                _ => BinReport::default(),
            };
            let binning = Arc::clone(binning);
            self.binned = Some(Binned { binning, shards: stored, start, rows, batch_rows, report });
        }
        Ok((rows, total))
    }
}

impl Binned {
    /// Reads the rows again, to answer a request that needs their features.
    fn answer_from(
        &mut self,
        source: &dyn Batches,
        set: usize,
        request: &remote::Request,
        spill: Option<&Spill>,
    ) -> Result<remote::Reply> {
        let (binning, mut shards, mut before) = (&self.binning, self.shards.iter_mut(), self.start);
        let (mut reply, mut buffers) = (remote::Reply::default(), Buffers::default());
        let changed = || rows_changed(&source.name());
        each_table(source, self.batch_rows, &binning.input.roles, |table| {
            let rows = EncodedRows::read(&table, &binning.input, &mut Vec::new())?;
            for (_, rows) in binning.divide(rows, set, before) {
                let stored = shards.next().ok_or_else(changed)?;
                let disk = spill.map(|spill| (spill, &mut buffers));
                stored.answer((request, Some(&rows.features()?)), &mut reply, disk)?;
            }
            before.all += table.rows() as u64;
            Ok(())
        })?;
        shards.next().map_or(Ok(reply), |_| Err(changed()))
    }
}

/// Visits the tables of a source that have rows of any weight, with only those.
fn each_table(
    source: &dyn Batches,
    rows: usize,
    roles: &gbm::Roles,
    mut visit: impl FnMut(Table) -> Result<()>,
) -> Result<()> {
    recut(source, rows, roles, |table| match drop_zero_weights(table, roles.weight.as_deref())? {
        table if table.rows() > 0 => visit(table),
        _ => Ok(()),
    })
}

pub(super) fn rows_changed(name: &str) -> Error {
    Error::Data(message!(
        "{name}: the rows differ from one pass to the next; they must stay the same during training"
    ))
}
