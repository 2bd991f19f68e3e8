//! Chooses the grid that a tree's splits are found on, and has the rows rounded to it.

use ghist::{Layout, PerFeature};
use hist_kernels::{Counted, Grid, MaxAbs, RoundingStats, Sums};

use crate::{CellType, GrowError, GrowParams, RowStats, TreeRows};

/// Beyond this many rows, narrow sums would leave the mean row about twelve bits or fewer.
const MAX_NARROWED_ROWS: usize = 1 << 19;
/// Over a tree, a narrow bin saves about as much time as it takes to round this many rows.
const ROWS_PER_BIN: usize = 32;

/// How a tree's rows were rounded.
pub(super) struct Rounding {
    /// The grid of the histograms, which is the coarse or the fine one.
    pub grid: Grid,
    /// The grid of the leaves' sums.
    pub fine: Grid,
    pub cell_type: CellType,
    /// The sums of all rows on `grid`.
    pub total: Counted,
    pub row_stats: RowStats,
}

pub(super) fn round_gradients<R: TreeRows + ?Sized>(
    rows: &mut R,
    max_abs: MaxAbs,
    layout: &Layout,
    params: &GrowParams,
    features: Option<&PerFeature<bool>>,
) -> Result<Rounding, R::Error> {
    let mut coarse = max_abs.coarse_grid().map_err(GrowError::from)?;
    let mut stats = rows.begin(coarse, features)?;
    if narrowing_pays(&stats, layout) {
        coarse = coarse.narrowed(&stats);
        stats = rows.begin(coarse, features)?;
    }

    let fine = stats.fine_grid(coarse);
    let on_coarse = is_precise_enough(&stats, coarse, params);
    let (grid, total) = match on_coarse {
        true => (coarse, stats.total()),
        false => (fine, Counted::new(rows.refine(fine)?, stats.total().count())),
    };
    let cell_type = match (on_coarse && stats.fits_narrow(), params.counts_rows()) {
        (true, false) => CellType::Narrow,
        (true, true) => CellType::NarrowCounted,
        (false, false) => CellType::Wide,
        (false, true) => CellType::Counted,
    };
    let row_stats = RowStats::new(&stats, coarse, grid, total);
    Ok(Rounding { grid, fine, cell_type, total, row_stats })
}

/// Where histograms outweigh the rows, giving up a few bits so that they can be narrow is worth
/// rounding twice.
fn narrowing_pays(stats: &RoundingStats, layout: &Layout) -> bool {
    let most_rows = (layout.bins() * ROWS_PER_BIN).min(MAX_NARROWED_ROWS);
    !stats.fits_narrow() && stats.total().count() <= most_rows as f64
}

/// Rows that kept few bits do no harm while all of them together are too light for a leaf.
fn is_precise_enough(stats: &RoundingStats, coarse: Grid, params: &GrowParams) -> bool {
    let imprecise_hess = exact::scale(stats.imprecise_hess(), coarse.hess_power());
    stats.coarse_suffices() || imprecise_hess < params.min_child_weight
}
