//! A proof, from the trees alone, that margins move only one way with a feature.
//!
//! Two rows that differ only in the feature either end in the same leaf or part at a split on it. A
//! tree therefore never falls if no leaf does, and if at each such split nothing that a lower value can
//! reach exceeds anything that a higher one can. Rounding keeps order, so the same holds for the sum of
//! such trees, to the last bit.

use std::fmt;

use ghist::Kind;

use super::{LinearLeaf, Model, Rule, Side, Tree};

/// How the margins move as one feature grows and the others stay fixed, from [`Model::monotonicity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Monotonicity {
    /// No margin changes.
    Constant,
    /// No margin ever falls.
    Increasing,
    /// No margin ever rises.
    Decreasing,
    /// Neither direction could be proved. Trees that cancel each other can still make one true.
    Unproven,
}

impl Monotonicity {
    /// What holds for a whole, given what holds for two of its parts.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant, either) | (either, Self::Constant) => either,
            _ if self == other => self,
            _ => Self::Unproven,
        }
    }

    /// What holds for a move from any value in one interval to any in the next.
    fn of_step(from: Interval, to: Interval) -> Self {
        match (from.high <= to.low, from.low >= to.high) {
            (true, true) => Self::Constant,
            (true, false) => Self::Increasing,
            (false, true) => Self::Decreasing,
            (false, false) => Self::Unproven,
        }
    }
}

impl fmt::Display for Monotonicity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Constant => "constant",
            Self::Increasing => "increasing",
            Self::Decreasing => "decreasing",
            Self::Unproven => "unproven",
        })
    }
}

impl Model {
    /// The direction in which every output's margin provably moves with a feature of the schema, over
    /// the default rounds, leaving out an `sd`. It is `None` if there is no such feature, or it is
    /// categorical or text.
    ///
    /// The answer holds for all rows, whatever their other features, except those in which this feature
    /// is NaN or a linear leaf makes the margin NaN. Zero counts as a number, even where a split sends it
    /// the missing way. A model that was trained under a monotone constraint is always proved. A feature
    /// never is if a tree reads arithmetic on it, or a part of its calendar.
    ///
    /// ```
    /// use gbm::{Model, Monotonicity, Node, Rule, Side, Transform, Tree};
    ///
    /// let mut model = Model::new(ghist::Schema::numeric(2), "squared", vec![0.0], Transform::Identity)?;
    /// let split = Node::Split { feature: 0, rule: Rule::at_most(0.5, Side::Left), left: 1, right: 2 };
    /// model.push_round(vec![Tree::new(0, &[split, Node::Leaf(-1.0), Node::Leaf(1.0)])?])?;
    /// assert_eq!(model.monotonicity(0), Some(Monotonicity::Increasing));
    /// assert_eq!(model.monotonicity(1), Some(Monotonicity::Constant));
    /// # Ok::<(), gbm::ModelError>(())
    /// ```
    pub fn monotonicity(&self, feature: usize) -> Option<Monotonicity> {
        if matches!(self.schema.fields.get(feature)?.kind, Kind::Category(_) | Kind::Text(_)) {
            return None;
        }
        let (feature, mut found) = (feature as u32, Monotonicity::Constant);
        let follows_from_it = |&other: &u32| {
            self.as_derived(other).is_some_and(|derived| derived.inputs().contains(&feature))
        };
        for tree in self.trees_but_of_sd() {
            if tree.features.iter().any(follows_from_it) {
                return Some(Monotonicity::Unproven);
            }
            if found != Monotonicity::Unproven && tree.features.binary_search(&feature).is_ok() {
                found = found.and(of_tree(tree, feature));
            }
        }
        Some(found)
    }
}

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq)]
struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    const EMPTY: Self = Self::new(f64::INFINITY, f64::NEG_INFINITY);

    const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    fn within(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        if low <= high { Self::new(low, high) } else { Self::EMPTY }
    }

    /// The least interval that holds both.
    fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }
}

fn of_tree(tree: &Tree, feature: u32) -> Monotonicity {
    let (reach, width) = (reach(tree, feature), tree.outputs().len());
    let mut found = Monotonicity::Constant;
    for output in 0..width {
        // What each node can add. Children are numbered after their parents.
        let mut adds = vec![Interval::EMPTY; reach.len()];
        for node in (0..reach.len()).rev().filter(|&node| reach[node] != Interval::EMPTY) {
            adds[node] = if tree.is_split(node) {
                let left = tree.packed[node].left() as usize;
                // Both orders occur where zero is sent away from its neighbours.
                for (from, to) in [(left, left + 1), (left + 1, left)] {
                    if tree.packed[node].feature == feature && reach[from].low < reach[to].high {
                        found = found.and(Monotonicity::of_step(adds[from], adds[to]));
                    }
                }
                adds[left].hull(adds[left + 1])
            } else if let Some(Some(leaf)) = tree.linear.get(node) {
                let (slope, interval) = of_linear_leaf(leaf, feature, reach[node]);
                found = found.and(slope);
                interval
            } else {
                let value = tree.values[node * width + output];
                Interval::new(value, value)
            };
        }
    }
    found
}

/// For each node, an interval that holds all the values of the feature that get there.
fn reach(tree: &Tree, feature: u32) -> Vec<Interval> {
    let mut reach = vec![Interval::ALL; tree.packed.len()];
    for (node, split) in tree.packed.iter().enumerate().filter(|&(node, _)| tree.is_split(node)) {
        let children = match (split.feature == feature).then(|| split.rule(&tree.sets)) {
            Some(Rule::Numeric { threshold, missing, zero_is_missing }) => {
                divide(reach[node], threshold, zero_is_missing.then_some(missing))
            }
            _ => [reach[node]; 2],
        };
        reach[split.left() as usize..][..2].copy_from_slice(&children);
    }
    reach
}

/// The values that go left and right. `zero` is the side that zeros take whatever the threshold.
fn divide(values: Interval, threshold: f64, zero: Option<Side>) -> [Interval; 2] {
    let at_most = |bound: f64| Interval::new(f64::NEG_INFINITY, bound);
    let above = |bound: f64| match bound {
        f64::INFINITY => Interval::EMPTY,
        _ => Interval::new(bound.next_up(), f64::INFINITY),
    };
    let mut sides = [at_most(threshold), above(threshold)].map(|side| side.within(values));
    if let Some(side) = zero {
        let band = Interval::new(-Rule::ZERO_BAND, Rule::ZERO_BAND);
        let (negative, positive) = (at_most(band.low.next_down()), above(band.high));
        sides = sides.map(|side| side.within(negative).hull(side.within(positive)));
        let taker = &mut sides[usize::from(side == Side::Right)];
        *taker = taker.hull(values.within(band));
    }
    sides
}

/// The leaf's own direction, and what it can add when the feature lies in `values`.
fn of_linear_leaf(leaf: &LinearLeaf, feature: u32, values: Interval) -> (Monotonicity, Interval) {
    let own = leaf.terms.iter().filter(|term| term.0 == feature && term.1 != 0.0);
    let sign = |&(_, coefficient): &(u32, f64)| {
        if coefficient > 0.0 { Monotonicity::Increasing } else { Monotonicity::Decreasing }
    };
    let slope = own.clone().map(sign).fold(Monotonicity::Constant, Monotonicity::and);
    if slope == Monotonicity::Unproven || leaf.terms.iter().any(|term| term.0 != feature) {
        return (slope, Interval::ALL);
    }
    // The same operations as in scoring, so that the ends round as they do there.
    let at = |value: f64| own.clone().fold(leaf.constant, |sum, term| sum + term.1 * value);
    let (first, last) = (at(values.low), at(values.high));
    (slope, Interval::new(first.min(last), first.max(last)))
}
