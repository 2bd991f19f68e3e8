//! The recorded bytes on a GPU. It must be there, or lavapipe must, so these run only with `--ignored`.

use crate::*;

const ON_GPU: &str = "device='gpu'; ";

fn assert_recorded(name: &str, model: &Model) {
    let hashes = fs::read_to_string(saved("hashes.txt")).unwrap();
    assert!(hashes.split_inclusive('\n').any(|line| line == hash_line(name, model)), "{name}");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn every_objective_and_preset_gives_the_recorded_bytes() {
    let (many, few) = (table(rows(40_000)), table(rows(100)));
    for (name, lines) in CASES {
        let table = if searches(name) { &few } else { &many };
        let t = std::time::Instant::now();
        assert_recorded(name, &train(table, name, &format!("{ON_GPU}{lines}")));
        eprintln!("{name} {:?}", t.elapsed());
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn deep_runs_give_the_recorded_bytes() {
    let table = wide_rows();
    for (name, lines) in DEEP_CASES {
        let t = std::time::Instant::now();
        assert_recorded(name, &train_deep(&table, &format!("{ON_GPU}{lines}")));
        eprintln!("{name} {:?}", t.elapsed());
    }
}
