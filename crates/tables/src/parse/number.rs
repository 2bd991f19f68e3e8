//! Numbers with either decimal mark. The standard library does the (correctly rounded) conversion.

use crate::Decimal;

/// Reads numbers, reusing one buffer for those that must be respelled first.
#[derive(Default)]
pub(crate) struct NumberParser {
    plain: String,
}

impl NumberParser {
    /// The value of `text`, which is never NaN.
    #[inline]
    pub fn parse(&mut self, text: &str, mark: Decimal) -> Option<f64> {
        if mark == Decimal::Point
            && let Ok(value) = text.parse::<f64>()
        {
            return (!value.is_nan()).then_some(value);
        }
        self.respell(text, mark)?;
        self.plain.parse().ok().filter(|value: &f64| !value.is_nan())
    }

    /// The value under either mark, for when only the fact that it is a number matters.
    pub fn parse_either(&mut self, text: &str) -> Option<f64> {
        self.parse(text, Decimal::Point).or_else(|| self.parse(text, Decimal::Comma))
    }

    /// Drops the thousands separators, which must stand before groups of exactly three digits.
    fn respell(&mut self, text: &str, mark: Decimal) -> Option<()> {
        let (mark, other) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
        let unsigned = text.strip_prefix(['+', '-', '\u{2212}']).unwrap_or(text);
        if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == mark || c == 'i' || c == 'I')
        {
            return None;
        }
        let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
        self.plain.clear();
        self.plain.push(if text.starts_with(['-', '\u{2212}']) { '-' } else { '+' });
        match whole.chars().find(|&c| c == other || " '\u{2019}\u{a0}\u{202f}".contains(c)) {
            None => self.plain.push_str(whole),
            Some(_) if whole.starts_with('0') => return None,
            Some(separator) => {
                for (i, group) in whole.split(separator).enumerate() {
                    let fits = group.len() == 3 || (i == 0 && matches!(group.len(), 1 | 2));
                    (fits && is_digits(group)).then(|| self.plain.push_str(group))?;
                }
            }
        }
        if whole.len() < unsigned.len() {
            self.plain.push('.');
            self.plain.push_str(fraction);
        }
        Some(())
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number is written like a code: 007.
#[inline]
pub(crate) fn has_leading_zero(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The exact value of 30, +30, 30.0 or 30,0. `30,000` is left out: it may be thirty thousand.
pub(crate) fn whole(text: &str) -> Option<i64> {
    let (digits, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_whole = fraction.bytes().all(|byte| byte == b'0') && !text.ends_with(",000");
    digits.parse().ok().filter(|_| is_whole)
}

/// Whether `text` is an integer that `value`, its nearest float, does not equal.
#[inline]
pub(crate) fn is_rounded(text: &str, value: f64) -> bool {
    const EXACT_BELOW: f64 = (1u64 << 53) as f64;
    value.abs() >= EXACT_BELOW
        && is_digits(text.trim_start_matches(['+', '-']))
        && text.parse() != Ok(value as i128)
}
