//! Runs of `<key><decimal>` pairs, the syntax of descriptors and tiles.

use std::ops::Range;

use crate::Error;
use crate::error::check_length;

struct Pair {
    key: &'static str,
    value: u32,
    bytes: Range<usize>,
}

/// The pairs of a text, each with its place for error messages.
pub(crate) struct Pairs<'a> {
    pub text: &'a str,
    /// Where a trailing `n<name>` starts, or else the length of the text.
    pub end: usize,
    pairs: Vec<Pair>,
}

impl<'a> Pairs<'a> {
    pub fn parse(text: &'a str, keys: &[&'static str], limit: u32) -> Result<Self, Error> {
        check_length(text)?;
        let text = text.trim();
        let (mut pairs, mut end) = (Vec::new(), 0);
        while end < text.len() && !text[end..].starts_with(['n', 'N']) {
            let pair = read_pair(text, end, keys, limit)?;
            end = pair.bytes.end + usize::from(text[pair.bytes.end..].starts_with('_'));
            pairs.push(pair);
        }
        Ok(Self { text, end, pairs })
    }

    /// The value of `key`; the last repeat wins.
    pub fn get(&self, key: &str) -> Option<u32> {
        self.last(key).map(|pair| pair.value)
    }

    pub fn positive(&self, key: &str) -> Result<Option<u32>, Error> {
        match self.get(key) {
            Some(0) => Err(self.blame(key, "must be above 0")),
            value => Ok(value),
        }
    }

    pub fn required(&self, key: &str) -> Result<u32, Error> {
        self.positive(key)?.ok_or_else(|| Error::about(self.text, format!("`{key}` is missing")))
    }

    /// An error that points at `key`'s pair, or at the whole text if there is none.
    pub fn blame(&self, key: &str, reason: impl Into<String>) -> Error {
        match self.last(key) {
            Some(pair) => Error::token(self.text, pair.bytes.clone(), reason),
            None => Error::about(self.text, reason.into()),
        }
    }

    /// Refuses a name and repeated keys.
    pub fn plain(self) -> Result<Self, Error> {
        if self.end < self.text.len() {
            return Err(Error::token(self.text, self.end..self.text.len(), "no name belongs here"));
        }
        let times = |key| self.pairs.iter().filter(|pair| pair.key == key).count();
        match self.pairs.iter().find(|pair| times(pair.key) > 1) {
            Some(pair) => Err(self.blame(pair.key, "this key was already given")),
            None => Ok(self),
        }
    }

    fn last(&self, key: &str) -> Option<&Pair> {
        self.pairs.iter().rfind(|pair| pair.key == key)
    }
}

fn read_pair(text: &str, start: usize, keys: &[&'static str], limit: u32) -> Result<Pair, Error> {
    let skip = |from: usize, class: fn(&u8) -> bool| {
        from + text.as_bytes()[from..].iter().take_while(|byte| class(byte)).count()
    };
    let digits = skip(start, u8::is_ascii_alphabetic);
    let end = skip(digits, u8::is_ascii_digit);
    let fail = |end, reason: String| Error::token(text, start..end, reason);
    let known = || keys.join(" ");
    if digits == start {
        let width = text[start..].chars().next().map_or(0, char::len_utf8);
        return Err(fail(start + width, format!("expected a key, one of {}", known())));
    }
    let Some(key) = keys.iter().find(|key| key.eq_ignore_ascii_case(&text[start..digits])) else {
        return Err(fail(end, format!("unknown key; use one of {}", known())));
    };
    if text[digits..].starts_with('-') {
        return Err(fail(skip(digits + 1, u8::is_ascii_digit), "cannot be negative".into()));
    }
    if end == digits {
        return Err(fail(end, "a number must follow the key".into()));
    }
    match text[digits..end].parse() {
        Ok(value) if value <= limit => Ok(Pair { key, value, bytes: start..end }),
        _ => Err(fail(end, format!("above the limit of {limit}"))),
    }
}
