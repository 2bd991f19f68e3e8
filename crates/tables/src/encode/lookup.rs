//! Finds a value in a list of categories, however its file types or spells it.

use std::borrow::Cow;
use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};
use arrow_schema::DataType;
use ghist::{Categories, Notation};

use crate::Column;
use crate::cells::Cell;
use crate::parse::number::{EXACT, whole};
use crate::parse::time;
use crate::parse::words::{self, Missing};

/// Why a value has no code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    Missing,
    Unknown,
    /// A number stands for several categories, such as `007` and `7`.
    Ambiguous,
}

/// What a value is, whatever its spelling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CategoryKey {
    Whole(i128),
    Double(u64),
    Single(u32),
    Truth(bool),
    Time(u64),
}

impl CategoryKey {
    // Adding zero makes one key of both zeros.
    fn double(value: f64) -> Self {
        Self::Double((value + 0.0).to_bits())
    }

    fn single(value: f64) -> Self {
        Self::Single((value as f32 + 0.0).to_bits())
    }

    fn time(text: &str) -> Option<Self> {
        Some(Self::Time(time::parse(text, false)?.under(None)?.seconds().to_bits()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sort {
    Number,
    Time,
    Word,
}

impl Sort {
    fn of(text: &str) -> Self {
        let text = text.trim();
        match whole(text).is_some() || fraction(text).is_some() {
            true => Self::Number,
            false if time::parse(text, false).is_some() => Self::Time,
            false => Self::Word,
        }
    }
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
    texts: AHashMap<Cow<'a, str>, u32>,
    integers: AHashMap<i64, u32>,
    /// Built for the first value that is not spelled as listed. `None` where categories share a key.
    meanings: OnceLock<AHashMap<CategoryKey, Option<u32>>>,
    folded: OnceLock<AHashMap<String, u32>>,
    sorts: OnceLock<AHashSet<Sort>>,
}

impl<'a> Lookup<'a> {
    pub fn new(column: &'a Column, list: &'a Categories, notation: &Notation) -> Self {
        let originals = match notation {
            Notation::Originals(originals) => Some(originals),
            _ => None,
        };
        let is_typed = !column.source().is_text();
        let is_exact = is_typed && originals.is_some_and(|it| it.exact);
        let (mut texts, mut integers) = (AHashMap::new(), AHashMap::new());
        match list {
            Categories::Integer(values) => integers.extend(values.iter().copied().zip(0..)),
            Categories::Text(values) => {
                // A list from elsewhere may be padded. Exact spellings go in last to win.
                let tidy = values.iter().map(|text| words::composed(text.trim()));
                texts.extend(tidy.zip(0..).filter(|_| !is_exact));
                texts.extend(values.iter().map(|text| Cow::Borrowed(text.as_str())).zip(0..));
            }
            _ => {}
        }
        let has_blanks = !is_typed && originals.is_some_and(|it| it.blank_is_empty);
        Self {
            list,
            missing: &column.source().missing,
            is_typed,
            is_exact,
            is_single: column.value_type() == &DataType::Float32,
            blank: texts.get("").copied().filter(|_| has_blanks),
            texts,
            integers,
            meanings: OnceLock::new(),
            folded: OnceLock::new(),
            sorts: OnceLock::new(),
        }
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
        let folded = self.folded.get_or_init(|| {
            self.labels().map(|(label, code)| (words::folded(&label), code)).collect()
        });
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
        let sorts = self.sorts.get_or_init(|| self.labels().map(|it| Sort::of(&it.0)).collect());
        !sorts.is_empty() && !sorts.contains(&sort)
    }

    fn among_texts(&self, cell: Cell<'_>, buffer: &mut String) -> Result<u32, Miss> {
        let Cell::Text(raw) = cell else {
            return match self.by_meaning(cell) {
                Err(Miss::Unknown) => {
                    self.texts.get(cell.spell(buffer)).copied().ok_or(Miss::Unknown)
                }
                found => found,
            };
        };
        if let Some(&code) = self.texts.get(raw) {
            return Ok(code);
        }
        let text = raw.trim();
        match self.texts.get(&*words::composed(text)) {
            _ if self.is_exact => Err(Miss::Unknown),
            Some(&code) => Ok(code),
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
            _ => value.try_into().ok().and_then(|value| self.integers.get(&value).copied()),
        };
        code.ok_or(Miss::Unknown)
    }

    fn by_meaning(&self, cell: Cell<'_>) -> Result<u32, Miss> {
        let meanings = self.meanings();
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
        let found = keys.iter().flatten().find_map(|key| meanings.get(key));
        found.ok_or(Miss::Unknown)?.ok_or(Miss::Ambiguous)
    }

    fn meanings(&self) -> &AHashMap<CategoryKey, Option<u32>> {
        self.meanings.get_or_init(|| {
            // `F` beside `M` is not false.
            let are_truths = self.labels().all(|(label, _)| {
                words::boolean(&label).is_some() || self.missing.among_numbers(&label)
            });
            let mut meanings = AHashMap::new();
            for (label, code) in self.labels() {
                let text = label.trim();
                let number = whole(text).map(|value| value as f64).or_else(|| fraction(text));
                let keys = [
                    whole(text).map(CategoryKey::Whole),
                    number.map(CategoryKey::double),
                    number.filter(|_| self.is_single).map(CategoryKey::single),
                    words::boolean(text).filter(|_| are_truths).map(CategoryKey::Truth),
                    CategoryKey::time(text),
                ];
                for key in keys.into_iter().flatten() {
                    meanings.entry(key).and_modify(|shared| *shared = None).or_insert(Some(code));
                }
            }
            meanings
        })
    }

    /// Each category that has a value, as text with its code.
    fn labels(&self) -> impl Iterator<Item = (String, u32)> {
        let count = if matches!(self.list, Categories::Codes(_)) { 0 } else { self.list.len() };
        (0..count).filter_map(|code| self.list.label(code)).zip(0..)
    }
}

/// A number with a decimal point. `1E5` is as likely a code.
fn fraction(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.contains('.') || text.contains("e-"))
}
