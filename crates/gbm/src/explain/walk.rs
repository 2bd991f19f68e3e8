//! One pass over a tree for a block of rows, one row per vector lane.
//!
//! On the path to a leaf of value `v`, let `z` be the product of the shares of a player's edges, and
//! `o` be 1 if the row follows all of them and otherwise 0. With `f(t) = (1 - t) z + t o` and
//! `g = (o - z) / f`, the leaf gives player `i` the Shapley value `∫ v Πf gᵢ dt` over `[0, 1]`, and a
//! pair the interaction `∫ v Πf gᵢ gⱼ dt`. Both integrands are polynomials, so quadrature is exact.
//!
//! An edge multiplies `Πf` by a *factor* between 0 and 1 and adds a *step* to its player's `g`. So the
//! products go down the tree, their sums over leaves come back up, and each edge credits its player
//! with that sum times its step. No polynomial is ever divided, which keeps deep trees accurate.
//!
//! Every row visits the same edges, and only chooses among three constants at each. Lanes never mix,
//! so a row's bits depend on neither its neighbours nor the vector width.

use exact::fearless_simd::Simd;

use super::edges::{Edge, EdgeList};
use super::quadrature::Point;
use super::route::go_left;
use crate::model::Side;
use crate::score::RowBlock;

/// Eight AVX2 vectors, enough to repay the bookkeeping at each edge.
pub(super) const LANES: usize = 32;
pub(super) type Lanes = [f64; LANES];
/// All ones or all zeros in each lane.
pub(super) type Mask = [u64; LANES];

/// One of three numbers, kept as differences of bits so that choosing takes only `and` and `xor`.
#[derive(Clone, Copy)]
struct Selector([u64; 3]);

impl Selector {
    /// For a row that follows the edge, one that `leaves` here, and one that `left` at an earlier
    /// edge of the same player.
    #[inline(always)]
    fn new(follows: f64, leaves: f64, left: f64) -> Self {
        let [follows, leaves, left] = [follows.to_bits(), leaves.to_bits(), left.to_bits()];
        Self([follows ^ leaves, leaves, leaves ^ left])
    }

    #[inline(always)]
    fn pick<const REPEAT: bool>(self, follows: u64, followed: u64) -> f64 {
        let [to_follows, leaves, to_left] = self.0;
        let earlier = if REPEAT { !followed & to_left } else { 0 };
        f64::from_bits(leaves ^ (follows & to_follows) ^ earlier)
    }
}

/// An edge at a quadrature point.
#[derive(Clone, Copy)]
struct EdgeTerm {
    factor: Selector,
    step: Selector,
}

/// A node of the current path at a quadrature point.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct PathTerm {
    /// The point's weight times the factors down to the node.
    product: Lanes,
    /// The sum over the leaves seen below the node, of value times product.
    sum: Lanes,
}

/// A node of the current path, with the edge into it.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct PathNode {
    /// The rows that follow the edge and all earlier ones of its player.
    follows: Mask,
    /// The rows that follow all those earlier ones.
    followed: Mask,
    /// The rows that the node sends left.
    go_left: Mask,
    edge: usize,
}

/// A thread's tables for one tree at a time. They are refilled for each chunk of rows, which costs
/// less than fetching those of a whole ensemble from memory would.
#[derive(Default)]
pub(super) struct Walker {
    /// Per edge and point.
    terms: Vec<EdgeTerm>,
    /// Each edge's `z`.
    reach: Vec<f64>,
    /// Per depth and point.
    cells: Vec<PathTerm>,
    path: Vec<PathNode>,
    /// Each player's Shapley values from the last walk.
    pub credits: Vec<Lanes>,
}

impl Walker {
    /// The memory that a tree's tables take.
    pub fn bytes(list: &EdgeList) -> usize {
        let per_point =
            list.edges.len() * size_of::<EdgeTerm>() + list.tree.depth() * size_of::<PathTerm>();
        per_point.saturating_mul(list.points)
    }

    /// Fills the tables for a tree whose edges have these shares.
    #[inline(always)]
    pub fn prepare(&mut self, list: &EdgeList, shares: &[f64], points: &[Point]) {
        self.terms.clear();
        self.reach.clear();
        for (edge, &share) in list.edges.iter().zip(shares) {
            let before = edge.earlier.map_or(1.0, |earlier| self.reach[earlier]);
            let after = before * share;
            self.reach.push(after);
            self.terms.extend(points.iter().map(|&Point { t, .. }| {
                let (old, new) = (1.0 / ((1.0 - t) * before + t), (1.0 - t) * after + t);
                let old_g = (1.0 - before) * old;
                EdgeTerm {
                    factor: Selector::new(new * old, (1.0 - t) * after * old, share),
                    step: Selector::new((1.0 - after) / new - old_g, -1.0 / (1.0 - t) - old_g, 0.0),
                }
            }));
        }
        self.cells.resize((list.tree.depth() + 1) * points.len(), PathTerm::default());
        for (cell, point) in self.cells.iter_mut().zip(points) {
            *cell = PathTerm { product: [point.weight; LANES], sum: [0.0; LANES] };
        }
        self.path.resize(list.tree.depth() + 1, PathNode::default());
        self.credits.resize(list.players.len(), [0.0; LANES]);
    }

    /// Sets `credits` for one output and the rows from `first` on. With `PAIRS`, it also passes the
    /// parts of each interaction to `pair`, with the two players.
    #[inline(always)]
    pub fn walk<const PAIRS: bool>(
        &mut self,
        simd: impl Simd,
        list: &EdgeList,
        output: usize,
        rows: &RowBlock,
        first: usize,
        mut pair: impl FnMut(usize, usize, &Lanes),
    ) {
        self.credits.fill([0.0; LANES]);
        let (mut next, mut open) = (0, 0);
        loop {
            let coming = list.edges.get(next);
            while open >= coming.map_or(1, |edge| edge.depth) {
                let at = self.path[open].edge;
                match list.edges[at].earlier {
                    None => self.ascend::<false>(list, at),
                    Some(_) => self.ascend::<true>(list, at),
                }
                if PAIRS {
                    self.pairs(list, at, &mut pair);
                }
                open -= 1;
            }
            let Some(edge) = coming else { return };
            self.route(simd, list, next, rows, first);
            if self.reach[next] == 0.0 && self.path[edge.depth].follows == [0; LANES] {
                // Every product below is 0.
                next = edge.end;
                continue;
            }
            let value = list.value(edge.child, output);
            match (edge.to_leaf && !PAIRS, edge.earlier) {
                (true, None) => self.leaf::<false>(list, next, value),
                (true, Some(_)) => self.leaf::<true>(list, next, value),
                (false, None) => self.descend::<false>(list, next, value),
                (false, Some(_)) => self.descend::<true>(list, next, value),
            }
            open += usize::from(PAIRS || !edge.to_leaf);
            next += 1;
        }
    }

    /// Finds the rows that follow an edge.
    #[inline(always)]
    fn route(
        &mut self,
        simd: impl Simd,
        list: &EdgeList,
        at: usize,
        rows: &RowBlock,
        first: usize,
    ) {
        let Edge { parent, side, depth, earlier, .. } = list.edges[at];
        let mut follows;
        if side == Side::Left {
            follows = go_left(simd, list.tree, parent, rows, first);
            self.path[depth - 1].go_left = follows;
        } else {
            follows = self.path[depth - 1].go_left;
            follows.iter_mut().for_each(|lane| *lane = !*lane);
        }
        if let Some(earlier) = earlier {
            let followed = self.path[list.edges[earlier].depth].follows;
            follows.iter_mut().zip(&followed).for_each(|(lane, followed)| *lane &= followed);
            self.path[depth].followed = followed;
        }
        self.path[depth].follows = follows;
        self.path[depth].edge = at;
    }

    /// An edge's node, and for each point its term with the cells above and below it.
    #[inline(always)]
    fn around(
        &mut self,
        list: &EdgeList,
        at: usize,
    ) -> (&PathNode, impl Iterator<Item = (&EdgeTerm, (&mut PathTerm, &mut PathTerm))>) {
        let (depth, points) = (list.edges[at].depth, list.points);
        let (above, below) = self.cells[(depth - 1) * points..][..2 * points].split_at_mut(points);
        let terms = &self.terms[at * points..][..points];
        (&self.path[depth], terms.iter().zip(above.iter_mut().zip(below)))
    }

    /// Goes down an edge, to a node whose `value` is 0 unless it is a leaf.
    #[inline(always)]
    fn descend<const REPEAT: bool>(&mut self, list: &EdgeList, at: usize, value: f64) {
        let (&PathNode { follows, followed, .. }, points) = self.around(list, at);
        for (&EdgeTerm { factor, .. }, (above, below)) in points {
            let product =
                lanes(|i| above.product[i] * factor.pick::<REPEAT>(follows[i], followed[i]));
            *below = PathTerm { product, sum: lanes(|i| product[i] * value) };
        }
    }

    /// Comes back up an edge, and credits its player.
    #[inline(always)]
    fn ascend<const REPEAT: bool>(&mut self, list: &EdgeList, at: usize) {
        let player = list.edges[at].player;
        let mut credit = self.credits[player];
        let (&PathNode { follows, followed, .. }, points) = self.around(list, at);
        for (&EdgeTerm { step, .. }, (above, below)) in points {
            credit =
                lanes(|i| credit[i] + below.sum[i] * step.pick::<REPEAT>(follows[i], followed[i]));
            above.sum = lanes(|i| above.sum[i] + below.sum[i]);
        }
        self.credits[player] = credit;
    }

    /// Descends to a leaf and ascends again, without storing its cells.
    #[inline(always)]
    fn leaf<const REPEAT: bool>(&mut self, list: &EdgeList, at: usize, value: f64) {
        let player = list.edges[at].player;
        let mut credit = self.credits[player];
        let (&PathNode { follows, followed, .. }, points) = self.around(list, at);
        for (&EdgeTerm { factor, step }, (above, _)) in points {
            let sum = lanes(|i| {
                above.product[i] * factor.pick::<REPEAT>(follows[i], followed[i]) * value
            });
            credit = lanes(|i| credit[i] + sum[i] * step.pick::<REPEAT>(follows[i], followed[i]));
            above.sum = lanes(|i| above.sum[i] + sum[i]);
        }
        self.credits[player] = credit;
    }

    /// Reports the interactions of a finished edge with each edge above it.
    #[inline(always)]
    fn pairs(&mut self, list: &EdgeList, at: usize, pair: &mut impl FnMut(usize, usize, &Lanes)) {
        let (Edge { depth, player, .. }, points) = (list.edges[at], list.points);
        let steps = |node: &PathNode, term: &EdgeTerm| match list.edges[node.edge].earlier {
            None => lanes(|i| term.step.pick::<false>(node.follows[i], 0)),
            Some(_) => lanes(|i| term.step.pick::<true>(node.follows[i], node.followed[i])),
        };
        // The node's sums have been passed up, so they can be overwritten.
        let cells = &mut self.cells[depth * points..][..points];
        for (cell, term) in cells.iter_mut().zip(&self.terms[at * points..]) {
            let step = steps(&self.path[depth], term);
            cell.sum = lanes(|i| cell.sum[i] * step[i]);
        }
        for node in &self.path[1..depth] {
            let other = list.edges[node.edge].player;
            if other != player {
                let mut part = [0.0; LANES];
                for (cell, term) in cells.iter().zip(&self.terms[node.edge * points..]) {
                    let step = steps(node, term);
                    part = lanes(|i| part[i] + cell.sum[i] * step[i]);
                }
                pair(player, other, &part);
            }
        }
    }
}

/// As `array::from_fn`, but sure to be compiled with the caller's instruction set.
#[inline(always)]
fn lanes(lane: impl Fn(usize) -> f64) -> Lanes {
    let mut all = [0.0; LANES];
    for (i, value) in all.iter_mut().enumerate() {
        *value = lane(i);
    }
    all
}
