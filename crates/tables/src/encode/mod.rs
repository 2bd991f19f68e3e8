//! Turns a table into the numbers that a schema describes.

pub(crate) mod booleans;
mod codes;
mod encoder;
mod index;
pub(crate) mod lookup;
pub(crate) mod numbers;
pub(crate) mod row;
mod source;
pub(crate) mod sparse;
pub(crate) mod times;
mod tokens;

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
pub use encoder::Encoder;
use index::CategoryIndex;
use source::Cells;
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

    fn new(
        table: &Table,
        schema: &Schema,
        encoder: &Encoder,
        by: Matching,
    ) -> Result<(Self, Warnings)> {
        let rows = table.rows();
        if let Some(matrix) = &table.matrix {
            let (borrowed, warnings) = matrix.encode(&table.origin, schema, encoder)?;
            return Ok((
                Self { rows, dense: Vec::new(), sparse: None, borrowed: Some(borrowed) },
                warnings,
            ));
        }
        if let Some(sparse) = &table.sparse {
            if let Some(field) = encoder.converted.first().map(|&i| &schema.fields[i]) {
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
            let column = &table.columns[i];
            codes::check_positions(&column.chunks, field).map_err(|why| column.error(why))?;
        }
        let columns = positions.par_iter().enumerate();
        let encoded = in_order(
            columns.map(|(feature, &i)| encode(&table.columns[i], schema, encoder, feature)),
        )?;
        let (dense, warnings): (_, Vec<_>) = encoded.into_iter().unzip();
        let texts = encoder.texts(schema).map(|(feature, vocabulary, index)| {
            tokens::read(&table.columns[positions[feature]], vocabulary, index)
        });
        let sparse = tokens::matrix(schema, rows, &texts.collect::<Result<Vec<_>>>()?);
        Ok((
            Self { rows, dense, sparse, borrowed: None },
            Warnings(warnings.into_iter().flatten().collect()),
        ))
    }

    /// A view of the features, in the schema's order, and then of the tokens of its texts.
    pub fn features(&self) -> Features<'_> {
        if let Some(borrowed) = &self.borrowed {
            return borrowed.features();
        }
        let dense = self.dense.iter().map(FeatureValues::view);
        Features::new(self.rows, dense.collect(), self.sparse.as_ref().map(CsrBuf::view))
            .expect("a table's columns are equally long, and within the limit on rows")
    }

    /// The features one after the other, as users know them, but with codes for categories and
    /// lengths for texts. `schema` is the one that they were encoded with.
    pub fn to_columns(&self, schema: &Schema) -> Vec<f64> {
        let (features, rows) = (self.features(), self.rows);
        let mut all = vec![schema.absent.value(); rows * schema.fields.len()];
        (0..features.dense_width()).for_each(|i| features.read(i, 0, &mut all[i * rows..][..rows]));
        for row in 0..rows {
            let own = features.stored(row).take_while(|&(i, _)| i < schema.fields.len());
            own.for_each(|(i, value)| all[i * rows + row] = value);
        }
        for (field, column) in schema.fields.iter().zip(all.chunks_mut(rows.max(1))) {
            let Notation::Anchored(anchors) = &field.notation else { continue };
            let finite = column.iter_mut().filter(|number| number.is_finite());
            finite.for_each(|number| *number = anchors.integer(*number) as f64);
        }
        all
    }
}

/// Whether the numbers of a matrix cannot be taken as they are for this feature.
#[inline]
fn is_converted(field: &Field) -> bool {
    match (&field.kind, &field.notation) {
        (_, Notation::Sentinel(_)) | (Kind::Text(_), _) => true,
        (Kind::Category(list), _) => !matches!(list, Categories::Codes(_)),
        (_, Notation::Unit(unit)) => is_share(unit),
        (_, notation) => matches!(notation, Notation::Anchored(_)),
    }
}

/// A column as the values of one of the schema's features.
pub(crate) fn encode(
    column: &Column,
    schema: &Schema,
    encoder: &Encoder,
    feature: usize,
) -> Result<(FeatureValues, Option<Warning>)> {
    let field = &schema.fields[feature];
    if let Some(values) = unconverted(column).filter(|_| is_plain_number(field)) {
        return Ok((values, None));
    }
    Ok(match read(column, field, || encoder.index(feature))? {
        (Numbers::Codes(codes), warning) => (FeatureValues::F32(codes.into()), warning),
        (Numbers::Values(values), warning) => (FeatureValues::narrowest(values), warning),
    })
}

/// Whether a float is encoded as itself, unless the options call it missing.
#[inline]
fn is_plain_number(field: &Field) -> bool {
    matches!(field.kind, Kind::Number) && !is_converted(field)
}

/// What a reader gives, one per row.
enum Numbers {
    Codes(Vec<f32>),
    Values(Vec<f64>),
}

/// Chooses the reader for the field's kind.
fn read<'a>(
    column: &impl Cells,
    field: &Field,
    index: impl FnOnce() -> &'a CategoryIndex,
) -> Result<(Numbers, Option<Warning>)> {
    let values = match &field.kind {
        Kind::Category(list @ (Categories::Text(_) | Categories::Integer(_))) => {
            let (codes, warning) = codes::read(column, list, &field.notation, index())?;
            return Ok((Numbers::Codes(codes), warning));
        }
        Kind::Number | Kind::Category(Categories::Codes(_)) => {
            numbers::read(column, &field.notation)
        }
        Kind::Boolean => booleans::read(column),
        Kind::Time => times::read(column, &field.notation),
        Kind::Text(_) => tokens::lengths(column),
        kind => Err(column.error(format!("features of the kind {kind:?} cannot be read"))),
    };
    Ok((Numbers::Values(values?), None))
}

/// NaN for a missing value, or else the message that a trimmed `cell` is not what the column holds.
fn missing_or(column: &impl Cells, cell: Cell<'_>, expected: &str) -> Result<f64, Message> {
    match cell {
        Cell::Null => Ok(f64::NAN),
        Cell::Text(text) if column.source().missing.among_numbers(text) => Ok(f64::NAN),
        Cell::Text(text) => Err(message!(
            "{} is not {expected}; correct it, pass {} to read it as missing, \
             or train with {} if the values are categories",
            quote(text),
            Opt::Missing.with(text),
            Opt::Categorical.with(column.name())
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
