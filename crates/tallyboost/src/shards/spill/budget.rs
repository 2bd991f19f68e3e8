//! Divides a memory limit among batches, shards at work, histograms and the model.
//!
//! What the process holds at the start is measured, and what it will need is [reckoned](Demand). The
//! first two passes need little, and tell the size of the data, so a limit is refused only after them,
//! with one that works. How large the trees grow shows only in training.

use gbm::backend::remote::ModelSize;
use gbm::{ClassWeight, Tree};
use ghist::{Layout, Storage};
use tables::{Format, Levels, Table};

use super::demand::{Demand, MB, Run, Size};
use super::distinct::Distinct;
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use crate::runtime::allocator::release_freed;
use crate::runtime::memory::{outputs, resident};
use crate::shards::pass::Binning;
use crate::source::Workload;
use crate::{Batches, Error, Result};

/// Code that has not run yet, and what the allocator keeps, in all and per thread.
const SLACK: (f64, f64) = (6.0 * MB, 0.4 * MB);
/// The rows of a shard. Larger ones fall out of the processor's cache between disk and kernel, and
/// smaller ones pay too much for their histograms.
const BEST_ROWS: f64 = 131_072.0;
/// The smallest batch has this many bytes, or else this many rows.
const SMALLEST: (f64, f64) = (1.0 * MB, 8.0);
/// Every request visits every shard, so one has this many bytes or rows if it can.
const SMALL_SHARD: (f64, f64) = (10.0 * MB, 1024.0);
/// The least and the most for the histograms that the grower keeps. The least is part of the slack.
const HISTOGRAMS: (f64, f64) = (0.5 * MB, 512.0 * MB);

pub(crate) struct Budget {
    limit: f64,
    /// The process with an open reader.
    held: f64,
    /// The same with some slack, and without a model.
    base: f64,
    /// The trees of a model that is continued.
    start: f64,
    threads: f64,
    run: Run,
    size: Size,
    /// The rows, values and bytes of the first pass so far.
    seen: [f64; 3],
    texts: Distinct,
    has_lost_texts: bool,
    demand: Demand,
    shares: Shares,
}

#[derive(Default)]
struct Shares {
    batch_rows: f64,
    /// The shards that are at work at once.
    lanes: f64,
    /// For the survey's counts, and later for the histograms that the grower keeps.
    working: f64,
    model: f64,
    /// What must stay free between requests.
    headroom: f64,
}

impl Budget {
    /// Reads a first batch, to see how wide the rows are and what their reader takes.
    pub(super) fn new(limit: u64, source: &dyn Batches, plan: &TrainingPlan) -> Result<Self> {
        release_freed();
        let before = resident()?;
        let (mut held, mut size) = (before, Size::default());
        let first = source.replay(SMALLEST.1 as usize, &mut |table| {
            let rows = table.rows().max(1) as f64;
            size.columns = table.columns().len() as f64;
            size.values_per_row = table.values() as f64 / rows;
            size.bytes_per_row = table.bytes() as f64 / rows;
            held = resident()?;
            // A column's later pages may be larger than its first.
            held +=
                if table.format() == Some(Format::Parquet) { (held - before) / 3.0 } else { 0.0 };
            // This ends the replay, which a real interruption does again at the next.
            if table.rows() == 0 { Ok(()) } else { Err(Error::Interrupted) }
        });
        first.or_else(
            |error| if matches!(error, Error::Interrupted) { Ok(()) } else { Err(error) },
        )?;

        let (params, threads) = (plan.params.clone(), rayon::current_num_threads() as f64);
        let start = plan.start.as_ref().map_or(0, |model| Tree::bytes_of(model.trees())) as f64;
        let has_weights = plan.recipe.columns.weight.is_some()
            || params.class_weight != ClassWeight::None
            || params.scale_pos_weight != 1.0;
        let has_time_limit = plan.recipe.time_limit.is_some();
        let run = Run { params, searches: false, has_weights, has_time_limit };
        // The trainer shares most of the model to continue, whose trees are counted with the new ones.
        let base = held + SLACK.0 + threads * SLACK.1 - 0.6 * start;
        let (seen, texts, has_lost_texts, demand, shares) = Default::default();
        let mut budget = Self {
            limit: limit as f64,
            held,
            base,
            start,
            threads,
            run,
            size,
            seen,
            texts,
            has_lost_texts,
            demand,
            shares,
        };
        budget.plan_counting();
        Ok(budget)
    }

    /// Sizes the batches of the first two passes. Counting texts takes several times what reading does.
    fn plan_counting(&mut self) {
        let spare = self.limit - self.base - self.start - self.size.counting();
        let rows = (spare / 16.0 / self.size.read_row()).min(BEST_ROWS);
        self.shares.batch_rows = rows.max(self.smallest());
    }

    fn smallest(&self) -> f64 {
        (SMALLEST.0 / self.size.read_row()).max(SMALLEST.1)
    }

    /// Notes a table of the first pass.
    pub fn look_at(&mut self, table: &Table) {
        let own = [table.rows(), table.values(), table.bytes()];
        self.seen.iter_mut().zip(own).for_each(|(total, own)| *total += own as f64);
        let [rows, values, bytes] = self.seen;
        let size = &mut self.size;
        (size.rows, size.values_per_row, size.bytes_per_row) = (rows, values / rows, bytes / rows);
        size.labels = rows.min(65_536.0);
    }

    /// Notes the texts of a table. Returns whether there is still room to count them all.
    pub fn count(&mut self, levels: &Levels) -> bool {
        self.texts.add(levels);
        self.size.texts = self.texts.by_feature();
        let batch = self.shares.batch_rows.min(self.size.rows) * self.size.read_row();
        self.has_lost_texts |=
            self.base + self.start + self.size.counting() + 3.0 * batch > self.limit;
        !self.has_lost_texts
    }

    /// Takes in what the first pass found.
    pub fn see(&mut self, sight: &Findings, plan: &TrainingPlan) -> Result<()> {
        let TrainingPlan { recipe, start, .. } = plan;
        let params = &mut self.run.params;
        if !recipe.settings.is_set("objective") {
            let (objective, _) = sight.labels.choose_objective(recipe, &sight.roles)?;
            *params = recipe.settings.resolve_for(objective)?;
        }
        let size = &mut self.size;
        (size.outputs, size.features) = match (start, &sight.census) {
            (Some(model), _) => (model.outputs() as f64, model.schema().fields.len() as f64),
            (None, census) => {
                let target = sight.labels.target(recipe, params.objective, None)?;
                let width = census.as_ref().map_or(recipe.columns.features.len(), |it| it.width());
                (outputs(params, &target) as f64, width as f64)
            }
        };
        size.labels = sight.labels.counted().min(65_536) as f64;
        for field in start.iter().flat_map(|model| &model.schema().fields) {
            size.texts.extend(
                field.kind.categories().map(|all| [1.0, 16.0].map(|it| it * all.len() as f64)),
            );
        }
        self.run.searches = plan.asks_for_search(size.rows as usize);
        self.plan_counting();
        Ok(())
    }

    /// Refuses a limit that is plainly too low, now that the texts are counted, and makes room to
    /// find the cuts.
    pub fn plan_survey(&mut self, sight: &Findings) -> Result<()> {
        let (size, bins) = (&mut self.size, f64::from(self.run.params.max_bin));
        let known = Vec::from_iter(sight.census.iter().flat_map(|census| census.most_values()));
        let others = (size.features - (known.len() + size.texts.len()) as f64).max(0.0);
        let values = size.rows * size.values_per_row;
        let categories = size.categories().map(|count| count + 1.0);
        // A panel is as tall as its tallest feature, and has eight lanes, or four for more than 256 bins.
        let tallest = size.categories().fold(0.0, f64::max);
        let least = categories.sum::<f64>() + 3.0 * tallest;
        let of_known = known.iter().map(|&count| (count as f64 + 1.0).min(bins)).sum::<f64>();
        let of_others = (others * bins.min(size.rows + 1.0)).min(values + 2.0 * others.min(values));
        let most = least + of_known + of_others + 8.0 * bins;
        let dense = size.features.min(8.0 * size.values_per_row + 32.0);

        let high = Size { cells: most, dense, ..size.clone() };
        let low = Size { cells: least, ..size.clone() };
        let [high, low] = [high, low].map(|size| Demand::of(&size, &self.run));
        // The cuts may turn out smaller, but there must be room for the largest while they are found.
        let need = self.least(&low, low.model.least).max(self.least_to_survey(&high));
        self.demand = high;
        if need > self.limit || self.has_lost_texts {
            return Err(self.refusal(high.model.likely));
        }
        let spare = self.limit - self.least_to_survey(&high);
        self.shares.batch_rows = (self.smallest() + 0.2 * spare / high.read_row).min(BEST_ROWS);
        self.shares.working = high.survey + 0.6 * spare;
        Ok(())
    }

    /// Divides the limit again, now that the bins are known.
    pub fn plan_training(&mut self, binning: &Binning) -> Result<()> {
        let layout = Layout::new(&binning.cuts).map_err(gbm::TrainError::from)?;
        let dense = layout.slabs().iter().filter(|slab| slab.storage != Storage::Sparse);
        self.size.dense = dense.flat_map(|slab| &slab.panels).map(|it| it.lanes.len() as f64).sum();
        self.size.cells = layout.cells() as f64;
        self.demand = Demand::of(&self.size, &self.run);
        let (demand, model) = (self.demand, self.demand.model);
        let room = self.limit - self.least_to_train(&demand);
        if room < model.least.max(self.start) + model.step {
            return Err(self.refusal(model.likely));
        }

        let wanted = if model.may_end_early { model.likely.max(room / 2.0) } else { room };
        let wanted = wanted.max(self.start + model.step);
        // The reckoning of the trees is no strict bound, so they get more where there is room.
        let model = (self.start + 1.5 * model.most).min(wanted).min(room);
        let (room, fewest) = (room - model, self.fewest_rows(&demand));
        // Each lane holds a shard, and a reply of one histogram or of a quarter of the grower's.
        let lane = fewest * demand.work_row + demand.reply;
        let lanes = (1.0 + room / 4.0 / lane).floor().min(self.threads);
        let room = room - (lanes - 1.0) * lane;
        // The grower has a pool for each of two sizes of cells.
        let working = (0.4 * room / (2.0 + lanes / 2.0)).min(demand.histogram * demand.leaves);
        let working = working.clamp(HISTOGRAMS.0, HISTOGRAMS.1);
        let per_row = (lanes * demand.work_row).max(demand.work_row + demand.read_row);
        let batch_rows = fewest.max((fewest + 0.6 * room / per_row).min(BEST_ROWS));
        let at_work = batch_rows * lanes * demand.work_row + lanes * demand.reply;
        let headroom = at_work + (2.0 + lanes / 2.0) * working + demand.growth + SLACK.0 / 2.0;
        let taken = (batch_rows - fewest) * per_row + (2.0 + lanes / 2.0) * working;
        let model = model + (room - taken).max(0.0);
        self.shares = Shares { batch_rows, lanes, working, model, headroom };
        Ok(())
    }

    /// The size of a shard that takes least memory, since each leaves some behind.
    fn fewest_rows(&self, demand: &Demand) -> f64 {
        let per_row = demand.read_row + demand.work_row;
        let best = (self.size.rows * demand.shard / per_row).sqrt();
        best.max(SMALL_SHARD.1.min(SMALL_SHARD.0 / per_row))
            .max(SMALLEST.1)
            .min(self.size.rows)
            .ceil()
    }

    fn least_to_survey(&self, demand: &Demand) -> f64 {
        let batch = self.smallest().min(self.size.rows) * demand.read_row;
        self.base + self.start + demand.reading + demand.survey.max(3.0 * batch) + batch
    }

    /// Without the model.
    fn least_to_train(&self, demand: &Demand) -> f64 {
        let rows = self.fewest_rows(demand);
        let shards = (self.size.rows / rows).ceil() * demand.shard;
        let at_work = rows * (demand.read_row + demand.work_row) + demand.reply;
        self.base + demand.training + demand.growth + shards + at_work
    }

    fn least(&self, demand: &Demand, model: f64) -> f64 {
        let model = model.max(self.start) + demand.model.step;
        self.least_to_survey(demand).max(self.least_to_train(demand) + model)
    }

    /// The error that advises a limit with room for a model of this size.
    fn refusal(&self, model: f64) -> Error {
        let (size, demand) = (&self.size, &self.demand);
        let texts = size.texts.iter().map(|[count, _]| count).sum::<f64>();
        let least = self.least(demand, model);
        let causes = [
            (model, "the trees, which fewer rounds or leaves make smaller".to_owned()),
            (
                size.features * 1e3 + 2.0 * demand.histogram,
                format!("{} features and their bins", size.features),
            ),
            (
                texts * 300.0,
                format!("about {texts} different texts, so --drop any IDs or free text"),
            ),
        ];
        let largest = causes.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let cause =
            largest.filter(|(bytes, _)| *bytes > least / 3.0).map(|(_, cause)| cause.into());
        // The measured part differs a little from run to run, and another attempt in this process
        // starts with what this one has left behind.
        let left_behind = (resident().unwrap_or(0.0) - self.held).clamp(0.0, SLACK.0);
        let least = least.max(self.limit) * 1.02 + left_behind + 0.5 * MB;
        Error::MemoryLimit { limit: self.limit as u64, least: least as u64, cause }
    }

    /// Refuses work whose gathered rows do not fit.
    pub fn reserve(&mut self, workload: Workload) -> Result<()> {
        let bytes = workload.gathered_rows as f64 * (self.size.outputs + 1.0) * 32.0;
        if bytes <= self.shares.model {
            Ok(())
        } else {
            Err(self.refusal(self.shares.model + bytes))
        }
    }

    /// Refuses to grow more trees if the model would outgrow its share.
    pub fn admit(&self, ModelSize { trees, bytes }: ModelSize) -> Result<()> {
        let (model, bytes) = (self.demand.model, bytes as f64);
        if bytes + model.step <= self.shares.model {
            return Ok(());
        }
        // Where the end is open, half of the room goes to the model.
        let wanted = match model.may_end_early {
            true => 2.0 * model.most.min(2.0 * bytes),
            false => model.most.min(1.25 * bytes / trees.max(1) as f64 * model.trees),
        };
        Err(self.refusal(if bytes + model.step > model.most { 2.0 * bytes } else { wanted }))
    }

    /// Whether the process is so near the limit that one more tree or batch could pass it.
    pub fn is_full(&self) -> bool {
        let is_near = || resident().is_ok_and(|now| now + self.demand.model.step + MB > self.limit);
        is_near() && {
            release_freed();
            is_near()
        }
    }

    /// Refuses to go on if the process is full, although the reckoning left room.
    pub fn check(&self) -> Result<()> {
        if !self.is_full() {
            return Ok(());
        }
        let least = 1.5 * resident()?.max(self.limit);
        Err(Error::MemoryLimit { limit: self.limit as u64, least: least as u64, cause: None })
    }

    pub fn batch_rows(&self) -> usize {
        self.shares.batch_rows as usize
    }

    pub fn lanes(&self) -> usize {
        self.shares.lanes as usize
    }

    pub fn working_bytes(&self) -> usize {
        self.shares.working as usize
    }

    /// How much more the cache may hold, or if it is negative, how much it must give up.
    pub fn spare_bytes(&self) -> i64 {
        (self.limit - self.shares.headroom - resident().unwrap_or(self.limit)) as i64
    }
}
