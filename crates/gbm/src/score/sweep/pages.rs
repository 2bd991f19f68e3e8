//! Looking leaves up with AVX-512's byte permutation, for 64 rows at once.

use std::arch::x86_64::*;

use exact::fearless_simd::prelude::*;
use exact::fearless_simd::{Level, f64x8, kernel, u8x64};

use super::leaves::Sums;
use super::rows::BYTES;

/// The leaves that one permutation chooses among.
pub(super) const PAGE: usize = 64;
/// Every row looks at every page, so with more it is quicker to load each row's leaf.
const MAX_PAGES: usize = 8;

/// The first byte of each of 64 leaves, then the second byte of each, and so on.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Page([[u8; PAGE]; 8]);

/// These leaves as pages. There are none if they would be too many, or this processor cannot use them.
pub(super) fn pages(values: &[f64]) -> impl Iterator<Item = Page> {
    let is_useful = values.len() <= MAX_PAGES * PAGE && Level::new().as_avx512().is_some();
    let page = |values: &[f64]| {
        let mut page = Page([[0; PAGE]; 8]);
        for (place, value) in values.iter().enumerate() {
            page.0.iter_mut().zip(value.to_le_bytes()).for_each(|(all, byte)| all[place] = byte);
        }
        page
    };
    values.chunks(PAGE).filter(move |_| is_useful).map(page)
}

/// Unpacking works within quarters of a vector. Rows that start in this order end up in their own.
const ORDER: [u8; BYTES] = {
    let (mut order, mut at) = ([0; BYTES], 0);
    while at < BYTES {
        order[at] = (at % 16 / 2 * 8 + at / 16 * 2 + at % 2) as u8;
        at += 1;
    }
    order
};

kernel!(
    /// Adds to the first `rows` sums. A row's leaf is at its place of the page with its number.
    pub(super) fn add(
        simd: Avx512,
        pages: &[Page],
        numbers: &[[u8; BYTES]],
        places: &[[u8; BYTES]],
        rows: usize,
        sums: &mut Sums,
    ) {
        let load = |bytes: &[u8; BYTES]| __m512i::from(u8x64::load_array_ref(simd, bytes));
        for ((numbers, places), sums) in numbers[..rows.div_ceil(BYTES)]
            .iter()
            .zip(places)
            .zip(sums.0.as_chunks_mut::<BYTES>().0)
        {
            let numbers = _mm512_permutexvar_epi8(load(&ORDER), load(numbers));
            let places = _mm512_permutexvar_epi8(load(&ORDER), load(places));
            let mut bytes = [_mm512_setzero_si512(); 8];
            for (number, page) in pages.iter().enumerate() {
                let here = _mm512_cmpeq_epi8_mask(numbers, _mm512_set1_epi8(number as i8));
                for (bytes, choices) in bytes.iter_mut().zip(&page.0) {
                    *bytes = _mm512_mask_permutexvar_epi8(*bytes, here, places, load(choices));
                }
            }
            let zip8 = |a, b| [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)];
            let zip16 = |a, b| [_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)];
            let zip32 = |a, b| [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)];
            let [a, b, c, d, e, f, g, h] = bytes;
            let (ab, cd, ef, gh) = (zip8(a, b), zip8(c, d), zip8(e, f), zip8(g, h));
            let sums = sums.as_chunks_mut::<8>().0;
            for half in 0..2 {
                let (low, high) = (zip16(ab[half], cd[half]), zip16(ef[half], gh[half]));
                for quarter in 0..2 {
                    for (eighth, leaves) in
                        zip32(low[quarter], high[quarter]).into_iter().enumerate()
                    {
                        let leaves: f64x8<_> = _mm512_castsi512_pd(leaves).simd_into(simd);
                        let sums = &mut sums[4 * half + 2 * quarter + eighth];
                        (f64x8::load_array_ref(simd, sums) + leaves).store_array(sums);
                    }
                }
            }
        }
    }
);
