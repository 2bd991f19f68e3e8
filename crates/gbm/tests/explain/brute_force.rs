//! Shapley values by their definition, as sums over all sets of features.

use approx::assert_abs_diff_eq;
use gbm::{Derived, ExplainOptions, Model, Node, PredictOptions, Rule, Side};
use ghist::Features;

use crate::random::{CATEGORIES, OUTPUTS, Random, WIDTH};
use crate::tolerance;

/// A game's worth for each set of features, as a bit mask, and each output.
type Game = Vec<[f64; OUTPUTS]>;

fn side(model: &Model, feature: usize, rule: &Rule, row: &[f64]) -> Side {
    let code = (0..CATEGORIES).find(|&code| f64::from(code) == row[4].floor());
    let gbm::Derivation::Lookup(lookup) = model.derived()[0].derivation() else { unreachable!() };
    let derived = lookup.value(&[code.unwrap_or(Derived::MISSING)]);
    let value = row.get(feature).copied().unwrap_or(derived);
    match *rule {
        Rule::Numeric { threshold, missing, zero_is_missing } => {
            let absent = value.is_nan() || (zero_is_missing && value.abs() <= Rule::ZERO_BAND);
            if absent { missing } else { Side::left_if(value <= threshold) }
        }
        Rule::Categorical { missing, .. } if value.is_nan() => missing,
        Rule::Categorical { ref codes, unknown, .. } => {
            code.map_or(unknown, |code| Side::left_if(codes.contains(&code)))
        }
        _ => unreachable!(),
    }
}

fn path_game(model: &Model, row: &[f64]) -> Game {
    let mut game = vec![[model.intercepts()[0], model.intercepts()[1]]; 1 << WIDTH];
    for tree in model.trees() {
        let (nodes, covers) = (tree.nodes().collect::<Vec<_>>(), &tree.statistics().covers);
        for (set, worth) in game.iter_mut().enumerate() {
            let mut waiting = vec![(0, 1.0)];
            while let Some((at, weight)) = waiting.pop() {
                match &nodes[at] {
                    Node::Split { feature, rule, left, right } => {
                        let [feature, left, right] = [feature, left, right].map(|&i| i as usize);
                        let share = if (set >> feature.min(4)) & 1 == 1 {
                            f64::from(side(model, feature, rule, row) == Side::Left)
                        } else if covers[at] == 0.0 {
                            0.5
                        } else {
                            covers[left] / covers[at]
                        };
                        waiting.extend([(left, weight * share), (right, weight * (1.0 - share))]);
                    }
                    Node::Leaf(value) => worth[tree.outputs().start] += weight * value,
                    Node::VectorLeaf(values) => {
                        (0..OUTPUTS).for_each(|i| worth[i] += weight * values[i])
                    }
                    Node::LinearLeaf(_) => unreachable!(),
                    _ => unreachable!(),
                }
            }
        }
    }
    game
}

fn background_game(model: &Model, row: &[f64], background: &[f64]) -> Game {
    let worth = |set: usize| {
        let pick = |(at, &other): (usize, &f64)| {
            if (set >> (at % WIDTH)) & 1 == 1 { row[at % WIDTH] } else { other }
        };
        let mixed: Vec<f64> = background.iter().enumerate().map(pick).collect();
        let mixed = Features::row_major(&mixed, WIDTH).unwrap();
        let margins = model.predict(&mixed, PredictOptions::default()).unwrap();
        [0, 1].map(|i| margins[i..].iter().step_by(OUTPUTS).sum::<f64>() / mixed.rows() as f64)
    };
    (0..1 << WIDTH).map(worth).collect()
}

/// The Shapley interaction index of a group of features. For one feature it is the Shapley value.
fn index(game: &Game, output: usize, group: usize) -> f64 {
    let factorial = |n: u32| f64::from((1..=n).product::<u32>());
    let others = WIDTH as u32 - group.count_ones();
    let term = |set: usize| {
        let size = (set & !group).count_ones();
        let sign = if (group & !set).count_ones() & 1 == 0 { 1.0 } else { -1.0 };
        sign * game[set][output] * factorial(size) * factorial(others - size)
            / factorial(others + 1)
    };
    (0..1 << WIDTH).map(term).sum()
}

fn compare(model: &Model, rows: &[f64], options: ExplainOptions, game: impl Fn(&[f64]) -> Game) {
    let (mut values, mut interactions) = (Vec::new(), Vec::new());
    for game in rows.chunks(WIDTH).map(game) {
        for output in 0..OUTPUTS {
            for a in 0..WIDTH {
                let value = index(&game, output, 1 << a);
                let pair = |b: usize| {
                    if b == a {
                        0.0
                    } else {
                        index(&game, output, (1usize << a) | (1usize << b)) / 2.0
                    }
                };
                let mut line: Vec<f64> = (0..WIDTH).map(pair).chain([0.0]).collect();
                line[a] = value - line.iter().sum::<f64>();
                values.push(value);
                interactions.extend(line);
            }
            values.push(game[0][output]);
            interactions.extend([0.0; WIDTH].into_iter().chain([game[0][output]]));
        }
    }
    let rows = Features::row_major(rows, WIDTH).unwrap();
    let found = model.shap_values(&rows, options.clone()).unwrap();
    assert_abs_diff_eq!(found[..], values[..], epsilon = tolerance(&values));
    let found = model.shap_interactions(&rows, options).unwrap();
    assert_abs_diff_eq!(found[..], interactions[..], epsilon = tolerance(&interactions));
}

#[test]
fn path_dependent_values_and_interactions_match_the_definition() {
    for seed in 0..40 {
        let mut random = Random::new(seed);
        let (model, rows) = (random.model(), random.rows([1, 31, 32, 33][seed as usize % 4]));
        compare(&model, &rows, ExplainOptions::default(), |row| path_game(&model, row));
    }
}

#[test]
fn interventional_values_and_interactions_match_the_definition() {
    for seed in 0..18 {
        let mut random = Random::new(seed);
        let (model, rows) = (random.model(), random.rows([1, 33][seed as usize % 2]));
        let background = random.rows([1, 2, 9][seed as usize % 3]);
        let sample = Features::row_major(&background, WIDTH).unwrap();
        let options = ExplainOptions::default().background(&sample);
        compare(&model, &rows, options, |row| background_game(&model, row, &background));
    }
}
