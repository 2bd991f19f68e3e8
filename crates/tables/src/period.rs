//! pandas' periods, which Parquet and Arrow hold as counts of periods since 1970.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{ArrowError, Field};
use chrono::{Month, NaiveDate, Weekday};

const DAY: i64 = 86_400_000_000;

/// The frequency of a column of periods, such as `M` or `Q-DEC`.
pub(crate) fn frequency(field: &Field) -> Option<String> {
    field.extension_type_name().filter(|&name| name == "pandas.period")?;
    let metadata: serde_json::Value =
        serde_json::from_str(field.extension_type_metadata()?).ok()?;
    Some(metadata["freq"].as_str()?.into())
}

/// The values of a field, with each period as the time at which it starts, like a data frame's.
///
/// # Errors
/// If a period is out of range.
pub fn plain_values(field: &Field, values: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    frequency(field).map_or_else(|| Ok(values.clone()), |frequency| starts(values, &frequency))
}

pub(crate) fn starts(counts: &ArrayRef, frequency: &str) -> Result<ArrayRef, ArrowError> {
    let Some((rule, counts)) = Frequency::of(frequency).zip(counts.as_primitive_opt::<Int64Type>())
    else {
        // A nested column is an error only where it is used.
        let field = Field::new(format!("periods of {frequency}"), counts.data_type().clone(), true);
        return Ok(Arc::new(StructArray::from(vec![(Arc::new(field), counts.clone())])));
    };
    let out_of_range = || ArrowError::CastError("a period is out of range".into());
    let start = |count| rule.start(count).ok_or_else(out_of_range);
    Ok(Arc::new(counts.try_unary::<_, TimestampMicrosecondType, _>(start)?))
}

/// The length of a period, and the start of number 0 from that of 1970.
enum Frequency {
    Months(i64, i64),
    Microseconds(i64, i64),
}

impl Frequency {
    fn of(frequency: &str) -> Option<Self> {
        // The count is in the unit, whatever its multiple. After the dash comes where a period ends.
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, end) = frequency.split_once('-').unwrap_or((frequency, ""));
        let months = || Some(i64::from(end.parse::<Month>().ok()?.number_from_month()) - 12);
        let days = || Some(i64::from(end.parse::<Weekday>().ok()?.num_days_from_sunday()) - 10);
        Some(match unit {
            "Y" | "A" => Self::Months(12, months()?),
            "Q" => Self::Months(3, months()?),
            "M" => Self::Months(1, 0),
            "W" => Self::Microseconds(7 * DAY, days()? * DAY),
            "D" => Self::Microseconds(DAY, 0),
            "h" | "H" => Self::Microseconds(DAY / 24, 0),
            "min" | "T" => Self::Microseconds(60_000_000, 0),
            "s" | "S" => Self::Microseconds(1_000_000, 0),
            _ => return None,
        })
    }

    fn start(&self, count: i64) -> Option<i64> {
        let (Self::Months(length, first) | Self::Microseconds(length, first)) = *self;
        let units = count.checked_mul(length)?.checked_add(first)?;
        if let Self::Microseconds(..) = self {
            return Some(units);
        }
        let year = i32::try_from(1970 + units.div_euclid(12)).ok()?;
        let day = NaiveDate::from_ymd_opt(year, units.rem_euclid(12) as u32 + 1, 1)?;
        Some(day.and_hms_opt(0, 0, 0)?.and_utc().timestamp_micros())
    }
}
