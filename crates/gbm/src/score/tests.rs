//! Every engine and instruction set, forced in turn, against a plain walk.

use exact::Draws;
use ghist::{Categories, Features, Kind, Schema};

use super::batch::Scorer;
use super::sweep::Compiled;
use crate::{LinearLeaf, Model, Node, PredictOptions, Rule, Side, Transform, Tree};

/// The numeric features differ in the spread of their thresholds.
const NUMERIC: usize = 4;
/// The categories of the others.
const CODES: [usize; 3] = [2, 9, 300];
const WIDTH: usize = NUMERIC + CODES.len();
const EXTREMES: [f64; 9] =
    [0.0, 5e-324, 1e-46, Rule::ZERO_BAND, 1.0, 3.4e38, 1e39, f64::MAX, f64::INFINITY];

struct Dice(Draws, u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.1 += 1;
        (self.0.bits(self.1) % limit as u64) as usize
    }

    fn side(&mut self) -> Side {
        Side::left_if(self.below(2) == 0)
    }

    fn threshold(&mut self, feature: usize) -> f64 {
        let sign = [-1.0, 1.0][self.below(2)];
        match feature {
            0 => sign * self.below(400) as f64 / 7.0,
            1 => sign * 1.3f64.powi(self.below(200) as i32 - 100),
            2 => 1.7e9 + self.below(300) as f64,
            _ => sign * EXTREMES[self.below(EXTREMES.len())],
        }
    }

    /// A threshold, its neighbours in both precisions, or what it rounds to.
    fn value(&mut self, feature: usize) -> f64 {
        let exact = match feature.checked_sub(NUMERIC) {
            Some(i) if self.below(4) == 0 => (CODES[i] + self.below(3) - 1) as f64,
            Some(i) => self.below(CODES[i]) as f64,
            None => self.threshold(feature),
        };
        let single = exact as f32;
        let near = [single, single.next_up(), single.next_down()].map(f64::from);
        let others = [f64::NAN, exact.next_up(), exact.next_down(), near[0], near[1], near[2]];
        others.get(self.below(12)).copied().unwrap_or(exact)
    }

    /// Style 0 has only plain rules, 1 vector leaves and 2 linear ones.
    fn tree(&mut self, leaves: usize, style: usize, outputs: usize) -> Tree {
        let (mut nodes, mut open) = (vec![Node::Leaf(0.0)], vec![0]);
        let (chain, features) = (self.below(4) == 0, WIDTH - self.below(2));
        while open.len() < leaves {
            let feature = self.below(if style == 0 { NUMERIC } else { features });
            let missing = self.side();
            let rule = if let Some(i) = feature.checked_sub(NUMERIC) {
                let share = [0, 1, 20, 39][self.below(4)];
                let codes = (0..CODES[i] as u32).filter(|_| self.below(40) < share).collect();
                Rule::Categorical { codes, missing, unknown: self.side() }
            } else {
                let zero_is_missing = style > 0 && self.below(3) == 0;
                Rule::Numeric { threshold: self.threshold(feature), missing, zero_is_missing }
            };
            let choices = if chain { open.len().min(2) } else { open.len() };
            let at = open.remove(open.len() - 1 - self.below(choices));
            let left = nodes.len() as u32;
            nodes[at] = Node::Split { feature: feature as u32, rule, left, right: left + 1 };
            open.extend([nodes.len(), nodes.len() + 1]);
            nodes.extend([Node::Leaf(0.0), Node::Leaf(0.0)]);
        }
        for at in open {
            let value = self.below(1 << 20) as f64 / 999.0;
            let linear = LinearLeaf { constant: value, terms: vec![(0, 0.3)], fallback: -value };
            nodes[at] = match style {
                1 => Node::VectorLeaf(vec![value; outputs]),
                2 if at % 2 == 0 => Node::LinearLeaf(linear),
                _ => Node::Leaf(value),
            };
        }
        Tree::new(if style == 1 { 0 } else { self.below(outputs) as u32 }, &nodes).unwrap()
    }

    fn model(&mut self, outputs: usize, styles: usize) -> Model {
        let mut schema = Schema::numeric(WIDTH);
        for (field, codes) in schema.fields[NUMERIC..].iter_mut().zip(CODES) {
            field.kind = Kind::Category(Categories::Codes(codes as u32));
        }
        let mut model = Model::new(schema, "", vec![0.0; outputs], Transform::Identity).unwrap();
        for leaves in [64, 1, 2, 3, 5, 130, 257, 900, 31, 2100, 5000] {
            let style = self.below(styles);
            model.push_round(vec![self.tree(leaves, style, outputs)]).unwrap();
        }
        model
    }
}

fn plain_leaf(nodes: &[Node], row: &[f64]) -> usize {
    let mut at = 0;
    while let Node::Split { feature, rule, left, right } = &nodes[at] {
        let x = row[*feature as usize];
        let side = match *rule {
            Rule::Numeric { missing, .. } | Rule::Categorical { missing, .. } if x.is_nan() => {
                missing
            }
            Rule::Numeric { missing, zero_is_missing: true, .. } if x.abs() <= Rule::ZERO_BAND => {
                missing
            }
            Rule::Numeric { threshold, .. } => Side::left_if(x <= threshold),
            Rule::Categorical { ref codes, unknown, .. } => {
                let count = CODES[*feature as usize - NUMERIC] as f64;
                let known = (0.0..count).contains(&x);
                if known { Side::left_if(codes.contains(&(x as u32))) } else { unknown }
            }
        };
        at = *if side == Side::Left { left } else { right } as usize;
    }
    at
}

fn check(model: &Model, first: usize, values: &[f64], features: &Features<'_>) {
    let numbers = first..model.trees().len();
    let trees = &model.trees()[first..];
    let nodes: Vec<Vec<Node>> = trees.iter().map(|tree| tree.nodes().collect()).collect();
    let (mut leaves, mut expected) = (Vec::new(), vec![0.0; features.rows() * model.outputs()]);
    for (row, margins) in values.chunks(WIDTH).zip(expected.chunks_mut(model.outputs())) {
        for (tree, nodes) in trees.iter().zip(&nodes) {
            let leaf = plain_leaf(nodes, row);
            let value = match &nodes[leaf] {
                Node::LinearLeaf(leaf) if row[0].is_nan() => leaf.fallback,
                Node::LinearLeaf(leaf) => leaf.constant + 0.3 * row[0],
                Node::VectorLeaf(values) => values[0],
                Node::Leaf(value) => *value,
                Node::Split { .. } => unreachable!(),
            };
            margins[tree.outputs()].iter_mut().for_each(|margin| *margin += value);
            leaves.push(leaf as u32);
        }
    }
    let scorer = Scorer::new(model, numbers, features);
    let agrees = |engine: &dyn Fn(&mut [f64])| {
        let mut margins = vec![0.0; expected.len()];
        engine(&mut margins);
        margins.iter().zip(&expected).all(|(a, b)| a.to_bits() == b.to_bits())
    };
    assert!(agrees(&|margins| scorer.add_by_rows(margins)), "row by row");
    for level in exact::simd_levels().into_iter().map(Some).chain([None]) {
        assert!(
            agrees(&|margins| scorer.add_by_blocks(&scorer.layout(), level, margins)),
            "{level:?}"
        );
    }
    assert!(scorer.leaves() == Ok(leaves), "leaves");
}

#[test]
fn full_trees_score_alike_on_both_sides_of_each_size_at_which_the_sweep_changes() {
    let dice = &mut Dice(Draws::new(3), 0);
    let mut model = dice.model(1, 1);
    model.truncate(0);
    for leaves in [64, 65, 256, 257, 512, 513, 2048, 4092, 4093, 4096] {
        // Children follow as in a heap.
        let node = |at: u32| match at + 1 < leaves {
            true => {
                let rule = Rule::at_most(dice.threshold(0) / 9.0, dice.side());
                let feature = (at + 1).ilog2() % 2;
                Node::Split { feature, rule, left: 2 * at + 1, right: 2 * at + 2 }
            }
            false => Node::Leaf(f64::from(at) / 7.0),
        };
        let nodes: Vec<_> = (0..2 * leaves - 1).map(node).collect();
        model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    }
    let values: Vec<f64> = (0..2000 * WIDTH).map(|_| dice.value(0) / 9.0).collect();
    check(&model, 0, &values, &Features::row_major(&values, WIDTH).unwrap());
}

#[test]
fn every_engine_gives_the_bits_of_a_plain_walk() {
    for seed in 0..44 {
        let dice = &mut Dice(Draws::new(seed), 0);
        let model = dice.model([1, 3][seed as usize % 2], [1, 5, 5][seed as usize % 3]);
        let rows = [0, 1, 9, 33, 63, 64, 65, 511, 512, 513, 700][seed as usize % 11];
        let values: Vec<f64> = (0..rows * WIDTH).map(|at| dice.value(at % WIDTH)).collect();
        check(&model, 0, &values, &Features::row_major(&values, WIDTH).unwrap());

        let whole = |&x: &f64| if x.is_nan() && seed % 4 < 2 { 1.0 } else { x as f32 };
        let singles: Vec<f32> = values.iter().map(whole).collect();
        let widened: Vec<f64> = singles.iter().map(|&x| x.into()).collect();
        check(&model, dice.below(12), &widened, &Features::row_major(&singles, WIDTH).unwrap());
    }
}

#[test]
fn the_compiled_form_follows_the_trees_but_is_not_rebuilt_for_each_round() {
    let dice = &mut Dice(Draws::new(7), 0);
    let mut model = dice.model(1, 1);
    let values: Vec<f64> = (0..256 * WIDTH).map(|at| dice.value(at % WIDTH)).collect();
    let (features, fresh) = (Features::row_major(&values, WIDTH).unwrap(), model.clone());
    let few = Features::row_major(&values[..8 * WIDTH], WIDTH).unwrap();
    let compiles = |_: &usize| {
        model.predict(&few, PredictOptions::default()).unwrap();
        model.cache.compiled.get().is_some()
    };
    assert!(matches!((0..100).find(compiles), Some(1..)), "only repeated calls repay it");
    assert!(model == fresh && Compiled::of(&model).pays(0..11, 256, NUMERIC));

    model.truncate(3);
    assert!(model.cache.compiled.get().is_none());
    check(&model, 0, &values, &features);
    model.push_round(vec![dice.tree(40, 3, 1)]).unwrap();
    model.add_rounds(3..4, &features, &mut [0.0; 256]).unwrap();
    assert!(model.cache.compiled.get().is_none());
    check(&model, 0, &values, &features);
}
