//! One view of the values of every Arrow type, so that each rule is written once.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use messages::{Message, Opt, message};

use crate::error::NOT_UTF8;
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
pub(crate) type Fault = (Option<usize>, Message);

/// Calls `each` with every row's position and value, padding and all, until it fails.
pub(crate) fn visit(
    array: &dyn Array,
    each: &mut impl FnMut(usize, Cell<'_>) -> Result<(), Message>,
) -> Result<(), Fault> {
    use DataType::*;
    macro_rules! cells {
        ($values:expr, $cell:expr) => {
            $values.iter().enumerate().try_for_each(|(row, value)| {
                let cell = value.map_or(Ok(Cell::Null), $cell);
                cell.and_then(|cell| each(row, cell)).map_err(|message| (Some(row), message))
            })
        };
    }
    let float = |value: f64| if value.is_nan() { Cell::Null } else { Cell::Float(value) };
    match array.data_type() {
        Utf8 => cells!(array.as_string::<i32>(), |text| Ok(Cell::Text(text))),
        Binary => cells!(array.as_binary::<i32>(), |bytes| {
            str::from_utf8(bytes).map(Cell::Text).map_err(|_| NOT_UTF8.into())
        }),
        Boolean => cells!(array.as_boolean(), |value| Ok(Cell::Boolean(value))),
        Int64 => cells!(array.as_primitive::<Int64Type>(), |v| Ok(Cell::Integer(v.into()))),
        UInt64 => cells!(array.as_primitive::<UInt64Type>(), |v| Ok(Cell::Integer(v.into()))),
        Float64 => cells!(array.as_primitive::<Float64Type>(), |value| Ok(float(value))),

        LargeUtf8 | Utf8View | Null => visit(&cast(array, &Utf8)?, each),
        LargeBinary | BinaryView => visit(&cast(array, &Binary)?, each),
        Float16 | Float32 => visit(&cast(array, &Float64)?, each),
        integer if integer.is_integer() => visit(&cast(array, &Int64)?, each),
        Dictionary(_, values) => visit(&cast(array, values)?, each),

        // Going through text rounds once, and so gives what the same digits give in a CSV file.
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
            cells!(cast(array, &Utf8)?.as_string::<i32>(), |text| match whole(text) {
                Some(value) => Ok(Cell::Integer(value)),
                None => text.parse().map(float).map_err(|error| message!("{error}")),
            })
        }
        Duration(unit) => cells!(ticks(array)?.as_primitive::<Int64Type>(), |ticks| {
            Ok(Cell::Float(Moment::from_ticks(ticks, per_second(unit), false).seconds()))
        }),
        time @ (Date32 | Date64 | Timestamp(..) | Time32(_) | Time64(_)) => {
            let (scale, per_second) = match time {
                Timestamp(unit, _) | Time32(unit) | Time64(unit) => (1, per_second(unit)),
                Date32 => (86_400, 1),
                _ => (1, 1000),
            };
            let is_zoned = matches!(time, Timestamp(_, Some(_)));
            cells!(ticks(array)?.as_primitive::<Int64Type>(), |ticks| {
                Ok(Cell::Time(Moment::from_ticks(ticks * scale, per_second, is_zoned)))
            })
        }
        other => Err((None, message!("values of type {other} cannot be used; pass {}", Opt::Drop))),
    }
}

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, Fault> {
    arrow_cast::cast(array, to).map_err(|error| (None, message!("{error}")))
}

/// The integers behind a temporal array.
fn ticks(array: &dyn Array) -> Result<ArrayRef, Fault> {
    match array.data_type().primitive_width() {
        Some(4) => cast(&cast(array, &DataType::Int32)?, &DataType::Int64),
        _ => cast(array, &DataType::Int64),
    }
}

fn per_second(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
