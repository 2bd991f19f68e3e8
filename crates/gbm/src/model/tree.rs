//! One tree, checked for shape and laid out for walking.

use std::ops::Range;

use super::step::{CodeSet, FLAG_BITS, Step};
use super::{LinearLeaf, ModelError, Node, Rule, Statistics};

/// A decision tree. Its nodes are numbered breadth-first, left before right, from the root at 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    outputs: Range<usize>,
    pub(crate) steps: Vec<Step>,
    pub(crate) sets: Vec<CodeSet>,
    /// One value per node and output: 0 for a split, and the fallback for a linear leaf.
    pub(crate) values: Vec<f64>,
    /// The linear leaf at each node. It ends after the last one, so it is usually empty.
    pub(crate) linear: Vec<Option<LinearLeaf>>,
    /// The features that the tree reads, ascending.
    pub(crate) features: Vec<u32>,
    /// Whether every split is numeric and takes zero for a number.
    pub(crate) plain: bool,
    depth: usize,
    statistics: Statistics,
}

impl Tree {
    /// The most nodes in a tree.
    pub const MAX_NODES: usize = 1 << (u32::BITS - FLAG_BITS);

    /// A tree that adds to `output`, or with vector leaves to the outputs from there on.
    ///
    /// The root is `nodes[0]`. The others may come in any order and are renumbered; those that the
    /// root does not reach are dropped unread.
    ///
    /// # Errors
    /// If a child is out of range or reached twice, a threshold is NaN, a leaf is not finite, or the
    /// leaves differ in length.
    pub fn new(output: u32, nodes: &[Node]) -> Result<Self, ModelError> {
        Self::with_statistics(output, nodes, &Statistics::default())
    }

    /// As [`Tree::new`], with statistics in the order of `nodes`.
    ///
    /// # Errors
    /// As [`Tree::new`], and if a list of statistics has the wrong length or holds NaN.
    pub fn with_statistics(
        output: u32,
        nodes: &[Node],
        statistics: &Statistics,
    ) -> Result<Self, ModelError> {
        let order = breadth_first(nodes)?;
        let width = check_numbers(nodes, &order)?;
        let mut tree = Self {
            outputs: output as usize..(output as usize).saturating_add(width),
            steps: Vec::with_capacity(order.len()),
            sets: Vec::new(),
            values: vec![0.0; order.len() * width],
            linear: Vec::new(),
            features: Vec::new(),
            plain: true,
            depth: 0,
            statistics: reorder_statistics(statistics, nodes, &order)?,
        };
        // Children are numbered in the order of their parents.
        let (mut next_child, mut level_end) = (1, 1);
        for (at, &source) in (0..).zip(&order) {
            if at == level_end {
                (tree.depth, level_end) = (tree.depth + 1, next_child);
            }
            match &nodes[source] {
                Node::Split { feature, rule, .. } => {
                    tree.steps.push(Step::split(*feature, rule, next_child, &mut tree.sets));
                    tree.features.push(*feature);
                    next_child += 2;
                }
                leaf => tree.push_leaf(leaf),
            }
        }
        tree.plain = tree.steps.iter().all(|step| step.is_plain());
        tree.features.sort_unstable();
        tree.features.dedup();
        tree.features.shrink_to_fit();
        Ok(tree)
    }

    fn push_leaf(&mut self, leaf: &Node) {
        let (at, values) = (self.steps.len(), leaf_values(leaf));
        // The root's feature is sure to be at hand. A lone leaf is never stepped through.
        let feature = self.steps.first().map_or(0, |root| root.feature);
        self.steps.push(Step::leaf(at as u32, feature));
        self.values[at * values.len()..][..values.len()].copy_from_slice(values);
        if let Node::LinearLeaf(linear) = leaf {
            self.features.extend(linear.terms.iter().map(|&(feature, _)| feature));
            self.linear.resize(at, None);
            self.linear.push(Some(linear.clone()));
        }
    }

    /// The outputs that the tree adds to: one, unless its leaves are vectors.
    #[inline]
    pub fn outputs(&self) -> Range<usize> {
        self.outputs.clone()
    }

    /// The nodes in order. A vector leaf of one value reads as a plain leaf.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + '_ {
        let width = self.outputs.len();
        self.steps.iter().enumerate().map(move |(at, step)| {
            if self.is_split(at) {
                let (feature, rule, left) = (step.feature, step.rule(&self.sets), step.left());
                return Node::Split { feature, rule, left, right: left + 1 };
            }
            match (self.linear.get(at), &self.values[at * width..][..width]) {
                (Some(Some(linear)), _) => Node::LinearLeaf(linear.clone()),
                (_, &[value]) => Node::Leaf(value),
                (_, values) => Node::VectorLeaf(values.to_vec()),
            }
        })
    }

    /// The number of leaves.
    pub fn leaves(&self) -> usize {
        self.steps.len().div_ceil(2)
    }

    /// The most splits between the root and a leaf.
    #[inline]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// What training saw at each node, in the order of [`Tree::nodes`].
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    #[inline]
    pub(crate) fn is_split(&self, node: usize) -> bool {
        self.steps[node].left() as usize != node
    }
}

/// The positions of the nodes that the root reaches, level by level.
fn breadth_first(nodes: &[Node]) -> Result<Vec<usize>, ModelError> {
    if !(1..=Tree::MAX_NODES).contains(&nodes.len()) {
        return Err(ModelError::NodeCount { nodes: nodes.len() });
    }
    let mut reached = vec![false; nodes.len()];
    reached[0] = true;
    let (mut order, mut next) = (vec![0], 0);
    while let Some(&node) = order.get(next) {
        next += 1;
        let Node::Split { left, right, .. } = nodes[node] else { continue };
        for child in [left, right] {
            match reached.get_mut(child as usize) {
                None => return Err(ModelError::Child { node, child, nodes: nodes.len() }),
                Some(true) => return Err(ModelError::Cycle { node: child }),
                Some(reached) => *reached = true,
            }
            order.push(child as usize);
        }
    }
    Ok(order)
}

fn leaf_values(node: &Node) -> &[f64] {
    match node {
        Node::Split { .. } => &[],
        Node::Leaf(value) | Node::LinearLeaf(LinearLeaf { fallback: value, .. }) => {
            std::slice::from_ref(value)
        }
        Node::VectorLeaf(values) => values,
    }
}

/// Checks thresholds and leaves, and returns the number of values that every leaf has.
fn check_numbers(nodes: &[Node], order: &[usize]) -> Result<usize, ModelError> {
    let mut width = None;
    for &node in order {
        let values = leaf_values(&nodes[node]);
        let problem = match &nodes[node] {
            Node::Split { rule: Rule::Numeric { threshold, .. }, .. } if threshold.is_nan() => {
                "has a NaN threshold"
            }
            Node::Split { .. } => continue,
            Node::LinearLeaf(LinearLeaf { constant, terms, .. })
                if !(constant.is_finite() && terms.iter().all(|term| term.1.is_finite())) =>
            {
                "has a coefficient that is not finite"
            }
            _ if values.is_empty() => "is a leaf without values",
            _ if !values.iter().all(|value| value.is_finite()) => "is a leaf that is not finite",
            _ if *width.get_or_insert(values.len()) != values.len() => {
                "does not have as many values as the other leaves"
            }
            _ => continue,
        };
        return Err(ModelError::Node { node, problem });
    }
    Ok(width.unwrap_or(1))
}

fn reorder_statistics(
    given: &Statistics,
    nodes: &[Node],
    order: &[usize],
) -> Result<Statistics, ModelError> {
    fn pick<T: Copy>(list: &[T], nodes: usize, order: &[usize]) -> Option<Vec<T>> {
        match list.len() {
            0 => Some(Vec::new()),
            len => (len == nodes).then(|| order.iter().map(|&node| list[node]).collect()),
        }
    }
    let numbers = |name, list| {
        let picked = pick::<f64>(list, nodes.len(), order);
        picked.filter(|all| !all.iter().any(|x| x.is_nan())).ok_or(ModelError::Statistics { name })
    };
    let mut gains = numbers("gains", &given.gains)?;
    for (gain, &node) in gains.iter_mut().zip(order) {
        if !matches!(nodes[node], Node::Split { .. }) {
            *gain = 0.0;
        }
    }
    // A lone leaf has no gains to know, and files keep none for it.
    if order.len() == 1 {
        gains.clear();
    }
    Ok(Statistics {
        gains,
        weights: numbers("weights", &given.weights)?,
        covers: numbers("covers", &given.covers)?,
        rows: pick(&given.rows, nodes.len(), order)
            .ok_or(ModelError::Statistics { name: "row counts" })?,
    })
}
