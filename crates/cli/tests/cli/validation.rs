//! Hold-outs, early stopping and cross-validation.

use serde_json::json;

use crate::*;

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

/// The number of rounds with the lowest score, and that score.
fn best(curve: &[f64]) -> (usize, f64) {
    (1..).zip(curve.iter().copied()).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

#[test]
fn one_command_trains_and_evaluates() {
    let folder = Folder::new();
    let (scores, notes) = folder.both("train penguins.csv --target species --holdout 0.2 -o m");
    assert_has(&notes, "softmax");
    assert_has(&notes, "island (3), sex (2)");
    let holdout: Vec<_> = scores.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(holdout[..2], ["holdout", "69"]);
    assert!(holdout[3].parse::<f64>().unwrap() > 0.9, "{scores}");
    assert_eq!(folder.both("train penguins.csv --target species --rounds 1 -o m --quiet").1, "");
}

#[test]
fn early_stopping_saves_the_best_round() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 200, smooth_row));
    folder.write("v.csv", csv("a,b,y", 200, |i| smooth_row(i + 200)));
    let flags = "train d.csv --target y --learning-rate 0.6 --early-stopping-rounds 10 -o m";
    let run = folder.json(&format!("{flags} --valid d.csv --valid v.csv"));
    let (rounds, score) = best(&numbers(&run["curves"][1]["scores"]));
    assert_eq!([&run["rounds"], &run["rounds_run"]], [rounds, rounds + 10]);
    assert_eq!(folder.json("inspect m")["rounds"], rounds);
    assert_eq!(folder.json("eval m v.csv")["metrics"]["rmse"], score);
    assert_eq!(folder.json("eval m d.csv")["metrics"], run["sets"][0]["metrics"]);
    folder.fails(flags, "needs --valid or --holdout");
}

#[test]
fn an_undefined_metric_says_why() {
    let folder = Folder::new();
    folder.write("d.csv", "x,y\n1,0\n2,1.5\n3,2\n");
    folder.train("d.csv --target y");
    assert_has(&folder.ok("eval m d.csv"), "mape is undefined because");
    let scores = folder.json("eval m d.csv");
    assert!(scores["metrics"]["mape"].is_null() && scores["undefined"]["mape"].is_string());
    folder.fails("train d.csv --target y --valid d.csv --metric mape -o m", "mape is undefined");
}

#[test]
fn cross_validation_stops_on_the_mean_score() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 300, smooth_row));
    let line =
        "cv d.csv --target y --folds 3 --rounds 100 --learning-rate 0.6 --early-stopping-rounds 5";
    let run = folder.json(line);
    let curve = numbers(&run["curve"]["scores"]);
    let (rounds, score) = best(&curve);
    assert_eq!(
        (&run["rounds"], curve.len(), &run["mean"]["rmse"]),
        (&json!(rounds), rounds + 5, &json!(score))
    );
    assert_eq!(run["folds"][2]["rows"], 100);
    assert_has(&folder.ok(line), &format!("after {rounds} rounds, the best of"));
}

#[test]
fn grouped_and_time_folds_do_not_leak() {
    let folder = Folder::new();
    // The label is a property of the customer, whom `x` gives away, and customers arrive in turn.
    let row = |i: usize| {
        format!("{},c{},2024-01-01 {:02}:00,{}", i / 20, i / 20, i / 20, noise(i / 20, 0))
    };
    folder.write("d.csv", csv("x,customer,time,y", 480, row));
    let line = format!("cv d.csv --target y --folds 3 --drop time --drop customer {PLAIN_FIT}");
    let error = |flags| folder.json(&format!("{line} {flags}"))["mean"]["rmse"].as_f64().unwrap();
    assert!(error("") < 1e-9 && error("--fold-by customer") > 0.5 && error("--time-by time") > 0.5);
    folder.fails("cv d.csv --target y --fold-by customer --folds 25", "lower --folds");
}
