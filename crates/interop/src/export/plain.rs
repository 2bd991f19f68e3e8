//! Rewrites a model's trees in the terms that every format has: one output per tree, and no derived
//! features unless the format can compute them.

use gbm::{Derived, Model, Node, Rule, Side, Statistics, Tree};
use ghist::Categories;

use super::{Obstacle, numbers, portable};

/// Writers list a feature's codes, or give each a bit.
pub(super) const MAX_CATEGORIES: usize = 1 << 20;
/// The most memory for an export, and about what a tree, a node and a listed code take of it.
const MAX_BYTES: f64 = (8_u64 << 30) as f64;
const TREE_BYTES: f64 = 1000.0;
const NODE_BYTES: f64 = 200.0;
const CODE_BYTES: f64 = 8.0;

/// What becomes of derived features.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derivations {
    /// Their splits become splits on the model's columns.
    Rewritten,
    /// The format computes them, and numbers them as the model does.
    #[cfg(feature = "onnx")]
    Kept,
}

impl Derivations {
    fn to_rewrite(self, model: &Model, feature: u32) -> Option<&Derived> {
        model.as_derived(feature).filter(|_| self == Self::Rewritten)
    }
}

/// A tree whose nodes are numbered breadth-first, and none of which is a vector leaf.
pub(crate) struct PlainTree {
    pub output: usize,
    pub nodes: Vec<Node>,
    pub statistics: Statistics,
}

impl PlainTree {
    fn zero(output: usize) -> Self {
        let statistics = Statistics { covers: vec![1.0], rows: vec![1], ..Statistics::default() };
        Self { output, nodes: vec![Node::Leaf(0.0)], statistics }
    }

    fn map_values(&mut self, shift: f64, factor: f64) {
        let map = |value: &mut f64| *value = (*value + shift) * factor;
        self.statistics.weights.iter_mut().for_each(map);
        for node in &mut self.nodes {
            match node {
                Node::Leaf(value) => map(value),
                Node::LinearLeaf(leaf) => {
                    [&mut leaf.constant, &mut leaf.fallback].into_iter().for_each(map);
                    leaf.terms.iter_mut().for_each(|term| term.1 *= factor);
                }
                _ => {}
            }
        }
    }

    /// Each split's feature and rule.
    pub fn splits(&self) -> impl Iterator<Item = (usize, &Rule)> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Split { feature, rule, .. } => Some((*feature as usize, rule)),
            _ => None,
        })
    }
}

/// The trees of the default rounds, as at least one round of exactly one tree per output. Trees that
/// add nothing fill the gaps.
pub(crate) fn trees(model: &Model, derivations: Derivations) -> Result<Vec<PlainTree>, Obstacle> {
    let fields = &model.schema().fields;
    if fields.is_empty() {
        return Err(Obstacle::new("its lack of features"));
    }
    if let Some(wide) = (0..fields.len()).find(|&f| categories(model, f) > MAX_CATEGORIES) {
        let name = &fields[wide].name;
        return Err(Obstacle(format!("{name:?}, which has over {MAX_CATEGORIES} categories")));
    }
    check_size(size(model, default_trees(model), derivations))?;
    let mut by_output: Vec<Vec<PlainTree>> = (0..model.outputs()).map(|_| Vec::new()).collect();
    for tree in default_trees(model) {
        let nodes: Vec<_> = tree.nodes().collect();
        for output in tree.outputs() {
            by_output[output].push(plain_tree(model, tree, &nodes, output, derivations)?);
        }
    }
    let rounds = by_output.iter().map(Vec::len).fold(1, usize::max);
    let mut queues: Vec<_> = by_output.into_iter().map(Vec::into_iter).collect();
    let outputs = (0..rounds).flat_map(|_| 0..model.outputs());
    let trees: Vec<_> =
        outputs.map(|k| queues[k].next().unwrap_or_else(|| PlainTree::zero(k))).collect();
    numbers::check_notations(model, &trees)?;
    Ok(trees)
}

/// About the bytes that exporting `trees` takes, which may be far more than the model does.
fn size<'a>(model: &Model, trees: impl Iterator<Item = &'a Tree>, derivations: Derivations) -> f64 {
    let (width, mut counts) = (model.schema().fields.len(), vec![0; model.outputs()]);
    let codes = |node| match node {
        // A library's split lists one side, which on average is half of the codes.
        Node::Split { feature, .. } if derivations == Derivations::Rewritten => {
            let input = model.as_derived(feature).map_or(feature, |it| it.inputs()[0]);
            categories(model, input as usize) / 2
        }
        Node::Split { rule: Rule::Categorical { codes, .. }, .. } => codes.len(),
        _ => 0,
    };
    let mut bytes = 4.0 * CODE_BYTES * (0..width).map(|f| categories(model, f) as f64).sum::<f64>();
    for tree in trees {
        counts[tree.outputs()].iter_mut().for_each(|count| *count += 1);
        let nodes = tree.nodes().map(|node| NODE_BYTES + CODE_BYTES * codes(node) as f64);
        bytes += tree.outputs().len() as f64 * nodes.sum::<f64>();
    }
    bytes + TREE_BYTES * counts.len() as f64 * f64::from(counts.into_iter().fold(1, u32::max))
}

pub(super) fn check_size(bytes: f64) -> Result<(), Obstacle> {
    let obstacle = "its size: writing out all trees and lists of categories would take over 8 GiB";
    if bytes <= MAX_BYTES { Ok(()) } else { Err(Obstacle::new(obstacle)) }
}

/// Refuses a format's own nodes if they are too many.
#[cfg(feature = "onnx")]
pub(crate) fn check_nodes(count: usize) -> Result<(), Obstacle> {
    check_size(2.0 * NODE_BYTES * count as f64)
}

/// As [`trees`], with the intercepts in the first round's leaves and each output's margins times its `factor`.
pub(crate) fn trees_with_intercepts(
    model: &Model,
    factor: impl Fn(usize) -> f64,
) -> Result<Vec<PlainTree>, Obstacle> {
    let mut trees = trees(model, Derivations::Rewritten)?;
    for (i, tree) in trees.iter_mut().enumerate() {
        tree.map_values(model.intercepts().get(i).copied().unwrap_or(0.0), factor(tree.output));
    }
    Ok(trees)
}

/// The number of rounds to export.
pub(crate) fn rounds(model: &Model) -> usize {
    model.default_rounds().unwrap_or(model.rounds())
}

/// The trees of those rounds.
pub(super) fn default_trees(model: &Model) -> impl Iterator<Item = &Tree> {
    model.trees_by_round().take(rounds(model)).flatten()
}

/// Whether any of those trees splits on a derived feature.
pub(super) fn splits_on_derived(model: &Model) -> bool {
    let is_derived = |feature: u32| model.as_derived(feature).is_some();
    let mut nodes = default_trees(model).flat_map(Tree::nodes);
    nodes.any(|node| matches!(node, Node::Split { feature, .. } if is_derived(feature)))
}

/// Whether the features have only the names that a matrix or a libsvm file gets.
pub(crate) fn is_unnamed(model: &Model) -> bool {
    [("f", 0), ("f", 1), ("Column_", 0)].into_iter().any(|(stem, first)| {
        (first..).zip(&model.schema().fields).all(|(i, field)| field.name == format!("{stem}{i}"))
    })
}

/// Whether each feature has a split, the derived ones last.
pub(super) fn features_split(model: &Model, trees: &[PlainTree]) -> Vec<bool> {
    let mut is_split = vec![false; model.schema().fields.len() + model.derived().len()];
    trees.iter().flat_map(PlainTree::splits).for_each(|(feature, _)| is_split[feature] = true);
    is_split
}

/// The number of a feature's categories.
pub(crate) fn categories(model: &Model, feature: usize) -> usize {
    model.schema().fields[feature].kind.categories().map_or(0, Categories::len)
}

pub(crate) fn opposite(side: Side) -> Side {
    Side::left_if(side == Side::Right)
}

/// Whether a rule that takes zero for missing sends it elsewhere than the threshold would.
pub(crate) fn diverts_zero(rule: &Rule) -> bool {
    let Rule::Numeric { threshold, missing, zero_is_missing: true } = *rule else { return false };
    [-Rule::ZERO_BAND, Rule::ZERO_BAND]
        .iter()
        .any(|&edge| Side::left_if(edge <= threshold) != missing)
}

fn plain_tree(
    model: &Model,
    tree: &Tree,
    nodes: &[Node],
    output: usize,
    derivations: Derivations,
) -> Result<PlainTree, Obstacle> {
    let derived = |feature: u32| derivations.to_rewrite(model, feature);
    let plain = |node: &Node| match *node {
        Node::VectorLeaf(ref values) => Ok(Node::Leaf(values[output - tree.outputs().start])),
        Node::Split {
            feature,
            rule: ref rule @ (Rule::Numeric { .. } | Rule::Categorical { .. }),
            left,
            right,
        } => match derived(feature) {
            Some(derived) => portable::split_on_input(model, derived, rule)
                .map(|(feature, rule)| Node::Split { feature, rule, left, right }),
            None => Ok(node.clone()),
        },
        Node::LinearLeaf(ref leaf) if leaf.terms.iter().any(|term| derived(term.0).is_some()) => {
            Err(Obstacle::new("a linear leaf that reads a derived feature"))
        }
        Node::Leaf(_) | Node::LinearLeaf(_) => Ok(node.clone()),
        _ => Err(Obstacle::new("a kind of node that no format has")),
    };
    let nodes = nodes.iter().map(plain).collect::<Result<_, _>>()?;
    Ok(PlainTree { output, nodes, statistics: tree.statistics().clone() })
}
