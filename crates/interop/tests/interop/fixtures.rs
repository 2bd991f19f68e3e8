//! Models that XGBoost and LightGBM trained give those libraries' own answers.

use std::fs;
use std::path::{Path, PathBuf};

use approx::relative_eq;
use gbm::{ExplainOptions, Model, PredictOptions};
use ghist::{Categories, Features};

/// Every model file with its tolerance.
fn models() -> Vec<(PathBuf, f64)> {
    let data = PathBuf::from(std::env::var_os("TALLYBOOST_DATA").expect("set TALLYBOOST_DATA"));
    let mut models = Vec::new();
    for folder in fs::read_dir(data.join("interchange")).unwrap() {
        let folder = folder.unwrap().path();
        let files = [("model.json", 1e-5), ("model.ubj", 1e-5), ("model.txt", 1e-8)];
        models.extend(files.map(|(name, tolerance)| (folder.join(name), tolerance)));
    }
    models.retain(|(path, _)| path.exists());
    assert!(models.len() >= 39, "only {} models", models.len());
    models
}

fn cells(path: &Path) -> Vec<String> {
    let records = csv::Reader::from_path(path).unwrap().into_records();
    records.flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>()).collect()
}

fn input(model: &Model, beside: &Path) -> Vec<f64> {
    let kinds = model.schema().fields.iter().map(|field| field.kind.categories()).cycle();
    let number = |(cell, categories): (&String, Option<&Categories>)| match categories {
        _ if cell.is_empty() => f64::NAN,
        None | Some(Categories::Codes(_)) => cell.parse().unwrap(),
        Some(values) => (0..values.len())
            .find(|&code| values.label(code).as_ref() == Some(cell))
            .map_or(-1.0, |code| code as f64),
    };
    cells(&beside.with_file_name("input.csv")).iter().zip(kinds).map(number).collect()
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn every_recorded_answer_is_reproduced() {
    for (path, tolerance) in models() {
        let imported = interop::import(&fs::read(&path).unwrap());
        let model = imported.unwrap_or_else(|error| panic!("{path:?}: {error}")).model;
        let values = input(&model, &path);
        let rows = Features::row_major(&values, model.schema().fields.len()).unwrap();
        let check = |name: &str, got: Vec<f64>| {
            let want = cells(&path.with_file_name(name));
            assert_eq!(got.len(), want.len(), "{path:?} {name}");
            for (i, (got, want)) in got.iter().zip(want).enumerate() {
                let want: f64 = want.parse().unwrap();
                let is_close =
                    relative_eq!(*got, want, epsilon = tolerance, max_relative = tolerance);
                assert!(is_close, "{path:?} {name} value {i}: {got} is not {want}");
            }
        };
        let all = PredictOptions::default().rounds(model.rounds());
        check("expected.csv", model.predict(&rows, all).unwrap());
        check("margin.csv", model.predict(&rows, all.margin(true)).unwrap());
        if path.with_file_name("shap.csv").exists() {
            let all = ExplainOptions::default().rounds(model.rounds());
            check("shap.csv", model.shap_values(&rows, all).unwrap());
        }
        let best = "expected_best_iteration.csv";
        let default = if path.with_file_name(best).exists() { best } else { "expected.csv" };
        check(default, model.predict(&rows, PredictOptions::default()).unwrap());
        assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model, "{path:?}");
    }
}
