//! The grids of a forward pooling kernel.
//!
//! The numbers are oneDNN's even where its rules go wrong; a [`Warning`] then says so.
//!
//! ```
//! use hwmodel::pool::{Algorithm, Pooling};
//!
//! let (device, layer) = ("arc-a770".parse()?, "mb1ic64ih112kh3sh2ph1".parse()?);
//! let pooling = Pooling::new(device, layer, Algorithm::Max, "f16".parse()?);
//! let plan = pooling.analyze()?.plan?;
//! assert_eq!(plan.local_range, [16, 1, 64]);
//! assert_eq!(plan.cuts().count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod columns;
mod cuts;
mod draft;
mod options;
mod other_filters;
mod plan;
mod small_filters;
mod support;

use serde::Serialize;

pub use cuts::{Cut, CutEnd};
pub use options::{Algorithm, Layout, PostOp, PostOps};
pub use plan::{Loops, Plan, Warning};
pub use support::Refusal;

use crate::arith::product_within;
use crate::limits::MAX_POOL_VOLUME;
use crate::{DataType, Device, Error, PoolProblem};

/// A pooling layer and how it is to run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pooling {
    /// Where it runs.
    pub device: Device,
    /// The layer.
    pub problem: PoolProblem,
    /// What is computed over a window.
    pub algorithm: Algorithm,
    /// The source's type.
    pub source: DataType,
    /// The destination's type.
    pub destination: DataType,
    /// The memory layout of both.
    pub layout: Layout,
    /// What is applied to the result.
    pub post_ops: PostOps,
    /// Registers per thread: 128 or 256.
    pub registers: u32,
    /// Lanes per thread: 8, 16 or 32.
    pub simd: u32,
}

/// The figures of a [`Pooling`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// Threads in the largest thread group.
    pub max_thread_group: u32,
    /// The layer in oneDNN's short spelling.
    pub canonical: String,
    /// The type in which a window is reduced.
    pub accumulator: DataType,
    /// The grids, or why this kernel does not take the layer. It serialises as `plan` and
    /// `refusal`, one of them null.
    #[serde(flatten, serialize_with = "plan_or_refusal")]
    pub plan: Result<Plan, Refusal>,
}

fn plan_or_refusal<S: serde::Serializer>(
    outcome: &Result<Plan, Refusal>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeMap;
    let mut map = serializer.serialize_map(Some(2))?;
    map.serialize_entry("plan", &outcome.as_ref().ok())?;
    map.serialize_entry("refusal", &outcome.as_ref().err())?;
    map.end()
}

impl Pooling {
    /// Channels last, without post-ops, at 128 registers and 16 lanes.
    pub fn new(device: Device, problem: PoolProblem, algorithm: Algorithm, kind: DataType) -> Self {
        Self {
            device,
            problem,
            algorithm,
            source: kind,
            destination: kind,
            layout: Layout::ChannelsLast,
            post_ops: PostOps::default(),
            registers: 128,
            simd: 16,
        }
    }

    /// Works out the figures. A layer that the kernel does not take is no error: see
    /// [`Analysis::plan`].
    pub fn analyze(&self) -> Result<Analysis, Error> {
        self.validate()?;
        Ok(Analysis {
            max_thread_group: self.max_thread_group(),
            canonical: self.problem.canonical(),
            accumulator: self.accumulator(),
            plan: self.check_support().map(|()| Plan::new(self)),
        })
    }

    fn validate(&self) -> Result<(), Error> {
        let Self { registers, simd, problem, .. } = self;
        if ![128, 256].contains(registers) {
            return Err(Error::Invalid(format!("registers must be 128 or 256, not {registers}")));
        }
        if ![8, 16, 32].contains(simd) {
            return Err(Error::Invalid(format!("simd must be 8, 16 or 32, not {simd}")));
        }
        self.layout.validate()?;
        let padded = [
            problem.batch().next_multiple_of(self.batch_block()),
            problem.channels().next_multiple_of(self.channel_block()),
        ];
        let outputs = problem.axes().into_iter().map(|axis| axis.output);
        if product_within(MAX_POOL_VOLUME, outputs.chain(padded).map(u64::from)).is_none() {
            let reason = format!("above the limit of {MAX_POOL_VOLUME} outputs");
            return Err(Error::about(&problem.to_string(), reason));
        }
        Ok(())
    }

    fn max_thread_group(&self) -> u32 {
        self.device.max_thread_group(self.registers, self.simd)
    }

    fn accumulator(&self) -> DataType {
        match (self.algorithm, self.source) {
            (Algorithm::Max, DataType::S8) => DataType::S16,
            (Algorithm::Max, DataType::U8) => DataType::U16,
            (Algorithm::Max, source) => source,
            (_, source) if source.is_integer() => DataType::S32,
            _ => DataType::F32,
        }
    }

    fn channel_block(&self) -> u32 {
        match self.layout {
            Layout::ChannelsFirst => 1,
            Layout::ChannelsLast => self.problem.channels(),
            Layout::Blocked { channels, .. } => channels,
        }
    }

    fn batch_block(&self) -> u32 {
        self.layout.batch_block().unwrap_or(self.problem.batch())
    }
}
