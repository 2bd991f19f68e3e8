//! One tree, checked for shape and laid out for walking.

use std::ops::Range;
use std::sync::Arc;

use super::packed::{CodeSet, FLAG_BITS, PackedNode};
use super::{LinearLeaf, ModelError, Node, Rule, Statistics};

/// A decision tree. Its nodes are numbered breadth-first, left before right, from the root at 0.
/// Clones share them.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    outputs: Range<usize>,
    pub(crate) packed: Arc<[PackedNode]>,
    pub(crate) sets: Arc<[CodeSet]>,
    /// One value per node and output: 0 for a split, and the fallback for a linear leaf.
    pub(crate) values: Arc<[f64]>,
    /// The linear leaf at each node. It ends after the last one, so it is usually empty.
    pub(crate) linear: Vec<Option<LinearLeaf>>,
    /// The features that the tree reads, ascending.
    pub(crate) features: Arc<[u32]>,
    /// Whether every split is numeric and takes zero for a number.
    pub(crate) plain: bool,
    depth: usize,
    statistics: Arc<Statistics>,
    numbers: Option<Arc<[u32]>>,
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
        let statistics = reorder_statistics(statistics, nodes, &order)?;
        let (mut packed, mut values) =
            (Vec::with_capacity(order.len()), vec![0.0; order.len() * width]);
        let (mut sets, mut linear, mut features) = (Vec::new(), Vec::new(), Vec::new());
        // Children are numbered in the order of their parents.
        let (mut next_child, mut level_end, mut depth) = (1, 1, 0);
        for (at, node) in order.iter().map(|&source| &nodes[source]).enumerate() {
            if at == level_end {
                (depth, level_end) = (depth + 1, next_child);
            }
            if let Node::Split { feature, rule, .. } = node {
                packed.push(PackedNode::split(*feature, rule, next_child as u32, &mut sets));
                features.push(*feature);
                next_child += 2;
                continue;
            }
            // The root's feature is sure to be at hand. A lone leaf is never stepped through.
            packed.push(PackedNode::leaf(at as u32, packed.first().map_or(0, |root| root.feature)));
            values[at * width..][..width].copy_from_slice(leaf_values(node));
            if let Node::LinearLeaf(leaf) = node {
                features.extend(leaf.terms.iter().map(|&(feature, _)| feature));
                linear.resize(at, None);
                linear.push(Some(leaf.clone()));
            }
        }
        features.sort_unstable();
        features.dedup();
        Ok(Self {
            outputs: output as usize..(output as usize).saturating_add(width),
            plain: packed.iter().all(|node| node.is_plain()),
            packed: packed.into(),
            sets: sets.into(),
            values: values.into(),
            linear,
            features: features.into(),
            depth,
            statistics: statistics.into(),
            numbers: None,
        })
    }

    /// As [`Tree::with_statistics`], with the number that another library gives each of `nodes`, for
    /// [`Model::leaf_indices`](super::Model::leaf_indices) to report. Those of splits do not matter.
    ///
    /// # Errors
    /// As [`Tree::with_statistics`], and if there is not one number per node.
    pub fn with_numbers(
        output: u32,
        nodes: &[Node],
        statistics: &Statistics,
        numbers: &[u32],
    ) -> Result<Self, ModelError> {
        let tree = Self::with_statistics(output, nodes, statistics)?;
        if numbers.len() != nodes.len() {
            return Err(ModelError::Statistics { name: "numbers" });
        }
        let number = |(at, source): (usize, usize)| match tree.is_split(at) {
            true => at as u32,
            false => numbers[source],
        };
        let numbers: Vec<_> = breadth_first(nodes)?.into_iter().enumerate().map(number).collect();
        let are_positions = numbers.iter().copied().eq(0..numbers.len() as u32);
        Ok(Self { numbers: (!are_positions).then(|| numbers.into()), ..tree })
    }

    /// Each node's number, if any differs from its position.
    pub(crate) fn numbers(&self) -> Option<&[u32]> {
        self.numbers.as_deref()
    }

    /// The outputs that the tree adds to: one, unless its leaves are vectors.
    #[inline]
    pub fn outputs(&self) -> Range<usize> {
        self.outputs.clone()
    }

    /// The nodes in order. A vector leaf of one value reads as a plain leaf.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + '_ {
        let width = self.outputs.len();
        self.packed.iter().enumerate().map(move |(at, node)| {
            if self.is_split(at) {
                let (feature, rule, left) = (node.feature, node.rule(&self.sets), node.left());
                return Node::Split { feature, rule, left, right: left + 1 };
            }
            match (self.linear.get(at), &self.values[at * width..][..width]) {
                (Some(Some(linear)), _) => Node::LinearLeaf(linear.clone()),
                (_, &[value]) => Node::Leaf(value),
                (_, values) => Node::VectorLeaf(values.to_vec()),
            }
        })
    }

    /// About the memory that some trees take in a model, and in two clones of it.
    pub fn bytes_of(trees: &[Self]) -> usize {
        let of_set = |set: &CodeSet| size_of::<CodeSet>() + 16 + size_of_val(&set.codes[..]);
        let of_tree = |tree: &Self| {
            Self::bytes_with(tree.leaves(), tree.outputs.len())
                + tree.sets.iter().map(of_set).sum::<usize>()
        };
        trees.iter().map(of_tree).sum()
    }

    /// As [`Tree::bytes_of`], for one tree of numeric splits, with so many `values` in a leaf.
    pub fn bytes_with(leaves: usize, values: usize) -> usize {
        // Nine blocks on the heap, and per node its packed form, values, statistics and flat form.
        3 * size_of::<Self>()
            + size_of::<Statistics>()
            + 9 * 24
            + (2 * leaves).saturating_sub(1) * (66 + 8 * values)
    }

    /// The number of leaves.
    pub fn leaves(&self) -> usize {
        self.packed.len().div_ceil(2)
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
        self.packed[node].left() as usize != node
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
