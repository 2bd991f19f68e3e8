//! Decides what a column holds from counts of its sorts of values.

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use ghist::Notation;
use serde::{Deserialize, Serialize};

use super::levels::ID_ROWS;
use super::zones::ZoneEvidence;
use crate::cells::{self, Cell};
use crate::numerals::{Numerals, Written};
use crate::origin::FileInfo;
use crate::parse::amount::Amount;
use crate::parse::number::{EXACT, NumberParser, has_leading_zero, whole};
use crate::parse::numeral::Numeral;
use crate::parse::time::{self, ParsedTime};
use crate::parse::words;
use crate::text::{Sentences, is_sentence};
use crate::{Column, Content, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ContentCounts {
    numbers: u64,
    /// Whether any number has leading zeros,
    has_padded: bool,
    /// is text in a table that has types for numbers,
    has_quoted: bool,
    /// or is text with a decimal mark.
    has_fraction: bool,
    amounts: Amounts,
    times: u64,
    /// Those of the times that have a zone.
    zoned: u64,
    zone: ZoneEvidence,
    /// Months, quarters and weeks.
    periods: u64,
    /// Whether any number could not be a month, as `06.2016` could.
    has_no_month: bool,
    booleans: u64,
    boolean_spellings: u8,
    /// Words like `None`, which are missing only among numbers or times.
    placeholders: u64,
    /// Whether a file without types has a usual spelling of a missing value, and an empty cell.
    has_spelled_missing: bool,
    has_blank: bool,
    texts: u64,
    /// Those among the texts.
    sentences: Sentences,
    dictionary: bool,
    /// Whether a file with types says that the column is text.
    is_typed_text: bool,
    integers: Option<Integers>,
}

/// Numbers with a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Amounts {
    count: u64,
    /// The first unit in sorted order, and whether there is another.
    unit: Option<String>,
    has_several_units: bool,
    /// Whether any is surely not a code.
    is_evident: bool,
    /// Whether any is in a currency or in parentheses, as a few values among bare numbers may be.
    is_money: bool,
}

impl Amounts {
    fn add(&mut self, amount: Amount<'_>, buffer: &mut String) {
        let unit = amount.unit(buffer);
        self.count += 1;
        self.is_evident |= amount.is_evident();
        self.is_money |= amount.is_money() || unit.is_empty();
        self.add_unit(unit);
    }

    fn add_unit(&mut self, unit: &str) {
        let first = self.unit.as_deref();
        if !unit.is_empty() && first != Some(unit) {
            self.has_several_units |= first.is_some();
            if first.is_none_or(|first| unit < first) {
                self.unit = Some(unit.into());
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.has_several_units |= other.has_several_units;
        self.is_evident |= other.is_evident;
        self.is_money |= other.is_money;
        other.unit.iter().for_each(|unit| self.add_unit(unit));
    }

    /// Whether they make a column of amounts with this many bare numbers.
    fn prevail(&self, bare: u64) -> bool {
        self.count > 0 && !self.has_several_units && (self.is_money || self.count >= bare)
    }
}

#[derive(Default)]
struct ParseBuffers {
    parser: NumberParser,
    unit: String,
    /// Some texts that are nothing else, and whether each is a sentence. Finding that out again would take
    /// every parser.
    words: AHashMap<Box<str>, bool>,
}

const REMEMBERED_WORDS: usize = 2048;

/// Enough about the integers among the numbers to recognise a row counter, and very large ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Integers {
    count: u64,
    min: i128,
    max: i128,
    sum: i128,
}

impl ContentCounts {
    pub fn of(column: &Column) -> Result<Self> {
        let dictionary = matches!(column.data_type(), DataType::Dictionary(..));
        let is_typed_text = column.data_type().is_string() && !column.source().is_text();
        let mut total = Self { dictionary, is_typed_text, ..Self::default() };
        // Floats are numbers whatever their values, so they need no pass.
        if column.data_type().is_floating() {
            let chunks = column.chunks.iter().filter(|chunk| has_number(chunk));
            total.numbers = chunks.map(|chunk| (chunk.len() - chunk.null_count()) as u64).sum();
        } else {
            let source = column.source();
            let pieces =
                column.fold_arrays(|(counts, scratch): &mut (Self, ParseBuffers), _, array| {
                    if let Some(numerals) = Numerals::of(array) {
                        counts.add_numerals(numerals, source, scratch);
                        return Ok(());
                    }
                    cells::visit(array, &mut |_, cell| {
                        counts.add(cell, source, scratch);
                        Ok(())
                    })
                })?;
            pieces.iter().for_each(|(counts, _)| total.merge(counts));
        }
        if let (DataType::Timestamp(_, Some(name)), 1..) = (column.data_type(), total.times) {
            total.zone.add_name(name);
        }
        Ok(total)
    }

    #[inline]
    fn add(&mut self, cell: Cell<'_>, source: &FileInfo, scratch: &mut ParseBuffers) {
        match cell {
            Cell::Null => self.has_blank = true,
            Cell::Text(text) => self.add_text(text.trim(), source, scratch),
            Cell::Integer(value) if source.missing.is_custom_number(value as f64) => {}
            Cell::Integer(value) => self.add_integer(value),
            Cell::Float(_) => self.numbers += 1,
            Cell::Time(moment) => self.add_time(ParsedTime::Certain(moment)),
            Cell::Boolean(value) => self.add_boolean(1 << u8::from(value)),
        }
    }

    /// Counts what [`ContentCounts::add_text`] would find in their text.
    fn add_numerals(&mut self, cells: Numerals<'_>, source: &FileInfo, scratch: &mut ParseBuffers) {
        let (mut count, mut min, mut max, mut sum) = (0, i64::MAX, i64::MIN, 0);
        let mut fractions = 0;
        let has_custom = source.missing.has_numbers();
        for cell in cells.iter() {
            match cell {
                Written::Numeral(it)
                    if has_custom && source.missing.is_custom_number(it.value()) => {}
                Written::Numeral(Numeral { digits, places: 0 }) => {
                    (min, max) = (min.min(digits), max.max(digits));
                    (count, sum) = (count + 1, sum + i128::from(digits));
                }
                Written::Numeral(_) if self.has_fraction && self.has_no_month => fractions += 1,
                Written::Numeral(numeral) => {
                    let mut text = Vec::new();
                    numeral.spell(&mut text);
                    self.add_digits(&String::from_utf8_lossy(&text), source);
                }
                Written::Nothing => self.has_blank = true,
                Written::Other(text) => self.add_text(text.trim(), source, scratch),
            }
        }
        self.numbers += count + fractions;
        if count > 0 {
            self.add_integers(Integers { count, min: min.into(), max: max.into(), sum });
        }
    }

    fn add_text(&mut self, text: &str, source: &FileInfo, scratch: &mut ParseBuffers) {
        if source.missing.is_custom(text) {
        } else if self.texts > 0
            && let Some(&is_sentence) = scratch.words.get(text)
        {
            self.texts += 1;
            if is_sentence {
                self.sentences.repeat();
            }
        } else if scratch.parser.parse_either(text).is_some() {
            self.add_digits(text, source);
        } else if source.missing.among_numbers(text) {
            match source.is_text() && source.missing.among_text(text) {
                true if text.is_empty() => self.has_blank = true,
                true => self.has_spelled_missing = true,
                false => self.placeholders += 1,
            }
        } else if let bit @ 1.. = words::boolean_bit(text) {
            self.add_boolean(bit);
        } else if let Some(reading) = time::parse(text, source.options.date_order.is_some()) {
            self.add_time(reading);
            self.zone.add_text(reading, source.options.date_order);
        } else if time::duration(text).is_some() {
            self.numbers += 1;
        } else if let Some(amount) = scratch.parser.amount(text) {
            self.amounts.add(amount, &mut scratch.unit);
        } else {
            self.texts += 1;
            let is_sentence = is_sentence(text);
            if is_sentence {
                self.sentences.add(text);
            }
            if scratch.words.len() < REMEMBERED_WORDS {
                scratch.words.insert(text.into(), is_sentence);
            }
        }
    }

    #[inline]
    fn add_digits(&mut self, text: &str, source: &FileInfo) {
        self.has_padded |= has_leading_zero(text);
        self.has_quoted |= !source.is_text();
        let integer = match text.parse::<i64>() {
            Ok(value) => Some(value.into()),
            Err(_) if text.len() > 18 && !text.contains(['.', ',']) => whole(text),
            Err(_) => None,
        };
        match integer {
            Some(value) => self.add_integer(value),
            None => {
                self.numbers += 1;
                self.has_no_month =
                    self.has_no_month || text.len() != 7 || time::parse(text, false).is_none();
                self.has_fraction = self.has_fraction || text.contains(['.', ',']);
            }
        }
    }

    fn add_time(&mut self, reading: ParsedTime) {
        if let ParsedTime::Period(_) = reading {
            self.periods += 1;
        } else {
            self.times += 1;
            self.zoned += u64::from(reading.is_zoned());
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
        self.has_padded |= other.has_padded;
        self.has_quoted |= other.has_quoted;
        self.has_fraction |= other.has_fraction;
        self.amounts.merge(&other.amounts);
        self.times += other.times;
        self.zoned += other.zoned;
        self.zone.merge(&other.zone);
        self.periods += other.periods;
        self.has_no_month |= other.has_no_month;
        self.booleans += other.booleans;
        self.boolean_spellings |= other.boolean_spellings;
        self.placeholders += other.placeholders;
        self.has_spelled_missing |= other.has_spelled_missing;
        self.has_blank |= other.has_blank;
        self.texts += other.texts;
        self.sentences.merge(&other.sentences);
        self.dictionary |= other.dictionary;
        self.is_typed_text |= other.is_typed_text;
        other.integers.into_iter().for_each(|integers| self.add_integers(integers));
    }

    /// A column is numbers or times when at least half of its values are. The others are then errors
    /// when it is encoded, so that a typing mistake cannot turn it into categories.
    ///
    /// Amounts and periods need more, since `2 years` and `2011-12` also occur among true categories.
    pub fn content(&self) -> Content {
        let words = self.times + self.periods + self.booleans + self.texts;
        let present = self.numbers + self.amounts.count + words;
        let times = self.times + self.periods;
        let has_placeholder = self.placeholders > 0 || (self.has_spelled_missing && self.has_blank);
        if self.dictionary || (present == 0 && (self.placeholders > 0 || self.is_typed_text)) {
            Content::Text
        } else if self.has_padded
            && !self.has_no_month
            && self.integers.is_none()
            && self.numbers == present
        {
            Content::Time
        } else if words == 0 && self.amounts.is_evident && self.amounts.prevail(self.numbers) {
            Content::Number
        } else if self.has_padded && (!self.has_fraction || self.numbers < present) {
            Content::Text
        } else if !self.has_quoted && 2 * self.numbers >= present {
            Content::Number
        } else if 2 * self.times >= present || 10 * times >= 9 * present {
            Content::Time
        } else if self.booleans == present
            && !has_placeholder
            && words::are_booleans(self.boolean_spellings)
        {
            Content::Boolean
        } else {
            Content::Text
        }
    }

    /// The notation of the values as times if they are times, and else as numbers.
    pub fn notation(&self) -> Notation {
        match (self.content(), &self.amounts.unit) {
            (Content::Time, _) if 2 * self.zoned > self.times + self.periods => Notation::Zoned,
            (Content::Time, _) => Notation::Local,
            (_, Some(unit)) if self.amounts.prevail(self.numbers) => Notation::Unit(unit.clone()),
            _ => Notation::Plain,
        }
    }

    /// As [`Census::utc_offsets`](super::Census::utc_offsets).
    pub fn utc_offsets(&self) -> Vec<(i64, i32)> {
        if self.notation() == Notation::Zoned { self.zone.offsets() } else { Vec::new() }
    }

    /// The least and greatest value, if all are integers and floats do not hold every one between them.
    pub fn large_range(&self) -> Option<(i128, i128)> {
        let Integers { count, min, max, .. } = self.integers?;
        let is_large = min.unsigned_abs().max(max.unsigned_abs()) > EXACT as u128;
        (is_large && count == self.numbers && self.amounts.count == 0).then_some((min, max))
    }

    /// The most different numbers or times that there can be.
    pub fn most_numbers(&self) -> u64 {
        let present = self.numbers + self.amounts.count + self.times + self.periods + self.booleans;
        match self.integers {
            Some(Integers { count, min, max, .. }) if count == present => {
                (max - min + 1).min(count.into()) as u64
            }
            _ => present,
        }
    }

    pub fn is_one_truth_letter(&self) -> bool {
        self.boolean_spellings.is_power_of_two()
            && self.numbers + self.amounts.count + self.times + self.periods + self.texts == 0
    }

    /// A categorical type says that the values are categories, however long.
    pub fn looks_like_free_text(&self) -> bool {
        let others = self.numbers + self.amounts.count + self.times + self.periods + self.booleans;
        !self.dictionary
            && self.content() == Content::Text
            && self.sentences.are_free_text(self.texts + others)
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
