//! The traversal of a plane: one word per row, one addition per lane.

use exact::{Level, vectorised};

use crate::Rows;
use crate::cell::Cell;

/// The cells that any word of 8-bit bins can reach. With this many, no index needs a check.
pub(super) const BYTE_CELLS: usize = 256 * 8;

/// Adds each row's value to its cell in each of `lanes` lanes of `BITS` bits.
pub(super) fn add_rows<const BITS: usize, V: Copy, S, C: Cell<V, S>>(
    level: Level,
    (words, lanes): (&[u64], usize),
    rows: Rows<'_>,
    values: &[V],
    cells: &mut [C],
) {
    macro_rules! unrolled {
        ($($lanes:literal)*) => {
            match lanes {
                $($lanes if const { $lanes * BITS <= 64 } => {
                    vectorised!(level, add_lanes::<BITS, $lanes, V, S, C>(words, rows, values, cells))
                })*
                _ => unreachable!("a word has room for every lane"),
            }
        };
    }
    unrolled!(1 2 3 4 5 6 7 8);
}

#[inline(always)]
fn add_lanes<const BITS: usize, const LANES: usize, V: Copy, S, C: Cell<V, S>>(
    words: &[u64],
    rows: Rows<'_>,
    values: &[V],
    cells: &mut [C],
) {
    let cells = if BITS == 8 { &mut cells[..BYTE_CELLS] } else { cells };
    let values = &values[..rows.len()];
    let stride = LANES.next_multiple_of(4);
    rows.visit(
        words,
        #[inline(always)]
        |position, word| {
            let value = values[position];
            for lane in 0..LANES {
                let bin = (word >> (lane * BITS)) as usize & ((1 << BITS) - 1);
                cells[bin * stride + lane].add_row(value);
            }
        },
    );
}
