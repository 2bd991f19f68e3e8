//! Numbers with a unit: `$1,274.65`, `(15%)`, `12.5 kg`.

use crate::Decimal;

const SIGNS: [char; 3] = ['-', '+', '\u{2212}'];

/// ISO 4217 codes. Any three capitals would also take in `SKU 123`.
const CURRENCIES: [&str; 44] = [
    "AED", "ARS", "AUD", "BDT", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EGP",
    "EUR", "GBP", "HKD", "HUF", "IDR", "ILS", "INR", "ISK", "JPY", "KES", "KRW", "MXN", "MYR",
    "NGN", "NOK", "NZD", "PHP", "PKR", "PLN", "RON", "RUB", "SAR", "SEK", "SGD", "THB", "TRY",
    "TWD", "UAH", "USD", "VND", "ZAR",
];

/// Currencies that are written in letters before the number.
const CURRENCY_WORDS: [&str; 8] = ["Fr.", "kr", "kr.", "RM", "RMB", "Rp", "Rs", "Rs."];

/// Currencies in whose amounts a comma separates thousands.
const WITH_POINT: [&str; 9] = ["$", "£", "¥", "₹", "GBP", "INR", "JPY", "US$", "USD"];

/// Units that are known as such even straight after a whole number, where `12A` is a code.
const MEASURES: [&str; 32] = [
    "cc", "cm", "ft", "g", "gb", "ghz", "h", "hp", "hz", "in", "kb", "kcal", "kg", "km", "kw",
    "kwh", "l", "lb", "lbs", "m", "mb", "mg", "mhz", "mi", "min", "ml", "mm", "mph", "ms", "oz",
    "px", "tb",
];

/// A text taken apart around its digits, which have yet to be read as a number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Amount<'a> {
    pub digits: &'a str,
    pub is_negative: bool,
    currency: &'a str,
    suffix: &'a str,
    is_spaced: bool,
}

impl<'a> Amount<'a> {
    /// Takes apart a currency, digits and the words after them, any of which parentheses make negative.
    pub fn split(text: &'a str) -> Option<Self> {
        let (text, outer_minus) = without_sign(text);
        let start = text.find(|c: char| c.is_ascii_digit() || c == '(' || SIGNS.contains(&c))?;
        let (currency, rest) = match text[..start].trim_end() {
            known if known.is_empty() || is_currency(known) => (known, &text[start..]),
            // As in $.50
            other => {
                let known = other.strip_suffix('.').filter(|known| is_currency(known))?;
                (known, &text[known.len()..])
            }
        };
        // An accountant's zero is a dash.
        let rest = if !currency.is_empty() && rest == "-" { "0" } else { rest };
        let (rest, inner_minus) = without_sign(rest);
        let is_in_number =
            |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'\u{2019}".contains(c);
        let end = rest.find(|c| !is_in_number(c)).unwrap_or(rest.len());
        let end = end + exponent(&rest[end..]);
        let (digits, suffix) = (rest[..end].trim_end(), rest[end..].trim_start());
        // Some ledgers put the sign last.
        let is_credit =
            suffix == "-" && digits.contains(['.', ',']) && !outer_minus && !inner_minus;
        let suffix = if is_credit {
            ""
        } else if suffix == "％" {
            "%"
        } else {
            suffix
        };
        let is_amount = digits.ends_with(|c: char| c.is_ascii_digit())
            && (suffix.is_empty() || is_unit(suffix))
            && !(outer_minus && inner_minus);
        is_amount.then_some(Self {
            digits,
            is_negative: outer_minus || inner_minus || is_credit,
            currency,
            suffix,
            is_spaced: rest[digits.len()..].starts_with(char::is_whitespace),
        })
    }

    /// The unit, in one spelling for `€5` and `5 €`, for `KG` and `kg`, and for `year` and `years`.
    /// It is empty for a bare number in parentheses.
    pub fn unit<'b>(&self, buffer: &'b mut String) -> &'b str {
        let suffix = self.suffix;
        buffer.clear();
        buffer.push_str(self.currency);
        // Case is all that tells mW from MW, and Mb from MB.
        let is_prefixed =
            suffix.len() <= 3 && (suffix.starts_with(['m', 'M']) || suffix.ends_with(['b', 'B']));
        if is_prefixed || is_currency(suffix) || suffix.chars().count() <= 1 {
            buffer.push_str(suffix);
        } else {
            for word in suffix.split(' ').map(|word| word.trim_end_matches('.')) {
                let is_plural =
                    word.len() > 2 && word.ends_with(['s', 'S']) && !word.ends_with("/s");
                let word = &word[..word.len() - usize::from(is_plural)];
                buffer.extend(word.chars().flat_map(char::to_lowercase).chain([' ']));
            }
            buffer.pop();
        }
        buffer
    }

    /// Whether this can hardly be a code such as `12A` or `1st`.
    pub fn is_evident(&self) -> bool {
        let is_measure = |unit: &&str| match unit.len() {
            1 => *unit == self.suffix,
            _ => unit.eq_ignore_ascii_case(self.suffix),
        };
        !self.currency.is_empty()
            || self.is_spaced
            || self.digits.contains(['.', ','])
            || !self.suffix.starts_with(|c: char| c.is_ascii_alphabetic())
            || MEASURES.iter().any(is_measure)
    }

    pub fn is_money(&self) -> bool {
        !self.currency.is_empty() || is_currency(self.suffix)
    }

    /// The decimal mark that goes with the currency, if it has only one.
    pub fn usual_mark(&self) -> Option<Decimal> {
        WITH_POINT.contains(&self.currency).then_some(Decimal::Point)
    }
}

/// Whether a bare number beside this unit could be on another scale, as 0.15 is beside `15%`.
pub(crate) fn is_share(unit: &str) -> bool {
    matches!(unit, "%" | "‰")
}

/// The text without its sign or parentheses, and whether they make it negative.
fn without_sign(text: &str) -> (&str, bool) {
    match text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')) {
        Some(inner) => (inner.trim(), true),
        None => match text.strip_prefix(SIGNS) {
            Some(rest) => (rest.trim_start(), !text.starts_with('+')),
            None => (text, false),
        },
    }
}

/// A code, a symbol, or a symbol after a country's letters, as in `US$`.
fn is_currency(text: &str) -> bool {
    let symbol = text.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let mut rest = symbol.chars();
    let is_symbol = matches!(
        (rest.next(), rest.next()),
        (Some('$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20c0}' | '＄' | '￥'), None)
    );
    (is_symbol && text.len() - symbol.len() <= 3)
        || CURRENCIES.contains(&text)
        || CURRENCY_WORDS.contains(&text)
}

/// The length of an exponent such as `e+02`, if the text starts with one. `5e3` is as likely a code.
fn exponent(text: &str) -> usize {
    match text.as_bytes() {
        [b'e' | b'E', b'+' | b'-', rest @ ..] => {
            2 + rest.iter().take_while(|byte| byte.is_ascii_digit()).count()
        }
        _ => 0,
    }
}

/// Up to three short words, such as `%`, `°C`, `km/h`, `m2`, `sq ft` or `per month`.
fn is_unit(text: &str) -> bool {
    let is_part = |c: char| c.is_alphabetic() || "%‰°℃℉/.²³\"".contains(c);
    let is_word = |word: &str| {
        let word = word.strip_suffix(['2', '3']).filter(|stem| stem.ends_with('m')).unwrap_or(word);
        is_currency(word) || (word.chars().count() <= 12 && word.chars().all(is_part))
    };
    text.split(' ').nth(3).is_none() && text.split(' ').all(is_word)
}
