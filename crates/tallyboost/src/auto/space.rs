//! The settings that the search can reach, and where it starts.

use gbm::{CategoryEncoding, Dataset, MultiStrategy, Task};

use super::limits::FirstStumps;
use super::omissions::Omission;
use super::{Named, rounded};
use crate::prepare::plan::TrainingPlan;
use crate::prepare::vector_leaves::TREE_VALUES;

const LEAVES: [u32; 7] = [3, 8, 24, 64, 192, 512, 1536];
/// Trees get more than this only from a search that finds them better.
const AMPLE_LEAVES: u32 = 256;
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
/// From so many outputs on, a tree that they share starts a size larger.
const MANY_OUTPUTS: usize = 20;

/// One thing that the search varies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hyperparameter {
    Omission,
    Encoding,
    Leaves,
    Thresholds,
    Columns,
    Lambda,
}

impl Hyperparameter {
    /// By how much they tend to matter.
    pub const ALL: [Self; 6] = [
        Self::Omission,
        Self::Encoding,
        Self::Leaves,
        Self::Thresholds,
        Self::Columns,
        Self::Lambda,
    ];

    /// Whether its values have an order to climb along.
    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Omission | Self::Encoding)
    }

    /// The one that a parameter of this name would decide.
    pub fn deciding(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.names().contains(&name))
    }

    /// The parameter that it sets, and then the others by which a user decides the same thing.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Omission => &["ignored_features"],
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
#[derive(Clone)]
pub(super) struct SearchSpace {
    pub start: SearchPoint,
    /// Per hyperparameter, the indices that it may take: none if it is the user's.
    allowed: [Vec<usize>; Hyperparameter::ALL.len()],
    /// The choices of features to ignore.
    omissions: Vec<Omission>,
    /// The Hessian of a typical row.
    pub unit: f64,
    /// The most that a tree may have, for the rows and the outputs.
    most_leaves: u32,
    /// What all points have in common.
    pub common: Named,
}

impl SearchSpace {
    pub fn new(dataset: &Dataset, plan: &TrainingPlan, first: &FirstStumps) -> Self {
        let (settings, unit, is_sparse) =
            (&plan.recipe.settings, first.unit, first.round.is_sparse);
        let (rows, cuts) = (dataset.rows(), super::texts::usable_cuts(dataset, plan));
        let cuts = cuts.features();
        let varying = cuts.listed().filter(|(_, cuts)| cuts.density() > 0.0).count().max(1) as f64;
        let is_multiclass = plan.params.objective.task() == Task::Multiclass;

        let fields = dataset.schema().fields.described();
        let levels = || fields.iter().filter_map(|f| Some(f.kind.categories()?.len()));
        let has_many = levels().any(|count| count > CategoryEncoding::FEW);
        let has_pairs = has_many && levels().filter(|&count| count > 1).count() > 1;
        let encodings =
            if has_many { 3 + usize::from(has_pairs && !plan.params.portable) } else { 0 };
        let most_leaves = (rows / 4).min(TREE_VALUES / first.leaf_values) as u32;
        let mut allowed: [Vec<_>; _] = [
            Vec::new(),
            (0..encodings).collect(),
            (0..LEAVES.len()).filter(|&i| i < 2 || LEAVES[i] <= most_leaves).collect(),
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
        let (mut leaves, thresholds, columns) = match is_sparse {
            true => (size.saturating_sub(1) + usize::from(!is_multiclass), 2, 3),
            false => {
                let width = [3.0, 100.0].iter().filter(|&&least| varying >= least).count();
                (1 + size, usize::from(size > 0 && !is_multiclass), 3 - width)
            }
        };
        let mut common = vec![("min_child_weight", rounded(unit))];
        if first.leaf_values > 1 {
            common.push(("multi_strategy", MultiStrategy::MultiOutputTree.to_string()));
            // One tree has all outputs to tell apart.
            let steps = usize::from(size > 0) + usize::from(first.leaf_values >= MANY_OUTPUTS);
            let largest = LEAVES.iter().rposition(|&it| it <= most_leaves).unwrap_or(0).max(1);
            leaves = (leaves + steps + usize::from(is_sparse)).min(largest);
        }
        let start = SearchPoint([0, 0, leaves, thresholds, columns, 1]);
        common.extend(is_multiclass.then(|| ("max_delta_step", rounded(MULTICLASS_STEP))));
        common.retain(|(name, _)| !settings.is_set(name));
        Self { start, allowed, omissions: Vec::new(), unit, most_leaves, common }
    }

    /// The same with these choices of features to ignore, of which it starts with the first.
    pub fn omitting(mut self, omissions: Vec<Omission>) -> Self {
        self.allowed[Hyperparameter::Omission as usize] = (0..omissions.len()).collect();
        Self { omissions, ..self }
    }

    /// The choice of features to ignore, if that is what `parameter` is.
    pub fn omission(&self, parameter: Hyperparameter, index: usize) -> Option<&Omission> {
        self.omissions.get(index).filter(|_| parameter == Hyperparameter::Omission)
    }

    pub fn starting_at(self, point: SearchPoint) -> Self {
        Self { start: point.at(Hyperparameter::Omission, 0), ..self }
    }

    pub fn allows(&self, parameter: Hyperparameter, index: usize) -> bool {
        self.allowed[parameter as usize].contains(&index)
    }

    /// Whether it is the search's to set.
    pub fn is_free(&self, parameter: Hyperparameter) -> bool {
        !self.allowed[parameter as usize].is_empty()
    }

    pub fn has_crosses(&self) -> bool {
        self.allows(Hyperparameter::Encoding, ENCODINGS.len() - 1)
    }

    /// A multiple of a point's leaves, as far as that is not too many.
    pub fn more_leaves(&self, point: SearchPoint, factor: u32) -> u32 {
        let leaves = LEAVES[point.index(Hyperparameter::Leaves)];
        (factor * leaves).min(self.most_leaves).min(AMPLE_LEAVES).max(leaves)
    }

    /// The names and values of those that are the search's to set.
    pub fn parameters(&self, point: SearchPoint) -> Named {
        let text = |parameter, index: usize| match parameter {
            Hyperparameter::Omission => self.omissions[index].ignored.to_string(),
            Hyperparameter::Encoding => ENCODINGS[index].to_string(),
            Hyperparameter::Leaves => LEAVES[index].to_string(),
            Hyperparameter::Thresholds => THRESHOLDS[index].to_string(),
            Hyperparameter::Columns => COLUMNS[index].to_string(),
            Hyperparameter::Lambda => rounded(LAMBDAS[index] * self.unit),
        };
        let free = Hyperparameter::ALL.into_iter().filter(|&it| self.is_free(it));
        free.map(|it| (it.names()[0], text(it, point.index(it)))).collect()
    }
}
