//! One value of any Arrow type, with nothing lost.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrowPrimitiveType};
use arrow_buffer::{NullBuffer, i256};
use arrow_schema::{DataType, TimeUnit};

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    Text(&'a str),
    Bytes(&'a [u8]),
    Boolean(bool),
    Integer(i128),
    Single(f32),
    Double(f64),
    Decimal {
        digits: i256,
        scale: i8,
    },
    /// Days since 1970.
    Date(i32),
    /// Since 1970 began, in UTC if it has a zone.
    Timestamp {
        ticks: i64,
        unit: TimeUnit,
        is_zoned: bool,
    },
    TimeOfDay(i64, TimeUnit),
    Duration(i64, TimeUnit),
    /// A row of a nested or rare type, which can only be printed.
    Other(&'a dyn Array, usize),
}

type Getter<'a> = Box<dyn Fn(usize) -> Value<'a> + 'a>;

/// The values of an array, by row. A dictionary gives the values that its keys stand for.
pub(crate) struct Values<'a> {
    rows: usize,
    nulls: Option<&'a NullBuffer>,
    getter: Getter<'a>,
}

impl<'a> Values<'a> {
    pub fn of(array: &'a dyn Array) -> Self {
        Self { rows: array.len(), nulls: array.nulls(), getter: getter(array) }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        let is_null = self.nulls.is_some_and(|nulls| nulls.is_null(row));
        if is_null { Value::Null } else { (self.getter)(row) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'a>> {
        (0..self.rows).map(|row| self.get(row))
    }
}

fn getter(array: &dyn Array) -> Getter<'_> {
    use DataType::*;
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    match *array.data_type() {
        Null => Box::new(|_| Value::Null),
        Utf8 => each(array.as_string::<i32>(), Value::Text),
        LargeUtf8 => each(array.as_string::<i64>(), Value::Text),
        Utf8View => each(array.as_string_view(), Value::Text),
        Binary => each(array.as_binary::<i32>(), Value::Bytes),
        LargeBinary => each(array.as_binary::<i64>(), Value::Bytes),
        BinaryView => each(array.as_binary_view(), Value::Bytes),
        FixedSizeBinary(_) => each(array.as_fixed_size_binary(), Value::Bytes),
        Boolean => each(array.as_boolean(), Value::Boolean),

        Int8 => integers::<Int8Type>(array),
        Int16 => integers::<Int16Type>(array),
        Int32 => integers::<Int32Type>(array),
        Int64 => integers::<Int64Type>(array),
        UInt8 => integers::<UInt8Type>(array),
        UInt16 => integers::<UInt16Type>(array),
        UInt32 => integers::<UInt32Type>(array),
        UInt64 => integers::<UInt64Type>(array),
        Float16 => each(array.as_primitive::<Float16Type>(), |half| Value::Single(half.into())),
        Float32 => each(array.as_primitive::<Float32Type>(), Value::Single),
        Float64 => each(array.as_primitive::<Float64Type>(), Value::Double),
        Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        Decimal256(_, scale) => decimals::<Decimal256Type>(array, scale),

        Date32 => each(array.as_primitive::<Date32Type>(), Value::Date),
        Date64 => timestamps::<Date64Type>(array, Millisecond),
        Timestamp(Second, _) => timestamps::<TimestampSecondType>(array, Second),
        Timestamp(Millisecond, _) => timestamps::<TimestampMillisecondType>(array, Millisecond),
        Timestamp(Microsecond, _) => timestamps::<TimestampMicrosecondType>(array, Microsecond),
        Timestamp(Nanosecond, _) => timestamps::<TimestampNanosecondType>(array, Nanosecond),
        Time32(Second) => times_of_day::<Time32SecondType>(array, Second),
        Time32(Millisecond) => times_of_day::<Time32MillisecondType>(array, Millisecond),
        Time64(Microsecond) => times_of_day::<Time64MicrosecondType>(array, Microsecond),
        Time64(Nanosecond) => times_of_day::<Time64NanosecondType>(array, Nanosecond),
        Duration(Second) => durations::<DurationSecondType>(array, Second),
        Duration(Millisecond) => durations::<DurationMillisecondType>(array, Millisecond),
        Duration(Microsecond) => durations::<DurationMicrosecondType>(array, Microsecond),
        Duration(Nanosecond) => durations::<DurationNanosecondType>(array, Nanosecond),

        Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            // Only nulls can have no values, and `normalized_keys` panics on them.
            if dictionary.values().is_empty() {
                return Box::new(|_| Value::Null);
            }
            let (keys, values) = (dictionary.normalized_keys(), Values::of(dictionary.values()));
            Box::new(move |row| values.get(keys[row]))
        }
        _ => Box::new(move |row| Value::Other(array, row)),
    }
}

fn each<'a, A: ArrayAccessor + 'a>(
    array: A,
    value: impl Fn(A::Item) -> Value<'a> + 'a,
) -> Getter<'a> {
    Box::new(move |row| value(array.value(row)))
}

fn integers<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Getter<'_> {
    each(array.as_primitive::<T>(), |integer| Value::Integer(integer.into()))
}

fn decimals<T: ArrowPrimitiveType<Native: Into<i256>>>(array: &dyn Array, scale: i8) -> Getter<'_> {
    each(array.as_primitive::<T>(), move |digits| Value::Decimal { digits: digits.into(), scale })
}

fn timestamps<T: ArrowPrimitiveType<Native = i64>>(
    array: &dyn Array,
    unit: TimeUnit,
) -> Getter<'_> {
    let is_zoned = matches!(array.data_type(), DataType::Timestamp(_, Some(_)));
    each(array.as_primitive::<T>(), move |ticks| Value::Timestamp { ticks, unit, is_zoned })
}

fn times_of_day<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &dyn Array,
    unit: TimeUnit,
) -> Getter<'_> {
    each(array.as_primitive::<T>(), move |ticks| Value::TimeOfDay(ticks.into(), unit))
}

fn durations<T: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, unit: TimeUnit) -> Getter<'_> {
    each(array.as_primitive::<T>(), move |ticks| Value::Duration(ticks, unit))
}

pub(crate) fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
