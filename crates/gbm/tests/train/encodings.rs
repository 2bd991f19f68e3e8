//! Features derived from categories.

use gbm::{Dataset, Metric, Monotonicity, Node, SplitBy, Trainer};

use crate::data::*;

/// Two categories of 12 levels that act only as a pair, one of 300 with an effect of its own, and a number.
fn paired(rows: std::ops::Range<usize>) -> Data {
    let level = |stream, row, count: f64| (uniform(stream, row) * count).floor();
    let row = |i| [level(1, i, 12.0), level(2, i, 12.0), level(3, i, 300.0), normal(4, i)];
    let label = |i| {
        let [a, b, c, x] = row(i);
        normal(5, (12.0 * a + b) as usize) + 0.5 * normal(6, c as usize) + x + 0.3 * normal(7, i)
    };
    let (x, y): (Vec<_>, Vec<_>) =
        (rows.clone().flat_map(row).collect(), rows.map(label).collect());
    Data::new(4, x, y).categorical(0, 12).categorical(1, 12).categorical(2, 300)
}

#[test]
fn a_cross_finds_what_shallow_trees_cannot() {
    let (train, test) = (paired(0..4000), paired(4000..6000));
    let r2 = |encoding| {
        test.r2(&train.fit(&format!("max_depth=1 rounds=200 category_encoding={encoding}")))
    };
    assert!(
        r2("crosses") > 0.85 && r2("statistics") < 0.7,
        "{} {}",
        r2("crosses"),
        r2("statistics")
    );
    assert!(r2("statistics") > r2("codes") + 0.02);
}

#[test]
fn statistics_do_not_leak_a_rows_own_label() {
    // With two rows per category, a mean that held the row's label would explain half of the noise.
    let x: Vec<_> = (0..4000).map(|row| f64::from(row / 2)).collect();
    let noise = Data::new(1, x, (0..4000).map(|row| normal(1, row)).collect::<Vec<_>>());
    let mut trainer =
        noise.categorical(0, 2000).trainer("category_encoding=statistics max_depth=1 rounds=30");
    while trainer.step().unwrap() {}
    assert!(trainer.training_score(&Metric::R2).unwrap() < 0.02);
}

#[test]
fn a_count_is_the_same_in_training_and_afterwards() {
    // The odd categories have one row more than the even ones.
    let x: Vec<_> = (0..500).map(|row| row % 5).chain([1, 3]).map(f64::from).collect();
    let y: Vec<_> = x.iter().map(|code| code % 2.0).collect();
    let data = Data::new(1, x, y).categorical(0, 5);
    assert!(data.r2(&data.fit("category_encoding=statistics max_depth=1")) > 0.999);
}

#[test]
fn an_effect_is_a_rate_and_not_a_count() {
    // Category 0 has ten times the exposure and so ten times the claims. Category 1 has twice the rate.
    let category = |row: usize| (row % 6) as f64;
    let exposure = |row| if category(row) == 0.0 { 10.0 } else { 1.0 };
    let claims = |row| exposure(row) * if category(row) == 1.0 { 2.0 } else { 1.0 };
    let (x, y): (Vec<_>, Vec<_>) = (0..600).map(|row| (category(row), claims(row))).unzip();
    let data = Data::new(1, x, y).categorical(0, 6).offset(|row| exposure(row).ln());
    let model = data.fit("objective=poisson category_encoding=statistics rounds=1");
    let effect = model.derived().iter().find(|it| it.name() == "effect(f0)").unwrap();
    let gbm::Derivation::Lookup(lookup) = effect.derivation() else { unreachable!() };
    let of = |code| lookup.entries().find(|(key, _)| key == &[code]).unwrap().1;
    assert!(of(1) > 0.7, "{}", of(1));
    assert_abs_diff_eq!(of(0), of(2), epsilon = 0.01);
}

#[test]
fn shards_and_interruptions_change_nothing() {
    for objective in ["squared", "softmax", "lambdamart"] {
        let data = paired(0..900).for_objective(objective).weighted(|row| (1 + row % 3) as f64);
        for encoding in ["codes", "statistics", "crosses"] {
            let text =
                format!("objective={objective} category_encoding={encoding} random_thresholds=2");
            let whole = data.fit(&format!("{text} rounds=6"));
            assert!(!whole.derived().is_empty() && reloaded(&whole) == whole);

            let (a, b) = (data.pick(0..130), data.pick(130..900));
            let shards =
                Dataset::new(data.schema.clone(), &[a.examples(), b.examples()], 256).unwrap();
            let trainer = || Trainer::new(&shards, &params(&format!("{text} rounds=6"))).unwrap();
            assert!(finish(trainer()) == whole, "{text}");
            let half = reloaded(&data.fit(&format!("{text} rounds=3")));
            assert!(
                finish(trainer().resume(half, &[a.examples(), b.examples()]).unwrap()) == whole,
                "{text}"
            );
        }
    }
}

#[test]
fn constraints_and_importance_speak_of_the_users_columns() {
    let data = paired(0..2000);
    let text = "category_encoding=crosses random_thresholds=3 rounds=30 monotone_constraints=f3=-1";
    let model = data.fit(&format!("{text} interaction_constraints=f0,f1;f2,f3"));
    assert_ne!(model.monotonicity(3), Some(Monotonicity::Unproven));
    assert_eq!(model.importance(gbm::Importance::Gain).unwrap().len(), 4);
    let group = |feature: u32| match model.derived().get((feature as usize).wrapping_sub(4)) {
        Some(derived) => derived.inputs().iter().map(|input| input / 2).collect(),
        None => vec![feature / 2],
    };
    let feature = |node| if let Node::Split { feature, .. } = node { Some(feature) } else { None };
    for tree in model.trees() {
        // The groups share no feature, so a whole tree keeps to its root's.
        let groups: Vec<u32> = tree.nodes().filter_map(feature).flat_map(group).collect();
        assert!(groups.iter().all(|&group| group == groups[0]));
    }
    assert!(model.derived().iter().any(|derived| derived.inputs() == [0, 1]));
}

#[test]
fn rows_that_are_held_out_shape_no_tree_and_no_statistic() {
    let x: Vec<_> = (0..2000).flat_map(|row| [row as f64, normal(2, row)]).collect();
    let noise = Data::new(2, x, (0..2000).map(|row| normal(1, row)).collect::<Vec<_>>());
    let all = noise.categorical(0, 2000).dataset();
    let dataset = all.holding_out(&all.folds(4, SplitBy::Rows, 0).unwrap()[1]).unwrap();
    let text = "category_encoding=statistics max_depth=12 learning_rate=0.5 rounds=60";
    let mut trainer = Trainer::new(&dataset, &params(text)).unwrap();
    while trainer.step().unwrap() {}
    assert!(trainer.training_score(&Metric::R2).unwrap() > 0.5);
    assert!(trainer.held_out_score(&Metric::R2).unwrap() < 0.0);
    assert_eq!(trainer.model().trees()[0].statistics().covers[0], 1500.0);
}
