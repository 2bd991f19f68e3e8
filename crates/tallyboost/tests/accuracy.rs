//! The default preset's loss on rows that it has not seen.
//!
//! Each bound leaves room for other draws of the folds: beside it are the losses of six seeds.
//! Most bounds catch a wrong number of rounds or a poor start. Those that also name the loss of the
//! first trial's settings catch a search that does not move, or moves the wrong way.

use std::io::Cursor;
use std::ops::ControlFlow::Continue;
use std::path::PathBuf;

use tallyboost::{Job, Metric, Reader, Recipe, Table, Threads};

#[track_caller]
fn assert_loss_below([train, test]: [Table; 2], metric: Metric, bound: f64) {
    // The tests run side by side, and on so few rows a second thread only costs time.
    let fit = || Job::new(train, &Recipe::new("target"))?.train(|_| Continue(()));
    let model = Threads::new(1).unwrap().run(fit).unwrap().model;
    let name = metric.to_string();
    let mut options = tallyboost::EvaluationOptions::default();
    options.metrics.push(metric);
    let loss = tallyboost::evaluate(&model, test, &options).unwrap().get(&name).unwrap();
    assert!(loss < bound, "the {name} is {loss}, and should be below {bound}");
}

/// The training and test rows of a real data set.
fn suite(name: &str) -> [Table; 2] {
    let data = PathBuf::from(std::env::var_os("TALLYBOOST_DATA").expect("set TALLYBOOST_DATA"));
    let folder = data.join("suite").join(name);
    let read = |file| Table::read(folder.join(file), &Default::default()).unwrap();
    ["train.parquet", "test.parquet"].map(read)
}

/// Sharp steps with little noise, which need more thresholds than the search starts with.
fn steps(rows: std::ops::Range<u32>) -> Table {
    let mut csv = String::from("a,b,c,unused,kind,target\n");
    for row in rows {
        let spread = |prime: f64| (f64::from(row) * prime.sqrt()).fract();
        let [a, b, c, unused, noise] = [2.0, 3.0, 5.0, 7.0, 11.0].map(spread);
        let kind = row % 12;
        let corner = if a > 0.3 && b > 0.6 { 4.0 } else { 0.0 };
        let edge = if c > 0.8 { f64::from(2 * (kind % 3)) } else { 0.0 };
        csv += &format!("{a},{b},{c},{unused},k{kind},{}\n", corner + edge + noise / 4.0);
    }
    Reader::new("steps.csv", Cursor::new(csv), &Default::default()).unwrap().read_all().unwrap()
}

#[test]
fn the_search_finds_sharp_steps() {
    // 0.32 to 0.37. The first trial's settings give 0.66.
    assert_loss_below([steps(0..300), steps(300..2300)], Metric::Rmse, 0.48);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn regression() {
    // 3,898 to 4,005.
    assert_loss_below(suite("insurance"), Metric::Rmse, 4100.0);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn two_classes() {
    // 0.135 to 0.143. The first trial's settings give 0.149.
    assert_loss_below(suite("churn"), Metric::LogLoss, 0.1475);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn ten_classes() {
    // 0.992 to 1.010.
    assert_loss_below(suite("yeast"), Metric::LogLoss, 1.03);
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn mostly_categories() {
    // 0.489 to 0.505.
    assert_loss_below(suite("credit_g"), Metric::LogLoss, 0.52);
}
