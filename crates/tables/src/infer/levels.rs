//! Counts a column's distinct values, and makes sorted categories or class labels of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use ghist::{Categories, IntegerType, Notation, Originals, Scalar};
use messages::{Message, Opt, message};
use serde::{Deserialize, Serialize};

use super::disguised;
use crate::cells::Cell;
use crate::error::quote;
use crate::parse::number::{NumberParser, has_leading_zero, whole};
use crate::parse::words;
use crate::{Column, Result, Warning, limits};

/// With fewer rows than this, all-different values are no sign of an ID.
pub(super) const ID_ROWS: u64 = 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ValueCounts {
    counts: BTreeMap<String, u64>,
    /// Those of the values that would be missing among numbers.
    placeholders: BTreeSet<String>,
    /// The cells of a file without types that hold a usual spelling of a missing value, such as `NA`.
    spelled_missing: BTreeMap<String, u64>,
    /// Whether there is a null, or an empty cell in a file without types.
    has_blank: bool,
    /// The type of the values, if they have one.
    scalar: Option<Scalar>,
    integer_type: Option<IntegerType>,
    /// Typed text that is counted under another spelling.
    respelled: BTreeSet<String>,
}

#[derive(Default)]
struct PieceCounts {
    texts: AHashMap<String, u64>,
    /// Spelling a number is slow, so the usual ones are spelled once per piece.
    wholes: AHashMap<i32, u64>,
    has_null: bool,
    buffer: String,
}

impl PieceCounts {
    #[inline]
    fn add(&mut self, cell: Cell<'_>) {
        let whole = match cell {
            Cell::Null => return self.has_null = true,
            Cell::Integer(value) => i32::try_from(value).ok(),
            Cell::Float(value) => Some(value as i32).filter(|&n| f64::from(n) == value),
            _ => None,
        };
        if let Some(whole) = whole {
            return *self.wholes.entry(whole).or_default() += 1;
        }
        let text = cell.spell(&mut self.buffer);
        match self.texts.get_mut(text) {
            Some(count) => *count += 1,
            None => drop(self.texts.insert(text.into(), 1)),
        }
    }
}

impl ValueCounts {
    pub fn of(column: &Column) -> Result<Self> {
        let pieces = column.fold(|piece: &mut PieceCounts, _, cell| {
            piece.add(cell);
            Ok(())
        })?;
        let mut value_counts = Self::default();
        for PieceCounts { texts, wholes, has_null, .. } in pieces {
            value_counts.has_blank |= has_null;
            let wholes = wholes.into_iter().map(|(value, count)| (value.to_string(), count));
            texts
                .into_iter()
                .chain(wholes)
                .for_each(|(raw, count)| value_counts.add(column, raw, count));
        }
        value_counts.scalar = column.scalar().filter(|_| !value_counts.counts.is_empty());
        value_counts.integer_type = value_counts.scalar.and(column.integer_type());
        Ok(value_counts)
    }

    fn add(&mut self, column: &Column, raw: String, count: u64) {
        let (source, text) = (column.source(), raw.trim());
        if source.missing.is_custom(text) {
        } else if source.is_text() && text.is_empty() {
            self.has_blank = true;
        } else if source.is_text() && source.missing.among_text(text) {
            *self.spelled_missing.entry(text.into()).or_default() += count;
        } else {
            let label = words::composed(text).into_owned();
            if source.missing.among_numbers(text) {
                self.placeholders.insert(label.clone());
            }
            if label != raw && !source.is_text() {
                self.respelled.insert(raw);
            }
            *self.counts.entry(label).or_default() += count;
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.counts.keys().map(String::as_str)
    }

    pub fn merge(&mut self, other: Self) {
        let add = |ours: &mut BTreeMap<String, u64>, theirs: BTreeMap<String, u64>| {
            theirs.into_iter().for_each(|(text, count)| *ours.entry(text).or_default() += count);
        };
        add(&mut self.counts, other.counts);
        add(&mut self.spelled_missing, other.spelled_missing);
        self.placeholders.extend(other.placeholders);
        self.respelled.extend(other.respelled);
        self.has_blank |= other.has_blank;
        self.integer_type = match (self.scalar, other.scalar) {
            (Some(_), Some(_)) => {
                self.integer_type.filter(|_| self.integer_type == other.integer_type)
            }
            _ => self.integer_type.or(other.integer_type),
        };
        self.scalar = match (self.scalar, other.scalar) {
            (Some(ours), Some(theirs)) if ours == theirs => Some(ours),
            // pandas makes floats of the integers in a part that has a missing value.
            (Some(Scalar::Integer | Scalar::Float), Some(Scalar::Integer | Scalar::Float)) => {
                Some(Scalar::Float)
            }
            (Some(_), Some(_)) => Some(Scalar::Other),
            (ours, theirs) => ours.or(theirs),
        };
    }

    /// This tally if its values are few enough to be classes, or else their number.
    pub fn bounded(self) -> Result<Self, usize> {
        if self.counts.len() <= limits::CLASSES { Ok(self) } else { Err(self.counts.len()) }
    }

    /// The categories of a feature.
    pub fn categories(&self, column: &str, warnings: &mut Vec<Warning>) -> Categories {
        let mut check = |found| {
            if found > Categories::MAX {
                warnings.push(Warning::TooManyCategories { column: column.into(), found });
            }
        };
        if let Some(integers) = self.integers() {
            check(integers.len());
            return Categories::Integer(most_frequent(integers.iter().collect()));
        }
        // A file that leaves missing values empty means something else by `NA`.
        let spelled = self.spelled_missing.iter().filter(|_| self.has_blank);
        let mut counts: Vec<_> = self.counts.iter().chain(spelled).collect();
        counts.sort();
        counts.dedup_by_key(|&mut (text, _)| text);
        check(counts.len());
        let values = most_frequent(counts);
        if let Some((first, second)) = alike(&values, words::folded) {
            let (first, second) = (first.into(), second.into());
            warnings.push(Warning::SimilarCategories { column: column.into(), first, second });
        }
        Categories::Text(values)
    }

    /// How the table held these `categories`. It is the same for a file as for the table that pandas
    /// would read from it, where that tells nothing more.
    pub fn notation(&self, categories: &Categories, is_dictionary: bool) -> Notation {
        let mut originals = Originals::default();
        originals.scalar = match (self.scalar, categories) {
            (None, Categories::Integer(_)) => Scalar::Integer,
            (Some(Scalar::Float), Categories::Integer(_)) if !is_dictionary => Scalar::Integer,
            (scalar, _) => scalar.unwrap_or_default(),
        };
        originals.dictionary = is_dictionary && originals.scalar != Scalar::Text;
        originals.integer_type = self.integer_type.filter(|_| originals.dictionary);
        if originals.scalar == Scalar::Text {
            let odd_numbers = self.counts.keys().filter(|text| {
                matches!(categories, Categories::Integer(_))
                    && whole(text).is_some_and(|value| value.to_string() != **text)
            });
            let coded = |raw: &String| Some((raw.clone(), code(categories, raw.trim())? as u32));
            originals.respelled =
                self.respelled.iter().chain(odd_numbers).filter_map(coded).collect();
            originals.blank_is_empty = !self.has_blank && self.counts.contains_key("");
        }
        match categories {
            Categories::Text(_) if originals == Originals::default() => Notation::Plain,
            _ => Notation::Originals(originals),
        }
    }

    /// The notation of the values, if they are numbers after all.
    pub fn as_numbers(&self) -> Option<Notation> {
        let values = self.counts.iter().filter(|(text, _)| !self.placeholders.contains(*text));
        disguised::as_numbers(values.map(|(text, &count)| (text.as_str(), count)))
    }

    /// Why the values cannot be classes, if they cannot.
    pub fn fault_as_classes(&self, labels: &Categories) -> Option<Message> {
        let Categories::Text(labels) = labels else { return None };
        let is_sign = |text: &str| text == "-" && self.counts.contains_key("+");
        let is_mark = |text: &&String| !text.contains(char::is_alphabetic) && !is_sign(text);
        if let Some(mark) = self.placeholders.iter().find(is_mark) {
            return Some(message!(
                "{} stands for a missing label, but every row needs one; remove those rows, \
                 or if it is a real class, rename it or pass {}",
                quote(mark),
                Opt::NotMissing
            ));
        }
        let (first, second) = alike(labels, str::to_lowercase)?;
        Some(message!(
            "the classes {} and {} differ only in letter case; spell them alike, \
             or rename one if they are different classes",
            quote(first),
            quote(second)
        ))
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

    /// The counts by integer, if every value is one. Typed text holds no missing values.
    pub fn integers(&self) -> Option<BTreeMap<i64, u64>> {
        let mut integers = BTreeMap::new();
        for (text, count) in &self.counts {
            if self.scalar.is_some() || !self.placeholders.contains(text) {
                let value = whole(text).filter(|_| !has_leading_zero(text))?;
                *integers.entry(value.try_into().ok()?).or_default() += count;
            }
        }
        (!integers.is_empty()).then_some(integers)
    }

    /// An example, if most rows hold a number that is not padded like a code.
    pub fn mostly_numbers(&self) -> Option<&str> {
        let mut parser = NumberParser::default();
        let (mut example, mut numbers) = (None, 0);
        for (text, count) in &self.counts {
            if !has_leading_zero(text) && parser.parse_either(text).is_some() {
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

/// The most frequent of some sorted values that fit in a feature, still sorted. Lower values win ties.
fn most_frequent<T: Ord + Clone>(mut counts: Vec<(&T, &u64)>) -> Vec<T> {
    if counts.len() > Categories::MAX {
        counts
            .select_nth_unstable_by_key(Categories::MAX, |&(value, count)| (Reverse(count), value));
        counts.truncate(Categories::MAX);
        counts.sort_unstable();
    }
    counts.into_iter().map(|(value, _)| value.clone()).collect()
}

/// The position of a text in sorted categories.
fn code(categories: &Categories, text: &str) -> Option<usize> {
    match categories {
        Categories::Text(all) => all.binary_search(&words::composed(text).into_owned()).ok(),
        Categories::Integer(all) => all.binary_search(&whole(text)?.try_into().ok()?).ok(),
        _ => None,
    }
}

/// Two values that have the same `key`.
fn alike(values: &[String], key: impl Fn(&str) -> String) -> Option<(&str, &str)> {
    let mut seen = AHashMap::new();
    values.iter().find_map(|value| Some((seen.insert(key(value), value)?.as_str(), value.as_str())))
}
