//! Divides a table's rows by the values of one column.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tables::{Column, Content};

use crate::Result;

/// With more different numbers or times than this, a segment is a range of them.
const MOST_NUMBERS: usize = 20;
const RANGES: usize = 10;
/// The commonest so many texts get a segment of their own.
const MOST_TEXTS: usize = 100;

/// Each segment's name and rows. Those without a value come last.
pub(super) fn segments(column: &Column) -> Result<Vec<(String, Vec<u32>)>> {
    let texts = column.text()?;
    let name = |row: u32| texts[row as usize].trim();
    let rows = 0..texts.len() as u32;
    let (mut all, missing): (_, Vec<_>) = if column.content()? == Content::Text {
        let (present, missing) = rows.partition(|&row| !name(row).is_empty());
        (by_text(present, name), missing)
    } else {
        let numbers = column.numbers()?;
        let (present, missing) = rows.partition(|&row| !numbers[row as usize].is_nan());
        (by_number(present, |row| numbers[row as usize], name), missing)
    };
    all.push(("(missing)".into(), missing));
    all.retain(|(_, rows)| !rows.is_empty());
    Ok(all)
}

fn by_text<'t>(rows: Vec<u32>, name: impl Fn(u32) -> &'t str) -> Vec<(String, Vec<u32>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|row| groups.entry(name(row)).or_default().push(row));
    let mut groups = Vec::from_iter(groups.into_iter().map(|(name, rows)| (name.to_owned(), rows)));
    groups.sort_by_key(|(_, rows)| Reverse(rows.len()));
    let rare = groups.split_off(groups.len().min(MOST_TEXTS));
    groups.sort();
    groups
        .push((format!("({} others)", rare.len()), rare.into_iter().flat_map(|it| it.1).collect()));
    groups
}

fn by_number<'t>(
    mut rows: Vec<u32>,
    value: impl Fn(u32) -> f64,
    name: impl Fn(u32) -> &'t str,
) -> Vec<(String, Vec<u32>)> {
    rows.sort_by(|&a, &b| value(a).total_cmp(&value(b)).then(name(a).cmp(name(b))));
    let ties = || rows.chunk_by(|&a, &b| value(a) == value(b));
    let are_few = ties().nth(MOST_NUMBERS).is_none();
    let (mut groups, mut seen, mut last) = (Vec::<Vec<u32>>::new(), 0, None);
    for equal in ties() {
        let range = Some((seen + equal.len() / 2) * RANGES / rows.len());
        match groups.last_mut().filter(|_| !are_few && range == last) {
            Some(open) => open.extend(equal),
            None => groups.push(equal.into()),
        }
        (seen, last) = (seen + equal.len(), range);
    }
    let named = |rows: Vec<u32>| match [rows[0], rows[rows.len() - 1]] {
        [first, last] if value(first) == value(last) => (name(first).into(), rows),
        [first, last] => (format!("{} to {}", name(first), name(last)), rows),
    };
    groups.into_iter().map(named).collect()
}
