//! Results as delimited text.

use std::io;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};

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
    let arrays: Result<Vec<_>, _> = batch.columns().iter().map(printable).collect();
    let (arrays, options) = (arrays.map_err(io::Error::other)?, FormatOptions::new());
    let formats: Result<Vec<_>, _> =
        arrays.iter().map(|array| ArrayFormatter::try_new(array, &options)).collect();
    let formats = formats.map_err(io::Error::other)?;
    for row in 0..batch.num_rows() {
        for (array, format) in arrays.iter().zip(&formats) {
            cell.clear();
            format.value(row).write(&mut cell).map_err(io::Error::other)?;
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

/// The array in a form that Arrow can print. Named time zones would need a database, so they become UTC.
pub(crate) fn printable(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.data_type() {
        DataType::Timestamp(unit, Some(_)) => {
            arrow_cast::cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))
        }
        _ => Ok(array.clone()),
    }
}
