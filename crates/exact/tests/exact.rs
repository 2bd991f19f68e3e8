//! The accumulator against integer arithmetic, and the functions against the platform's.

use exact::{Draws, Sum, exp, exponent, ln, ln_1p, scale, simd_levels, vectorised_512};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn ulps(a: f64, b: f64) -> u64 {
    (a.to_bits() as i64).abs_diff(b.to_bits() as i64)
}

fn total(values: &[f64]) -> f64 {
    values.iter().copied().collect::<Sum>().value()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn sum_is_correctly_rounded(
        terms in prop::collection::vec((-(1i64 << 52)..1 << 52, 0..64i32), 0..40),
        power in -900..900i32,
    ) {
        let integer: i128 = terms.iter().map(|&(m, shift)| i128::from(m) << shift).sum();
        let values: Vec<_> = terms.iter().map(|&(m, shift)| scale(m as f64, shift + power)).collect();
        prop_assert_eq!(total(&values), scale(integer as f64, power));
    }

    #[test]
    fn sum_ignores_order_grouping_and_transport(
        values in prop::collection::vec(any::<f64>(), 1..40),
        split: prop::sample::Index,
    ) {
        let (front, back) = values.split_at(split.index(values.len()));
        let sent = postcard::to_stdvec(&front.iter().copied().collect::<Sum>()).unwrap();
        let mut sum: Sum = back.iter().rev().copied().collect();
        sum.merge(&postcard::from_bytes(&sent).unwrap());
        prop_assert_eq!(sum.value().to_bits(), total(&values).to_bits());
    }

    #[test]
    fn functions_are_accurate(x in -745.0..709.0f64, near_one in 0.5..2.0f64, any in prop::num::f64::POSITIVE) {
        prop_assert!(ulps(exp(x), x.exp()) <= 2);
        prop_assert!(ulps(exp(near_one - 1.0), (near_one - 1.0).exp()) <= 2);
        prop_assert!(ulps(ln(any), any.ln()) <= 2);
        prop_assert!(ulps(ln(near_one), near_one.ln()) <= 2);
        prop_assert!(ulps(ln_1p(any), any.ln_1p()) <= 4);
    }
}

#[test]
fn sum_handles_the_ends_of_the_range() {
    assert_eq!(total(&[]), 0.0);
    assert_eq!(total(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
    assert_eq!(total(&[f64::MAX, f64::MAX]), f64::INFINITY);
    assert_eq!(total(&[5e-324, 5e-324, 1.0, -1.0]), 1e-323);
    assert_eq!(total(&[1.0, f64::NEG_INFINITY]), f64::NEG_INFINITY);
    assert!(total(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan());
    // Exactly half a step above 1, tipped over by a term far below.
    assert_eq!(total(&[1.0, f64::EPSILON / 2.0, 1e-300]), 1.0 + f64::EPSILON);
}

#[test]
fn functions_handle_special_values() {
    let inf = f64::INFINITY;
    assert_eq!([0.0, -inf, -800.0, 800.0, inf].map(exp), [1.0, 0.0, 0.0, inf, inf]);
    assert_eq!([1.0, 0.0, -0.0, inf].map(ln), [0.0, -inf, -inf, inf]);
    assert_eq!([1e-300, -1.0, inf].map(ln_1p), [1e-300, -inf, inf]);
    assert!([exp(f64::NAN), ln(f64::NAN), ln(-1.0)].iter().all(|x| x.is_nan()));
    assert!(ulps(ln(5e-324), 5e-324f64.ln()) <= 2);
    assert_eq!([0.0, 5e-324, -0.75, 1.0, f64::MAX].map(exponent), [-1075, -1074, -1, 0, 1023]);
    assert_eq!(scale(5e-324, 2097), scale(1.0, 1023));
}

#[test]
fn quick_exp_is_close_to_exp() {
    for x in (0..70_000).map(|i| f64::from(i) * -0.0099) {
        assert!((exact::quick_exp(x) / x.exp() - 1.0).abs() < 3e-9, "{x}");
    }
    let least = exact::scale(1.0, -1000);
    assert_eq!([0.0, -1e9, f64::NEG_INFINITY].map(exact::quick_exp), [1.0, least, least]);
    assert!(exact::quick_exp(f64::NAN).is_nan());
}

#[test]
fn vector_instructions_do_not_change_exp() {
    let inputs: Vec<f64> = (0..999).map(|i| Draws::new(1).unit(i) * 1500.0 - 750.0).collect();
    let expected: Vec<f64> = inputs.iter().map(|&x| exp(x)).collect();
    for level in simd_levels() {
        let mut values = inputs.clone();
        vectorised_512!(level, values.iter_mut().for_each(|x| *x = exp(*x)));
        assert_eq!(values, expected);
    }
}

#[test]
fn draws_are_uniform_and_keys_are_unrelated() {
    let (a, b) = (Draws::new(0).key(0), Draws::new(0).key(1));
    let mut cells = [0u32; 16];
    for item in 0..160_000 {
        cells[(a.unit(item) * 4.0) as usize * 4 + (b.unit(item) * 4.0) as usize] += 1;
    }
    assert!(cells.iter().all(|count| count.abs_diff(10_000) < 400), "{cells:?}");
}

#[test]
fn positive_sums_are_close_and_the_same_in_any_order_and_grouping() {
    let sum = |values: &[f64]| {
        let mut sum = exact::PositiveSum::default();
        values.iter().for_each(|&value| sum.add(value));
        sum
    };
    for (seed, spread, power) in [(0, 3.0, 0), (1, 90.0, -40), (2, 400.0, 500), (3, 20.0, -1074)] {
        let draw = |i| Draws::new(seed).unit(i);
        let value = |i: u64| scale(1.0 + draw(2 * i), power + (spread * draw(2 * i + 1)) as i32);
        let mut values: Vec<_> = (0..500).map(value).chain([0.0]).collect();
        let found = sum(&values).value();
        assert!(ulps(found, total(&values)) <= 500, "{seed}");
        values.sort_by(f64::total_cmp);
        let mut merged = sum(&[]);
        values.chunks(37).rev().for_each(|part| merged.merge(&sum(part)));
        assert_eq!([sum(&values).value(), merged.value()], [found; 2], "{seed}");
    }
    assert_eq!([sum(&[]).value(), sum(&[1.0, f64::NAN]).value()], [0.0, f64::INFINITY]);
}

#[test]
fn mills_ratio_has_the_values_of_scipy() {
    for (z, expected) in [
        (0.0, 1.2533141373155001),
        (0.3, 1.0018374009921562),
        (1.0, 0.6556795424187984),
        (2.49, 0.3554119142781946),
        (2.5, 0.35426511132979366),
        (3.0, 0.3045902987101033),
        (6.0, 0.1623776608968675),
        (40.0, 0.024984404205720567),
        (1000000.0, 9.999999999989998e-07),
    ] {
        assert!((exact::mills_ratio(z) / expected - 1.0).abs() < 1e-13, "{z}");
    }
}
