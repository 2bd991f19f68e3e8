//! Decides what a column holds from counts of its sorts of values.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use super::levels::ID_ROWS;
use crate::cells::Cell;
use crate::origin::Source;
use crate::parse::number::{NumberParser, has_leading_zero};
use crate::parse::{time, words};
use crate::{Column, Content, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    numbers: u64,
    /// Numbers with leading zeros.
    codes: u64,
    times: u64,
    booleans: u64,
    boolean_spellings: u8,
    /// Words like `None`, which are missing only among numbers or times.
    placeholders: u64,
    texts: u64,
    dictionary: bool,
    integers: Option<Integers>,
}

/// Enough about the integers among the numbers to recognise a row counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Integers {
    count: u64,
    min: i128,
    max: i128,
    sum: i128,
}

impl Counts {
    pub fn of(column: &Column) -> Result<Self> {
        let dictionary = matches!(column.data_type(), DataType::Dictionary(..));
        let mut total = Self { dictionary, ..Self::default() };
        // Floats are numbers whatever their values, so they need no pass.
        if column.data_type().is_floating() {
            let chunks = column.chunks.iter().filter(|chunk| has_number(chunk));
            total.numbers = chunks.map(|chunk| (chunk.len() - chunk.null_count()) as u64).sum();
        } else {
            let pieces = column.fold(|(counts, parser): &mut (Self, NumberParser), _, cell| {
                counts.add(cell, column.source(), parser);
                Ok(())
            })?;
            pieces.iter().for_each(|(counts, _)| total.merge(counts));
        }
        Ok(total)
    }

    #[inline]
    fn add(&mut self, cell: Cell<'_>, source: &Source, parser: &mut NumberParser) {
        match cell {
            Cell::Null => {}
            Cell::Text(text) => self.add_text(text, source, parser),
            Cell::Integer(value) => self.add_integer(value),
            Cell::Float(_) => self.numbers += 1,
            Cell::Time(_) => self.times += 1,
            Cell::Boolean(value) => self.add_boolean(1 << u8::from(value)),
        }
    }

    fn add_text(&mut self, text: &str, source: &Source, parser: &mut NumberParser) {
        if source.missing.is_custom(text) {
        } else if parser.parse_either(text).is_some() {
            if !source.is_text() {
                // The file has number types, and its writer chose a string.
                self.texts += 1;
            } else if has_leading_zero(text) {
                self.codes += 1;
            } else if let Ok(value) = text.parse::<i64>() {
                self.add_integer(value.into());
            } else {
                self.numbers += 1;
            }
        } else if source.missing.among_numbers(text) {
            self.placeholders += u64::from(!source.missing.among_text(text));
        } else if let bit @ 1.. = words::boolean_bit(text) {
            self.add_boolean(bit);
        } else if time::parse(text, source.options.date_order.is_some()).is_some() {
            self.times += 1;
        } else {
            self.texts += 1;
        }
    }

    fn add_integer(&mut self, value: i128) {
        self.numbers += 1;
        self.add_integers(Integers { count: 1, min: value, max: value, sum: value });
    }

    fn add_integers(&mut self, new: Integers) {
        self.integers = Some(self.integers.map_or(new, |old| Integers {
            count: old.count + new.count,
            min: old.min.min(new.min),
            max: old.max.max(new.max),
            sum: old.sum + new.sum,
        }));
    }

    fn add_boolean(&mut self, spelling: u8) {
        self.booleans += 1;
        self.boolean_spellings |= spelling;
    }

    pub fn merge(&mut self, other: &Self) {
        self.numbers += other.numbers;
        self.codes += other.codes;
        self.times += other.times;
        self.booleans += other.booleans;
        self.boolean_spellings |= other.boolean_spellings;
        self.placeholders += other.placeholders;
        self.texts += other.texts;
        self.dictionary |= other.dictionary;
        other.integers.into_iter().for_each(|integers| self.add_integers(integers));
    }

    /// A column is numbers or times when at least half of its values are. The others are then errors
    /// when it is encoded, so that a typing mistake cannot turn it into categories.
    pub fn content(&self) -> Content {
        let present = self.numbers + self.times + self.booleans + self.texts;
        if self.dictionary || self.codes > 0 || (present == 0 && self.placeholders > 0) {
            Content::Text
        } else if 2 * self.numbers >= present {
            Content::Number
        } else if 2 * self.times >= present {
            Content::Time
        } else if self.booleans == present + self.placeholders
            && words::are_booleans(self.boolean_spellings)
        {
            Content::Boolean
        } else {
            Content::Text
        }
    }

    pub fn is_one_truth_letter(&self) -> bool {
        self.boolean_spellings.is_power_of_two()
            && self.numbers + self.codes + self.times + self.texts == 0
    }

    pub fn is_dictionary(&self) -> bool {
        self.dictionary
    }

    /// Whether the values count the rows, or are widely spread integers under a name like `user_id`.
    pub fn looks_like_id(&self, name: &str) -> bool {
        let Some(Integers { count, min, max, sum }) = self.integers else { return false };
        let (rows, spread) = (i128::from(count), max - min + 1);
        let counts_rows = spread == rows && 2 * sum == rows * (min + max);
        let last_word = name.rsplit(['_', ' ', '.', '-']).next().unwrap_or(name);
        let camel_case = (name.strip_suffix("Id").or_else(|| name.strip_suffix("ID")))
            .is_some_and(|stem| stem.ends_with(char::is_lowercase));
        let named = last_word.eq_ignore_ascii_case("id") || camel_case;
        count == self.numbers && count >= ID_ROWS && (counts_rows || (named && spread >= rows))
    }
}

/// Whether floats are more than what pandas makes of a batch in which a column is empty.
fn has_number(floats: &ArrayRef) -> bool {
    let doubles = floats.as_primitive_opt::<Float64Type>();
    doubles.is_none_or(|all| all.iter().flatten().any(|value| !value.is_nan()))
}
