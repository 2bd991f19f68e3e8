//! The hour and the day that a time falls on.

use serde::{Deserialize, Serialize};

const DAY: f64 = 86_400.0;

/// What a [`Calendar`] tells of a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CalendarPart {
    /// From 0 to below 24, with whole minutes as its fraction.
    Hour,
    /// From 0 for Monday to 6.
    Weekday,
    /// From 1 to 31.
    DayOfMonth,
    /// From 1 to 366, counted as in a leap year, so that a date has the same number in every year.
    DayOfYear,
}

impl CalendarPart {
    /// From the shortest cycle to the longest.
    pub const ALL: [Self; 4] = [Self::Hour, Self::Weekday, Self::DayOfMonth, Self::DayOfYear];

    /// The name of this part of a column, such as `weekday(date)`.
    pub fn of(self, column: &str) -> String {
        let part = ["hour", "weekday", "day_of_month", "day_of_year"][self as usize];
        format!("{part}({column})")
    }
}

/// One part of the Gregorian calendar, in some time zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// What it tells.
    pub part: CalendarPart,
    /// Ascending seconds since 1970, each with the seconds that the zone is ahead of UTC from then on.
    /// Earlier times have the first offset. With none, the zone is UTC.
    pub offsets: Vec<(i64, i32)>,
}

impl Calendar {
    /// The part of a time in seconds since 1970. It is missing unless the time is finite.
    ///
    /// All steps are on whole numbers in `f64`, so an exported graph can repeat them exactly.
    pub fn value(&self, time: f64) -> f64 {
        let changes = self.offsets.partition_point(|&(from, _)| from as f64 <= time);
        let offset = self.offsets.get(changes.saturating_sub(1)).map_or(0, |change| change.1);
        let local = time.floor() + f64::from(offset);
        let days = quotient(local, DAY);
        match self.part {
            _ if !time.is_finite() => f64::NAN,
            CalendarPart::Hour => quotient(remainder(local, DAY), 60.0) / 60.0,
            CalendarPart::Weekday => remainder(days + 3.0, 7.0),
            CalendarPart::DayOfYear => remainder(days_since_march(days) + 60.0, 366.0) + 1.0,
            CalendarPart::DayOfMonth => {
                // From March on, every five months have 153 days.
                quotient(remainder(5.0 * days_since_march(days) + 2.0, 153.0), 5.0) + 1.0
            }
        }
    }
}

/// The days since the last 1 March, so that a leap day ends the year.
fn days_since_march(days_since_1970: f64) -> f64 {
    // The calendar repeats after 400 years. One such era began on 1 March 2000.
    let of_era = remainder(days_since_1970 - 11_017.0, 146_097.0);
    let of_century = quotient(remainder(4.0 * of_era + 3.0, 146_097.0), 4.0);
    quotient(remainder(4.0 * of_century + 3.0, 1461.0), 4.0)
}

fn quotient(value: f64, divisor: f64) -> f64 {
    (value / divisor).floor()
}

fn remainder(value: f64, divisor: f64) -> f64 {
    value - quotient(value, divisor) * divisor
}
