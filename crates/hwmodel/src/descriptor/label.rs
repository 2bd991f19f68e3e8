//! The `n"name*3"` that may end a descriptor.

use std::fmt;

use serde::Serialize;

use crate::Error;
use crate::pairs::Pairs;

/// A layer's name, and how often the layer occurs in its network.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// The name without quotes and count; empty if there is none.
    pub name: String,
    /// The `N` of a trailing `*N`, else 1.
    pub repeats: u32,
}

impl Label {
    pub(super) fn read(pairs: &Pairs) -> Result<Self, Error> {
        let fail = |reason| Error::token(pairs.text, pairs.end..pairs.text.len(), reason);
        let written = pairs.text.get(pairs.end + 1..).unwrap_or("");
        let whole = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let whole = whole.unwrap_or(written);
        let is_count = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let (name, count) =
            whole.rsplit_once('*').filter(|(_, count)| is_count(count)).unwrap_or((whole, "1"));
        match count.parse() {
            Ok(repeats @ 1..) => Ok(Self { name: name.to_owned(), repeats }),
            _ => Err(fail(format!("the count after `*` must be 1 to {}", u32::MAX))),
        }
    }

    pub(super) fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, repeats } = self;
        if *repeats > 1 || name.contains('*') {
            write!(f, "n\"{name}*{repeats}\"")
        } else if name.is_empty() {
            Ok(())
        } else {
            write!(f, "n\"{name}\"")
        }
    }
}
