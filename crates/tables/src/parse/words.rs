//! Missing values, booleans and category names.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::ReadOptions;

/// Missing even among the text of a file without types, spelled exactly so.
const ALWAYS: [&str; 11] =
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"];

/// Missing in any letter case among numbers or dates, but values like any other among text.
const AMONG_NUMBERS: [&str; 15] = [
    "na", "n/a", "n.a.", "nan", "-nan", "+nan", "null", "none", "nil", "missing", "?", "-", "--",
    "\u{2013}", ".",
];

/// The usual spellings of a missing value, as the user has amended them.
#[derive(Debug)]
pub(crate) struct Missing {
    more: Vec<String>,
    /// Those of `more` that are numbers.
    numbers: Vec<f64>,
    except: Vec<String>,
}

impl Missing {
    pub fn new(options: &ReadOptions) -> Self {
        let trimmed = |all: &[String]| all.iter().map(|text| text.trim().into()).collect();
        let numbers = options.missing.iter().filter_map(|text| text.trim().parse().ok()).collect();
        Self { more: trimmed(&options.missing), numbers, except: trimmed(&options.not_missing) }
    }

    /// Whether the user gave this spelling, which may look like a number.
    #[inline]
    pub fn is_custom(&self, text: &str) -> bool {
        self.has_custom()
            && (self.more.iter().any(|other| other == text)
                || (self.has_numbers() && text.parse().is_ok_and(|x| self.is_custom_number(x))))
    }

    /// Whether the user gave this number, such as -999.
    #[inline]
    pub fn is_custom_number(&self, value: f64) -> bool {
        self.numbers.contains(&value)
    }

    /// The same for a 32-bit float, which holds -999.9 only roughly.
    #[inline]
    pub fn is_custom_single(&self, value: f64) -> bool {
        self.numbers.iter().any(|&number| f64::from(number as f32) == value)
    }

    #[inline]
    pub fn has_custom(&self) -> bool {
        !self.more.is_empty()
    }

    pub fn has_numbers(&self) -> bool {
        !self.numbers.is_empty()
    }

    pub fn among_text(&self, text: &str) -> bool {
        text.is_empty() || self.is_custom(text) || (ALWAYS.contains(&text) && !self.is_value(text))
    }

    pub fn among_numbers(&self, text: &str) -> bool {
        self.among_text(text)
            || (AMONG_NUMBERS.iter().any(|word| word.eq_ignore_ascii_case(text))
                && !self.is_value(text))
    }

    /// Whether the user has said that this is a real value.
    pub fn is_value(&self, text: &str) -> bool {
        self.except.iter().any(|other| other == text)
    }
}

/// Pairs of false and true.
const BOOLEANS: [&str; 8] = ["false", "true", "no", "yes", "f", "t", "n", "y"];

/// One bit for each spelling of a boolean, or 0 for other text.
pub(crate) fn boolean_bit(text: &str) -> u8 {
    BOOLEANS.iter().position(|word| word.eq_ignore_ascii_case(text)).map_or(0, |i| 1 << i)
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    let bit = boolean_bit(text);
    (bit != 0).then_some(bit & 0b1010_1010 != 0)
}

/// Whether these spellings make a boolean column. A letter counts only with its partner, because
/// `F` or `N` alone is as likely to be a category.
pub(crate) fn are_booleans(bits: u8) -> bool {
    matches!(bits, 1..=0b1111 | 0b0011_0000 | 0b1100_0000)
}

/// The text with its accents composed, so that what looks the same is the same.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// What is left of a text without letter case, character width, spacing, quotes and a final period.
/// A person would take texts that agree in this for the same.
pub(crate) fn folded(text: &str) -> String {
    let is_noise =
        |c: char| c.is_whitespace() || "_,'\"\u{2018}\u{2019}\u{201c}\u{201d}".contains(c);
    let letters = text.trim_end_matches(['.', ' ']).nfkc().flat_map(char::to_lowercase);
    let plain = |c| if matches!(c, '\u{2013}' | '\u{2014}') { '-' } else { c };
    letters.filter(|&c| !is_noise(c)).map(plain).collect()
}
