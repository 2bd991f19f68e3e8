//! Turns a table into the numbers that a schema describes.

pub(crate) mod booleans;
mod codes;
pub(crate) mod lookup;
pub(crate) mod numbers;
pub(crate) mod sparse;
pub(crate) mod times;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Float32Array, Float64Array, Int32Array};
use arrow_schema::DataType;
use ghist::{Categories, CsrBuf, Features, Field, Kind, Notation, Schema};
use messages::{Message, Opt, message};
use rayon::prelude::*;

use crate::cells::Cell;
use crate::column::in_order;
use crate::error::quote;
use crate::matrix::BorrowedMatrix;
use crate::parse::amount::is_share;
use crate::{Column, Error, Result, Table, Warning, Warnings};
use sparse::Matching;

/// A table's features as numbers. It does not borrow the table, which can be dropped to free its text.
#[derive(Clone, Debug)]
pub struct Encoded {
    rows: usize,
    dense: Vec<FeatureValues>,
    sparse: Option<CsrBuf>,
    borrowed: Option<BorrowedMatrix>,
}

/// Arrays without nulls, which may share their memory with the table's.
#[derive(Clone, Debug)]
pub(crate) enum FeatureValues {
    F32(Float32Array),
    F64(Float64Array),
    I32(Int32Array),
}

impl FeatureValues {
    /// In 32 bits if those hold them all.
    pub fn narrowest(values: Vec<f64>) -> Self {
        let fits = |&value: &f64| f64::from(value as f32) == value || value.is_nan();
        match values.iter().all(fits) {
            true => Self::F32(Float32Array::from_iter_values(values.iter().map(|&x| x as f32))),
            false => Self::F64(values.into()),
        }
    }

    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::F32(array) => array.value(row).into(),
            Self::F64(array) => array.value(row),
            Self::I32(array) => array.value(row).into(),
        }
    }

    pub fn view(&self) -> ghist::Column<'_> {
        match self {
            Self::F32(array) => ghist::Column::new(array.values()),
            Self::F64(array) => ghist::Column::new(array.values()),
            Self::I32(array) => ghist::Column::new(array.values()),
        }
    }
}

impl Encoded {
    /// The code of a value that is not among its feature's categories. A missing value is NaN.
    pub const UNKNOWN: f64 = -1.0;

    pub(crate) fn new(table: &Table, schema: &Schema, by: Matching) -> Result<(Self, Warnings)> {
        let rows = table.rows();
        if let Some(matrix) = &table.matrix {
            let (borrowed, warnings) = matrix.encode(&table.origin, schema)?;
            return Ok((
                Self { rows, dense: Vec::new(), sparse: None, borrowed: Some(borrowed) },
                warnings,
            ));
        }
        if let Some(sparse) = &table.sparse {
            if let Some(field) = schema.fields.iter().find(|field| is_converted(field)) {
                let message = format!(
                    "libsvm cannot hold the values of {}; use CSV or Parquet",
                    quote(&field.name)
                );
                return Err(Error::file(&table.origin.source.name, message));
            }
            let matrix = sparse.encode(&table.origin, schema, by)?;
            return Ok((
                Self { rows, dense: Vec::new(), sparse: Some(matrix), borrowed: None },
                Warnings::default(),
            ));
        }
        let names: Vec<_> = schema.fields.iter().map(|field| field.name.as_str()).collect();
        let positions = table.positions(&names)?;
        for (&i, field) in positions.iter().zip(&schema.fields) {
            let is_codes = matches!(field.kind, Kind::Category(Categories::Codes(_)));
            if is_codes || field.notation == Notation::Bare {
                codes::check_positions(&table.columns[i])?;
            }
        }
        let columns = positions.into_par_iter().zip(&schema.fields);
        let encoded = in_order(columns.map(|(i, field)| encode(&table.columns[i], field)))?;
        let (dense, warnings): (_, Vec<_>) = encoded.into_iter().unzip();
        Ok((
            Self { rows, dense, sparse: None, borrowed: None },
            Warnings(warnings.into_iter().flatten().collect()),
        ))
    }

    /// A view of the features, in the schema's order.
    pub fn features(&self) -> Features<'_> {
        if let Some(borrowed) = &self.borrowed {
            return borrowed.features();
        }
        let dense = self.dense.iter().map(FeatureValues::view);
        Features::new(self.rows, dense.collect(), self.sparse.as_ref().map(CsrBuf::view))
            .expect("a table's columns are equally long, and within the limit on rows")
    }

    /// The features one after the other, as users know them, but with codes for categories. `schema`
    /// is the one that they were encoded with.
    pub fn to_columns(&self, schema: &Schema) -> Vec<f64> {
        let (features, rows) = (self.features(), self.rows);
        let mut all = vec![schema.absent.value(); rows * features.width()];
        (0..features.dense_width()).for_each(|i| features.read(i, 0, &mut all[i * rows..][..rows]));
        for row in 0..rows {
            features.stored(row).for_each(|(i, value)| all[i * rows + row] = value);
        }
        for (field, column) in schema.fields.iter().zip(all.chunks_mut(rows.max(1))) {
            let Notation::Anchored(anchors) = &field.notation else { continue };
            let finite = column.iter_mut().filter(|number| number.is_finite());
            finite.for_each(|number| *number = anchors.integer(*number) as f64);
        }
        all
    }

    /// What one number of a matrix is encoded as, where that is quick to tell and calls for no
    /// warning. Otherwise it takes a [`Table`].
    #[inline]
    pub fn number(field: &Field, value: f64) -> Option<f64> {
        match (&field.kind, &field.notation) {
            _ if !is_converted(field) => Some(value),
            (_, Notation::Sentinel(_) | Notation::Anchored(_) | Notation::Unit(_)) => None,
            _ if value.is_nan() => Some(value),
            (Kind::Category(Categories::Integer(all)), _) if f64::from(value as i32) == value => {
                all.binary_search(&(value as i64)).ok().map(|code| code as f64)
            }
            _ => None,
        }
    }
}

/// Whether the numbers of a matrix cannot be taken as they are for this feature.
#[inline]
pub(crate) fn is_converted(field: &Field) -> bool {
    match (&field.kind, &field.notation) {
        (_, Notation::Sentinel(_)) => true,
        (Kind::Category(list), _) => !matches!(list, Categories::Codes(_)),
        (_, Notation::Unit(unit)) => is_share(unit),
        (_, notation) => matches!(notation, Notation::Anchored(_)),
    }
}

pub(crate) fn encode(column: &Column, field: &Field) -> Result<(FeatureValues, Option<Warning>)> {
    let values = match &field.kind {
        Kind::Category(list @ (Categories::Text(_) | Categories::Integer(_))) => {
            let (codes, warning) = codes::read(column, list, &field.notation)?;
            return Ok((FeatureValues::F32(codes.into()), warning));
        }
        Kind::Number => match unconverted(column).filter(|_| !is_converted(field)) {
            Some(values) => return Ok((values, None)),
            None => numbers::read(column, &field.notation),
        },
        Kind::Category(Categories::Codes(_)) => numbers::read(column, &field.notation),
        Kind::Boolean => booleans::read(column),
        Kind::Time => times::read(column, &field.notation),
        kind => Err(column.error(format!("features of the kind {kind:?} cannot be read"))),
    };
    Ok((FeatureValues::narrowest(values?), None))
}

/// NaN for a missing value, or else the message that a trimmed `cell` is not what the column holds.
fn missing_or(column: &Column, cell: Cell<'_>, expected: &str) -> Result<f64, Message> {
    match cell {
        Cell::Null => Ok(f64::NAN),
        Cell::Text(text) if column.source().missing.among_numbers(text) => Ok(f64::NAN),
        Cell::Text(text) => Err(message!(
            "{} is not {expected}; correct it, pass {} to read it as missing, \
             or train with {} if the values are categories",
            quote(text),
            Opt::Missing.with(text),
            Opt::Categorical.with(&column.name)
        )),
        _ => Err(message!("{} is not {expected}; convert the column", cell.quoted())),
    }
}

/// The column's own memory, if a view can read it as it is.
fn unconverted(column: &Column) -> Option<FeatureValues> {
    let [array] = &column.chunks[..] else { return None };
    match array.data_type() {
        _ if array.null_count() > 0 || column.source().missing.has_numbers() => None,
        DataType::Float32 => Some(FeatureValues::F32(array.as_primitive().clone())),
        DataType::Float64 => Some(FeatureValues::F64(array.as_primitive().clone())),
        DataType::Int32 => Some(FeatureValues::I32(array.as_primitive().clone())),
        _ => None,
    }
}
