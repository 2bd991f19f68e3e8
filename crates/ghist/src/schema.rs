//! What the features of a data set are called and what their numbers mean.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Fields, Notation, Vocabulary};

/// The features of a data set, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// One field per feature, but for the tokens of [texts](Schema::texts).
    pub fields: Fields,
    /// What an entry that sparse data leaves out stands for.
    pub absent: Absent,
}

impl Schema {
    /// A schema of these fields, in which absent entries are zero.
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields: fields.into(), absent: Absent::Zero }
    }

    /// A schema of `width` numbers called `f0`, `f1` and so on.
    ///
    /// # Panics
    /// If `width` does not fit 32 bits.
    pub fn numeric(width: usize) -> Self {
        let width = u32::try_from(width).expect("features have 32-bit numbers");
        Self { fields: Fields::numbered(0..width), absent: Absent::Zero }
    }

    /// The number of features in a view: one for each field, and then one for each token of each text.
    pub fn width(&self) -> usize {
        self.texts().last().map_or(self.fields.len(), |(_, _, features)| features.end)
    }

    /// The position of each field of text, its vocabulary, and the features that stand for those tokens.
    pub fn texts(&self) -> impl Iterator<Item = (usize, &Vocabulary, Range<usize>)> {
        let mut end = self.fields.len();
        self.fields.described().iter().enumerate().filter_map(move |(position, field)| {
            let (vocabulary, start) = (field.kind.vocabulary()?, end);
            end += vocabulary.tokens.len();
            Some((position, vocabulary, start..end))
        })
    }

    /// The position of the feature with exactly this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.position(name)
    }

    /// The list of values of a feature, if it exists and is categorical.
    #[inline]
    pub fn categories(&self, feature: usize) -> Option<&Categories> {
        self.fields.described().get(feature)?.kind.categories()
    }
}

/// The name and logical type of one feature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// The column's name, exactly as the user wrote it.
    pub name: String,
    /// The logical type.
    pub kind: Kind,
    /// How the training data wrote the values.
    pub notation: Notation,
}

impl Field {
    /// A field with this name and type.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind, notation: Notation::Plain }
    }

    /// Keeps only the categories that are marked in `keep`, and numbers them anew. Returns whether any went.
    pub fn retain_categories(&mut self, keep: &[bool]) -> bool {
        let Kind::Category(categories) = &mut self.kind else { return false };
        let (before, mut marks) = (categories.len(), keep.iter());
        match categories {
            Categories::Text(values) => values.retain(|_| marks.next() == Some(&true)),
            Categories::Integer(values) => values.retain(|_| marks.next() == Some(&true)),
            Categories::Codes(_) => return false,
        }
        if let Notation::Originals(originals) = &mut self.notation {
            let kept: Vec<u32> =
                (0..).zip(keep).filter(|(_, keep)| **keep).map(|it| it.0).collect();
            originals.respelled.retain_mut(|(_, code)| {
                kept.binary_search(code).map(|position| *code = position as u32).is_ok()
            });
        }
        categories.len() < before
    }
}

/// How a column's values become the numbers in a view. NaN is missing in every kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The number itself.
    Number,
    /// 0 for false and 1 for true.
    Boolean,
    /// Seconds since 1970-01-01 00:00 UTC. A date is its midnight, so dates and timestamps mix.
    Time,
    /// The value's position in the list, its *code*. A fraction is cut off, and a number outside the
    /// list is an unknown category.
    Category(Categories),
    /// Free text, as its number of characters. Its tokens are [further features](Schema::texts).
    Text(Vocabulary),
}

impl Kind {
    /// What users call it: `number`, `boolean`, `time`, `category` or `text`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Time => "time",
            Self::Category(_) => "category",
            Self::Text(_) => "text",
        }
    }

    /// The tokens, for a feature of text.
    pub fn vocabulary(&self) -> Option<&Vocabulary> {
        match self {
            Self::Text(vocabulary) => Some(vocabulary),
            _ => None,
        }
    }

    /// The list of values, for a categorical feature.
    pub fn categories(&self) -> Option<&Categories> {
        match self {
            Self::Category(categories) => Some(categories),
            _ => None,
        }
    }
}

/// The distinct values of a categorical feature or a class label, in code order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Categories {
    /// Text, compared byte for byte.
    Text(Vec<String>),
    /// Whole numbers.
    Integer(Vec<i64>),
    /// This many categories that have no values: the data holds the codes.
    Codes(u32),
}

impl Categories {
    /// The most categories that a feature can be trained with: a 16-bit bin each, and one for missing.
    pub const MAX: usize = u16::MAX as usize;

    /// The number of categories.
    pub fn len(&self) -> usize {
        match self {
            Self::Text(values) => values.len(),
            Self::Integer(values) => values.len(),
            Self::Codes(count) => *count as usize,
        }
    }

    /// Whether there are no categories, as in a column that is always missing.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value with this code, as text.
    pub fn label(&self, code: usize) -> Option<String> {
        match self {
            Self::Text(values) => values.get(code).cloned(),
            Self::Integer(values) => values.get(code).map(i64::to_string),
            Self::Codes(_) => (code < self.len()).then(|| code.to_string()),
        }
    }
}

/// The meaning of an entry that a sparse row leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absent {
    /// The number 0.
    #[default]
    Zero,
    /// A missing value. A stored 0 is still 0.
    Missing,
}

impl Absent {
    /// The number that dense data would hold in its place.
    pub fn value(self) -> f64 {
        match self {
            Self::Zero => 0.0,
            Self::Missing => f64::NAN,
        }
    }
}
