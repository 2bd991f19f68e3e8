//! A tree as the list of its edges in depth-first order, which is how every row visits it.

use std::ops::Range;

use super::ExplainError;
use super::rows::Inputs;
use crate::{Model, Node, Rule, Side, Tree};

/// A split's test.
pub(super) struct Test {
    /// The feature's place in [`Inputs`].
    pub input: usize,
    pub rule: Rule,
    pub categories: u32,
}

/// The way from a split to one of its children.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The split's place in [`Plan::tests`].
    pub test: usize,
    pub side: Side,
    /// The child's number in the tree.
    pub child: usize,
    /// The child's depth, so at least 1.
    pub depth: usize,
    /// The split's place in [`Plan::players`].
    pub player: usize,
    /// The nearest edge above with the same player.
    pub earlier: Option<usize>,
    /// The first edge that is not below this one.
    pub end: usize,
    pub to_leaf: bool,
}

/// What explaining needs of a tree, whatever the rows.
pub(super) struct Plan {
    pub outputs: Range<usize>,
    pub tests: Vec<Test>,
    pub edges: Vec<Edge>,
    /// The columns that share each player's credit: one, except for a feature derived from several.
    pub players: Vec<Vec<usize>>,
    pub depth: usize,
    /// The fewest quadrature points that are exact on every path.
    pub points: usize,
    /// One per node and output.
    values: Vec<f64>,
}

impl Plan {
    /// Plans the model's tree of this `number`, and adds the features that it reads to `inputs`.
    pub fn new(model: &Model, number: usize, inputs: &mut Inputs) -> Result<Self, ExplainError> {
        let tree = &model.trees()[number];
        let (outputs, depth) = (tree.outputs(), tree.depth());
        let width = outputs.len();
        let mut values = vec![0.0; tree.nodes().len() * width];
        let (mut tests, mut players) = (Vec::new(), Vec::new());
        let mut known = std::collections::BTreeMap::new();
        let mut forks = vec![None; tree.nodes().len()];
        for (at, node) in tree.nodes().enumerate() {
            match node {
                Node::Split { feature, rule, left, right } => {
                    let player = *known.entry(columns(model, feature)).or_insert_with_key(|key| {
                        players.push(key.clone());
                        players.len() - 1
                    });
                    let children = [left as usize, right as usize];
                    forks[at] = Some(Fork { test: tests.len(), player, children });
                    let (input, categories) = inputs.add(model, feature);
                    tests.push(Test { input, rule, categories });
                }
                Node::Leaf(value) => values[at] = value,
                Node::VectorLeaf(leaf) => values[at * width..][..width].copy_from_slice(&leaf),
                Node::LinearLeaf(_) => return Err(ExplainError::LinearLeaves { tree: number }),
            }
        }
        let (edges, most_players) = depth_first(&forks, players.len());
        // A path with d players has an integrand of degree d - 1.
        let points = most_players.div_ceil(2);
        Ok(Self { outputs, tests, edges, players, depth, points, values })
    }

    /// A leaf's value for one of the tree's outputs.
    #[inline(always)]
    pub fn value(&self, node: usize, output: usize) -> f64 {
        self.values[node * self.outputs.len() + output - self.outputs.start]
    }

    /// Each edge's share of its split's cover. A split that covers nothing has equal shares.
    pub fn cover_shares(&self, tree: &Tree, number: usize) -> Result<Vec<f64>, ExplainError> {
        let covers = &tree.statistics().covers;
        if covers.is_empty() && !self.edges.is_empty() {
            return Err(ExplainError::NoCovers { tree: number });
        }
        let share = |edge: &Edge| {
            let sibling = if edge.side == Side::Left { edge.child + 1 } else { edge.child - 1 };
            let (cover, total) = (covers[edge.child], covers[edge.child] + covers[sibling]);
            if cover < 0.0 || !total.is_finite() {
                return Err(ExplainError::Cover { tree: number, node: edge.child });
            }
            Ok(if total == 0.0 { 0.5 } else { cover / total })
        };
        self.edges.iter().map(share).collect()
    }

    /// The tree's mean for an output, when rows divide among the edges by `shares`.
    pub fn mean(&self, shares: &[f64], output: usize) -> f64 {
        let (mut reach, mut mean) = (vec![1.0; self.depth + 1], self.value(0, output));
        for (edge, share) in self.edges.iter().zip(shares) {
            reach[edge.depth] = reach[edge.depth - 1] * share;
            mean += reach[edge.depth] * self.value(edge.child, output);
        }
        mean
    }
}

#[derive(Clone, Copy)]
struct Fork {
    test: usize,
    player: usize,
    children: [usize; 2],
}

/// The user's columns behind a feature, ascending.
fn columns(model: &Model, feature: u32) -> Vec<usize> {
    let inputs = model.as_derived(feature).map_or(std::slice::from_ref(&feature), |d| d.inputs());
    let mut columns: Vec<usize> = inputs.iter().map(|&input| input as usize).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// The edges, and the most distinct players on a path. It does not recurse, as trees can be deep.
fn depth_first(forks: &[Option<Fork>], players: usize) -> (Vec<Edge>, usize) {
    let below = |node: usize, depth: usize| {
        forks[node].into_iter().flat_map(move |f| [(f, Side::Right, depth), (f, Side::Left, depth)])
    };
    let (mut edges, mut path) = (Vec::<Edge>::with_capacity(forks.len()), Vec::<usize>::new());
    let (mut latest, mut distinct, mut most) = (vec![None; players], 0, 0);
    let mut waiting: Vec<_> = below(0, 1).collect();
    while let Some((Fork { test, player, children }, side, depth)) = waiting.pop() {
        for done in path.drain(depth - 1..).rev() {
            edges[done].end = edges.len();
            latest[edges[done].player] = edges[done].earlier;
            distinct -= usize::from(edges[done].earlier.is_none());
        }
        let child = children[usize::from(side == Side::Right)];
        let earlier = latest[player].replace(edges.len());
        distinct += usize::from(earlier.is_none());
        most = most.max(distinct);
        path.push(edges.len());
        let (end, to_leaf) = (forks.len() - 1, forks[child].is_none());
        edges.push(Edge { test, side, child, depth, player, earlier, end, to_leaf });
        waiting.extend(below(child, depth + 1));
    }
    (edges, most)
}
