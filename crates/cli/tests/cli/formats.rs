//! Converting models, and using those of other libraries.

use crate::*;

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn other_libraries_models_give_their_own_answers() {
    let root = PathBuf::from(std::env::var_os("TALLYBOOST_DATA").expect("set TALLYBOOST_DATA"));
    let mut compared = 0;
    for entry in fs::read_dir(root.join("interchange")).unwrap() {
        let source = entry.unwrap().path();
        for name in ["model.json", "model.ubj", "model.txt"] {
            let Ok(model) = fs::read(source.join(name)) else { continue };
            let folder = Folder::new();
            folder.write("m", model);
            folder.write("d.csv", fs::read(source.join("input.csv")).unwrap());
            let all = format!("--rounds {}", folder.json("inspect m")["rounds"]);
            for (file, line) in [
                ("expected.csv", format!("predict m d.csv {all}")),
                ("margin.csv", format!("predict m d.csv --margin {all}")),
                ("shap.csv", format!("explain m d.csv {all}")),
                ("expected_best_iteration.csv", "predict m d.csv".into()),
            ] {
                let Ok(text) = fs::read_to_string(source.join(file)) else { continue };
                let (expected, mut found) = (numbers(&text), folder.rows(&line));
                if file.starts_with("expected") {
                    // A classifier's label, and the first of two classes, come before those.
                    let extra = found[0].len() - expected[0].len();
                    found.iter_mut().for_each(|row| _ = row.drain(..extra));
                }
                let tolerance = if name == "model.txt" { 1e-8 } else { 1e-5 };
                println!("{source:?} {name} {file}");
                assert_eq!(found.len(), expected.len());
                for (found, expected) in found.iter().zip(&expected) {
                    assert_relative_eq!(
                        found[..],
                        expected[..],
                        epsilon = tolerance,
                        max_relative = tolerance
                    );
                }
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 116);
}

#[test]
fn every_format_keeps_the_best_round() {
    let folder = Folder::new();
    let coarse = |i| smooth(i).map(|value| ((value * 64.0).round() / 64.0).to_string()).join(",");
    folder.write("d.csv", csv("a,b,y", 200, coarse));
    folder.write("v.csv", csv("a,b,y", 200, |i| coarse(i + 200)));
    let flags = "--learning-rate 0.6 --early-stopping-rounds 10 --valid v.csv";
    let run = folder.json(&format!("train d.csv --target y {flags} -o m"));
    assert_ne!(run["rounds"], run["rounds_run"]);
    let values = folder.rows("explain m v.csv");
    let sums: Vec<f64> = values.iter().map(|row| row.iter().sum()).collect();
    assert_abs_diff_eq!(sums[..], folder.predict("v.csv")[..], epsilon = 1e-9);
    for format in ["native", "json", "xgboost", "LightGBM"] {
        folder.ok(&format!("convert m --to {format} -o x"));
        assert_eq!(folder.json("inspect x")["rounds"], run["rounds"]);
        let scores = folder.json("eval x v.csv --target y");
        let [found, best] = [&scores, &run["sets"][1]].map(|set| set["metrics"]["rmse"].as_f64());
        assert!(abs_diff_eq!(found.unwrap(), best.unwrap(), epsilon = 1e-6), "{format}");
        let (found, expected) = (folder.rows("explain x v.csv").concat(), values.concat());
        assert_relative_eq!(found[..], expected[..], epsilon = 1e-5, max_relative = 1e-5);
    }
}

#[test]
fn converting_keeps_or_reports_everything() {
    let folder = Folder::new();
    let bytes = folder.train("penguins.csv --target species --rounds 3");
    assert_eq!(folder.both("convert m --to json -o j -q").1, "");
    folder.ok("convert j --to native -o n");
    assert_eq!(folder.read("n"), bytes);
    for format in ["xgboost", "lightgbm", "onnx", "onnx-float32"] {
        assert_has(&folder.both(&format!("convert m --to {format} -o x -q")).1, "Adelie");
    }
    folder.ok("convert m --to native --rounds 2 -o n");
    assert_eq!(folder.ok("predict n penguins.csv"), folder.ok("predict m penguins.csv --rounds 2"));
}

#[test]
fn an_extension_chooses_the_format_or_is_refused() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 50, smooth_row));
    folder.train("d.csv --target y --rounds 2");
    for (name, format) in
        [("a.ONNX", "onnx"), ("a.txt", "lightgbm"), ("a.json", "json"), ("rate0.05", "native")]
    {
        folder.ok(&format!("convert m -o {name}"));
        folder.ok(&format!("convert m --to {format} -o x"));
        assert_eq!(folder.read(name), folder.read("x"), "{name}");
    }
    for (line, phrase) in [
        ("convert m --to native -o b.onnx", "in the format onnx, not native"),
        ("convert m --to lightgbm -o b.ubj", "in the format xgboost, not lightgbm"),
        ("convert m -o b.pmml", "end the name in .tally"),
        ("train d.csv --target y -o b.onnx", "can then be converted"),
        ("hw train d.csv -o b.onnx", "can then be converted"),
    ] {
        folder.fails(line, phrase);
        assert!(!folder.path(line.rsplit(' ').next().unwrap()).exists(), "{line}");
    }
}

#[test]
fn an_imported_classifier_is_scored_whatever_it_predicts() {
    let folder = Folder::new();
    for (classes, usual, others) in [
        (3.0, "multi:softprob", &["multi:softprob", "multi:softmax"][..]),
        (2.0, "binary:logistic", &["binary:logistic"]),
    ] {
        let row = |i| format!("{},{}", i % 20, ((noise(i, 0) + 2.0) / 4.0 * classes).floor());
        folder.write("d.csv", csv("a,y", 100, row));
        folder.train("d.csv --target y --rounds 3");
        folder.ok("convert m --to xgboost -o x");
        folder.fails("eval x d.csv", "pass --target");
        let (text, own) =
            (String::from_utf8(folder.read("x")).unwrap(), folder.json("eval m d.csv"));
        assert_has(&text, usual);
        for objective in others {
            folder.write("x", text.replace(usual, objective));
            let scores = folder.json("eval x d.csv --target y");
            for metric in ["logloss", "accuracy"] {
                let [a, b] = [&scores, &own].map(|set| set["metrics"][metric].as_f64().unwrap());
                assert!(abs_diff_eq!(a, b, epsilon = 1e-6), "{objective} {metric}");
            }
        }
    }
}

#[test]
fn an_imported_ranker_finds_its_queries() {
    let folder = Folder::new();
    folder
        .write("d.svm", csv("0 qid:0 1:0", 59, |i| format!("{} qid:{} 1:{}", i % 3, i / 9, i % 4)));
    folder.write("d.csv", "f1,q,y\n0,a,0\n1,a,1\n");
    folder.train("d.svm --rounds 3 --min-child-weight 0");
    folder.ok("convert m --to lightgbm -o x");
    assert_eq!(folder.json("eval x d.svm")["metrics"], folder.json("eval m d.svm")["metrics"]);
    folder.fails("eval x d.csv --target y", "pass --group");
    assert!(folder.json("eval x d.csv --target y --group q")["metrics"]["ndcg@10"].is_f64());
}

#[test]
fn absent_entries_follow_the_models_library() {
    let folder = Folder::new();
    folder.write("d.csv", "f0,f1,y\n0,1,1\n1,1,2\n,1,3\n");
    folder.write("d.svm", "0 1:1\n0 0:0 1:1\n");
    folder.train(&format!("d.csv --target y {PLAIN_FIT}"));
    for (format, expected) in [("xgboost", [3.0, 1.0]), ("lightgbm", [1.0, 1.0])] {
        folder.ok(&format!("convert m --to {format} -o x"));
        let found = folder.rows("predict x d.svm").concat();
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-6);
    }
}

#[test]
fn an_imported_model_is_continued_from_its_best_round() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,y", 100, |i| format!("{},{}", i % 7, i % 7 + i % 2)));
    folder.train("d.csv --target y --objective poisson --rounds 5 --preset plain");
    folder.ok("convert m --to xgboost -o x");
    let mut model: Value = serde_json::from_slice(&folder.read("x")).unwrap();
    model["learner"]["attributes"] = serde_json::json!({ "best_iteration": "1" });
    folder.write("x", model.to_string());
    let (text, notes) = folder.both("inspect x");
    assert_has(&text, "5, of which 2 are used");
    assert_has(&notes, "x: early stopping chose 2");
    folder.ok("train d.csv --target y --continue-from x --rounds 3 -o more");
    let [found, expected] =
        ["more d.csv", "m d.csv --rounds 3"].map(|flags| folder.rows(&format!("predict {flags}")));
    assert_relative_eq!(
        found.concat()[..],
        expected.concat()[..],
        epsilon = 1e-5,
        max_relative = 1e-5
    );
}

#[test]
fn what_cannot_be_read_or_written_is_named() {
    let folder = Folder::new();
    folder.train("penguins.csv --target species --rounds 1");
    folder.ok("convert m --to lightgbm -o x");
    let text = String::from_utf8(folder.read("x")).unwrap();
    folder.write("cut", &text[..text.len() / 3]);
    folder.write("odd", text.replace("objective=multiclass", "objective=novel"));
    for (line, phrase) in [
        ("inspect cut", "cut: the LightGBM text model is damaged"),
        ("inspect odd", "novel"),
        ("inspect x --config", "does not record the settings"),
        ("convert penguins.csv --to json -o x", "penguins.csv: this is not a Tallyboost model"),
        ("convert m --to catboost -o x", "xgboost, lightgbm"),
        ("convert m --to json -o ./m", "is an input"),
        ("convert m --to json -o x --rounds 2", "the model has 1"),
    ] {
        folder.fails(line, phrase);
    }
    assert_eq!(folder.read("x"), text.as_bytes());
}
