//! What a job on disk needs, reckoned on the high side from the size of its data.
//!
//! The figures are bytes. `benches/peers/memory.py` holds them against measured peaks.

use gbm::{CategoryEncoding, Expressions, Params, Task, Tree};
use ghist::Categories;

use super::texts::{FreeText, Texts};
use crate::prepare::plan::TrainingPlan;
use crate::prepare::vector_leaves::{self, MODEL_VALUES, TREE_VALUES};
use crate::recipe::side_parameters;
use crate::runtime::memory::{numbers_per_output, outputs};
use crate::source::Workload;

pub(super) const MB: f64 = 1e6;

/// Per column of a table, for its counts in the batch at hand and in the totals.
const COLUMN: f64 = 600.0;
/// Per feature: while the cuts are found, and afterwards.
const SURVEYED_FEATURE: f64 = 1100.0;
const FEATURE: f64 = 550.0;
/// Per sparse feature that no row stores, for its name.
pub(super) const EMPTY_FEATURE: f64 = 150.0;
/// Per token of a vocabulary, for its spelling and its index.
const TOKEN: f64 = 200.0;
/// Per bucket of the survey.
const BUCKET: f64 = 160.0;
/// The survey takes at most about this many passes for each that it would take with room for all.
const SURVEY_PASSES: f64 = 24.0;

/// What a search is given for its model and fallbacks: from so many rows on, so many leaves and rounds.
/// Its work is bounded, so more rows and outputs mean fewer rounds, down to the first entry's.
const SEARCH_MODELS: [(f64, f64, f64); 4] =
    [(1e6, 192.0, 1200.0), (3e4, 64.0, 3000.0), (2e3, 32.0, 6000.0), (0.0, 8.0, 6000.0)];
const SEARCH_MOST_LEAVES: f64 = 1536.0;
/// The `best` preset bins up to so many arithmetic features at once, and has the trees of so many searches.
const SEARCH_ARITHMETIC: usize = 70;
const SEARCH_MEMBERS: usize = 3;
/// Early stopping is given this many rounds, and twice its patience.
const STOPPING_ROUNDS: f64 = 200.0;

/// The data, as far as it is known.
#[derive(Clone, Default)]
pub(super) struct DataSize {
    pub rows: f64,
    /// Those of a table, which leave out the features of a matrix or a libsvm file.
    pub columns: f64,
    pub values_per_row: f64,
    pub bytes_per_row: f64,
    /// The most features that can hold a value, and the others.
    pub features: f64,
    pub empty_features: f64,
    /// The features that have a bin for every row.
    pub dense: f64,
    /// Those of a histogram.
    pub cells: f64,
    /// One for each feature of text.
    pub texts: Vec<Texts>,
    pub free_text: FreeText,
    /// The different labels that are counted, since they may be classes.
    pub labels: f64,
    pub outputs: f64,
}

/// What the trees of all runs may take.
#[derive(Clone, Copy, Default)]
pub(super) struct ModelDemand {
    /// With less, the job is sure to fail.
    pub least: f64,
    /// What to advise. Unless the job may end early, that is `most`.
    pub likely: f64,
    pub most: f64,
    /// The number of trees in one run.
    pub trees: f64,
    /// For one output's trees of one round.
    pub step: f64,
    pub may_end_early: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// Until there are cuts, apart from a batch and the survey's counts.
    pub reading: f64,
    pub survey: f64,
    /// Throughout training, apart from the shards, the histograms and the model.
    pub training: f64,
    /// For a moment, in the driver: the tree that is growing, and what is gathered from all rows.
    pub transient: f64,
    pub gathered: f64,
    pub histogram: f64,
    /// What a shard at work takes for its reply.
    pub reply: f64,
    pub leaves: f64,
    /// Per row of a batch that is read, and of a shard at work.
    pub read_row: f64,
    pub work_row: f64,
    /// What the shards of each batch leave in memory.
    pub shard: f64,
    pub model: ModelDemand,
}

impl ModelDemand {
    /// A mean is a second copy of the trees of all its runs.
    fn with_members(self, members: usize) -> Self {
        let factor = if members > 0 { 2.0 * (1 + members) as f64 } else { 1.0 };
        Self {
            likely: factor * self.likely,
            most: factor * self.most,
            trees: factor * self.trees,
            ..self
        }
    }
}

impl DataSize {
    fn with_arithmetic(&self, count: f64, bins: f64) -> Self {
        Self {
            values_per_row: self.values_per_row + count,
            features: self.features + count,
            dense: self.dense + count,
            cells: self.cells + count * bins.min(self.rows + 1.0),
            ..self.clone()
        }
    }

    /// Each value has its number, its bin and copies on the way.
    pub fn read_row(&self) -> f64 {
        200.0 + 28.0 * self.values_per_row + 2.5 * self.bytes_per_row
    }

    /// While the labels and the texts are counted.
    pub fn counting(&self) -> f64 {
        let texts = self.texts.iter().map(|texts| 130.0 * texts.count + 1.5 * texts.bytes);
        self.columns * COLUMN + 130.0 * self.labels + texts.sum::<f64>() + self.free_text.counting
    }

    /// The categories of each feature of text.
    pub fn categories(&self) -> impl Iterator<Item = f64> {
        self.texts.iter().map(|texts| texts.count.clamp(1.0, Categories::MAX as f64))
    }

    /// The copies of the schema and of the cuts.
    fn schema(&self) -> f64 {
        let each = self.texts.iter().map(|texts| 200.0 + 3.0 * texts.bytes / texts.count.max(1.0));
        let categories = self.categories().zip(each).map(|(count, each)| count * each);
        let names = self.columns * COLUMN + self.empty_features * EMPTY_FEATURE;
        names + categories.sum::<f64>() + TOKEN * self.free_text.tokens + 16.0 * self.cells
    }
}

/// What the driver holds of a workload's rows at one time, with the copies on the way. The user's loss
/// or metric is given room for a few arrays of its own.
pub(super) fn gathered_bytes(workload: Workload, outputs: f64) -> f64 {
    let ranked = workload.ranked_rows as f64 * 40.0 * outputs;
    let predicted = workload.predicted_rows as f64 * (80.0 + 56.0 * outputs);
    let loss = workload.loss_rows as f64 * (48.0 + 112.0 * outputs);
    ranked.max(predicted).max(loss)
}

/// The settings of a job that decide its demand.
#[derive(Default)]
pub(super) struct Sizing {
    pub params: Params,
    pub workload: Workload,
    searches: bool,
    /// The most arithmetic features in a run, and the runs that are averaged with the main one.
    arithmetic: usize,
    members: usize,
    /// The largest that a run has.
    encoding: Option<CategoryEncoding>,
    has_vector_leaves: bool,
    has_rounds: bool,
    has_weights: bool,
    has_time_limit: bool,
    has_holdout: bool,
    splits_rows: bool,
    /// The share of the rows that each run is sure to leave out.
    held_out: f64,
}

impl Sizing {
    pub fn new(plan: &TrainingPlan, workload: Workload, rows: usize) -> Self {
        let TrainingPlan { recipe, params, .. } = plan;
        let searches = plan.asks_for_search(rows);
        let even_folds = recipe.folds.filter(|_| recipe.columns.split_column().is_none());
        let outputs = outputs(params, &plan.input.target);
        let shares_trees = searches && vector_leaves::leaf_values(plan, outputs) > 1;
        let averages = searches && recipe.may_average();
        let own = |name: &'static str| side_parameters(params).filter_map(move |it| it.get(name));
        let lists = own("arithmetic_features").filter_map(|text| text.parse::<Expressions>().ok());
        let most = lists.fold(params.arithmetic_features.0.len(), |most, it| most.max(it.0.len()));
        let encodings = own("category_encoding").filter_map(|text| text.parse().ok());
        let encodings = encodings
            .chain([params.category_encoding])
            .chain(averages.then_some(CategoryEncoding::WideCrosses));
        let rank = |it: &CategoryEncoding| {
            (*it == CategoryEncoding::WideCrosses, it.has_crosses(), *it != CategoryEncoding::Sets)
        };
        Self {
            arithmetic: if averages { most.max(SEARCH_ARITHMETIC) } else { most },
            members: if averages { SEARCH_MEMBERS } else { params.members.0.len() },
            encoding: encodings.max_by_key(rank),
            has_vector_leaves: shares_trees || params.has_vector_leaves(outputs),
            params: params.clone(),
            workload,
            searches,
            has_rounds: recipe.settings.is_set("rounds"),
            has_weights: recipe.columns.weight.is_some() || params.weighs_classes(),
            has_time_limit: recipe.time_limit.is_some(),
            has_holdout: recipe.holdout.is_some(),
            held_out: even_folds.map_or(0.0, |folds| 1.0 / folds as f64),
            splits_rows: searches
                || params.lacks_sd_factor()
                || recipe.fits_aft_scale(params)
                || workload.runs > 1
                || recipe.holdout.or(recipe.calibrate).is_some(),
        }
    }

    pub fn demand(&self, size: &DataSize) -> Demand {
        let size = &size.with_arithmetic(self.arithmetic as f64, self.params.max_bin.into());
        let DataSize { rows, outputs, features, .. } = *size;
        let params = &self.params;
        let runs = self.workload.runs as f64;
        let leaves = self.leaves(size);
        let (statistics, derived) = self.category_statistics(size);
        let numbers = outputs * f64::from(numbers_per_output(params));
        let cell = if params.min_child_samples > 1 { 24.0 } else { 16.0 };
        let histogram = (size.cells + 256.0 * derived) * cell;
        // A sparse slab is summed whole, by a shard and by each run's grower.
        let slab = if size.dense < features { 1.75 * histogram } else { 0.0 };

        let bins = f64::from(params.max_bin.max(256));
        let buckets = (rows * bins).sqrt().min(rows).min(64.0 * bins) * BUCKET;
        // The splitter counts rows in so many ranges of keys, or more for each bound of each class.
        let ranges = (16.0 * outputs * runs.max(5.0)).max(16_384.0).min(rows);
        let splitting = if self.splits_rows { 128.0 * ranges } else { 0.0 };
        // The batches in which texts are counted grow with the limit.
        let counting = 1.3 * (size.counting() - size.columns * COLUMN);

        let picks_per_node =
            self.searches || params.colsample_bynode.min(params.colsample_bylevel) < 1.0;
        // Each node has a sum for each output, and copies on the way.
        let vector_sums = 100.0 * leaves * (self.leaf_values(size) - 1.0);
        let growing = leaves * (800.0 + if picks_per_node { features / 2.0 } else { 0.0 })
            + 1.5 * vector_sums;
        let gathered = gathered_bytes(self.workload, outputs);
        // A shard keeps a page for each buffer, and in each run the leaves of the last tree.
        let shard_run = 1500.0 + 100.0 * (2.0 * derived + numbers) + 120.0 * leaves;
        let shard = 1500.0 + 100.0 * size.dense + runs * shard_run;
        Demand {
            reading: counting
                + size.schema()
                + features * SURVEYED_FEATURE
                + buckets.max(splitting),
            survey: survey(size, buckets),
            training: size.schema()
                + runs * (features * FEATURE + statistics)
                + (runs - 1.0) * slab,
            transient: (growing + gathered).max(splitting),
            gathered,
            histogram,
            // An intercept comes from exact sums.
            reply: 1.25 * histogram + slab + 5000.0 * outputs + vector_sums,
            leaves,
            read_row: size.read_row(),
            work_row: 108.0
                + 16.0 * outputs
                + 8.0 * numbers
                + 6.0 * (size.values_per_row + derived),
            shard: if self.has_holdout { 2.0 * shard } else { shard },
            model: self.model(size).with_members(self.members),
        }
    }

    fn leaf_values(&self, size: &DataSize) -> f64 {
        if self.has_vector_leaves { size.outputs } else { 1.0 }
    }

    /// The most leaves of a tree.
    fn leaves(&self, size: &DataSize) -> f64 {
        let Params { max_depth, max_leaves, min_child_samples, min_child_weight, .. } = self.params;
        if self.searches {
            let by_values = TREE_VALUES as f64 / self.leaf_values(size);
            return SEARCH_MOST_LEAVES
                .min(size.rows / 4.0)
                .min(by_values)
                .max(f64::from(max_leaves));
        }
        let by_depth = if max_depth == 0 { f64::MAX } else { f64::from(max_depth.min(64)).exp2() };
        let by_count = if max_leaves == 0 { f64::MAX } else { max_leaves.into() };
        let hessian = match self.params.objective.description().hessians.bound {
            _ if self.has_weights => f64::INFINITY,
            bound if self.has_vector_leaves => 4.0 * bound,
            // The penalty keeps rows with like residuals together.
            1.0 if self.params.reg_lambda >= 1.0 => 0.6,
            bound => bound,
        };
        let fewest_rows = (min_child_weight / hessian).max(min_child_samples as f64).max(1.0);
        // Few features have only so many combinations of bins.
        let by_bins = (size.cells / size.features).max(2.0).powi(size.features.min(64.0) as i32);
        let by_rows = size.rows * (1.0 - self.held_out) / fewest_rows;
        by_rows.min(by_bins).min(by_depth).min(by_count).max(1.0)
    }

    fn model(&self, size: &DataSize) -> ModelDemand {
        let params = &self.params;
        // A split on categories lists some.
        let listed = size.categories().fold(0.0, f64::max).min(params.max_cat_threshold as f64);
        let sets =
            (60.0 + 4.0 * listed) * (size.texts.len() as f64 / size.features.max(1.0)).sqrt();
        let values = self.leaf_values(size);
        let turns = size.outputs / values;
        let tree = |leaves: f64| {
            Tree::bytes_with(leaves as usize, values as usize) as f64 + (leaves - 1.0) * sets
        };
        let forest = |leaves| (self.workload.runs * params.num_parallel_tree) as f64 * tree(leaves);
        let round = |leaves| turns * forest(leaves);
        let mut leaves = self.leaves(size);
        let step = forest(leaves);
        let (rounds, patience) = (params.rounds as f64, params.early_stopping_rounds as f64);
        let may_end_early = patience > 0.0 || self.has_time_limit;
        if self.searches {
            let fewest = SEARCH_MODELS[0];
            let (_, usual, chosen) =
                SEARCH_MODELS.into_iter().find(|it| size.rows >= it.0).unwrap_or(fewest);
            // Fallbacks may have as many rounds again as the user has given.
            let rounds =
                if self.has_rounds && !may_end_early { 2.0 * rounds } else { chosen / turns };
            let rounds = rounds.max(fewest.2);
            let (least, mut likely) = (round(1.0), rounds * round(usual));
            if self.has_vector_leaves && !self.has_rounds {
                // A model is planned to have so many values, and a trial's or a fallback's come on top.
                let most = 3.0 * MODEL_VALUES as f64 / (leaves * values) * round(leaves);
                likely = most.min(rounds * round(leaves.min(3.0 * usual)));
            }
            let (most, trees) = (f64::INFINITY, f64::INFINITY);
            return ModelDemand { least, likely, most, trees, step, may_end_early: true };
        }
        if params.objective.task() == Task::Multiclass && !self.has_weights {
            // All classes together have Hessians of at most 2 a row.
            leaves = leaves.min(2.0 * size.rows / turns / params.min_child_weight).max(1.0);
        }
        let (fewest, usual) = match may_end_early {
            true => (1.0, rounds.min(STOPPING_ROUNDS + 2.0 * patience)),
            false => (rounds, rounds),
        };
        ModelDemand {
            least: fewest * round(1.0),
            likely: usual * round(leaves) + step,
            most: rounds * round(leaves) + step,
            trees: rounds * turns * params.num_parallel_tree as f64,
            step,
            may_end_early,
        }
    }

    /// The memory of one run's category statistics, and the number of features that they add.
    fn category_statistics(&self, size: &DataSize) -> (f64, f64) {
        let mut counts: Vec<_> = size.categories().collect();
        counts.sort_by(|a, b| b.total_cmp(a));
        let replaced = counts.partition_point(|&count| count > CategoryEncoding::FEW as f64);
        let may_cross = self.searches && replaced > 0;
        let encoding = self.encoding.unwrap_or(CategoryEncoding::Sets);
        let (effects, keys) = match encoding {
            CategoryEncoding::WideCrosses => (45.0, size.rows),
            _ => (16.0, size.rows / 2.0),
        };
        let crossed = match encoding {
            _ if may_cross || encoding.has_crosses() => &counts[..counts.len().min(10)],
            CategoryEncoding::Sets => return (0.0, 0.0),
            _ => &[],
        };
        let pairs = (0..crossed.len()).flat_map(|i| (0..i).map(move |j| crossed[i] * crossed[j]));
        let pairs: Vec<_> = pairs.map(|all| all.min(65_536.0).min(keys)).collect();
        let (kept, tried) =
            pairs.split_at(pairs.len().min((effects / size.outputs).ceil() as usize));
        let means = if size.outputs > 10.0 { 0.0 } else { size.outputs };
        let kept_bytes = counts.iter().chain(kept).sum::<f64>() * (330.0 + 170.0 * means);
        let tried_bytes = tried.iter().sum::<f64>() * (110.0 + 90.0 * means);
        (kept_bytes + tried_bytes, (replaced + kept.len()) as f64 * (2.0 + means))
    }
}

/// The least for the survey's counts, if one feature's take so many bytes of `buckets`.
fn survey(size: &DataSize, buckets: f64) -> f64 {
    let surveyed = size.values_per_row.min(size.features - size.texts.len() as f64).max(0.0);
    // A feature that is nearly always absent is counted in few buckets.
    let rare = (size.features - size.values_per_row).max(0.0) * size.rows.min(64.0) * BUCKET;
    let one_pass = ((buckets * surveyed + rare) / SURVEY_PASSES).max(buckets);
    // Each pass pays for every column, so wide tables should take few.
    let if_wide = (buckets * surveyed).min(size.columns * COLUMN);
    let smallest_samples = surveyed * (4.0 * size.rows).min(1600.0);
    one_pass.max(if_wide).max(smallest_samples)
}
