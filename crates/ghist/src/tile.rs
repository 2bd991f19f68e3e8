//! Reads dense features in an order that suits row-major data.

use crate::Features;

/// The features that a task reads together: a cache line of `f32`.
pub(crate) const TILE_FEATURES: usize = 16;
/// The rows whose cache lines stay in the first-level cache until every feature has been read.
const STRIP_ROWS: usize = 128;

/// Calls `visit` with a position in `wanted`, a first row and that feature's values from there on,
/// until it has seen all of `rows`. `run_rows` at a time should repay fetching the feature's tables.
#[inline(always)]
pub(crate) fn for_each_run(
    features: &Features<'_>,
    wanted: &[usize],
    rows: std::ops::Range<usize>,
    run_rows: usize,
    mut visit: impl FnMut(usize, usize, &[f64]),
) {
    // The extra line keeps the features' runs out of each other's cache sets.
    let pitch = run_rows.min(rows.len()) + 8;
    let mut tile = vec![0.0; wanted.len() * pitch];
    for first in rows.clone().step_by(run_rows) {
        let len = run_rows.min(rows.end - first);
        for strip in (0..len).step_by(STRIP_ROWS) {
            for (&feature, run) in wanted.iter().zip(tile.chunks_mut(pitch)) {
                features.read(feature, first + strip, &mut run[strip..len.min(strip + STRIP_ROWS)]);
            }
        }
        for (position, run) in tile.chunks(pitch).enumerate() {
            visit(position, first, &run[..len]);
        }
    }
}
