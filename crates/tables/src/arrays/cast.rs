//! An array in another type: for files of one table that differ, and for a partition's text.

use std::borrow::Cow;
use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BinaryViewArray, BooleanArray, Int64Array,
    LargeBinaryArray, LargeStringArray, PrimitiveArray, StringArray, StringViewArray, make_array,
    new_null_array,
};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use super::{Value, Values, per_second, select};
use crate::error::quote;

type Result<T> = std::result::Result<T, ArrowError>;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// Converts an array. Floats round, and times lose the digits that a coarser unit lacks. Any other
/// value that does not fit is an error. A time without a zone is taken as UTC.
pub(crate) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    match (array.data_type(), to) {
        (from, to) if from == to => return Ok(array.clone()),
        (_, Dictionary(keys, values)) => return dictionary(array, keys, values),
        _ if array.logical_null_count() == array.len() => {
            return Ok(new_null_array(to, array.len()));
        }
        (Timestamp(from, _), Timestamp(unit, _)) if from == unit => return retyped(array, to),
        _ => {}
    }
    let cast = Cast { values: Values::of(array), to };
    match *to {
        Utf8 => cast.collect::<StringArray, _>(within_2_gib(text)),
        LargeUtf8 => cast.collect::<LargeStringArray, _>(text),
        Utf8View => cast.collect::<StringViewArray, _>(text),
        Binary => cast.collect::<BinaryArray, _>(within_2_gib(bytes)),
        LargeBinary => cast.collect::<LargeBinaryArray, _>(bytes),
        BinaryView => cast.collect::<BinaryViewArray, _>(bytes),
        Boolean => cast.collect::<BooleanArray, _>(boolean),

        Int8 => cast.counts::<Int8Type>(integer),
        Int16 => cast.counts::<Int16Type>(integer),
        Int32 => cast.counts::<Int32Type>(integer),
        Int64 => cast.counts::<Int64Type>(integer),
        UInt8 => cast.counts::<UInt8Type>(integer),
        UInt16 => cast.counts::<UInt16Type>(integer),
        UInt32 => cast.counts::<UInt32Type>(integer),
        UInt64 => cast.counts::<UInt64Type>(integer),
        Float16 => cast.primitives::<Float16Type>(|value| {
            double(value).map(<Float16Type as ArrowPrimitiveType>::Native::from_f64)
        }),
        Float32 => cast.primitives::<Float32Type>(|value| Some(double(value)? as f32)),
        Float64 => cast.primitives::<Float64Type>(double),
        Decimal32(precision, scale) => cast.decimals::<Decimal32Type>(precision, scale),
        Decimal64(precision, scale) => cast.decimals::<Decimal64Type>(precision, scale),
        Decimal128(precision, scale) => cast.decimals::<Decimal128Type>(precision, scale),
        Decimal256(precision, scale) => cast.decimals::<Decimal256Type>(precision, scale),

        Date32 => cast.counts::<Date32Type>(|value| Some(instant(value)?.div_euclid(DAY))),
        Date64 => cast.ticks::<Date64Type>(instant, Millisecond),
        Timestamp(Second, _) => cast.ticks::<TimestampSecondType>(instant, Second),
        Timestamp(Millisecond, _) => cast.ticks::<TimestampMillisecondType>(instant, Millisecond),
        Timestamp(Microsecond, _) => cast.ticks::<TimestampMicrosecondType>(instant, Microsecond),
        Timestamp(Nanosecond, _) => cast.ticks::<TimestampNanosecondType>(instant, Nanosecond),
        Time32(Second) => cast.ticks::<Time32SecondType>(time_of_day, Second),
        Time32(Millisecond) => cast.ticks::<Time32MillisecondType>(time_of_day, Millisecond),
        Time64(Microsecond) => cast.ticks::<Time64MicrosecondType>(time_of_day, Microsecond),
        Time64(Nanosecond) => cast.ticks::<Time64NanosecondType>(time_of_day, Nanosecond),
        Duration(Second) => cast.ticks::<DurationSecondType>(duration, Second),
        Duration(Millisecond) => cast.ticks::<DurationMillisecondType>(duration, Millisecond),
        Duration(Microsecond) => cast.ticks::<DurationMicrosecondType>(duration, Microsecond),
        Duration(Nanosecond) => cast.ticks::<DurationNanosecondType>(duration, Nanosecond),
        _ => Err(ArrowError::CastError(format!("{} cannot become {to}", array.data_type()))),
    }
}

struct Cast<'a> {
    values: Values<'a>,
    to: &'a DataType,
}

impl<'a> Cast<'a> {
    fn collect<A: Array + FromIterator<Option<T>> + 'static, T>(
        &self,
        mut convert: impl FnMut(Value<'a>) -> Option<T>,
    ) -> Result<ArrayRef> {
        let converted = self.values.iter().map(|value| match value {
            Value::Null => Ok(None),
            value => convert(value).map(Some).ok_or_else(|| self.refusal(value)),
        });
        Ok(Arc::new(converted.collect::<Result<A>>()?))
    }

    fn refusal(&self, value: Value<'_>) -> ArrowError {
        let value = text(value).map_or("a value".into(), |text| quote(&text));
        ArrowError::CastError(format!("{value} does not fit the type {}", self.to))
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        convert: impl Fn(Value<'a>) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        retyped(&self.collect::<PrimitiveArray<T>, _>(convert)?, self.to)
    }

    fn counts<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
        &self,
        count: impl Fn(Value<'a>) -> Option<i128>,
    ) -> Result<ArrayRef> {
        self.primitives::<T>(|value| count(value)?.try_into().ok())
    }

    fn ticks<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
        &self,
        nanos: fn(Value<'a>) -> Option<i128>,
        unit: TimeUnit,
    ) -> Result<ArrayRef> {
        self.counts::<T>(|value| Some(nanos(value)? / tick(unit)))
    }

    fn decimals<T: DecimalType<Native: std::str::FromStr>>(
        &self,
        precision: u8,
        scale: i8,
    ) -> Result<ArrayRef> {
        self.primitives::<T>(|value| {
            let digits = scaled(&text(value)?, scale)?.parse().ok()?;
            T::is_valid_decimal_precision(digits, precision).then_some(digits)
        })
    }
}

/// The same buffers under a type that differs in its zone, precision or scale.
fn retyped(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(to.clone()).build()?))
}

fn dictionary(array: &ArrayRef, key_type: &DataType, value_type: &DataType) -> Result<ArrayRef> {
    let (keys, values) = match array.as_any_dictionary_opt() {
        Some(own) => (make_array(own.keys().to_data()), own.values().clone()),
        None => distinct(array)?,
    };
    let (keys, values) = (cast(&keys, key_type)?, cast(&values, value_type)?);
    let to = DataType::Dictionary(key_type.clone().into(), value_type.clone().into());
    let data = keys.to_data().into_builder().data_type(to).add_child_data(values.to_data());
    Ok(make_array(data.build()?))
}

/// Each row's key, and the distinct values in the order of their first rows.
fn distinct(array: &ArrayRef) -> Result<(ArrayRef, ArrayRef)> {
    let (mut known, mut first_rows, mut keys) = (AHashMap::new(), Vec::new(), Vec::new());
    let mut spelling = String::new();
    for (row, value) in Values::of(array).iter().enumerate() {
        if let Value::Null = value {
            keys.push(None);
            continue;
        }
        value.print(&mut spelling).map_err(|why| ArrowError::CastError(why.into()))?;
        keys.push(Some(known.get(&spelling).copied().unwrap_or_else(|| {
            let key = first_rows.len() as i64;
            known.insert(spelling.clone(), key);
            first_rows.push(row);
            key
        })));
    }
    let values = select(array, first_rows.iter().map(|&row| row..row + 1), first_rows.len())?;
    Ok((Arc::new(Int64Array::from(keys)), values))
}

/// Refuses the value with which an array's 32-bit offsets would overflow.
fn within_2_gib<'a, T: std::ops::Deref<Target: AsRef<[u8]>>>(
    convert: fn(Value<'a>) -> Option<T>,
) -> impl FnMut(Value<'a>) -> Option<T> {
    let mut total = 0;
    move |value| {
        let converted = convert(value)?;
        total += (*converted).as_ref().len();
        i32::try_from(total).is_ok().then_some(converted)
    }
}

fn text(value: Value<'_>) -> Option<Cow<'_, str>> {
    match value {
        Value::Text(text) => Some(text.into()),
        Value::Bytes(bytes) => str::from_utf8(bytes).ok().map(Cow::from),
        other => {
            let mut text = String::new();
            other.print(&mut text).ok().map(|()| text.into())
        }
    }
}

fn bytes(value: Value<'_>) -> Option<&[u8]> {
    match value {
        Value::Text(text) => Some(text.as_bytes()),
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

fn boolean(value: Value<'_>) -> Option<bool> {
    match value {
        Value::Boolean(value) => Some(value),
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Some(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Some(false),
        other => integer(other).filter(|number| matches!(number, 0 | 1)).map(|number| number == 1),
    }
}

fn integer(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Integer(value) => Some(value),
        Value::Boolean(value) => Some(value.into()),
        Value::Single(value) => integer(Value::Double(value.into())),
        Value::Double(value) => (value.fract() == 0.0).then_some(value as i128),
        other => scaled(&text(other)?, 0)?.parse().ok(),
    }
}

fn double(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Double(value) => Some(value),
        Value::Single(value) => Some(value.into()),
        Value::Integer(value) => Some(value as f64),
        Value::Boolean(value) => Some(value.into()),
        other => text(other)?.parse().ok(),
    }
}

/// The digits of a number times ten to the `scale`, if that is whole. Java writes exponents.
fn scaled(number: &str, scale: i8) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let sign = if whole.starts_with('-') { "-" } else { "" };
    let digits = [whole.strip_prefix(['-', '+']).unwrap_or(whole), fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let shift = isize::from(exponent.parse::<i16>().ok()?) + isize::from(scale);
    let zeros = (digits.len() - significant.len()) as isize - fraction.len() as isize + shift;
    Some([sign, significant, &"0".repeat(zeros.try_into().ok()?)].concat())
}

/// The nanoseconds in a unit.
fn tick(unit: TimeUnit) -> i128 {
    SECOND / i128::from(per_second(unit))
}

/// Nanoseconds since 1970.
fn instant(value: Value<'_>) -> Option<i128> {
    match value {
        Value::Date(days) => Some(i128::from(days) * DAY),
        Value::Timestamp { ticks, unit, .. } => Some(i128::from(ticks) * tick(unit)),
        Value::Text(text) => {
            let text = text.replacen(' ', "T", 1);
            let time = (DateTime::parse_from_rfc3339(&text).map(|time| time.naive_utc()))
                .or_else(|_| text.parse::<NaiveDateTime>())
                .or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
            let time = time.ok()?.and_utc();
            Some(i128::from(time.timestamp()) * SECOND + i128::from(time.timestamp_subsec_nanos()))
        }
        _ => None,
    }
}

/// Nanoseconds since midnight.
fn time_of_day(value: Value<'_>) -> Option<i128> {
    let Value::TimeOfDay(ticks, unit) = value else { return None };
    Some(i128::from(ticks) * tick(unit))
}

/// In nanoseconds.
fn duration(value: Value<'_>) -> Option<i128> {
    let Value::Duration(ticks, unit) = value else { return None };
    Some(i128::from(ticks) * tick(unit))
}
