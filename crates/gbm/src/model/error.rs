//! The ways in which parts can fail to form a model.

/// Why a tree, a derived feature or a model is not valid. Nodes, features and outputs count from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ModelError {
    #[error("the calibration {0}")]
    Calibration(&'static str),
    #[error(
        "an interval's level must be a fraction above 0, such as 0.9, \
         and with {rows} calibration rows at most {rows}/{}", rows.saturating_add(1)
    )]
    IntervalLevel { rows: u64 },
    #[error("{0}")]
    Survival(&'static str),
    #[error(
        "the model has no baseline hazard, as it is imported, a checkpoint, or cut to fewer rounds"
    )]
    NoBaseline,
    #[error("a tree must have from 1 to {} nodes, not {nodes}", super::Tree::MAX_NODES)]
    NodeCount { nodes: usize },
    #[error("node {node} has child {child}, but the tree has {nodes} nodes")]
    Child { node: usize, child: u32, nodes: usize },
    #[error("node {node} is reached twice: the nodes form a cycle or share a child")]
    Cycle { node: u32 },
    #[error("node {node} {problem}")]
    Node { node: usize, problem: &'static str },
    #[error("a tree's {name} do not match its nodes in number, or hold NaN")]
    Statistics { name: &'static str },
    #[error("feature {feature} is used, but there are {features} features")]
    Feature { feature: u32, features: usize },
    #[error("feature {name:?} is used as a category, but is not categorical")]
    NotCategorical { name: String },
    #[error("code {code} of feature {name:?} is used, but it has {categories} categories")]
    Code { name: String, code: u32, categories: usize },
    #[error("a tree adds to output {output}, but the model has {outputs} outputs")]
    Output { output: usize, outputs: usize },
    #[error("two features are called {name:?}")]
    RepeatedName { name: String },
    #[error("column {name:?} lists the same category twice")]
    RepeatedCategory { name: String },
    #[error("column {name:?} lists the same token twice")]
    RepeatedToken { name: String },
    #[error("a model needs one finite intercept per output, and at least one output")]
    Intercepts,
    #[error("the sigmoid's factor must be finite and above 0")]
    SigmoidFactor,
    #[error("a mean and an sd are two outputs, but the model has {outputs}")]
    MeanAndSd { outputs: usize },
    #[error("{classes} classes do not fit a model with {outputs} outputs")]
    Classes { classes: usize, outputs: usize },
    #[error("the default of {rounds} rounds is more than the {available} in the model")]
    DefaultRounds { rounds: usize, available: usize },
    #[error("derived feature {name:?} {problem}")]
    Derived { name: String, problem: &'static str },
    #[error("the fallback does not fit the model's features, outputs or trees")]
    Fallback,
    #[error(
        "a model to average needs the same features and outputs, constant leaves and a weight above 0"
    )]
    Member,
    #[error("the summary of training column {feature} is out of place, or its parts do not fit")]
    Distribution { feature: usize },
    #[error("the rounds {start}..{end} are not among the {available} in the model")]
    Rounds { start: usize, end: usize, available: usize },
    #[error("tree {tree}: {problem}")]
    InTree { tree: usize, problem: Box<ModelError> },
}

impl ModelError {
    pub(crate) fn in_tree(self, tree: usize) -> Self {
        Self::InTree { tree, problem: Box::new(self) }
    }
}
