//! LightGBM's lists of categories find their columns, although the file names none.

use gbm::{Model, PredictOptions, Value};
use ghist::Notation;
use interop::{ImportError, import};

/// A model of `a` and `b` with these entries of `feature_infos`. Code 1 of `a` adds 1, and of `b` 10.
fn model(infos: [&str; 2], last_lines: &str) -> Result<Model, ImportError> {
    let tree = |i: usize| {
        let (split, leaf) = (format!("Tree={i}\nnum_leaves=2\nsplit_feature={i}"), [1, 10][i]);
        let rule = match infos[i].starts_with('[') {
            true => format!("threshold=0.5\ndecision_type=0\nleaf_value=0 {leaf}"),
            false => format!(
                "threshold=0\ndecision_type=1\ncat_boundaries=0 1\ncat_threshold=2\nleaf_value={leaf} 0"
            ),
        };
        format!("{split}\n{rule}\nleft_child=-1\nright_child=-2\n")
    };
    let text = format!(
        "tree\nnum_tree_per_iteration=1\nmax_feature_idx=1\nfeature_names=a b\nfeature_infos={}\n\
         {}{}end of trees\n{last_lines}\n",
        infos.join(" "),
        tree(0),
        tree(1)
    );
    import(text.as_bytes()).map(|imported| imported.model)
}

fn score(model: &Model, row: [Value<'_>; 2]) -> f64 {
    model.predict_values(&row, PredictOptions::default(), &mut [0.0]).unwrap()[0]
}

#[test]
fn a_list_goes_to_the_column_that_fills_it() {
    let months = "pandas_categorical:[[11, 12, 13, 14, 15, 16]]";
    let found = model(["[0:5]", "-1:1:2"], months).unwrap();
    assert_eq!(score(&found, [Value::Integer(11), Value::Integer(1)]), 10.0);
    assert_eq!(score(&found, [Value::Integer(12), Value::Integer(2)]), 1.0);

    // Either would do. The column that loses is marked, so that a wrong guess is an error later.
    let found = model(["[0:5]", "-1:1:5"], months).unwrap();
    assert_eq!(score(&found, [Value::Integer(0), Value::Integer(12)]), 10.0);
    assert_eq!(found.schema().fields[0].notation, Notation::Bare);
}

#[test]
fn columns_that_cannot_be_told_apart_take_both_values_and_codes() {
    let found = model(["-1:0:1"; 2], r#"pandas_categorical:[["no", "yes"]]"#).unwrap();
    assert_eq!(score(&found, [Value::Text("yes"), Value::Text("0")]), 1.0);
    assert_eq!(score(&found, [Value::Text("0"), Value::Text("yes")]), 10.0);
}

#[test]
fn a_real_doubt_is_an_error_that_a_line_settles() {
    // In the second, 1 is the code 0 if it is a value.
    for infos in [["[0:1]"; 2], ["-1:0:1"; 2]] {
        let error = model(infos, "pandas_categorical:[[1, 2]]").unwrap_err();
        assert!(error.to_string().contains("pandas_columns:["), "{error}");
        let found = model(infos, "pandas_columns:[1]\npandas_categorical:[[1, 2]]").unwrap();
        assert_eq!(score(&found, [Value::Integer(1); 2]), 1.0);
    }
}
