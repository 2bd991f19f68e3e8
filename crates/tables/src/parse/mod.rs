//! The spellings of single values. All text here is already trimmed.

pub(crate) mod amount;
pub(crate) mod number;
pub(crate) mod numeral;
pub(crate) mod time;
pub(crate) mod words;
