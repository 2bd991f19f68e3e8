//! The traversal of records.
//!
//! One panel's cells fill the first-level cache, so over consecutive rows the panels take turns, a
//! chunk at a time. Scattered rows wait for memory more than for that cache, and do all panels at once.
//! With wide values, or if only some lanes are wanted, they are copied together and then go as
//! consecutive rows do.

use std::cell::Cell;

use exact::Level;

use super::plane::{Lanes, Plane, add_word, panel_cells, unrolled};
use crate::cell::Accumulator;
use crate::prefetch::prefetch;
use crate::rows::Stretch;
use crate::{Rows, Scratch};

/// Enough rows to repay fetching each panel's cells, while they stay in the second-level cache.
const CHUNK_ROWS: usize = 1024;
/// How many listed rows ahead to fetch: about as many as can be on their way at once.
const ROWS_AHEAD: usize = 16;

/// Records, their rows' values, and what to sum from them.
#[derive(Clone, Copy)]
pub struct Table<'a, V> {
    pub level: Level,
    pub words: &'a [u64],
    pub values: &'a [V],
    /// For each word of a record, its lanes and its first cell.
    pub(super) panels: &'a [(Lanes, usize)],
}

/// Evaluates `$body` with the constant `$name` set to the words in a table's records.
macro_rules! by_width {
    ($table:expr, $name:ident => $body:expr) => {
        by_width!($table, $name => $body; 1 2 3 4)
    };
    ($table:expr, $name:ident => $body:expr; $($width:literal)*) => {
        match $table.panels.len() {
            $($width => {
                const $name: usize = $width;
                $body
            })*
            _ => unreachable!("a record has one to four words"),
        }
    };
}

impl<V: bytemuck::Pod> Table<'_, V> {
    pub(super) fn add_rows<C: Accumulator<V>>(
        self,
        rows: Stretch<'_>,
        scratch: &Scratch,
        out: &mut [C],
    ) {
        if !C::add_at_once(self, rows, out) {
            by_width!(self, W => self.add_gathered::<W, C>(rows, scratch, out));
        }
        for piece in rows.pieces() {
            if let Rows::Run { first, len } = piece {
                let words = &self.words[first * self.panels.len()..];
                self.add_run(words, &self.values[first..first + len], out);
            }
        }
    }

    /// Sums the listed rows among `rows` a whole record at a time, if there is a loop for these lanes.
    pub(crate) fn add_at_once<C: Accumulator<V>>(self, rows: Stretch<'_>, out: &mut [C]) -> bool {
        let (&(last, _), others) = self.panels.split_last().expect("a slab has a panel");
        match last {
            Lanes::Bytes(last @ 1..) if others.iter().all(|other| other.0 == Lanes::Bytes(8)) => {
                by_width!(self, W => unrolled!(self.level, last, [1 2 3 4 5 6 7 8], N => {
                    self.add_records::<8, W, N, C>(rows, out)
                }));
            }
            Lanes::Words(last) if others.is_empty() => {
                unrolled!(self.level, last, [1 2 3 4], N => self.add_records::<16, 1, N, C>(rows, out));
            }
            _ => return false,
        }
        true
    }

    /// Calls `visit` with each listed row's record and value.
    #[inline(always)]
    fn for_each<const W: usize>(self, rows: Stretch<'_>, mut visit: impl FnMut([u64; W], V)) {
        let records = self.words.as_chunks::<W>().0;
        let values = &self.values[..records.len()];
        let list = |piece| if let Rows::List(rows) = piece { Some(rows) } else { None };
        let mut lists = rows.pieces().filter_map(list).peekable();
        while let Some(rows) = lists.next() {
            // The last rows look ahead into the next list, as far as that reaches.
            let next = lists.peek().copied().unwrap_or_default();
            let (early, late) = rows.split_at(rows.len().saturating_sub(ROWS_AHEAD));
            let for_late = if next.len() >= late.len() { next } else { late };
            for (rows, ahead) in [(early, &rows[late.len()..]), (late, for_late)] {
                for (&row, &ahead) in rows.iter().zip(ahead) {
                    prefetch(records, ahead as usize);
                    prefetch(values, ahead as usize);
                    visit(records[row as usize], values[row as usize]);
                }
            }
        }
    }

    /// For full panels and then one of `LAST` lanes.
    #[inline(always)]
    fn add_records<const BITS: usize, const W: usize, const LAST: usize, C: Accumulator<V>>(
        self,
        rows: Stretch<'_>,
        out: &mut [C],
    ) {
        let out = Cell::from_mut(out).as_slice_of_cells();
        let mut panels = [out; W];
        for (cells, &(_, first)) in panels.iter_mut().zip(&self.panels[..W]) {
            *cells = panel_cells::<BITS, C>(out, first);
        }
        self.for_each::<W>(
            rows,
            #[inline(always)]
            move |record, value| {
                macro_rules! add {
                    ($($i:literal)*) => {$(if $i < W {
                        let lanes = if $i + 1 == W { LAST } else { 64 / BITS };
                        add_word::<BITS, V, C>(record[$i % W], lanes, value, panels[$i % W]);
                    })*};
                }
                add!(0 1 2 3);
            },
        );
    }

    fn add_gathered<const W: usize, C: Accumulator<V>>(
        self,
        rows: Stretch<'_>,
        scratch: &Scratch,
        out: &mut [C],
    ) {
        let value_words = size_of::<V>().div_ceil(size_of::<u64>());
        scratch.with(CHUNK_ROWS * (W + value_words), |buffer: &mut [u64]| {
            let (words, values) = buffer.split_at_mut(CHUNK_ROWS * W);
            let (records, values) = (words.as_chunks_mut().0, bytemuck::cast_slice_mut(values));
            let mut rows = rows;
            while rows.len() > 0 {
                let mut len = 0;
                self.for_each::<W>(rows.split_off(CHUNK_ROWS), |record, value| {
                    (records[len], values[len], len) = (record, value, len + 1);
                });
                self.add_run(records.as_flattened(), &values[..len], out);
            }
        });
    }

    /// Sums consecutive records.
    #[inline(never)]
    fn add_run<C: Accumulator<V>>(self, words: &[u64], values: &[V], out: &mut [C]) {
        let (width, is_long) = (self.panels.len(), values.len() > CHUNK_ROWS);
        for (chunk, values) in values.chunks(CHUNK_ROWS).enumerate() {
            for (panel, &(lanes, first_cell)) in self.panels.iter().enumerate() {
                let words = &words[chunk * CHUNK_ROWS * width + panel..];
                // Each panel fetches its share of the next chunk.
                let ahead = if is_long { (width + panel) * CHUNK_ROWS } else { 0 };
                Plane { words, width, values, ahead }.add_to(
                    self.level,
                    lanes,
                    &mut out[first_cell..],
                );
            }
        }
    }
}
