//! A tree as the list of its edges in depth-first order, which is how every row visits it.

use std::collections::BTreeMap;

use super::ExplainError;
use crate::model::{Model, Side, Tree};

/// The way from a split to one of its children.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// The split's number in the tree.
    pub parent: usize,
    pub side: Side,
    /// The child's number in the tree.
    pub child: usize,
    /// The child's depth, so at least 1.
    pub depth: usize,
    /// The split's place in [`EdgeList::players`].
    pub player: usize,
    /// The nearest edge above with the same player.
    pub earlier: Option<usize>,
    /// The first edge that is not below this one.
    pub end: usize,
    pub to_leaf: bool,
}

/// What explaining needs of a tree, whatever the rows.
pub(super) struct EdgeList<'a> {
    pub tree: &'a Tree,
    pub edges: Vec<Edge>,
    /// The columns that share each player's credit, with their shares: one, except for a feature derived
    /// from several.
    pub players: Vec<Vec<(usize, f64)>>,
    /// The fewest quadrature points that are exact on every path.
    pub points: usize,
}

impl<'a> EdgeList<'a> {
    /// Lists the edges of the model's tree with this `number`.
    pub fn new(model: &'a Model, number: usize) -> Result<Self, ExplainError> {
        let tree = &model.trees()[number];
        if !tree.linear.is_empty() {
            return Err(ExplainError::LinearLeaves { tree: number });
        }
        let (mut players, mut known) = (Vec::new(), BTreeMap::new());
        let mut player_at = vec![0; tree.packed.len()];
        for node in (0..tree.packed.len()).filter(|&node| tree.is_split(node)) {
            let columns = columns(model, tree.packed[node].feature);
            let key =
                Vec::from_iter(columns.iter().map(|(column, share)| (*column, share.to_bits())));
            player_at[node] = *known.entry(key).or_insert_with(|| {
                players.push(columns);
                players.len() - 1
            });
        }
        let (edges, most_players) = depth_first(tree, &player_at, players.len());
        // A path with d players has an integrand of degree d - 1.
        Ok(Self { tree, edges, players, points: most_players.div_ceil(2) })
    }

    /// A leaf's value for one of the tree's outputs. That of a split is 0.
    #[inline(always)]
    pub fn value(&self, node: usize, output: usize) -> f64 {
        let outputs = self.tree.outputs();
        self.tree.values[node * outputs.len() + output - outputs.start]
    }

    /// Each edge's share of its split's cover. A split that covers nothing has equal shares.
    pub fn cover_shares(&self, number: usize) -> Result<Vec<f64>, ExplainError> {
        let covers = &self.tree.statistics().covers;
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
        let (mut reach, mut mean) = (vec![1.0; self.tree.depth() + 1], self.value(0, output));
        for (edge, share) in self.edges.iter().zip(shares) {
            reach[edge.depth] = reach[edge.depth - 1] * share;
            mean += reach[edge.depth] * self.value(edge.child, output);
        }
        mean
    }
}

/// The user's columns behind a feature, ascending, with their shares.
fn columns(model: &Model, feature: u32) -> Vec<(usize, f64)> {
    let mut columns = BTreeMap::new();
    for (column, share) in model.source_shares(&feature) {
        *columns.entry(column as usize).or_default() += share;
    }
    columns.into_iter().collect()
}

/// The edges, and the most distinct players on a path. It does not recurse, as trees can be deep.
fn depth_first(tree: &Tree, player_at: &[usize], players: usize) -> (Vec<Edge>, usize) {
    let below = |node: usize, depth: usize| {
        let sides = [(node, Side::Right, depth), (node, Side::Left, depth)];
        tree.is_split(node).then_some(sides).into_iter().flatten()
    };
    let (mut edges, mut path) = (Vec::<Edge>::with_capacity(player_at.len()), Vec::<usize>::new());
    let (mut latest, mut distinct, mut most) = (vec![None; players], 0, 0);
    let mut waiting: Vec<_> = below(0, 1).collect();
    while let Some((parent, side, depth)) = waiting.pop() {
        for done in path.drain(depth - 1..).rev() {
            edges[done].end = edges.len();
            latest[edges[done].player] = edges[done].earlier;
            distinct -= usize::from(edges[done].earlier.is_none());
        }
        let child = tree.packed[parent].left() as usize + usize::from(side == Side::Right);
        let player = player_at[parent];
        let earlier = latest[player].replace(edges.len());
        distinct += usize::from(earlier.is_none());
        most = most.max(distinct);
        path.push(edges.len());
        let (end, to_leaf) = (player_at.len() - 1, !tree.is_split(child));
        edges.push(Edge { parent, side, child, depth, player, earlier, end, to_leaf });
        waiting.extend(below(child, depth + 1));
    }
    (edges, most)
}
