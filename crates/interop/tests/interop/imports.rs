//! Each source's rules, on small models written by hand.

use approx::assert_abs_diff_eq;
use ghist::{Absent, Categories};
use interop::{ImportError, ImportFormat, import};
use serde_json::Value;

use crate::score;

const NAN: f64 = f64::NAN;

/// DART in an early layout. The first tree tests `f0 < 0.1`, the second sends code 2 of `f1` right.
pub const XGBOOST: &str = r#"{"learner": {
 "attributes": {"note": "NaN \" Infinity"}, "feature_types": ["float", "c"],
 "gradient_booster": {"name": "dart", "weight_drop": [1.0, 0.5], "gbtree": {"name": "gbtree", "model": {
  "gbtree_model_param": {"num_trees": "2"}, "tree_info": [0, 0], "trees": [
  {"tree_param": {"num_nodes": "3"}, "left_children": [1, -1, -1], "right_children": [2, -1, -1],
   "split_indices": [0, 0, 0], "split_conditions": [1E-1, 1.0, 2.0], "default_left": [true, false, false]},
  {"tree_param": {"num_nodes": "3"}, "left_children": [1, -1, -1], "right_children": [2, -1, -1],
   "split_indices": [1, 0, 0], "split_conditions": [NaN, 20.0, 40.0], "default_left": [0, 0, 0],
   "split_type": [1, 0, 0], "categories": [2], "categories_nodes": [0], "categories_segments": [0],
   "categories_sizes": [1], "sum_hessian": [3.0, 1.0, 2.0]}]}}},
 "learner_model_param": {"base_score": "1E2", "num_class": "0", "num_feature": "2"},
 "objective": {"name": "reg:squarederror"}}, "version": [1, 6, 0]}"#;

/// The first tree tests `x <= 0`, the second sends code 1 of `c` left.
pub const LIGHTGBM: &str = "tree\nversion=v4\nnum_tree_per_iteration=1\nmax_feature_idx=1\n\
    objective=regression\nfeature_names=x c\nfeature_infos=[-1:1] -1:0:1\n\n\
    Tree=0\nnum_leaves=2\nsplit_feature=0\nthreshold=0\ndecision_type=0\nleft_child=-1\n\
    right_child=-2\nleaf_value=1 2\nleaf_weight=5 5\nleaf_count=1 2\ninternal_count=3\n\n\
    Tree=1\nnum_leaves=2\nsplit_feature=1\nthreshold=0\ndecision_type=11\nleft_child=-1\n\
    right_child=-2\nleaf_value=10 20\ncat_boundaries=0 1\ncat_threshold=2\n\n\
    end of trees\n\nparameters:\nend of parameters\n\npandas_categorical:[[\"z\", \"a\"]]\n";

/// [`XGBOOST`] as UBJSON.
pub fn ubjson() -> Vec<u8> {
    fn length(length: usize) -> Vec<u8> {
        [&b"L"[..], &length.to_be_bytes()].concat()
    }
    fn encode(value: &Value) -> Vec<u8> {
        let text = |text: &String| [length(text.len()), text.clone().into_bytes()].concat();
        let parts = match value {
            Value::Null => vec![b"d".into(), f32::NAN.to_be_bytes().into()],
            Value::Bool(flag) => vec![if *flag { b"T" } else { b"F" }.into()],
            Value::Number(number) => match number.as_i64() {
                Some(whole) => vec![b"l".into(), (whole as i32).to_be_bytes().into()],
                None => vec![b"d".into(), (number.as_f64().unwrap() as f32).to_be_bytes().into()],
            },
            Value::String(string) => vec![b"S".into(), text(string)],
            Value::Array(items) => {
                vec![b"[#".into(), length(items.len()), items.iter().flat_map(encode).collect()]
            }
            Value::Object(pairs) => {
                let pairs = pairs.iter().flat_map(|(key, value)| [text(key), encode(value)]);
                vec![b"{".into(), pairs.flatten().collect(), b"}".into()]
            }
        };
        parts.concat()
    }
    encode(&serde_json::from_str(&XGBOOST.replace("[NaN", "[null")).unwrap())
}

pub fn changed(text: &str, old: &str, new: &str) -> Result<gbm::Model, ImportError> {
    assert!(text.contains(old), "{old}");
    import(text.replacen(old, new, 1).as_bytes()).map(|imported| imported.model)
}

#[test]
fn xgboost_rounds_to_float32_and_sends_unknown_codes_left() {
    let imported = import(XGBOOST.as_bytes()).unwrap();
    let model = imported.model;
    let below = f64::from(0.1_f32.next_down());
    let rows = [below, 0.0, 0.1 - 1e-9, 2.0, NAN, NAN, 0.1, 7.0, 0.1, -1.0];
    assert_eq!(score(&model, &rows, false), [111.0, 122.0, 121.0, 112.0, 112.0]);
    assert_eq!(
        (imported.source, model.schema().absent),
        (ImportFormat::XgboostJson, Absent::Missing)
    );
    assert_eq!(import(&ubjson()).unwrap().model, model);

    let stopped = changed(XGBOOST, "\"note\"", "\"best_iteration\": \"0\", \"note\"").unwrap();
    assert_eq!((stopped.default_rounds(), stopped.rounds()), (Some(1), 2));
    let binary = XGBOOST.replace("1E2", "[2.5E-1]");
    let binary = changed(&binary, "reg:squarederror", "binary:logistic").unwrap();
    assert_eq!((binary.objective(), binary.classes()), ("logistic", Some(Categories::Codes(2))));
    assert_abs_diff_eq!(binary.intercepts()[0], -3.0_f64.ln(), epsilon = 1e-15);
}

#[test]
fn xgboost_category_names_are_used_unless_damaged() {
    let with = |bytes, version: &str| {
        let key = if version < "3, 5" { "values" } else { "utf8_bytes" };
        let cats = format!(
            r#""cats": {{"feature_segments": [], "sorted_idx": [], "enc": [{{"offsets": [], "{key}": []}},
            {{"offsets": [0, 1, 3, 4], "{key}": {bytes}}}]}}, "tree_info""#
        );
        changed(&XGBOOST.replace("1, 6, 0", version), "\"tree_info\"", &cats).unwrap()
    };
    let categories = |model: gbm::Model| model.schema().fields[1].kind.categories().cloned();
    let texts = |values: [&str; 3]| Some(Categories::Text(values.map(Into::into).into()));
    let (ascii, accented) = ("[99, 97, 97, 98]", "[99, -61, -87, 98]");
    assert_eq!(categories(with(ascii, "3, 2, 0")), texts(["c", "aa", "b"]));
    assert_eq!(categories(with(accented, "3, 2, 0")), Some(Categories::Codes(3)));
    assert_eq!(categories(with(accented, "3, 4, 1")), texts(["c", "é", "b"]));
    assert_eq!(categories(with("[99, 195, 169, 98]", "3, 5, 0")), texts(["c", "é", "b"]));
    assert_eq!(score(&with(ascii, "3, 2, 0"), &[0.0, 7.0, 0.0, NAN], false), [121.0; 2]);
}

#[test]
fn lightgbm_reads_tiny_values_and_nan_as_zero() {
    let rows = [1e-36, 1.0, 1e-34, 0.0, NAN, NAN, -1.0, 5.0];
    for (decision, want) in [
        ("decision_type=0", [11.0, 22.0, 21.0, 21.0]),
        ("decision_type=4", [12.0, 22.0, 22.0, 21.0]),
        ("decision_type=8", [11.0, 22.0, 22.0, 21.0]),
    ] {
        let model = changed(LIGHTGBM, "decision_type=0", decision).unwrap();
        assert_eq!(score(&model, &rows, false), want);
        assert_eq!(model.trees()[0].statistics().covers, [3.0, 1.0, 2.0]);
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for text in [XGBOOST, LIGHTGBM] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(import(saved.as_bytes()).unwrap().model, import(text.as_bytes()).unwrap().model);
    }
}

#[test]
fn anything_unknown_is_an_error_that_names_it() {
    for (text, old, new, named) in [
        (XGBOOST, "reg:squarederror", "reg:novel", "reg:novel"),
        (XGBOOST, "dart", "gblinear", "gblinear"),
        (XGBOOST, "\"split_type\": [1", "\"split_type\": [7", "split type 7"),
        (LIGHTGBM, "=regression", "=novel", "novel"),
        (LIGHTGBM, "=regression", "=regression cube", "cube"),
        (LIGHTGBM, "v4", "v9", "v9"),
        (LIGHTGBM, "[[", "[[1], [", "2 lists"),
        (LIGHTGBM, "\"z\"", "[0, 1]", "[0, 1]"),
    ] {
        let error = changed(text, old, new).unwrap_err();
        assert!(matches!(error, ImportError::Unsupported { .. }), "{error}");
        assert!(error.to_string().contains(named), "{error}");
    }
    let ours = import(LIGHTGBM.as_bytes()).unwrap().model;
    for bytes in [ours.to_bytes(), ours.to_json().into(), b"tree,height\n".into(), vec![]] {
        assert_eq!(import(&bytes).unwrap_err(), ImportError::Unrecognised);
    }
}
