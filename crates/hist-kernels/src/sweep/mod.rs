//! Builds histograms: rows in blocks, slabs and large row ranges on separate threads.

mod dense;
mod plane;
mod sparse;

use exact::{SimdLevel, vectorised};
use ghist::{BinIndex, BinRecords, Panel, PerFeature, Slab, SlabBins, Storage};
use rayon::prelude::*;

use crate::cell::WidensTo;
use crate::rows::RowSpan;
use crate::{NodeHistogram, RowSet, RowValue, Scratch, Sums, merge};
use dense::PanelLanes;
pub(crate) use dense::RecordTable;
use plane::LaneSet;

/// A thread that would be idle gets a part of a node's rows if it has this many, and half as many as
/// there are cells to merge.
const MIN_PART_ROWS: usize = 1 << 11;
/// Parts that are this many times larger cost next to nothing, and help threads finish together.
const CHEAP_PART: usize = 8;
const TASKS_PER_THREAD: usize = 8;

/// One node's rows, ready to be summed into histograms.
///
/// All work runs in the current rayon pool, and no thread count or [`SimdLevel`] changes the sums.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a, V> {
    level: SimdLevel,
    index: &'a BinIndex,
    rows: RowSpan<'a>,
    values: &'a [V],
    wanted: Option<&'a PerFeature<bool>>,
    batch_rows: usize,
}

impl<'a, V: RowValue> Sweep<'a, V> {
    /// A sweep over the rows of all pieces in `rows`.
    ///
    /// # Panics
    /// If there is not one value for each row of `index`.
    pub fn new(
        level: SimdLevel,
        index: &'a BinIndex,
        rows: &'a [RowSet<'a>],
        values: &'a [V],
    ) -> Self {
        assert_eq!(values.len(), index.rows(), "one value per row");
        Self { level, index, rows: RowSpan::new(rows), values, wanted: None, batch_rows: 0 }
    }

    /// Saves time on the features whose flag is false. Each gets either its sums or zeros, in the
    /// same way for any rows.
    #[must_use]
    pub fn only(self, wanted: Option<&'a PerFeature<bool>>) -> Self {
        Self { wanted, ..self }
    }

    /// Says that sweeps over this many rows in all run at once, so that it takes only its share of the
    /// threads.
    #[must_use]
    pub fn among(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    /// The histogram of all features.
    ///
    /// # Panics
    /// If a row is out of range.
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
        let last = match slabs[slab].storage {
            Storage::Sparse => slabs[slab].panels_within(out.len()).last(),
            _ => slabs[slab].panels.last(),
        };
        assert_eq!(Some(out.len()), last.map(|panel| panel.cells.end), "room for whole panels");
        let (rows, threads) = (self.rows.len(), rayon::current_num_threads());
        let peers = if slabs[slab].storage == Storage::Sparse { 1 } else { slabs.len() };
        let share =
            |tasks: usize| (tasks * rows).div_ceil(peers * self.batch_rows.max(rows).max(1));
        let most = if threads == 1 { 1 } else { rows / MIN_PART_ROWS.max(out.len() / 2) };
        let parts = share(threads).min(most);
        let parts = parts.max(share(threads * TASKS_PER_THREAD).min(most / CHEAP_PART));
        self.fill_in_parts(slab, parts, scratch, out);
    }

    fn fill_in_parts<S: Sums>(&self, slab: usize, parts: usize, scratch: &Scratch, out: &mut [S]) {
        if parts <= 1 {
            let cells = out.len() + plane::BYTE_CELLS;
            return scratch.with(cells, |cells| self.fill_in_blocks(slab, scratch, cells, out));
        }
        let mut back = *self;
        let front =
            Self { rows: back.rows.split_off(self.rows.len() / parts * (parts / 2)), ..*self };
        scratch.with(out.len(), |other| {
            rayon::join(
                || front.fill_in_parts(slab, parts / 2, scratch, out),
                || back.fill_in_parts(slab, parts - parts / 2, scratch, other),
            );
            merge(self.level, out, other);
        });
    }

    /// Adds as many rows to `cells` as they can take, flushes them into `out`, and repeats.
    fn fill_in_blocks<S: Sums>(
        &self,
        slab: usize,
        scratch: &Scratch,
        cells: &mut [V::Cell<S>],
        out: &mut [S],
    ) {
        let (mut rows, mut total) = (self.rows, S::default());
        for block in 0..rows.len().div_ceil(V::Cell::<S>::CAPACITY).max(1) {
            bytemuck::fill_zeroes(&mut cells[..out.len()]);
            total +=
                self.add_rows::<S>(slab, rows.split_off(V::Cell::<S>::CAPACITY), scratch, cells);
            let pairs = out.iter_mut().zip(&*cells);
            match block {
                0 => vectorised!(self.level, pairs.for_each(|(out, cell)| *out = cell.widen())),
                _ => vectorised!(self.level, pairs.for_each(|(out, cell)| *out += cell.widen())),
            }
        }
        let of = &self.index.layout().slabs()[slab];
        if of.storage == Storage::Sparse {
            vectorised!(self.level, sparse::fill_absent_bins(of, total, out));
        }
    }

    /// Adds rows to a slab's cells, which a plane's worth of spare ones follow. For a sparse slab it
    /// returns the sum of their values.
    fn add_rows<S: Sums>(
        &self,
        slab: usize,
        rows: RowSpan<'_>,
        scratch: &Scratch,
        cells: &mut [V::Cell<S>],
    ) -> S {
        let Self { level, values, .. } = *self;
        match self.index.slab(slab) {
            SlabBins::Bytes(records) | SlabBins::Words(records) => {
                let panels = &self.plan(&self.index.layout().slabs()[slab])[..records.width];
                RecordTable { level, words: records.words, values, panels }
                    .add_rows(rows, scratch, cells);
                S::default()
            }
            SlabBins::Sparse16(of) => {
                sparse::add_rows(level, of, rows, values, scratch, cells).widen()
            }
            SlabBins::Sparse32(of) => {
                sparse::add_rows(level, of, rows, values, scratch, cells).widen()
            }
        }
    }

    /// The lanes to sum and the first cell of each of a dense slab's panels.
    fn plan(&self, slab: &Slab) -> [PanelLanes; BinRecords::MAX_WIDTH] {
        let lanes = |panel: &Panel| {
            let wanted = |lane: usize| self.wanted.is_none_or(|all| all[panel.lanes[lane].feature]);
            let count = panel.lanes.len();
            match slab.storage {
                Storage::Bytes => LaneSet::of_bytes(count, wanted),
                _ => LaneSet::Words((0..count).rposition(wanted).map_or(0, |last| last + 1)),
            }
        };
        std::array::from_fn(|i| match slab.panels.get(i) {
            Some(panel) => PanelLanes { lanes: lanes(panel), first_cell: panel.cells.start },
            None => PanelLanes { lanes: LaneSet::Bytes(0), first_cell: 0 },
        })
    }
}
