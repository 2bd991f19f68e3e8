//! No single setting, unit or size throws the default's care away.

use super::*;

#[test]
fn the_rate_is_fitted_to_the_rounds_and_the_rounds_to_the_rate() {
    for lines in ["rounds=3", "rounds=60", "rounds=600", "learning_rate=0.005", "learning_rate=0.5"]
    {
        let model = fit(&noisy(0..500), lines);
        assert_near_the_truth(&model);
        let (name, text) = lines.split_once('=').unwrap();
        assert_eq!(model.parameter(name), Some(text));
    }
}

#[test]
fn no_unit_of_label_or_weight_gives_a_constant() {
    for (objective, label, weight) in [
        ("squared", 1.0, 1e-6),
        ("poisson", 1e-2, 1.0),
        ("poisson", 1e-6, 1.0),
        ("tweedie", 1e-8, 1e-3),
        ("huber", 1e6, 1.0),
    ] {
        let row = |i| {
            format!("{},{weight},{}", unit(0, i), label * (0.2 + unit(0, i) + unit(1, i) / 9.0))
        };
        let rows = table("x,w,y", (0..200).map(row));
        for pace in ["rounds=60", "rounds=60; learning_rate=0.2"] {
            let model = fit(&rows, &format!("objective='{objective}'; weight='w'; {pace}"));
            let ends = predict(&model, &table("x", ["0.05".into(), "0.95".into()]));
            assert!(ends[1] - ends[0] > 0.7 * label, "{objective} {label} {pace}: {ends:?}");
        }
    }
}

#[test]
fn a_clean_rule_is_learnt_from_very_few_rows() {
    for (rows, positives) in [(2, 1), (4, 2), (20, 3), (30, 4)] {
        let row = |i, y: bool| format!("{},{}", 3.0 * f64::from(y) + unit(0, i), u8::from(y));
        let model =
            fit(&table("x,y", (0..rows).map(|i| row(i, i < positives))), "objective='logistic'");
        let test = table("x,y", (100..200).map(|i| row(i, i % 2 == 0)));
        assert!(score(&model, &test, "accuracy") > 0.9, "{rows} rows");
    }
}
