//! Dates, timestamps and times of day.

use chrono::{DateTime, FixedOffset, Month, NaiveDate, NaiveTime, Timelike};

use super::number::is_digits;
use crate::DateOrder;

/// A moment since 1970 began in UTC. Text and Arrow values both pass through this, so they round alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    seconds: i64,
    nanos: u32,
}

impl Moment {
    pub fn from_ticks(ticks: i64, per_second: i64) -> Self {
        let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
        Self { seconds: ticks.div_euclid(per_second), nanos: nanos as u32 }
    }

    pub fn seconds(self) -> f64 {
        self.seconds as f64 + f64::from(self.nanos) / 1e9
    }
}

impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match DateTime::from_timestamp(self.seconds, self.nanos) {
            Some(time) if time.time() == NaiveTime::MIN => time.date_naive().fmt(f),
            Some(time) => time.naive_utc().fmt(f),
            None => self.seconds().fmt(f),
        }
    }
}

/// What a text could mean.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reading {
    /// The same in any order.
    Certain(Moment),
    /// A four-digit year comes last. At least one order is valid.
    YearLast { dmy: Option<Moment>, mdy: Option<Moment> },
    /// The year has two digits, so any part could be the year.
    ShortYear { dmy: Option<Moment>, mdy: Option<Moment>, ymd: Option<Moment> },
}

impl Reading {
    pub fn under(self, order: Option<DateOrder>) -> Option<Moment> {
        use Reading::{Certain, ShortYear, YearLast};
        match (self, order) {
            (Certain(moment), _) => Some(moment),
            (YearLast { dmy, .. } | ShortYear { dmy, .. }, Some(DateOrder::Dmy)) => dmy,
            (YearLast { mdy, .. } | ShortYear { mdy, .. }, Some(DateOrder::Mdy)) => mdy,
            (ShortYear { ymd, .. }, Some(DateOrder::Ymd)) => ymd,
            (YearLast { dmy, mdy }, None) if dmy == mdy => dmy,
            _ => None,
        }
    }
}

/// Reads a date with an optional time and offset, or a time alone. `1.2.10` is more often a version
/// than a date, so it counts only if the user has given an order.
pub(crate) fn parse(text: &str, order_given: bool) -> Option<Reading> {
    if !(4..=48).contains(&text.len()) || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (date, time) = match text.find(':') {
        None => (text, Moment { seconds: 0, nanos: 0 }),
        Some(colon) => {
            let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
            (date.trim_end_matches([' ', ',', 'T', 't']), time_of_day(&text[date.len()..])?)
        }
    };
    if date.is_empty() {
        return Some(Reading::Certain(time));
    }
    let mut parts = date.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (Some(a), Some(b), Some(c), None) =
        (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return None;
    };
    let at = |y, m, d| {
        let midnight = NaiveDate::from_ymd_opt(year(y)?, month(m)?, short(d)?)?;
        let seconds = midnight.and_time(NaiveTime::MIN).and_utc().timestamp() + time.seconds;
        Some(Moment { seconds, ..time })
    };
    match (is_digits(a), is_digits(b)) {
        (true, _) if a.len() == 4 => at(a, b, c).map(Reading::Certain),
        (false, _) => at(c, a, b).map(Reading::Certain),
        (true, false) => at(c, b, a).map(Reading::Certain),
        _ if c.len() == 4 => {
            let (dmy, mdy) = (at(c, b, a), at(c, a, b));
            dmy.or(mdy).map(|_| Reading::YearLast { dmy, mdy })
        }
        _ if order_given || !date.contains(['.', ' ', ',']) => {
            let (dmy, mdy, ymd) = (at(c, b, a), at(c, a, b), at(a, b, c));
            dmy.or(mdy).or(ymd).map(|_| Reading::ShortYear { dmy, mdy, ymd })
        }
        _ => None,
    }
}

/// Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
fn year(text: &str) -> Option<i32> {
    let year = text.parse().ok().filter(|_| is_digits(text))?;
    match text.len() {
        4 => Some(year),
        2 => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => None,
    }
}

fn month(text: &str) -> Option<u32> {
    short(text).or_else(|| Some(text.parse::<Month>().ok()?.number_from_month()))
}

fn short(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() <= 2 && is_digits(text))
}

/// The time since midnight UTC, which an offset can make negative.
fn time_of_day(text: &str) -> Option<Moment> {
    let has_seconds = text.split(':').nth(1).is_some_and(is_digits) && text.len() > 5;
    let twelve_hours = text.contains(['M', 'm']) && !text.ends_with("GMT");
    let format = match (has_seconds, twelve_hours) {
        (true, false) => "%H:%M:%S%.f",
        (false, false) => "%H:%M",
        (true, true) => "%I:%M:%S%.f %p",
        (false, true) => "%I:%M %p",
    };
    let (time, zone) = NaiveTime::parse_and_remainder(text, format).ok()?;
    let offset = match zone.trim_start() {
        "" | "Z" | "z" | "UTC" | "GMT" => 0,
        hours if hours.len() == 3 && hours.starts_with(['+', '-']) => {
            hours.parse::<i32>().ok().filter(|hours| hours.abs() < 24)? * 3600
        }
        zone if zone.len() <= 6 => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
        _ => return None,
    };
    let seconds = i64::from(time.num_seconds_from_midnight()) - i64::from(offset);
    Some(Moment { seconds, nanos: time.nanosecond() })
}
