//! Makes one table of those of a folder's files.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;

use crate::arrays::cast;
use crate::encode::sparse::Sparse;
use crate::error::list;
use crate::frame::check_rows;
use crate::origin::{FileInfo, Origin, Places};
use crate::{Column, Error, Result, Table, Warnings};

pub(super) fn join(name: &str, mut tables: Vec<Table>) -> Result<Table> {
    let mut warnings = Warnings::default();
    tables.iter().for_each(|table| warnings.extend(table.warnings.clone()));
    match tables.iter().any(|table| table.rows() > 0) {
        true => tables.retain(|table| table.rows() > 0),
        false => tables.truncate(1),
    }
    check_rows(name, tables.iter().map(Table::rows).sum())?;
    let origin = origin(name, &tables)?;

    let names: Vec<_> = tables[0].columns.iter().map(Column::name).collect();
    let mut pieces = vec![Vec::new(); names.len()];
    for table in &tables {
        let own: Vec<_> = table.columns.iter().map(Column::name).collect();
        if own.len() != names.len() {
            let (own, first, names) = (list(&own), tables[0].name(), list(&names));
            let message = format!("it has the columns [{own}], but {first} has [{names}]");
            return Err(Error::file(table.name(), message));
        }
        let positions =
            if own == names { (0..own.len()).collect() } else { table.positions(&names)? };
        pieces.iter_mut().zip(positions).for_each(|(pieces, i)| pieces.push(&table.columns[i]));
    }
    let column = |pieces: &Vec<&Column>| {
        let chunks = match origin.source.is_text() {
            true => pieces.iter().flat_map(|piece| piece.chunks.clone()).collect(),
            false => typed_chunks(pieces)?,
        };
        Ok(Column { chunks, origin: origin.clone(), ..pieces[0].clone() })
    };
    let columns = pieces.iter().map(column).collect::<Result<_>>()?;
    let sparse = tables.into_iter().filter_map(|table| table.sparse).reduce(Sparse::followed_by);
    Ok(Table { origin, columns, sparse, matrix: None, warnings })
}

/// An origin in which each file's rows are numbered on from those of the file before.
fn origin(name: &str, tables: &[Table]) -> Result<Origin> {
    let first = &tables[0].origin.source;
    let mut source = FileInfo::new(name, first.format, &first.options);
    (source.header, source.marks) = (first.header.clone(), first.marks);
    let (mut places, mut before) = (Places::default(), 0);
    for table in tables {
        let own = &table.origin;
        if own.source.format != first.format && (own.source.is_text() || first.is_text()) {
            let message = format!("it is not the same kind of file as {}", first.name);
            return Err(Error::file(table.name(), message));
        }
        source.marks = match source.marks.agreed(own.source.marks) {
            Some(marks) => marks,
            None if first.options.decimal.is_some() => source.marks,
            None => {
                let message = format!("its decimal mark is not that of {}", first.name);
                return Err(Error::file(table.name(), message));
            }
        };
        source.files.push((before, table.name().into()));
        let numbers = (0..table.rows()).filter_map(|row| own.places.get(row));
        numbers.for_each(|number| places.push(before + number));
        before += own.places.get(table.rows().saturating_sub(1)).unwrap_or(0);
    }
    Ok(Origin { source: Arc::new(source), places: Arc::new(places) })
}

/// The chunks in one type. Writers choose each file's own, and for an empty column any.
fn typed_chunks(pieces: &[&Column]) -> Result<Vec<ArrayRef>> {
    let is_empty = |chunk: &ArrayRef| match chunk.as_primitive_opt::<Float64Type>() {
        Some(floats) => floats.iter().flatten().all(f64::is_nan),
        None => chunk.logical_null_count() == chunk.len(),
    };
    let mut filled = pieces.iter().filter(|piece| !piece.chunks.iter().all(is_empty));
    let first = filled.next().unwrap_or(&pieces[0]);
    let mut to = first.data_type().clone();
    for piece in filled {
        to = common(&to, piece.data_type()).ok_or_else(|| {
            let (own, other) = (piece.data_type(), first.data_type());
            piece.error(format!("its type is {own} here, but {other} in {}", first.source().name))
        })?;
    }
    let convert =
        |piece: &Column, chunk: &ArrayRef| match chunk.data_type() != &to && is_empty(chunk) {
            true => Ok(new_null_array(&to, chunk.len())),
            false => cast(chunk, &to).map_err(|error| piece.error(error.to_string())),
        };
    pieces.iter().flat_map(|piece| piece.chunks.iter().map(|chunk| convert(piece, chunk))).collect()
}

/// A type for the values of both, in which they mean the same.
fn common(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Dictionary(_, a), Dictionary(_, b)) => Dictionary(Int32.into(), common(a, b)?.into()),
        (Dictionary(_, values), plain) | (plain, Dictionary(_, values)) => {
            Dictionary(Int32.into(), common(values, plain)?.into())
        }
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => LargeUtf8,
        (Timestamp(a, zone), Timestamp(b, other)) if zone == other => {
            Timestamp(*a.max(b), zone.clone())
        }
        (Timestamp(a, Some(_)), Timestamp(b, Some(_))) => {
            Timestamp(*a.max(b), Some("+00:00".into()))
        }
        (Duration(a), Duration(b)) => Duration(*a.max(b)),
        _ if a.is_integer() && b.is_integer() => Int64,
        _ if a.is_numeric() && b.is_numeric() => Float64,
        _ => return None,
    })
}
