//! Copies the rows that a mask selects, in order and without branching on each.

use exact::Level;
use hist_kernels::Rows;

/// For each byte of a mask, the positions of its set bits.
static POSITIONS: [[u8; 8]; 256] = {
    let (mut table, mut bits) = ([[0; 8]; 256], 0);
    while bits < 256 {
        let (mut position, mut found) = (0, 0);
        while position < 8 {
            table[bits][found] = position;
            found += bits >> position & 1;
            position += 1;
        }
        bits += 1;
    }
    table
};

/// Fills `left` with the rows whose bit is set and `right` with the others. Both have the exact size.
pub(super) fn divide(
    level: Level,
    rows: Rows<'_>,
    mask: &[u8],
    left: &mut [u32],
    right: &mut [u32],
) {
    for (flip, out) in [(0, left), (u8::MAX, right)] {
        // Eight places are written at a time while they fit, and the last few rows one by one.
        let (groups, written) = match (level, rows) {
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2(avx2), Rows::List(rows)) => avx2::compress(avx2, rows, mask, flip, out),
            _ => exact::vectorised!(level, compress(rows, mask, flip, out)),
        };
        let rest = mask.iter().enumerate().skip(groups).flat_map(|(group, bits)| {
            let positions =
                &POSITIONS[usize::from(bits ^ flip)][..(bits ^ flip).count_ones() as usize];
            positions.iter().map(move |&position| 8 * group + usize::from(position))
        });
        out[written..]
            .iter_mut()
            .zip(rest)
            .for_each(|(out, position)| *out = rows.get(position) as u32);
    }
}

/// Returns how many bytes of the mask it used, and how many rows it kept.
#[inline(always)]
fn compress(rows: Rows<'_>, mask: &[u8], flip: u8, out: &mut [u32]) -> (usize, usize) {
    let mut written = 0;
    for (group, bits) in mask[..rows.len() / 8].iter().enumerate() {
        let Some(out) = out[written..].first_chunk_mut::<8>() else { return (group, written) };
        for (out, &position) in out.iter_mut().zip(&POSITIONS[usize::from(bits ^ flip)]) {
            *out = rows.get(8 * group + usize::from(position)) as u32;
        }
        written += (bits ^ flip).count_ones() as usize;
    }
    (rows.len() / 8, written)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{_mm_cvtsi64_si128, _mm256_cvtepu8_epi32, _mm256_permutevar8x32_epi32};

    use super::POSITIONS;

    exact::fearless_simd::kernel!(
        /// The portable `compress`, with one permutation in place of eight loads.
        pub(super) fn compress(
            avx2: Avx2,
            rows: &[u32],
            mask: &[u8],
            flip: u8,
            out: &mut [u32],
        ) -> (usize, usize) {
            let _ = avx2;
            let mut written = 0;
            for (group, (&rows, bits)) in rows.as_chunks::<8>().0.iter().zip(mask).enumerate() {
                let Some(out) = out[written..].first_chunk_mut::<8>() else {
                    return (group, written);
                };
                let positions = i64::from_le_bytes(POSITIONS[usize::from(bits ^ flip)]);
                let positions = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(positions));
                *out = bytemuck::cast(_mm256_permutevar8x32_epi32(bytemuck::cast(rows), positions));
                written += (bits ^ flip).count_ones() as usize;
            }
            (rows.len() / 8, written)
        }
    );
}
