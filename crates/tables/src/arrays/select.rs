//! Some of the rows of an array.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type, UInt8Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, StructArray, make_array};
use arrow_buffer::BooleanBuffer;
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType};

/// These runs of rows, one after the other. `rows` is their total length.
pub(crate) fn select(
    array: &dyn Array,
    runs: impl Iterator<Item = Range<usize>>,
    rows: usize,
) -> Result<ArrayRef, ArrowError> {
    let data = array.to_data();
    let mut selected = MutableArrayData::try_new(vec![&data], false, rows)?;
    for run in runs {
        selected.try_extend(0, run.start, run.end)?;
    }
    Ok(make_array(selected.freeze()))
}

/// The rows that `keep` marks.
pub(crate) fn filter(array: &ArrayRef, keep: &BooleanBuffer) -> Result<ArrayRef, ArrowError> {
    let rows = keep.count_set_bits();
    match array.data_type() {
        _ if rows == array.len() => Ok(array.clone()),
        // A random share has short runs, and a plain loop over numbers beats a call for each run.
        DataType::Float32 => Ok(filter_numbers::<Float32Type>(array, keep, rows)),
        DataType::Float64 => Ok(filter_numbers::<Float64Type>(array, keep, rows)),
        DataType::Int32 => Ok(filter_numbers::<Int32Type>(array, keep, rows)),
        DataType::Int64 => Ok(filter_numbers::<Int64Type>(array, keep, rows)),
        DataType::UInt8 => Ok(filter_numbers::<UInt8Type>(array, keep, rows)),
        DataType::Struct(fields) if array.nulls().is_none() => {
            let columns = array.as_struct().columns().iter().map(|column| filter(column, keep));
            let columns = columns.collect::<Result<_, _>>()?;
            Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, rows)?))
        }
        _ => select(array, keep.set_slices().map(|(start, end)| start..end), rows),
    }
}

fn filter_numbers<T: ArrowPrimitiveType>(
    array: &dyn Array,
    keep: &BooleanBuffer,
    rows: usize,
) -> ArrayRef {
    let all = array.as_primitive::<T>().values();
    let mut values = Vec::with_capacity(rows);
    values.extend(keep.set_indices().map(|row| all[row]));
    let nulls = array.nulls().map(|all| keep.set_indices().map(|row| all.is_valid(row)).collect());
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
}
