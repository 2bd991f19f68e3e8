//! The settings that the search can reach, and where it starts.

use gbm::{CategoryEncoding, Dataset, FirstRound, Objective, Settings, Task};
use ghist::FeatureCuts;

const LEAVES: [u32; 7] = [3, 8, 24, 64, 192, 512, 1536];
/// From the most random to all.
const THRESHOLDS: [usize; 3] = [1, 4, 0];
const COLUMNS: [f64; 4] = [0.05, 0.2, 0.5, 1.0];
/// In typical rows.
const LAMBDAS: [f64; 3] = [1.0, 10.0, 100.0];
const ENCODINGS: [CategoryEncoding; 4] = {
    use CategoryEncoding::{Codes, Crosses, Sets, Statistics};
    [Sets, Statistics, Codes, Crosses]
};
/// The bound on a leaf with many classes, whose many tiny Hessians would otherwise allow wild steps.
const MULTICLASS_STEP: f64 = 2.0;

/// One thing that the search varies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hyperparameter {
    Encoding,
    Leaves,
    Thresholds,
    Columns,
    Lambda,
}

impl Hyperparameter {
    /// By how much they tend to matter.
    pub const ALL: [Self; 5] =
        [Self::Encoding, Self::Leaves, Self::Thresholds, Self::Columns, Self::Lambda];

    /// The parameter that it sets, and then the others by which a user decides the same thing.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Encoding => &["category_encoding", "cat_smooth", "max_cat_threshold"],
            Self::Leaves => &["max_leaves", "max_depth", "grow_policy"],
            Self::Thresholds => &["random_thresholds"],
            Self::Columns => &["colsample_bynode", "colsample_bylevel", "colsample_bytree"],
            Self::Lambda => &["reg_lambda"],
        }
    }
}

/// For each hyperparameter, the index of its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SearchPoint([usize; Hyperparameter::ALL.len()]);

impl SearchPoint {
    pub fn index(self, parameter: Hyperparameter) -> usize {
        self.0[parameter as usize]
    }

    pub fn at(mut self, parameter: Hyperparameter, index: usize) -> Self {
        self.0[parameter as usize] = index;
        self
    }
}

/// The hyperparameters as far as they make sense for some data and leave the user's choices alone.
pub(super) struct SearchSpace {
    pub start: SearchPoint,
    /// Per hyperparameter, the indices that it may take: none if it is the user's.
    allowed: [Vec<usize>; Hyperparameter::ALL.len()],
    /// The Hessian of a typical row.
    unit: f64,
    /// What all points have in common.
    pub common: Vec<(&'static str, String)>,
}

impl SearchSpace {
    /// `hessian` is the mean of the rows' Hessians before the first tree.
    pub fn new(dataset: &Dataset, settings: &Settings, objective: Objective, hessian: f64) -> Self {
        let (rows, cuts) = (dataset.rows(), dataset.cuts().features());
        let varying = cuts.iter().filter(|cuts| cuts.density() > 0.0).count().max(1) as f64;
        // As with counts of words, where a node has few features to choose from, and few values.
        let is_sparse = cuts.iter().map(FeatureCuts::density).sum::<f64>() < 0.05 * varying;
        let is_multiclass = objective.task() == Task::Multiclass;
        let weight = dataset.weight() / rows as f64;
        let first = FirstRound { rows, weight, hessian, is_sparse };
        let unit = (objective.description().hessians.search_unit)(&first);

        let levels =
            || dataset.schema().fields.iter().filter_map(|f| Some(f.kind.categories()?.len()));
        let has_many = levels().any(|count| count > CategoryEncoding::FEW);
        let has_pairs = has_many && levels().filter(|&count| count > 1).count() > 1;
        let encodings = if has_many { 3 + usize::from(has_pairs) } else { 0 };
        let mut allowed: [Vec<_>; _] = [
            (0..encodings).collect(),
            (0..LEAVES.len()).filter(|&i| i < 2 || 4 * LEAVES[i] as usize <= rows).collect(),
            (0..THRESHOLDS.len()).collect(),
            (0..COLUMNS.len()).filter(|&i| i == 3 || COLUMNS[i] * varying >= 1.5).collect(),
            (0..LAMBDAS.len()).collect(),
        ];
        for parameter in Hyperparameter::ALL {
            if parameter.names().iter().any(|name| settings.is_set(name)) {
                allowed[parameter as usize].clear();
            }
        }

        let size = [2_000, 30_000, 1_000_000].iter().filter(|&&least| rows >= least).count();
        let (leaves, thresholds, columns) = match is_sparse {
            true => (size.saturating_sub(1) + usize::from(!is_multiclass), 2, 3),
            false => {
                let width = [3.0, 100.0].iter().filter(|&&least| varying >= least).count();
                (1 + size, usize::from(size > 0 && !is_multiclass), 3 - width)
            }
        };
        let start = SearchPoint([0, leaves, thresholds, columns, 1]);
        let mut common = vec![("min_child_weight", rounded(unit))];
        common.extend(is_multiclass.then(|| ("max_delta_step", rounded(MULTICLASS_STEP))));
        common.retain(|(name, _)| !settings.is_set(name));
        Self { start, allowed, unit, common }
    }

    pub fn allows(&self, parameter: Hyperparameter, index: usize) -> bool {
        self.allowed[parameter as usize].contains(&index)
    }

    /// The names and values of those that are the search's to set.
    pub fn parameters(&self, point: SearchPoint) -> Vec<(&'static str, String)> {
        let text = |parameter, index: usize| match parameter {
            Hyperparameter::Encoding => ENCODINGS[index].to_string(),
            Hyperparameter::Leaves => LEAVES[index].to_string(),
            Hyperparameter::Thresholds => THRESHOLDS[index].to_string(),
            Hyperparameter::Columns => COLUMNS[index].to_string(),
            Hyperparameter::Lambda => rounded(LAMBDAS[index] * self.unit),
        };
        let is_free = |it: &Hyperparameter| !self.allowed[*it as usize].is_empty();
        let free = Hyperparameter::ALL.into_iter().filter(is_free);
        free.map(|it| (it.names()[0], text(it, point.index(it)))).collect()
    }
}

/// Two significant digits, which people can read and type.
pub(crate) fn rounded(value: f64) -> String {
    let text = format!("{value:.1e}");
    let readable = text.parse::<f64>().ok().filter(|value| (1e-4..1e6).contains(value));
    readable.map_or(text, |value| value.to_string())
}
