//! Reads a column as 0 for false and 1 for true.

use super::missing_or;
use super::source::Cells;
use crate::Result;
use crate::cells::Cell;
use crate::parse::number::NumberParser;
use crate::parse::words;

pub(crate) fn read(column: &impl Cells) -> Result<Vec<f64>> {
    let missing = &column.source().missing;
    let (values, _) = column.convert(|parser: &mut NumberParser, cell| {
        let cell = cell.trimmed();
        let value = match cell {
            Cell::Boolean(value) => Some(value.into()),
            Cell::Integer(value) => Some(value as f64),
            Cell::Float(value) => Some(value),
            Cell::Text(text) if !missing.is_custom(text) => {
                words::boolean(text).map(f64::from).or_else(|| parser.parse_either(text))
            }
            _ => None,
        };
        match value {
            Some(value) if value == 0.0 || value == 1.0 => Ok(value),
            Some(value) if missing.is_custom_number(value) => Ok(f64::NAN),
            _ => missing_or(column, cell, "true or false"),
        }
    })?;
    Ok(values)
}
