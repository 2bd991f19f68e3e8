//! Which lines are rows, and which columns are features.

use tables::{Columns, Position};

use super::*;

/// The line and the value in `x` of each row, when the file is scored in batches of two.
fn scored(csv: &str) -> Vec<(u64, f64)> {
    let (options, mut rows) = (options!(ReadOptions { keep_empty_rows: true }), Vec::new());
    for batch in reader(csv, &options).unwrap().batches(2) {
        let batch = batch.unwrap();
        let (columns, _) = encode(&batch, &schema(&[("x", Kind::Number)])).unwrap();
        for (row, &value) in columns[0].iter().enumerate() {
            let Some(Position::Line(line)) = batch.locate(row).position else { panic!() };
            rows.push((line, value));
        }
    }
    rows
}

#[test]
fn each_line_of_one_column_is_a_row_to_score() {
    let values = [MISSING, 1.0, MISSING, MISSING, MISSING, MISSING, 2.0, MISSING];
    let expected: Vec<_> = (3..).zip(values).collect();
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(scored(&"\nx\n\n1\n\n\n \n\"\"\n2\n\n".replace('\n', end)), expected, "{end:?}");
        assert_eq!(scored(&"x\n1\n".replace('\n', end)), [(2, 1.0)]);
        assert_eq!(
            scored(&"x\n\"1\n\"\n\n2".replace('\n', end)),
            [(2, 1.0), (4, MISSING), (5, 2.0)]
        );
    }
}

#[test]
fn with_more_columns_a_row_to_score_has_a_separator() {
    let rows = scored("x,y,z\n1,1,1\n\n,,\n,\n2,2,2\n\n");
    assert_eq!(rows, [(2, 1.0), (4, MISSING), (5, MISSING), (6, 2.0)]);
}

#[test]
fn a_row_index_is_a_feature_only_on_request() {
    let names = |seen: Seen| seen.schema.fields.into_iter().map(|it| it.name).collect::<Vec<_>>();
    for header in [",,a", ",Unnamed: 0,a", "Unnamed: 0,Unnamed: 1,a", "Unnamed: 0.1,Unnamed: 0,a"] {
        assert_eq!(names(see(format!("{header}\n1,2,3\n")).unwrap()), ["a"], "{header}");
    }
    let table = read(",a\n7,3\n");
    let asked = options!(InferOptions { numeric: strings(&["Unnamed: 0"]) });
    assert_eq!(see_table(&table, &asked).unwrap().columns, [[7.0], [3.0]]);
    // LightGBM writes underscores for spaces.
    for name in ["Unnamed: 0", "Unnamed:_0"] {
        assert_eq!(encode(&table, &schema(&[(name, Kind::Number)])).unwrap().0, [[7.0]]);
    }
}

#[test]
fn values_without_a_name_are_not_lost() {
    for csv in ["a,,b\n1,2,3\n", "a,Unnamed: 1,b\n1,2,3\n"] {
        fails(see(csv), &["no name", "`drop = \"Unnamed: 1\"`"]);
        let dropped = options!(ReadOptions { columns: Columns::Except(strings(&["Unnamed: 1"])) });
        assert_eq!(see_with(csv, &dropped).unwrap().columns, [[1.0], [3.0]]);
    }
    let seen = see(",a,,b,\n,1,,3, \n").unwrap();
    assert_eq!((seen.columns, seen.warnings), (vec![vec![1.0], vec![3.0]], vec![]));
}

#[test]
fn a_name_with_underscores_prefers_its_own_spelling() {
    let known = schema(&[("a_b", Kind::Number), ("c_d", Kind::Number)]);
    assert_eq!(encode(&read("a b,c d,a_b\n1,2,3\n"), &known).unwrap().0, [[3.0], [2.0]]);
}
