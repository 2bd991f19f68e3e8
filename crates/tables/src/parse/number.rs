//! Numbers with either decimal mark. The standard library does the (correctly rounded) conversion.

use super::amount::Amount;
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

    /// The parts of `text`, if it is an amount under either mark.
    pub fn amount<'t>(&mut self, text: &'t str) -> Option<Amount<'t>> {
        Amount::split(text).filter(|amount| self.parse_either(amount.digits).is_some())
    }

    /// Drops the thousands separators, which must stand before groups of exactly three digits, or
    /// be the commas of India's 1,23,456.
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
                let inner = whole.rsplit(separator).nth(1).map_or(0, str::len);
                let inner = if inner == 2 && separator == ',' { 2 } else { 3 };
                let last = whole.matches(separator).count();
                for (i, group) in whole.split(separator).enumerate() {
                    let fits = match i {
                        0 => group.len() <= inner,
                        _ => group.len() == if i == last { 3 } else { inner },
                    };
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

/// Floats hold every integer up to here.
pub(crate) const EXACT: f64 = (1u64 << 53) as f64;

/// The exact value of 30, +30, 30.0 or 30,0. `30,000` is left out: it may be thirty thousand. So are
/// integers whose sum over all rows could overflow.
pub(crate) fn whole(text: &str) -> Option<i128> {
    let (digits, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_whole = fraction.bytes().all(|byte| byte == b'0') && !text.ends_with(",000");
    digits.parse().ok().filter(|value: &i128| is_whole && value.unsigned_abs() < 1 << 80)
}
