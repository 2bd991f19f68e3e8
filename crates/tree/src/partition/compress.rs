//! Moves flagged rows to the front, in order and without branching on each.

use exact::SimdLevel;

/// Puts the rows whose flag is 1 before those whose flag is 0, and returns their number. `spare` has
/// room for the rows.
#[inline(never)]
pub(super) fn divide(level: SimdLevel, rows: &mut [u32], flags: &[u8], spare: &mut [u32]) -> usize {
    let (done, mut flagged) = match level {
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx2(avx2) | SimdLevel::Avx512(avx2, _) => {
            avx2::divide_groups(avx2, rows, flags, spare)
        }
        _ => (0, 0),
    };
    for (position, &flag) in flags.iter().enumerate().skip(done) {
        let row = rows[position];
        (rows[flagged], spare[position - flagged]) = (row, row);
        flagged += usize::from(flag);
    }
    let others = &mut rows[flagged..];
    others.copy_from_slice(&spare[..others.len()]);
    flagged
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256i, _mm256_movemask_epi8, _mm256_permutevar8x32_epi32, _mm256_slli_epi16,
    };

    /// The rows that one vector holds.
    const GROUP: usize = 8;

    /// For each byte, the positions of its set bits.
    #[repr(align(32))]
    struct Positions([[u32; GROUP]; 256]);

    static POSITIONS: Positions = {
        let (mut table, mut bits) = ([[0; GROUP]; 256], 0);
        while bits < 256 {
            let (mut position, mut found) = (0, 0);
            while position < GROUP as u32 {
                table[bits][found] = position;
                found += bits >> position & 1;
                position += 1;
            }
            bits += 1;
        }
        Positions(table)
    };

    exact::fearless_simd::kernel!(
        /// The loop of `divide` for four groups at a time. Returns how many rows it did, and how many were flagged.
        pub(super) fn divide_groups(
            avx2: Avx2,
            rows: &mut [u32],
            flags: &[u8],
            spare: &mut [u32],
        ) -> (usize, usize) {
            let _ = avx2;
            let (mut done, mut flagged) = (0, 0);
            for &flags in flags.as_chunks::<32>().0 {
                let mask = _mm256_movemask_epi8(_mm256_slli_epi16::<7>(bytemuck::cast(flags)));
                let groups: [__m256i; 4] =
                    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&rows[done..done + 32]));
                // The stores overrun with leftovers, but never onto a row that is yet to be read.
                let (fronts, backs) =
                    (&mut rows[flagged..][..32], &mut spare[done - flagged..][..32]);
                let mut front = 0;
                for (i, bits) in mask.to_le_bytes().into_iter().enumerate() {
                    for (bits, out) in
                        [(bits, &mut fronts[front..]), (!bits, &mut backs[GROUP * i - front..])]
                    {
                        let positions = bytemuck::cast(POSITIONS.0[usize::from(bits)]);
                        let picked = _mm256_permutevar8x32_epi32(groups[i], positions);
                        out[..GROUP].copy_from_slice(&bytemuck::cast::<_, [u32; GROUP]>(picked));
                    }
                    front += bits.count_ones() as usize;
                }
                (done, flagged) = (done + 32, flagged + front);
            }
            (done, flagged)
        }
    );
}
