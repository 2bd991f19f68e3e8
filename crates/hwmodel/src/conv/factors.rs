//! The factors worth trying for one dimension at one level of a blocking.

use crate::arith::divisors;

const MAX_ITERATION_FACTOR: u32 = 64;
/// The share of a padded dimension that should be real work.
const MIN_PERCENT_USED: u64 = 75;

/// Which iteration factors a dimension admits.
#[derive(Clone, Copy)]
pub(super) enum Admits {
    /// Divisors from the first bound up, and powers of two from the second.
    From(u32, u32),
    /// Only powers of two that are multiples of this.
    PowersFrom(u32),
}

/// The whole percent of `size`, padded to a multiple of `factor`, that is not padding.
fn percent_used(size: u32, factor: u32) -> u64 {
    let size = u64::from(size);
    100 * size / size.next_multiple_of(factor.into())
}

pub(super) fn powers_of_two(least: u32, most: u32) -> impl Iterator<Item = u32> + Clone {
    (least.ilog2()..=most.ilog2()).map(|exponent| 1 << exponent)
}

/// Divisors, and the powers of two that waste little or else least.
pub(super) fn iteration(size: u32, admits: Admits) -> Vec<u32> {
    let dividing = (1..=MAX_ITERATION_FACTOR).filter(|&factor| size.is_multiple_of(factor));
    let (mut factors, least_power): (Vec<u32>, u32) = match admits {
        Admits::From(divisor, power) => {
            (dividing.filter(|&factor| factor >= divisor.min(size)).collect(), power)
        }
        Admits::PowersFrom(unit) => {
            let admitted =
                |factor: &u32| factor.is_power_of_two() && *factor >= unit.max(size.min(6));
            (dividing.filter(admitted).collect(), unit.max(8))
        }
    };
    // The least power pads least, so it sets the bar when none reaches the usual one.
    let bar = percent_used(size, least_power).min(MIN_PERCENT_USED);
    let powers = powers_of_two(least_power, MAX_ITERATION_FACTOR);
    factors.extend(powers.filter(|&factor| percent_used(size, factor) >= bar));
    factors.sort_unstable();
    factors.dedup();
    factors
}

/// The powers of two from `least` up that pad `size` no more than it does, to the whole percent.
pub(super) fn least_wasteful(size: u32, least: u32) -> Vec<u32> {
    let bar = percent_used(size, least);
    let powers = powers_of_two(least, MAX_ITERATION_FACTOR);
    powers.filter(|&factor| percent_used(size, factor) >= bar).collect()
}

pub(super) fn thread_group(remaining: u32) -> Vec<u32> {
    powers_of_two(1, 8)
        .filter(|&threads| percent_used(remaining, threads) >= MIN_PERCENT_USED)
        .collect()
}

/// The divisors or, where there are too few of them, one factor for each power of four.
pub(super) fn loops(remaining: u32) -> Vec<u32> {
    let divisors = divisors(remaining);
    let steps = remaining.ilog(4);
    if divisors.len() >= steps as usize {
        return divisors;
    }
    let in_step = |step| divisors.iter().copied().find(|divisor| divisor.ilog(4) == step);
    (0..=steps).map(|step| in_step(step).unwrap_or(4_u32.pow(step))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_by_hand() {
        assert_eq!(iteration(56, Admits::From(6, 8)), [7, 8, 14, 16, 28, 32, 56, 64]);
        assert_eq!(iteration(3, Admits::From(6, 8)), [3, 8]);
        assert_eq!(iteration(80, Admits::PowersFrom(16)), [16, 32]);
        assert_eq!(least_wasteful(28, 16), [16, 32]);
        assert_eq!(thread_group(3), [1, 2, 4]);
        assert_eq!(thread_group(5), [1, 2]);
        assert_eq!(loops(12), [1, 2, 3, 4, 6, 12]);
        assert_eq!(loops(257), [1, 4, 16, 64, 257]);
    }
}
