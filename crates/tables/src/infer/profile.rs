//! What a column of labels holds, in a form that merges exactly.

use std::collections::BTreeMap;

use ghist::{Categories, Notation};
use messages::Message;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::census::ContentCounts;
use super::levels::ValueCounts;
use crate::{Column, Content, Error, Location, Result, limits};

/// What a column holds, for choosing an objective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// The sort of values.
    pub content: Content,
    /// Whether the values are numbers, and all of them whole.
    pub whole: bool,
    /// The number of distinct values, not counting missing ones. Past [`limits::CLASSES`], merged
    /// profiles may count too few.
    pub distinct: usize,
    /// Whether every row holds 0 or 1, or a truth value.
    pub flags: bool,
    /// Whether the values are consecutive whole numbers, with one row each.
    pub consecutive: bool,
    /// Whether the values are numbers with a unit.
    pub has_unit: bool,
    /// Whether the values are whole numbers whose frequencies rise to one peak and fall away, as
    /// those of counts and ratings do. Numbered classes have no reason to.
    pub has_one_peak: bool,
}

/// A summary of a column that may lie in several tables. Its size is bounded.
///
/// ```
/// use tables::{Profile, Reader};
///
/// let read = |csv: &'static str| Reader::new("part", csv.as_bytes(), &Default::default())?.read_all();
/// let mut profile = Profile::of(read("y\n1\n2")?.column("y")?)?;
/// profile.merge(Profile::of(read("y\n2\n7")?.column("y")?)?);
/// assert_eq!(profile.facts()?.distinct, 3);
/// # Ok::<(), tables::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    place: Location,
    counts: ContentCounts,
    /// The values as numbers, or the first that is none. Whether that is a fault shows only at the end.
    numbers: Result<Numbers, (Location, Message)>,
    /// The values as labels, or at least how many there are if that is too many.
    labels: Result<ValueCounts, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Numbers {
    rows: u64,
    whole: bool,
    flags: bool,
    range: [f64; 2],
    sum: i128,
    distinct: usize,
    /// The distinct values, while they are few enough to be classes.
    values: Vec<f64>,
}

impl Numbers {
    fn of(mut values: Vec<f64>) -> Self {
        let (rows, flags) = (values.len() as u64, values.iter().all(|&x| x == 0.0 || x == 1.0));
        values.retain(|value| !value.is_nan());
        let whole = values.iter().all(|value| value.fract() == 0.0);
        let sum = values.iter().map(|&value| i128::from(value as i64)).sum();
        let range = [f64::INFINITY, f64::NEG_INFINITY];
        let mut numbers = Self { rows, whole, flags, range, sum, distinct: 0, values: Vec::new() };
        numbers.add(values);
        numbers
    }

    fn add(&mut self, mut values: Vec<f64>) {
        values.append(&mut self.values);
        values.par_sort_unstable_by(f64::total_cmp);
        values.dedup();
        self.widen(values.first().into_iter().chain(values.last()));
        self.distinct = self.distinct.max(values.len());
        if self.distinct <= limits::CLASSES {
            self.values.extend(values);
        }
    }

    fn widen<'a>(&mut self, values: impl IntoIterator<Item = &'a f64>) {
        for &value in values {
            self.range = [self.range[0].min(value), self.range[1].max(value)];
        }
    }

    fn merge(&mut self, other: Self) {
        (self.rows, self.sum) = (self.rows + other.rows, self.sum + other.sum);
        (self.whole, self.flags) = (self.whole && other.whole, self.flags && other.flags);
        self.widen(other.range.iter().filter(|_| other.distinct > 0));
        self.distinct = self.distinct.max(other.distinct);
        self.add(other.values);
    }

    fn are_consecutive(&self) -> bool {
        let ([min, max], rows) = (self.range.map(|x| i128::from(x as i64)), i128::from(self.rows));
        (self.distinct as u64 == self.rows || self.distinct > limits::CLASSES)
            && (max - min + 1, 2 * self.sum) == (rows, rows * (min + max))
    }
}

impl Profile {
    /// Looks at every value.
    ///
    /// # Errors
    /// As [`Column::content`].
    pub fn of(column: &Column) -> Result<Self> {
        let mut profile = Self::of_content(column)?;
        profile.numbers = match column.numbers() {
            Ok(values) => Ok(Numbers::of(values)),
            Err(Error::Data { location, message }) => Err((location, message)),
            Err(other) => return Err(other),
        };
        profile.labels = match &profile.numbers {
            Ok(numbers) if numbers.distinct > limits::CLASSES => Err(numbers.distinct),
            _ => ValueCounts::of(column)?.bounded(),
        };
        Ok(profile)
    }

    /// A cheaper profile, of which only [`Profile::content`] is known.
    ///
    /// # Errors
    /// As [`Column::content`].
    pub fn of_content(column: &Column) -> Result<Self> {
        let place = column.origin.locate(None, Some(&column.name));
        let numbers = Err((place.clone(), "its values were not counted".into()));
        Ok(Self { counts: ContentCounts::of(column)?, numbers, labels: Err(0), place })
    }

    /// Adds other rows of the column.
    pub fn merge(&mut self, other: Self) {
        self.counts.merge(&other.counts);
        match (&mut self.numbers, other.numbers) {
            (Ok(ours), Ok(theirs)) => ours.merge(theirs),
            (ours @ Ok(_), theirs) => *ours = theirs,
            (Err(_), _) => {}
        }
        self.labels = match (std::mem::replace(&mut self.labels, Err(0)), other.labels) {
            (Ok(mut ours), Ok(theirs)) => {
                ours.merge(theirs);
                ours.bounded()
            }
            (ours, theirs) => Err(ours.err().max(theirs.err()).unwrap_or(0)),
        };
    }

    /// The column, for an error about it.
    pub fn location(&self) -> &Location {
        &self.place
    }

    /// The sort of values.
    pub fn content(&self) -> Content {
        self.counts.content()
    }

    /// The sort of values, and how many different ones there are.
    ///
    /// # Errors
    /// As [`Column::numbers`], if most values are numbers or dates.
    pub fn facts(&self) -> Result<Facts> {
        let content = self.content();
        if content == Content::Text {
            let distinct = self
                .labels
                .as_ref()
                .map_or_else(|&n| n, |value_counts| value_counts.labels().len());
            let flags = self.numbers.as_ref().is_ok_and(|numbers| numbers.flags);
            let (whole, consecutive, has_unit, has_one_peak) = Default::default();
            return Ok(Facts {
                content,
                whole,
                distinct,
                flags,
                consecutive,
                has_unit,
                has_one_peak,
            });
        }
        let numbers =
            self.numbers.as_ref().map_err(|(place, fault)| place.clone().error(fault.clone()))?;
        let whole = content == Content::Number && numbers.whole;
        let integers = self.labels.as_ref().ok().filter(|_| whole).and_then(ValueCounts::integers);
        Ok(Facts {
            content,
            whole,
            // Floats merge very large integers.
            distinct: integers.as_ref().map_or(numbers.distinct, BTreeMap::len),
            flags: numbers.flags,
            consecutive: whole && numbers.are_consecutive(),
            has_unit: matches!(self.counts.notation(), Notation::Unit(_)),
            has_one_peak: integers.as_ref().is_some_and(has_one_peak),
        })
    }

    /// The sorted labels. Booleans keep their spelling, with false first.
    ///
    /// # Errors
    /// If there are more than [`limits::CLASSES`], two differ only in letter case, or one stands for
    /// a missing label.
    pub fn classes(&self) -> Result<Categories> {
        let value_counts = self.labels.as_ref().map_err(|found| {
            self.place.clone().error(format!(
                "{found} different labels are more than the limit of {} classes; is this an ID column?",
                limits::CLASSES
            ))
        })?;
        let labels = value_counts.labels();
        match value_counts.fault_as_classes(&labels) {
            Some(fault) => Err(self.place.clone().error(fault)),
            None => Ok(labels),
        }
    }
}

/// Whether four or more close integers have frequencies that clearly fall away from the commonest,
/// and nowhere rise again by more than chance.
fn has_one_peak(counts: &BTreeMap<i64, u64>) -> bool {
    let (Some((&low, _)), Some((&high, _))) = (counts.first_key_value(), counts.last_key_value())
    else {
        return false;
    };
    if counts.len() < 4 || high.abs_diff(low) >= 2 * counts.len() as u64 {
        return false;
    }
    let rows: Vec<f64> = (low..=high).map(|n| counts.get(&n).map_or(0.0, |&n| n as f64)).collect();
    let exceeds = |a: f64, b: f64| a - b > 3.0 * (a + b).sqrt();
    let peak = (0..rows.len()).max_by(|&a, &b| rows[a].total_cmp(&rows[b])).unwrap_or(0);
    let fall = |least: f64, &next: &f64| (!exceeds(next, least)).then(|| next.min(least));
    let left = rows[..peak].iter().rev().try_fold(rows[peak], fall);
    let right = rows[peak..].iter().try_fold(rows[peak], fall);
    let rarest = left.zip(right).map(|(left, right)| left.min(right));
    rarest.is_some_and(|rarest| 3.0 * rarest < rows[peak] && exceeds(rows[peak], rarest))
}
