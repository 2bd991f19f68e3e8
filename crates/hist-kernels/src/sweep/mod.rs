//! Builds histograms: rows in blocks, slabs and large row ranges on separate threads.

mod dense;
mod joint;
mod plane;
mod sparse;

use exact::{SimdLevel, vectorised};
use ghist::{BinIndex, BinRecords, PerFeature, Slab, SlabBins, Storage};
use rayon::prelude::*;

use crate::cell::WidensTo;
use crate::rows::RowSpan;
use crate::{NodeHistogram, RowSet, RowValue, Scratch, Sums, merge, tasks};
use dense::PanelLanes;
pub(crate) use dense::RecordTable;
use plane::LaneSet;

/// A thread that would be idle gets a part of a node's rows if it has this many, and a quarter as many
/// as there are cells to merge.
const MIN_PART_ROWS: usize = 1 << 10;
/// Parts that are this many times larger cost next to nothing, and help threads finish together.
const CHEAP_PART: usize = 16;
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

    /// Saves time on the features whose flag is false. Their cells then mean nothing.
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
        let of = &self.index.layout().slabs()[slab];
        let last = match of.storage {
            Storage::Sparse => of.panels_within(out.len()).last(),
            _ => of.panels.last(),
        };
        assert_eq!(Some(out.len()), last.map(|panel| panel.cells.end), "room for whole panels");
        let source = Source { slab: of, bins: self.index.slab(slab), panels: self.plan(of) };
        if let Some(joint) = self.index.joint(slab) {
            let panels = joint::plan(joint, self.wanted);
            let [own, shared] = [&source.panels, &panels].map(|it| PanelLanes::additions(it));
            if joint::pays(joint, self.rows.len(), own.saturating_sub(shared)) {
                let source = Source { bins: SlabBins::Bytes(joint.records()), panels, ..source };
                let cells = joint.panels().last().map_or(0, |panel| panel.cells.end);
                return scratch.with(cells, |table| {
                    self.fill_in_parts(&source, self.parts(of, cells), scratch, table);
                    joint::take_margins(joint, table, out);
                });
            }
        }
        self.fill_in_parts(&source, self.parts(of, out.len()), scratch, out);
    }

    /// Into how many parts to cut the rows, if each has so many cells to merge.
    fn parts(&self, slab: &Slab, cells: usize) -> usize {
        let (rows, threads) = (self.rows.len(), rayon::current_num_threads());
        let peers =
            if slab.storage == Storage::Sparse { 1 } else { self.index.layout().slabs().len() };
        let share =
            |tasks: usize| (tasks * rows).div_ceil(peers * self.batch_rows.max(rows).max(1));
        let most = if threads == 1 { 1 } else { rows / MIN_PART_ROWS.max(cells / 4) };
        share(threads).min(most).max(share(threads * TASKS_PER_THREAD).min(most / CHEAP_PART))
    }

    fn fill_in_parts<S: Sums>(
        &self,
        source: &Source<'_>,
        parts: usize,
        scratch: &Scratch,
        out: &mut [S],
    ) {
        if parts <= 1 {
            return self.fill_in_blocks(source, scratch, out);
        }
        let mut back = *self;
        let front =
            Self { rows: back.rows.split_off(self.rows.len() / parts * (parts / 2)), ..*self };
        scratch.with(out.len(), |other| {
            tasks::join(&mut || front.fill_in_parts(source, parts / 2, scratch, out), &mut || {
                back.fill_in_parts(source, parts - parts / 2, scratch, other)
            });
            merge(self.level, out, other);
        });
    }

    /// Adds as many rows to some cells as they can take, flushes them into `out`, and repeats.
    fn fill_in_blocks<S: Sums>(&self, source: &Source<'_>, scratch: &Scratch, out: &mut [S]) {
        let (mut rows, mut total) = (self.rows, S::default());
        if V::Cell::<S>::CAPACITY == usize::MAX && source.stays_within(out.len()) {
            bytemuck::fill_zeroes(out);
            self.add_rows::<S>(source, rows, scratch, bytemuck::cast_slice_mut(out));
            return;
        }
        scratch.with(out.len() + plane::BYTE_CELLS, |cells: &mut [V::Cell<S>]| {
            for block in 0..rows.len().div_ceil(V::Cell::<S>::CAPACITY).max(1) {
                bytemuck::fill_zeroes(&mut cells[..out.len()]);
                let rows = rows.split_off(V::Cell::<S>::CAPACITY);
                total += self.add_rows::<S>(source, rows, scratch, cells);
                let pairs = out.iter_mut().zip(&*cells);
                match block {
                    0 => vectorised!(self.level, pairs.for_each(|(out, cell)| *out = cell.widen())),
                    _ => {
                        vectorised!(self.level, pairs.for_each(|(out, cell)| *out += cell.widen()))
                    }
                }
            }
        });
        if source.slab.storage == Storage::Sparse {
            vectorised!(self.level, sparse::fill_absent_bins(source.slab, total, out));
        }
    }

    /// Adds rows to `cells`, which include any spare ones that the source needs. For a sparse slab it
    /// returns the sum of their values.
    fn add_rows<S: Sums>(
        &self,
        source: &Source<'_>,
        rows: RowSpan<'_>,
        scratch: &Scratch,
        cells: &mut [V::Cell<S>],
    ) -> S {
        let Self { level, values, .. } = *self;
        match source.bins {
            SlabBins::Bytes(records) | SlabBins::Words(records) => {
                let panels = &source.panels[..records.width];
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
        PanelLanes::of_each(&slab.panels, |panel| {
            let wanted = |lane: usize| self.wanted.is_none_or(|all| all[panel.lanes[lane].feature]);
            let count = panel.lanes.len();
            let lanes = match slab.storage {
                Storage::Bytes => LaneSet::of_bytes(count, wanted),
                _ => LaneSet::Words((0..count).rposition(wanted).map_or(0, |last| last + 1)),
            };
            PanelLanes { lanes, first_cell: panel.cells.start }
        })
    }
}

/// The bins that are swept for a slab.
struct Source<'a> {
    slab: &'a Slab,
    bins: SlabBins<'a>,
    /// Unless the bins are sparse.
    panels: [PanelLanes; BinRecords::MAX_WIDTH],
}

impl Source<'_> {
    /// Whether the loops do without spare cells after so many.
    fn stays_within(&self, cells: usize) -> bool {
        match self.bins {
            SlabBins::Bytes(records) => {
                self.panels[records.width - 1].first_cell + plane::BYTE_CELLS <= cells
            }
            SlabBins::Words(_) => true,
            SlabBins::Sparse16(_) | SlabBins::Sparse32(_) => false,
        }
    }
}
