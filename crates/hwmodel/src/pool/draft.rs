//! The state that both sets of grid rules work on.

use super::{Loops, Pooling};
use crate::Arch;
use crate::arith::round_up;

/// A plan in the making. Sizes are signed because a register budget can be overdrawn.
pub(super) struct Draft {
    pub arch: Arch,
    pub eus: i64,
    pub registers: i64,
    pub simd: i64,
    pub max_group: i64,
    pub source_bytes: i64,
    pub accumulator_bytes: i64,
    pub batch_blocked: bool,
    pub batch_block: i64,
    /// The batch before any padding.
    pub real_batch: i64,
    /// Vectors of `simd` channels in one channel block.
    pub block_vectors: i64,
    /// Vectors of `simd` channels in all blocks.
    pub vectors: i64,
    /// The window's depth, height and width.
    pub window: [i64; 3],

    /// The batch, which the rules may pad.
    pub batch: i64,
    /// The output's depth, height and width, which the rules may pad.
    pub output: [i64; 3],
    /// Its `channels` count vectors until the plan is finished.
    pub loops: Loops,
    pub group: [i64; 3],
    pub grid: [i64; 3],
}

impl Draft {
    pub fn new(pooling: &Pooling) -> Self {
        let Pooling { device, problem, .. } = pooling;
        let simd = i64::from(pooling.simd);
        let (batch_block, channel_block) =
            (pooling.batch_block().into(), pooling.channel_block().into());
        Self {
            arch: device.arch(),
            eus: device.eus().into(),
            registers: pooling.registers.into(),
            simd,
            max_group: pooling.max_thread_group().into(),
            source_bytes: pooling.source.bytes().into(),
            accumulator_bytes: pooling.accumulator().bytes().into(),
            batch_blocked: pooling.layout.batch_block().is_some(),
            batch_block,
            real_batch: problem.batch().into(),
            block_vectors: channel_block / simd,
            vectors: round_up(problem.channels().into(), channel_block) / simd,
            window: problem.axes().map(|axis| axis.kernel.into()),
            batch: round_up(problem.batch().into(), batch_block),
            output: problem.axes().map(|axis| axis.output.into()),
            loops: Loops { batch: 1, channels: 1, window: [1; 3] },
            group: [1; 3],
            grid: [1; 3],
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.window == [1; 3]
    }

    /// Output vectors in all.
    pub fn work(&self) -> i64 {
        self.batch * self.vectors * self.output.iter().product::<i64>()
    }

    /// Output vectors of one thread.
    pub fn work_per_thread(&self) -> i64 {
        self.loops.batch * self.loops.channels
    }
}
