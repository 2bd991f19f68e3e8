//! Turns values into the bins of planes and sparse rows, one range of rows per task.

use exact::{simd_level, vectorised};
use rayon::prelude::*;

use super::sparse::Entries;
use crate::key::{self, Locator};
use crate::{Cuts, FeatureCuts, Features, Lane, Layout, Slab, Storage};

/// Rows per task: enough to repay fetching every feature's search tables.
const TASK_ROWS: usize = 1 << 12;
/// Rows converted at once: the cache lines of a row-major block serve all of a plane's features.
const BLOCK_ROWS: usize = 512;

/// The words of every plane, and the sparse slab's entries in consecutive parts.
pub(super) fn bin_all(
    features: &Features<'_>,
    cuts: &Cuts,
    layout: &Layout,
) -> (Vec<Vec<u64>>, Vec<Entries>) {
    let binner = Binner::new(features, cuts, layout);
    let mut planes: Vec<_> = binner.planes.iter().map(|_| vec![0; features.rows()]).collect();
    let mut tasks: Vec<Vec<&mut [u64]>> = Vec::new();
    tasks.resize_with(features.rows().div_ceil(TASK_ROWS), Vec::new);
    for plane in &mut planes {
        tasks.iter_mut().zip(plane.chunks_mut(TASK_ROWS)).for_each(|(task, part)| task.push(part));
    }
    let run = |(task, mut words): (usize, Vec<_>)| binner.bin_rows(task * TASK_ROWS, &mut words);
    let entries = tasks.into_par_iter().enumerate().map(run).collect();
    (planes, entries)
}

/// Where a feature's bin goes.
#[derive(Clone, Copy)]
enum Target {
    Nowhere,
    Plane { plane: u32, shift: u8, absent_bin: u16 },
    Sparse { first_cell: u32, stride: u8, absent_bin: u16 },
}

/// A dense input column that is stored in a plane.
struct DenseLane<'a> {
    feature: usize,
    shift: usize,
    cuts: &'a FeatureCuts,
    locator: Option<Locator>,
}

struct PlanePlan<'a> {
    dense: Vec<DenseLane<'a>>,
    /// The word of a row that stores nothing for the plane's sparse input columns.
    absent_word: u64,
}

struct Binner<'a> {
    features: &'a Features<'a>,
    cuts: &'a [FeatureCuts],
    planes: Vec<PlanePlan<'a>>,
    targets: Vec<Target>,
    /// The dense input columns that are stored sparsely.
    thinned: Vec<usize>,
    has_sparse_slab: bool,
}

pub(super) fn lane_bits(storage: Storage) -> usize {
    if storage == Storage::Bytes { 8 } else { 16 }
}

impl<'a> Binner<'a> {
    fn new(features: &'a Features<'a>, cuts: &'a Cuts, layout: &Layout) -> Self {
        let cuts = cuts.features();
        let target = |feature| {
            let Some(place) = layout.place(feature) else { return Target::Nowhere };
            let slab = &layout.slabs()[place.slab];
            let panel = &slab.panels[place.panel];
            let absent_bin = panel.lanes[place.lane].absent_bin;
            if slab.storage == Storage::Sparse {
                let first_cell = (panel.cells.start + place.lane) as u32;
                return Target::Sparse { first_cell, stride: panel.stride as u8, absent_bin };
            }
            let shift = (place.lane * lane_bits(slab.storage)) as u8;
            Target::Plane { plane: place.slab as u32, shift, absent_bin }
        };
        let targets: Vec<_> = (0..cuts.len()).map(target).collect();
        let is_sparse = |&feature: &usize| matches!(targets[feature], Target::Sparse { .. });
        let thinned = (0..features.dense_width()).filter(is_sparse).collect();

        let planes = layout.slabs().par_iter().filter(|slab| slab.storage != Storage::Sparse);
        let planes: Vec<_> = planes.map(|slab| PlanePlan::new(slab, features, cuts)).collect();
        let has_sparse_slab = planes.len() < layout.slabs().len();
        Self { features, cuts, planes, targets, thinned, has_sparse_slab }
    }

    fn bin_rows(&self, first: usize, planes: &mut [&mut [u64]]) -> Entries {
        let rows = TASK_ROWS.min(self.features.rows() - first);
        let mut buffer = [0; BLOCK_ROWS];
        for (plan, words) in self.planes.iter().zip(planes.iter_mut()) {
            for (words, first) in words.chunks_mut(BLOCK_ROWS).zip((first..).step_by(BLOCK_ROWS)) {
                words.fill(plan.absent_word);
                for lane in &plan.dense {
                    vectorised!(simd_level(), lane.bin(self.features, first, &mut buffer, words));
                }
            }
        }
        if !self.has_sparse_slab && self.features.dense_width() == self.features.width() {
            return Entries::default();
        }

        let mut entries = Entries::default();
        for (row, place) in (first..first + rows).zip(0..) {
            let thinned = self.thinned.iter().map(|&feature| {
                let mut value = [0.0];
                self.features.read(feature, row, &mut value);
                (feature, value[0])
            });
            for (feature, value) in thinned.chain(self.features.stored(row)) {
                let bin = self.cuts[feature].bin(value);
                match self.targets[feature] {
                    Target::Plane { plane, shift, absent_bin } => {
                        planes[plane as usize][place] ^= u64::from(bin ^ absent_bin) << shift;
                    }
                    Target::Sparse { first_cell, stride, absent_bin } if bin != absent_bin => {
                        entries.cells.push(first_cell + u32::from(bin) * u32::from(stride));
                    }
                    _ => {}
                }
            }
            entries.ends.push(entries.cells.len());
        }
        entries
    }
}

impl<'a> PlanePlan<'a> {
    fn new(slab: &Slab, features: &Features<'_>, cuts: &'a [FeatureCuts]) -> Self {
        let mut plan = Self { dense: Vec::new(), absent_word: 0 };
        let shifts = (0..).step_by(lane_bits(slab.storage));
        for (&Lane { feature, absent_bin, .. }, shift) in slab.panels[0].lanes.iter().zip(shifts) {
            if feature >= features.dense_width() {
                plan.absent_word |= u64::from(absent_bin) << shift;
                continue;
            }
            // Every number lies above the missing key, which so makes the count of bounds its bin.
            let locator = cuts[feature].thresholds().map(|thresholds| {
                let keys = thresholds.iter().map(|&threshold| key::key(threshold));
                Locator::new(std::iter::once(key::MISSING).chain(keys))
            });
            plan.dense.push(DenseLane { feature, shift, cuts: &cuts[feature], locator });
        }
        plan
    }
}

impl DenseLane<'_> {
    /// Adds the lane's bins to the words of the rows from `first` on.
    #[inline(always)]
    fn bin(&self, features: &Features<'_>, first: usize, buffer: &mut [u64], words: &mut [u64]) {
        let (buffer, shift) = (&mut buffer[..words.len()], self.shift);
        if let Some(locator) = &self.locator {
            key::read_keys(features, self.feature, first, buffer);
            locator
                .count_below(buffer, words.iter_mut(), |bin, word| *word |= (bin as u64) << shift);
        } else {
            let codes = bytemuck::cast_slice_mut(buffer);
            features.read(self.feature, first, codes);
            words
                .iter_mut()
                .zip(codes)
                .for_each(|(word, code)| *word |= u64::from(self.cuts.bin(*code)) << shift);
        }
    }
}
