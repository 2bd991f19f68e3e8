//! The innermost loop: one word per row, one addition per lane.

use std::cell::Cell;

use exact::{SimdLevel, prefetch};

use crate::cell::Accumulator;

/// The cells that any word of 8-bit bins can reach. With this many, no index needs a check.
pub(super) const BYTE_CELLS: usize = 256 * 8;

/// One word out of each of some consecutive records, and their rows' values.
#[derive(Clone, Copy)]
pub(super) struct Plane<'a, V> {
    /// Row `i` has `words[i * width]`.
    pub words: &'a [u64],
    pub width: usize,
    pub values: &'a [V],
    /// Meanwhile, as many words as there are rows are fetched from this one on.
    pub ahead: usize,
}

/// The lanes of a plane that are summed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LaneSet {
    /// The first so many, of 8 or of 16 bits.
    Bytes(usize),
    Words(usize),
    /// The first `count` of these 8-bit lanes, in a panel of eight cells per bin.
    Some {
        lanes: [u8; 8],
        count: usize,
    },
}

/// Evaluates `$body` for a [`SimdLevel`], with the constant `$name` set to `$count`, unless that is 0.
macro_rules! unrolled {
    ($level:expr, $count:expr, [$($n:literal)*], $name:ident => $body:expr) => {
        match $count {
            0 => {}
            $($n => {
                const $name: usize = $n;
                exact::vectorised!($level, $body)
            })*
            _ => unreachable!("a word has room for every lane"),
        }
    };
}
pub(super) use unrolled;

/// Adds a row's value to its cell in each of the first `lanes` lanes, which should be a constant.
#[inline(always)]
pub(super) fn add_word<const BITS: usize, V: Copy, C: Accumulator<V>>(
    word: u64,
    lanes: usize,
    value: V,
    cells: &[Cell<C>],
) {
    for lane in 0..lanes {
        let bin = (word >> (lane * BITS)) as usize & ((1 << BITS) - 1);
        let cell = &cells[bin * if lanes > 4 { 8 } else { 4 } + lane];
        let mut sums = cell.get();
        sums.add_row(value);
        cell.set(sums);
    }
}

/// The cells from `first` on. For 8-bit bins they have a length that makes checks needless, and so
/// may overlap another panel's.
#[inline(always)]
pub(super) fn panel_cells<const BITS: usize, C>(cells: &[Cell<C>], first: usize) -> &[Cell<C>] {
    if BITS == 8 { &cells[first..][..BYTE_CELLS] } else { &cells[first..] }
}

impl<V: Copy> Plane<'_, V> {
    /// Adds each row's value to its cell in each lane.
    pub fn add_to<C: Accumulator<V>>(self, level: SimdLevel, lanes: LaneSet, cells: &mut [C]) {
        match lanes {
            LaneSet::Bytes(count) => {
                unrolled!(level, count, [1 2 3 4 5 6 7 8], N => self.add_first::<8, N, C>(cells));
            }
            LaneSet::Words(count) => {
                unrolled!(level, count, [1 2 3 4], N => self.add_first::<16, N, C>(cells));
            }
            LaneSet::Some { lanes, count } => {
                unrolled!(level, count, [1 2 3 4 5], N => self.add_some::<N, C>(lanes, cells));
            }
        }
    }

    #[inline(always)]
    fn add_first<const BITS: usize, const LANES: usize, C: Accumulator<V>>(self, cells: &mut [C]) {
        let cells = panel_cells::<BITS, C>(Cell::from_mut(cells).as_slice_of_cells(), 0);
        self.for_each(
            #[inline(always)]
            move |word, value| add_word::<BITS, V, C>(word, LANES, value, cells),
        );
    }

    #[inline(always)]
    fn add_some<const LANES: usize, C: Accumulator<V>>(self, lanes: [u8; 8], cells: &mut [C]) {
        let cells = &mut cells[..BYTE_CELLS];
        self.for_each(
            #[inline(always)]
            move |word, value| {
                for lane in lanes[..LANES].iter().map(|&lane| usize::from(lane % 8)) {
                    cells[usize::from((word >> (8 * lane)) as u8) * 8 + lane].add_row(value);
                }
            },
        );
    }

    /// Reads four rows before it stores for any. Many virtual machines turn off speculative store
    /// bypass, and a load then waits for the address of every earlier store.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(u64, V)) {
        let Self { words, width, values, mut ahead } = self;
        let (fours, rest) = values.as_chunks::<4>();
        let mut at = 0;
        for values in fours {
            let four = &words[at..][..=3 * width];
            let four = [four[0], four[width], four[2 * width], four[3 * width]];
            for i in 0..4 {
                visit(four[i], values[i]);
            }
            prefetch(words, ahead);
            (at, ahead) = (at + 4 * width, ahead + 4);
        }
        for (i, &value) in rest.iter().enumerate() {
            visit(words[at + i * width], value);
        }
    }
}

impl LaneSet {
    /// Above this many lanes, fixed shifts for all eight are as fast as variable ones for some.
    const MOST_PICKED: usize = 5;

    /// At least the `wanted` ones of `count` lanes of 8 bits.
    pub fn of_bytes(count: usize, wanted: impl Fn(usize) -> bool) -> Self {
        let (mut lanes, mut picked, mut end) = ([0; 8], 0, 0);
        for lane in (0..count).filter(|&lane| wanted(lane)) {
            (lanes[picked], picked, end) = (lane as u8, picked + 1, lane + 1);
        }
        match picked {
            0 => Self::Bytes(0),
            _ if count <= 4 => Self::Bytes(end),
            ..=Self::MOST_PICKED if picked < count => Self::Some { lanes, count: picked },
            // Up to four lanes would imply a panel of four cells per bin.
            _ => Self::Bytes(end.max(5)),
        }
    }
}
