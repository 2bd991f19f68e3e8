//! Divides a memory limit among batches, shards at work, histograms, gathered rows and the model.
//!
//! What the process holds at the start is measured, and what it will need is [reckoned](Demand). The
//! first two passes need little, and tell the size of the data, so a limit is refused only after them,
//! with one that works. How large the trees grow shows only in training.

use gbm::Tree;
use gbm::backend::remote::ModelSize;
use ghist::{Cuts, Layout, Storage};
use messages::{Opt, message};
use tables::{Format, Levels, Table};

use super::StorageOptions;
use super::demand::{DataSize, Demand, EMPTY_FEATURE, MB, Sizing, gathered_bytes};
use super::texts::{FreeText, TextSketch, Texts};
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use crate::runtime::allocator::release_freed;
use crate::runtime::memory::{outputs, resident};
use crate::source::Workload;
use crate::{Batches, Error, Result};

/// For code that has not run yet, and what the allocator keeps.
const SLACK: f64 = 6.0 * MB;
const THREAD_SLACK: f64 = 0.4 * MB;
/// The rows of a shard. Larger ones fall out of the processor's cache between disk and kernel, and
/// smaller ones pay too much for their histograms.
const BEST_ROWS: f64 = 131_072.0;
/// The smallest batch has a megabyte, or else this many rows.
const FEWEST_ROWS: f64 = 8.0;
/// The most rows that the shuffled folds of a search hold out, unless one of a hundred has more.
const MOST_HELD_OUT: usize = 60_000;

#[derive(Default)]
pub(crate) struct Budget {
    limit: f64,
    storage: StorageOptions,
    /// The process with an open reader.
    held: f64,
    /// The same with some slack, and without a model.
    base: f64,
    /// The trees of a model that is continued.
    start: f64,
    size: DataSize,
    texts: TextSketch,
    has_lost_texts: bool,
    sizing: Sizing,
    demand: Demand,
    allotment: Allotment,
    /// The runs that are alive, and what they gather beyond the demand.
    runs: usize,
    unplanned: f64,
}

#[derive(Default)]
struct Allotment {
    batch_rows: f64,
    /// The shards that are at work at once.
    threads: f64,
    /// For the survey's counts, and later for the histograms that all growers keep.
    working: f64,
    model: f64,
    /// What must stay free between requests.
    headroom: f64,
}

impl Budget {
    /// Reads a first batch, to see how wide the rows are and what their reader takes.
    pub(super) fn new(
        limit: u64,
        source: &dyn Batches,
        plan: &TrainingPlan,
        storage: &StorageOptions,
    ) -> Result<Self> {
        release_freed();
        let before = resident()?;
        let mut budget =
            Self { limit: limit as f64, storage: storage.clone(), held: before, ..Self::default() };
        let replayed = source.replay(FEWEST_ROWS as usize, &mut |table| {
            if table.rows() == 0 {
                return Ok(());
            }
            budget.note_table(&table);
            // A Parquet column's later pages may be larger than its first.
            let factor = if table.format() == Some(Format::Parquet) { 4.0 / 3.0 } else { 1.0 };
            budget.held += factor * (resident()? - before);
            // One batch is enough, and only an error ends a replay.
            Err(Error::Interrupted)
        });
        if budget.size.rows == 0.0 {
            replayed?;
        }
        budget.size.rows = 0.0;
        budget.start = plan.start.as_ref().map_or(0, |model| Tree::bytes_of(model.trees())) as f64;
        let slack = SLACK + rayon::current_num_threads() as f64 * THREAD_SLACK;
        // The trainer shares most of the model to continue, whose trees are counted with the new ones.
        budget.base = budget.held + slack - 0.6 * budget.start;
        budget.plan_counting();
        Ok(budget)
    }

    /// Sizes the batches of the first two passes. Counting texts takes several times what reading does.
    fn plan_counting(&mut self) {
        let spare = self.limit - self.base - self.start - self.size.counting();
        let rows = (spare / 16.0 / self.size.read_row()).min(BEST_ROWS);
        self.allotment.batch_rows = rows.max(self.smallest_batch());
    }

    fn smallest_batch(&self) -> f64 {
        (MB / self.size.read_row()).max(FEWEST_ROWS)
    }

    /// Takes in a table of the first pass.
    pub fn note_table(&mut self, table: &Table) {
        let size = &mut self.size;
        let rows = size.rows + table.rows() as f64;
        size.values_per_row = (size.values_per_row * size.rows + table.values() as f64) / rows;
        size.bytes_per_row = (size.bytes_per_row * size.rows + table.bytes() as f64) / rows;
        size.columns = table.columns().len() as f64;
        size.rows = rows;
    }

    /// Takes in what the first pass found, and the objective and target that followed from it.
    pub fn note_findings(&mut self, findings: &Findings, plan: &TrainingPlan) -> Result<()> {
        let size = &mut self.size;
        size.outputs = outputs(&plan.params, &plan.input.target) as f64;
        size.labels = findings.labels.counted().min(65_536) as f64;
        let known = plan.start.as_ref().map(|model| &model.schema().fields);
        let named = known.map_or(plan.recipe.columns.features.len(), |fields| fields.len());
        let width = findings.census.as_ref().map_or(named, |census| census.width()) as f64;
        size.features = width.min((size.rows * size.values_per_row).ceil());
        size.empty_features = width - size.features;
        let known_texts = plan.start.as_ref().map_or(0, |model| model.schema().texts().count());
        let free_texts = findings.census.as_ref().map_or(known_texts, |it| it.free_texts());
        size.free_text = FreeText::new(free_texts, size.rows, size.bytes_per_row);
        size.features += size.free_text.tokens;
        size.values_per_row += size.free_text.tokens_per_row;
        let described = known.into_iter().flat_map(|fields| fields.described());
        let counts = described.filter_map(|field| Some(field.kind.categories()?.len() as f64));
        size.texts.extend(counts.map(|count| Texts { count, bytes: 16.0 * count }));
        self.sizing = Sizing::new(plan, self.foresee(plan)?, self.size.rows as usize);
        self.plan_counting();
        Ok(())
    }

    /// The most that the job will [reserve](Budget::reserve), but for metrics that nobody named.
    fn foresee(&self, plan: &TrainingPlan) -> Result<Workload> {
        let (recipe, storage, rows) = (&plan.recipe, &self.storage, self.size.rows as usize);
        // Each class's part of a share is rounded.
        let outputs = self.size.outputs.max(1.0) as usize;
        let share = |share: f64| ((rows as f64 * share) as usize + outputs).min(rows);
        let rankings: usize = plan.metrics.iter().map(|(_, metric)| metric.sorting_cost()).sum();
        let mut scored = match recipe.folds {
            // One group or time may have nearly all rows.
            Some(_) if recipe.columns.split_column().is_some() => rows,
            Some(folds) => share(1.0 / folds as f64),
            None => recipe.holdout.map_or(0, share),
        };
        let averages = plan.asks_for_search(rows) && recipe.may_average();
        // Folds by time hold out most rows, and the groups of a fold may have any number.
        let mut averaged = match recipe.columns.split_column().is_some()
            || recipe.holdout.or(recipe.calibrate).is_some()
        {
            true => rows,
            false => rows.min(MOST_HELD_OUT).max(rows / 100),
        };
        let counts_sets = rankings > 0 || storage.has_own_metric || averages;
        for set in storage.validation.iter().filter(|_| counts_sets) {
            let mut rows = 0;
            set.replay(self.batch_rows(), &mut |table| {
                rows += table.rows();
                Ok(())
            })?;
            (scored, averaged) = (scored.max(rows), averaged.max(rows));
        }
        // The rounds of a model that is continued are scored several at a time.
        let done = plan.start.as_ref().map_or(0, |model| model.rounds());
        scored += (done * scored).min((1 << 18) / outputs);
        let kept = 1.0 - recipe.holdout.unwrap_or(0.0) - recipe.calibrate.unwrap_or(0.0);
        let calibrated = recipe.calibrate.map_or(0, share);
        let scores_all = recipe.folds.is_none() && !storage.skips_evaluations;
        Ok(Workload {
            runs: recipe.folds.unwrap_or(1),
            ranked_rows: rankings * if scores_all { scored.max(share(kept)) } else { scored },
            predicted_rows: calibrated
                .max(if storage.has_own_metric { scored } else { 0 })
                .max(if averages { Workload::ROWS_PER_AVERAGED_ROW * averaged } else { 0 }),
            loss_rows: if storage.has_own_loss { rows } else { plan.risk_set_rows(rows) },
            ..Workload::default()
        })
    }

    /// Takes in the texts of a table. Returns whether there is still room to count them all.
    pub fn note_texts(&mut self, levels: &Levels) -> bool {
        self.texts.add(levels);
        self.size.texts = self.texts.by_feature();
        let batch = self.allotment.batch_rows.min(self.size.rows) * self.size.read_row();
        let need = self.base + self.start + self.size.counting() + 3.0 * batch;
        self.has_lost_texts |= need > self.limit;
        !self.has_lost_texts
    }

    /// Refuses a limit that is plainly too low, now that the texts are counted, and makes room to
    /// find the cuts.
    pub fn plan_survey(&mut self, findings: &Findings) -> Result<()> {
        let (size, bins) = (&self.size, f64::from(self.sizing.params.max_bin));
        // A panel is as tall as its tallest feature, and has eight lanes, or four for more than 256 bins.
        let tallest = size.categories().fold(0.0, f64::max);
        let fewest_cells = size.categories().map(|count| count + 1.0).sum::<f64>() + 3.0 * tallest;
        let known = Vec::from_iter(findings.census.iter().flat_map(|census| census.most_values()));
        let of_known = known.iter().map(|&count| (count as f64 + 1.0).min(bins)).sum::<f64>();
        let tokens = size.free_text.tokens;
        let others = (size.features - tokens - (known.len() + size.texts.len()) as f64).max(0.0);
        let values = size.rows * size.values_per_row;
        let of_others = (others * bins.min(size.rows + 1.0)).min(values + 2.0 * others.min(values));
        let most_cells = fewest_cells + of_known + 3.0 * tokens + of_others + 8.0 * bins;
        let dense = size.features.min(8.0 * size.values_per_row + 32.0);

        let low = self.sizing.demand(&DataSize { cells: fewest_cells, ..size.clone() });
        let high = self.sizing.demand(&DataSize { cells: most_cells, dense, ..size.clone() });
        self.demand = high;
        // The cuts may turn out smaller, but there must be room for the largest while they are found.
        let spare = self.limit - self.least_to_survey(&high);
        if spare < 0.0 || self.least(&low, low.model.least) > self.limit || self.has_lost_texts {
            return Err(self.refusal(high.model.likely));
        }
        self.allotment.batch_rows =
            (self.smallest_batch() + 0.2 * spare / high.read_row).min(BEST_ROWS);
        self.allotment.working = high.survey + 0.6 * spare;
        Ok(())
    }

    /// Divides the limit again, now that the bins are known.
    pub fn plan_training(&mut self, cuts: &Cuts) -> Result<()> {
        let layout = Layout::new(cuts).map_err(gbm::TrainError::from)?;
        let dense = layout.slabs().iter().filter(|slab| slab.storage != Storage::Sparse);
        self.size.dense = dense.flat_map(|slab| &slab.panels).map(|it| it.lanes.len() as f64).sum();
        self.size.cells = layout.cells() as f64;
        self.demand = self.sizing.demand(&self.size);
        let (demand, trees) = (self.demand, self.demand.model);
        let mut room = self.limit - self.least_to_train(&demand);
        if room < trees.least.max(self.start) + trees.step {
            return Err(self.refusal(trees.likely));
        }

        let wanted = if trees.may_end_early { trees.likely.max(room / 2.0) } else { room };
        // The reckoning of the trees is no strict bound, so they get more where there is room.
        let model =
            wanted.max(self.start + trees.step).min(self.start + 1.5 * trees.most).min(room);
        room -= model;

        // Each thread holds a shard, and a reply of one histogram or of a quarter of the grower's.
        let fewest = self.fewest_rows(&demand);
        let thread = fewest * demand.work_row + demand.reply;
        let threads = (1.0 + room / 4.0 / thread).floor().min(rayon::current_num_threads() as f64);
        room -= (threads - 1.0) * thread;

        // The least for histograms is part of the slack.
        let copies = 2.0 + threads / 2.0;
        let useful = self.sizing.workload.runs as f64 * demand.histogram * demand.leaves;
        let working = (0.4 * room / copies).min(useful).clamp(0.5 * MB, 512.0 * MB);
        let per_row = (threads * demand.work_row).max(demand.work_row + demand.read_row);
        let batch_rows = fewest.max((fewest + 0.6 * room / per_row).min(BEST_ROWS));
        room -= (batch_rows - fewest) * per_row + copies * working;

        let at_work = threads * (batch_rows * demand.work_row + demand.reply);
        let headroom = at_work + copies * working + demand.transient + SLACK / 2.0;
        self.allotment =
            Allotment { batch_rows, threads, working, model: model + room.max(0.0), headroom };
        Ok(())
    }

    /// The size of a shard that takes least memory, since each leaves some behind.
    fn fewest_rows(&self, demand: &Demand) -> f64 {
        let per_row = demand.read_row + demand.work_row;
        let best = (self.size.rows * demand.shard / per_row).sqrt();
        // Every request visits every shard, so one should not be tiny.
        let small = (10.0 * MB / per_row).clamp(FEWEST_ROWS, 1024.0);
        best.max(small).min(self.size.rows).ceil()
    }

    fn least_to_survey(&self, demand: &Demand) -> f64 {
        let batch = self.smallest_batch().min(self.size.rows) * demand.read_row;
        self.base + self.start + demand.reading + demand.survey.max(3.0 * batch) + batch
    }

    /// Without the model.
    fn least_to_train(&self, demand: &Demand) -> f64 {
        let rows = self.fewest_rows(demand);
        let shards = (self.size.rows / rows).ceil() * demand.shard;
        let at_work = rows * (demand.read_row + demand.work_row) + demand.reply;
        self.base + demand.training + demand.transient + shards + at_work
    }

    fn least(&self, demand: &Demand, model: f64) -> f64 {
        let model = model.max(self.start) + demand.model.step;
        self.least_to_survey(demand).max(self.least_to_train(demand) + model)
    }

    /// The error that advises a limit with room for so many bytes of trees.
    fn refusal(&self, model: f64) -> Error {
        let (features, demand) = (self.size.features + self.size.empty_features, &self.demand);
        let texts = self.size.texts.iter().map(|texts| texts.count).sum::<f64>();
        let fewer = if self.sizing.workload.runs > 1 { "folds, rounds" } else { "rounds" };
        let ids = message!("leave out IDs with {}", Opt::Drop);
        let gatherers = "AUC, concordance, cox, calibration or your own loss or metric";
        let causes = [
            (model, message!("the trees, which fewer {fewer} or leaves make smaller")),
            (
                self.size.features * 1e3
                    + self.size.empty_features * EMPTY_FEATURE
                    + 2.0 * demand.histogram,
                message!("{features} features and their bins"),
            ),
            (texts * 300.0, message!("about {texts} different texts ({})", ids)),
            (demand.gathered, message!("the scores that {gatherers} holds for each row")),
        ];
        let least = self.least(demand, model);
        let largest = causes.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let cause = largest.filter(|(bytes, _)| *bytes > least / 3.0).map(|(_, cause)| cause);
        // The measured part differs a little from run to run, and another attempt in this process
        // starts with what this one has left behind.
        let left_behind = (resident().unwrap_or(0.0) - self.held).clamp(0.0, SLACK);
        let least = least.max(self.limit) * 1.02 + left_behind + 0.5 * MB;
        Error::MemoryLimit { limit: self.limit as u64, least: least as u64, cause }
    }

    /// Refuses work that gathers more than was foreseen, unless the memory is free. The cache is empty.
    pub(super) fn reserve(&mut self, workload: Workload) -> Result<()> {
        let Self { allotment, demand, .. } = &*self;
        let bytes = gathered_bytes(workload, self.size.outputs);
        let unplanned = (bytes - demand.gathered).max(0.0);
        let beside = match workload.runs {
            0 => {
                allotment.batch_rows.min(self.size.rows) * (demand.read_row + demand.work_row) + MB
            }
            _ => allotment.headroom - demand.gathered,
        };
        // Queries make shares uneven, which a reckoning on the high side has room for.
        let room = (self.limit - resident()? - beside).max(1.25 * demand.gathered + 0.5 * MB);
        if bytes > room {
            let what = match workload.ranked_rows {
                0 => message!("the margins that a loss or metric gathers"),
                _ => message!("a score for each row, unless {} names the metric", Opt::Metric),
            };
            let (bytes, room) = (bytes as u64, room as u64);
            return Err(Error::OutOfMemory { what, bytes, room, bound: "the memory limit" });
        }
        self.runs = workload.runs;
        self.unplanned = unplanned;
        Ok(())
    }

    /// Refuses to grow more trees if the models of all runs, each like this one, would outgrow their share.
    pub(super) fn admit(&self, ModelSize { trees, bytes }: ModelSize) -> Result<()> {
        let (model, bytes) = (self.demand.model, (self.runs.max(1) * bytes) as f64);
        if bytes + model.step <= self.allotment.model {
            return Ok(());
        }
        let wanted = if bytes + model.step > model.most {
            2.0 * bytes
        } else if model.may_end_early {
            // Where the end is open, half of the room goes to the model.
            2.0 * model.most.min(2.0 * bytes)
        } else {
            model.most.min(1.25 * bytes / trees.max(1) as f64 * model.trees)
        };
        Err(self.refusal(wanted))
    }

    /// Refuses to go on if one more tree or batch could pass the limit, although the reckoning left room.
    pub fn check(&self) -> Result<()> {
        let is_full = || resident().is_ok_and(|now| now + self.demand.model.step + MB > self.limit);
        if is_full() {
            release_freed();
            if is_full() {
                let least = (1.5 * resident()?.max(self.limit)) as u64;
                return Err(Error::MemoryLimit { limit: self.limit as u64, least, cause: None });
            }
        }
        Ok(())
    }

    pub fn batch_rows(&self) -> usize {
        self.allotment.batch_rows as usize
    }

    pub fn threads(&self) -> usize {
        self.allotment.threads as usize
    }

    pub(super) fn working_bytes(&self) -> usize {
        self.allotment.working as usize / self.runs.max(1)
    }

    /// How much more the cache may hold, or if it is negative, how much it must give up.
    pub(super) fn spare_bytes(&self) -> i64 {
        let kept_free = self.allotment.headroom + self.unplanned;
        (self.limit - kept_free - resident().unwrap_or(self.limit)) as i64
    }
}
