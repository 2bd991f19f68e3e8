//! One tree as steps on sets of rows, which give each row a number that stands for its leaf.
//!
//! The tree ends in *twigs*: its largest subtrees of at most two levels, numbered from left to right.
//! *Bound* `i` is the set of rows that reach twig `i` or a later one. A split above the twigs, over
//! those from `first` to before `end`, then gives the bound between its children in one selection:
//! bound `end` for the rows that its rule sends left, and bound `first` for the others. For rows that
//! never reach the split the two agree, so no step has to know which those are.
//!
//! A row's number is that of its twig, followed by a bit for each of the twig's levels.

use std::ops::Range;

use exact::fearless_simd::prelude::*;

use super::bins::{ALL, Slot};
use super::conditions::Condition;
use super::rows::{Bits, Numbers, RowSet, select};
use crate::Tree;

/// The levels of a twig. They take no stores, but a shallower twig is padded.
const TWIG_DEPTH: u8 = 2;
const TWIG_EXITS: usize = 1 << TWIG_DEPTH;
/// One more than the most twigs in a tree.
pub(super) const BOUNDS: usize = 1 << 10;
/// Every number is below this.
pub(super) const MAX_NUMBERS: usize = BOUNDS * TWIG_EXITS;

/// The nodes of a tree that a program covers: all, or if it has too many, those nearest the root.
pub(super) struct Crown<'a> {
    tree: &'a Tree,
    /// For each of those nodes, the twigs in its subtree. It is 1 within a twig too.
    twigs: Vec<u16>,
}

impl<'a> Crown<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        let whole = (tree.leaves() < MAX_NUMBERS).then(|| Self::first(tree, tree.leaves()));
        let whole = whole.filter(|crown| usize::from(crown.twigs[0]) < BOUNDS);
        whole.unwrap_or_else(|| Self::first(tree, BOUNDS - 1))
    }

    /// With the first splits, in breadth-first order, that leave so many exits.
    fn first(tree: &'a Tree, exits: usize) -> Self {
        let nodes = 2 * exits - 1;
        let (mut crown, mut heights) = (Self { tree, twigs: vec![1; nodes] }, vec![0u8; nodes]);
        for node in (0..nodes).rev() {
            let Some([left, right]) = crown.children(node) else { continue };
            heights[node] = heights[left].max(heights[right]).saturating_add(1);
            if heights[node] > TWIG_DEPTH {
                crown.twigs[node] = crown.twigs[left] + crown.twigs[right];
            }
        }
        crown
    }

    fn children(&self, node: usize) -> Option<[usize; 2]> {
        let left = self.tree.packed[node].left() as usize;
        (left != node && left < self.twigs.len()).then_some([left, left + 1])
    }

    /// The nodes at which rows leave it.
    pub(super) fn exits(&self) -> usize {
        self.twigs.len().div_ceil(2)
    }

    /// Its splits, in the order of the nodes.
    pub(super) fn conditions(&self) -> impl Iterator<Item = Condition> {
        let splits = (0..self.twigs.len()).filter(|&node| self.children(node).is_some());
        splits
            .map(|node| self.tree.packed[node])
            .map(|split| Condition { feature: split.feature, rule: split.rule(&self.tree.sets) })
    }
}

/// The position of a bound, times the size of a set. Any such number is within range, and it takes no
/// shift to make an address of it.
#[derive(Clone, Copy)]
struct Bound(u16);

impl Bound {
    fn new(position: usize) -> Self {
        Self((position * size_of::<RowSet>()) as u16)
    }

    #[inline(always)]
    fn position(self) -> usize {
        usize::from(self.0) / size_of::<RowSet>()
    }
}

/// A split above the twigs.
struct Fork {
    left_side: Slot,
    first: Bound,
    middle: Bound,
    end: Bound,
}

/// The left sides of a twig's first split and of its two children. Padding sends every row left.
type Twig = [Slot; TWIG_EXITS - 1];

/// The steps of all trees, side by side so that the processor fetches them ahead.
#[derive(Default)]
pub(super) struct Steps {
    /// Parents come before their children.
    forks: Vec<Fork>,
    twigs: Vec<Twig>,
}

/// One tree's part of the [`Steps`].
pub(super) struct Program {
    forks: Range<usize>,
    twigs: Range<usize>,
}

impl Steps {
    /// Appends a tree, whose [`Crown::conditions`] have these left sides. Also returns the node that
    /// each number stands for.
    pub(super) fn push(&mut self, crown: &Crown<'_>, left_sides: &[Slot]) -> (Program, Vec<u32>) {
        let (first_fork, first_twig) = (self.forks.len(), self.twigs.len());
        let twigs = |node: usize| usize::from(crown.twigs[node]);
        // Splits have their children in their own order, two each after the root.
        let side = |node| crown.children(node).map_or(ALL, |[left, _]| left_sides[left / 2]);
        let children = |node| crown.children(node).unwrap_or([node, node]);

        self.twigs.resize(first_twig + twigs(0), Twig::default());
        let mut exits = vec![[0; TWIG_EXITS]; twigs(0)];
        let mut waiting = std::collections::VecDeque::from([(0, 0)]);
        while let Some((node, first)) = waiting.pop_front() {
            let [left, right] = children(node);
            if twigs(node) > 1 {
                let (middle, end) = (first + twigs(left), first + twigs(node));
                waiting.extend([(left, first), (right, middle)]);
                let [first, middle, end] = [first, middle, end].map(Bound::new);
                self.forks.push(Fork { left_side: side(node), first, middle, end });
            } else {
                self.twigs[first_twig + first] = [node, left, right].map(side);
                // A bit is set for going left, so the numbers run against the leaves.
                let ([a, b], [c, d]) = (children(left), children(right));
                exits[first] = [d, c, b, a].map(|node| node as u32);
            }
        }
        let program =
            Program { forks: first_fork..self.forks.len(), twigs: first_twig..self.twigs.len() };
        (program, exits.into_flattened())
    }
}

impl Program {
    /// The sets that [`Program::run`] reads.
    pub(super) fn loads(&self) -> usize {
        3 * self.forks.len() + 5 * self.twigs.len()
    }

    /// Takes the sets of all slots, and scratch space for the bounds. Writes each row's number.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
        &self,
        simd: S,
        all: &Steps,
        sets: &[RowSet],
        bounds: &mut [RowSet; BOUNDS],
        Numbers(numbers): &mut Numbers,
    ) {
        let (none, count) = (RowSet::NONE.load(simd), self.twigs.len());
        (bounds[0], bounds[count]) = (RowSet::ALL, RowSet::NONE);
        for fork in &all.forks[self.forks.clone()] {
            let [first, end] = [fork.first.position(), fork.end.position()];
            let left = sets[fork.left_side as usize].load(simd);
            let middle = select(left, bounds[end].load(simd), bounds[first].load(simd));
            bounds[fork.middle.position()].store(middle);
        }

        // Each twig overwrites the bits of the rows that reach it or a later one.
        let (mut low, mut high, mut is_odd) = (none, none, RowSet::ALL.load(simd));
        for (&[top, left, right], bound) in all.twigs[self.twigs.clone()].iter().zip(&*bounds) {
            let (bound, top) = (bound.load(simd), sets[top as usize].load(simd));
            let next = select(top, sets[left as usize].load(simd), sets[right as usize].load(simd));
            (low, high) = (select(bound, next, low), select(bound, top, high));
            is_odd ^= bound;
        }
        numbers[0].store(low);
        numbers[1].store(high);
        numbers[2].store(is_odd);

        // Bit `k` of a twig's number changes at every bound that is a multiple of 2^k.
        for (k, sets) in [1, 4, 7].into_iter().zip(numbers[3..].as_chunks_mut::<3>().0) {
            let bits = match count > 1 << k {
                true => three_bits(simd, &bounds[..=count], 1 << k),
                false => [none; 3],
            };
            for (set, &bits) in sets.iter_mut().zip(&bits) {
                set.store(bits);
            }
        }
    }
}

/// The lowest bits of each row's twig number divided by `unit`. The last of the bounds is empty.
#[inline(always)]
fn three_bits<S: Simd>(simd: S, bounds: &[RowSet], unit: usize) -> [Bits<S>; 3] {
    // That makes up for bound 0, which holds every row.
    let [mut ones, mut twos, mut fours] = [RowSet::ALL.load(simd); 3];
    let last = bounds.len() - 1;
    for first in (0..last).step_by(8 * unit) {
        let mut at = [ones; 8];
        for (i, bound) in at.iter_mut().enumerate() {
            *bound = bounds[last.min(first + i * unit)].load(simd);
        }
        let every_fourth = at[0] ^ at[4];
        let every_second = every_fourth ^ at[2] ^ at[6];
        ones ^= every_second ^ at[1] ^ at[3] ^ at[5] ^ at[7];
        twos ^= every_second;
        fours ^= every_fourth;
    }
    [ones, twos, fours]
}
