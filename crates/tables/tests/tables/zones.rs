//! The time zone that a census finds for a column.

use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use tables::arrow_array::{ArrayRef, TimestampSecondArray};
use tables::{Census, InferOptions, Table};

use crate::{column, read, strings};

const HOUR: i32 = 3600;

fn at(time: &str) -> i64 {
    DateTime::parse_from_rfc3339(&format!("{time}:00:00Z")).unwrap().timestamp()
}

fn offset_at(offsets: &[(i64, i32)], time: i64) -> i32 {
    offsets.iter().rfind(|change| change.0 <= time).unwrap_or(&offsets[0]).1
}

fn typed(zone: Option<&str>, time: Option<i64>) -> Census {
    let times: ArrayRef = Arc::new(TimestampSecondArray::from(vec![time]).with_timezone_opt(zone));
    let columns = vec![("x".into(), vec![times])];
    let table = Table::from_columns("frame", columns, None, &Default::default());
    Census::of(&table.unwrap(), &InferOptions::default()).unwrap()
}

fn named(zone: &str) -> Vec<(i64, i32)> {
    typed(Some(zone), Some(0)).utc_offsets("x")
}

fn census(texts: &[impl AsRef<str>]) -> Census {
    let texts: Vec<_> = texts.iter().map(AsRef::as_ref).collect();
    Census::of(&read(column(&texts)), &InferOptions::default()).unwrap()
}

fn spell(time: i64, offset: i32) -> String {
    let zone = FixedOffset::east_opt(offset).unwrap();
    DateTime::from_timestamp(time, 0).unwrap().with_timezone(&zone).to_rfc3339()
}

/// A time every so many hours, as a clock in the zone shows it.
fn written_in(zone: &str, [from, to]: [&str; 2], hours: usize) -> Vec<String> {
    let (offsets, times) = (named(zone), (at(from)..at(to)).step_by(hours * 3600));
    times.map(|time| spell(time, offset_at(&offsets, time))).collect()
}

#[test]
fn a_named_zone_gives_its_changes_from_1970_to_2100() {
    let berlin = named("Europe/Berlin");
    assert_eq!(berlin[..2], [(0, HOUR), (at("1980-04-06T01"), 2 * HOUR)]);
    assert!(berlin.contains(&(at("2024-03-31T01"), 2 * HOUR)));
    assert_eq!(berlin.last(), Some(&(at("2099-10-25T01"), HOUR)));
    assert_eq!(berlin.len(), 1 + 2 * 120);
    assert_eq!(named("CET").last(), berlin.last());
    assert_eq!(named("Asia/Kolkata"), [(0, 19_800)]);
}

#[test]
fn one_offset_is_fixed() {
    assert_eq!(named("-03:30"), [(0, -12_600)]);
    assert_eq!(named("+0100"), [(0, HOUR)]);
    let summer = census(&["2024-06-01 12:00:00+02:00", "2024-08-01 12:00 CEST"]);
    assert_eq!(summer.utc_offsets("x"), [(0, 2 * HOUR)]);
}

#[test]
fn utc_and_other_columns_have_no_offsets() {
    for zone in [None, Some("UTC"), Some("+00:00"), Some("Mars/Olympus")] {
        assert_eq!(typed(zone, Some(0)).utc_offsets("x"), [], "{zone:?}");
    }
    let zoned = "2024-01-31T13:00+01:00";
    for texts in [&["2024-01-31T13:00Z"][..], &["2024-01-31 13:00"], &["7"], &[zoned, "a", "b"]] {
        assert_eq!(census(texts).utc_offsets("x"), [], "{texts:?}");
    }
    assert_eq!(census(&[zoned]).utc_offsets("absent"), []);
    let options = options!(InferOptions { categorical: strings(&["x"]) });
    assert_eq!(Census::of(&read(column(&[zoned])), &options).unwrap().utc_offsets("x"), []);
}

#[test]
fn daylight_saving_in_text_carries_on() {
    let period = ["2018-01-01T00", "2019-01-01T00"];
    let later = |offsets: Vec<(i64, i32)>| -> Vec<_> {
        offsets.into_iter().filter(|change| change.0 >= at(period[0])).collect()
    };
    for zone in ["Europe/Oslo", "Europe/London", "America/Los_Angeles", "Australia/Adelaide"] {
        let found = census(&written_in(zone, period, 29)).utc_offsets("x");
        assert_eq!(later(found), later(named(zone)), "{zone}");
    }
}

#[test]
fn offsets_of_no_one_zone_give_the_commonest() {
    let offices = ["2024-01-31T13:00+09:00", "2024-01-31T14:00+09:00", "2024-01-31T15:00-05:00"];
    assert_eq!(census(&offices).utc_offsets("x"), [(0, 9 * HOUR)]);
    assert_eq!(census(&offices[1..]).utc_offsets("x"), [(0, -5 * HOUR)]);
    let open_order = ["1/2/2024 13:00+01:00", "2/1/2024 13:00+01:00", "7/6/2024 13:00+02:00"];
    assert_eq!(census(&open_order).utc_offsets("x"), [(0, HOUR)]);
    let far = ["0001-01-01T00:00+14:00", "9999-12-31T23:59-12:00"];
    assert_eq!(census(&far).utc_offsets("x"), [(0, -12 * HOUR)]);
}

#[test]
fn parts_merge_to_the_whole_in_any_order_and_stay_small() {
    let century = written_in("America/New_York", ["1971-01-01T00", "2071-01-01T00"], 199);
    let scattered = (-1439..1440).map(|minutes| spell(i64::from(minutes) << 20, 60 * minutes));
    for (texts, most_bytes) in [(&century, 10_000), (&scattered.collect(), 60_000)] {
        let whole = census(texts);
        assert!(postcard::to_stdvec(&whole).unwrap().len() < most_bytes);
        let parts = [&texts[..3], &texts[3..300], &texts[300..]].map(census);
        for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
            let [mut merged, second, third] = order.map(|part| parts[part].clone());
            merged.merge(second).and_then(|()| merged.merge(third)).unwrap();
            assert_eq!(merged, whole);
        }
    }
    assert_eq!(census(&century).utc_offsets("x")[3..], named("America/New_York")[3..]);
}

#[test]
fn parts_that_name_different_zones_are_in_utc() {
    let merged = |zone, time| {
        let mut census = typed(Some("Asia/Tokyo"), Some(0));
        census.merge(typed(Some(zone), time)).unwrap();
        census.utc_offsets("x")
    };
    assert_eq!(merged("Asia/Tokyo", Some(0)), [(0, 9 * HOUR)]);
    assert_eq!(merged("Europe/Oslo", None), [(0, 9 * HOUR)]);
    assert_eq!(merged("Europe/Oslo", Some(0)), []);
}
