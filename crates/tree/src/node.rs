//! A grown tree, whose splits still speak of bins.

use ghist::{Cuts, MISSING_BIN};
use serde::{Deserialize, Serialize};

/// A node's number. A child's is larger than its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The root of every tree.
    pub const ROOT: Self = Self(0);

    /// The number, for indexing.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// This left child and its sibling.
    pub fn pair(self) -> [Self; 2] {
        [self, Self(self.0 + 1)]
    }
}

/// The bins of a feature that go to the left child.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeftBins {
    /// A numeric split.
    UpTo {
        /// The last bin of present values that goes left.
        bin: u16,
        /// Whether the missing bin goes left. If the node had no missing values, they follow the
        /// larger sum of Hessians.
        missing_left: bool,
    },
    /// A categorical split: these bins, in ascending order, which may include the missing bin.
    Among(Vec<u16>),
}

/// Which rows go to the left child, by their bins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// The feature's position in the schema.
    pub feature: usize,
    /// Which of its bins go left.
    pub left_bins: LeftBins,
}

impl Rule {
    /// Whether a row in this bin of the feature goes left.
    pub fn goes_left(&self, of_row: u16) -> bool {
        match &self.left_bins {
            LeftBins::UpTo { missing_left, .. } if of_row == MISSING_BIN => *missing_left,
            LeftBins::UpTo { bin, .. } => of_row <= *bin,
            LeftBins::Among(bins) => bins.binary_search(&of_row).is_ok(),
        }
    }

    /// Whether missing values and unknown categories go left.
    pub fn missing_goes_left(&self) -> bool {
        self.goes_left(MISSING_BIN)
    }

    /// The largest value that goes left, given the cuts that the rows were binned with. It is infinite
    /// if the split only parts missing from present values, and `None` unless the split is numeric.
    pub fn threshold(&self, cuts: &Cuts) -> Option<f64> {
        let LeftBins::UpTo { bin, .. } = self.left_bins else { return None };
        let thresholds = cuts.features().get(self.feature)?.thresholds()?;
        let position = usize::from(bin).checked_sub(1).filter(|&at| at <= thresholds.len())?;
        Some(thresholds.get(position).copied().unwrap_or(f64::INFINITY))
    }

    /// The codes of the categories that go left, ascending. A numeric split has none.
    pub fn codes(&self) -> Vec<u32> {
        match &self.left_bins {
            LeftBins::UpTo { .. } => Vec::new(),
            LeftBins::Among(bins) => {
                bins.iter().filter_map(|&bin| u32::from(bin).checked_sub(1)).collect()
            }
        }
    }
}

/// What makes a node an inner one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Split<R = Rule> {
    /// Which rows go left.
    pub rule: R,
    /// The left child. The right one has the next number.
    pub left: NodeId,
    /// The children's scores less the node's, where a score is `G² / (H + λ)` without other penalties.
    pub gain: f64,
}

/// One node. Its rule speaks of bins in a [`Tree`], and of values in a [`DecisionTree`](crate::DecisionTree).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node<R = Rule> {
    /// `None` for a leaf.
    pub split: Option<Split<R>>,
    /// The value that the node has, or would have, as a leaf. No learning rate is applied.
    pub weight: f64,
    /// The sum of its rows' Hessians.
    pub cover: f64,
    /// The number of its rows.
    pub rows: u64,
}

impl<R> Default for Node<R> {
    /// A leaf without rows.
    fn default() -> Self {
        Self { split: None, weight: 0.0, cover: 0.0, rows: 0 }
    }
}

/// A grown tree, with its nodes in breadth-first order. [`DecisionTree::new`](crate::DecisionTree::new)
/// makes it one for raw values.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub(crate) nodes: Vec<Node>,
    pub(crate) node_map: Vec<NodeId>,
}

impl Tree {
    /// The nodes, indexed by [`NodeId`].
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// For each number that the rows knew a node by during growth, what it became after ordering and
    /// pruning. It turns [`Workspace::row_nodes`](crate::Workspace::row_nodes) into leaves.
    pub fn node_map(&self) -> &[NodeId] {
        &self.node_map
    }
}
