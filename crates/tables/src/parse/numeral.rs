//! Numbers in their plainest spelling, from which both the text and the value come back exactly.

/// The most digits after the point. Five to this power fits 64 bits.
pub(crate) const MOST_PLACES: u8 = 27;

/// Any so many digits fit an `i64`.
const MOST_DIGITS: usize = 18;

/// The powers of ten that a float holds exactly.
const EXACT_TENS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// A number like `7` or `-0.250`: no plus sign, padding, exponent or leading zero, and no minus
/// before zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numeral {
    /// The number without its point.
    pub digits: i64,
    /// How many digits follow the point. With none, there is no point.
    pub places: u8,
}

impl Numeral {
    /// The numeral that `text[start..end]` is. What follows it in `text` only saves time.
    #[inline(always)]
    pub fn parse(text: &[u8], start: usize, end: usize) -> Option<Self> {
        let is_negative = text.get(start) == Some(&b'-');
        let first = start + usize::from(is_negative);
        let (mut size, point) = append_digits(0, text, first);
        let whole = point - first;
        let mut places = 0;
        if point != end {
            if point > end || text[point] != b'.' {
                return None;
            }
            let last;
            (size, last) = append_digits(size, text, point + 1);
            places = last - point - 1;
            if last != end || places == 0 {
                return None;
            }
        }
        if whole == 0 || ((whole > 1) & (text[first] == b'0')) || (is_negative & (size == 0)) {
            return None;
        }
        if whole + places > MOST_DIGITS && !has_few_digits(&text[first..end], places) {
            return None;
        }
        let digits = if is_negative { -(size as i64) } else { size as i64 };
        Some(Self { digits, places: places as u8 })
    }

    /// The nearest float, as parsing the text would give it.
    #[inline]
    pub fn value(self) -> f64 {
        match EXACT_TENS.get(usize::from(self.places)) {
            // Both are exact, so the division is the only rounding.
            Some(scale) if self.digits.unsigned_abs() <= 1 << 53 => self.digits as f64 / scale,
            _ => self.long_value(),
        }
    }

    /// Divides by the power of five in whole numbers, and leaves the power of two to the exponent.
    fn long_value(self) -> f64 {
        const FIVES: [u64; MOST_PLACES as usize + 1] = powers(5);
        let (size, divisor) = (self.digits.unsigned_abs(), FIVES[usize::from(self.places)]);
        // The quotient then has 62 or 63 bits, which leaves the last to stand for the remainder.
        let shift = 62 + size.leading_zeros() - divisor.leading_zeros();
        let dividend = u128::from(size) << shift;
        let quotient = dividend / u128::from(divisor);
        let has_remainder = quotient * u128::from(divisor) != dividend;
        let rounded = (quotient as i64 | i64::from(has_remainder)) as f64;
        let unit = f64::from_bits(u64::from(1023 - shift - u32::from(self.places)) << 52);
        (rounded * unit).copysign(self.digits as f64)
    }

    /// Appends the text that it was parsed from.
    pub fn spell(self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits.unsigned_abs()).as_bytes();
        let places = usize::from(self.places);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
        out.extend((self.digits < 0).then_some(b'-'));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        if places > 0 {
            out.push(b'.');
            out.resize(out.len() + places - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        }
    }
}

/// Whether a long numeral fits all the same, because it starts with zeros.
fn has_few_digits(unsigned: &[u8], places: usize) -> bool {
    let zeros = unsigned.iter().take_while(|byte| matches!(byte, b'0' | b'.')).count();
    places <= MOST_PLACES.into() && unsigned.len() - zeros <= MOST_DIGITS
}

/// `size` with the digits at `at` written after it, which may wrap, and where those end.
#[inline(always)]
fn append_digits(mut size: u64, text: &[u8], mut at: usize) -> (u64, usize) {
    const TENS: [u64; 9] = powers(10);
    const EACH: u64 = 0x0101_0101_0101_0101;
    // Eight bytes at a time, so that no branch depends on the length of a short number.
    loop {
        let values = word(text, at) ^ (EACH * 0x30);
        let above_nine = (values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80);
        let count = above_nine.trailing_zeros() / 8;
        let ones = values.unbounded_shl(64 - 8 * count);
        let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let eight = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        size = size.wrapping_mul(TENS[count as usize]).wrapping_add(eight);
        at += count as usize;
        if count < 8 {
            return (size, at);
        }
    }
}

/// The eight bytes from `at`, with zeros past the end.
#[inline(always)]
fn word(text: &[u8], at: usize) -> u64 {
    #[cold]
    fn short(rest: &[u8]) -> u64 {
        rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = &text[at..];
    rest.first_chunk().map_or_else(|| short(rest), |&bytes| u64::from_le_bytes(bytes))
}

const fn powers<const N: usize>(base: u64) -> [u64; N] {
    let (mut all, mut i) = ([1; N], 1);
    while i < N {
        all[i] = all[i - 1] * base;
        i += 1;
    }
    all
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Parses `text` between other bytes, and checks that nothing is lost.
    fn is_numeral(text: &str, after: &str) -> bool {
        let line = format!("1,{text}{after}");
        let Some(numeral) = Numeral::parse(line.as_bytes(), 2, 2 + text.len()) else {
            return false;
        };
        let mut spelled = Vec::new();
        numeral.spell(&mut spelled);
        assert_eq!(spelled, text.as_bytes());
        assert_eq!(numeral.value().to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        true
    }

    #[test]
    fn only_plain_spellings_are_numerals() {
        let tiny = format!("0.{}1", "0".repeat(26));
        let zero = format!("0.{}", "0".repeat(27));
        // The last three lie halfway between two floats.
        let plain = "0 -7 0.0 1.50 -0.001 12345678 999999999999999999 0.00012345678901234567 \
                     9007199254740993 9007199254740995 4503599627370496.5";
        for text in plain.split(' ').chain([&*tiny, &*zero]) {
            assert!(["", ",5", ".5", "\n12345678"].iter().all(|it| is_numeral(text, it)), "{text}");
        }
        let odd = " - . -0 -0.0 +1 007 00.5 .5 5. 1e5 1,5 1.2.3 --1 1- 9999999999999999999";
        for text in odd.split(' ').chain([&*format!("{tiny}0"), " 1", "1 ", "1\u{b9}"]) {
            assert!(["", "-", ",5", "7"].iter().all(|it| !is_numeral(text, it)), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn text_and_value_come_back(digits: i64, shift in 4..64, places in 0..=MOST_PLACES) {
            let mut text = Vec::new();
            Numeral { digits: digits >> shift, places }.spell(&mut text);
            prop_assert!(is_numeral(str::from_utf8(&text).unwrap(), ",1"));
        }
    }
}
