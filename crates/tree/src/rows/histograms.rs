//! Histograms on their way from the rows to the search.
//!
//! These types are not generic over the cells, so the kernels for all four are compiled once, here.

use exact::{SimdLevel, simd_level};
use ghist::{BinIndex, Layout, PerFeature};
use hist_kernels::{
    Counted, Narrow, NarrowCounted, RowSet, RowValue, Scratch, Sums, Sweep, Wide, merge,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::GrowError;
use crate::error::check_answer;

/// The [`Sums`] that a tree's histograms hold. The choice only affects speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant names its type")]
pub enum CellType {
    Narrow,
    NarrowCounted,
    Wide,
    Counted,
}

/// Evaluates `$body` with `$name` as the type that a [`CellType`] names.
macro_rules! with_cell_type {
    ($cell_type:expr, $name:ident => $body:expr) => {
        with_cell_type!($cell_type, $name => $body; Narrow NarrowCounted Wide Counted)
    };
    ($cell_type:expr, $name:ident => $body:expr; $($variant:ident)*) => {
        match $cell_type {
            $($crate::CellType::$variant => {
                type $name = hist_kernels::$variant;
                $body
            })*
        }
    };
}
pub(crate) use with_cell_type;

impl CellType {
    /// Whether the cells count rows.
    pub fn is_counted(self) -> bool {
        with_cell_type!(self, S => S::COUNTED)
    }

    /// The size of a cell.
    pub fn bytes(self) -> usize {
        with_cell_type!(self, S => size_of::<S>())
    }
}

/// The answer to [`TreeRows::histograms`](super::TreeRows::histograms).
///
/// Rows in memory are summed only when a slab is wanted, so that it is searched while it is in cache.
/// Any others give [`SummedHistograms`]. Collecting several answers gives their sum.
#[derive(Debug)]
pub struct Histograms<'a>(Vec<HistogramSource<'a>>);

#[derive(Debug)]
enum HistogramSource<'a> {
    Rows(NodeRows<'a>),
    Summed(SummedHistograms),
}

/// The rows in memory of the nodes of one request.
#[derive(Debug)]
pub(super) struct NodeRows<'a> {
    pub level: SimdLevel,
    pub index: &'a BinIndex,
    pub cell_type: CellType,
    pub coarse: &'a [Narrow],
    /// They replace the coarse values once the rows have been refined.
    pub fine: Option<&'a [Wide]>,
    pub features: Option<&'a PerFeature<bool>>,
    pub nodes: Vec<Vec<RowSet<'a>>>,
    /// The number of rows in all nodes.
    pub rows: usize,
}

/// Whole histograms, one after the other, each arranged by the [`Layout`]. This is the form in which
/// they leave a worker or a device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the other variants name their cells")]
pub enum SummedHistograms {
    /// Those of no rows, for any request.
    #[default]
    Empty,
    Narrow(Vec<Narrow>),
    NarrowCounted(Vec<NarrowCounted>),
    Wide(Vec<Wide>),
    Counted(Vec<Counted>),
}

/// The type and number of the cells in an answer.
#[derive(Clone, Copy, PartialEq)]
struct Extent {
    cell_type: CellType,
    cells: usize,
}

impl Histograms<'_> {
    /// Refuses an answer to another request.
    pub(crate) fn check(&self, cell_type: CellType, cells: usize) -> Result<(), GrowError> {
        let extent = |source: &HistogramSource<'_>| match source {
            HistogramSource::Rows(rows) => Some(rows.extent()),
            HistogramSource::Summed(summed) => summed.extent(),
        };
        let fits = self.0.iter().filter_map(extent).all(|it| it == Extent { cell_type, cells });
        check_answer(fits, "histograms")
    }

    /// Overwrites `out` with one slab of the node at `position` in the request. For a sparse slab, `out`
    /// may end after any panel.
    pub(crate) fn fill<S: Sums>(
        &self,
        layout: &Layout,
        position: usize,
        slab: usize,
        scratch: &Scratch,
        out: &mut [S],
    ) {
        let fill = |source: &HistogramSource<'_>, out: &mut [S]| match source {
            HistogramSource::Rows(rows) => rows.fill(position, slab, scratch, out),
            HistogramSource::Summed(SummedHistograms::Empty) => out.fill(S::default()),
            HistogramSource::Summed(summed) => {
                let first = position * layout.cells() + layout.slabs()[slab].cells.start;
                out.copy_from_slice(&summed.cells()[first..][..out.len()]);
            }
        };
        let Some((first, others)) = self.0.split_first() else { return out.fill(S::default()) };
        fill(first, out);
        for other in others {
            scratch.with(out.len(), |cells| {
                fill(other, cells);
                merge(simd_level(), out, cells);
            });
        }
    }
}

impl<'a> From<NodeRows<'a>> for Histograms<'a> {
    fn from(rows: NodeRows<'a>) -> Self {
        Self(vec![HistogramSource::Rows(rows)])
    }
}

impl From<SummedHistograms> for Histograms<'_> {
    fn from(summed: SummedHistograms) -> Self {
        Self(vec![HistogramSource::Summed(summed)])
    }
}

impl FromIterator<Self> for Histograms<'_> {
    fn from_iter<I: IntoIterator<Item = Self>>(shards: I) -> Self {
        Self(shards.into_iter().flat_map(|shard| shard.0).collect())
    }
}

impl NodeRows<'_> {
    fn extent(&self) -> Extent {
        Extent { cell_type: self.cell_type, cells: self.nodes.len() * self.index.layout().cells() }
    }

    fn sweep<'a, V: RowValue>(&'a self, position: usize, values: &'a [V]) -> Sweep<'a, V> {
        let sweep = Sweep::new(self.level, self.index, &self.nodes[position], values);
        sweep.only(self.features).among(self.rows)
    }

    fn fill<S: Sums>(&self, position: usize, slab: usize, scratch: &Scratch, out: &mut [S]) {
        // Narrow sums are never asked of refined rows, and so that sweep is not even compiled.
        if const { !S::NARROW }
            && let Some(fine) = self.fine
        {
            self.sweep(position, fine).fill(slab, scratch, out);
        } else {
            self.sweep(position, self.coarse).fill(slab, scratch, out);
        }
    }

    /// Adds each slab to `totals` while it is in cache.
    fn add_to<S: Sums>(&self, mut totals: &mut [S], scratch: &Scratch) {
        let mut tasks = Vec::new();
        for position in 0..self.nodes.len() {
            for (slab, of) in self.index.layout().slabs().iter().enumerate() {
                let totals = totals.split_off_mut(..of.cells.len()).expect("the extents are equal");
                tasks.push((position, slab, totals));
            }
        }
        tasks.into_par_iter().for_each(|(position, slab, totals)| {
            scratch.with(totals.len(), |cells| {
                self.fill(position, slab, scratch, cells);
                merge(self.level, totals, cells);
            });
        });
    }
}

impl SummedHistograms {
    /// Adds the histograms of more rows, in the current rayon pool.
    ///
    /// # Errors
    /// If they answer another request.
    pub fn add(&mut self, histograms: &Histograms<'_>, scratch: &Scratch) -> Result<(), GrowError> {
        for source in &histograms.0 {
            match source {
                HistogramSource::Summed(other) => self.merge(other)?,
                HistogramSource::Rows(rows) => {
                    self.take_on(rows.extent())?;
                    with_cell_type!(rows.cell_type, S => rows.add_to::<S>(self.cells_mut(), scratch));
                }
            }
        }
        Ok(())
    }

    /// Adds histograms that were summed elsewhere.
    ///
    /// # Errors
    /// If they answer another request.
    pub fn merge(&mut self, other: &Self) -> Result<(), GrowError> {
        let Some(extent) = other.extent() else { return Ok(()) };
        self.take_on(extent)?;
        with_cell_type!(extent.cell_type, S => merge::<S>(simd_level(), self.cells_mut(), other.cells()));
        Ok(())
    }

    /// Turns `Empty` into zeros of this extent, and refuses any other extent.
    fn take_on(&mut self, extent: Extent) -> Result<(), GrowError> {
        if let Some(own) = self.extent() {
            return check_answer(own == extent, "histograms");
        }
        *self = match extent.cell_type {
            CellType::Narrow => Self::Narrow(bytemuck::zeroed_vec(extent.cells)),
            CellType::NarrowCounted => Self::NarrowCounted(bytemuck::zeroed_vec(extent.cells)),
            CellType::Wide => Self::Wide(bytemuck::zeroed_vec(extent.cells)),
            CellType::Counted => Self::Counted(bytemuck::zeroed_vec(extent.cells)),
        };
        Ok(())
    }

    fn extent(&self) -> Option<Extent> {
        let (cell_type, cells) = match self {
            Self::Empty => return None,
            Self::Narrow(cells) => (CellType::Narrow, cells.len()),
            Self::NarrowCounted(cells) => (CellType::NarrowCounted, cells.len()),
            Self::Wide(cells) => (CellType::Wide, cells.len()),
            Self::Counted(cells) => (CellType::Counted, cells.len()),
        };
        Some(Extent { cell_type, cells })
    }

    /// `S` must be the cells' own type.
    fn cells<S: Sums>(&self) -> &[S] {
        match self {
            Self::Empty => &[],
            Self::Narrow(cells) => bytemuck::cast_slice(cells),
            Self::NarrowCounted(cells) => bytemuck::cast_slice(cells),
            Self::Wide(cells) => bytemuck::cast_slice(cells),
            Self::Counted(cells) => bytemuck::cast_slice(cells),
        }
    }

    fn cells_mut<S: Sums>(&mut self) -> &mut [S] {
        match self {
            Self::Empty => &mut [],
            Self::Narrow(cells) => bytemuck::cast_slice_mut(cells),
            Self::NarrowCounted(cells) => bytemuck::cast_slice_mut(cells),
            Self::Wide(cells) => bytemuck::cast_slice_mut(cells),
            Self::Counted(cells) => bytemuck::cast_slice_mut(cells),
        }
    }
}
