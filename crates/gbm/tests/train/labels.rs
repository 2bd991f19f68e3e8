//! Awkward labels, weights and offsets.

use gbm::{Metric, PredictOptions, Target, Trainer};
use ghist::{Categories, Kind};

use crate::data::*;

#[test]
fn bad_labels_weights_and_offsets_are_refused_with_their_row() {
    let good = Data::wave(10, 0.1);
    let at_seven = |value: f64| move |row| if row == 7 { value } else { (row % 2) as f64 };
    let mut cases = vec![(good.clone().weighted(at_seven(-1.0)), "weight")];
    for value in [NAN, INF, -INF] {
        cases.push((Data { y: (0..10).map(at_seven(value)).collect(), ..good.clone() }, "label"));
        cases.push((good.clone().weighted(at_seven(value)), "weight"));
        cases.push((good.clone().offset(at_seven(value)), "offset"));
    }
    for (bad, input) in &cases {
        let expected = format!("row 7 has the {input}");
        assert_says(bad.refusal(""), &expected);
        assert_says(
            good.trainer("").validate_on("held", bad.examples(), &[]).unwrap_err(),
            &expected,
        );
    }
}

/// The row of weight 0 must not shift the numbers.
#[test]
fn labels_that_the_objective_cannot_take_are_refused_with_their_row() {
    for (objective, label) in [
        ("poisson", -1.0),
        ("tweedie", -1.0),
        ("gamma", 0.0),
        ("relative_squared", 0.0),
        ("logistic", 2.0),
        ("softmax", 0.5),
    ] {
        let data = Data::new(1, [0.0; 4], [1.0, 1.0, label, 1.0]).weighted(|row| row as f64);
        assert_says(data.refusal(&format!("objective={objective}")), "row 2 has the label");
    }
    assert_says(Data::new(1, [], []).refusal(""), "no rows");
    assert_says(Data::smooth().weighted(|_| 0.0).refusal(""), "no rows");
}

#[test]
fn scaling_the_labels_scales_the_predictions() {
    let data = Data::smooth();
    let expected = data.predictions(&data.fit(""));
    for factor in [-30, 40, 66].map(|power| 2f64.powi(power)) {
        let model = data.clone().map_labels(|y| y * factor).fit("");
        let found: Vec<_> = data.predictions(&model).iter().map(|p| p / factor).collect();
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-6 * spread(&data.y));
    }
}

#[test]
fn shifting_the_labels_keeps_the_fit() {
    let (data, shifted) = (Data::smooth(), Data::smooth().map_labels(|y| y + 1e9));
    assert_abs_diff_eq!(shifted.r2(&shifted.fit("")), data.r2(&data.fit("")), epsilon = 0.001);
}

#[test]
fn huge_outliers_do_not_drown_the_other_rows() {
    let mut data = Data::wave(5000, 0.0);
    for row in 0..5000 {
        data.x[3 * row + 2] = f64::from(row < 25);
    }
    data.y[..25].fill(1e6);
    let r2 = data.pick(25..5000).r2(&data.fit(""));
    assert!(r2 >= 0.95, "{r2}");
}

#[test]
fn rows_of_weight_zero_change_nothing() {
    let mut padded = Data::wave(1500, 0.1).categorical(2, 6).weighted(|row| (row % 3) as f64);
    for row in 0..1500 {
        padded.x[3 * row + 2] = (row % 5) as f64;
        if row % 3 == 0 {
            padded.x[3 * row..][..3].copy_from_slice(&[1e300, -(row as f64), 5.0]);
            padded.y[row] = -1e308;
        }
    }
    let clean = padded.pick((0..1500).filter(|row| row % 3 != 0));
    assert_eq!(padded.dataset().cuts(), clean.dataset().cuts());
    for sampling in ["", "subsample=0.5", "subsample=0.5 sampling_method=mvs"] {
        let [padded, clean] = [&padded, &clean].map(|data| {
            let mut trainer = data.trainer(&format!("rounds=5 min_child_samples=5 {sampling}"));
            trainer.validate_on("same", data.examples(), &[]).unwrap();
            while trainer.step().unwrap() {}
            let score = trainer.training_score(&Metric::Mae).unwrap();
            (score, trainer.curves().to_vec(), trainer.finish().to_bytes())
        });
        assert!(padded == clean, "{sampling}");
    }
}

#[test]
fn the_scale_of_the_weights_is_harmless_or_warned_about() {
    let data = Data::smooth();
    for weight in [1e-9, 1e-4, 1e9] {
        let weighted = data.clone().weighted(|_| weight);
        let [found, expected] =
            [&weighted, &data].map(|data| data.predictions(&data.fit_plain("max_depth=6")));
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-6);

        let mut trainer = weighted.trainer("");
        while trainer.step().unwrap() {}
        if weight < 1.0 {
            assert_says(trainer.warning().unwrap(), "min_child_weight");
        } else {
            assert!(trainer.warning().is_none() && data.r2(trainer.model()) > 0.99);
        }
    }
}

#[test]
fn light_rows_count_beside_a_very_heavy_one() {
    let signs: Vec<_> = (0..1000).map(|row| f64::from(row % 2 * 2 - 1)).collect();
    for heavy in [1e6, 1e12] {
        let data = Data::new(1, signs.clone(), signs.clone())
            .weighted(|row| if row == 0 { heavy } else { 1.0 });
        let model = data.assert_exact("min_child_samples=20");
        assert_eq!(model.trees()[0].statistics().rows, [1000, 500, 500]);
    }
}

#[test]
fn rare_classes_do_not_blow_up_a_leaf() {
    let noise = Data::wave(20_000, 0.0);
    let binary = (0..20_000).map(|row| f64::from(row < 10)).collect();
    let ten =
        (0..2000).map(|row| f64::from(if row < 12 { 4 + row / 2 } else { row % 4 })).collect();
    let cases = [
        ("logistic", Data { y: binary, ..noise.clone() }),
        ("softmax", Data { y: ten, ..noise.pick(0..2000) }),
    ];
    for (objective, data) in cases {
        for lambda in [1, 0] {
            let mut trainer =
                data.trainer(&format!("objective={objective} rounds=40 reg_lambda={lambda}"));
            let start = trainer.training_score(&Metric::LogLoss).unwrap();
            while trainer.step().unwrap() {}
            assert!(trainer.training_score(&Metric::LogLoss).unwrap() < start);
            assert!(data.margins(trainer.model()).iter().all(|margin| margin.abs() <= 50.0));
        }
    }
}

#[test]
fn class_labels_are_kept_and_one_class_is_harmless() {
    let codes = [[0.0; 20], [1.0; 20], [2.0; 20]].concat();
    let data = Data::new(1, codes.clone(), codes);
    let classes = Categories::Integer(vec![3, 7, 9]);
    let dataset =
        data.dataset().with_target(Target::new(vec!["y".into()], Kind::Category(classes.clone())));
    let model = reloaded(&finish(Trainer::new(&dataset, &params("objective=softmax")).unwrap()));
    assert_eq!(model.classes(), Some(classes));
    let chosen: Vec<_> =
        predict(&model, &[0.0, 1.0, 2.0]).chunks(3).map(gbm::most_likely_class).collect();
    assert_eq!(chosen, [0, 1, 2]);
    assert!(Trainer::new(&dataset, &params("objective=logistic")).is_err());

    let zeros = data.map_labels(|_| 0.0);
    assert!(
        zeros.margins(&zeros.fit("objective=logistic")).iter().all(|m| (-50.0..-10.0).contains(m))
    );
    assert_says(zeros.refusal("objective=softmax"), "two classes");
}

#[test]
fn intercepts_are_the_textbook_values() {
    let intercepts = |data: Data, objective| {
        data.fit(&format!("rounds=0 objective={objective}")).intercepts().to_vec()
    };
    let weighted = Data::new(1, [0.0; 3], [1.0, 2.0, 6.0]).weighted(|row| [1.0, 1.0, 2.0][row]);
    assert_eq!(intercepts(weighted, "squared"), [3.75]);
    assert_abs_diff_eq!(
        intercepts(Data::new(1, [0.0; 4], [0.0, 1.0, 0.0, 0.0]), "logistic")[..],
        [-1.098612][..],
        epsilon = 1e-6
    );
    assert_abs_diff_eq!(
        intercepts(Data::new(1, [0.0; 2], [5.0, 15.0]), "poisson")[..],
        [10f64.ln()][..],
        epsilon = 1e-12
    );
    assert_eq!(intercepts(Data::new(1, [0.0; 2], [1.0, 10.0, 3.0, 30.0]), "squared"), [2.0, 20.0]);
    let classes = Data::new(1, [0.0; 4], [0.0, 1.0, 2.0, 2.0]).fit("rounds=0 objective=softmax");
    assert_abs_diff_eq!(predict(&classes, &[0.0])[..], [0.25, 0.25, 0.5][..], epsilon = 1e-12);
}

#[test]
fn an_offset_adds_to_the_intercept() {
    let data = Data::smooth().for_objective("poisson");
    let model = data.fit("objective=poisson rounds=5");
    let with = |offset| data.clone().offset(|_| offset).predictions(&model);
    assert_eq!(with(0.0), data.predictions(&model));
    assert_abs_diff_eq!(
        with(2f64.ln())[..],
        with(0.0).iter().map(|p| 2.0 * p).collect::<Vec<_>>()[..],
        epsilon = 1e-12
    );

    let exposed = data.clone().offset(|_| 0.0).fit("objective=poisson rounds=5");
    assert_eq!(exposed.trees(), model.trees());
    assert!(exposed.predict(&data.features(), PredictOptions::default()).is_err());
}
