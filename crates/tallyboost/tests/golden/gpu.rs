//! The recorded bytes on a GPU. It must be there, or lavapipe must, so these run only with `--ignored`.

use crate::*;

fn assert_recorded(name: &str, lines: &str, train: impl Fn(&str) -> Model) {
    let found = hash_line(name, &train(&format!("device='gpu'; {lines}")));
    let hashes = fs::read_to_string(saved("hashes.txt")).unwrap();
    assert!(hashes.split_inclusive('\n').any(|line| line == found), "{found}");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn every_objective_and_feature_gives_the_recorded_bytes() {
    let table = table(rows(40_000));
    for (name, lines) in CASES.into_iter().filter(|&(name, _)| !searches(name)) {
        assert_recorded(name, lines, |lines| train(&table, name, lines));
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn slowly_deep_runs_give_the_recorded_bytes() {
    let table = wide_rows();
    for (name, lines) in DEEP_CASES {
        assert_recorded(name, lines, |lines| train_deep(&table, lines));
    }
}

#[test]
#[ignore = "needs a GPU, or lavapipe and ten minutes"]
fn slowly_the_searches_give_the_recorded_bytes() {
    let table = table(rows(100));
    for (name, lines) in CASES.into_iter().filter(|&(name, _)| searches(name)) {
        assert_recorded(name, lines, |lines| train(&table, name, lines));
    }
}
