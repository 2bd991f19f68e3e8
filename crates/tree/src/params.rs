//! The limits and penalties under which a tree grows.

use ghist::Layout;

use crate::GrowError;

/// Which leaves split next when [`GrowParams::max_leaves`] does not allow all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// The shallowest, and among those the ones that gain most.
    #[default]
    Depthwise,
    /// The one that gains most, at any depth.
    Lossguide,
}

/// The direction in which a feature may move the prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Monotone {
    /// Either way.
    #[default]
    Free,
    /// A larger value never lowers it.
    Increasing,
    /// A larger value never raises it.
    Decreasing,
}

/// The settings of a [`Grower`](crate::Grower). Start from the default and change fields.
///
/// Every number must be finite and not negative, and a share at most 1, or growing is an error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GrowParams {
    /// The order of growth.
    pub policy: Policy,
    /// The most splits between the root and a leaf.
    pub max_depth: Option<usize>,
    /// The most leaves.
    pub max_leaves: Option<usize>,
    /// The L2 penalty on leaf weights.
    pub reg_lambda: f64,
    /// The L1 penalty on leaf weights.
    pub reg_alpha: f64,
    /// The least sum of Hessians in a leaf.
    pub min_child_weight: f64,
    /// The fewest rows in a leaf. Above 1, histograms also count rows, which takes longer.
    pub min_child_samples: u64,
    /// The fewest rows in a node that is split. Above 2, histograms count rows too.
    pub min_split_samples: u64,
    /// A split must gain more than this when it is made.
    pub min_split_gain: f64,
    /// After growth, splits that gain less than this are undone from the bottom up. A weak split
    /// stays if a stronger one lies below it.
    pub prune_gain: f64,
    /// The largest magnitude of a leaf weight.
    pub max_delta_step: Option<f64>,
    /// The constraint of each feature. Features beyond the list are free.
    pub monotone: Vec<Monotone>,
    /// If not empty, the features on a path from the root must all lie in one of these groups, or be
    /// the same feature.
    pub interactions: Vec<Vec<usize>>,
    /// Whether a feature in none of those groups is never used, if there are any.
    pub grouped_only: bool,
    /// Features that are never split on.
    pub ignored: Vec<usize>,
    /// Per feature, whether the values that a node has no rows of go to a side that is drawn by the
    /// sides' covers. Summed over many trees, they then get the average of the others. If not, as beyond
    /// the list, they go with the missing values, or else to the heavier side.
    pub averages_unseen: Vec<bool>,
    /// The share of the features that a tree may use.
    pub colsample_bytree: f64,
    /// The share of the tree's features that a level may use.
    pub colsample_bylevel: f64,
    /// The share of the level's features that a node may use.
    pub colsample_bynode: f64,
    /// How likely each feature is to be among those. Features beyond the list have a weight of 1.
    pub feature_weights: Vec<f64>,
    /// The thresholds that a node tries per numeric feature, from a random start. 0 tries all.
    pub random_thresholds: usize,
    /// The Hessian of a prior that holds back splits on more than four categories. It does not apply
    /// while `reg_lambda` is 0 and `min_child_samples` at most 1.
    pub cat_smooth: f64,
    /// The most categories that a split may single out.
    pub max_cat_threshold: usize,
    /// Per feature, whether a split singles out just one of its categories. Beyond the list, none does.
    pub one_hot: Vec<bool>,
    /// The most bytes of histograms to keep for subtraction. Beyond it both children are built from
    /// their rows, which is slower but gives the same tree.
    pub histogram_bytes: usize,
}

impl Default for GrowParams {
    fn default() -> Self {
        Self {
            policy: Policy::Depthwise,
            max_depth: Some(6),
            max_leaves: None,
            reg_lambda: 1.0,
            reg_alpha: 0.0,
            min_child_weight: 1.0,
            min_child_samples: 1,
            min_split_samples: 2,
            min_split_gain: 0.0,
            prune_gain: 0.0,
            max_delta_step: None,
            monotone: Vec::new(),
            interactions: Vec::new(),
            grouped_only: false,
            ignored: Vec::new(),
            averages_unseen: Vec::new(),
            colsample_bytree: 1.0,
            colsample_bylevel: 1.0,
            colsample_bynode: 1.0,
            feature_weights: Vec::new(),
            random_thresholds: 0,
            cat_smooth: 10.0,
            max_cat_threshold: 32,
            one_hot: Vec::new(),
            histogram_bytes: 512 << 20,
        }
    }
}

impl GrowParams {
    pub(crate) fn check(&self, layout: &Layout) -> Result<(), GrowError> {
        let (amount, share) = ((f64::MAX, "a finite number from 0 up"), (1.0, "from 0 to 1"));
        let weights = self.feature_weights.iter().map(|&it| ("feature_weights", it, amount));
        let numbers = [
            ("reg_lambda", self.reg_lambda, amount),
            ("reg_alpha", self.reg_alpha, amount),
            ("min_child_weight", self.min_child_weight, amount),
            ("min_split_gain", self.min_split_gain, amount),
            ("prune_gain", self.prune_gain, amount),
            ("max_delta_step", self.max_delta_step.unwrap_or(0.0), amount),
            ("cat_smooth", self.cat_smooth, amount),
            ("colsample_bytree", self.colsample_bytree, share),
            ("colsample_bylevel", self.colsample_bylevel, share),
            ("colsample_bynode", self.colsample_bynode, share),
        ];
        for (name, value, (most, expected)) in numbers.into_iter().chain(weights) {
            if !(0.0..=most).contains(&value) {
                return Err(GrowError::Param { name, value, expected });
            }
        }

        let is_absent = |feature: usize| feature >= layout.features();
        if let Some(&feature) = self.interactions.iter().flatten().find(|&&f| is_absent(f)) {
            return Err(GrowError::Feature {
                name: "interactions",
                feature,
                expected: "in the data",
            });
        }
        let has_no_order =
            |&f: &usize| is_absent(f) || layout.lane(f).is_some_and(|lane| lane.categorical);
        let mut constrained =
            (0..self.monotone.len()).filter(|&f| self.monotone[f] != Monotone::Free);
        constrained.find(has_no_order).map_or(Ok(()), |feature| {
            Err(GrowError::Feature { name: "monotone", feature, expected: "a numeric feature" })
        })
    }

    pub(crate) fn counts_rows(&self) -> bool {
        self.min_child_samples > 1 || self.min_split_samples > 2
    }

    pub(crate) fn monotone(&self, feature: usize) -> Monotone {
        self.monotone.get(feature).copied().unwrap_or_default()
    }
}
