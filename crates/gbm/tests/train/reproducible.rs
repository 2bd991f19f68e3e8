//! The same bytes, however the work is divided.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use gbm::{Dataset, Objective, Trainer};
use ghist::{Csr, Features};

use crate::data::*;

const ROWS: usize = 40_000;
const SAMPLING: &str = "subsample=0.6 colsample_bynode=0.8 min_child_samples=5";

/// Weighted rows with missing values, two equal columns, categories and a column of mostly zeros.
fn mixed() -> Data {
    let wave = Data::wave(ROWS, 0.3);
    let (mut x, mut y) = (Vec::new(), wave.y.clone());
    for (i, row) in wave.x.chunks(3).enumerate() {
        let (code, rare) = ((40.0 * uniform(2, i)).floor(), if i % 37 == 0 { row[2] } else { 0.0 });
        x.extend([row[0], row[0], if i % 9 == 0 { NAN } else { row[1] }, code, rare]);
        y[i] += code.sin() + 2.0 * rare;
    }
    Data::new(5, x, y).categorical(3, 40).weighted(|row| (4.0 * uniform(5, row) - 0.2).max(0.0))
}

#[test]
fn threads_shards_storage_and_row_order_never_change_a_model() {
    let data = mixed();
    let mut order: Vec<_> = (0..ROWS).collect();
    order.sort_by(|&a, &b| uniform(3, a).total_cmp(&uniform(3, b)));
    let (offsets, indices, values) = compress(&data, |_, value| value != 0.0);
    let sparse = Features::sparse(Csr::new(&offsets, &indices, &values, 5).unwrap()).unwrap();

    for objective in Objective::NAMES {
        let data = data.clone().for_objective(objective).offset(|row| 0.1 * normal(6, row));
        let shards = [0..3010, 0..0, 3010..ROWS].map(|rows| data.pick(rows));
        let dataset = |shards: &[_]| Dataset::new(data.schema.clone(), shards, 256).unwrap();
        let whole = with_threads(1, || data.dataset());
        let mut others = vec![
            (2, with_threads(2, || dataset(&[data.examples_of(sparse.clone())]))),
            (7, whole.clone()),
            (7, with_threads(7, || dataset(&shards.each_ref().map(Data::examples)))),
        ];
        if *objective != "lambdamart" {
            others.push((2, data.pick(order.clone()).dataset()));
        }
        for sampling in ["colsample_bylevel=0.8", SAMPLING, "subsample=0.4 sampling_method=mvs"] {
            let params =
                params(&format!("objective={objective} rounds=2 quantiles=0.2,0.8 {sampling}"));
            let bytes = |threads, dataset| {
                with_threads(threads, || finish(Trainer::new(dataset, &params).unwrap()).to_bytes())
            };
            let expected = bytes(1, &whole);
            let comparable = if params.subsample < 1.0 { 3 } else { 4 };
            for (case, (threads, dataset)) in others.iter().take(comparable).enumerate() {
                assert!(
                    bytes(*threads, dataset) == expected,
                    "{objective}, {sampling}, case {case}"
                );
            }
        }
    }
}

/// The test runs itself, and each child prints a digest.
#[test]
fn separate_processes_agree_on_bytes_scores_and_predictions() {
    const CHILD: &str = "TALLYBOOST_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let data = mixed().for_objective("logistic");
        let mut trainer = data.trainer(&format!("objective=logistic rounds=3 {SAMPLING}"));
        trainer.validate_on("same", data.examples(), &[]).unwrap();
        while trainer.step().unwrap() {}
        let predictions = data.predictions(trainer.model());
        for row in (0..ROWS).step_by(97) {
            assert_eq!(data.pick([row]).predictions(trainer.model()), [predictions[row]]);
        }
        let mut digest = DefaultHasher::new();
        trainer.model().to_bytes().hash(&mut digest);
        predictions
            .iter()
            .chain(&trainer.curves()[0].scores)
            .for_each(|value| value.to_bits().hash(&mut digest));
        return println!("digest {}", digest.finish());
    }
    let digest = |(variable, value)| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["separate_processes_agree", "--nocapture"])
            .env(CHILD, "1")
            .env(variable, value);
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        output
            .lines()
            .find_map(|line| Some(line.split_once("digest ")?.1.to_owned()))
            .expect(&output)
    };
    let expected = digest(("TALLYBOOST_SIMD", "scalar"));
    for threads in ["1", "2", "3", "7", "16"] {
        assert_eq!(digest(("RAYON_NUM_THREADS", threads)), expected, "{threads} threads");
    }
}
