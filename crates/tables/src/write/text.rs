//! Results as delimited text.

use std::io;

use arrow_array::{Array, RecordBatch};

use crate::arrays::Values;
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

/// Puts an apostrophe before text that a spreadsheet would run as a formula. A lone dash is none.
fn defuse(cell: &mut String, parser: &mut NumberParser) {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && cell != "-"
        && !parser.parse_either(cell).is_some_and(f64::is_finite)
    {
        cell.insert(0, '\'');
    }
}
