//! Results as delimited text, or as JSON Lines.

use std::io;

use arrow_array::{Array, RecordBatch};

use crate::arrays::{Value, Values};
use crate::parse::number::NumberParser;

pub(super) fn csv_text(
    batch: &RecordBatch,
    delimiter: u8,
    with_header: bool,
) -> io::Result<Vec<u8>> {
    let mut out = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let (mut cell, mut parser) = (String::new(), NumberParser::default());
    if with_header {
        for field in batch.schema_ref().fields() {
            cell.clone_from(field.name());
            defuse(&mut cell, &mut parser);
            out.write_field(&cell)?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    let columns: Vec<_> = batch.columns().iter().map(|array| Values::of(array)).collect();
    for row in 0..batch.num_rows() {
        for (array, values) in batch.columns().iter().zip(&columns) {
            values.get(row).print(&mut cell).map_err(io::Error::other)?;
            if !array.data_type().is_numeric() {
                defuse(&mut cell, &mut parser);
            }
            out.write_field(&cell)?;
        }
        out.write_record(None::<&[u8]>)?;
    }
    out.into_inner().map_err(csv::IntoInnerError::into_error)
}

pub(super) fn json_text(batch: &RecordBatch) -> io::Result<Vec<u8>> {
    let names = batch.schema_ref().fields().iter().map(|field| serde_json::to_vec(field.name()));
    let keys = names.collect::<Result<Vec<_>, _>>()?;
    let columns: Vec<_> = batch.columns().iter().map(|array| Values::of(array)).collect();
    let (mut out, mut cell) = (Vec::new(), String::new());
    for row in 0..batch.num_rows() {
        for (i, (key, values)) in keys.iter().zip(&columns).enumerate() {
            out.push(if i == 0 { b'{' } else { b',' });
            out.extend(key.iter().chain(b":"));
            let value = values.get(row);
            value.print(&mut cell).map_err(io::Error::other)?;
            match (value, cell.as_str()) {
                (Value::Null, _) | (Value::Single(_) | Value::Double(_), "NaN") => {
                    out.extend(b"null")
                }
                // JSON has no infinity, but its readers take these for it.
                (Value::Single(_) | Value::Double(_), "inf") => out.extend(b"1e999"),
                (Value::Single(_) | Value::Double(_), "-inf") => out.extend(b"-1e999"),
                (Value::Single(_) | Value::Double(_) | Value::Decimal { .. }, text)
                | (Value::Boolean(_) | Value::Integer(_), text) => out.extend(text.as_bytes()),
                (_, text) => serde_json::to_writer(&mut out, text)?,
            }
        }
        out.extend(b"}\n");
    }
    Ok(out)
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. A lone dash is none.
fn defuse(cell: &mut String, parser: &mut NumberParser) {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && cell != "-"
        && !parser.parse_either(cell).is_some_and(f64::is_finite)
    {
        cell.insert(0, '\'');
    }
}
