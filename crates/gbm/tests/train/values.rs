//! Awkward feature values, sparse input and categories.

use gbm::{Examples, Node, PredictOptions, Rule, Side};
use ghist::{Absent, Csr, Features, Schema, ViewError};

use crate::data::*;

#[test]
fn timestamps_that_f32_would_merge_stay_apart() {
    let times: Vec<i64> = (1_700_000_000..1_700_000_100).collect();
    let y: Vec<_> = (0..100).map(|i| f64::from(i >= 50)).collect();
    let data = Data::new(1, times.iter().map(|&x| x as f64).collect::<Vec<_>>(), y.clone());
    let integers = Features::row_major(&times, 1).unwrap();
    let model = gbm::train(Schema::numeric(1), Examples::new(integers.clone(), &y), &plain_fit(""));
    let model = reloaded(&model.unwrap());
    assert_eq!(model, data.fit_plain(""));
    assert_eq!(model.predict(&integers, PredictOptions::default()).unwrap(), y);
}

#[test]
fn features_beyond_f32_fit_as_well_and_inexact_integers_are_refused() {
    let huge: Vec<i64> = (0..100).map(|i| (1 << 60) + i).collect();
    assert_eq!(
        Features::row_major(&huge, 1).unwrap_err(),
        ViewError::Inexact { row: 1, feature: 0 }
    );
    let data = Data::smooth();
    for factor in [1e-49, 1e60] {
        let scaled = Data { x: data.x.iter().map(|x| x * factor).collect(), ..data.clone() };
        assert_eq!(
            scaled.predictions(&scaled.fit("rounds=20")),
            data.predictions(&data.fit("rounds=20"))
        );
    }
}

#[test]
fn binning_and_scoring_agree_at_and_around_every_cut() {
    let x: Vec<_> = (0..200).map(|i| normal(0, i)).collect();
    let data = Data::new(1, x.clone(), x.clone());
    let (dataset, model) = (data.dataset(), data.assert_exact(""));
    let cuts = &dataset.cuts().features()[0];
    assert_eq!(cuts.thresholds().unwrap().len(), 199);
    let around = |&cut: &f64| {
        let [below, near, above] = [(cut as f32).next_down(), cut as f32, (cut as f32).next_up()];
        [cut, cut.next_down(), cut.next_up(), below.into(), near.into(), above.into()]
    };
    let probes: Vec<_> = cuts.thresholds().unwrap().iter().flat_map(around).collect();
    for (&probe, in_batch) in probes.iter().zip(predict(&model, &probes)) {
        let same_bin = x.iter().find(|&&x| cuts.bin(x) == cuts.bin(probe)).unwrap();
        assert_eq!(predict(&model, &[probe]), [in_batch]);
        assert_eq!(predict(&model, &[*same_bin]), [in_batch]);
    }
}

#[test]
fn infinities_and_tiny_values_are_values_of_their_own() {
    let data = Data::new(1, [-INF, 0.0, 1.0, INF, NAN], [0.0, 1.0, 2.0, 3.0, 4.0]);
    data.assert_exact("");
    assert!(
        !data.dataset().cuts().features()[0].thresholds().unwrap().iter().any(|cut| cut.is_nan())
    );
    let zeros = Data::new(1, [-0.0, 0.0, 1e-37], [0.0, 0.0, 1.0]);
    zeros.assert_exact("");
    assert_eq!(zeros.dataset().cuts().features()[0].thresholds().unwrap().len(), 1);
}

#[test]
fn a_split_on_presence_holds_outside_the_training_range() {
    let model = Data::new(1, [1.0, 2.0, NAN], [0.0, 0.0, 1.0]).assert_exact("");
    assert_abs_diff_eq!(
        predict(&model, &[100.0, -100.0, INF, -INF, NAN])[..],
        [0.0, 0.0, 0.0, 0.0, 1.0][..],
        epsilon = 1e-9
    );
}

#[test]
fn constant_and_missing_columns_are_never_split_on() {
    let y = [1.0, 1.0, 4.0];
    let data = Data::new(3, [5.0, NAN, 0.0, 5.0, NAN, 0.0, 5.0, NAN, NAN], y);
    assert_eq!(split_features(&data.assert_exact("")), [2]);
    let useless = Data::new(2, [5.0, NAN].repeat(3), y);
    assert_eq!(useless.predictions(&useless.fit("")), [2.0; 3]);
}

#[test]
fn fifty_rows_beside_a_dominant_value_are_found() {
    let x: Vec<_> =
        (0..100_000).map(|i| if i % 2000 == 7 { f64::from(i / 2000 + 1) } else { 0.0 }).collect();
    Data::new(1, x.clone(), x).map_labels(|x| f64::from(x > 0.0)).assert_exact("");
}

#[test]
fn a_missing_value_that_training_never_saw_follows_the_heavier_child() {
    for (weights, side, value) in [([1.0, 3.0], Side::Right, 20.0), ([3.0, 1.0], Side::Left, 10.0)]
    {
        for x in [[0.0, 1.0], [-1.0, 0.0]] {
            let model = Data::new(1, x, [10.0, 20.0]).weighted(|row| weights[row]).assert_exact("");
            let root = model.trees()[0].nodes().next().unwrap();
            assert!(
                matches!(root, Node::Split { rule: Rule::Numeric { missing, .. }, .. } if missing == side)
            );
            assert_abs_diff_eq!(predict(&model, &[NAN])[..], [value][..], epsilon = 1e-8);
        }
    }
}

#[test]
fn dense_csr_and_csc_give_the_same_model_and_predictions() {
    for absent in [Absent::Zero, Absent::Missing] {
        let (rows, width) = (2000, 6);
        let is_stored = |cell: usize| {
            cell >= width && uniform(2, cell) < [0.9, 0.5, 0.2, 0.05, 0.02, 0.1][cell % width]
        };
        let value = |cell| match (is_stored(cell), cell % 11) {
            (false, _) => absent.value(),
            (true, 0) => NAN,
            (true, 1) => 0.0,
            (true, _) if cell % width == 5 => (cell % 7) as f64,
            (true, _) => normal(3, cell),
        };
        let x: Vec<_> = (0..rows * width).map(value).collect();
        let label = |row: &[f64]| row.iter().map(|x| if x.is_nan() { 3.0 } else { *x }).sum();
        let mut data =
            Data::new(width, x.clone(), x.chunks(width).map(label).collect::<Vec<f64>>())
                .categorical(5, 7);
        data.schema.absent = absent;
        let dense = data.fit("rounds=10");
        assert_eq!(reloaded(&dense).schema().absent, absent);
        assert!((0..6).all(|feature| split_features(&dense).contains(&feature)));

        for store_all in [false, true] {
            let keep = |cell, _| store_all || is_stored(cell);
            let (offsets, indices, values) = compress(&data, keep);
            let matrix = Csr::new(&offsets, &indices, &values, width).unwrap();
            let features = Features::sparse(matrix).unwrap();
            let examples = data.examples_of(features.clone());
            let model = gbm::train(data.schema.clone(), examples, &params("rounds=10")).unwrap();
            assert!(model.to_bytes() == dense.to_bytes(), "{absent:?} {store_all}");
            assert_eq!(
                model.predict(&features, PredictOptions::default()).unwrap(),
                data.predictions(&dense)
            );
        }
    }
}

/// Code 2 is declared but has no row.
#[test]
fn unknown_and_unused_categories_score_as_missing() {
    let codes = [0.0, 1.0, 3.0, 4.0];
    for heavy in 0..4 {
        let data = Data::new(1, codes, [0.0, 1.0, 2.0, 3.0]).categorical(0, 5);
        let model = data.weighted(|row| if row == heavy { 9.0 } else { 1.0 }).assert_exact("");
        assert_eq!(predict(&model, &[2.0, -1.0, -0.5, 5.0, 65536.0]), predict(&model, &[NAN; 5]));
        assert_eq!(predict(&model, &[1.5, 3.9]), predict(&model, &[1.0, 3.0]));
    }
}

#[test]
fn an_unused_category_follows_the_missing_values_of_training() {
    let codes = [0.0, 1.0, 3.0, 4.0];
    for missing_label in [-5.0, 1.5, 9.0] {
        let data = Data::new(1, [&codes[..], &[NAN]].concat(), [0.0, 1.0, 2.0, 3.0, missing_label]);
        let model = data.categorical(0, 5).assert_exact("");
        assert_abs_diff_eq!(
            predict(&model, &[2.0, -1.0, 5.0])[..],
            [missing_label; 3][..],
            epsilon = 1e-8
        );
    }
}

#[test]
fn a_thousand_categories_do_not_wrap_around() {
    let x: Vec<_> = (0..20_000).map(|row| f64::from(row % 1000)).collect();
    let marked = [31.0, 32.0, 63.0, 64.0, 255.0, 256.0, 999.0];
    let effect = |code| marked.iter().position(|&c| c == code).map_or(0.0, |i| i as f64 + 1.0);
    let data = Data::new(1, x.clone(), x).map_labels(effect).categorical(0, 1000);
    assert_abs_diff_eq!(
        data.predictions(&reloaded(&data.assert_exact("")))[..],
        data.y[..],
        epsilon = 1e-8
    );
}
