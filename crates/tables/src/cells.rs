//! What the values of every Arrow type mean to a learner, so that each rule is written once.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Int8Type, Int16Type, Int32Type, UInt8Type, UInt16Type, UInt32Type,
};
use arrow_array::{Array, Float64Array, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use messages::{Message, Opt, message};

use crate::arrays::{Value, Values, per_second};
use crate::error::NOT_UTF8;
use crate::numerals::Numerals;
use crate::parse::number::whole;
use crate::parse::time::Moment;

/// One value. A float is not NaN.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cell<'a> {
    Null,
    Text(&'a str),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Time(Moment),
}

impl<'a> Cell<'a> {
    /// The value without padding. Text that is nothing else becomes null.
    #[inline]
    pub fn trimmed(self) -> Self {
        match self {
            Self::Text(text) => match text.trim() {
                "" => Self::Null,
                text => Self::Text(text),
            },
            other => other,
        }
    }

    /// The value as a CSV file would spell it. `buffer` saves an allocation per cell.
    pub fn spell<'b>(self, buffer: &'b mut String) -> &'b str
    where
        'a: 'b,
    {
        buffer.clear();
        let written = match self {
            Self::Null => Ok(()),
            Self::Text(text) => return text,
            Self::Integer(value) => write!(buffer, "{value}"),
            // Adding zero turns -0 into 0.
            Self::Float(value) if value.fract() == 0.0 => write!(buffer, "{:.0}", value + 0.0),
            Self::Float(value) => write!(buffer, "{value}"),
            Self::Boolean(value) => write!(buffer, "{value}"),
            Self::Time(value) => write!(buffer, "{value}"),
        };
        written.expect("writing to a string cannot fail");
        buffer
    }

    pub fn quoted(self) -> String {
        crate::error::quote(self.spell(&mut String::new()))
    }
}

/// What went wrong, and in which row of the array if it concerns one.
pub(crate) type CellError = (Option<usize>, Message);

/// Calls `each` with every row's position and value, padding and all, until it fails.
pub(crate) fn visit(
    array: &dyn Array,
    each: &mut impl FnMut(usize, Cell<'_>) -> Result<(), Message>,
) -> Result<(), CellError> {
    macro_rules! cells {
        ($values:expr, $cell:expr) => {
            $values.iter().enumerate().try_for_each(|(row, value)| {
                each(row, value.map_or(Cell::Null, $cell)).map_err(|message| (Some(row), message))
            })
        };
    }
    let spelled = Numerals::of(array).map(Numerals::text);
    let array = spelled.as_deref().unwrap_or(array);
    // Every caller compiles these loops anew, so only the commonest types have their own.
    if let Some(texts) = array.as_string_opt::<i32>() {
        cells!(texts, Cell::Text)
    } else if let Some(floats) = floats(array) {
        cells!(floats, float)
    } else if let Some(integers) = integers(array) {
        cells!(integers, |value| Cell::Integer(value.into()))
    } else {
        visit_values(array, each)
    }
}

fn visit_values(
    array: &dyn Array,
    each: &mut dyn FnMut(usize, Cell<'_>) -> Result<(), Message>,
) -> Result<(), CellError> {
    check_type(array.data_type())?;
    let mut buffer = String::new();
    Values::of(array).iter().enumerate().try_for_each(|(row, value)| {
        let cell = cell(value, &mut buffer);
        cell.and_then(|cell| each(row, cell)).map_err(|message| (Some(row), message))
    })
}

fn check_type(data_type: &DataType) -> Result<(), CellError> {
    use DataType::*;
    match data_type {
        Dictionary(_, values) => check_type(values),
        Null | Boolean | Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => Ok(()),
        plain if plain.is_primitive() && !matches!(plain, Interval(_)) => Ok(()),
        other => Err((None, message!("values of type {other} cannot be used; pass {}", Opt::Drop))),
    }
}

#[inline]
fn cell<'a>(value: Value<'a>, buffer: &mut String) -> Result<Cell<'a>, Message> {
    let moment = |ticks, unit, is_zoned| Moment::from_ticks(ticks, per_second(unit), is_zoned);
    Ok(match value {
        Value::Null => Cell::Null,
        Value::Text(text) => Cell::Text(text),
        Value::Bytes(bytes) => Cell::Text(str::from_utf8(bytes).map_err(|_| NOT_UTF8)?),
        Value::Boolean(value) => Cell::Boolean(value),
        Value::Integer(value) => Cell::Integer(value),
        Value::Single(value) => float(value.into()),
        Value::Double(value) => float(value),
        // Going through text rounds once, and so gives what the same digits give in a CSV file.
        Value::Decimal { .. } => {
            value.print(buffer)?;
            match whole(buffer) {
                Some(value) => Cell::Integer(value),
                None => float(buffer.parse().map_err(|error| message!("{error}"))?),
            }
        }
        Value::Date(days) => Cell::Time(moment(i64::from(days) * 86_400, TimeUnit::Second, false)),
        Value::Timestamp { ticks, unit, is_zoned } => Cell::Time(moment(ticks, unit, is_zoned)),
        Value::TimeOfDay(ticks, unit) => Cell::Time(moment(ticks, unit, false)),
        Value::Duration(ticks, unit) => Cell::Float(moment(ticks, unit, false).seconds()),
        Value::Other(..) => unreachable!("check_type refuses these"),
    })
}

#[inline]
fn float(value: f64) -> Cell<'static> {
    if value.is_nan() { Cell::Null } else { Cell::Float(value) }
}

fn floats(array: &dyn Array) -> Option<Float64Array> {
    Some(match array.data_type() {
        DataType::Float32 => array.as_primitive::<Float32Type>().unary(f64::from),
        DataType::Float64 => array.as_primitive().clone(),
        _ => return None,
    })
}

fn integers(array: &dyn Array) -> Option<Int64Array> {
    Some(match array.data_type() {
        DataType::Int8 => array.as_primitive::<Int8Type>().unary(i64::from),
        DataType::Int16 => array.as_primitive::<Int16Type>().unary(i64::from),
        DataType::Int32 => array.as_primitive::<Int32Type>().unary(i64::from),
        DataType::Int64 => array.as_primitive().clone(),
        DataType::UInt8 => array.as_primitive::<UInt8Type>().unary(i64::from),
        DataType::UInt16 => array.as_primitive::<UInt16Type>().unary(i64::from),
        DataType::UInt32 => array.as_primitive::<UInt32Type>().unary(i64::from),
        _ => return None,
    })
}
