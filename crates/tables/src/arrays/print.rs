//! Values as the text of a CSV file. Floats read back exactly, and times follow ISO 8601.

use std::fmt::{self, Display, Formatter};

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::date32_to_datetime;
use arrow_array::types::{IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType};
use arrow_array::{Array, ArrayRef, downcast_run_array};
use arrow_data::decimal::write_decimal;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use chrono::{DateTime, NaiveTime, SecondsFormat, TimeDelta};

use super::{Value, Values, per_second};

impl Value<'_> {
    /// Replaces the contents of `buffer` by the value. A null is empty.
    ///
    /// # Errors
    /// If a time lies outside the calendar.
    pub fn print(self, buffer: &mut String) -> Result<(), &'static str> {
        buffer.clear();
        fmt::write(buffer, format_args!("{}", Printed(self))).map_err(|_| "a time is out of range")
    }
}

/// Private, because it can fail, which `to_string` would turn into a panic.
struct Printed<'a>(Value<'a>);

impl Display for Printed<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => Ok(()),
            Value::Text(text) => out.write_str(text),
            Value::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
            Value::Boolean(value) => value.fmt(out),
            Value::Integer(value) => out.write_str(itoa::Buffer::new().format(value)),
            Value::Single(value) => out.write_str(ryu::Buffer::new().format(value)),
            Value::Double(value) => out.write_str(ryu::Buffer::new().format(value)),
            // Most have no need of the slow, wide arithmetic.
            Value::Decimal { digits, scale } => match digits.to_i128() {
                Some(digits) => write_decimal(out, digits, scale),
                None => write_decimal(out, digits, scale),
            },
            Value::Date(days) => date32_to_datetime(days).ok_or(fmt::Error)?.date().fmt(out),
            Value::Timestamp { ticks, unit, is_zoned } => {
                let (seconds, nanos) = seconds_and_nanos(ticks, unit);
                let time = DateTime::from_timestamp(seconds, nanos).ok_or(fmt::Error)?;
                // Named zones would need a database, so every zone is printed as UTC.
                match is_zoned {
                    true => out.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
                    false => write!(out, "{:?}", time.naive_utc()),
                }
            }
            Value::TimeOfDay(ticks, unit) => {
                let (seconds, nanos) = seconds_and_nanos(ticks, unit);
                let seconds = seconds.try_into().map_err(|_| fmt::Error)?;
                let time = NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos);
                time.ok_or(fmt::Error)?.fmt(out)
            }
            Value::Duration(ticks, unit) => {
                let (seconds, nanos) = seconds_and_nanos(ticks, unit);
                TimeDelta::new(seconds, nanos).ok_or(fmt::Error)?.fmt(out)
            }
            Value::Other(array, row) => other(array, row, out),
        }
    }
}

fn seconds_and_nanos(ticks: i64, unit: TimeUnit) -> (i64, u32) {
    let per_second = per_second(unit);
    let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
    (ticks.div_euclid(per_second), nanos as u32)
}

fn other(array: &dyn Array, row: usize, out: &mut Formatter<'_>) -> fmt::Result {
    match array.data_type() {
        DataType::List(_) => list(&array.as_list::<i32>().value(row), out),
        DataType::LargeList(_) => list(&array.as_list::<i64>().value(row), out),
        DataType::ListView(_) => list(&array.as_list_view::<i32>().value(row), out),
        DataType::LargeListView(_) => list(&array.as_list_view::<i64>().value(row), out),
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(row), out),
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter();
            let cells: Vec<_> = columns.map(|column| column.slice(row, 1)).collect();
            let names = fields.iter().map(|field| Value::Text(field.name()));
            map(names.zip(cells.iter().map(only)), out)
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            map(Values::of(entries.column(0)).iter().zip(Values::of(entries.column(1)).iter()), out)
        }
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let (_, field) = fields.find_by_type_id(union.type_id(row)).ok_or(fmt::Error)?;
            write!(out, "{{{}={}}}", field.name(), Printed(only(&union.value(row))))
        }
        DataType::Interval(unit) => interval(array, row, *unit, out),
        _ => downcast_run_array! {
            array => {
                let run = array.values().slice(array.get_physical_index(row), 1);
                Printed(only(&run)).fmt(out)
            },
            _ => Err(fmt::Error),
        },
    }
}

/// The value of an array of one row.
fn only(array: &ArrayRef) -> Value<'_> {
    Values::of(array).get(0)
}

fn list(items: &dyn Array, out: &mut Formatter<'_>) -> fmt::Result {
    out.write_str("[")?;
    for (i, item) in Values::of(items).iter().enumerate() {
        write!(out, "{}{}", if i == 0 { "" } else { ", " }, Printed(item))?;
    }
    out.write_str("]")
}

fn map<'a>(
    entries: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    out: &mut Formatter<'_>,
) -> fmt::Result {
    out.write_str("{")?;
    for (i, (key, value)) in entries.enumerate() {
        write!(out, "{}{}: {}", if i == 0 { "" } else { ", " }, Printed(key), Printed(value))?;
    }
    out.write_str("}")
}

/// Months, days and seconds each have their own sign.
fn interval(
    array: &dyn Array,
    row: usize,
    unit: IntervalUnit,
    out: &mut Formatter<'_>,
) -> fmt::Result {
    let (months, days, nanos) = match unit {
        IntervalUnit::YearMonth => (array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0),
        IntervalUnit::DayTime => {
            let value = array.as_primitive::<IntervalDayTimeType>().value(row);
            (0, value.days, i64::from(value.milliseconds) * 1_000_000)
        }
        IntervalUnit::MonthDayNano => {
            let value = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            (value.months, value.days, value.nanoseconds)
        }
    };
    write!(out, "P{months}M{days}DT")?;
    write_decimal(out, nanos, 9)?;
    out.write_str("S")
}
