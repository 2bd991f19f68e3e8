//! Elementary functions from plain additions, multiplications and divisions.
//!
//! Saved models depend on these bits: a change here changes predictions.

/// `ln 2` in two parts. The first ends in 21 zero bits, so its product with an exponent is exact.
pub const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !((1 << 21) - 1));
/// The second part.
pub const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding 1.5 · 2^52 rounds a number below 2^51 to an integer, which then sits in the sum's low bits.
pub const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// `1 / (i + 2)!`, the Taylor series of `(e^r - 1 - r) / r²`.
pub const EXP_SERIES: [f64; 12] = {
    let (mut series, mut factorial, mut i) = ([0.0; 12], 1.0, 0);
    while i < series.len() {
        factorial *= (i + 2) as f64;
        series[i] = 1.0 / factorial;
        i += 1;
    }
    series
};

/// `e^x`, within two units in the last place. It has no branches, so loops over it vectorise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Beyond these bounds the result is 0 or infinite anyway. NaN passes through.
    let x = x.clamp(-746.0, 710.0);
    let k = (x * std::f64::consts::LOG2_E + ROUNDER) - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;

    // Estrin's scheme: independent pairs keep the processor busier than Horner's chain.
    let (c, r2) = (&EXP_SERIES, r * r);
    let r4 = r2 * r2;
    let four = |i: usize| (c[i] + c[i + 1] * r) + (c[i + 2] + c[i + 3] * r) * r2;
    let series = four(0) + (four(4) + four(8) * r4) * r4;
    let fraction = 1.0 + (r + r2 * series);

    // 2^k may itself be out of range, so it is applied in two halves.
    let half = k * 0.5 + ROUNDER;
    let rest = (k - (half - ROUNDER)) + ROUNDER;
    let power = |rounded: f64| f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    fraction * power(half) * power(rest)
}

/// The polynomial with the least relative error for `(2^r - 1) / r`, from -1/2 to 1/2.
pub const QUICK_EXP_SERIES: [f64; 6] = [
    0.693_147_202_86,
    0.240_226_479_14,
    0.055_503_324_711,
    0.009_618_437_357_8,
    0.001_339_887_442_2,
    0.000_153_533_618_82,
];

/// `e^x` for `x` up to 0, within three parts in 10^9, in under half the time of [`exp`]. It is 1 at 0, and
/// never below 2^-1000.
#[inline(always)]
pub fn quick_exp(x: f64) -> f64 {
    let power = x * std::f64::consts::LOG2_E;
    // NaN passes through.
    let power = if power < -1000.0 { -1000.0 } else { power };
    let whole = power + (ROUNDER + 1023.0);
    let r = power - (whole - (ROUNDER + 1023.0));
    let (c, r2) = (&QUICK_EXP_SERIES, r * r);
    let series = (c[0] + c[1] * r) + ((c[2] + c[3] * r) + (c[4] + c[5] * r) * r2) * r2;
    (1.0 + r * series) * f64::from_bits(whole.to_bits() << 52)
}

/// The natural logarithm, within two units in the last place.
#[inline]
pub fn ln(x: f64) -> f64 {
    if !(x > 0.0 && x < f64::INFINITY) {
        return match x {
            0.0 => f64::NEG_INFINITY,
            f64::INFINITY => x,
            _ => f64::NAN,
        };
    }
    // x = 2^k · (1 + f), with 1 + f between √½ and √2.
    let k = exponent(x);
    let k = k + i32::from(scale(x, -k) > std::f64::consts::SQRT_2);
    let f = scale(x, -k) - 1.0;
    // ln(1 + f) = 2·atanh(s) = 2s + 2s³/3 + …, and 2s = f - s·f keeps the leading term exact.
    let s = f / (2.0 + f);
    let tail = (1..=10).rev().fold(0.0, |sum, i| (sum + 2.0 / f64::from(2 * i + 1)) * (s * s));
    let k = f64::from(k);
    k * LN_2_HIGH + (f - (s * (f - tail) - k * LN_2_LOW))
}

/// `ln(1 + x)`, accurate also where `x` is tiny.
#[inline]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    if sum == 1.0 || x == f64::INFINITY {
        return x;
    }
    // The quotient undoes the rounding of the sum.
    ln(sum) * (x / (sum - 1.0))
}

/// The `e` for which `2^e <= |x| < 2^(e + 1)`. It is -1075 for zero, and 1024 if `x` is not finite.
#[inline]
pub fn exponent(x: f64) -> i32 {
    let bits = x.abs().to_bits();
    match bits >> 52 {
        0 => -1011 - bits.leading_zeros() as i32,
        biased => biased as i32 - 1023,
    }
}

/// `x · 2^power`, which is exact unless the result is subnormal or overflows.
#[inline]
pub fn scale(x: f64, power: i32) -> f64 {
    let two_to = |power: i32| f64::from_bits(((power + 1023) as u64) << 52);
    let (mut x, mut power) = (x, power.clamp(-3000, 3000));
    while power.abs() > 1000 {
        let step = 1000 * power.signum();
        (x, power) = (x * two_to(step), power - step);
    }
    x * two_to(power)
}

/// An integer that orders as `x` does, which must not be NaN. Both zeros have the same.
#[inline(always)]
pub const fn ordered_bits(x: f64) -> u64 {
    let bits = (x + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The inverse of [`ordered_bits`].
#[inline]
pub const fn from_ordered_bits(ordered: u64) -> f64 {
    f64::from_bits(if ordered >> 63 == 1 { ordered ^ 1 << 63 } else { !ordered })
}
