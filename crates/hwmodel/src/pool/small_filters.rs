//! Grids for windows of 2 to 9 elements per plane, whose rows stay whole in registers.

use super::draft::Draft;
use crate::Arch;
use crate::arith::{div_up, largest_divisor, next_power_of_two, round_up, smallest_factor};

/// The batch from which thread groups are made smaller.
const LARGE_BATCH: i64 = 512;

pub(super) fn lay_out(draft: &mut Draft) {
    let pads_batch = matches!(draft.arch, Arch::Xe2 | Arch::Xe3);
    let layout_batch = draft.batch;
    if pads_batch {
        draft.batch = round_up(draft.batch, next_power_of_two(draft.batch).min(8));
    }
    spread_outputs(draft);

    // Three quarters of the registers hold vectors, each with its accumulator.
    let register_file = i64::from(draft.arch.register_bytes()) * draft.registers;
    let pair_bytes = draft.source_bytes + draft.accumulator_bytes;
    let capacity = register_file * 3 / 4 / (draft.simd * pair_bytes);
    if draft.batch_blocked {
        take_one_block(draft, capacity);
    } else {
        take_channels_then_batch(draft, capacity, pads_batch);
    }
    let batch = if pads_batch { draft.batch } else { draft.real_batch };
    draft.loops.batch = fit(1, batch, 1, draft.loops.batch);
    if layout_batch % draft.loops.batch == 0 {
        draft.batch = layout_batch;
    }
    keep_device_busy(draft);

    let room = capacity / draft.work_per_thread() * pair_bytes / draft.source_bytes;
    let [depth, height, width] = draft.window;
    let rows = largest_divisor(height, room / width).max(1);
    let planes = largest_divisor(depth, room / (width * rows)).max(1);
    draft.loops.window = [planes, rows, width];
}

/// Pads the output plane and divides it between thread groups.
fn spread_outputs(draft: &mut Draft) {
    let threads = draft.max_group;
    let grow =
        |size| if size > threads { round_up(size, threads) } else { next_power_of_two(size) };
    let [depth, height, width] = draft.output;
    let is_wide = width > 1 && next_power_of_two(height) * width > threads;
    let (height, width) = if is_wide { (height, grow(width)) } else { (grow(height), width) };
    let columns = threads.min(width);
    let rows = if is_wide { 1 } else { largest_divisor(height, threads / columns) };
    draft.output = [depth, height, width];
    draft.group = [1, rows, columns];
    draft.grid = [depth, (height / rows) * (width / columns), 1];

    if is_wide && draft.batch >= LARGE_BATCH {
        let fewer = (threads / (2 * div_up(draft.batch, LARGE_BATCH))).max(1);
        if columns / fewer > 1 {
            draft.grid[if draft.batch_blocked { 2 } else { 1 }] *= columns / fewer;
            draft.group[2] = fewer;
        }
    }
}

/// The most that fits `capacity` of `count` units, by powers of two unless `count` has none that
/// reaches `preferred`.
fn fit(unit: i64, count: i64, preferred: i64, capacity: i64) -> i64 {
    let power = 1 << count.trailing_zeros();
    unit * largest_divisor(if power < preferred { count } else { power }, capacity / unit)
}

fn take_one_block(draft: &mut Draft, capacity: i64) {
    let loops = &mut draft.loops;
    (loops.batch, loops.channels) = (draft.batch_block, draft.block_vectors);
    while loops.batch * loops.channels > capacity {
        let trips = if loops.batch > 1 { &mut loops.batch } else { &mut loops.channels };
        *trips /= smallest_factor(*trips);
    }
}

fn take_channels_then_batch(draft: &mut Draft, capacity: i64, pads_batch: bool) {
    let preferred = (4 / draft.source_bytes).max(2);
    let (block, blocks) = (draft.block_vectors, draft.vectors / draft.block_vectors);
    let channels = if blocks == 1 {
        fit(1, draft.vectors, preferred, capacity)
    } else if block <= capacity {
        let channels = fit(block, blocks, preferred, capacity);
        if channels > 32 { round_up(channels, 4) } else { channels }
    } else {
        largest_divisor(block, capacity)
    };
    draft.loops.channels = channels;
    if channels.count_ones() == 1 && (pads_batch || channels < preferred) {
        draft.loops.batch = largest_divisor(draft.batch, capacity / channels);
    }
}

/// Shortens the loops if there would be fewer than four threads for each execution unit.
fn keep_device_busy(draft: &mut Draft) {
    let (work, wanted) = (draft.work(), 4 * draft.eus);
    let shrink =
        |trips, work| if work <= wanted { 1 } else { largest_divisor(trips, work / wanted) };
    let loops = &mut draft.loops;
    if work < wanted * loops.channels {
        let unit = if draft.source_bytes == 1 { 2 } else { 1 };
        if loops.channels % unit == 0 {
            let fewer = unit * shrink(loops.channels / unit, work / unit);
            loops.channels =
                if fewer > 1 && fewer % 2 == 1 { loops.channels / fewer } else { fewer };
            loops.batch = 1;
        }
    } else if work < wanted * loops.channels * loops.batch {
        loops.batch = shrink(loops.batch, work);
    }
}
