//! Builds histograms: rows in blocks, slabs and large row ranges on separate threads.

mod plane;
mod sparse;

use bytemuck::Zeroable;
use exact::{Level, vectorised};
use ghist::{BinIndex, SlabBins, Storage};
use rayon::prelude::*;

use crate::cell::Cell;
use crate::{NodeHistogram, RowValue, Rows, Scratch, Sums, merge};

/// A part of a node's rows gets a thread only if it has this many, and several per cell to merge.
const MIN_PART_ROWS: usize = 1 << 14;
const MIN_PART_ROWS_PER_CELL: usize = 4;
/// Tasks per thread, so that uneven ones still finish together.
const TASKS_PER_THREAD: usize = 4;

/// One node's rows and their rounded values, ready to be summed into histograms.
///
/// All work runs in the current rayon pool, and no thread count or [`Level`] changes the sums.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a, V> {
    /// The instruction set.
    pub level: Level,
    /// The bins.
    pub index: &'a BinIndex,
    /// The node's rows.
    pub rows: Rows<'a>,
    /// One value per position in `rows`; see [`Rows::gather`].
    pub values: &'a [V],
}

impl<V: RowValue> Sweep<'_, V> {
    /// The histogram of all features.
    ///
    /// # Panics
    /// If a row is out of range, or there is not one value per row.
    pub fn histogram<S: Sums>(&self, scratch: &Scratch) -> NodeHistogram<S> {
        let mut histogram = NodeHistogram::new(self.index.layout());
        let slabs: Vec<_> = histogram.slabs_mut(self.index.layout()).enumerate().collect();
        slabs.into_par_iter().for_each(|(slab, out)| self.fill(slab, scratch, out));
        histogram
    }

    /// Overwrites `out` with one slab of the histogram, for callers that use it while it is in cache.
    /// For a sparse slab, `out` may end after any panel, and the rest costs little.
    ///
    /// # Panics
    /// As [`Sweep::histogram`], and if `out` does not end with a panel.
    pub fn fill<S: Sums>(&self, slab: usize, scratch: &Scratch, out: &mut [S]) {
        let slabs = self.index.layout().slabs();
        assert_eq!(self.values.len(), self.rows.len(), "one value per row");
        let last = slabs[slab].panels_within(out.len()).last();
        assert_eq!(Some(out.len()), last.map(|panel| panel.cells.end), "room for whole panels");
        let parts = match rayon::current_num_threads() {
            1 => 1,
            threads if slabs[slab].storage == Storage::Sparse => threads,
            threads => (threads * TASKS_PER_THREAD).div_ceil(slabs.len()),
        };
        let most = self.rows.len() / MIN_PART_ROWS.max(MIN_PART_ROWS_PER_CELL * out.len());
        self.fill_in_parts(slab, parts.min(most), scratch, out);
    }

    fn fill_in_parts<S: Sums>(&self, slab: usize, parts: usize, scratch: &Scratch, out: &mut [S]) {
        if parts <= 1 {
            let cells = out.len() + plane::BYTE_CELLS;
            return scratch.with(cells, |cells| self.fill_in_blocks(slab, cells, out));
        }
        let middle = self.rows.len() / parts * (parts / 2);
        let (front, back) = (self.part(0, middle), self.part(middle, self.rows.len() - middle));
        scratch.with(out.len(), |other| {
            rayon::join(
                || front.fill_in_parts(slab, parts / 2, scratch, out),
                || back.fill_in_parts(slab, parts - parts / 2, scratch, other),
            );
            merge(self.level, out, other);
        });
    }

    /// Adds as many rows to `cells` as they can take, flushes them into `out`, and repeats.
    fn fill_in_blocks<S: Sums>(&self, slab: usize, cells: &mut [V::Cell<S>], out: &mut [S]) {
        let (level, of) = (self.level, &self.index.layout().slabs()[slab]);
        let lanes = of.panels[0].lanes.len();
        let mut total = S::default();
        for first in (0..self.rows.len().max(1)).step_by(V::Cell::<S>::CAPACITY) {
            let Self { rows, values, .. } = self.part(first, V::Cell::<S>::CAPACITY);
            bytemuck::fill_zeroes(&mut cells[..out.len()]);
            match self.index.slab(slab) {
                SlabBins::Bytes(words) => {
                    plane::add_rows::<8, _, _, _>(level, (words, lanes), rows, values, cells);
                }
                SlabBins::Words(words) => {
                    plane::add_rows::<16, _, _, _>(level, (words, lanes), rows, values, cells);
                }
                SlabBins::Sparse16(of) => sparse::add_rows(level, of, rows, values, cells),
                SlabBins::Sparse32(of) => sparse::add_rows(level, of, rows, values, cells),
            }
            let pairs = out.iter_mut().zip(&*cells);
            if first == 0 {
                vectorised!(level, pairs.for_each(|(out, cell)| *out = cell.widen()));
            } else {
                vectorised!(level, pairs.for_each(|(out, cell)| *out += cell.widen()));
            }
            if of.storage == Storage::Sparse {
                let mut block = V::Cell::<S>::zeroed();
                values.iter().for_each(|&value| block.add_row(value));
                total += block.widen();
            }
        }
        if of.storage == Storage::Sparse {
            vectorised!(level, sparse::fill_absent_bins(of, total, out));
        }
    }

    /// Up to `len` rows from position `first` on.
    fn part(&self, first: usize, len: usize) -> Self {
        let rows = self.rows.part(first..first.saturating_add(len));
        Self { rows, values: &self.values[first..first + rows.len()], ..*self }
    }
}
