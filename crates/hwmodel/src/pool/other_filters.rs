//! Grids for windows of one element, and for large ones.

use super::draft::Draft;
use crate::arith::{div_up, largest_divisor, round_up, smallest_factor};

/// Bytes of a batch-blocked source that a thread reads at once.
const MAX_READ_BYTES: i64 = 256;

pub(super) fn lay_out(draft: &mut Draft) {
    spread_outputs(draft);
    // Output vectors per thread at which each execution unit still gets seven threads.
    let share = div_up(draft.work(), 7 * draft.eus);
    if draft.batch_blocked {
        take_from_block(draft, share);
    }
    let budget = source_budget(draft);
    draft.loops.window = window_loops(draft.window, budget / draft.work_per_thread());
    if !draft.batch_blocked {
        let windows = budget / draft.loops.window.iter().product::<i64>();
        take_channels_then_batch(draft, share, windows);
    }
}

/// Pads the output plane and divides it between thread groups.
fn spread_outputs(draft: &mut Draft) {
    let threads = largest_divisor(draft.max_group, 16);
    let [depth, height, real_width] = draft.output;
    let rounded = round_up(real_width, threads);
    let width = if 8 * real_width >= 7 * rounded { rounded } else { real_width };

    let fits_one_group = depth * height * width < threads && ![9, 15].contains(&(height * width));
    let [planes, rows, columns] =
        if fits_one_group { [depth, height, width] } else { least_padded(height, width, threads) };
    let rows = if (rows, columns) == (3, 3) { 4 } else { rows };
    draft.group = [planes, rows, columns];
    draft.output = [depth, round_up(height, rows), round_up(width, columns)];

    let (down, across) = (div_up(height, rows), div_up(width, columns));
    draft.grid = if real_width % columns == 0 {
        [depth / planes, 1, down * across]
    } else {
        [depth / planes, down, across]
    };
}

/// The group of at most `threads` that pads the plane least.
fn least_padded(height: i64, width: i64, threads: i64) -> [i64; 3] {
    let area = |columns| round_up(width, columns) * round_up(height, threads / columns);
    let mut best = threads.isqrt();
    let mut narrow = best;
    while narrow >= 1 {
        if area(narrow) < area(best) {
            best = narrow;
        }
        if area(threads / narrow) <= area(best) {
            best = threads / narrow;
        }
        narrow /= 2;
    }
    let evened = |size, most| div_up(size, div_up(size, most));
    [1, evened(height, threads / best), evened(width, best)]
}

fn take_from_block(draft: &mut Draft, share: i64) {
    let mut channels = largest_divisor(draft.block_vectors, share);
    let mut batch = largest_divisor(draft.batch_block, share / channels);
    if !draft.is_scalar() {
        let vector_bytes = draft.simd * draft.source_bytes;
        while batch * channels > 1 && batch * channels * vector_bytes > MAX_READ_BYTES {
            let trips = if batch > 1 { &mut batch } else { &mut channels };
            *trips /= smallest_factor(*trips);
        }
    }
    (draft.loops.batch, draft.loops.channels) = (batch, channels);
}

/// Source vectors that fit beside the accumulators. oneDNN counts 32 bytes a register here, on
/// every generation.
fn source_budget(draft: &Draft) -> i64 {
    let reserved = match (draft.is_scalar(), draft.batch_blocked) {
        (true, _) => 0,
        (false, true) => 8,
        (false, false) => 28,
    };
    let lane_bytes = (draft.registers - reserved) * 32 / draft.simd;
    (lane_bytes - draft.work_per_thread() * draft.accumulator_bytes) / draft.source_bytes
}

/// As much of the window as `room` holds, innermost axis first.
fn window_loops([depth, height, width]: [i64; 3], room: i64) -> [i64; 3] {
    let outer = |size, inner| if room > inner { largest_divisor(size, room / inner) } else { 1 };
    [outer(depth, width * height), outer(height, width), largest_divisor(width, room)]
}

/// Gives a thread up to `share` outputs, when the registers hold this many `windows`.
fn take_channels_then_batch(draft: &mut Draft, share: i64, windows: i64) {
    let part_of = |size, cap: i64| largest_divisor(size, cap.max(1));
    let mut channels =
        part_of(draft.vectors, share.min(largest_divisor(draft.block_vectors, windows)));
    let (room, share) = (windows / channels / draft.source_bytes, share / channels);
    let mut batch = 1;
    if channels == draft.vectors {
        let block = draft.batch_block;
        let most = if room > block { room / block * block } else { largest_divisor(block, room) };
        batch = part_of(draft.batch, share.min(most));
    }
    if batch == 1 {
        let rest = draft.vectors / channels;
        channels *= part_of(rest, share.min(largest_divisor(rest, room)));
    }
    (draft.loops.batch, draft.loops.channels) = (batch, channels);
}
