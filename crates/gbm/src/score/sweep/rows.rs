//! Sets of a block's rows, at one bit each.

use exact::SimdLevel;
use exact::fearless_simd::prelude::*;
use exact::fearless_simd::u64x8;

use crate::score::block::ROWS;

/// The bytes of a set.
pub(super) const BYTES: usize = ROWS / 8;

/// Row `r` is bit `r / 64` of byte `r % 64`. So neighbouring rows never write to the same byte, and
/// [`Numbers::bytes`] moves nothing from one byte to another.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct RowSet([u64; 8]);

/// A set in registers.
pub(super) type Bits<S> = u64x8<S>;

impl RowSet {
    pub(super) const NONE: Self = Self([0; 8]);
    pub(super) const ALL: Self = Self([!0; 8]);

    #[inline(always)]
    pub(super) fn bytes_mut(&mut self) -> &mut [u8; BYTES] {
        bytemuck::cast_mut(&mut self.0)
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Bits<S> {
        u64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, bits: Bits<S>) {
        bits.store_array(&mut self.0);
    }
}

/// The bits of `yes` for the rows of `condition`, and those of `no` for the others.
#[inline(always)]
pub(super) fn select<S: Simd>(condition: Bits<S>, yes: Bits<S>, no: Bits<S>) -> Bits<S> {
    no ^ (condition & (yes ^ no))
}

/// A number for each row: for each bit, from the lowest on, the rows that have it.
pub(super) struct Numbers(pub(super) [RowSet; 16]);

impl Numbers {
    /// Eight bits of each row's number, from bit `first` on, in the order of the rows.
    #[inline(never)]
    pub(super) fn bytes(&self, level: SimdLevel, first: usize) -> [[u8; BYTES]; 8] {
        let sets = self.0[first..].first_chunk().expect("the bits exist");
        exact::vectorised_512!(level, simd => transpose(simd, sets))
    }

    pub(super) fn by_row(&self, level: SimdLevel) -> [u16; ROWS] {
        let (low, high, mut numbers) = (self.bytes(level, 0), self.bytes(level, 8), [0; ROWS]);
        let pairs = low.as_flattened().iter().zip(high.as_flattened());
        exact::vectorised_512!(level, {
            for (number, (&low, &high)) in numbers.iter_mut().zip(pairs) {
                *number = u16::from(low) | u16::from(high) << 8;
            }
        });
        numbers
    }
}

/// Transposes the square of bits that the eight sets have at each byte.
#[inline(always)]
fn transpose<S: Simd>(simd: S, sets: &[RowSet; 8]) -> [[u8; BYTES]; 8] {
    let mut vectors = [Bits::splat(simd, 0); 8];
    for (vector, set) in vectors.iter_mut().zip(sets) {
        *vector = set.load(simd);
    }
    let [a, b, c, d, e, f, g, h] = vectors;
    let ([a, e], [b, f]) = (exchange::<S, 4>(a, e), exchange::<S, 4>(b, f));
    let ([c, g], [d, h]) = (exchange::<S, 4>(c, g), exchange::<S, 4>(d, h));
    let ([a, c], [b, d]) = (exchange::<S, 2>(a, c), exchange::<S, 2>(b, d));
    let ([e, g], [f, h]) = (exchange::<S, 2>(e, g), exchange::<S, 2>(f, h));
    let ([a, b], [c, d]) = (exchange::<S, 1>(a, b), exchange::<S, 1>(c, d));
    let ([e, f], [g, h]) = (exchange::<S, 1>(e, f), exchange::<S, 1>(g, h));
    let mut words = [[0; 8]; 8];
    for (words, vector) in words.iter_mut().zip(&[a, b, c, d, e, f, g, h]) {
        vector.store_array(words);
    }
    bytemuck::cast(words)
}

/// Of every two runs of `BITS` bits, swaps the higher in `first` with the lower in `second`.
#[inline(always)]
fn exchange<S: Simd, const BITS: u32>(first: Bits<S>, second: Bits<S>) -> [Bits<S>; 2] {
    let lower = u64x8::splat(first.simd, u64::MAX / ((1 << BITS) + 1));
    [select(lower, first, second << BITS), select(lower, first >> BITS, second)]
}
