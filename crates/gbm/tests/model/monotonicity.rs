//! Proofs of monotonicity, against worked cases and sweeps of the feature.

use exact::Draws;
use gbm::Monotonicity::{self, Constant, Decreasing, Increasing, Unproven};
use gbm::Side::{self, Left, Right};
use gbm::{LinearLeaf, Model, Node, PredictOptions, Rule, Transform, Tree};
use ghist::{Features, Schema};

use crate::samples::{everything, split, stump};

const BAND: f64 = Rule::ZERO_BAND;
const CUTS: [f64; 9] = [f64::NEG_INFINITY, -2.0, -1.0, -BAND, 0.0, BAND, 1.0, 2.0, f64::INFINITY];

/// A model of two features and two outputs, with a round per tree.
fn model(trees: impl IntoIterator<Item = Tree>) -> Model {
    let mut model =
        Model::new(Schema::numeric(2), "squared", vec![0.1, -7.0], Transform::Identity).unwrap();
    trees.into_iter().for_each(|tree| model.push_round(vec![tree]).unwrap());
    model
}

/// What is proved of feature 0 in a tree that splits it once.
fn proved(rule: Rule, left: Node, right: Node) -> Monotonicity {
    model([Tree::new(0, &[split(0, rule, 1, 2), left, right]).unwrap()]).monotonicity(0).unwrap()
}

fn linear(constant: f64, terms: &[(u32, f64)]) -> Node {
    Node::LinearLeaf(LinearLeaf { constant, terms: terms.to_vec(), fallback: 0.5 })
}

/// What the margins really do as feature 0 crosses every cut, with feature 1 on each side of each.
fn swept(model: &Model) -> Monotonicity {
    let mut values: Vec<f64> = CUTS.iter().flat_map(|x| [x.next_down(), *x, x.next_up()]).collect();
    values.sort_by(f64::total_cmp);
    let (mut rises, mut falls) = (false, false);
    for other in CUTS.into_iter().chain([-1e6, 1e6, f64::NAN]) {
        let rows: Vec<f64> = values.iter().flat_map(|&value| [value, other]).collect();
        let rows = Features::row_major(&rows, 2).unwrap();
        let margins = model.predict(&rows, PredictOptions::default().margin(true)).unwrap();
        for output in 0..2 {
            let line = margins[output..].iter().step_by(2).filter(|margin| !margin.is_nan());
            falls |= !line.clone().is_sorted();
            rises |= !line.is_sorted_by(|a, b| a >= b);
        }
    }
    [[Constant, Decreasing], [Increasing, Unproven]][usize::from(rises)][usize::from(falls)]
}

struct Random {
    draws: Draws,
    drawn: u64,
}

impl Random {
    fn new(seed: u64) -> Self {
        Self { draws: Draws::new(seed), drawn: 0 }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.drawn += 1;
        choices[self.draws.bits(self.drawn) as usize % choices.len()]
    }

    fn rule(&mut self, zero_is_missing: bool) -> Rule {
        let (threshold, missing) = (self.pick(&CUTS), self.pick(&[Left, Right]));
        Rule::Numeric { threshold, missing, zero_is_missing }
    }

    /// A tree of any kind of split and leaf, with few distinct values so that many are monotone.
    fn any_tree(&mut self) -> Tree {
        let (kind, mut nodes) = (self.pick(&["plain", "vector", "linear"]), vec![Node::Leaf(0.0)]);
        let mut open = vec![0];
        for _ in 0..self.pick(&[0, 1, 2, 3, 4]) {
            let (at, left) = (open.swap_remove(self.pick(&[0, open.len() - 1])), nodes.len());
            let zero_is_missing = self.pick(&[false, false, true]);
            let (feature, rule) = (self.pick(&[0, 0, 1]), self.rule(zero_is_missing));
            nodes[at] = split(feature, rule, left as u32, left as u32 + 1);
            nodes.extend([Node::Leaf(0.0), Node::Leaf(0.0)]);
            open.extend([left, left + 1]);
        }
        for at in open {
            let terms = [(); 2].map(|()| (self.pick(&[0, 0, 1]), self.pick(&[-0.3, 0.0, 0.7])));
            let values = [(); 2].map(|()| self.pick(&[-1.0, 0.1, 1.0]));
            nodes[at] = match kind {
                "vector" => Node::VectorLeaf(values.to_vec()),
                "linear" => linear(values[0], &terms[..self.pick(&[0, 1, 1, 2])]),
                _ => Node::Leaf(values[0]),
            };
        }
        Tree::new(if kind == "vector" { 0 } else { self.pick(&[0, 1]) }, &nodes).unwrap()
    }

    /// Appends a subtree whose leaves lie from `first` to `last`, and in that order across feature 0.
    fn constrained(&mut self, nodes: &mut Vec<Node>, depth: u32, first: f64, last: f64) -> u32 {
        let (at, middle) =
            (nodes.len(), first + (last - first) * self.pick(&[0.0, 0.25, 0.5, 1.0]));
        nodes.push(Node::Leaf(middle));
        if depth > 0 {
            let (feature, rule) = (self.pick(&[0, 1]), self.rule(false));
            let (end, start) = if feature == 0 { (middle, middle) } else { (last, first) };
            let left = self.constrained(nodes, depth - 1, first, end);
            let right = self.constrained(nodes, depth - 1, start, last);
            nodes[at] = split(feature, rule, left, right);
        }
        at as u32
    }
}

#[test]
fn no_sweep_contradicts_a_proof() {
    let mut proofs = [0; 4];
    for seed in 0..20_000 {
        let mut random = Random::new(seed);
        let model = model((0..=seed % 2).map(|_| random.any_tree()));
        let proof = model.monotonicity(0).unwrap();
        proofs[proof as usize] += 1;
        if proof != Unproven {
            let seen = swept(&model);
            assert!(seen == proof || seen == Constant, "seed {seed}: {proof}, but {seen}");
        }
    }
    assert!(proofs.iter().all(|&count| count > 1000), "{proofs:?}");
}

#[test]
fn every_model_that_keeps_a_constraint_is_proved() {
    for seed in 0..200 {
        let mut random = Random::new(seed);
        let (sign, direction) = random.pick(&[(1.0, Increasing), (-1.0, Decreasing)]);
        let model = model((0..20).map(|round| {
            let mut nodes = Vec::new();
            random.constrained(&mut nodes, round % 7, -sign, sign);
            Tree::new(round % 2, &nodes).unwrap()
        }));
        assert_eq!((model.monotonicity(0), swept(&model)), (Some(direction), direction), "{seed}");
    }
}

#[test]
fn zero_taken_for_missing_must_still_keep_its_place() {
    let of = |threshold, missing: Side, right| {
        let rule = Rule::Numeric { threshold, missing, zero_is_missing: true };
        proved(rule, Node::Leaf(0.0), Node::Leaf(right))
    };
    assert_eq!([of(1.0, Left, 1.0), of(-1.0, Right, 1.0), of(0.0, Right, 1.0)], [Increasing; 3]);
    assert_eq!([of(1.0, Right, 1.0), of(-1.0, Left, 1.0)], [Unproven; 2]);
    assert_eq!(of(1.0, Right, 0.0), Constant);
}

#[test]
fn a_leaf_that_only_missing_values_reach_is_left_out() {
    let rule = Rule::at_most(f64::INFINITY, Right);
    assert_eq!(proved(rule, Node::Leaf(0.0), Node::Leaf(-5.0)), Constant);
}

#[test]
fn all_outputs_must_agree() {
    let of = |right: [f64; 2]| {
        let leaves = [[0.0; 2], right].map(|values| Node::VectorLeaf(values.to_vec()));
        proved(Rule::at_most(0.0, Left), leaves[0].clone(), leaves[1].clone())
    };
    assert_eq!([[0.0, -1.0], [1.0, 2.0], [1.0, -1.0]].map(of), [Decreasing, Increasing, Unproven]);
}

#[test]
fn linear_leaves_are_judged_by_their_slopes_and_ends() {
    let of = |right| proved(Rule::at_most(1.0, Left), linear(0.0, &[(0, 2.0)]), right);
    assert_eq!(of(linear(1.0, &[(0, 1.0)])), Increasing);
    assert_eq!(of(linear(0.5, &[(0, 1.0)])), Unproven);
    assert_eq!(of(linear(9.0, &[(0, -1.0)])), Unproven);
    assert_eq!(of(linear(9.0, &[(1, 1.0)])), Unproven);
    let plane = model([Tree::new(0, &[linear(0.0, &[(0, -1.0), (1, 3.0)])]).unwrap()]);
    assert_eq!([0, 1].map(|f| plane.monotonicity(f)), [Some(Decreasing), Some(Increasing)]);
}

#[test]
fn only_default_rounds_and_numeric_features_count() {
    let falling = Tree::new(0, &[linear(0.0, &[(0, -1.0)])]).unwrap();
    let mut model = model([stump(0, Rule::at_most(0.0, Left)), falling]);
    assert_eq!(model.monotonicity(0), Some(Unproven));
    model.set_default_rounds(Some(1)).unwrap();
    assert_eq!(model.monotonicity(0), Some(Increasing));

    // A category, a boolean, a time, a derived feature and no feature.
    let found = [1, 4, 5, 6, usize::MAX].map(|feature| everything().monotonicity(feature));
    assert_eq!(found, [None, Some(Decreasing), Some(Increasing), None, None]);
}
