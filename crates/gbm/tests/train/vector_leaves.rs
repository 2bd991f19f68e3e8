//! One tree a round for all outputs.

use gbm::{Dataset, Monotonicity, Node, Trainer};

use crate::data::*;

const VECTOR: &str = "multi_strategy=multi_output_tree";

/// The wave's label, and two more targets on other scales.
fn three_targets() -> Data {
    let mut data = Data::smooth();
    let rows = data.x.chunks(3).zip(&data.y);
    data.y = rows.flat_map(|(x, &y)| [y, 1e-9 * x[2], 1e6 * (3.0 * x[0]).sin()]).collect();
    data
}

#[test]
fn a_leaf_takes_the_newton_step_of_each_target_whatever_their_scales() {
    let data = three_targets().weighted(|row| (1 + row % 4) as f64);
    let model = data.fit(&format!("{VECTOR} rounds=1 learning_rate=0.5 reg_lambda=3 max_depth=3"));
    let [tree] = model.trees() else { panic!("one tree") };
    let leaves = model.leaf_indices(&data.features(), Default::default()).unwrap();
    assert_eq!(tree.leaves(), 8);
    for (at, node) in tree.nodes().enumerate() {
        let Node::VectorLeaf(values) = node else { continue };
        let rows = || (0..1000).filter(|&row| leaves[row] as usize == at);
        let weight = |row: usize| (1 + row % 4) as f64;
        let cover: f64 = rows().map(weight).sum();
        assert_abs_diff_eq!(tree.statistics().covers[at], cover, epsilon = 1e-9);
        for (target, scale) in [1.0, 1e-9, 1e6].into_iter().enumerate() {
            let residual =
                |row| weight(row) * (data.y[3 * row + target] - model.intercepts()[target]);
            let expected = 0.5 * rows().map(residual).sum::<f64>() / (cover + 3.0);
            assert_abs_diff_eq!(values[target], expected, epsilon = 1e-10 * scale);
        }
    }
    assert_eq!(reloaded(&model), model);
}

#[test]
fn classes_are_learnt_as_well_with_fewer_trees() {
    let data = Data::wave(4000, 0.3).map_labels(|y| (2.0 * y + 4.0).round().clamp(0.0, 8.0));
    let (train, test) = (data.pick(0..3000), data.pick(3000..4000));
    let loss = |text: &str| {
        let model = train.fit(&format!("objective=softmax max_depth=4 {text}"));
        let predictions = test.predictions(&model);
        let rows = predictions.chunks(9).zip(&test.y);
        (model.trees().len(), rows.map(|(row, &y)| -row[y as usize].ln()).sum::<f64>() / 1000.0)
    };
    let (own, shared) = (loss("rounds=60"), loss(&format!("{VECTOR} rounds=150")));
    assert_eq!((own.0, shared.0), (540, 150));
    assert!(shared.1 < 1.03 * own.1, "{shared:?} against {own:?}");
}

#[test]
fn quantiles_keep_their_levels() {
    let data = Data::wave(4000, 1.0);
    let model = data.fit(&format!("{VECTOR} objective=quantile quantiles=0.1,0.8 max_depth=3"));
    let predictions = data.predictions(&model);
    for (output, level) in [0.1, 0.8].into_iter().enumerate() {
        let is_below = |row: &usize| data.y[*row] <= predictions[2 * row + output];
        assert_abs_diff_eq!(
            (0..4000).filter(is_below).count() as f64 / 4000.0,
            level,
            epsilon = 0.02
        );
    }
    let width = predictions.chunks(2).map(|ends| ends[1] - ends[0]).sum::<f64>() / 4000.0;
    assert_abs_diff_eq!(width, 2.12, epsilon = 0.2);
}

#[test]
fn constraints_and_bounds_hold_for_every_output() {
    let data = three_targets();
    let text = format!("{VECTOR} rounds=20 learning_rate=0.5");
    assert_eq!(data.fit(&text).monotonicity(0), Some(Monotonicity::Unproven));
    let model = data.fit(&format!("{text} monotone_constraints=f0=1"));
    assert_eq!(model.monotonicity(0), Some(Monotonicity::Increasing));

    let model = data.fit(&format!("{text} max_delta_step=0.25"));
    let values = |node| if let Node::VectorLeaf(values) = node { values } else { Vec::new() };
    let values = model.trees().iter().flat_map(|tree| tree.nodes()).flat_map(values);
    assert_eq!(values.map(f64::abs).fold(0.0, f64::max), 0.125);
}

#[test]
fn a_class_that_is_light_in_a_leaf_takes_no_wild_step() {
    let data = Data::wave(2000, 1.0).map_labels(|y| (2.0 * y + 8.0).round().clamp(0.0, 15.0));
    let model = data.fit(&format!("{VECTOR} objective=softmax reg_lambda=0 learning_rate=0.3"));
    assert!(data.margins(&model).iter().all(|margin| margin.abs() < 30.0));
}

#[test]
fn threads_shards_order_and_resuming_never_change_the_model() {
    let wave = Data::wave(70_000, 0.3).weighted(|row| (row % 5) as f64);
    for objective in ["softmax", "quantile"] {
        let data = wave.clone().for_objective(objective);
        let shards = [0..3010, 0..0, 3010..70_000].map(|rows| data.pick(rows));
        let examples = shards.each_ref().map(Data::examples);
        let sharded = Dataset::new(data.schema.clone(), &examples, 256).unwrap();
        for sampling in ["subsample=1", "subsample=0.4 sampling_method=mvs"] {
            let text = format!("{VECTOR} objective={objective} quantiles=0.2,0.8 {sampling}");
            let (first, text) = (data.fit(&format!("{text} rounds=1")), format!("{text} rounds=2"));
            let expected = with_threads(1, || data.fit(&text));
            let trainer = || Trainer::new(&sharded, &params(&text)).unwrap();
            assert!(with_threads(7, || finish(trainer())) == expected, "{text}");
            assert!(finish(trainer().resume(first, &examples).unwrap()) == expected, "{text}");
            let is_alike = data.pick((0..70_000).rev()).fit(&text) == expected;
            assert_eq!(is_alike, sampling == "subsample=1", "{text}");
        }
    }
}

#[test]
fn one_output_has_plain_trees_and_a_forest_is_refused() {
    let data = Data::smooth();
    assert_eq!(data.fit(&format!("{VECTOR} rounds=3")).trees(), data.fit("rounds=3").trees());
    assert_says(
        three_targets().refusal(&format!("{VECTOR} num_parallel_tree=2")),
        "leave num_parallel_tree",
    );
}
