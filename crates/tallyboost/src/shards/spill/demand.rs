//! What a run on disk needs, reckoned on the high side from the size of its data.
//!
//! The constants are bytes. `benches/peers/memory.py` holds them against measured peaks.

use gbm::{CategoryEncoding, Params, Task, Tree};

use crate::runtime::memory::numbers_per_output;
use ghist::Categories;

pub(super) const MB: f64 = 1e6;

/// Per column of a table, for its counts in the batch at hand and in the totals.
const COLUMN: f64 = 600.0;
/// Per row of a batch; per value, its number, its bins and copies on the way; and per byte of text.
const READ_ROW: f64 = 200.0;
const READ_VALUE: f64 = 28.0;
const READ_TEXT: f64 = 2.5;
/// Per different label, while they may be classes.
const LABEL: f64 = 130.0;
/// Per feature: while the cuts are found, and afterwards.
const FEATURE: (f64, f64) = (1100.0, 550.0);
/// Per different text: while it is counted, and in the copies of the schema. Each with its copies.
const COUNTED: (f64, f64) = (130.0, 1.5);
const CATEGORY: (f64, f64) = (200.0, 3.0);
/// Per bucket of the survey, and per feature of its smallest sample.
const BUCKET: f64 = 160.0;
const RARE_SLOTS: f64 = 64.0;
const SAMPLE: f64 = 1600.0;
/// The survey takes at most about this many passes for each that it would take with room for all.
const SURVEY_PASSES: f64 = 24.0;
/// Per bin, for its threshold in the copies of the cuts.
const CUT: f64 = 16.0;

/// Per row of a shard at work: for each value's bins, for each output, and for the rest.
const WORK_VALUE: f64 = 6.0;
const WORK_OUTPUT: f64 = 16.0;
const WORK_ROW: f64 = 96.0;
/// Per output, for the exact sums that its intercept comes from, in a reply and in the total.
const SUMS: f64 = 5000.0;
/// What stays in memory of a shard: in all, per buffer, and per leaf of the last tree.
const SHARD: (f64, f64, f64) = (3000.0, 100.0, 120.0);
/// Per leaf of the tree that is growing.
const GROWING_LEAF: f64 = 800.0;
/// Per key of a table of category statistics, in all and per output: if it is only tried, and if kept.
const TRIED_KEY: (f64, f64) = (110.0, 90.0);
const KEPT_KEY: (f64, f64) = (330.0, 170.0);

/// What a search is given for its models: this many rounds, with more leaves from so many rows on.
const SEARCH_ROUNDS: f64 = 1200.0;
const SEARCH_LEAVES: [(f64, f64); 4] = [(1e6, 192.0), (3e4, 64.0), (2e3, 32.0), (0.0, 8.0)];
const SEARCH_MOST_LEAVES: f64 = 1536.0;
/// Early stopping is given this many rounds, and twice its patience.
const STOPPING_ROUNDS: f64 = 200.0;

/// The data, as far as it is known.
#[derive(Clone, Default)]
pub(super) struct Size {
    pub rows: f64,
    /// Those of a table, which leave out the features of a matrix or a libsvm file.
    pub columns: f64,
    pub values_per_row: f64,
    pub bytes_per_row: f64,
    pub features: f64,
    /// The features that have a bin for every row.
    pub dense: f64,
    pub cells: f64,
    /// For each feature of text, the number of different ones and their bytes.
    pub texts: Vec<[f64; 2]>,
    /// The different labels that are counted.
    pub labels: f64,
    pub outputs: f64,
}

/// The settings that matter.
#[derive(Clone)]
pub(super) struct Run {
    pub params: Params,
    pub searches: bool,
    pub has_weights: bool,
    pub has_time_limit: bool,
}

/// What the trees may take.
#[derive(Clone, Copy, Default)]
pub(super) struct ModelDemand {
    /// With less, the run is sure to fail.
    pub least: f64,
    /// What to advise. Unless the run may end early, that is `most`.
    pub likely: f64,
    pub most: f64,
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
    /// In training, apart from the shards, the histograms and the model.
    pub training: f64,
    pub growth: f64,
    pub histogram: f64,
    /// What a shard at work takes for its reply.
    pub reply: f64,
    pub leaves: f64,
    pub read_row: f64,
    pub work_row: f64,
    /// What each shard leaves in memory.
    pub shard: f64,
    pub model: ModelDemand,
}

impl Size {
    pub fn read_row(&self) -> f64 {
        READ_ROW + self.values_per_row * READ_VALUE + self.bytes_per_row * READ_TEXT
    }

    /// While the texts are counted.
    pub fn counting(&self) -> f64 {
        let texts = self.texts.iter().map(|[count, bytes]| count * COUNTED.0 + bytes * COUNTED.1);
        self.columns * COLUMN + self.labels * LABEL + texts.sum::<f64>()
    }

    /// The categories of each feature of text.
    pub fn categories(&self) -> impl Iterator<Item = f64> {
        self.texts.iter().map(|[count, _]| count.clamp(1.0, Categories::MAX as f64))
    }

    fn schema(&self) -> f64 {
        let each = |(kept, [count, bytes]): (f64, &[f64; 2])| {
            kept * (CATEGORY.0 + bytes / count.max(1.0) * CATEGORY.1)
        };
        self.categories().zip(&self.texts).map(each).sum()
    }
}

impl Demand {
    pub fn of(size: &Size, run: &Run) -> Self {
        let (params, rows, outputs) = (&run.params, size.rows, size.outputs);
        let (keys, derived) = statistics(size, run);
        let leaves = run.leaves(size);
        let picks_per_node =
            run.searches || params.colsample_bynode < 1.0 || params.colsample_bylevel < 1.0;
        let per_leaf = GROWING_LEAF + if picks_per_node { size.features / 2.0 } else { 0.0 };
        let cell = if params.min_child_samples > 1 { 24.0 } else { 16.0 };
        let per_output = f64::from(numbers_per_output(params));

        let bins = f64::from(params.max_bin.max(256));
        let buckets = (rows * bins).sqrt().min(rows).min(64.0 * bins) * BUCKET;
        let surveyed = size.values_per_row.min(size.features - size.texts.len() as f64).max(0.0);
        // A feature that is nearly always absent is counted in few slots.
        let rare = (size.features - size.values_per_row).max(0.0) * rows.min(RARE_SLOTS) * BUCKET;
        let survey = ((buckets * surveyed + rare) / SURVEY_PASSES).max(buckets);
        // Each pass pays for every column, so wide tables should take few.
        let survey = survey.max((buckets * surveyed).min(size.columns * COLUMN));
        let samples = surveyed * SAMPLE.min(4.0 * rows);
        let lasting = size.columns * COLUMN + size.schema() + size.cells * CUT;
        let histogram = (size.cells + 256.0 * derived) * cell;
        Self {
            // The batches in which texts are counted grow with the limit.
            reading: 1.3 * (size.counting() - size.columns * COLUMN)
                + lasting
                + size.features * FEATURE.0
                + buckets,
            survey: survey.max(samples),
            // A sparse slab is summed whole, at both ends.
            reply: histogram * if size.dense < size.features { 3.0 } else { 1.25 } + outputs * SUMS,
            training: lasting + size.features * FEATURE.1 + keys,
            growth: leaves * per_leaf,
            histogram,
            leaves,
            read_row: size.read_row(),
            work_row: WORK_ROW
                + outputs * (WORK_OUTPUT + 8.0 * per_output)
                + (size.values_per_row + derived) * WORK_VALUE,
            shard: SHARD.0
                + (size.dense + 2.0 * derived + outputs * per_output) * SHARD.1
                + leaves * SHARD.2,
            model: run.model(size),
        }
    }
}

impl Run {
    /// The most leaves of a tree.
    fn leaves(&self, size: &Size) -> f64 {
        let Params { max_depth, max_leaves, min_child_samples, min_child_weight, .. } = self.params;
        if self.searches {
            return SEARCH_MOST_LEAVES.min(size.rows / 4.0).max(f64::from(max_leaves));
        }
        let by_depth = if max_depth == 0 { f64::MAX } else { f64::from(max_depth.min(64)).exp2() };
        let by_count = if max_leaves == 0 { f64::MAX } else { max_leaves.into() };
        let hessian = match self.params.objective.description().hessians.bound {
            _ if self.has_weights => f64::INFINITY,
            // The penalty keeps rows with like residuals together.
            1.0 if self.params.reg_lambda >= 1.0 => 0.6,
            bound => bound,
        };
        let fewest_rows = (min_child_weight / hessian).max(min_child_samples as f64).max(1.0);
        // Few features have only so many combinations of bins.
        let by_bins = (size.cells / size.features).max(2.0).powi(size.features.min(64.0) as i32);
        (size.rows / fewest_rows).min(by_bins).min(by_depth).min(by_count).max(1.0)
    }

    fn model(&self, size: &Size) -> ModelDemand {
        let params = &self.params;
        let (forest, mut leaves) = (params.num_parallel_tree as f64, self.leaves(size));
        // A split on categories lists some.
        let set =
            60.0 + 4.0 * size.categories().fold(0.0, f64::max).min(params.max_cat_threshold as f64);
        let sets = set * (size.texts.len() as f64 / size.features.max(1.0)).sqrt();
        let tree = |leaves: f64| Tree::bytes_with(leaves as usize) as f64 + (leaves - 1.0) * sets;
        let (per_round, step) = (forest * size.outputs, forest * tree(leaves));
        if self.searches {
            let (_, usual) =
                SEARCH_LEAVES.into_iter().find(|it| size.rows >= it.0).unwrap_or_default();
            let (least, likely) = (per_round * tree(1.0), SEARCH_ROUNDS * per_round * tree(usual));
            let (most, trees) = (f64::INFINITY, f64::INFINITY);
            return ModelDemand { least, likely, most, trees, step, may_end_early: true };
        }
        if params.objective.task() == Task::Multiclass && !self.has_weights {
            // All classes together have Hessians of at most 2 a row.
            leaves = leaves.min(2.0 * size.rows / size.outputs / params.min_child_weight).max(1.0);
        }
        let (rounds, patience) = (params.rounds as f64, params.early_stopping_rounds as f64);
        let may_end_early = patience > 0.0 || self.has_time_limit;
        let (fewest, usual) = match may_end_early {
            true => (1.0, rounds.min(STOPPING_ROUNDS + 2.0 * patience)),
            false => (rounds, rounds),
        };
        ModelDemand {
            least: fewest * per_round * tree(1.0),
            likely: usual * per_round * tree(leaves) + step,
            most: rounds * per_round * tree(leaves) + step,
            trees: rounds * per_round,
            step,
            may_end_early,
        }
    }
}

/// The memory of the category statistics, and the number of features that they add.
fn statistics(size: &Size, Run { params, searches, .. }: &Run) -> (f64, f64) {
    let mut levels: Vec<_> = size.categories().collect();
    levels.sort_by(|a, b| b.total_cmp(a));
    let replaced = levels.partition_point(|&count| count > CategoryEncoding::FEW as f64);
    let encoding = match searches {
        true if replaced > 0 => CategoryEncoding::Crosses,
        _ => params.category_encoding,
    };
    let crossed = match encoding {
        CategoryEncoding::Sets => return (0.0, 0.0),
        CategoryEncoding::Crosses => &levels[..levels.len().min(10)],
        _ => &[],
    };
    let pairs =
        crossed.iter().enumerate().flat_map(|(i, a)| crossed[..i].iter().map(move |b| a * b));
    let pairs: Vec<_> = pairs.map(|keys| keys.min(65_536.0).min(size.rows / 2.0)).collect();
    let effects = if size.outputs > 10.0 { 0.0 } else { size.outputs };
    let kept = &pairs[..pairs.len().min((16.0 / size.outputs).ceil() as usize)];
    let bytes =
        |keys: &[f64], (all, each): (f64, f64)| keys.iter().sum::<f64>() * (all + effects * each);
    let memory =
        bytes(&levels, KEPT_KEY) + bytes(kept, KEPT_KEY) + bytes(&pairs[kept.len()..], TRIED_KEY);
    (memory, (replaced + kept.len()) as f64 * (2.0 + effects))
}
