//! Exports read back as the same model, or say why not.

use std::fs;
use std::path::PathBuf;

use approx::relative_ne;
use gbm::{ExplainOptions, Model, Roles, Target, Transform};
use ghist::{Categories, Features, Field, Kind, Notation, Schema};
use interop::{Exported, Format, Topic, export, import};
use serde_json::json;

use crate::{derived, samples, score};

fn note(exported: &Exported, topic: Topic) -> Option<&str> {
    exported.notes.iter().find(|note| note.topic == topic).map(|note| note.text.as_str())
}

/// The last output's SHAP bias, if the model has covers.
fn bias(model: &Model) -> Option<f64> {
    let row = vec![0.0; model.schema().fields.len()];
    let row = Features::row_major(&row, row.len()).unwrap();
    model.shap_values(&row, ExplainOptions::default()).ok()?.pop()
}

/// Rows that the model and its export must agree on.
fn rows_for(model: &Model, peer: &str) -> Vec<f64> {
    let fields = &model.schema().fields;
    let has_times = fields.iter().any(|field| field.kind == Kind::Time);
    let rounds_like_xgboost = peer == "xgboost" || (peer == "onnx32" && has_times);
    let beyond_portable = interop::beyond_portable(model).is_some();
    let mut rows = samples::rows(model, !rounds_like_xgboost);
    for (value, field) in rows.iter_mut().zip(fields.iter().cycle()) {
        let is_unknown =
            field.kind.categories().is_some_and(|known| !(0.0..known.len() as f64).contains(value));
        match peer {
            "onnx32" if field.kind != Kind::Time => *value = (*value as f32).into(),
            "lightgbm" if is_unknown && beyond_portable => *value = f64::NAN,
            _ => {}
        }
    }
    rows
}

/// The schema and the rows, with values in place of codes where training had bare numbers.
fn taken_by_value(schema: &Schema, rows: &[f64]) -> (Schema, Vec<f64>) {
    let (mut schema, mut rows) = (schema.clone(), rows.to_vec());
    let width = schema.fields.len();
    for (i, field) in schema.fields.iter_mut().enumerate() {
        if let (Kind::Category(Categories::Integer(values)), Notation::Originals(originals)) =
            (&field.kind, &field.notation)
            && !originals.dictionary
        {
            for code in rows[i..].iter_mut().step_by(width).filter(|code| **code >= 0.0) {
                *code = values.get(*code as usize).map_or(9.5, |&value| value as f64);
            }
            *field = Field::new(&field.name, Kind::Number);
        }
    }
    (schema, rows)
}

/// With `TALLYBOOST_PEER_CASES` set, this also fills that folder for `tests/peers`.
#[test]
fn exports_score_as_the_model_or_report_why_not() {
    let folder = std::env::var_os("TALLYBOOST_PEER_CASES").map(PathBuf::from);
    let save = |name: String, bytes: &[u8]| {
        if let Some(folder) = &folder {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join(name), bytes).unwrap();
        }
    };
    let formats = [
        (Format::Xgboost, "xgboost", 1e-5),
        (Format::Lightgbm, "lightgbm", 1e-12),
        #[cfg(feature = "onnx")]
        (Format::Onnx, "onnx", 1e-6),
        #[cfg(feature = "onnx")]
        (Format::OnnxFloat32, "onnx32", 1e-6),
    ];
    let mut exceptions = Vec::new();
    for (name, model) in samples::all().into_iter().chain(derived::all()) {
        for (format, peer, tolerance) in formats {
            let Ok(exported) = export(&model, format) else {
                exceptions.push(format!("{name} is refused by {peer}"));
                continue;
            };
            let rows = rows_for(&model, peer);
            let want = score(&model, &rows, false);
            let (schema, inputs) = taken_by_value(model.schema(), &rows);
            let topics: Vec<_> = exported.notes.iter().map(|n| format!("{:?}", n.topic)).collect();
            let case = json!({
                "schema": schema,
                "rows": inputs.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>(),
                "predictions": want,
                "margins": score(&model, &rows, true),
                "bias": bias(&model),
                "topics": topics,
            });
            save(format!("{name}.{peer}.case"), case.to_string().as_bytes());
            save(format!("{name}.{peer}.model"), &exported.bytes);
            if peer.starts_with("onnx") {
                continue;
            }
            let got = score(&import(&exported.bytes).unwrap().model, &rows, false);
            if relative_ne!(got[..], want[..], epsilon = tolerance, max_relative = tolerance) {
                exceptions.push(format!("{name} differs in {peer}"));
            }
        }
    }
    let (graphs, exceptions): (Vec<_>, Vec<_>) =
        exceptions.into_iter().partition(|exception| exception.contains("onnx"));
    let expected = [
        "linear_leaves is refused by onnx",
        "linear_leaves is refused by onnx32",
        "epoch_seconds is refused by onnx32",
        "calendar is refused by onnx32",
        "calendar_fixed is refused by onnx32",
        "calendar_zoned is refused by onnx32",
        "arithmetic is refused by onnx32",
    ];
    assert_eq!(graphs, if cfg!(feature = "onnx") { &expected[..] } else { &[] });
    let expected = [
        "quantile is refused by lightgbm",
        "unknown_codes is refused by lightgbm",
        "argmax differs in lightgbm",
        "step is refused by lightgbm",
        "softplus is refused by xgboost",
        "signed_square is refused by xgboost",
        "linear_leaves is refused by xgboost",
        "zero_is_missing is refused by xgboost",
        "epoch_seconds is refused by xgboost",
    ];
    let graphs_only = [
        "lookups",
        "lookups_by_value",
        "calendar",
        "calendar_fixed",
        "calendar_zoned",
        "arithmetic",
    ];
    let refusals =
        |name| ["xgboost", "lightgbm"].map(|peer| format!("{name} is refused by {peer}"));
    let expected =
        [expected.map(String::from).to_vec(), graphs_only.map(refusals).concat()].concat();
    assert_eq!(exceptions, expected);
}

#[test]
fn renamed_columns_stay_distinct_and_are_reported() {
    let names = ["my col", "my_col", "a,b", "x[0]<1", "größe", "my\ncol", ""];
    let schema = Schema::new(names.map(|name| Field::new(name, Kind::Number)).to_vec());
    let model = Model::new(schema, "squared", vec![0.0], Transform::Identity).unwrap();
    for (format, want) in [
        (Format::Xgboost, ["my col", "my_col", "a,b", "x_0__1", "größe", "my_col_2", "_2"]),
        (Format::Lightgbm, ["my_col_2", "my_col", "a_b", "x_0_<1", "größe", "my_col_3", "_2"]),
    ] {
        let exported = export(&model, format).unwrap();
        let back = import(&exported.bytes).unwrap().model;
        assert_eq!(back.schema().fields.iter().map(|f| &f.name).collect::<Vec<_>>(), want);
        for (old, new) in names.iter().zip(want) {
            let is_reported =
                note(&exported, Topic::Names).unwrap().contains(&format!("{old:?} is {new:?}"));
            assert_eq!(is_reported, *old != new);
        }
    }
}

#[test]
fn exports_hold_the_default_rounds() {
    let mut model = samples::trained("objective=squared", |y| y);
    model.set_default_rounds(Some(6)).unwrap();
    for format in [Format::Xgboost, Format::Lightgbm] {
        let exported = export(&model, format).unwrap();
        let back = import(&exported.bytes).unwrap().model;
        assert_eq!((back.rounds(), back.objective()), (6, "squared"));
        assert_eq!(back.schema().fields[2].kind, model.schema().fields[2].kind);
        assert_eq!(back.schema().fields[3].kind, model.schema().fields[3].kind);
        assert!(note(&exported, Topic::Rounds).unwrap().contains("6 default rounds"));
    }
}

#[test]
fn what_a_format_cannot_hold_is_reported() {
    let reported_by = |model: &Model, topic| {
        [Format::Xgboost, Format::Lightgbm]
            .map(|f| note(&export(model, f).unwrap(), topic).is_some())
    };
    let cut_between = |low, high| samples::plain_fit(Kind::Number, &[low, high], &[0.0, 1.0]);
    assert_eq!(reported_by(&cut_between(-0.1, -0.2), Topic::AbsentEntries), [true, false]);

    let letters = Kind::Category(Categories::Text(vec!["b".into(), "a".into()]));
    let schema = Schema::new(vec![Field::new("t", Kind::Time), Field::new("c", letters.clone())]);
    let mut model = Model::new(schema, "logistic", vec![0.0], Transform::LOGISTIC).unwrap();
    assert_eq!(reported_by(&model, Topic::UnseenCategories), [true, false]);
    assert_eq!(reported_by(&model, Topic::Times), [true; 2]);
    let later = [Topic::Classes, Topic::Offsets, Topic::Metadata];
    assert_eq!(later.map(|topic| reported_by(&model, topic)), [[false; 2]; 3]);
    let mut roles = Roles::default();
    roles.exposure = Some("years".into());
    model.set_roles(roles);
    model.set_target(Target::new(vec!["y".into()], letters)).unwrap();
    assert_eq!(later.map(|topic| reported_by(&model, topic)), [[true; 2]; 3]);
}

/// The model as a file without the record of its training values has it.
fn unrecorded(model: &Model) -> Model {
    let mut file: serde_json::Value = serde_json::from_str(&model.to_json()).unwrap();
    file["optional"].as_object_mut().unwrap().remove("seen").unwrap();
    Model::from_bytes(file.to_string().as_bytes()).unwrap()
}

#[test]
fn a_cut_that_a_format_cannot_hold_is_refused_by_name() {
    let refused_by = |model: &Model| {
        let error = |format| export(model, format).err().map(|error| error.to_string());
        [Format::Xgboost, Format::Onednn, Format::Lightgbm]
            .map(|format| error(format).inspect(|text| assert!(text.contains("\"x\""))).is_some())
    };
    for (kind, values, expected) in [
        (Kind::Number, [1.7e9 + 49.0, 1.7e9 + 50.0], [true, true, false]),
        (Kind::Number, [1e60, 2e60], [true, true, false]),
        (Kind::Number, [1e-49, 2e-49], [true; 3]),
        (Kind::Number, [0.1, 0.2], [false; 3]),
        (Kind::Number, [1.0, f64::INFINITY], [false; 3]),
        (Kind::Time, [19_700.0 * 86_400.0, 19_701.0 * 86_400.0], [false; 3]),
    ] {
        let model = samples::plain_fit(kind, &values, &[0.0, 1.0]);
        assert_eq!(refused_by(&model), expected, "{values:?}");
        assert_eq!(refused_by(&unrecorded(&model)), expected, "{values:?}");
    }
    let far_apart = samples::plain_fit(Kind::Number, &[1.7e9, 1.7e9 + 1001.0], &[0.0, 1.0]);
    assert_eq!(refused_by(&far_apart), [false; 3]);
}

#[test]
fn close_values_that_round_apart_stay_apart() {
    let tie = 1.0 + f64::from(f32::EPSILON) / 2.0;
    for xs in [[tie - 1e-12, tie + 1e-9], [tie - 1e-9, tie + 1e-12]] {
        let model = samples::plain_fit(Kind::Number, &xs, &[0.0, 1.0]);
        for format in [Format::Xgboost, Format::Lightgbm, Format::Onednn] {
            let back = import(&export(&model, format).unwrap().bytes).unwrap().model;
            assert_eq!(score(&back, &xs.map(|x| f64::from(x as f32)), false), [0.0, 1.0]);
        }
    }
}

#[test]
fn a_cut_between_neighbouring_float32_values_survives() {
    for low in [1.7e9_f32, 1.7e9_f32.next_up(), -0.1, (-0.1_f32).next_up()] {
        let xs = [low, low.next_up()].map(f64::from);
        let model = samples::plain_fit(Kind::Number, &xs, &[0.0, 1.0]);
        let back = import(&export(&model, Format::Xgboost).unwrap().bytes).unwrap().model;
        assert_eq!(score(&back, &xs, false), [0.0, 1.0]);
    }
}
