//! Kernels on marks, which are a byte per row, and on sets of rows, which are a bit per row.

use bytemuck::{Pod, Zeroable};
use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{f64x8, u8x64};
use exact::{SimdLevel, prefetch, vectorised, vectorised_512};

use super::predicate::ByteTest;

/// The rows in a word of bits.
pub(super) const GROUP: usize = 64;
/// The mark after the last row. No node from this number on has one.
pub(super) const NO_MARK: u8 = u8::MAX;

/// How far ahead to fetch a column, since the processor's own guesses stop at each page.
const BYTES_AHEAD: usize = 2048;

/// A group's marks, which fill one cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Marks(pub [u8; GROUP]);

/// About how many marked rows are split in the time of a listed one. Portable code gains nothing.
pub(super) fn speed_up(level: SimdLevel) -> usize {
    match level {
        SimdLevel::Portable => 0,
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx512(..) => 24,
        _ => 16,
    }
}

/// Gives the rows marked `node` the mark `left` if they pass `test`, and else the next. The sides' bits
/// are written too.
pub(super) fn split(
    level: SimdLevel,
    marks: &mut [u8],
    [node, left]: [u8; 2],
    test: ByteTest<'_>,
    [lefts, rights]: [&mut [u64]; 2],
) {
    let (bins, rest) = test.bytes.as_chunks::<GROUP>();
    let mut last = [[0; GROUP]];
    last[0][..rest.len()].copy_from_slice(rest);
    let marks = marks.as_chunks_mut::<GROUP>().0;
    vectorised_512!(level, simd => {
        let splat = |byte| u8x64::splat(simd, byte);
        let (node, to_left, to_right) = (splat(node), splat(left), splat(left + 1));
        let (first, span) = (splat(test.first), splat(test.span));
        for (at, bins) in [(0, bins), (bins.len(), &last[..])] {
            let sides = lefts[at..].iter_mut().zip(&mut rights[at..]);
            for ((marks, bins), (lefts, rights)) in marks[at..].iter_mut().zip(bins).zip(sides) {
                prefetch(bins, BYTES_AHEAD);
                let old = u8x64::load_array_ref(simd, marks);
                let is_own = old.simd_eq(node);
                let is_left = is_own & (u8x64::load_array_ref(simd, bins) - first).simd_le(span);
                is_left.select(to_left, is_own.select(to_right, old)).store_array(marks);
                *lefts = is_left.to_bitmask();
                *rights = is_own.to_bitmask() ^ *lefts;
            }
        }
    });
}

/// Writes the bits of the rows that have `mark`.
pub(super) fn find(level: SimdLevel, marks: &[u8], mark: u8, bits: &mut [u64]) {
    vectorised_512!(level, simd => {
        for (bits, marks) in bits.iter_mut().zip(marks.as_chunks::<GROUP>().0) {
            *bits = u8x64::load_array_ref(simd, marks).simd_eq(mark).to_bitmask();
        }
    });
}

/// Writes the bits of the values that are not negative, and counts them.
pub(super) fn not_negative(level: SimdLevel, values: &[f64], bits: &mut [u64]) -> u32 {
    vectorised_512!(level, simd => {
        for (bits, values) in bits.iter_mut().zip(values.chunks(GROUP)) {
            let (eights, rest) = values.as_chunks::<8>();
            let mut word = rest.iter().rfold(0, |word, &value| word << 1 | u64::from(value >= 0.0));
            for eight in eights.iter().rev() {
                word = word << 8 | f64x8::load_array_ref(simd, eight).simd_ge(0.0).to_bitmask();
            }
            *bits = word;
        }
        count(bits)
    })
}

/// Leaves the rows whose bit in `kept` is `wanted`, or all if that is empty. Returns how many there
/// were, and how many are left.
pub(super) fn keep(level: SimdLevel, bits: &mut [u64], kept: &[u64], wanted: bool) -> (u32, u32) {
    vectorised_512!(level, {
        let (before, flip) = (count(bits), if wanted { 0 } else { u64::MAX });
        bits.iter_mut().zip(kept).for_each(|(bits, kept)| *bits &= kept ^ flip);
        (before, if kept.is_empty() { before } else { count(bits) })
    })
}

#[inline(always)]
fn count(bits: &[u64]) -> u32 {
    bits.iter().map(|bits| u64::from(bits.count_ones())).sum::<u64>() as u32
}

/// Writes the numbers of the rows whose bits are set, the first bit being row `first`. The stores
/// overrun with leftovers, so `out` has room for a group more.
pub(super) fn list(level: SimdLevel, bits: &[u64], first: u32, out: &mut [u32]) {
    #[cfg(target_arch = "x86_64")]
    if let SimdLevel::Avx512(_, avx512) = level {
        return avx512::list(avx512, bits, first, out);
    }
    vectorised!(level, {
        let mut at = 0;
        for (&(mut word), first) in bits.iter().zip((first..).step_by(GROUP)) {
            let (out, count) = (&mut out[at..at + GROUP], word.count_ones() as usize);
            // Eight at a time, whether or not there are so many, leaves few branches to guess.
            for out in out.as_chunks_mut::<8>().0 {
                for out in out {
                    *out = first.wrapping_add(word.trailing_zeros());
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
            }
            at += count;
        }
    });
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::{_mm512_cvtepu8_epi32, _mm512_maskz_compress_epi8};

    use exact::fearless_simd::prelude::*;
    use exact::fearless_simd::{u8x16, u8x64, u32x16};

    use super::GROUP;

    exact::fearless_simd::kernel!(
        pub(super) fn list(avx512: Avx512, bits: &[u64], first: u32, out: &mut [u32]) {
            let positions = u8x64::from_fn(avx512, |i| i as u8).into();
            let (mut at, mut first) = (0, u32x16::splat(avx512, first));
            for &word in bits {
                let set = u8x64::simd_from(avx512, _mm512_maskz_compress_epi8(word, positions));
                let (low, high) = (set.split().0.split(), set.split().1.split());
                let (out, count) = (out[at..at + GROUP].as_chunks_mut().0, word.count_ones());
                let mut store = |i: usize, set: u8x16<_>| {
                    let rows = u32x16::simd_from(avx512, _mm512_cvtepu8_epi32(set.into()));
                    (rows + first).store_array(&mut out[i]);
                };
                store(0, low.0);
                if count > 16 {
                    store(1, low.1);
                    store(2, high.0);
                    store(3, high.1);
                }
                (at, first) = (at + count as usize, first + GROUP as u32);
            }
        }
    );
}
