//! Columns, matrices and tables from Python's arrays.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::types::{self, Int32Type};
use arrow_array::{ArrayRef, BooleanArray, DictionaryArray, Int32Array, NullArray};
use arrow_array::{LargeBinaryArray, PrimitiveArray, RecordBatchReader, new_empty_array};
use arrow_buffer::NullBuffer;
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyDict, PyList, PyString};
use tallyboost::ghist::Features;
use tallyboost::tables::{Content, Matrix};
use tallyboost::{Dataset, Files, ReadOptions};

use crate::borrow::{Borrowed, buffer, stream};
use crate::errors::{DataError, ParameterError, raise};
use crate::{objects, reading, worker};

/// Returns `$body` for the first of the number types that `$array` is an array of.
macro_rules! by_type {
    ($array:ident => $body:expr) => {
        by_type!($array => $body; f32 Float32Type, f64 Float64Type, i8 Int8Type, i16 Int16Type,
            i32 Int32Type, i64 Int64Type, u8 UInt8Type, u16 UInt16Type, u32 UInt32Type, u64 UInt64Type)
    };
    ($array:ident => $body:expr; $($type:ident $arrow:ident),*) => {{
        $(if let Ok($array) = $array.cast::<PyArrayDyn<$type>>() {
            return $body(std::marker::PhantomData::<types::$arrow>, $array);
        })*
        Err(PyTypeError::new_err("this is not an array of numbers"))
    }};
}

fn nulls(missing: Option<PyReadonlyArray1<'_, bool>>) -> Option<NullBuffer> {
    missing.map(|missing| missing.as_array().iter().map(|&missing| !missing).collect())
}

fn invalid(error: impl ToString) -> PyErr {
    DataError::new_err(error.to_string())
}

/// One column, in Arrow chunks.
#[pyclass(name = "Column", frozen, module = "tallyboost._core")]
pub struct PyColumn(Vec<ArrayRef>);

impl PyColumn {
    pub fn only_chunk(&self) -> Option<ArrayRef> {
        let [chunk] = &self.0[..] else { return None };
        Some(Arc::clone(chunk))
    }

    fn primitive<T: types::ArrowPrimitiveType<Native: numpy::Element>>(
        _: std::marker::PhantomData<T>,
        values: &Bound<'_, PyArrayDyn<T::Native>>,
        nulls: Option<NullBuffer>,
    ) -> PyResult<Self> {
        let array = PrimitiveArray::<T>::try_new(buffer(values)?, nulls).map_err(invalid)?;
        Ok(Self(vec![Arc::new(array)]))
    }
}

#[pymethods]
impl PyColumn {
    /// Numbers or booleans. It borrows the numbers.
    #[staticmethod]
    fn numbers(
        values: &Bound<'_, PyAny>,
        missing: Option<PyReadonlyArray1<'_, bool>>,
    ) -> PyResult<Self> {
        let nulls = nulls(missing);
        if let Ok(flags) = values.extract::<PyReadonlyArray1<'_, bool>>() {
            let flags = flags.as_array().iter().copied().collect();
            return Ok(Self(vec![Arc::new(BooleanArray::new(flags, nulls))]));
        }
        by_type!(values => |arrow, values| Self::primitive(arrow, values, nulls))
    }

    /// Ticks since 1970, or lengths of time, in one of NumPy's units. With a `zone`, which is
    /// a name or an offset, the ticks are in UTC.
    #[staticmethod]
    fn times(
        ticks: &Bound<'_, PyArrayDyn<i64>>,
        missing: Option<PyReadonlyArray1<'_, bool>>,
        unit: &str,
        are_lengths: bool,
        zone: Option<&str>,
    ) -> PyResult<Self> {
        macro_rules! column {
            ($type:ident $(, $zone:expr)?) => {{
                let array = PrimitiveArray::<types::$type>::try_new(buffer(ticks)?, nulls(missing));
                Ok(Self(vec![Arc::new(array.map_err(invalid)?$(.with_timezone_opt($zone))?)]))
            }};
        }
        match (unit, are_lengths) {
            ("s", false) => column!(TimestampSecondType, zone),
            ("ms", false) => column!(TimestampMillisecondType, zone),
            ("us", false) => column!(TimestampMicrosecondType, zone),
            ("ns", false) => column!(TimestampNanosecondType, zone),
            ("s", true) => column!(DurationSecondType),
            ("ms", true) => column!(DurationMillisecondType),
            ("us", true) => column!(DurationMicrosecondType),
            ("ns", true) => column!(DurationNanosecondType),
            _ => Err(invalid(format_args!("times in the unit {unit} cannot be used"))),
        }
    }

    /// A list of Python's objects, which must all be text, all numbers or all times.
    #[staticmethod]
    fn objects(name: &Bound<'_, PyString>, values: &Bound<'_, PyList>) -> PyResult<Self> {
        Ok(Self(vec![objects::column(name, values)?]))
    }

    /// A column of nulls.
    #[staticmethod]
    fn nulls(rows: usize) -> Self {
        Self(vec![Arc::new(NullArray::new(rows))])
    }

    /// Values that are not text, by the text that stands for them. Bytes keep them apart from real text.
    #[staticmethod]
    fn spelled(values: Vec<Option<PyBackedStr>>) -> Self {
        let array: LargeBinaryArray = values.iter().map(Option::as_deref).collect();
        Self(vec![Arc::new(array)])
    }

    /// The categories that `codes` pick from this column's values. A negative code is missing.
    fn pick(&self, codes: PyReadonlyArray1<'_, i32>) -> PyResult<Self> {
        let [values] = &self.0[..] else { return Err(invalid("categories need one chunk")) };
        let keys: Int32Array =
            codes.as_array().iter().map(|&code| (code >= 0).then_some(code)).collect();
        let array = DictionaryArray::<Int32Type>::try_new(keys, Arc::clone(values));
        Ok(Self(vec![Arc::new(array.map_err(invalid)?)]))
    }

    /// The named columns of an object with `__arrow_c_stream__`, borrowed.
    #[staticmethod]
    fn all_of(source: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Self)>> {
        let reader = stream(source)?;
        let schema = reader.schema();
        let batches: Vec<_> = reader.collect::<Result<_, _>>().map_err(invalid)?;
        let columns = schema.fields().iter().enumerate().map(|(i, field)| {
            let mut chunks: Vec<_> = batches.iter().map(|batch| batch.column(i).clone()).collect();
            if chunks.is_empty() {
                chunks.push(new_empty_array(field.data_type()));
            }
            let chunks = chunks.iter().map(|chunk| tallyboost::tables::plain_values(field, chunk));
            Ok((field.name().clone(), Self(chunks.collect::<Result<_, _>>().map_err(invalid)?)))
        });
        columns.collect()
    }
}

/// A borrowed matrix of features.
#[pyclass(name = "Matrix", frozen, module = "tallyboost._core")]
pub struct PyMatrix(Arc<dyn Matrix>);

#[derive(Debug)]
struct Named(Arc<dyn Matrix>, Vec<String>);

impl Matrix for Named {
    fn features(&self) -> Features<'_> {
        self.0.features()
    }

    fn names(&self) -> Option<&[String]> {
        Some(&self.1)
    }
}

impl PyMatrix {
    pub fn features(&self) -> Features<'_> {
        self.0.features()
    }

    fn checked(matrix: Borrowed) -> PyResult<Self> {
        tallyboost::Table::check_width("the matrix", &matrix.features()).map_err(raise)?;
        Ok(Self(Arc::new(matrix)))
    }
}

#[pymethods]
impl PyMatrix {
    #[staticmethod]
    fn dense(values: &Bound<'_, PyAny>) -> PyResult<Self> {
        by_type!(values => |_, values| Self::checked(Borrowed::dense(values)?.map_err(raise)?))
    }

    #[staticmethod]
    fn sparse(
        offsets: &Bound<'_, PyArrayDyn<usize>>,
        indices: &Bound<'_, PyArrayDyn<u32>>,
        values: &Bound<'_, PyAny>,
        width: usize,
    ) -> PyResult<Self> {
        by_type!(values => |_, values| {
            Self::checked(Borrowed::sparse(offsets, indices, values, width)?.map_err(raise)?)
        })
    }

    /// The same matrix, with a name for each feature.
    fn named(&self, names: Vec<String>) -> PyResult<Self> {
        match names.len() == self.features().width() {
            true => Ok(Self(Arc::new(Named(Arc::clone(&self.0), names)))),
            false => Err(invalid("the matrix needs one name for each feature")),
        }
    }
}

/// A table, which keeps its bins from one job to the next.
#[pyclass(name = "Table", frozen, module = "tallyboost._core")]
pub struct PyTable(pub Arc<Dataset>);

#[pymethods]
impl PyTable {
    /// `others` are labels, weights and the like that came apart from the features. No value of
    /// theirs is missing because the features spell it so.
    #[new]
    #[pyo3(signature = (name, columns, matrix, others = Vec::new(), reading = None))]
    fn new(
        name: &str,
        columns: Vec<(String, PyRef<'_, PyColumn>)>,
        matrix: Option<PyRef<'_, PyMatrix>>,
        others: Vec<(String, PyRef<'_, PyColumn>)>,
        reading: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let options = reading.map(reading::options).transpose()?.unwrap_or_default();
        let table = |columns: Vec<(String, PyRef<'_, PyColumn>)>, matrix, options: &ReadOptions| {
            let columns = columns.into_iter().map(|(name, column)| (name, column.0.clone()));
            tallyboost::Table::from_columns(name, columns.collect(), matrix, options).map_err(raise)
        };
        let matrix = matrix.map(|matrix| Arc::clone(&matrix.0));
        let table = match options.missing.is_empty() {
            true => table(columns.into_iter().chain(others).collect(), matrix, &options)?,
            false => {
                let mut plain = options.clone();
                plain.missing.clear();
                table(columns, matrix, &options)?
                    .beside(table(others, None, &plain)?)
                    .map_err(raise)?
            }
        };
        Ok(Self(Arc::new(Dataset::new(table))))
    }

    /// Reads a file or a folder. `to_score` keeps its empty rows, so that results line up with it.
    #[staticmethod]
    fn read(
        py: Python<'_>,
        path: PathBuf,
        reading: &Bound<'_, PyDict>,
        to_score: bool,
        threads: usize,
    ) -> PyResult<Self> {
        if path.as_os_str() == "-" {
            return Err(ParameterError::new_err("only the command reads standard input"));
        }
        let mut options = reading::options(reading)?;
        options.keep_empty_rows = to_score;
        let table = worker::run(py, threads, move |_| {
            tallyboost::require_room_for(&path, &options)?;
            Ok(tallyboost::Table::read(path, &options)?)
        })?;
        Ok(Self(Arc::new(Dataset::new(table))))
    }

    /// The first rows of a file or a folder, for their columns' names.
    #[staticmethod]
    fn head(py: Python<'_>, path: PathBuf, reading: &Bound<'_, PyDict>) -> PyResult<Self> {
        let options = reading::options(reading)?;
        let table = worker::run(py, 1, move |_| {
            let mut batches = Files::new(path, &options)?.reader()?.batches(1);
            Ok(batches.next().expect("there is always a first batch")?)
        })?;
        Ok(Self(Arc::new(Dataset::new(table))))
    }

    /// These rows, with the columns of another table too.
    fn beside(&self, other: &Self) -> PyResult<Self> {
        let both = self.0.table().clone().beside(other.0.table().clone()).map_err(raise)?;
        Ok(Self(Arc::new(Dataset::new(both))))
    }

    /// A column as an array of numbers, or else as a list of texts.
    fn values<'py>(&self, py: Python<'py>, column: String) -> PyResult<Bound<'py, PyAny>> {
        let table = self.0.table().clone();
        let values = worker::run(py, 1, move |_| {
            let column = table.column(&column)?;
            Ok(if column.content()? == Content::Text {
                Err(column.text()?)
            } else {
                Ok(column.numbers()?)
            })
        })?;
        values.map_or_else(
            |texts| texts.into_pyobject(py),
            |all| Ok(PyArray1::from_vec(py, all).into_any()),
        )
    }

    /// The class that training would give each value of a column.
    fn classes(&self, py: Python<'_>, column: String) -> PyResult<Vec<u32>> {
        let table = self.0.table().clone();
        worker::run(py, 1, move |_| Ok(table.column(&column)?.classes()?.codes))
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.table().rows()
    }

    /// Those of the columns that are no row index.
    #[getter]
    fn names(&self) -> Vec<&str> {
        let columns = self.0.table().columns().iter();
        columns.filter(|column| !column.is_aside()).map(|column| column.name()).collect()
    }
}
