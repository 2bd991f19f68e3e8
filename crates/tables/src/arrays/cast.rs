//! An array in another type: for files of one table that differ, and for a partition's text.

use std::borrow::Cow;
use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Float16Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BinaryViewArray, BooleanArray, Int64Array,
    LargeBinaryArray, LargeStringArray, StringArray, StringViewArray, make_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use super::{Value, Values, per_second, select};
use crate::error::quote;

type Result<T> = std::result::Result<T, ArrowError>;
type Half = <Float16Type as ArrowPrimitiveType>::Native;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

/// Converts an array. Floats round, and times lose the digits that a coarser unit lacks. Any other
/// value that does not fit is an error. A time without a zone is taken as UTC.
pub(crate) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    match (array.data_type(), to) {
        (from, to) if from == to => return Ok(array.clone()),
        (_, Dictionary(keys, values)) => return dictionary(array, keys, values),
        _ if array.logical_null_count() == array.len() => {
            return Ok(new_null_array(to, array.len()));
        }
        (Timestamp(from, _), Timestamp(unit, _)) if from == unit => return retyped(array, to),
        _ => {}
    }
    let cast = Cast { array, values: Values::of(array), to };
    match *to {
        Utf8 => cast.collect::<StringArray, _>(within_2_gib(text)),
        LargeUtf8 => cast.collect::<LargeStringArray, _>(text),
        Utf8View => cast.collect::<StringViewArray, _>(text),
        Binary => cast.collect::<BinaryArray, _>(within_2_gib(bytes)),
        LargeBinary => cast.collect::<LargeBinaryArray, _>(bytes),
        BinaryView => cast.collect::<BinaryViewArray, _>(bytes),
        Boolean => cast.collect::<BooleanArray, _>(boolean),

        Int8 => cast.counts::<i8>(&integer),
        Int16 => cast.counts::<i16>(&integer),
        Int32 => cast.counts::<i32>(&integer),
        Int64 => cast.counts::<i64>(&integer),
        UInt8 => cast.counts::<u8>(&integer),
        UInt16 => cast.counts::<u16>(&integer),
        UInt32 => cast.counts::<u32>(&integer),
        UInt64 => cast.counts::<u64>(&integer),
        Float16 => cast.numbers(&|value| double(value).map(Half::from_f64)),
        Float32 => cast.numbers(&|value| Some(double(value)? as f32)),
        Float64 => cast.numbers(&double),
        Decimal32(precision, scale) => cast.decimals::<Decimal32Type>(precision, scale),
        Decimal64(precision, scale) => cast.decimals::<Decimal64Type>(precision, scale),
        Decimal128(precision, scale) => cast.decimals::<Decimal128Type>(precision, scale),
        Decimal256(precision, scale) => cast.decimals::<Decimal256Type>(precision, scale),

        Date32 => cast.counts::<i32>(&|value| Some(instant(value)?.div_euclid(DAY))),
        Date64 => cast.ticks::<i64>(instant, TimeUnit::Millisecond),
        Timestamp(unit, _) => cast.ticks::<i64>(instant, unit),
        Time32(unit) => cast.ticks::<i32>(time_of_day, unit),
        Time64(unit) => cast.ticks::<i64>(time_of_day, unit),
        Duration(unit) => cast.ticks::<i64>(duration, unit),
        _ => Err(ArrowError::CastError(format!("{} cannot become {to}", array.data_type()))),
    }
}

struct Cast<'a> {
    array: &'a dyn Array,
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

    /// `N` is how the target type stores a value.
    fn numbers<N: ArrowNativeType>(
        &self,
        convert: &dyn Fn(Value<'a>) -> Option<N>,
    ) -> Result<ArrayRef> {
        let mut numbers = vec![N::default(); self.array.len()];
        for (number, value) in numbers.iter_mut().zip(self.values.iter()) {
            if !matches!(value, Value::Null) {
                *number = convert(value).ok_or_else(|| self.refusal(value))?;
            }
        }
        self.holding(Buffer::from_vec(numbers))
    }

    fn holding(&self, numbers: Buffer) -> Result<ArrayRef> {
        let data = ArrayData::builder(self.to.clone()).len(self.array.len()).add_buffer(numbers);
        Ok(make_array(data.nulls(self.array.logical_nulls()).build()?))
    }

    fn counts<N: ArrowNativeType + TryFrom<i128>>(
        &self,
        count: &dyn Fn(Value<'a>) -> Option<i128>,
    ) -> Result<ArrayRef> {
        self.numbers::<N>(&|value| count(value)?.try_into().ok())
    }

    fn ticks<N: ArrowNativeType + TryFrom<i128>>(
        &self,
        nanos: fn(Value<'a>) -> Option<i128>,
        unit: TimeUnit,
    ) -> Result<ArrayRef> {
        self.counts::<N>(&|value| Some(nanos(value)? / tick(unit)))
    }

    fn decimals<T: DecimalType<Native: std::str::FromStr>>(
        &self,
        precision: u8,
        scale: i8,
    ) -> Result<ArrayRef> {
        self.numbers(&|value| {
            let digits = scaled(&text(value)?, scale)?.parse().ok()?;
            T::is_valid_decimal_precision(digits, precision).then_some(digits)
        })
    }
}

/// The same buffers under a type that differs only in its zone.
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
