//! The time zone that a column's times were written in.
//!
//! A typed column names its zone. Text only shows an offset at each time, so the zone is one of the
//! database's that has the same offsets at those times. The database is compiled in, so that every
//! machine finds the same.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize};

use crate::DateOrder;
use crate::parse::time::{self, ParsedTime};

/// The start of 2100, where lists of offsets end.
const END: i64 = 4_102_444_800;
/// The shortest spans are 2^21 seconds, or 24 days, in which hardly any zone has changed twice.
const SPAN_BITS: u32 = 21;
/// Enough spans of that length for 30 years.
const MAX_SPANS: usize = 512;

/// Ascending seconds since 1970, each with the seconds that a zone is ahead of UTC from then on.
type Offsets = Vec<(i64, i32)>;

/// What a column shows of its zone. It is bounded, and merges exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ZoneEvidence {
    /// The zone of a typed column.
    name: Option<String>,
    /// How many texts have each offset.
    counts: BTreeMap<i32, u64>,
    /// The first and last time with each offset in each span. A zone that agrees with these agrees
    /// with all times, unless it changes twice in a span.
    extremes: BTreeMap<(i32, i64), [i64; 2]>,
    /// How often the spans were doubled to keep them few.
    doublings: u32,
}

impl ZoneEvidence {
    /// Parts that name different zones are in UTC, as they are when joined into one table.
    pub fn add_name(&mut self, name: &str) {
        let is_disputed = self.name.as_deref().is_some_and(|other| other != name);
        self.name = Some(if is_disputed { "UTC" } else { name }.into());
    }

    /// A time whose date order is open only counts towards its offset.
    #[inline]
    pub fn add_text(&mut self, reading: ParsedTime, order: Option<DateOrder>) {
        let Some(offset) = reading.offset() else { return };
        *self.counts.entry(offset).or_default() += 1;
        if let Some(moment) = reading.under(order) {
            self.add_extremes(offset, [moment.whole_seconds(); 2]);
            self.bound();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.name.iter().for_each(|name| self.add_name(name));
        for (&offset, count) in &other.counts {
            *self.counts.entry(offset).or_default() += count;
        }
        while self.doublings < other.doublings {
            self.double_spans();
        }
        other.extremes.iter().for_each(|(&(offset, _), &times)| self.add_extremes(offset, times));
        self.bound();
    }

    fn add_extremes(&mut self, offset: i32, [first, last]: [i64; 2]) {
        let span = first >> (SPAN_BITS + self.doublings);
        let known = self.extremes.entry((offset, span)).or_insert([first, last]);
        *known = [known[0].min(first), known[1].max(last)];
    }

    /// The longest spans leave two for each offset, and offsets are whole minutes within a day.
    fn bound(&mut self) {
        while self.extremes.len() > MAX_SPANS && SPAN_BITS + self.doublings < i64::BITS - 1 {
            self.double_spans();
        }
    }

    fn double_spans(&mut self) {
        self.doublings += 1;
        for ((offset, _), times) in std::mem::take(&mut self.extremes) {
            self.add_extremes(offset, times);
        }
    }

    /// The zone's offsets, which are none if it is UTC or unknown.
    pub fn offsets(&self) -> Offsets {
        let fixed = |offset| vec![(0, offset)];
        let offsets = match &self.name {
            Some(name) => match TimeZoneDatabase::bundled().get(name) {
                Ok(zone) => Some(offsets_from(&zone, 0)),
                Err(_) => time::offset(name).map(fixed),
            },
            None => self.likeliest_zone().or_else(|| self.commonest_offset().map(fixed)),
        };
        offsets.filter(|offsets| *offsets != [(0, 0)]).unwrap_or_default()
    }

    /// The westernmost, on a tie.
    fn commonest_offset(&self) -> Option<i32> {
        self.counts.iter().min_by_key(|&(_, count)| Reverse(count)).map(|(&offset, _)| offset)
    }

    /// A zone that explains why the offsets differ, if they do.
    ///
    /// Zones that agree so far may part later, as Dawson left Los Angeles in 2020. So the later offsets
    /// that most of them share win, and then the first name.
    fn likeliest_zone(&self) -> Option<Offsets> {
        let mut offsets = self.extremes.keys().map(|&(offset, _)| offset);
        if offsets.next()? == offsets.next_back()? {
            return None;
        }
        let latest = self.extremes.values().map(|&[_, last]| last).max()?;
        let database = TimeZoneDatabase::bundled();
        let mut names: Vec<_> = database.available().map(|name| name.to_string()).collect();
        names.sort_unstable();
        let zones = names.iter().filter_map(|name| database.get(name).ok());
        let zones: Vec<_> = zones.filter(|zone| self.agrees_with(zone)).collect();
        let futures: Vec<_> = zones.iter().map(|zone| offsets_from(zone, latest)).collect();
        let votes = |future| futures.iter().filter(|&other| other == future).count();
        let (zone, _) = zones.iter().zip(&futures).min_by_key(|&(_, it)| Reverse(votes(it)))?;
        Some(offsets_from(zone, 0))
    }

    fn agrees_with(&self, zone: &TimeZone) -> bool {
        self.extremes.iter().all(|(&(offset, _), times)| {
            times.iter().all(|&time| zone.to_offset(timestamp(time)).seconds() == offset)
        })
    }
}

/// The offset at `start`, and its changes until [`END`].
fn offsets_from(zone: &TimeZone, start: i64) -> Offsets {
    let first = (start, zone.to_offset(timestamp(start)).seconds());
    let changes = zone.following(timestamp(start));
    let changes = changes.map(|change| (change.timestamp().as_second(), change.offset().seconds()));
    let mut offsets = vec![first];
    offsets.extend(changes.take_while(|&(time, _)| time < END));
    // Some changes are only of the zone's abbreviation.
    offsets.dedup_by_key(|&mut (_, offset)| offset);
    offsets
}

/// Only the last day of the year 9999 can be written and yet be out of range.
fn timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
}
