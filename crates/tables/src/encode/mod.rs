//! Turns a table into the numbers that a schema describes.

pub(crate) mod codes;
pub(crate) mod numbers;
pub(crate) mod sparse;

use arrow_array::cast::AsArray;
use arrow_array::{Array, Float32Array, Float64Array, Int32Array};
use arrow_schema::DataType;
use ghist::{Categories, CsrBuf, Features, Kind, Schema};
use rayon::prelude::*;

use crate::column::in_order;
use crate::matrix::Lent;
use crate::{Column, Result, Table, Warning, Warnings};

/// A table's features as numbers. It does not borrow the table, which can be dropped to free its text.
#[derive(Clone, Debug)]
pub struct Encoded {
    rows: usize,
    dense: Vec<Values>,
    sparse: Option<CsrBuf>,
    lent: Option<Lent>,
}

/// Arrays without nulls, which may share their memory with the table's.
#[derive(Clone, Debug)]
enum Values {
    F32(Float32Array),
    F64(Float64Array),
    I32(Int32Array),
}

impl Encoded {
    /// The code of a value that is not among its feature's categories. A missing value is NaN.
    pub const UNKNOWN: f64 = -1.0;

    pub(crate) fn new(table: &Table, schema: &Schema) -> Result<(Self, Warnings)> {
        let rows = table.rows();
        if let Some(matrix) = &table.matrix {
            let (lent, warnings) = matrix.encode(&table.origin, schema)?;
            return Ok((
                Self { rows, dense: Vec::new(), sparse: None, lent: Some(lent) },
                warnings,
            ));
        }
        if let Some(sparse) = &table.sparse {
            let (matrix, warnings) = sparse.encode(&table.origin, schema)?;
            return Ok((
                Self { rows, dense: Vec::new(), sparse: Some(matrix), lent: None },
                warnings,
            ));
        }
        let names: Vec<_> = schema.fields.iter().map(|field| field.name.as_str()).collect();
        let columns = table.positions(&names)?.into_par_iter().zip(&schema.fields);
        let encoded = in_order(columns.map(|(i, field)| encode(&table.columns[i], &field.kind)))?;
        let (dense, warnings): (_, Vec<_>) = encoded.into_iter().unzip();
        Ok((
            Self { rows, dense, sparse: None, lent: None },
            Warnings(warnings.into_iter().flatten().collect()),
        ))
    }

    /// A view of the features, in the schema's order.
    pub fn features(&self) -> Features<'_> {
        if let Some(lent) = &self.lent {
            return lent.features();
        }
        let dense = self.dense.iter().map(|values| match values {
            Values::F32(array) => ghist::Column::new(array.values()),
            Values::F64(array) => ghist::Column::new(array.values()),
            Values::I32(array) => ghist::Column::new(array.values()),
        });
        Features::new(self.rows, dense.collect(), self.sparse.as_ref().map(CsrBuf::view))
            .expect("a table's columns are equally long, and within the limit on rows")
    }
}

fn encode(column: &Column, kind: &Kind) -> Result<(Values, Option<Warning>)> {
    if let Some(list @ (Categories::Text(_) | Categories::Integer(_))) = kind.categories() {
        let (codes, warning) = codes::read(column, list)?;
        return Ok((Values::F32(codes.into()), warning));
    }
    if *kind == Kind::Number
        && let Some(values) = unconverted(column)
    {
        return Ok((values, None));
    }
    let (values, warning) = numbers::read(column, kind)?;
    let fits = |&value: &f64| f64::from(value as f32) == value || value.is_nan();
    if values.iter().all(fits) {
        let narrow = values.iter().map(|&value| value as f32);
        return Ok((Values::F32(Float32Array::from_iter_values(narrow)), warning));
    }
    Ok((Values::F64(values.into()), warning))
}

/// The column's own memory, if a view can read it as it is.
fn unconverted(column: &Column) -> Option<Values> {
    let [array] = &column.chunks[..] else { return None };
    match array.data_type() {
        _ if array.null_count() > 0 => None,
        DataType::Float32 => Some(Values::F32(array.as_primitive().clone())),
        DataType::Float64 => Some(Values::F64(array.as_primitive().clone())),
        DataType::Int32 => Some(Values::I32(array.as_primitive().clone())),
        _ => None,
    }
}
