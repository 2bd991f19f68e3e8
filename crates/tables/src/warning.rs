//! Things that the user should know about data that was still read.

use std::fmt;

use messages::{Message, Opt, ToMessage, message};
use serde::{Deserialize, Serialize};

use crate::error::quote;

/// A doubt about data that was still read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Warning {
    /// The header is on `line`, and the text above it was skipped.
    TitleSkipped { line: u64 },
    /// The first row, on `line`, holds only dashes. It was kept, but may belong to the header.
    Dashes { line: u64 },
    /// `count` empty rows were skipped that could have been rows of missing values.
    EmptyRows { count: u64 },
    /// `count` rows without any value were read as missing values.
    EmptyRowsKept { count: u64 },
    /// `column` is the index of the data frame that the file was written from, and is no feature.
    RowIndex { column: String },
    /// Nearly every row has its own value in `column`.
    LooksLikeId { column: String },
    /// `column` is categorical, though most of its values look like numbers.
    NumbersAsText { column: String, example: String },
    /// Two categories of `column` differ only in letter case, character width, spacing or punctuation.
    SimilarCategories { column: String, first: String, second: String },
    /// `column` has `found` distinct values, and the rarest are treated as missing.
    TooManyCategories { column: String, found: usize },
    /// `count` values of `column` are not among the schema's categories.
    UnknownCategories { column: String, count: u64, example: String },
    /// `count` lines of JSON lack the key `column`, and were read as missing there.
    AbsentKeys { column: String, count: u64 },
    /// `column` has no value in `count` rows together, although most training rows had one.
    AllMissing { column: String, count: u64 },
    /// The values of `column` are about `size`, where those of training were about `usual`.
    OtherScale { column: String, size: String, usual: String },
}

impl ToMessage for Warning {
    fn to_message(&self) -> Message {
        match self {
            Self::TitleSkipped { line } => message!(
                "took line {line} as the header and skipped the text above it; {} chooses another",
                Opt::HeaderLine
            ),
            Self::Dashes { line } => message!(
                "line {line} holds only dashes and is read as a row of data; \
                 remove it if it gives units or underlines the header"
            ),
            Self::EmptyRows { count } => message!(
                "skipped {count} empty row(s); write NA in a row to keep it as missing values"
            ),
            Self::EmptyRowsKept { count } => message!(
                "{count} row(s) hold only separators or nothing, and were read as missing in every \
                 column; remove them if they are not data"
            ),
            Self::RowIndex { column } => message!(
                "column {} is a row index, and so not a feature; {} or {} makes it one",
                quote(column),
                Opt::Numeric,
                Opt::Categorical
            ),
            Self::LooksLikeId { column } => message!(
                "column {} looks like an ID, which does not help on new rows; {} leaves it out",
                quote(column),
                Opt::Drop
            ),
            Self::NumbersAsText { column, example } => message!(
                "column {} is read as categories, since its numbers, such as {}, are written as \
                 codes; confirm with {}, or pass {} if they are amounts",
                quote(column),
                quote(example),
                Opt::Categorical,
                Opt::Numeric
            ),
            Self::SimilarCategories { column, first, second } => message!(
                "column {} has both {} and {}, which are different categories",
                quote(column),
                quote(first),
                quote(second)
            ),
            Self::TooManyCategories { column, found } => message!(
                "column {} has {found} categories; the {} most frequent are kept, \
                 and the rest are treated as missing",
                quote(column),
                ghist::Categories::MAX
            ),
            Self::UnknownCategories { column, count, example } => message!(
                "column {} has {count} value(s) that are not known categories, such as {}",
                quote(column),
                quote(example)
            ),
            Self::AbsentKeys { column, count } => message!(
                "{count} line(s) lack the key {}, which is read as missing there",
                quote(column)
            ),
            Self::AllMissing { column, count } => message!(
                "column {} is missing in all of {count} rows, although most training rows had it",
                quote(column)
            ),
            Self::OtherScale { column, size, usual } => message!(
                "column {} has values of about {size}, where training had about {usual}; is it in \
                 another unit?",
                quote(column)
            ),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(f)
    }
}

/// A list of warnings. Extending it adds up counts and drops repeats, so that the warnings of a
/// stream of batches read like those of one table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warnings(pub(crate) Vec<Warning>);

impl Extend<Warning> for Warnings {
    fn extend<I: IntoIterator<Item = Warning>>(&mut self, warnings: I) {
        use Warning::{
            AbsentKeys, AllMissing, EmptyRows, EmptyRowsKept, OtherScale, UnknownCategories,
        };
        for new in warnings {
            let absorbed = self.0.iter_mut().any(|old| match (old, &new) {
                (EmptyRows { count }, EmptyRows { count: more })
                | (EmptyRowsKept { count }, EmptyRowsKept { count: more }) => {
                    *count += more;
                    true
                }
                (
                    UnknownCategories { column, count, .. },
                    UnknownCategories { column: other, count: more, .. },
                )
                | (AbsentKeys { column, count }, AbsentKeys { column: other, count: more })
                | (AllMissing { column, count }, AllMissing { column: other, count: more })
                    if column == other =>
                {
                    *count += more;
                    true
                }
                (OtherScale { column, .. }, OtherScale { column: other, .. }) => column == other,
                (old, new) => old == new,
            });
            if !absorbed {
                self.0.push(new);
            }
        }
    }
}

impl std::ops::Deref for Warnings {
    type Target = [Warning];

    fn deref(&self) -> &[Warning] {
        &self.0
    }
}

impl IntoIterator for Warnings {
    type Item = Warning;
    type IntoIter = std::vec::IntoIter<Warning>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
