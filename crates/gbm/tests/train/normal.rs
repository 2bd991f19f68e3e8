//! The objective with a mean and an `sd`.

use gbm::{Importance, Model, Monotonicity};

use crate::data::*;

/// The mean rises with the first feature. The noise is 0.2, and 1 where the second is above 0 or the
/// first is below -1.
fn uneven() -> Data {
    let mut data = Data::wave(6000, 0.0);
    for (row, (y, x)) in data.y.iter_mut().zip(data.x.chunks(3)).enumerate() {
        *y = x[0] + if x[1] > 0.0 || x[0] < -1.0 { 1.0 } else { 0.2 } * normal(3, row);
    }
    data
}

fn sd_at(model: &Model, row: [f64; 3]) -> f64 {
    Data::new(3, row, []).predictions(model)[1]
}

#[test]
fn the_mean_is_that_of_squared_error_and_sd_follows_the_noise() {
    let data = uneven().weighted(|row| 0.5 + uniform(5, row));
    let [model, squared] =
        ["normal", "squared"].map(|it| data.fit(&format!("objective={it} max_depth=2")));
    let means: Vec<_> = data.predictions(&reloaded(&model)).into_iter().step_by(2).collect();
    assert_eq!(means, data.predictions(&squared));
    assert_eq!(model.importance(Importance::Gain), squared.importance(Importance::Gain));
    assert_abs_diff_eq!(sd_at(&model, [0.0, 1.0, 0.0]), 1.0, epsilon = 0.1);
    assert_abs_diff_eq!(sd_at(&model, [0.0, -1.0, 0.0]), 0.2, epsilon = 0.04);
}

#[test]
fn no_unit_or_origin_of_the_labels_changes_the_fit_and_the_factor_only_scales_sd() {
    let (data, text) = (uneven().pick(0..800), "objective=normal rounds=10 max_depth=3");
    let expected = data.predictions(&data.fit(text));
    for (unit, origin, factor) in
        [(2f64.powi(-600), 0.0, 1.0), (2f64.powi(600), 0.0, 1.0), (1.0, 1e7, 1.0), (1.0, 0.0, 2.5)]
    {
        let moved = data.clone().map_labels(|y| y * unit + origin);
        let found = moved.predictions(&moved.fit(&format!("{text} normal_sd_factor={factor}")));
        let back = |row: &[f64]| [(row[0] - origin) / unit, row[1] / unit / factor];
        let found: Vec<_> = found.chunks(2).flat_map(back).collect();
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-5);
    }
}

#[test]
fn a_monotone_constraint_binds_the_mean_alone() {
    let model = uneven().fit("objective=normal max_depth=2 monotone_constraints=f0=1");
    assert_eq!(model.monotonicity(0), Some(Monotonicity::Increasing));
    assert!(sd_at(&model, [-1.5, -1.0, 0.0]) > 2.0 * sd_at(&model, [0.0, -1.0, 0.0]));
}

#[test]
fn vector_leaves_are_refused() {
    let refusal = Data::smooth().refusal("objective=normal multi_strategy=multi_output_tree");
    assert_says(refusal, "cannot share trees");
}

#[test]
fn labels_without_noise_keep_an_sd_above_0() {
    for labels in [[0.0, 0.0], [3.0, 3.0], [0.0, 5.0]] {
        let data = Data::new(1, [0.0, 1.0].repeat(40), labels.repeat(40));
        let found = data.predictions(&data.fit("objective=normal rounds=1000 learning_rate=1"));
        assert_abs_diff_eq!([found[0], found[2]][..], labels[..], epsilon = 1e-9);
        assert!([found[1], found[3]].iter().all(|sd| sd.is_normal() && *sd < 1e-9), "{found:?}");
    }
}
