//! Reads a CSV column as numbers without going through its text, where that raises no question.
//!
//! Units, decimal commas and faults are left to [`encode::numbers`](crate::encode::numbers).

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array};
use ghist::{Kind, Notation, Schema};
use rayon::prelude::*;

use super::{Numerals, Written};
use crate::encode::FeatureValues;
use crate::parse::words::Missing;
use crate::{Column, Decimal, Format, Table};

/// The values, if each is missing or a finite number with a point that can only be a decimal one.
pub(crate) fn floats(column: &Column) -> Option<Vec<f64>> {
    column.chunks.iter().find_map(|chunk| Numerals::of(chunk))?;
    let (source, settled) = (column.source(), &column.conventions.decimal);
    let mut values = vec![0.0; column.rows()];
    let mut rest = values.as_mut_slice();
    let outs = column.chunks.iter().map(|chunk| rest.split_off_mut(..chunk.len()));
    let outs: Vec<_> = outs.collect::<Option<_>>()?;
    let chunks = column.chunks.par_iter().zip(outs);
    let points = chunks.map(|(chunk, out)| match Numerals::of(chunk) {
        Some(numerals) => fill(out, numerals.iter(), &source.missing),
        None => {
            let cells = chunk.as_string_opt::<i32>()?.iter();
            fill(out, cells.map(|it| it.map_or(Written::Nothing, Written::Other)), &source.missing)
        }
    });
    if points.try_reduce(|| false, |a, b| Some(a || b))? {
        let mark = source.options.decimal.or(settled.get().copied()).or(source.marks.in_point);
        mark.filter(|&mark| mark == Decimal::Point)?;
        if source.options.decimal.is_none() {
            settled.get_or_init(|| Decimal::Point);
        }
    }
    Some(values)
}

/// Returns whether any number has a point.
fn fill<'a>(
    out: &mut [f64],
    cells: impl Iterator<Item = Written<'a>>,
    missing: &Missing,
) -> Option<bool> {
    let (mut has_point, has_custom) = (false, missing.has_numbers());
    for (out, cell) in out.iter_mut().zip(cells) {
        let (value, is_fraction) = match cell {
            Written::Numeral(numeral) => (numeral.value(), numeral.places > 0),
            Written::Nothing => (f64::NAN, false),
            Written::Other(text) => other(text.trim(), missing)?,
        };
        let is_custom = has_custom && missing.is_custom_number(value);
        *out = if is_custom { f64::NAN } else { value };
        has_point |= is_fraction && !is_custom;
    }
    Some(has_point)
}

fn other(text: &str, missing: &Missing) -> Option<(f64, bool)> {
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() => Some((value, text.contains('.'))),
        _ => missing.among_numbers(text).then_some((f64::NAN, false)),
    }
}

/// The table with [`floats`] in place of the columns that `schema` takes as plain numbers. Encoding
/// then has nothing left to do for those.
pub(crate) fn with_floats<'t>(table: &'t Table, schema: &Schema) -> Cow<'t, Table> {
    let names = || schema.fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>();
    let is_csv = table.format() == Some(Format::Csv);
    let Some(Ok(positions)) = is_csv.then(|| table.positions(&names())) else {
        return Cow::Borrowed(table);
    };
    let features = positions.into_par_iter().zip(&schema.fields);
    let plain =
        features.filter(|(_, it)| it.kind == Kind::Number && it.notation == Notation::Plain);
    let arrays = plain.filter_map(|(i, _)| Some((i, array(&table.columns[i])?)));
    let mut table = table.clone();
    for (i, array) in arrays.collect::<Vec<_>>() {
        table.columns[i].chunks = vec![array];
    }
    Cow::Owned(table)
}

fn array(column: &Column) -> Option<ArrayRef> {
    let values = floats(column)?;
    // Among 32-bit floats, a missing value like -999.9 would match its neighbours too.
    if column.source().missing.has_numbers() {
        return Some(Arc::new(Float64Array::from(values)));
    }
    Some(match FeatureValues::narrowest(values) {
        FeatureValues::F32(array) => Arc::new(array),
        FeatureValues::F64(array) => Arc::new(array),
        FeatureValues::I32(array) => Arc::new(array),
    })
}
