//! How many of a feature's thresholds lie below a value.
//!
//! A grid over the thresholds gives a first guess, and a search of a fixed number of steps, usually
//! one or two, corrects it. The grid may round as it likes: a larger value never gets a smaller cell,
//! so only the thresholds in the value's own cell are in doubt, and those are compared as `f64`.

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

    /// Writes each value's cell, and returns whether any value is NaN.
    #[inline(always)]
    fn cells(self, values: &[f64], cells: &mut [u32]) -> bool {
        let mut missing = 0;
        for (cell, &value) in cells.iter_mut().zip(values) {
            *cell = self.cell(value);
            missing |= u32::from((value as f32).is_nan());
        }
        missing != 0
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
    /// For each cell, the number of thresholds in the cells before it.
    guesses: Vec<u32>,
    /// Enough halvings for the fullest cell.
    steps: u32,
    /// Ascending, then infinities as far as a search can reach.
    thresholds: Vec<f64>,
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
        let mut thresholds = thresholds.to_vec();
        thresholds.resize(thresholds.len() + (1 << steps), f64::INFINITY);
        Self { grid, guesses, steps, thresholds }
    }

    /// Writes each value's rank, and returns whether any value is NaN, whose rank means nothing.
    #[inline(always)]
    pub(super) fn rank(&self, values: &[f64], ranks: &mut [u32]) -> bool {
        // Constant arguments keep the choice of grid out of the loop.
        let missing = if self.grid.logarithmic {
            GuessGrid { logarithmic: true, ..self.grid }.cells(values, ranks)
        } else {
            GuessGrid { logarithmic: false, ..self.grid }.cells(values, ranks)
        };
        // A constant count unrolls the search.
        match self.steps {
            1 => self.search(1, values, ranks),
            2 => self.search(2, values, ranks),
            3 => self.search(3, values, ranks),
            steps => self.search(steps, values, ranks),
        }
        missing
    }

    /// Turns cells into ranks.
    #[inline(always)]
    fn search(&self, steps: u32, values: &[f64], ranks: &mut [u32]) {
        let (guesses, thresholds) = (self.guesses.as_slice(), self.thresholds.as_slice());
        for (cell, &value) in ranks.iter_mut().zip(values) {
            let mut rank = guesses[*cell as usize] as usize;
            for step in (0..steps).rev() {
                rank += usize::from(thresholds[rank + (1 << step) - 1] < value) << step;
            }
            *cell = rank as u32;
        }
    }
}
