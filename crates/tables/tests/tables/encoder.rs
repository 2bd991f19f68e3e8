//! An encoder that is kept, and single rows.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Date32Array, DictionaryArray, Float32Array};
use arrow_array::{Float64Array, Int32Array, Int64Array, NullArray, StringArray};
use ghist::Notation;
use tables::{Encoder, RowValue};

use super::*;

fn schemas() -> Vec<Schema> {
    let mut all: Vec<_> = [
        Kind::Number,
        Kind::Boolean,
        Kind::Time,
        text(&["Oslo", " Lima ", "NA"]),
        text(&["0.1", "007", "7", "1"]),
        text(&["false", "true"]),
        text(&["F", "M"]),
        Kind::Category(Categories::Integer(vec![7, 1])),
        Kind::Category(Categories::Codes(8)),
    ]
    .map(|kind| schema(&[("x", kind)]))
    .into();
    for notation in [Notation::Sentinel(7), Notation::Unit("%".into()), Notation::Bare] {
        all.push(schema(&[("x", Kind::Number)]));
        all.last_mut().unwrap().fields[0].notation = notation;
    }
    all
}

/// Each value with a column of it.
fn values() -> Vec<(RowValue<'static>, ArrayRef)> {
    fn pair(
        value: RowValue<'_>,
        array: impl arrow_array::Array + 'static,
    ) -> (RowValue<'_>, ArrayRef) {
        (value, Arc::new(array))
    }
    let texts = ["Oslo", "Lima", "oslo", "Rome", "NA", "", "7", "1,5", "1,234", "7%", "01/02/2024"];
    let mut all = vec![pair(RowValue::Missing, NullArray::new(1))];
    all.extend(texts.map(|it| pair(RowValue::Text(it), StringArray::from(vec![it]))));
    all.extend([0, 1, 7].map(|it| pair(RowValue::Integer(it.into()), Int64Array::from(vec![it]))));
    all.extend([false, true].map(|it| pair(RowValue::Boolean(it), BooleanArray::from(vec![it]))));
    for it in [0.1, 7.0, f64::NAN] {
        all.push(pair(RowValue::Double(it), Float64Array::from(vec![it])));
        all.push(pair(RowValue::Single(it as f32), Float32Array::from(vec![it as f32])));
    }
    let seven =
        DictionaryArray::new(Int32Array::from(vec![0]), Arc::new(Int64Array::from(vec![7])));
    let arrays: [ArrayRef; 2] = [Arc::new(Date32Array::from(vec![19_000])), Arc::new(seven)];
    all.extend(arrays.map(|array| (RowValue::Array(array.clone()), array)));
    all
}

#[test]
fn a_row_is_encoded_as_a_table_of_it_is() {
    for schema in schemas() {
        // The table has a new encoder each time, so this one must keep nothing of earlier values.
        let encoder = Encoder::new(&schema);
        for (value, array) in values() {
            let columns = vec![("x".into(), vec![array])];
            let table = Table::from_columns("data", columns, None, &Default::default()).unwrap();
            let expected = encode(&table, &schema).map(|(all, warnings)| (all[0][0], warnings));
            let found = encoder.row(&schema, "data", std::slice::from_ref(&value));
            let found = found.map(|(row, warnings)| {
                (if row[0].is_nan() { MISSING } else { row[0] }, warnings.to_vec())
            });
            let [found, expected] = [found, expected].map(|it| it.map_err(|why| why.to_string()));
            assert_eq!(found, expected, "{value:?} as {:?}", schema.fields[0]);
        }
    }
}

#[test]
fn a_row_of_a_matrix_has_only_its_categories_converted() {
    let shops = Kind::Category(Categories::Integer(vec![30, 10]));
    let schema = schema(&[("size", Kind::Number), ("shop", shops)]);
    let (encoder, mut row) = (Encoder::new(&schema), [10.0, 10.0]);
    assert!(encoder.matrix_row(&schema, "data", &mut row).unwrap().is_empty());
    assert_eq!(row, [10.0, 1.0]);
}

#[test]
fn a_row_has_one_value_for_each_feature() {
    let schema = schema(&[("x", Kind::Number)]);
    let encoder = Encoder::new(&schema);
    fails(encoder.row(&schema, "data", &[]), &["0 features", "has 1"]);
    fails(encoder.matrix_row(&schema, "data", &mut [0.0; 2]), &["2 features", "has 1"]);
    let two = RowValue::Array(Arc::new(Int32Array::from(vec![1, 2])));
    fails(encoder.row(&schema, "data", &[two]), &["\"x\"", "not 2"]);
}
