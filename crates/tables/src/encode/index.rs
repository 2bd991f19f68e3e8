//! The tables in which a feature's categories are found. Each is built when a value first needs it.

use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};
use ghist::Categories;

use crate::parse::number::whole;
use crate::parse::{time, words};

/// What a value is, whatever its spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum CategoryKey {
    Whole(i128),
    Double(u64),
    Single(u32),
    Truth(bool),
    Time(u64),
}

impl CategoryKey {
    // Adding zero makes one key of both zeros.
    pub fn double(value: f64) -> Self {
        Self::Double((value + 0.0).to_bits())
    }

    pub fn single(value: f64) -> Self {
        Self::Single((value as f32 + 0.0).to_bits())
    }

    pub fn time(text: &str) -> Option<Self> {
        Some(Self::Time(time::parse(text, false)?.under(None)?.seconds().to_bits()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Number,
    Time,
    Word,
}

impl Sort {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        match whole(text).is_some() || fraction(text).is_some() {
            true => Self::Number,
            false if time::parse(text, false).is_some() => Self::Time,
            false => Self::Word,
        }
    }
}

/// The codes of the categories as they are listed.
#[derive(Debug, Default)]
pub(super) struct Listed {
    pub texts: AHashMap<Box<str>, u32>,
    /// Those texts that trimming or composing changes, as a list from elsewhere may have them.
    pub tidied: AHashMap<Box<str>, u32>,
    pub integers: AHashMap<i64, u32>,
}

/// It depends on one list of categories alone, and so serves every column that is matched with that list.
#[derive(Debug, Default)]
pub(crate) struct CategoryIndex {
    listed: OnceLock<Listed>,
    meanings: OnceLock<AHashMap<CategoryKey, Option<u32>>>,
    folded: OnceLock<AHashMap<String, u32>>,
    sorts: OnceLock<AHashSet<Sort>>,
}

impl CategoryIndex {
    pub(super) fn listed(&self, list: &Categories) -> &Listed {
        kept(&self.listed, || {
            let mut listed = Listed::default();
            match list {
                Categories::Integer(values) => {
                    listed.integers.extend(values.iter().copied().zip(0..));
                }
                Categories::Text(values) => {
                    listed.texts.reserve(values.len());
                    for (text, code) in values.iter().zip(0..) {
                        listed.texts.insert(text.as_str().into(), code);
                        let tidy = words::composed(text.trim());
                        if tidy != text.as_str() {
                            listed.tidied.insert(tidy.into(), code);
                        }
                    }
                }
                _ => {}
            }
            listed
        })
    }

    /// The code for each meaning, or `None` where categories share it.
    pub(super) fn meanings(&self, list: &Categories) -> &AHashMap<CategoryKey, Option<u32>> {
        kept(&self.meanings, || {
            let mut meanings = AHashMap::new();
            for (label, code) in labels(list) {
                let text = label.trim();
                let number = whole(text).map(|value| value as f64).or_else(|| fraction(text));
                let keys = [
                    whole(text).map(CategoryKey::Whole),
                    number.map(CategoryKey::double),
                    number.map(CategoryKey::single),
                    words::boolean(text).map(CategoryKey::Truth),
                    CategoryKey::time(text),
                ];
                for key in keys.into_iter().flatten() {
                    meanings.entry(key).and_modify(|shared| *shared = None).or_insert(Some(code));
                }
            }
            meanings
        })
    }

    /// The codes by their [folded](words::folded) labels.
    pub(super) fn folded(&self, list: &Categories) -> &AHashMap<String, u32> {
        kept(&self.folded, || {
            labels(list).map(|(label, code)| (words::folded(&label), code)).collect()
        })
    }

    pub(super) fn sorts(&self, list: &Categories) -> &AHashSet<Sort> {
        kept(&self.sorts, || labels(list).map(|(label, _)| Sort::of(&label)).collect())
    }
}

/// It builds outside the lock, on which a process that is forked meanwhile would wait for ever.
#[inline]
pub(super) fn kept<T>(cell: &OnceLock<T>, build: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let built = build();
        cell.get_or_init(|| built)
    })
}

/// Each category that has a value, as text with its code.
pub(super) fn labels(list: &Categories) -> impl Iterator<Item = (String, u32)> {
    let count = if matches!(list, Categories::Codes(_)) { 0 } else { list.len() };
    (0..count).filter_map(|code| list.label(code)).zip(0..)
}

/// A number with a decimal point. `1E5` is as likely a code.
pub(super) fn fraction(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| text.contains('.') || text.contains("e-"))
}
