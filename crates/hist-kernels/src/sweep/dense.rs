//! The traversal of records. Every loop in this file computes
//!
//! ```text
//! for row in rows:
//!     for panel, word in the row's record:        one to four words
//!         for lane, bin in word:                  up to eight bins
//!             cells[panel][bin][lane] += values[row]
//! ```
//!
//! They differ in the order, which follows what the work waits for:
//!
//! | Rows | They wait for | So |
//! |---|---|---|
//! | consecutive | the first-level cache, which one panel's cells fill | `add_run` lets the panels take turns on a chunk of rows |
//! | listed | memory | `add_at_once` keeps the order above, and fetches rows ahead |
//! | listed, with wide values or only some lanes wanted | both | `add_gathered` copies a chunk of them together, for `add_run` |
//!
//! The macros turn the numbers of words and lanes into constants, so that the two inner loops unroll.

use std::cell::Cell;

use exact::{SimdLevel, prefetch};
use ghist::BinRecords;

use super::plane::{LaneSet, Plane, add_word, panel_cells, unrolled};
use crate::cell::Accumulator;
use crate::rows::RowSpan;
use crate::{RowSet, Scratch};

/// Enough rows to repay fetching each panel's cells, while they stay in the second-level cache.
const CHUNK_ROWS: usize = 1024;
/// How many listed rows ahead to fetch: about as many as can be on their way at once.
const ROWS_AHEAD: usize = 32;

/// Records, their rows' values, and what to sum from them.
#[derive(Clone, Copy)]
pub struct RecordTable<'a, V> {
    pub level: SimdLevel,
    pub words: &'a [u64],
    pub values: &'a [V],
    /// One per word of a record.
    pub(super) panels: &'a [PanelLanes],
}

/// The lanes to sum from one word of each record, and where their panel starts.
#[derive(Clone, Copy)]
pub(super) struct PanelLanes {
    pub lanes: LaneSet,
    pub first_cell: usize,
}

impl PanelLanes {
    /// One for each panel, and then empty ones.
    pub fn of_each<P>(panels: &[P], of: impl Fn(&P) -> Self) -> [Self; BinRecords::MAX_WIDTH] {
        let empty = Self { lanes: LaneSet::Bytes(0), first_cell: 0 };
        std::array::from_fn(|i| panels.get(i).map_or(empty, &of))
    }

    /// The additions for each row.
    pub fn additions(panels: &[Self]) -> usize {
        let count = |panel: &Self| match panel.lanes {
            LaneSet::Bytes(count) | LaneSet::Words(count) | LaneSet::Some { count, .. } => count,
        };
        panels.iter().map(count).sum()
    }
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

impl<V: bytemuck::Pod> RecordTable<'_, V> {
    /// Sums the listed rows, and then the consecutive ones.
    pub(super) fn add_rows<C: Accumulator<V>>(
        self,
        rows: RowSpan<'_>,
        scratch: &Scratch,
        out: &mut [C],
    ) {
        if !C::add_at_once(self, rows, out) {
            by_width!(self, W => self.add_gathered::<W, C>(rows, scratch, out));
        }
        for piece in rows.pieces() {
            if let RowSet::Run { first, len } = piece {
                let words = &self.words[first * self.panels.len()..];
                self.add_run(words, &self.values[first..first + len], out);
            }
        }
    }

    /// Sums the listed rows among `rows` a whole record at a time, if there is a loop for these lanes.
    pub(crate) fn add_at_once<C: Accumulator<V>>(self, rows: RowSpan<'_>, out: &mut [C]) -> bool {
        let (last, others) = self.panels.split_last().expect("a slab has a panel");
        match last.lanes {
            LaneSet::Bytes(last @ 1..)
                if others.iter().all(|other| other.lanes == LaneSet::Bytes(8)) =>
            {
                by_width!(self, W => unrolled!(self.level, last, [1 2 3 4 5 6 7 8], N => {
                    self.add_records::<8, W, N, C>(rows, out)
                }));
            }
            LaneSet::Words(last) if others.is_empty() => {
                unrolled!(self.level, last, [1 2 3 4], N => self.add_records::<16, 1, N, C>(rows, out));
            }
            _ => return false,
        }
        true
    }

    /// Calls `visit` with each listed row's record and value.
    #[inline(always)]
    fn for_each<const W: usize>(self, rows: RowSpan<'_>, mut visit: impl FnMut([u64; W], V)) {
        let records = self.words.as_chunks::<W>().0;
        let values = &self.values[..records.len()];
        let list = |piece| if let RowSet::List(rows) = piece { Some(rows) } else { None };
        let mut lists = rows.pieces().filter_map(list).peekable();
        while let Some(rows) = lists.next() {
            // The last rows look ahead into the next list, as far as that reaches.
            let next = lists.peek().copied().unwrap_or_default();
            let (early, late) = rows.split_at(rows.len().saturating_sub(ROWS_AHEAD));
            let for_late = if next.len() >= late.len() { next } else { late };
            for (rows, ahead) in [(early, &rows[late.len()..]), (late, for_late)] {
                for (&row, &ahead) in rows.iter().zip(ahead) {
                    prefetch(records, ahead as usize);
                    if !W.is_power_of_two() {
                        // Such a record may end in the next cache line.
                        prefetch(self.words, ahead as usize * W + W - 1);
                    }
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
        rows: RowSpan<'_>,
        out: &mut [C],
    ) {
        let out = Cell::from_mut(out).as_slice_of_cells();
        let mut panels = [out; W];
        for (cells, panel) in panels.iter_mut().zip(&self.panels[..W]) {
            *cells = panel_cells::<BITS, C>(out, panel.first_cell);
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

    /// Sums the listed rows among `rows` by copying them together, a chunk at a time.
    fn add_gathered<const W: usize, C: Accumulator<V>>(
        self,
        rows: RowSpan<'_>,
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
            for (panel, &PanelLanes { lanes, first_cell }) in self.panels.iter().enumerate() {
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
