//! The rows' end of the protocol.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gbm::backend::remote;
use messages::message;
use rayon::prelude::*;
use tables::Table;

use super::pass::{BinReport, Binning, HOLDOUT_SET, Pass, RowsBefore, TRAINING_SET, read_rows};
use super::protocol::{Read, Reply, ReplyBody, Request, RequestBody};
use super::spill::{PagedShard, ShardCache, SpareBuffers};
use crate::input::batches::recut;
use crate::input::rows::drop_zero_weights;
use crate::runtime::memory::require_rows;
use crate::{Batches, Error, Result};

/// Some partitions of a job's rows, with their bins and their state in the present run.
#[derive(Default)]
pub struct Worker {
    /// By set and number.
    partitions: BTreeMap<(usize, usize), Partition>,
    /// The shards' place on disk, if they may not all stay in memory.
    pub(crate) cache: Option<ShardCache>,
    /// Each thread that works on shards brings them into buffers of its own.
    buffers: Vec<SpareBuffers>,
}

struct Partition {
    source: Arc<dyn Batches>,
    binned: Option<Binned>,
}

struct Binned {
    binning: Arc<Binning>,
    shards: Vec<PagedShard>,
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
        if let Pass::Bin(binning) = &read.pass {
            self.drop_other_bins(binning);
        }
        self.evict()?;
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
                _ => partition.read(read, start, self.cache.as_mut())?,
            };
            reply.merge(Reply { rows, partition_rows: [(number, rows)].into(), body })?;
        }
        if let (Pass::Bin(binning), None) = (&read.pass, &self.cache) {
            require_rows(reply.rows, &binning.params, &binning.input.target, 0)?;
        }
        Ok(reply)
    }

    /// Gives up the shards of all sets, if they do not have the bins of `binning`.
    fn drop_other_bins(&mut self, binning: &Binning) {
        let mut binned = self.partitions.values().filter_map(|it| it.binned.as_ref());
        if binned.any(|it| it.binning.input.bins != binning.input.bins) {
            self.partitions.values_mut().for_each(|partition| partition.binned = None);
            self.cache.iter_mut().for_each(ShardCache::clear);
        }
    }

    fn boost(&mut self, sets: &[usize], request: &remote::Request) -> Result<Reply> {
        if request.needs_features() {
            self.evict()?;
        }
        let (mut all, mut rows) = (Vec::new(), 0);
        for (&(set, _), partition) in
            self.partitions.iter_mut().filter(|((set, _), _)| sets.contains(set))
        {
            let binned = partition.binned.as_mut().ok_or(Error::Lost)?;
            rows += binned.rows;
            all.push((set, &*partition.source, binned));
        }
        let (mut reply, cache) = (remote::Reply::default(), &mut self.cache);
        if request.needs_features() {
            let holder = |set| if set == HOLDOUT_SET { TRAINING_SET } else { set };
            let only = request.only_features_of().map(holder);
            for (set, source, binned) in all {
                if only.is_none_or(|only| only == set) {
                    reply.merge(binned.answer_from(source, set, request, cache.as_ref())?)?;
                }
            }
            return Ok(Reply { rows, body: ReplyBody::Boost(reply), ..Reply::default() });
        }

        let mut shards: Vec<_> =
            all.into_iter().flat_map(|(.., binned)| &mut binned.shards).collect();
        cache.iter_mut().for_each(|cache| cache.review(&mut shards));
        let threads = cache.as_ref().map_or(rayon::current_num_threads(), |it| it.budget.threads());
        self.buffers.resize_with(threads.min(shards.len()), SpareBuffers::default);
        let (waiting, cache) = (Mutex::new(shards.into_iter()), cache.as_ref());
        let next = || waiting.lock().expect("nothing panics while it is locked").next();
        let work = |buffers: &mut SpareBuffers| {
            let mut reply = remote::Reply::default();
            while let Some(paged) = next() {
                paged.answer(request, None, &mut reply, cache, buffers)?;
            }
            Ok(reply)
        };
        for other in self.buffers.par_iter_mut().map(work).collect::<Result<Vec<_>>>()? {
            reply.merge(other)?;
        }
        Ok(Reply { rows, body: ReplyBody::Boost(reply), ..Reply::default() })
    }

    /// Moves all shards to disk, if there is one, so that tables can be read in their place.
    pub(crate) fn evict(&mut self) -> Result<()> {
        let Some(cache) = &mut self.cache else { return Ok(()) };
        self.buffers.clear();
        let binned = self.partitions.values_mut().filter_map(|it| it.binned.as_mut());
        cache.evict(binned.flat_map(|binned| &mut binned.shards))
    }
}

impl Partition {
    /// Makes a pass over the tables, and returns their rows with its outcome.
    fn read(
        &mut self,
        Read { set, pass, .. }: &Read,
        start: RowsBefore,
        mut cache: Option<&mut ShardCache>,
    ) -> Result<(u64, ReplyBody)> {
        let batch_rows = cache.as_ref().map_or(MOST_ROWS, |cache| cache.budget.batch_rows());
        let (mut before, mut total, mut paged) = (start, ReplyBody::Nothing, Vec::new());
        each_table(&*self.source, batch_rows, &pass.roles(), |table| {
            let (body, shards) = pass.run(&table, *set, &mut before)?;
            match (cache.as_mut().map(|cache| &mut cache.budget), &body) {
                (Some(budget), ReplyBody::Findings(_)) => budget.note_table(&table),
                (Some(budget), ReplyBody::Levels(levels)) => {
                    // The pass goes on, to learn what limit would do.
                    if !budget.note_texts(levels) {
                        total = ReplyBody::Nothing;
                        return Ok(());
                    }
                }
                (Some(budget), _) => budget.check()?,
                (None, _) => {}
            }
            for shard in shards {
                paged.push(PagedShard::new(shard, cache.as_deref_mut())?);
            }
            total.merge(body)
        })?;
        let rows = before.all - start.all;
        if let Pass::Bin(binning) = pass {
            let report = match &total {
                ReplyBody::Binned(report) if cache.is_none() => report.clone(),
                _ => BinReport::default(),
            };
            let binning = Arc::clone(binning);
            self.binned = Some(Binned { binning, shards: paged, start, rows, batch_rows, report });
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
        cache: Option<&ShardCache>,
    ) -> Result<remote::Reply> {
        let (binning, mut shards, mut before) = (&self.binning, self.shards.iter_mut(), self.start);
        let (mut reply, mut buffers) = (remote::Reply::default(), SpareBuffers::default());
        let changed = || rows_changed(&source.name());
        each_table(source, self.batch_rows, &binning.input.roles, |table| {
            let rows = read_rows(&table, &binning.input, set, before.all, &mut Vec::new())?;
            for (_, rows) in binning.divide(rows, set, before) {
                let paged = shards.next().ok_or_else(changed)?;
                paged.answer(request, Some(&rows.features()?), &mut reply, cache, &mut buffers)?;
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
