//! Small files that ask for much get a clear answer, under caps on memory and processor time.

use crate::*;

fn capped(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let done =
        folder.shell(&format!("ulimit -v 1500000; ulimit -t 60; tallyboost --threads 2 {line}"));
    (done.status.code(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into())
}

#[track_caller]
fn refused(folder: &Folder, line: &str, phrase: &str) {
    let (status, text) = capped(folder, line);
    assert!(matches!(status, Some(1 | 2)) && text.len() < 2000, "{line}: {status:?}: {text:.2000}");
    assert_has(&text, phrase);
}

#[test]
fn data_past_a_limit_is_refused() {
    let folder = Folder::new();
    folder.write("ids.csv", csv("x,id,name", 70_000, |i| format!("{},{i},n{i}", i % 7)));
    folder.write("pairs.csv", csv("x,id", 40_000, |i| format!("{},n{}", i % 7, i / 2)));
    folder.write("far.libsvm", "1 4000000000:1\n0 1:1\n");
    folder.write("wide.csv", format!("y{}\n", ",".repeat(1 << 20)));
    folder.write("same.csv", format!("y{}\n1{}\n", ",a".repeat(50_000), ",1".repeat(50_000)));
    folder.write("deep.toml", format!("target = {}", "[".repeat(100_000)));
    for (flags, phrase) in [
        ("ids.csv --target id --drop name", "ID"),
        ("ids.csv --target name", "ID"),
        ("ids.csv --target id --objective softmax", "ID"),
        ("pairs.csv --target id", "10000"),
        ("far.libsvm", "limit of 4194304"),
        ("wide.csv --target y", "limit of 1048576"),
        ("same.csv --target y", "50000 columns are called"),
        ("/dev/zero --target y --format libsvm", "limit of 64 MiB"),
        ("penguins.csv --config deep.toml", "deep.toml"),
        ("penguins.csv --target species --max-depth 100000", "65536"),
        ("penguins.csv --target species --rounds 99999999999", "10000000"),
    ] {
        refused(&folder, &format!("train {flags} -o m"), phrase);
    }
}

/// An XGBoost model of one feature and so many outputs, and of trees of one leaf for the first.
fn xgboost(outputs: usize, trees: usize) -> String {
    let tree = serde_json::json!({
        "tree_param": {"num_nodes": "1"}, "left_children": [-1], "right_children": [-1],
        "split_indices": [0], "split_conditions": [1.0], "default_left": [0],
    });
    let forest = serde_json::json!({
        "gbtree_model_param": {"num_trees": trees.to_string()}, "iteration_indptr": [0, trees],
        "tree_info": vec![0; trees], "trees": vec![tree; trees],
    });
    let learner = serde_json::json!({
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {"base_score": "0", "num_target": outputs.to_string(), "num_feature": "1"},
        "objective": {"name": "reg:squarederror"},
    });
    format!(r#"{{"learner": {learner}, "version": [3, 0, 0]}}"#)
}

#[test]
fn a_model_that_declares_much_takes_little() {
    let folder = Folder::new();
    folder.write("d.csv", csv("f0,y", 20_000, |i| format!("{},{}", i % 9, noise(i, 0))));
    folder.write("wide.json", xgboost(65_536, 1000));
    refused(&folder, "convert wide.json --to lightgbm -o m.txt", "8 GiB");
    refused(&folder, "eval wide.json d.csv --target y", "do not fit in memory");
    folder.write("wider.json", xgboost(4_000_000_000, 1));
    refused(&folder, "inspect wider.json", "65536");

    let with_codes = |count: u64| {
        folder.train("d.csv --target y --rounds 0");
        folder.ok("convert m --to json -o m.json");
        let mut model: Value = serde_json::from_slice(&folder.read("m.json")).unwrap();
        model["required"]["features"]["fields"][0]["kind"] =
            serde_json::json!({"category": {"codes": count}});
        folder.write("m.json", model.to_string());
    };
    with_codes(4_294_967_295);
    let (status, text) = capped(&folder, "inspect m.json --json");
    assert!(status == Some(0) && text.contains("\"categories\": 4294967295"), "{text}");
    refused(&folder, "convert m.json --to xgboost -o x.json", "categories");
    refused(&folder, "train d.csv --continue-from m.json --rounds 2 -o m", "categories");

    // The data has more codes than the model.
    with_codes(3);
    let (status, text) = capped(
        &folder,
        "train d.csv --continue-from m.json --rounds 2 --holdout 0.2 --new-rows -o m",
    );
    assert_eq!(status, Some(0), "{text}");
}

#[test]
fn a_job_that_cannot_fit_is_an_error() {
    let folder = Folder::new();
    folder.write("classes.csv", csv("x,y", 40_000, |i| format!("{},c{}", i % 7, i % 8000)));
    folder.write("some.csv", csv("x,y", 20_000, |i| format!("{},c{}", i % 7, i % 1000)));
    folder.write("wide.libsvm", "1 4000000:1\n0 1:1\n");
    fs::File::create(folder.path("huge.csv")).unwrap().set_len(4 << 30).unwrap();
    for line in [
        "train classes.csv --target y -o m",
        "cv some.csv --target y --rounds 1 --folds 20",
        "train wide.libsvm -o m",
        "train huge.csv --target y -o m",
    ] {
        refused(&folder, line, "there is not enough memory for");
    }
}
