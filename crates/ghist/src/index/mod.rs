//! The bins of every row, stored twice: by row for histograms and by column for partitioning.

mod binning;
mod bundle;
mod dense;
mod joint;
mod locator;
mod paging;
mod sparse;

use std::sync::Arc;

use rayon::prelude::*;

pub use bundle::BundlePlane;
pub use dense::BinRecords;
use dense::{Bins, DenseStore};
pub use joint::{Digit, JointPanel, JointRecords};
pub use paging::{Access, Pager};
pub use sparse::SparseRows;
use sparse::{Entries, SparseStore};

use crate::cuts::check_width;
use crate::{CutError, Cuts, Features, Layout, Slab, Storage};

/// The bins that fill one slab of a histogram.
#[derive(Clone, Copy, Debug)]
pub enum SlabBins<'a> {
    /// Words with lane `l` in bits `8l..8l + 8`.
    Bytes(BinRecords<'a>),
    /// Words with lane `l` in bits `16l..16l + 16`.
    Words(BinRecords<'a>),
    /// Sparse rows of a slab with at most 65,536 cells.
    Sparse16(SparseRows<'a, u16>),
    /// Sparse rows of a larger slab.
    Sparse32(SparseRows<'a, u32>),
}

/// One feature's bins.
#[derive(Clone, Copy, Debug)]
pub enum ColumnBins<'a> {
    /// One bin per row, for a feature with at most 256.
    Bytes(&'a [u8]),
    /// One bin per row.
    Words(&'a [u16]),
    /// Only the rows that are not in the absent bin.
    Sparse {
        /// Those rows, ascending.
        rows: &'a [u32],
        /// Their bins.
        bins: &'a [u16],
        /// The bin of every other row.
        absent_bin: u16,
    },
}

impl ColumnBins<'_> {
    /// The bin of one row.
    ///
    /// # Panics
    /// If the row is out of range of a dense column.
    #[inline]
    pub fn bin(&self, row: u32) -> u16 {
        match *self {
            Self::Bytes(bins) => bins[row as usize].into(),
            Self::Words(bins) => bins[row as usize],
            Self::Sparse { rows, bins, absent_bin } => {
                rows.binary_search(&row).map_or(absent_bin, |entry| bins[entry])
            }
        }
    }
}

#[derive(Debug)]
enum Store {
    Dense(DenseStore),
    Sparse(SparseStore),
}

/// A table of bins, arranged by a [`Layout`].
#[derive(Debug)]
pub struct BinIndex {
    rows: usize,
    layout: Arc<Layout>,
    /// One per slab.
    stores: Vec<Store>,
}

impl BinIndex {
    /// Bins `features`, which need not be the rows that `cuts` were fitted to, in the current rayon
    /// pool. Dense and sparse input give the same index.
    ///
    /// # Errors
    /// If the widths differ, and as [`Layout::new`].
    pub fn new(features: &Features<'_>, cuts: &Cuts) -> Result<Self, CutError> {
        check_width(features, cuts.features().len())?;
        let layout = cuts.layout()?;
        let (mut columns, entries) = binning::bin_all(features, cuts, &layout);
        let mut column_of = |feature: usize| {
            columns.listed_mut(feature).and_then(Option::take).expect("it is stored densely")
        };
        let store = |slab: &Slab| match slab.storage {
            Storage::Sparse => Store::Sparse(SparseStore::new(slab, &entries)),
            _ => Store::Dense(DenseStore::new(slab, features.rows(), &mut column_of)),
        };
        let stores = layout.slabs().iter().map(store).collect();
        Ok(Self { rows: features.rows(), layout, stores })
    }

    /// A copy of the given rows, in that order, without binning them again.
    ///
    /// # Panics
    /// If a row is out of range.
    #[must_use]
    pub fn select(&self, rows: &[u32]) -> Self {
        let select = |(slab, store): (&Slab, &Store)| match store {
            Store::Dense(store) => Store::Dense(store.select(slab, rows)),
            Store::Sparse(store) => Store::Sparse(store.select(slab, rows)),
        };
        let stores = self.layout.slabs().par_iter().zip(&self.stores).map(select).collect();
        Self { rows: rows.len(), layout: Arc::clone(&self.layout), stores }
    }

    /// A copy under [`Cuts::widened`] and [`Cuts::retiring`], given one column of bins for each added feature.
    ///
    /// # Errors
    /// As [`Layout::new`].
    ///
    /// # Panics
    /// If the cuts were not widened from this index's, or a column does not hold a byte for each row.
    pub fn widened(&self, cuts: &Cuts, mut added: Vec<Vec<u8>>) -> Result<Self, CutError> {
        let (layout, width) = (cuts.layout()?, self.layout.features());
        assert!(added.iter().all(|bins| bins.len() == self.rows), "one bin per row");
        let mut column_of = |feature: usize| match feature.checked_sub(width) {
            Some(i) => Bins::Bytes(std::mem::take(&mut added[i])),
            None => match self.column(feature) {
                Some(ColumnBins::Bytes(bins)) => Bins::Bytes(bins.to_vec()),
                Some(ColumnBins::Words(bins)) => Bins::Words(bins.to_vec()),
                Some(ColumnBins::Sparse { rows, bins, absent_bin }) => {
                    let storage = layout.place(feature).map(|it| layout.slabs()[it.slab].storage);
                    let mut all = vec![absent_bin; self.rows];
                    rows.iter().zip(bins).for_each(|(&row, &bin)| all[row as usize] = bin);
                    match storage {
                        Some(Storage::Words) => Bins::Words(all),
                        _ => Bins::Bytes(all.into_iter().map(|bin| bin as u8).collect()),
                    }
                }
                None => panic!("a feature without a place gets none"),
            },
        };
        let store = |slab: &Slab| match (slab.storage, self.stores.last()) {
            (Storage::Sparse, Some(Store::Sparse(store))) => {
                let before = self.layout.slabs().last().map(|slab| &slab.panels);
                Store::Sparse(match before == Some(&slab.panels) {
                    true => store.clone(),
                    false => SparseStore::new(slab, &[Entries::of_columns(self, slab)]),
                })
            }
            _ => Store::Dense(DenseStore::new(slab, self.rows, &mut column_of)),
        };
        let stores = layout.slabs().iter().map(store).collect();
        Ok(Self { rows: self.rows, layout, stores })
    }

    /// Shows `pager` every buffer, as read if it holds the bins by row and those are `by_row`, or if it
    /// holds the column of a feature that is `wanted`.
    pub fn page(&mut self, by_row: bool, wanted: impl Fn(usize) -> bool, pager: &mut impl Pager) {
        let read_if = |needed: bool| if needed { Access::Read } else { Access::Unused };
        for (slab, store) in self.layout.slabs().iter().zip(&mut self.stores) {
            let mut lanes =
                slab.panels.iter().flat_map(|panel| &panel.lanes).map(|l| wanted(l.feature));
            match store {
                Store::Dense(store) => store.page(read_if(by_row), lanes.map(read_if), pager),
                Store::Sparse(store) => {
                    store.page(read_if(by_row), read_if(lanes.any(|it| it)), pager)
                }
            }
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The arrangement of the features.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The bins behind one of the layout's slabs. Each names a cell inside that slab.
    ///
    /// # Panics
    /// If there is no such slab.
    pub fn slab(&self, slab: usize) -> SlabBins<'_> {
        match &self.stores[slab] {
            Store::Dense(store) => match self.layout.slabs()[slab].storage {
                Storage::Bytes => SlabBins::Bytes(store.records()),
                _ => SlabBins::Words(store.records()),
            },
            Store::Sparse(store) => store.rows(),
        }
    }

    /// The same bins in fewer bytes, if the slab has many features with few values. It depends on these
    /// rows, and so differs between shards.
    ///
    /// # Panics
    /// If there is no such slab.
    pub fn joint(&self, slab: usize) -> Option<&JointRecords> {
        match &self.stores[slab] {
            Store::Dense(store) => store.joint.as_ref(),
            Store::Sparse(_) => None,
        }
    }

    /// A feature's bins, if it has a place in the layout.
    pub fn column(&self, feature: usize) -> Option<ColumnBins<'_>> {
        let place = self.layout.place(feature)?;
        Some(match &self.stores[place.slab] {
            Store::Dense(store) => store.column(place.panel, place.lane),
            Store::Sparse(store) => {
                store.column(place.panel, place.lane, self.layout.lane(feature)?.absent_bin)
            }
        })
    }
}
