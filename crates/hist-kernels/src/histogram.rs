//! Finished histograms. Their sums are whole numbers, so merging and subtracting lose nothing.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use exact::{SimdLevel, vectorised};
use ghist::{BinIndex, Layout};
use serde::{Deserialize, Serialize};

use crate::rows::read_ahead;
use crate::{AlignedBuffer, Grid, RowSet, Scratch, Sums, Sweep, Wide};

/// Adds `other` to `cells`, cell by cell.
///
/// # Panics
/// If the lengths differ.
pub fn merge<S: Sums>(level: SimdLevel, cells: &mut [S], other: &[S]) {
    assert_eq!(cells.len(), other.len(), "histograms of one shape");
    vectorised!(level, cells.iter_mut().zip(other).for_each(|(cell, &other)| *cell += other));
}

/// Takes `other` from `cells`, cell by cell: a parent less one child is the other child.
///
/// # Panics
/// If the lengths differ.
pub fn subtract<S: Sums>(level: SimdLevel, cells: &mut [S], other: &[S]) {
    assert_eq!(cells.len(), other.len(), "histograms of one shape");
    vectorised!(level, cells.iter_mut().zip(other).for_each(|(cell, &other)| *cell -= other));
}

/// The sum of `cells`.
pub fn total<S: Sums>(level: SimdLevel, cells: &[S]) -> S {
    let (groups, rest) = cells.as_chunks::<8>();
    let mut partial = [S::default(); 8];
    vectorised!(level, {
        for group in groups {
            (0..8).for_each(|i| partial[i] += group[i]);
        }
    });
    partial.iter().chain(rest).fold(S::default(), |sum, &cell| sum + cell)
}

/// The sums per bin of one feature, in grid units. It is a slice of them, for [`merge`],
/// [`subtract`] and [`total`].
///
/// ```
/// use hist_kernels::{FeatureHistogram, Grid, Wide, simd_level};
///
/// let (bins, grads, hessians) = ([1u8, 0, 1], [0.5, -2.0, 0.25], [1.0; 3]);
/// let grid = Grid::fine(simd_level(), &grads, &hessians)?;
/// let mut histogram = FeatureHistogram::<Wide>::new(2);
/// histogram.add_rows(simd_level(), grid, &bins, &grads, &hessians);
/// assert_eq!(grid.real(histogram[1]), Wide { grad: 0.75, hess: 2.0 });
/// # Ok::<(), hist_kernels::NotFinite>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureHistogram<S>(Vec<S>);

impl<S: Sums> FeatureHistogram<S> {
    /// An empty histogram.
    pub fn new(bins: usize) -> Self {
        Self(vec![S::default(); bins])
    }

    /// Rounds each row to `grid` and adds it to its bin.
    ///
    /// # Panics
    /// If a bin is out of range, the lengths differ, or the values are not finite or too large for `grid`.
    pub fn add_rows<B: Copy + Into<u32>>(
        &mut self,
        level: SimdLevel,
        grid: Grid,
        bins: &[B],
        grads: &[f64],
        hessians: &[f64],
    ) {
        const BLOCK: usize = 256;
        assert!(grads.len() == bins.len() && hessians.len() == bins.len(), "one value per row");
        grid.assert_holds::<S>(level, grads, hessians);
        let mut rounded = [Wide::default(); BLOCK];
        // Rows take turns on copies of the bins, so that a run of one bin does not wait on itself.
        let shift = if 16 * self.len() <= bins.len() { 2 } else { 0 };
        let mut copies = vec![S::default(); if shift == 0 { 0 } else { self.len() << shift }];
        let cells = if shift == 0 { &mut self.0[..] } else { &mut copies[..] };
        let values = grads.chunks(BLOCK).zip(hessians.chunks(BLOCK));
        for (bins, (grads, hessians)) in bins.chunks(BLOCK).zip(values) {
            grid.round_wide(level, grads, hessians, &mut rounded[..bins.len()]);
            vectorised!(level, {
                let (cells, rounded, shift) = (&mut *cells, &rounded[..bins.len()], shift);
                read_ahead(
                    bins,
                    move |bin| (bin.into() as usize) << shift,
                    move |i, first| cells[first + (i & ((1 << shift) - 1))].add_row(rounded[i]),
                );
            });
        }
        for (cell, copies) in self.iter_mut().zip(copies.chunks(1 << shift)) {
            copies.iter().for_each(|&copy| *cell += copy);
        }
    }
}

/// The sums of every feature over one node's rows, in grid units and arranged by a [`Layout`]. It is
/// a slice of them, for [`merge`] and [`subtract`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeHistogram<S> {
    buffer: AlignedBuffer,
    len: usize,
    cell: PhantomData<S>,
}

impl<S: Sums> NodeHistogram<S> {
    /// An empty histogram.
    pub fn new(layout: &Layout) -> Self {
        let len = layout.cells();
        Self { buffer: AlignedBuffer::zeroed(len * size_of::<S>()), len, cell: PhantomData }
    }

    /// The histogram of all rows of `index`, rounded to `grid`. [`Sweep`] offers more control.
    ///
    /// # Panics
    /// If there is not one finite gradient and Hessian per row, or they are too large for `grid`.
    pub fn of_rows(
        level: SimdLevel,
        grid: Grid,
        index: &BinIndex,
        grads: &[f64],
        hessians: &[f64],
    ) -> Self {
        grid.assert_holds::<S>(level, grads, hessians);
        let mut values = vec![Wide::default(); index.rows()];
        grid.round_wide(level, grads, hessians, &mut values);
        Sweep::new(level, index, &[RowSet::all(index.rows())], &values)
            .histogram(&Scratch::default())
    }

    /// One feature's bins, if it has a place in the layout.
    ///
    /// # Panics
    /// If the layout has another size than the histogram.
    pub fn feature(&self, layout: &Layout, feature: usize) -> Option<FeatureHistogram<S>> {
        assert_eq!(layout.cells(), self.len, "the histogram's own layout");
        Some(FeatureHistogram(layout.feature_cells(feature)?.map(|cell| self[cell]).collect()))
    }

    /// The cells of each slab.
    pub fn slabs_mut<'a>(&'a mut self, layout: &'a Layout) -> impl Iterator<Item = &'a mut [S]> {
        let mut rest = &mut self[..];
        layout.slabs().iter().map_while(move |slab| rest.split_off_mut(..slab.cells.len()))
    }
}

impl<S> Deref for FeatureHistogram<S> {
    type Target = [S];

    fn deref(&self) -> &[S] {
        &self.0
    }
}

impl<S> DerefMut for FeatureHistogram<S> {
    fn deref_mut(&mut self) -> &mut [S] {
        &mut self.0
    }
}

impl<S: Sums> Deref for NodeHistogram<S> {
    type Target = [S];

    fn deref(&self) -> &[S] {
        self.buffer.values(self.len)
    }
}

impl<S: Sums> DerefMut for NodeHistogram<S> {
    fn deref_mut(&mut self) -> &mut [S] {
        self.buffer.values_mut(self.len)
    }
}
