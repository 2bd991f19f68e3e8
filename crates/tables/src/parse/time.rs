//! Dates, timestamps and times of day.

use chrono::{
    DateTime, FixedOffset, Month, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Weekday,
};

use super::number::is_digits;
use crate::DateOrder;

/// A moment since 1970 began in UTC. Text and Arrow values both pass through this, so they round alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    seconds: i64,
    nanos: u32,
    /// Whether it was given with a zone or an offset, rather than taken as UTC.
    pub is_zoned: bool,
    /// The minutes east of UTC that a text gave. As minutes, they fit in what would be padding.
    east: i16,
}

impl Moment {
    pub fn from_ticks(ticks: i64, per_second: i64, is_zoned: bool) -> Self {
        let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
        Self { seconds: ticks.div_euclid(per_second), nanos: nanos as u32, is_zoned, east: 0 }
    }

    /// This long after the day began.
    fn on(self, day: NaiveDate) -> Self {
        Self { seconds: day.and_time(NaiveTime::MIN).and_utc().timestamp() + self.seconds, ..self }
    }

    pub fn whole_seconds(self) -> i64 {
        self.seconds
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
pub(crate) enum ParsedTime {
    /// The same in any order.
    Certain(Moment),
    /// The start of a month, a quarter or a week.
    Period(Moment),
    /// The zone has a name that means different offsets in different countries, or none that we know.
    UnknownZone,
    /// A four-digit year comes last. At least one order is valid.
    YearLast { dmy: Option<Moment>, mdy: Option<Moment> },
    /// The year has two digits, so any part could be the year.
    ShortYear { dmy: Option<Moment>, mdy: Option<Moment>, ymd: Option<Moment> },
}

impl ParsedTime {
    pub fn under(self, order: Option<DateOrder>) -> Option<Moment> {
        use ParsedTime::{Certain, Period, ShortYear, YearLast};
        match (self, order) {
            (Certain(moment) | Period(moment), _) => Some(moment),
            (YearLast { dmy, .. } | ShortYear { dmy, .. }, Some(DateOrder::Dmy)) => dmy,
            (YearLast { mdy, .. } | ShortYear { mdy, .. }, Some(DateOrder::Mdy)) => mdy,
            (ShortYear { ymd, .. }, Some(DateOrder::Ymd)) => ymd,
            (YearLast { dmy, mdy }, None) if dmy == mdy => dmy,
            _ => None,
        }
    }

    pub fn is_zoned(self) -> bool {
        self.under_any_order().is_none_or(|moment| moment.is_zoned)
    }

    /// The seconds east of UTC, if the text gave them.
    pub fn offset(self) -> Option<i32> {
        let moment = self.under_any_order().filter(|moment| moment.is_zoned)?;
        Some(60 * i32::from(moment.east))
    }

    fn under_any_order(self) -> Option<Moment> {
        let orders = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];
        orders.into_iter().find_map(|order| self.under(Some(order)))
    }
}

const MIDNIGHT: Moment = Moment { seconds: 0, nanos: 0, is_zoned: false, east: 0 };

/// Zone names that have one meaning in practice, with their hours east of UTC. CST, IST and BST have several.
#[rustfmt::skip]
const ZONES: [(&str, i32); 23] = [
    ("Z", 0), ("z", 0), ("UTC", 0), ("GMT", 0), ("WET", 0), ("WEST", 1), ("CET", 1), ("CEST", 2),
    ("EET", 2), ("EEST", 3), ("HKT", 8), ("SGT", 8), ("JST", 9), ("KST", 9), ("AEST", 10),
    ("AEDT", 11), ("EDT", -4), ("EST", -5), ("CDT", -5), ("MDT", -6), ("MST", -7), ("PDT", -7),
    ("PST", -8),
];

/// Reads a date with an optional time and zone, a time alone, or a period.
pub(crate) fn parse(text: &str, order_given: bool) -> Option<ParsedTime> {
    if !(4..=80).contains(&text.len()) || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let Some(colon) = text.find(':') else {
        return date(text, MIDNIGHT, order_given).or_else(|| period(text)).or_else(|| basic(text));
    };
    // SAS and web servers' logs put a colon after the year.
    if text[..colon].len() > 8 && text[colon + 1..].matches(':').count() >= 2 {
        let (day, clock) = (&text[..colon], &text[colon + 1..]);
        if day.get(colon - 4..).is_some_and(is_long_year) && !day.contains(' ') {
            return parse(&format!("{day} {clock}"), order_given);
        }
    }
    let before = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let (day, clock) = (before.trim_end_matches([' ', ',', '_', 'T', 't']), &text[before.len()..]);
    let day = before.strip_suffix(" at ").unwrap_or(day);
    // C's ctime puts the year after the time.
    if let Some((clock, year)) = clock.rsplit_once(' ').filter(|(_, last)| is_long_year(last)) {
        let has_no_year = day.starts_with(char::is_alphabetic) && !day.split(' ').any(is_long_year);
        return has_no_year.then(|| parse(&format!("{day} {year} {clock}"), order_given))?;
    }
    if clock.get(8..9) == Some(",") && clock.get(9..10).is_some_and(is_digits) {
        return parse(&format!("{before}{}", clock.replacen(',', ".", 1)), order_given);
    }
    let (time, zone) = time_of_day(clock)?;
    let on_day = |time| match day {
        "" => Some(ParsedTime::Certain(time)),
        day => date(day, time, order_given),
    };
    if zone.is_empty() {
        return on_day(time);
    }
    match offset(zone) {
        Some(east) => {
            let seconds = time.seconds - i64::from(east);
            on_day(Moment { seconds, is_zoned: true, east: (east / 60) as i16, ..time })
        }
        None if !day.is_empty() && is_zone_name(zone) => {
            on_day(time).and(Some(ParsedTime::UnknownZone))
        }
        None => None,
    }
}

/// The seconds in a length of time as pandas and Python print it: `-1 days +23:00:00`, `2 days, 0:00:01`.
pub(crate) fn duration(text: &str) -> Option<f64> {
    let (days, rest) = text.split_once(" day")?;
    let (time, rest) = time_of_day(rest.trim_start_matches(['s', ',', ' ', '+']))?;
    let seconds = i64::from(days.parse::<i32>().ok()?) * 86_400 + time.seconds;
    rest.is_empty().then(|| Moment { seconds, ..time }.seconds())
}

/// A day at `time`. `1.2.10` is more often a version than a date, so it counts only if the user has
/// given an order.
fn date(text: &str, time: Moment, order_given: bool) -> Option<ParsedTime> {
    const BETWEEN: [char; 8] = ['-', '/', '.', ' ', ',', '年', '月', '日'];
    let mut parts = text.split(BETWEEN).filter(|part| !part.is_empty()).peekable();
    parts.next_if(|first| {
        first.starts_with(char::is_alphabetic) && first.parse::<Weekday>().is_ok()
    });
    let (a, b, c) = match (parts.next()?, parts.next(), parts.next(), parts.next()) {
        (a, Some(b), Some(c), None) => (a, b, c),
        // As in 31JAN2024.
        (joined, None, ..) => {
            let (day, rest) = joined.split_at(joined.find(char::is_alphabetic)?);
            let (month, year) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
            is_digits(day).then_some((day, month, year))?
        }
        _ => return None,
    };
    let (a, b) = (without_ordinal(a), without_ordinal(b));
    let at = |y, m, d| Some(time.on(NaiveDate::from_ymd_opt(year(y)?, month(m)?, short(d)?)?));
    match (is_digits(a), is_digits(b)) {
        (true, _) if a.len() == 4 => at(a, b, c).map(ParsedTime::Certain),
        (false, _) => at(c, a, b).map(ParsedTime::Certain),
        (true, false) => at(c, b, a).map(ParsedTime::Certain),
        _ if c.len() == 4 => {
            let (dmy, mdy) = (at(c, b, a), at(c, a, b));
            dmy.or(mdy).map(|_| ParsedTime::YearLast { dmy, mdy })
        }
        _ if order_given || !text.contains(['.', ' ', ',']) => {
            let (dmy, mdy, ymd) = (at(c, b, a), at(c, a, b), at(a, b, c));
            dmy.or(mdy).or(ymd).map(|_| ParsedTime::ShortYear { dmy, mdy, ymd })
        }
        _ => None,
    }
}

/// ISO 8601 without separators: `20240131T130000Z`.
fn basic(text: &str) -> Option<ParsedTime> {
    let is_shaped = text.as_bytes().get(8) == Some(&b'T') && is_digits(text.get(..8)?);
    let (time, zone) =
        is_shaped.then(|| NaiveDateTime::parse_and_remainder(text, "%Y%m%dT%H%M%S%.f"))?.ok()?;
    parse(&format!("{time}{zone}"), false)
}

/// `2020-01`, `2020M01`, `Jan 2020`, a spreadsheet's `Jan-20`, `2020Q1`, `Q1 2020` or `2020-W05`.
fn period(text: &str) -> Option<ParsedTime> {
    const BETWEEN: [char; 6] = ['-', '/', '.', ' ', ',', '年'];
    let text = text.strip_suffix('月').unwrap_or(text);
    let leading = text.split_at_checked(4).filter(|(year, _)| is_long_year(year));
    let (digits, part) = match leading {
        Some((year, rest)) if !is_digits(rest) => (year, rest.trim_start_matches(BETWEEN)),
        _ => {
            let joined =
                || text.split_at_checked(3).filter(|(name, _)| name.parse::<Month>().is_ok());
            let (part, digits) = text.rsplit_once(BETWEEN).or_else(joined)?;
            let is_short = !is_digits(part) && text.contains('-') && digits.len() == 2;
            (is_short || is_long_year(digits))
                .then(|| (digits, part.trim_end_matches([',', '.'])))?
        }
    };
    let (year, is_long) = (year(digits)?, digits.len() == 4);
    let day = match part.split_at_checked(1)? {
        ("Q" | "q", quarter) if is_long => {
            NaiveDate::from_ymd_opt(year, (3 * short(quarter)?).checked_sub(2)?, 1)
        }
        ("W" | "w", week) if is_long => {
            NaiveDate::from_isoywd_opt(year, short(week)?, Weekday::Mon)
        }
        ("M", number) if is_long && is_digits(number) => {
            NaiveDate::from_ymd_opt(year, short(number)?, 1)
        }
        _ => NaiveDate::from_ymd_opt(year, month(part)?, 1),
    };
    Some(ParsedTime::Period(MIDNIGHT.on(day?)))
}

/// Four digits that are far likelier a year than part of a code.
fn is_long_year(text: &str) -> bool {
    text.len() == 4 && is_digits(text) && ("1800".."2200").contains(&text)
}

fn without_ordinal(part: &str) -> &str {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| part.strip_suffix(ending));
    digits.filter(|digits| is_digits(digits)).unwrap_or(part)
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
    let name = if text.eq_ignore_ascii_case("sept") { "sep" } else { text };
    short(text).or_else(|| Some(name.parse::<Month>().ok()?.number_from_month()))
}

fn short(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() <= 2 && is_digits(text))
}

/// The time since midnight, and the text after it.
fn time_of_day(text: &str) -> Option<(Moment, &str)> {
    let has_seconds = text.split(':').nth(1).is_some_and(is_digits) && text.len() > 5;
    let format = if has_seconds { "%H:%M:%S%.f" } else { "%H:%M" };
    let (mut time, mut rest) = NaiveTime::parse_and_remainder(text, format).ok()?;
    let half = rest.trim_start().split(' ').next().unwrap_or_default();
    if half.eq_ignore_ascii_case("am") || half.eq_ignore_ascii_case("pm") {
        let format = if has_seconds { "%I:%M:%S%.f %p" } else { "%I:%M %p" };
        (time, rest) = NaiveTime::parse_and_remainder(text, format).ok()?;
    }
    let seconds = time.num_seconds_from_midnight().into();
    Some((Moment { seconds, nanos: time.nanosecond(), ..MIDNIGHT }, rest.trim_start()))
}

/// The seconds east of UTC. A name in brackets after an offset adds nothing to it.
pub(crate) fn offset(zone: &str) -> Option<i32> {
    let zone = zone.split(['[', '(']).next().unwrap_or(zone).trim_end();
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == zone) {
        return Some(hours * 3600);
    }
    let signed = zone.strip_prefix("UTC").or_else(|| zone.strip_prefix("GMT")).unwrap_or(zone);
    match signed.len() {
        2 | 3 if signed.starts_with(['+', '-']) => {
            Some(signed.parse::<i32>().ok().filter(|hours| hours.abs() < 24)? * 3600)
        }
        ..=6 => Some(signed.parse::<FixedOffset>().ok()?.local_minus_utc()),
        _ => None,
    }
}

/// Capitals, or a name such as `Europe/Oslo`.
fn is_zone_name(text: &str) -> bool {
    let is_region = text.contains('/') && !text.contains(' ');
    is_region
        || ((2..=5).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_uppercase()))
}
