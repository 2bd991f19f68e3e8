//! Reading the cells of one table row by column name.

use std::str::FromStr;

use crate::Error;

/// A row, as a function from a column's name to its cell. An empty cell counts as missing.
pub(crate) struct Row<F>(pub F);

impl<'a, F: Fn(&str) -> Option<&'a str>> Row<F> {
    pub fn optional<T>(
        &self,
        column: &'static str,
        parse: impl FnOnce(&str) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let cell = self.0(column).map(str::trim).filter(|cell| !cell.is_empty());
        cell.map(parse).transpose().map_err(|error| error.in_column(column))
    }

    pub fn get<T: FromStr<Err = Error>>(&self, column: &'static str) -> Result<T, Error> {
        self.optional(column, str::parse)?.ok_or_else(|| missing(column))
    }

    pub fn number(&self, column: &'static str) -> Result<u32, Error> {
        self.optional(column, whole_number)?.ok_or_else(|| missing(column))
    }
}

pub(crate) fn missing(column: &'static str) -> Error {
    Error::Invalid("a value is needed".into()).in_column(column)
}

pub(crate) fn whole_number(text: &str) -> Result<u32, Error> {
    let reason = format_args!("expected a whole number from 0 to {}", u32::MAX);
    text.parse().map_err(|_| Error::about(text, reason))
}
