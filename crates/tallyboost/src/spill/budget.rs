//! Divides a memory limit among batches, shards at work, histograms and the model.
//!
//! What the process holds already is measured. What it will need is reckoned, on the high side.

use gbm::{CategoryEncoding, Objective, Params};
use ghist::{Layout, Schema};

use crate::error::megabytes;
use crate::settle::Plan;
use crate::shards::Binning;
use crate::{Batches, Error, Result};

const MB: f64 = 1e6;
/// Code that has not run yet, and what the allocator keeps, in all and per thread.
const SLACK: (f64, f64) = (20.0 * MB, 3.0 * MB);
/// Per value of a batch: its text or array, its number, its bins, and copies on the way.
const READ_VALUE: f64 = 40.0;
const READ_ROW: f64 = 96.0;
/// Per row of a shard at work: for each value's bins, for each output, and for the rest.
const WORK_VALUE: f64 = 6.0;
const WORK_OUTPUT: f64 = 56.0;
const WORK_ROW: f64 = 96.0;
/// The largest cell of a histogram.
const CELL: f64 = 24.0;
/// Per leaf of the model, with a copy that is being saved.
const LEAF: f64 = 250.0;
/// What a search is given for its models, and the most leaves that it tries.
const SEARCH: (f64, f64) = (32.0 * MB, 1536.0);
/// The least memory for finding cuts: the counts of one feature.
const SURVEY: f64 = 6.0 * MB;
/// Per key of a table of category statistics, in all and per output.
const KEY: (f64, f64) = (200.0, 150.0);

/// The rows of a shard. Larger ones fall out of the processor's cache between disk and kernel, and
/// smaller ones pay too much for their histograms.
const BEST_ROWS: f64 = 131_072.0;
const FEWEST_ROWS: f64 = 1024.0;

pub(crate) struct Budget {
    limit: f64,
    /// The process with an open reader, and some slack.
    base: f64,
    threads: f64,
    values_per_row: f64,
    batch_rows: f64,
    working: f64,
    /// What must stay free between requests.
    headroom: f64,
    peak: f64,
}

/// What a run needs, in bytes.
struct Demand {
    per_row: f64,
    histogram: f64,
    leaves: f64,
    /// The model and any category statistics.
    fixed: f64,
}

impl Budget {
    /// Reads a first batch, to see how wide the rows are and what their reader takes.
    pub(super) fn new(limit: u64, source: &dyn Batches, plan: &Plan) -> Result<Self> {
        let (mut held, mut values_per_row) = (resident()?, 1.0);
        let first = source.replay(FEWEST_ROWS as usize, &mut |table| {
            values_per_row = table.values() as f64 / table.rows().max(1) as f64;
            held = resident()?;
            // This ends the replay, which a real interruption does again at the next.
            if table.rows() == 0 { Ok(()) } else { Err(Error::Interrupted) }
        });
        first.or_else(
            |error| if matches!(error, Error::Interrupted) { Ok(()) } else { Err(error) },
        )?;

        let threads = rayon::current_num_threads() as f64;
        let (limit, base) = (limit as f64, held + SLACK.0 + threads * SLACK.1);
        let [batch_rows, working, headroom, peak] = [0.0; 4];
        let mut budget =
            Self { limit, base, threads, values_per_row, batch_rows, working, headroom, peak };
        let (params, searches) = (&plan.params, plan.asks_for_search(usize::MAX));
        let cells = values_per_row * f64::from(params.max_bin.min(256));
        budget.divide(&budget.demand(
            params,
            searches,
            [1.0, cells, f64::INFINITY],
            &Schema::default(),
        ))?;
        // Until there are shards, the counts for cuts share the memory only with a batch.
        budget.working = (budget.free() - budget.batch_rows * budget.read_row()).max(SURVEY) / 2.0;
        Ok(budget)
    }

    /// Divides the limit again, now that the bins and the classes are known.
    pub fn plan_training(&mut self, binning: &Binning) -> Result<()> {
        let Binning { reading, cuts, params, searches, rows } = binning;
        let outputs = match params.objective {
            Objective::Softmax => binning.classes(),
            Objective::Quantile => params.quantiles.0.len(),
            _ => reading.target.columns.len(),
        };
        let cells = Layout::new(cuts).map_err(gbm::TrainError::from)?.cells();
        let sizes = [outputs as f64, cells as f64, rows.values().sum::<u64>() as f64];
        self.divide(&self.demand(params, *searches, sizes, &reading.schema))
    }

    fn demand(
        &self,
        params: &Params,
        searches: bool,
        [outputs, cells, rows]: [f64; 3],
        schema: &Schema,
    ) -> Demand {
        let by_depth =
            if params.max_depth == 0 { 1024.0 } else { f64::from(params.max_depth).exp2() };
        let leaves =
            if params.max_leaves > 0 { params.max_leaves.into() } else { by_depth.min(65_536.0) };
        let trees = (params.rounds * params.num_parallel_tree) as f64 * outputs;
        let (model, leaves) =
            if searches { SEARCH } else { (trees * leaves.min(rows) * LEAF, leaves) };

        let may_be = |encoding| searches || params.category_encoding == encoding;
        let levels = schema
            .fields
            .iter()
            .filter_map(|field| Some(field.kind.categories()?.len() as f64 + 1.0));
        let mut levels: Vec<_> = levels.collect();
        levels.retain(|_| searches || params.category_encoding != CategoryEncoding::Sets);
        levels.sort_by(|a, b| b.total_cmp(a));
        let crossed =
            &levels[..levels.len().min(if may_be(CategoryEncoding::Crosses) { 10 } else { 0 })];
        let pairs =
            crossed.iter().enumerate().flat_map(|(i, a)| crossed[..i].iter().map(move |b| a * b));
        let keys = pairs
            .map(|keys| keys.min(65_536.0).min(rows))
            .chain(levels.iter().copied())
            .sum::<f64>();
        let effects = if outputs > 10.0 { 0.0 } else { outputs };
        let derived = (levels.len() + 2 * crossed.len()) as f64 * (2.0 + effects);

        let per_row =
            WORK_ROW + outputs * WORK_OUTPUT + (self.values_per_row + derived) * WORK_VALUE;
        let fixed = model + keys * (KEY.0 + effects * KEY.1);
        Demand { per_row, histogram: (cells + 256.0 * derived) * CELL, leaves, fixed }
    }

    fn divide(&mut self, demand: &Demand) -> Result<()> {
        // Each thread and the driver hold a reply of one histogram, or of a quarter of the grower's.
        let replies = |kept: f64| (self.threads + 1.0) * demand.histogram.max(kept / 4.0);
        let per_row = self.read_row().max(self.threads * demand.per_row) + demand.per_row;
        let fixed = demand.fixed + SURVEY.max(demand.histogram + replies(0.0));
        let room = self.free() - fixed - FEWEST_ROWS * per_row;
        if room < 0.0 {
            // The measured part differs a little from run to run.
            let least = (self.limit - room) * 1.02 + 2.0 * MB;
            return Err(Error::MemoryLimit { limit: self.limit as u64, least: least as u64 });
        }
        let wanted = demand.histogram * demand.leaves;
        self.working =
            demand.histogram.max(wanted.min(room / (self.threads + 5.0)).min(512.0 * MB));
        self.batch_rows = (FEWEST_ROWS + 0.7 * room / per_row).min(BEST_ROWS);
        let at_work = self.batch_rows * self.threads * demand.per_row;
        self.headroom =
            at_work + self.working + replies(self.working) + demand.fixed + SLACK.0 / 2.0;
        Ok(())
    }

    fn free(&self) -> f64 {
        self.limit - self.base
    }

    fn read_row(&self) -> f64 {
        READ_ROW + self.values_per_row * READ_VALUE
    }

    pub fn batch_rows(&self) -> usize {
        self.batch_rows as usize
    }

    pub fn working_bytes(&self) -> usize {
        self.working as usize
    }

    /// How much more the cache may hold, or if it is negative, how much it must give up.
    pub fn spare_bytes(&mut self) -> i64 {
        (self.limit - self.headroom - self.measure()) as i64
    }

    /// Notes the memory in use during a pass. Past the limit, that is an error as long as it loses no model.
    pub fn check(&mut self, has_model: bool) -> Result<()> {
        if self.measure() <= self.limit || has_model {
            return Ok(());
        }
        Err(Error::Options(format!(
            "reading the rows takes more than --memory-limit {}; raise it, give smaller batches, or \
             --drop columns of IDs or free text, whose every value is counted",
            megabytes(self.limit as u64)
        )))
    }

    /// The most memory that was seen in use, if that was past the limit.
    pub fn excess(&self) -> Option<u64> {
        (self.peak > self.limit).then_some(self.peak as u64)
    }

    fn measure(&mut self) -> f64 {
        let now = resident().unwrap_or(self.limit);
        self.peak = self.peak.max(now);
        now
    }
}

fn resident() -> Result<f64> {
    let unknown = || Error::Options("--memory-limit cannot measure memory on this system".into());
    memory_stats::memory_stats().map(|stats| stats.physical_mem as f64).ok_or_else(unknown)
}
