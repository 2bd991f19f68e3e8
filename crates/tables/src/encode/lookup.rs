//! Finds a value in a list of categories, however its file types or spells it.

use arrow_schema::DataType;
use ghist::{Categories, Notation};

use super::index::{CategoryIndex, CategoryKey, Listed, Sort, fraction, labels};
use super::source::Cells;
use crate::cells::Cell;
use crate::parse::number::{EXACT, whole};
use crate::parse::words::{self, Missing};

/// Why a value has no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    Missing,
    Unknown,
    /// A number stands for several categories, such as `007` and `7`.
    Ambiguous,
}

pub(crate) struct Lookup<'a> {
    list: &'a Categories,
    missing: &'a Missing,
    is_typed: bool,
    /// Whether typed text matches only by its exact spelling.
    is_exact: bool,
    /// Whether the column holds 32-bit floats, which stand for any number that rounds to them.
    is_single: bool,
    /// The code of an empty cell in a file without types.
    blank: Option<u32>,
    index: &'a CategoryIndex,
    listed: &'a Listed,
}

impl<'a> Lookup<'a> {
    /// `index` is that of `list`.
    pub fn new(
        column: &'a impl Cells,
        list: &'a Categories,
        notation: &Notation,
        index: &'a CategoryIndex,
    ) -> Self {
        let originals = match notation {
            Notation::Originals(originals) => Some(originals),
            _ => None,
        };
        let is_typed = !column.source().is_text();
        let is_exact = is_typed && originals.is_some_and(|it| it.exact);
        let has_blanks = !is_typed && originals.is_some_and(|it| it.blank_is_empty);
        let mut lookup = Self {
            list,
            missing: &column.source().missing,
            is_typed,
            is_exact,
            is_single: column.value_type() == &DataType::Float32,
            blank: None,
            index,
            listed: index.listed(list),
        };
        lookup.blank = has_blanks.then(|| lookup.text("")).flatten();
        lookup
    }

    /// The code of an untrimmed cell. A category that is spelled like a missing value is that
    /// category, unless the user has named the spelling as missing.
    #[inline]
    pub fn find(&self, cell: Cell<'_>, buffer: &mut String) -> Result<u32, Miss> {
        match cell {
            Cell::Null => self.blank.ok_or(Miss::Missing),
            _ if self.missing.has_custom() && self.missing.is_custom(cell.spell(buffer).trim()) => {
                Err(Miss::Missing)
            }
            _ if matches!(self.list, Categories::Text(_)) => self.among_texts(cell, buffer),
            _ => self.among_integers(cell.trimmed()),
        }
    }

    /// The category that a person would take an unknown value for.
    pub fn lookalike(&self, text: &str) -> Option<String> {
        let folded = self.index.folded(self.list);
        self.list.label(*folded.get(&words::folded(text))? as usize)
    }

    /// Whether an unknown value is of a sort that no category has, as a number is among words.
    pub fn is_foreign(&self, cell: Cell<'_>) -> bool {
        let sort = match (cell, self.list) {
            (Cell::Text(_), Categories::Text(_)) if self.is_typed => return false,
            (Cell::Text(text), _) => Sort::of(text),
            (Cell::Time(_), _) => Sort::Time,
            _ => Sort::Number,
        };
        let sorts = self.index.sorts(self.list);
        !sorts.is_empty() && !sorts.contains(&sort)
    }

    /// A category that is spelled exactly so comes before one that is padded.
    #[inline]
    fn text(&self, text: &str) -> Option<u32> {
        let tidied = || self.listed.tidied.get(text).filter(|_| !self.is_exact);
        self.listed.texts.get(text).or_else(tidied).copied()
    }

    fn among_texts(&self, cell: Cell<'_>, buffer: &mut String) -> Result<u32, Miss> {
        let Cell::Text(raw) = cell else {
            return match self.by_meaning(cell) {
                Err(Miss::Unknown) => self.text(cell.spell(buffer)).ok_or(Miss::Unknown),
                found => found,
            };
        };
        if let Some(code) = self.text(raw) {
            return Ok(code);
        }
        let text = raw.trim();
        match self.text(&words::composed(text)) {
            _ if self.is_exact => Err(Miss::Unknown),
            Some(code) => Ok(code),
            None if self.missing.among_text(text) => Err(Miss::Missing),
            // Text that is none of `007` and `7` is a code of its own.
            None => self.by_meaning(Cell::Text(text)).or(Err(Miss::Unknown)),
        }
    }

    fn among_integers(&self, cell: Cell<'_>) -> Result<u32, Miss> {
        let limit = if self.is_single { f64::from(1 << 24) } else { EXACT };
        let float = |value: f64| match value.abs() < limit {
            true if value.fract() == 0.0 => self.integer(value as i128),
            true => Err(Miss::Unknown),
            false => self.by_meaning(Cell::Float(value)),
        };
        match cell {
            Cell::Null => Err(Miss::Missing),
            Cell::Integer(value) => self.integer(value),
            Cell::Float(value) => float(value),
            Cell::Boolean(value) => self.integer(value.into()),
            Cell::Text(text) => match whole(text) {
                Some(value) => self.integer(value),
                None if self.missing.among_numbers(text) => Err(Miss::Missing),
                None => match words::boolean(text) {
                    Some(_) => self.by_meaning(cell),
                    None => text.parse().map_or(Err(Miss::Unknown), float),
                },
            },
            Cell::Time(_) => Err(Miss::Unknown),
        }
    }

    #[inline]
    fn integer(&self, value: i128) -> Result<u32, Miss> {
        let code = match self.list {
            Categories::Codes(count) => u32::try_from(value).ok().filter(|code| code < count),
            _ => value.try_into().ok().and_then(|value| self.listed.integers.get(&value).copied()),
        };
        code.ok_or(Miss::Unknown)
    }

    fn by_meaning(&self, cell: Cell<'_>) -> Result<u32, Miss> {
        let meanings = self.index.meanings(self.list);
        if meanings.is_empty() {
            return Err(Miss::Unknown);
        }
        let truth =
            |value: f64| (value == 0.0 || value == 1.0).then_some(CategoryKey::Truth(value == 1.0));
        let integer = |value: i128| [Some(CategoryKey::Whole(value)), truth(value as f64)];
        let float = |value: f64| match self.is_single {
            true => [Some(CategoryKey::single(value)), truth(value)],
            // Training may have had the fraction in 32 bits, as `0.1` is in a list as 0.10000000149011612.
            false if value.fract() != 0.0 => {
                [Some(CategoryKey::double(value)), Some(CategoryKey::double((value as f32).into()))]
            }
            false => [Some(CategoryKey::double(value)), truth(value)],
        };
        let boolean =
            |value: bool| [Some(CategoryKey::Truth(value)), Some(CategoryKey::Whole(value.into()))];
        let keys = match cell {
            Cell::Null => [None; 2],
            Cell::Integer(value) => integer(value),
            Cell::Float(value) => float(value),
            Cell::Boolean(value) => boolean(value),
            Cell::Time(moment) => [Some(CategoryKey::Time(moment.seconds().to_bits())), None],
            Cell::Text(text) => match (whole(text), fraction(text), words::boolean(text)) {
                (Some(value), ..) => integer(value),
                (_, Some(value), _) => float(value),
                // Among numbers, a letter or "no" is no 0.
                (_, _, Some(value)) if text.len() > 3 => boolean(value),
                (_, _, Some(value)) => [Some(CategoryKey::Truth(value)), None],
                _ => [CategoryKey::time(text), None],
            },
        };
        let found = keys.iter().flatten().find_map(|key| {
            meanings.get(key).filter(|_| !matches!(key, CategoryKey::Truth(_)) || self.has_truths())
        });
        found.ok_or(Miss::Unknown)?.ok_or(Miss::Ambiguous)
    }

    /// Whether the categories are true and false. `F` beside `M` is not false.
    fn has_truths(&self) -> bool {
        labels(self.list).all(|(label, _)| {
            words::boolean(&label).is_some() || self.missing.among_numbers(&label)
        })
    }
}
