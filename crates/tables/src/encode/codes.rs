//! Matches values with a list of categories.

use std::borrow::Cow;

use ahash::AHashMap;
use ghist::Categories;

use crate::cells::Cell;
use crate::parse::number::{has_leading_zero, whole};
use crate::parse::words::{self, Missing};
use crate::{Column, Encoded, Result, Warning};

/// Each row's code, [`Encoded::UNKNOWN`] or NaN.
pub(crate) fn read(column: &Column, list: &Categories) -> Result<(Vec<f32>, Option<Warning>)> {
    if list.len() > 1 << f32::MANTISSA_DIGITS {
        return Err(column.error(format!("{} categories are too many to encode", list.len())));
    }
    let lookup = Lookup::new(list, &column.source().missing);
    let (codes, pieces) = column.convert(|(unknown, buffer): &mut (Unknown, String), cell| {
        Ok(match lookup.find(cell, buffer) {
            Ok(code) => code as f32,
            Err(true) => f32::NAN,
            Err(false) => {
                unknown.count += 1;
                unknown.example.get_or_insert_with(|| cell.spell(buffer).into());
                Encoded::UNKNOWN as f32
            }
        })
    })?;
    let count = pieces.iter().map(|(unknown, _)| unknown.count).sum();
    let example = pieces.into_iter().find_map(|(unknown, _)| unknown.example);
    let column = column.name.clone();
    Ok((codes, example.map(|example| Warning::UnknownCategories { column, count, example })))
}

#[derive(Default)]
struct Unknown {
    count: u64,
    example: Option<String>,
}

/// Finds the code of a value, however its file types or spells it.
pub(crate) struct Lookup<'a> {
    list: &'a Categories,
    missing: &'a Missing,
    texts: AHashMap<Cow<'a, str>, u32>,
    integers: AHashMap<i64, u32>,
    /// Text categories by their value as a number or boolean. `None` where several share one.
    floats: AHashMap<u64, Option<u32>>,
    booleans: [Option<u32>; 2],
}

impl<'a> Lookup<'a> {
    pub fn new(list: &'a Categories, missing: &'a Missing) -> Self {
        let (texts, integers, floats) = Default::default();
        let mut lookup = Self { list, missing, texts, integers, floats, booleans: [None; 2] };
        match list {
            Categories::Integer(values) => lookup.integers.extend(values.iter().copied().zip(0..)),
            Categories::Text(values) => lookup.add_texts(values),
            _ => {}
        }
        lookup
    }

    fn add_texts(&mut self, values: &'a [String]) {
        // Cells are trimmed, which a list from elsewhere may not be. Exact spellings go in last to win.
        self.texts.extend(values.iter().map(|text| words::composed(text.trim())).zip(0..));
        self.texts.extend(values.iter().map(|text| Cow::Borrowed(text.as_str())).zip(0..));
        for (text, code) in values.iter().zip(0..).filter(|(text, _)| !has_leading_zero(text)) {
            if let Ok(value) = text.parse() {
                self.floats.entry(bits(value)).and_modify(|c| *c = None).or_insert(Some(code));
            }
        }
        let truths: Option<Vec<_>> = values.iter().map(|text| words::boolean(text)).collect();
        if let Some(truths @ ([_] | [false, true] | [true, false])) = truths.as_deref() {
            truths
                .iter()
                .zip(0..)
                .for_each(|(&truth, i)| self.booleans[usize::from(truth)] = Some(i));
        }
    }

    /// The code, or else whether the value is missing rather than unknown. A category that is
    /// spelled like a missing value is that category.
    #[inline]
    pub fn find(&self, cell: Cell<'_>, buffer: &mut String) -> Result<u32, bool> {
        if let Cell::Null = cell {
            return Err(true);
        }
        let is_text = matches!(self.list, Categories::Text(_));
        let code = if is_text { self.among_texts(cell, buffer) } else { self.among_integers(cell) };
        code.ok_or_else(|| match is_text {
            true => self.missing.among_text(cell.spell(buffer)),
            false => self.missing.among_numbers(cell.spell(buffer)),
        })
    }

    fn among_texts(&self, cell: Cell<'_>, buffer: &mut String) -> Option<u32> {
        let text = cell.spell(buffer);
        let spelled = self.texts.get(text).or_else(|| self.texts.get(&*words::composed(text)));
        spelled.copied().or_else(|| {
            let number = match cell {
                Cell::Float(value) => Some(value),
                _ if has_leading_zero(text) => None,
                // Beyond 32 bits, neighbouring codes could round to one float.
                _ => whole(text).and_then(|value| i32::try_from(value).ok()).map(f64::from),
            };
            let truth = words::boolean(text).or(match number {
                Some(0.0) => Some(false),
                Some(1.0) => Some(true),
                _ => None,
            });
            let by_number = number.and_then(|value| *self.floats.get(&bits(value))?);
            by_number.or_else(|| self.booleans[usize::from(truth?)])
        })
    }

    fn among_integers(&self, cell: Cell<'_>) -> Option<u32> {
        let exact = |value: f64| (value.fract() == 0.0).then_some(value as i128);
        let value = match cell {
            Cell::Integer(value) => value,
            Cell::Float(value) => exact(value)?,
            Cell::Boolean(value) => value.into(),
            Cell::Text(text) => {
                whole(text).map(i128::from).or_else(|| exact(text.parse().ok()?))?
            }
            Cell::Null | Cell::Time(_) => return None,
        };
        match self.list {
            Categories::Codes(count) => u32::try_from(value).ok().filter(|code| code < count),
            _ => self.integers.get(&value.try_into().ok()?).copied(),
        }
    }
}

/// A key under which both zeros are one.
fn bits(value: f64) -> u64 {
    (value + 0.0).to_bits()
}
