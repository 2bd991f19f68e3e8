//! What can be wrong with an input.

use std::ops::Range;

use crate::limits::MAX_TEXT;

/// An input that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One token of a text is wrong.
    #[error("`{token}` at character {position} of `{text}`: {reason}")]
    Token {
        /// The text, shortened if it is long.
        text: String,
        /// The part that is wrong.
        token: String,
        /// Where that part starts, from 1.
        position: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// A name is not among those known.
    #[error("unknown {kind} `{given}`; use one of {known}")]
    Unknown {
        /// What was being named.
        kind: &'static str,
        /// The name that was given.
        given: String,
        /// The names that are known.
        known: String,
    },
    /// Values are missing, do not fit together or pass a limit.
    #[error("{0}")]
    Invalid(String),
    /// Times came without the device that they were taken on.
    #[error("the times do not say which GPU took them, and its size changes every feature")]
    NoDevice,
    /// A line of a list is wrong.
    #[error("line {line}: {cause}")]
    Line {
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// A cell of a table row is wrong.
    #[error("column `{column}`: {cause}")]
    Column {
        /// The column's name.
        column: &'static str,
        /// What is wrong with the cell.
        cause: Box<Error>,
    },
}

impl Error {
    pub(crate) fn token(text: &str, bytes: Range<usize>, reason: impl Into<String>) -> Self {
        Self::Token {
            text: shorten(text),
            position: text[..bytes.start].chars().count() + 1,
            token: shorten(&text[bytes]),
            reason: reason.into(),
        }
    }

    pub(crate) fn unknown<'a>(
        kind: &'static str,
        given: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown { kind, given: shorten(given), known: Vec::from_iter(known).join(", ") }
    }

    /// A fault of `text` as a whole.
    pub(crate) fn about(text: &str, reason: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("`{}`: {reason}", shorten(text)))
    }

    pub(crate) fn on_line(self, line: usize) -> Self {
        Self::Line { line, cause: Box::new(self) }
    }

    pub(crate) fn in_column(self, column: &'static str) -> Self {
        Self::Column { column, cause: Box::new(self) }
    }
}

pub(crate) fn check_length(text: &str) -> Result<(), Error> {
    if text.len() > MAX_TEXT {
        return Err(Error::about(text, format_args!("longer than the limit of {MAX_TEXT} bytes")));
    }
    Ok(())
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(160) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
