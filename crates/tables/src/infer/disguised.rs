//! Tells numbers that are written as text from codes that are written as digits.

use std::collections::BTreeMap;

use ahash::AHashSet;
use ghist::Notation;

use crate::parse::number::{NumberParser, whole};

/// A column with fewer distinct values than this does as well as categories.
const FEWEST_VALUES: u64 = 30;

/// A category with fewer rows than this takes no part in a split.
const ROWS_PER_CODE: u64 = 10;

/// More words than this after the digits are names, as of streets, and not units.
const MOST_UNITS: usize = 5;

/// More digits than this make a key, whose last ones a float would lose.
const MOST_DIGITS: usize = 15;

/// The notation of these values and their counts, if they are better read as numbers than as
/// categories. The few that are not numbers are then errors.
pub(super) fn as_numbers<'a>(values: impl Iterator<Item = (&'a str, u64)>) -> Option<Notation> {
    let mut sorts = Sorts::default();
    values.for_each(|(text, count)| sorts.add(text, count));
    let Sorts { rows, distinct, bare, evident, has_fraction, has_twins, has_key, .. } = sorts;
    let in_units: u64 = sorts.units.values().sum();
    let numbers = bare + if sorts.units.len() > 1 { evident } else { in_units };
    let is_varied = distinct >= FEWEST_VALUES;
    let is_too_varied = is_varied && rows < ROWS_PER_CODE * distinct;
    let are_mostly_amounts = is_too_varied && sorts.units.len() == 1 && 2 * evident >= rows;
    if (10 * numbers < 9 * rows && !are_mostly_amounts) || has_key || sorts.units.len() > MOST_UNITS
    {
        return None;
    }
    let are_codes = has_twins || sorts.repeat_like_codes();
    let commonest = sorts.units.into_iter().max_by_key(|&(_, count)| count);
    match commonest.filter(|_| 2 * in_units >= numbers) {
        Some((unit, _)) => (is_too_varied || (is_varied && 2 * evident >= in_units))
            .then_some(Notation::Unit(unit)),
        None if has_fraction => {
            (is_too_varied || (bare == rows && !has_twins)).then_some(Notation::Plain)
        }
        None => (is_too_varied && !are_codes).then_some(Notation::Plain),
    }
}

#[derive(Default)]
struct Sorts {
    rows: u64,
    distinct: u64,
    /// The rows that hold a number without a unit.
    bare: u64,
    /// The rows that hold an amount, by unit, and those of them that cannot be codes.
    units: BTreeMap<String, u64>,
    evident: u64,
    has_fraction: bool,
    /// Whether two texts are one number, as `007` and `7` are, or the versions `1.1` and `1.10`.
    has_twins: bool,
    has_key: bool,
    /// The least and greatest bare number.
    range: Option<(f64, f64)>,
    /// The rows of the commonest value, and of all that have enough for a split.
    commonest: u64,
    common: u64,
    seen: AHashSet<u64>,
    parser: NumberParser,
}

impl Sorts {
    /// Whether scattered numbers have a quarter of their rows in common values, as the codes of
    /// products do despite their long tail. The commonest is left out, since amounts are often 0.
    fn repeat_like_codes(&self) -> bool {
        let (low, high) = self.range.unwrap_or_default();
        let others = self.common.saturating_sub(self.commonest);
        high - low > 2.0 * self.distinct as f64 && 4 * others >= self.rows - self.commonest
    }

    fn add(&mut self, text: &str, count: u64) {
        self.rows += count;
        self.distinct += 1;
        self.commonest = self.commonest.max(count);
        self.common += if count >= ROWS_PER_CODE { count } else { 0 };
        if let Some(value) = self.parser.parse_either(text) {
            self.bare += count;
            let (low, high) = self.range.unwrap_or((value, value));
            self.range = Some((low.min(value), high.max(value)));
            self.has_twins |= !self.seen.insert(value.to_bits());
            let is_integer = whole(text).is_some() || !text.contains(['.', ',']);
            self.has_fraction |= !is_integer;
            self.has_key |= is_integer && text.trim_start_matches('0').len() > MOST_DIGITS;
        } else if let Some(amount) = self.parser.amount(text) {
            *self.units.entry(amount.unit(&mut String::new()).into()).or_default() += count;
            self.evident += if amount.is_evident() { count } else { 0 };
        }
    }
}
