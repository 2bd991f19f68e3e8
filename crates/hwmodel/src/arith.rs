//! Integer steps that the convolution and pooling rules share.

/// The product, unless it is above `limit`.
pub(crate) fn product_within(limit: u64, factors: impl IntoIterator<Item = u64>) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul).filter(|&product| product <= limit)
}

/// The divisors of `n`, ascending.
pub(crate) fn divisors(n: u32) -> Vec<u32> {
    let mut all: Vec<u32> = (1..=n.isqrt()).filter(|&low| n.is_multiple_of(low)).collect();
    let high: Vec<u32> = all.iter().rev().map(|low| n / low).filter(|&d| d > n.isqrt()).collect();
    all.extend(high);
    all
}

pub(crate) fn div_up(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

pub(crate) fn round_up(a: i64, b: i64) -> i64 {
    div_up(a, b) * b
}

pub(crate) fn next_power_of_two(n: i64) -> i64 {
    n.max(1).cast_unsigned().next_power_of_two().cast_signed()
}

/// The largest divisor of `n` that is at most `cap`. A `cap` below 1 comes back as it is.
pub(crate) fn largest_divisor(n: i64, cap: i64) -> i64 {
    let pairs = (1..=n.isqrt()).filter(|low| n % low == 0).flat_map(|low| [low, n / low]);
    pairs.filter(|&divisor| divisor <= cap).max().unwrap_or(cap)
}

/// The smallest prime factor of `n` if that is below 256, else `n`.
pub(crate) fn smallest_factor(n: i64) -> i64 {
    (2..256).find(|factor| n % factor == 0).unwrap_or(n)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divisors_agree_with_trial_division() {
        for n in 1..200_u32 {
            assert_eq!(divisors(n), Vec::from_iter((1..=n).filter(|d| n % d == 0)));
        }
    }

    #[test]
    fn edge_values() {
        assert_eq!(
            [-1, 0, 1, 5, 12, 99].map(|cap| largest_divisor(12, cap)),
            [-1, 0, 1, 4, 12, 12]
        );
        assert_eq!([1, 91, 251 * 257, 257 * 257].map(smallest_factor), [1, 7, 251, 257 * 257]);
        assert_eq!([0, 1, 3, 8].map(next_power_of_two), [1, 1, 4, 8]);
        assert_eq!(product_within(u64::MAX, [1 << 32, 1 << 32]), None);
    }
}
