//! Counts a column's distinct values, and makes sorted categories or class labels of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use ghist::Categories;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::cells::Cell;
use crate::parse::number::{NumberParser, has_leading_zero, whole};
use crate::parse::words;
use crate::{Column, Result, Warning, limits};

/// With fewer rows than this, all-different values are no sign of an ID.
pub(super) const ID_ROWS: u64 = 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    counts: BTreeMap<String, u64>,
    /// Those of the values that would be missing among numbers.
    placeholders: BTreeSet<String>,
    /// The usual spellings of a missing value that occur. A null is the empty one.
    missing: BTreeSet<String>,
}

impl Tally {
    pub fn of(column: &Column) -> Result<Self> {
        type Piece = (AHashMap<String, u64>, AHashMap<i32, u64>, String);
        let pieces = column.fold(|(counts, wholes, buffer): &mut Piece, _, cell: Cell<'_>| {
            // Spelling a number is slow, so the usual ones are spelled once per piece.
            let whole = match cell {
                Cell::Integer(value) => i32::try_from(value).ok(),
                Cell::Float(value) => Some(value as i32).filter(|&n| f64::from(n) == value),
                _ => None,
            };
            if let Some(whole) = whole {
                *wholes.entry(whole).or_default() += 1;
                return Ok(());
            }
            let text = cell.spell(buffer);
            match counts.get_mut(text) {
                Some(count) => *count += 1,
                None => drop(counts.insert(text.into(), 1)),
            }
            Ok(())
        })?;
        let (mut tally, missing) = (Self::default(), &column.source().missing);
        let spelled = pieces.into_iter().flat_map(|(counts, wholes, _)| {
            counts.into_iter().chain(wholes.into_iter().map(|(n, count)| (n.to_string(), count)))
        });
        for (text, count) in spelled {
            if missing.is_custom(&text) {
                continue;
            }
            if missing.among_text(&text) {
                tally.missing.insert(text);
                continue;
            }
            if missing.among_numbers(&text) {
                tally.placeholders.insert(text.clone());
            }
            *tally.counts.entry(words::composed(&text).into_owned()).or_default() += count;
        }
        Ok(tally)
    }

    pub fn merge(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(text, n)| *self.counts.entry(text).or_default() += n);
        self.placeholders.extend(other.placeholders);
        self.missing.extend(other.missing);
    }

    /// This tally if its values are few enough to be classes, or else their number.
    pub fn bounded(self) -> Result<Self, usize> {
        if self.counts.len() <= limits::CLASSES { Ok(self) } else { Err(self.counts.len()) }
    }

    /// The categories of a feature.
    pub fn categories(&self, column: &str, warnings: &mut Vec<Warning>) -> Categories {
        let integers = self.integers();
        let found = integers.as_ref().map_or(self.counts.len(), BTreeMap::len);
        if found > Categories::MAX {
            warnings.push(Warning::TooManyCategories { column: column.into(), found });
        }
        if let Some(integers) = integers {
            return Categories::Integer(most_frequent(&integers));
        }
        if self.missing.contains("") && self.missing.contains("NA") {
            warnings
                .push(Warning::MaybeNotMissing { column: column.into(), spelling: "NA".into() });
        }
        let values = most_frequent(&self.counts);
        if let Some((first, second)) = similar(&values) {
            warnings.push(Warning::SimilarCategories { column: column.into(), first, second });
        }
        Categories::Text(values)
    }

    /// All the values as class labels. Each truth value goes by its most frequent spelling.
    pub fn labels(&self) -> Categories {
        if let Some(integers) = self.integers() {
            return Categories::Integer(integers.into_keys().collect());
        }
        let bits = self.counts.keys().try_fold(0, |bits, text| match words::boolean_bit(text) {
            0 => None,
            bit => Some(bits | bit),
        });
        if !bits.is_some_and(words::are_booleans) {
            return Categories::Text(self.counts.keys().cloned().collect());
        }
        let spelling = |truth| {
            let spellings =
                self.counts.iter().filter(|(text, _)| words::boolean(text) == Some(truth));
            spellings.max_by_key(|&(_, count)| count).map(|(text, _)| text.clone())
        };
        Categories::Text([false, true].into_iter().filter_map(spelling).collect())
    }

    /// The counts by integer, if every value is one.
    fn integers(&self) -> Option<BTreeMap<i64, u64>> {
        let mut integers = BTreeMap::new();
        for (text, count) in &self.counts {
            if !self.placeholders.contains(text) {
                let value = whole(text).filter(|_| !has_leading_zero(text))?;
                *integers.entry(value).or_default() += count;
            }
        }
        (!integers.is_empty()).then_some(integers)
    }

    /// An example, if most rows hold a number, perhaps with a currency or percent sign.
    pub fn mostly_numbers(&self) -> Option<&str> {
        let mut parser = NumberParser::default();
        let (mut example, mut numbers) = (None, 0);
        for (text, count) in &self.counts {
            let bare = text.trim_matches(|c: char| c.is_whitespace() || "$€£¥₹%()-".contains(c));
            if !has_leading_zero(bare) && parser.parse_either(bare).is_some() {
                example.get_or_insert(text.as_str());
                numbers += count;
            }
        }
        example.filter(|_| 2 * numbers > self.rows())
    }

    pub fn looks_like_id(&self) -> bool {
        self.rows() >= ID_ROWS && 10 * self.counts.len() as u64 >= 9 * self.rows()
    }

    fn rows(&self) -> u64 {
        self.counts.values().sum()
    }
}

/// The most frequent values that fit in a feature, sorted. Lower values win ties.
fn most_frequent<T: Ord + Clone>(counts: &BTreeMap<T, u64>) -> Vec<T> {
    let mut ranked: Vec<_> = counts.iter().map(|(value, count)| (Reverse(count), value)).collect();
    if ranked.len() > Categories::MAX {
        ranked.select_nth_unstable(Categories::MAX);
        ranked.truncate(Categories::MAX);
        ranked.sort_unstable_by_key(|&(_, value)| value);
    }
    ranked.into_iter().map(|(_, value)| value.clone()).collect()
}

/// Two values that a person would take for the same.
fn similar(values: &[String]) -> Option<(String, String)> {
    let mut seen = AHashMap::new();
    values.iter().find_map(|value| {
        let typed = |c| match c {
            '\u{2018}' | '\u{2019}' => '\'',
            '\u{201c}' | '\u{201d}' => '"',
            '\u{2013}' | '\u{2014}' => '-',
            other => other,
        };
        let letters = value.trim_end_matches('.').nfkc().flat_map(char::to_lowercase);
        let key: String = letters.map(typed).collect();
        seen.insert(key, value).map(|first| (first.clone(), value.clone()))
    })
}
