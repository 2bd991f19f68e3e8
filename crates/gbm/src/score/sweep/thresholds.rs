//! How many of a feature's thresholds lie below a value.
//!
//! A grid over the thresholds gives a first guess, and a search of a fixed number of steps, usually
//! one or two, corrects it. The grid may round as it likes: a larger value never gets a smaller cell,
//! so only the thresholds in the value's own cell are in doubt, and those are compared as `f64`.

use super::rows::{BYTES, RowSet};
use crate::score::block::ROWS;

/// The grid sizes to try. The first keeps most quantiles of a bell curve apart; a finer grid takes
/// more of the cache, so it must save a step.
const CELLS_PER_THRESHOLD: [usize; 2] = [4, 8];
/// Cell numbers must be exact in `f32`.
const MAX_CELLS: usize = 1 << 16;
/// Adding this to a small `f32` leaves the nearest whole number in its low bits.
const ROUNDER: f32 = (1 << 23) as f32;

#[derive(Clone, Copy)]
struct GuessGrid {
    /// Whether cells widen with distance from zero, which suits long tails.
    logarithmic: bool,
    low: f32,
    scale: f32,
    last: f32,
}

impl GuessGrid {
    fn new(thresholds: &[f64], logarithmic: bool, cells: usize) -> Self {
        let finite = thresholds.iter().filter(|&&t| (t as f32).is_finite());
        let mut positions = finite.map(|&t| position(t, logarithmic));
        let low = positions.next().unwrap_or(0.0);
        let (high, last) = (positions.next_back().unwrap_or(low), (cells - 1) as f32);
        Self { logarithmic, low, scale: last / (high - low).abs(), last }
    }

    #[inline(always)]
    fn cell(self, value: f64) -> u32 {
        let cell = (position(value, self.logarithmic) - self.low) * self.scale;
        let cell = if cell > 0.0 { cell } else { 0.0 };
        let cell = if cell < self.last { cell } else { self.last };
        (cell + ROUNDER).to_bits() - ROUNDER.to_bits()
    }

    /// Writes each value's cell. That of NaN comes after the last.
    #[inline(always)]
    fn cells(self, values: &[f64], cells: &mut [u32]) {
        let missing = self.last as u32 + 1;
        for (cell, &value) in cells.iter_mut().zip(values) {
            *cell = if (value as f32).is_nan() { missing } else { self.cell(value) };
        }
    }
}

/// A float's bits rise with its logarithm.
#[inline(always)]
fn position(value: f64, logarithmic: bool) -> f32 {
    let value = value as f32;
    if logarithmic { (value.abs().to_bits() as i32 as f32).copysign(value) } else { value }
}

/// One feature's thresholds, ready to be searched.
pub(super) struct ThresholdIndex {
    grid: GuessGrid,
    /// For each cell, the number of thresholds in the cells before it. Then the rank of NaN.
    guesses: Vec<u32>,
    /// Enough halvings for the fullest cell.
    steps: u32,
    /// Ascending, then infinities as far as a search can reach.
    thresholds: Vec<f64>,
    count: usize,
}

impl ThresholdIndex {
    /// `thresholds` must ascend.
    pub(super) fn new(thresholds: &[f64]) -> Self {
        let grids = CELLS_PER_THRESHOLD.into_iter().flat_map(|each| [(each, false), (each, true)]);
        let all = grids.map(|(each, logarithmic)| Self::on_grid(thresholds, logarithmic, each));
        all.min_by_key(|index| index.steps).expect("there are grids to try")
    }

    fn on_grid(thresholds: &[f64], logarithmic: bool, cells_per_threshold: usize) -> Self {
        let cells = (thresholds.len() * cells_per_threshold).clamp(2, MAX_CELLS);
        let grid = GuessGrid::new(thresholds, logarithmic, cells);
        let mut guesses = vec![0u32; cells];
        thresholds.iter().for_each(|&threshold| guesses[grid.cell(threshold) as usize] += 1);
        let steps = guesses.iter().fold(1, |most, &count| count.max(most)).ilog2() + 1;
        let mut before = 0;
        for guess in &mut guesses {
            before += std::mem::replace(guess, before);
        }
        guesses.push(before + 1);
        let (count, mut thresholds) = (thresholds.len(), thresholds.to_vec());
        thresholds.resize(count + 1 + (1 << steps), f64::INFINITY);
        Self { grid, guesses, steps, thresholds, count }
    }

    pub(super) fn thresholds(&self) -> &[f64] {
        &self.thresholds[..self.count]
    }

    /// Adds each row to the set at the position of its value's rank. NaN has the one after the highest.
    #[inline(always)]
    pub(super) fn mark(&self, values: &[f64], sets: &mut [RowSet]) {
        let mut cells = [0; ROWS];
        // Constant arguments keep the choice of grid out of the loop.
        if self.grid.logarithmic {
            GuessGrid { logarithmic: true, ..self.grid }.cells(values, &mut cells);
        } else {
            GuessGrid { logarithmic: false, ..self.grid }.cells(values, &mut cells);
        }
        // A constant count unrolls the search.
        match self.steps {
            1 => self.search(1, values, &cells, sets),
            2 => self.search(2, values, &cells, sets),
            3 => self.search(3, values, &cells, sets),
            steps => self.search(steps, values, &cells, sets),
        }
    }

    #[inline(always)]
    fn search(&self, steps: u32, values: &[f64], cells: &[u32], sets: &mut [RowSet]) {
        let (guesses, thresholds) = (self.guesses.as_slice(), self.thresholds.as_slice());
        for (bit, (values, cells)) in values.chunks(BYTES).zip(cells.chunks(BYTES)).enumerate() {
            for ((byte, &value), &cell) in (0..BYTES).zip(values).zip(cells) {
                let mut rank = guesses[cell as usize] as usize;
                for step in (0..steps).rev() {
                    rank += usize::from(thresholds[rank + (1 << step) - 1] < value) << step;
                }
                sets[rank].bytes_mut()[byte] |= 1 << bit;
            }
        }
    }
}
