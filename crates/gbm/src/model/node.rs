//! Nodes as callers describe and read them. A [`Tree`](super::Tree) stores them more compactly.

/// One node of a tree. Children are positions in the tree's list of nodes, whose first is the root.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Node {
    /// Sends each row to one of two children.
    Split {
        /// A position in the schema, or past its end for a derived feature.
        feature: u32,
        /// Which values go which way.
        rule: Rule,
        /// The left child.
        left: u32,
        /// The right child.
        right: u32,
    },
    /// Adds this value, which includes the learning rate, to the tree's output.
    Leaf(f64),
    /// Adds these values to consecutive outputs, from the tree's output on.
    VectorLeaf(Vec<f64>),
    /// Adds a linear function of the row to the tree's output.
    LinearLeaf(LinearLeaf),
}

/// How a split routes a feature's values. NaN is missing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rule {
    /// A row goes left when `value <= threshold`.
    Numeric {
        /// It may be infinite, but not NaN.
        threshold: f64,
        /// Where missing values go.
        missing: Side,
        /// Whether magnitudes up to [`Rule::ZERO_BAND`] go the missing way too.
        zero_is_missing: bool,
    },
    /// A row goes left when its code is listed, and right when it is another of the feature's codes.
    Categorical {
        /// The codes that go left.
        codes: Vec<u32>,
        /// Where missing values go.
        missing: Side,
        /// Where a value goes that is negative, or not below the feature's count of categories.
        unknown: Side,
    },
}

impl Rule {
    /// The largest magnitude that `zero_is_missing` takes for zero. It is LightGBM's, whose models
    /// the option exists for.
    pub const ZERO_BAND: f64 = 1e-35_f32 as f64;

    /// The usual numeric rule, in which zero is a number like any other.
    pub fn at_most(threshold: f64, missing: Side) -> Self {
        Self::Numeric { threshold, missing, zero_is_missing: false }
    }
}

/// One of a split's two children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The left child.
    Left,
    /// The right child.
    Right,
}

impl Side {
    /// `Left` if the condition holds, otherwise `Right`.
    pub fn left_if(condition: bool) -> Self {
        if condition { Self::Left } else { Self::Right }
    }
}

/// A leaf that yields `constant`, plus each term's coefficient times its feature, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearLeaf {
    /// The value where every feature is 0.
    pub constant: f64,
    /// Features with their coefficients.
    pub terms: Vec<(u32, f64)>,
    /// The value where any of those features is missing.
    pub fallback: f64,
}

/// What training saw at each node. Scoring needs none of it. Each list is empty if it is not known,
/// and otherwise has one entry per node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The gain of the node's split. It is 0 for a leaf, and a tree without splits has none.
    pub gains: Vec<f64>,
    /// The node's own value: what it would add as a leaf.
    pub weights: Vec<f64>,
    /// The sum of the Hessians of the node's rows.
    pub covers: Vec<f64>,
    /// The number of the node's rows.
    pub rows: Vec<u64>,
}
