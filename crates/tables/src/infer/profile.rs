//! What a column of labels holds, in a form that merges exactly.

use ghist::Categories;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::census::Counts;
use super::levels::Tally;
use crate::{Column, Content, Error, Location, Result, limits};

/// What a column holds, for choosing an objective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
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
#[doc(hidden)]
pub struct Profile {
    place: Location,
    counts: Counts,
    /// The values as numbers, or the first that is none. Whether that is a fault shows only at the end.
    numbers: Result<Numbers, (Location, String)>,
    /// The values as labels, or at least how many there are if that is too many.
    labels: Result<Tally, usize>,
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
            Ok((values, _)) => Ok(Numbers::of(values)),
            Err(Error::Data { location, message }) => Err((location, message)),
            Err(other) => return Err(other),
        };
        profile.labels = match &profile.numbers {
            Ok(numbers) if numbers.distinct > limits::CLASSES => Err(numbers.distinct),
            _ => Tally::of(column)?.bounded(),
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
        Ok(Self { counts: Counts::of(column)?, numbers, labels: Err(0), place })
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
            let distinct = self.labels.as_ref().map_or_else(|&n| n, |tally| tally.labels().len());
            let flags = self.numbers.as_ref().is_ok_and(|numbers| numbers.flags);
            return Ok(Facts { content, whole: false, distinct, flags, consecutive: false });
        }
        let numbers = self.numbers.as_ref().map_err(|(place, fault)| place.clone().error(fault))?;
        let whole = content == Content::Number && numbers.whole;
        let consecutive = whole && numbers.are_consecutive();
        Ok(Facts { content, whole, distinct: numbers.distinct, flags: numbers.flags, consecutive })
    }

    /// The sorted labels. Booleans keep their spelling, with false first.
    ///
    /// # Errors
    /// If there are more than [`limits::CLASSES`].
    pub fn classes(&self) -> Result<Categories> {
        self.labels.as_ref().map(Tally::labels).map_err(|found| {
            self.place.clone().error(format!(
                "{found} different labels are more than the limit of {} classes; is this an ID column?",
                limits::CLASSES
            ))
        })
    }
}
