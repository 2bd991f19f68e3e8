//! Where each feature's bins are stored, and where its cells lie in a histogram.
//!
//! A histogram is a run of *slabs*, each filled by one sweep over one piece of storage. A slab is a
//! run of *panels*. A panel holds a few features side by side in *lanes*, bin by bin, so that one vector
//! covers the same bin of several features. Features of similar height share a panel.

use std::cmp::Reverse;
use std::ops::Range;

use crate::{BinRecords, CutError, Cuts, FeatureCuts, PerFeature};

/// A feature may be stored sparsely up to this density: a sparse entry costs about three dense ones.
pub(crate) const MAX_SPARSE_DENSITY: f32 = 0.125;
/// Sparse rows have a fixed cost per row, which fewer features than this do not repay.
const MIN_SPARSE_FEATURES: usize = 32;

/// How a slab's bins are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Storage {
    /// For each row, a 64-bit word per panel, with up to eight 8-bit bins.
    Bytes,
    /// For each row, a 64-bit word per panel, with up to four 16-bit bins.
    Words,
    /// For each row, the cells of the features that are not in their absent bin.
    Sparse,
}

impl Storage {
    fn lanes(self) -> usize {
        match self {
            Self::Bytes => 8,
            Self::Words | Self::Sparse => 4,
        }
    }
}

/// A feature's place in a panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lane {
    /// The feature's position in the schema.
    pub feature: usize,
    /// Its number of bins, the missing bin included.
    pub bins: usize,
    /// Whether its bins are categories, which have no order.
    pub categorical: bool,
    /// The bin of an entry that sparse data leaves out.
    pub absent_bin: u16,
}

/// Features side by side: bin `b` of lane `l` is cell `b * stride + l` of the panel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Panel {
    /// The panel's cells within its slab.
    pub cells: Range<usize>,
    /// The cells per bin, 4 or 8. Those without a lane, or above a lane's bins, stay zero.
    pub stride: usize,
    /// The features.
    pub lanes: Vec<Lane>,
}

/// The part of a histogram that one piece of storage fills.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slab {
    /// How the bins are stored.
    pub storage: Storage,
    /// The slab's cells within the histogram.
    pub cells: Range<usize>,
    /// Up to [`BinRecords::MAX_WIDTH`] panels, or any number for sparse rows.
    pub panels: Vec<Panel>,
}

impl Slab {
    /// The panels that lie within the slab's first `cells` cells.
    #[inline]
    pub fn panels_within(&self, cells: usize) -> &[Panel] {
        &self.panels[..self.panels.partition_point(|panel| panel.cells.end <= cells)]
    }
}

/// The address of a feature in a [`Layout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LanePosition {
    pub slab: usize,
    pub panel: usize,
    pub lane: usize,
}

/// The arrangement that follows from some [`Cuts`]; shards with equal cuts agree on it.
///
/// A feature that had one bin for all fitted rows can never be split on, and has no place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    slabs: Vec<Slab>,
    places: PerFeature<Option<LanePosition>>,
    bins: usize,
}

impl Layout {
    /// Arranges the features.
    ///
    /// # Errors
    /// If a histogram would have more cells than `u32` can number.
    pub fn new(cuts: &Cuts) -> Result<Self, CutError> {
        let places = cuts.features().map(None, |_, _| None);
        let mut layout = Self { slabs: Vec::new(), places, bins: 0 };
        for group in sorted_lanes(cuts).chunk_by(|a, b| a.0 == b.0) {
            let storage = group[0].0;
            for (i, lanes) in group.chunks(storage.lanes()).enumerate() {
                if i == 0 || (storage != Storage::Sparse && i % BinRecords::MAX_WIDTH == 0) {
                    let end = layout.cells();
                    layout.slabs.push(Slab { storage, cells: end..end, panels: Vec::new() });
                }
                layout.push_panel(lanes.iter().map(|&(_, lane)| lane).collect());
            }
        }
        match layout.cells() {
            cells if u32::try_from(cells).is_err() => Err(CutError::Cells { cells }),
            _ => Ok(layout),
        }
    }

    fn push_panel(&mut self, lanes: Vec<Lane>) {
        let index = self.slabs.len() - 1;
        let slab = &mut self.slabs[index];
        for (i, lane) in lanes.iter().enumerate() {
            *self.places.listed_mut(lane.feature).expect("it has cuts of its own") =
                Some(LanePosition { slab: index, panel: slab.panels.len(), lane: i });
        }
        self.bins += lanes.iter().map(|lane| lane.bins).sum::<usize>();
        let stride = lanes.len().next_multiple_of(4);
        let size = stride * lanes.iter().map(|lane| lane.bins).max().unwrap_or(0);
        slab.panels.push(Panel { cells: slab.cells.len()..slab.cells.len() + size, stride, lanes });
        slab.cells.end += size;
    }

    /// The slabs, in the order of their cells.
    pub fn slabs(&self) -> &[Slab] {
        &self.slabs
    }

    /// The number of cells in a histogram.
    pub fn cells(&self) -> usize {
        self.slabs.last().map_or(0, |slab| slab.cells.end)
    }

    /// The number of bins in all features that have a place. Unlike the cells, it does not depend on
    /// how they are stored.
    pub fn bins(&self) -> usize {
        self.bins
    }

    /// The number of features, with or without a place.
    pub fn features(&self) -> usize {
        self.places.len()
    }

    /// The features that have a place, rising.
    pub fn placed(&self) -> impl Iterator<Item = usize> {
        self.places.listed().filter_map(|(feature, place)| place.map(|_| feature))
    }

    /// A flag for each feature, which is set for those of `features` that have a place.
    pub fn flags(&self, features: impl IntoIterator<Item = usize>) -> PerFeature<bool> {
        let mut flags = self.places.map(false, |_, _| false);
        for feature in features.into_iter().filter(|&feature| self.place(feature).is_some()) {
            flags.listed_mut(feature).into_iter().for_each(|flag| *flag = true);
        }
        flags
    }

    /// A feature's lane, if it has a place.
    pub fn lane(&self, feature: usize) -> Option<&Lane> {
        let place = self.place(feature)?;
        Some(&self.slabs[place.slab].panels[place.panel].lanes[place.lane])
    }

    /// The histogram cell of each of a feature's bins, if it has a place.
    pub fn feature_cells(&self, feature: usize) -> Option<impl Iterator<Item = usize> + use<>> {
        let place = self.place(feature)?;
        let slab = &self.slabs[place.slab];
        let panel = &slab.panels[place.panel];
        let first = slab.cells.start + panel.cells.start + place.lane;
        Some((first..).step_by(panel.stride).take(panel.lanes[place.lane].bins))
    }

    pub(crate) fn place(&self, feature: usize) -> Option<LanePosition> {
        *self.places.get(feature)?
    }
}

/// The features that vary, by storage, then numbers before categories, then tallest first. Before
/// that, sparse ones go by density, so that those which small nodes can split on are at the front.
fn sorted_lanes(cuts: &Cuts) -> Vec<(Storage, Lane)> {
    let varying = || cuts.features().listed().filter(|(_, cuts)| cuts.varies);
    let thin = |cuts: &FeatureCuts| cuts.density <= MAX_SPARSE_DENSITY;
    let any_sparse = varying().filter(|(_, cuts)| thin(cuts)).count() >= MIN_SPARSE_FEATURES;
    let lane = |(feature, of): (usize, &FeatureCuts)| {
        let storage = match of.bins() {
            _ if any_sparse && thin(of) => Storage::Sparse,
            ..=256 => Storage::Bytes,
            _ => Storage::Words,
        };
        let (categorical, absent_bin) = (of.thresholds().is_none(), of.bin(cuts.absent().value()));
        (storage, Lane { feature, bins: of.bins(), categorical, absent_bin })
    };
    let mut lanes: Vec<_> = varying().map(lane).collect();
    lanes.sort_by_key(|(storage, lane)| {
        let density = cuts.features()[lane.feature].density;
        let octave = if *storage == Storage::Sparse { exact::exponent(density.into()) } else { 0 };
        (*storage, Reverse(octave), lane.categorical, Reverse(lane.bins))
    });
    lanes
}
