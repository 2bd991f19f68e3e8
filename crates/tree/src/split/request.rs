//! What a search for splits is given, and what it finds. All sums are in the units of the tree's grid.

use exact::Draws;
use ghist::{Layout, PerFeature};
use hist_kernels::Counted;

use super::{Bounds, Criterion, RowStats};
use crate::{CellType, GrowParams, NodeId, Rule};

/// A request for the best splits of a level of a tree, or of a batch of its leaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitRequest<'a> {
    /// The arrangement of the features' bins.
    pub layout: &'a Layout,
    /// The settings. The search reads `monotone`, `random_thresholds`, `max_cat_threshold` and
    /// `averages_unseen` here, and the penalties and limits in `criterion`.
    pub params: &'a GrowParams,
    /// How splits are scored and which are allowed.
    pub criterion: Criterion,
    /// What the tree's rows are like, for the search among many categories.
    pub row_stats: RowStats,
    /// The smallest cells that hold the tree's sums.
    pub cell_type: CellType,
    /// The root alone, which begins a tree, or else pairs of a left child and its sibling.
    pub nodes: Vec<SearchNode>,
    /// Nodes of earlier requests whose children will never be searched, so their histograms may go.
    /// A parent's may go once its children have theirs.
    pub released: Vec<NodeId>,
}

/// A node in a [`SplitRequest`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchNode {
    /// The node.
    pub id: NodeId,
    /// Its parent, which was in an earlier request. The root has none.
    pub parent: Option<NodeId>,
    /// Whether the limits allow it to split. If not, it is here only because its sibling may.
    pub splittable: bool,
    /// Whether its children may be searched in turn, so that its histogram is worth keeping.
    pub keep_histogram: bool,
    /// The number of its rows, or an estimate. It tells which sibling is cheaper to sum.
    pub rows: u64,
    /// The sums of its rows. The count is 0 unless the cells count rows.
    pub sums: Counted,
    /// The interval for its children's weights.
    pub bounds: Bounds,
    /// Per feature, whether it may split on it. `None` allows all.
    pub features: Option<PerFeature<bool>>,
    /// For its random thresholds, by feature.
    pub draws: Draws,
}

/// A node's best split, which the grower makes if it gains enough.
///
/// For the same tree as the host's, ties go to the lower feature, then to the lower bin, then to sending
/// missing values right. A score must also round alike: it is the sum of both sides'
/// [`Criterion::score`], but in a search of all thresholds without an L1 penalty, bounds or monotone
/// constraints it is `(l * l * b + r * r * a) / (a * b)`, for gradients `l` and `r`, and Hessians plus λ
/// `a` and `b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// The sum of the children's scores.
    pub score: f64,
    /// Which rows go left.
    pub rule: Rule,
    /// Their sums. The count is 0 unless the cells count rows.
    pub left: Counted,
}
