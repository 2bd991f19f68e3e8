//! The finished grids of a layer.

use serde::Serialize;

use super::draft::Draft;
use super::{CutEnd, Pooling, other_filters, small_filters};
use crate::arith::{div_up, round_up};

/// What one thread loads at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loops {
    /// Items of the batch.
    pub batch: i64,
    /// Channels.
    pub channels: i64,
    /// Depth, height and width of a part of the window.
    pub window: [i64; 3],
}

impl Loops {
    /// oneDNN's loop grid: batch, channels, the output's three axes (always 1) and the window's.
    pub fn grid(&self) -> [i64; 8] {
        let [depth, height, width] = self.window;
        [self.batch, self.channels, 1, 1, 1, depth, height, width]
    }
}

/// A place where oneDNN's rules give a wrong or useless result. It serialises as its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field means")]
pub enum Warning {
    #[error("the accumulators use every register, so the loop over the window is empty")]
    EmptyLoop,
    #[error("the grid covers only {covered} of {outputs} padded outputs")]
    GridDropsOutputs { covered: i64, outputs: i64 },
    #[error("once channels are cut, the grid covers only {covered} of {channels} padded channels")]
    CutDropsChannels { covered: i64, channels: i64 },
    #[error("cuts get stuck at two vectors of channels: cutting until refused would never end")]
    CutsGetStuck,
}

serialize_as_text!(Warning);

/// How a layer's work is laid out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The innermost block of channels.
    pub channel_block: u32,
    /// Whether the layout is blocked by batch.
    pub batch_blocked: bool,
    /// Batch, channels and the output's depth, height and width, after padding.
    pub padded: [i64; 5],
    /// What one thread loads at a time.
    pub loops: Loops,
    /// Threads of a group.
    pub thread_group: [i64; 3],
    /// Thread groups.
    pub kernel_grid: [i64; 3],
    /// Work items in all.
    pub global_range: [i64; 3],
    /// Work items of a group.
    pub local_range: [i64; 3],
    /// The percentage of execution units that have a thread, over all rounds.
    pub thread_utilization: f32,
    /// The percentage of thread slots that are filled, over all waves.
    pub wave_utilization: f32,
    /// How the [cuts](Self::cuts) end.
    pub cut_end: CutEnd,
    /// What is wrong with these grids or their cuts.
    pub warnings: Vec<Warning>,
    #[serde(skip)]
    pub(super) simd: i64,
}

impl Plan {
    pub(super) fn new(pooling: &Pooling) -> Self {
        let mut draft = Draft::new(pooling);
        if !draft.is_scalar() && draft.window[1] * draft.window[2] <= 9 {
            small_filters::lay_out(&mut draft);
        } else {
            other_filters::lay_out(&mut draft);
        }
        let Draft { simd, batch, group, output: [depth, height, width], .. } = draft;
        let loops = Loops { channels: draft.loops.channels * simd, ..draft.loops };
        let channels = round_up(draft.vectors * simd, loops.channels);
        let mut grid = draft.grid;
        grid[0] *= channels / loops.channels;
        grid[1] *= div_up(batch, loops.batch);
        let local_range = [group[0] * simd, group[1], group[2]];

        let subslice = i64::from(draft.arch.eus_per_subslice());
        let threads_per_eu = i64::from(draft.arch.threads_per_eu(pooling.registers));
        let utilization = |threads_per_subslice: i64| {
            let groups: i64 = grid.iter().product();
            let per_subslice = (threads_per_subslice / group.iter().product::<i64>()).max(1);
            100.0 * groups as f32 / round_up(groups, draft.eus / subslice * per_subslice) as f32
        };
        let mut plan = Self {
            channel_block: pooling.channel_block(),
            batch_blocked: draft.batch_blocked,
            padded: [batch, channels, depth, height, width],
            loops,
            thread_group: group,
            kernel_grid: grid,
            global_range: std::array::from_fn(|axis| grid[axis] * local_range[axis]),
            local_range,
            thread_utilization: utilization(subslice),
            wave_utilization: utilization(subslice * threads_per_eu),
            cut_end: if loops.channels > simd { CutEnd::Stuck } else { CutEnd::Done },
            warnings: Vec::new(),
            simd,
        };
        plan.warnings = plan.find_faults();
        plan
    }

    fn find_faults(&self) -> Vec<Warning> {
        let Loops { batch, channels: per_thread, window } = self.loops;
        let threads: i64 = self.kernel_grid.iter().chain(&self.thread_group).product();
        let (covered, outputs) = (threads * batch * per_thread, self.padded.iter().product());
        // A cut of channels keeps whole pairs of vectors.
        let (channels, lone_vector) = (self.padded[1], per_thread % (2 * self.simd));
        let after_cut = channels / per_thread * (per_thread - lone_vector);
        let faults = [
            (window[2] < 1, Warning::EmptyLoop),
            (covered < outputs, Warning::GridDropsOutputs { covered, outputs }),
            (
                per_thread > self.simd && lone_vector > 0,
                Warning::CutDropsChannels { covered: after_cut, channels },
            ),
            (self.cut_end == CutEnd::Stuck, Warning::CutsGetStuck),
        ];
        faults.into_iter().filter_map(|(found, warning)| found.then_some(warning)).collect()
    }
}
