//! Arithmetic features are columns that the model computes.

use tallyboost::gbm::Importance;

use crate::*;

const PLAIN: &str = "preset='plain'; rounds=8; max_depth=3";

type Function = fn([f64; 3]) -> f64;

/// `b` has zeros and gaps. With `given`, the rows also have that function of `a`, `b` and `c` as a column.
fn rows(given: Option<Function>) -> Table {
    let row = |row| {
        let (a, b, c) = (noise(0, row), (4.0 * unit(1, row)).floor(), 100.0 * unit(2, row));
        let b = if row % 17 == 0 { f64::NAN } else { b };
        let cell = |value: f64| if value.is_finite() { value.to_string() } else { String::new() };
        let more = given.map_or(String::new(), |of| format!(",{}", cell(of([a, b, c]))));
        format!("{a},{},{c},k{},{}{more}", cell(b), row % 3, a * c / 50.0 + 3.0 * a / b.max(0.5))
    };
    table(&format!("a,b,c `d`,kind,y{}", given.map_or("", |_| ",given")), (0..400).map(row))
}

#[test]
fn an_expression_gives_the_trees_of_a_column_with_its_values() {
    let cases: [(_, Function); _] = [
        ("a * `c ``d```", |[a, _, c]| a * c),
        ("a/b", |[a, b, _]| a / b),
        ("net = -a - b - 2.5e-1*(a+b)/3", |[a, b, _]| -a - b - 0.25 * (a + b) / 3.0),
    ];
    for (text, of) in cases {
        let (bare, given) = (rows(None), rows(Some(of)));
        let ours = fit(&bare, &format!("{PLAIN}; arithmetic_features=['{text}']"));
        let theirs = fit(&given, PLAIN);
        assert!(theirs.importance(Importance::Splits).unwrap()[4] > 0.0, "{text}");
        assert_eq!(ours.trees(), theirs.trees(), "{text}");
        let reopened = Model::from_bytes(ours.to_json().as_bytes()).unwrap();
        assert_eq!(predict(&reopened, &bare), predict(&theirs, &given), "{text}");
    }
}

#[test]
fn a_weighted_sum_gives_its_credit_to_the_terms_that_vary() {
    let row = |row| {
        let (a, b) = (noise(0, row), 1e3 * noise(1, row));
        format!("{a},{b},{}", 3.0 * a + b / 1e3)
    };
    let table = table("a,b,y", (0..2000).map(row));
    let model = fit(&table, &format!("{PLAIN}; arithmetic_features='3*a + b/1000'"));
    let gains = model.importance(Importance::Gain).unwrap();
    assert!((7.5..10.5).contains(&(gains[0] / gains[1])), "{gains:?}");

    let row = tallyboost::ghist::Features::row_major(&[1.0, 500.0], 2).unwrap();
    let values = model.shap_values(&row, Default::default()).unwrap();
    assert!((7.5..10.5).contains(&(values[0] / values[1])), "{values:?}");
    let margin = model.predict(&row, Default::default()).unwrap()[0];
    assert!((values.iter().sum::<f64>() - margin).abs() < 1e-9);
}

#[test]
fn what_is_wrong_with_an_expression_is_named() {
    let deep = format!("{}a{}", "(".repeat(10_000), ")".repeat(10_000));
    for (text, more, phrase) in [
        ("a +", "", "a column or a number is missing"),
        ("a b", "", "+ - * / is missing before \"b\""),
        ("a >= b", "", "is missing before \">= b\""),
        ("a == b", "", "is missing before \"= b\""),
        ("(a + b", "", "a ) is missing"),
        ("a * `b", "", "a ` is missing"),
        ("a * c", "", "no feature \"c\""),
        ("a * y", "", "no feature \"y\""),
        ("a * kind", "", "\"kind\" does not hold plain numbers"),
        ("1 + 2", "", "has no column"),
        ("= a", "", "has no name"),
        ("a * 1e999", "", "not finite"),
        (&deep, "", "nested too deeply"),
        ("a * b", "; monotone_constraints={a=1}", "would break the constraints"),
        ("a * b", "; interaction_constraints=[['a'], ['b']]", "would break the constraints"),
        ("a * b", "; portable=true", "cannot hold"),
    ] {
        let lines = format!("target='y'; arithmetic_features=['{text}']{more}").replace("; ", "\n");
        let outcome = Recipe::from_toml(&lines).and_then(|recipe| Job::new(rows(None), &recipe));
        let error = outcome.err().unwrap().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}

#[test]
fn ignored_columns_still_count_in_arithmetic() {
    let lines = format!("{PLAIN}; arithmetic_features='`my sum` = a+b'; ignored_features='a,b'");
    let model = fit(&rows(None), &lines);
    assert_eq!(model.derived()[0].name(), "my sum");
    assert!(model.derived_importance(Importance::Splits).unwrap()[0] > 0.0);
}
