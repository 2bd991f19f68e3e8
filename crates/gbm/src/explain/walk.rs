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

use super::plan::{Edge, Plan};
use super::quadrature::Point;
use super::rows::Rows;
use crate::Side;

/// Eight AVX2 vectors, enough to repay the bookkeeping at each edge.
pub(super) const LANES: usize = 32;
pub(super) type Lanes = [f64; LANES];
/// All ones or all zeros in each lane.
pub(super) type Mask = [u64; LANES];

/// One of three numbers, kept as differences of bits so that choosing takes only `and` and `xor`.
#[derive(Clone, Copy)]
struct Choice([u64; 3]);

impl Choice {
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
struct Term {
    factor: Choice,
    step: Choice,
}

/// A node of the current path at a quadrature point.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cell {
    /// The point's weight times the factors down to the node.
    product: Lanes,
    /// The sum over the leaves seen below the node, of value times product.
    sum: Lanes,
}

/// A node of the current path, with the edge into it.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Frame {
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
    terms: Vec<Term>,
    /// Each edge's `z`.
    reach: Vec<f64>,
    /// Per depth and point.
    cells: Vec<Cell>,
    frames: Vec<Frame>,
    /// Each player's Shapley values from the last walk.
    pub credits: Vec<Lanes>,
}

impl Walker {
    /// The memory that a tree's tables take.
    pub fn bytes(plan: &Plan) -> usize {
        let per_point = plan.edges.len() * size_of::<Term>() + plan.depth * size_of::<Cell>();
        per_point.saturating_mul(plan.points)
    }

    /// Fills the tables for a tree whose edges have these shares.
    #[inline(always)]
    pub fn prepare(&mut self, plan: &Plan, shares: &[f64], points: &[Point]) {
        self.terms.clear();
        self.reach.clear();
        for (edge, &share) in plan.edges.iter().zip(shares) {
            let before = edge.earlier.map_or(1.0, |earlier| self.reach[earlier]);
            let after = before * share;
            self.reach.push(after);
            self.terms.extend(points.iter().map(|&Point { t, .. }| {
                let (old, new) = (1.0 / ((1.0 - t) * before + t), (1.0 - t) * after + t);
                let old_g = (1.0 - before) * old;
                Term {
                    factor: Choice::new(new * old, (1.0 - t) * after * old, share),
                    step: Choice::new((1.0 - after) / new - old_g, -1.0 / (1.0 - t) - old_g, 0.0),
                }
            }));
        }
        self.cells.resize((plan.depth + 1) * points.len(), Cell::default());
        for (cell, point) in self.cells.iter_mut().zip(points) {
            *cell = Cell { product: [point.weight; LANES], sum: [0.0; LANES] };
        }
        self.frames.resize(plan.depth + 1, Frame::default());
        self.credits.resize(plan.players.len(), [0.0; LANES]);
    }

    /// Sets `credits` for one output and the rows from `first` on. With `PAIRS`, it also passes the
    /// parts of each interaction to `pair`, with the two players.
    #[inline(always)]
    pub fn walk<const PAIRS: bool>(
        &mut self,
        simd: impl Simd,
        plan: &Plan,
        output: usize,
        (rows, first): (&Rows, usize),
        mut pair: impl FnMut(usize, usize, &Lanes),
    ) {
        self.credits.fill([0.0; LANES]);
        let (mut next, mut open) = (0, 0);
        loop {
            let coming = plan.edges.get(next);
            while open >= coming.map_or(1, |edge| edge.depth) {
                let at = self.frames[open].edge;
                match plan.edges[at].earlier {
                    None => self.ascend::<false>(plan, at),
                    Some(_) => self.ascend::<true>(plan, at),
                }
                if PAIRS {
                    self.pairs(plan, at, &mut pair);
                }
                open -= 1;
            }
            let Some(edge) = coming else { return };
            self.route(simd, plan, next, rows, first);
            if self.reach[next] == 0.0 && self.frames[edge.depth].follows == [0; LANES] {
                // Every product below is 0.
                next = edge.end;
                continue;
            }
            let value = plan.value(edge.child, output);
            match (edge.to_leaf && !PAIRS, edge.earlier) {
                (true, None) => self.leaf::<false>(plan, next, value),
                (true, Some(_)) => self.leaf::<true>(plan, next, value),
                (false, None) => self.descend::<false>(plan, next, value),
                (false, Some(_)) => self.descend::<true>(plan, next, value),
            }
            open += usize::from(PAIRS || !edge.to_leaf);
            next += 1;
        }
    }

    /// Finds the rows that follow an edge.
    #[inline(always)]
    fn route(&mut self, simd: impl Simd, plan: &Plan, at: usize, rows: &Rows, first: usize) {
        let Edge { test, side, depth, earlier, .. } = plan.edges[at];
        let mut follows;
        if side == Side::Left {
            follows = rows.go_left(simd, &plan.tests[test], first);
            self.frames[depth - 1].go_left = follows;
        } else {
            follows = self.frames[depth - 1].go_left;
            follows.iter_mut().for_each(|lane| *lane = !*lane);
        }
        if let Some(earlier) = earlier {
            let followed = self.frames[plan.edges[earlier].depth].follows;
            follows.iter_mut().zip(&followed).for_each(|(lane, followed)| *lane &= followed);
            self.frames[depth].followed = followed;
        }
        self.frames[depth].follows = follows;
        self.frames[depth].edge = at;
    }

    /// An edge's frame, and for each point its term with the cells above and below it.
    #[inline(always)]
    fn around(
        &mut self,
        plan: &Plan,
        at: usize,
    ) -> (&Frame, impl Iterator<Item = (&Term, (&mut Cell, &mut Cell))>) {
        let (depth, points) = (plan.edges[at].depth, plan.points);
        let (above, below) = self.cells[(depth - 1) * points..][..2 * points].split_at_mut(points);
        let terms = &self.terms[at * points..][..points];
        (&self.frames[depth], terms.iter().zip(above.iter_mut().zip(below)))
    }

    /// Goes down an edge, to a node whose `value` is 0 unless it is a leaf.
    #[inline(always)]
    fn descend<const REPEAT: bool>(&mut self, plan: &Plan, at: usize, value: f64) {
        let (&Frame { follows, followed, .. }, points) = self.around(plan, at);
        for (&Term { factor, .. }, (above, below)) in points {
            let product =
                lanes(|i| above.product[i] * factor.pick::<REPEAT>(follows[i], followed[i]));
            *below = Cell { product, sum: lanes(|i| product[i] * value) };
        }
    }

    /// Comes back up an edge, and credits its player.
    #[inline(always)]
    fn ascend<const REPEAT: bool>(&mut self, plan: &Plan, at: usize) {
        let player = plan.edges[at].player;
        let mut credit = self.credits[player];
        let (&Frame { follows, followed, .. }, points) = self.around(plan, at);
        for (&Term { step, .. }, (above, below)) in points {
            credit =
                lanes(|i| credit[i] + below.sum[i] * step.pick::<REPEAT>(follows[i], followed[i]));
            above.sum = lanes(|i| above.sum[i] + below.sum[i]);
        }
        self.credits[player] = credit;
    }

    /// Descends to a leaf and ascends again, without storing its cells.
    #[inline(always)]
    fn leaf<const REPEAT: bool>(&mut self, plan: &Plan, at: usize, value: f64) {
        let player = plan.edges[at].player;
        let mut credit = self.credits[player];
        let (&Frame { follows, followed, .. }, points) = self.around(plan, at);
        for (&Term { factor, step }, (above, _)) in points {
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
    fn pairs(&mut self, plan: &Plan, at: usize, pair: &mut impl FnMut(usize, usize, &Lanes)) {
        let (Edge { depth, player, .. }, points) = (plan.edges[at], plan.points);
        let steps = |frame: &Frame, term: &Term| match plan.edges[frame.edge].earlier {
            None => lanes(|i| term.step.pick::<false>(frame.follows[i], 0)),
            Some(_) => lanes(|i| term.step.pick::<true>(frame.follows[i], frame.followed[i])),
        };
        // The node's sums have been passed up, so they can be overwritten.
        let cells = &mut self.cells[depth * points..][..points];
        for (cell, term) in cells.iter_mut().zip(&self.terms[at * points..]) {
            let step = steps(&self.frames[depth], term);
            cell.sum = lanes(|i| cell.sum[i] * step[i]);
        }
        for frame in &self.frames[1..depth] {
            let other = plan.edges[frame.edge].player;
            if other != player {
                let mut part = [0.0; LANES];
                for (cell, term) in cells.iter().zip(&self.terms[frame.edge * points..]) {
                    let step = steps(frame, term);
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
