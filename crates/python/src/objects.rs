//! Python's objects as values, one at a time or as a column.
//!
//! The usual types are read here. `_scalars.plain` turns the others into those, or into a tagged pair.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::types::{self, ArrowPrimitiveType};
use arrow_array::{ArrayRef, BooleanArray, LargeBinaryArray, LargeStringArray, PrimitiveArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple, PyType};
use tallyboost::tables::RowValue;

use crate::errors::DataError;

const SCALARS: &str = "tallyboost._scalars";

/// What an object stands for. Times are in nanoseconds.
pub enum Object {
    /// `None`, NaN, or a library's own mark.
    Missing,
    Text(PyBackedStr),
    Bytes(PyBackedStr),
    Boolean(bool),
    Integer(i128),
    /// An integer past 64 bits.
    Huge(f64),
    Single(f32),
    Double(f64),
    Local(i128),
    /// Since 1970 began in UTC.
    Zoned(i128),
    Length(i128),
    /// No scalar, or one that no column holds.
    Other,
}

impl Object {
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(object) = Self::usual(value)? {
            return Ok(object);
        }
        let plain = PLAIN.import(value.py(), SCALARS, "plain")?.call1((value,))?;
        let Ok(pair) = plain.cast_exact::<PyTuple>() else {
            return Ok(Self::usual(&plain)?.unwrap_or(Self::Other));
        };
        let (tag, content): (PyBackedStr, Bound<'_, PyAny>) = pair.extract()?;
        Ok(match &*tag {
            "bytes" => Self::Bytes(content.extract()?),
            "local" => Self::Local(content.extract()?),
            "zoned" => Self::Zoned(content.extract()?),
            "length" => Self::Length(content.extract()?),
            _ => Self::Other,
        })
    }

    fn usual(value: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        static FLOAT32: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static INT64: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let is = |cell: &PyOnceLock<Py<PyType>>, name| {
            cell.import(value.py(), "numpy", name).map(|class| value.is_exact_instance(class))
        };
        Ok(Some(if let Ok(float) = value.cast::<PyFloat>() {
            Some(float.value()).filter(|it| !it.is_nan()).map_or(Self::Missing, Self::Double)
        } else if value.is_instance_of::<PyString>() {
            Self::Text(value.extract()?)
        } else if value.is_none() {
            Self::Missing
        } else if let Ok(flag) = value.cast::<PyBool>() {
            Self::Boolean(flag.is_true())
        } else if value.is_instance_of::<PyInt>() || is(&INT64, "int64")? {
            let signed = value.extract::<i64>().map(i128::from);
            match signed.or_else(|_| value.extract::<u64>().map(i128::from)) {
                Ok(integer) => Self::Integer(integer),
                Err(_) => Self::Huge(value.extract().unwrap_or(f64::NAN)),
            }
        } else if is(&FLOAT32, "float32")? {
            let single: f32 = value.extract()?;
            if single.is_nan() { Self::Missing } else { Self::Single(single) }
        } else {
            return Ok(None);
        }))
    }

    /// The value, unless a column of it would be an error.
    pub fn row_value(&self) -> Option<RowValue<'_>> {
        Some(match *self {
            Self::Missing => RowValue::Missing,
            Self::Text(ref text) | Self::Bytes(ref text) => RowValue::Text(text),
            Self::Boolean(value) => RowValue::Boolean(value),
            Self::Integer(value) => RowValue::Integer(value),
            Self::Single(value) => RowValue::Single(value),
            Self::Double(value) => RowValue::Double(value),
            Self::Local(_) | Self::Zoned(_) | Self::Length(_) => {
                // A model reads the instant, whatever its zone.
                let zone = matches!(self, Self::Zoned(_)).then_some("UTC");
                RowValue::Array(times(std::slice::from_ref(self), zone)?)
            }
            Self::Huge(_) | Self::Other => return None,
        })
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Bytes(text) => Some(text),
            _ => None,
        }
    }

    fn integer(&self) -> Option<i128> {
        match *self {
            Self::Boolean(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            _ => None,
        }
    }

    fn float(&self) -> Option<f64> {
        match *self {
            Self::Double(value) => Some(value),
            Self::Single(value) => Some(value.into()),
            Self::Huge(value) => Some(value).filter(|value| !value.is_nan()),
            _ => self.integer().map(|value| value as f64),
        }
    }

    fn nanoseconds(&self) -> Option<i128> {
        match *self {
            Self::Local(nanos) | Self::Zoned(nanos) | Self::Length(nanos) => Some(nanos),
            _ => None,
        }
    }
}

/// The objects in the one type that holds them all. Without any value, that is text.
pub fn column(name: &Bound<'_, PyString>, values: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    use Object::*;
    let objects = values.try_iter()?.map(|value| Object::of(&value?));
    let objects = objects.collect::<PyResult<Vec<_>>>()?;
    macro_rules! all_are {
        ($kinds:pat) => {
            objects.iter().all(|object| matches!(object, Missing | $kinds))
        };
    }
    let (array, fault): (Option<ArrayRef>, _) = if all_are!(Text(_)) {
        return Ok(Arc::new(objects.iter().map(Object::text).collect::<LargeStringArray>()));
    } else if all_are!(Bytes(_)) {
        return Ok(Arc::new(objects.iter().map(Object::text).collect::<LargeBinaryArray>()));
    } else if all_are!(Boolean(_)) {
        let flags = objects.iter().map(|object| Some(object.integer()? != 0));
        return Ok(Arc::new(flags.collect::<BooleanArray>()));
    } else if all_are!(Boolean(_) | Integer(_) | Huge(_)) {
        let signed = typed::<types::Int64Type>(&objects, |it| it.integer()?.try_into().ok());
        let unsigned = || typed::<types::UInt64Type>(&objects, |it| it.integer()?.try_into().ok());
        let fault = "has integers past 64 bits; convert it to floats or to text";
        (signed.map(shared).or_else(|| unsigned().map(shared)), fault)
    } else if all_are!(Boolean(_) | Integer(_) | Huge(_) | Single(_) | Double(_)) {
        let floats = match all_are!(Single(_)) {
            true => {
                typed::<types::Float32Type>(&objects, |it| Some(it.float()? as f32)).map(shared)
            }
            false => typed::<types::Float64Type>(&objects, Object::float).map(shared),
        };
        (floats, "has an integer beyond the range of a 64-bit float")
    } else if all_are!(Local(_)) || all_are!(Length(_)) {
        (times(&objects, None), "has a time that is out of range")
    } else if all_are!(Zoned(_)) {
        let zone = values.py().import(SCALARS)?.call_method1("zone_of", (values,))?;
        (times(&objects, Some(zone.extract()?)), "has a time that is out of range")
    } else if all_are!(Local(_) | Zoned(_)) {
        (None, "has times with and without a zone; give them all one")
    } else {
        return Err(mixed(name, values, &objects)?);
    };
    array.ok_or_else(|| DataError::new_err(format!("column {name:?} {fault}")))
}

fn mixed(
    name: &Bound<'_, PyString>,
    values: &Bound<'_, PyAny>,
    objects: &[Object],
) -> PyResult<PyErr> {
    let mut found = BTreeSet::new();
    for (value, object) in values.try_iter()?.zip(objects) {
        if !matches!(object, Object::Missing) {
            found.insert(value?.get_type().name()?.to_string());
        }
    }
    Ok(PyTypeError::new_err(format!(
        "column {name:?} holds values of the types {}; the argument must be a string in every row, \
         a number in every row, or a date in every row",
        Vec::from_iter(found).join(", ")
    )))
}

/// An array of what `convert` gives, if it takes every object that is not missing.
fn typed<T: ArrowPrimitiveType>(
    objects: &[Object],
    convert: impl Fn(&Object) -> Option<T::Native>,
) -> Option<PrimitiveArray<T>> {
    let value = |object: &Object| match object {
        Object::Missing => Some(None),
        present => convert(present).map(Some),
    };
    objects.iter().map(value).collect::<Option<Vec<_>>>().map(PrimitiveArray::from_iter)
}

fn shared<T: ArrowPrimitiveType>(array: PrimitiveArray<T>) -> ArrayRef {
    Arc::new(array)
}

/// Moments or lengths of time, in the finest unit that reaches them all.
fn times(objects: &[Object], zone: Option<&str>) -> Option<ArrayRef> {
    let are_lengths = objects.iter().any(|object| matches!(object, Object::Length(_)));
    macro_rules! in_unit {
        ($nanos:expr, $moment:ident, $length:ident) => {{
            let ticks = |object: &Object| object.nanoseconds()?.div_euclid($nanos).try_into().ok();
            match are_lengths {
                true => typed::<types::$length>(objects, ticks).map(shared),
                false => typed::<types::$moment>(objects, ticks)
                    .map(|moments| shared(moments.with_timezone_opt(zone))),
            }
        }};
    }
    in_unit!(1, TimestampNanosecondType, DurationNanosecondType)
        .or_else(|| in_unit!(1_000, TimestampMicrosecondType, DurationMicrosecondType))
        .or_else(|| in_unit!(1_000_000_000, TimestampSecondType, DurationSecondType))
}
