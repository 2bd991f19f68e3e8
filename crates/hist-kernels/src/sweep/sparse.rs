//! The traversal of sparse rows, whose time follows the stored entries.

use exact::{SimdLevel, prefetch, vectorised};
use ghist::{Slab, SparseRows};

use super::dense::{PanelLanes, RecordTable};
use super::plane::{self, LaneSet};
use crate::cell::Accumulator;
use crate::rows::{RowSpan, read_ahead};
use crate::{RowSet, Scratch, Sums};

/// How many rows ahead to fetch: about the latency of memory.
const ROWS_AHEAD: usize = 16;
/// Entries beyond the wanted cells are added to this many spare ones, which takes no branch and keeps
/// them in cache.
const SPARE_CELLS: usize = 64;

/// Adds each row's value to the cells that it stores, and returns the sum of the values. `cells` are
/// the slab's first, zeroed, and then room for a plane's.
pub(super) fn add_rows<T: Copy + Into<u32>, V: bytemuck::Pod, C: Accumulator<V>>(
    level: SimdLevel,
    stored: SparseRows<'_, T>,
    rows: RowSpan<'_>,
    values: &[V],
    scratch: &Scratch,
    cells: &mut [C],
) -> C {
    let (wanted, mut total) = (cells.len() - plane::BYTE_CELLS, C::zeroed());
    bytemuck::fill_zeroes(&mut cells[wanted..][..SPARE_CELLS]);
    for piece in rows.pieces() {
        piece.for_each(|_, row| total.add_row(values[row]));
        if !stored.cells.is_empty() {
            let cells = &mut cells[..wanted + SPARE_CELLS];
            vectorised!(level, add_entries(stored, piece, values, cells));
        }
    }
    let (cells, by_byte) = cells.split_at_mut(wanted);
    for bundles in stored.bundles {
        let lanes = bundles.cells.len();
        bytemuck::fill_zeroes(by_byte);
        let panels = &[PanelLanes { lanes: LaneSet::Bytes(lanes), first_cell: 0 }];
        RecordTable { level, words: &bundles.words, values, panels }
            .add_rows(rows, scratch, by_byte);
        for (lane, targets) in bundles.cells.iter().enumerate() {
            let sums = by_byte[lane..].iter().step_by(lanes.next_multiple_of(4)).skip(1);
            for (&cell, &sum) in
                targets.iter().zip(sums).filter(|(cell, _)| (**cell as usize) < wanted)
            {
                cells[cell as usize] = sum;
            }
        }
    }
    total
}

#[inline(always)]
fn add_entries<T: Copy + Into<u32>, V: Copy, C: Accumulator<V>>(
    stored: SparseRows<'_, T>,
    rows: RowSet<'_>,
    values: &[V],
    cells: &mut [C],
) {
    let wanted = cells.len() - SPARE_CELLS;
    let place = |cell: T| (cell.into() as usize).min(wanted + cell.into() as usize % SPARE_CELLS);
    for i in 0..rows.len() {
        // The offsets are fetched first, and half as far ahead the entries that they point to.
        if i + ROWS_AHEAD < rows.len() {
            prefetch(stored.offsets, rows.get(i + ROWS_AHEAD));
            prefetch(values, rows.get(i + ROWS_AHEAD));
            prefetch(stored.cells, stored.offsets[rows.get(i + ROWS_AHEAD / 2)]);
        }
        let row = rows.get(i);
        let entries = &stored.cells[stored.offsets[row]..stored.offsets[row + 1]];
        let value = values[row];
        read_ahead(entries, place, |_, cell| cells[cell].add_row(value));
    }
}

/// Gives each feature's absent bin what its other bins leave of the total.
#[inline(always)]
pub(super) fn fill_absent_bins<S: Sums>(slab: &Slab, total: S, cells: &mut [S]) {
    for panel in slab.panels_within(cells.len()) {
        let (bins, _) = cells[panel.cells.clone()].as_chunks_mut::<4>();
        let mut rest = [total; 4];
        for bin in bins.iter() {
            (0..4).for_each(|lane| rest[lane] -= bin[lane]);
        }
        for ((i, lane), rest) in panel.lanes.iter().enumerate().zip(rest) {
            bins[usize::from(lane.absent_bin)][i] = rest;
        }
    }
}
