//! One pass over one layer on one device, and the choices that precede its blocking.

use serde::Serialize;

use super::Dim::{self, *};
use super::{Analysis, Blocking, Fma, Hardware, Kernel, Shape};
use crate::{Arch, Axis, ConvProblem, DataType, Device, Error, Propagation, TypeConfig};

/// The blockings of one pass over one layer on one device.
///
/// It is a simplification of oneDNN's rules, under the [`Self::ASSUMPTIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub(super) device: Device,
    pub(super) shape: Shape,
    pub(super) types: TypeConfig,
    pub(super) fma: Fma,
    pub(super) width_axis: Axis,
}

/// A blocking and its standing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ranked {
    /// The predicted efficiency, less the share spent on padding.
    pub score: f32,
    /// The predicted fraction of the peak on the padded operations.
    pub prediction: f32,
    /// The blocking and its figures.
    pub analysis: Analysis,
}

impl Space {
    /// What the rules take for granted, for showing beside a ranking.
    pub const ASSUMPTIONS: &str = "channels-last activations, no transposition, no blocked \
        layouts and no limit on shared local memory";

    /// Picks the instruction as oneDNN does.
    pub fn new(
        device: Device,
        problem: &ConvProblem,
        propagation: Propagation,
        types: TypeConfig,
    ) -> Result<Self, Error> {
        let shape = Shape::new(problem, propagation)?;
        let width_axis = problem.kernel_axes().map_or(Axis::UNIT, |axes| axes[2]);
        let space = Self { device, shape, types, fma: Fma::Mad, width_axis };
        Ok(space.with_fma(space.usual_fma()))
    }

    /// The same with another instruction.
    pub fn with_fma(self, fma: Fma) -> Self {
        Self { fma, ..self }
    }

    /// The device.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The pass and its sizes.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The tensors' types.
    pub fn types(&self) -> TypeConfig {
        self.types
    }

    /// The device and instruction as the cost models see them.
    pub fn hardware(&self) -> Hardware {
        Hardware { family: self.device.arch().into(), fma: self.fma, eus: self.device.eus() }
    }

    /// Registers per thread.
    pub fn register_count(&self) -> u32 {
        if self.fma == Fma::Dpas { 256 } else { 128 }
    }

    /// Lanes per thread.
    pub fn simd(&self) -> u32 {
        let register = self.device.arch().register_bytes();
        if self.fma.counts_as_dpas() {
            register / 4
        } else {
            2 * register / self.accumulator_bytes()
        }
    }

    /// Elements of the vectorised dimension that one instruction computes.
    pub fn vector_width(&self) -> u32 {
        let simd = self.simd();
        if self.fma.counts_as_dpas() {
            return simd;
        }
        let few_outputs = self.shape.size(Oc) <= simd / 2;
        let width = if few_outputs || self.is(Propagation::BackwardData) { simd / 2 } else { simd };
        if self.is(Propagation::BackwardWeights) {
            width.min(64 / self.accumulator_bytes())
        } else {
            width
        }
    }

    /// Threads in the largest thread group.
    pub fn max_thread_group(&self) -> u32 {
        self.device.max_thread_group(self.register_count(), self.simd())
    }

    /// The figures of a blocking, whether or not it is [legal](Self::check).
    pub fn analyze(&self, blocking: &Blocking) -> Result<Analysis, Error> {
        let Self { shape, types, .. } = *self;
        let (hardware, blocking) = (self.hardware(), *blocking);
        Kernel { hardware, types, shape, layout_shape: None, blocking, transpose: false }.analyze()
    }

    /// The [candidates](Self::candidates), best first. `predict` gives one efficiency for each.
    ///
    /// Among equal scores of backward weights, the longer reduction per thread comes first. Other
    /// ties keep the candidates' order.
    pub fn rank(
        &self,
        predict: impl FnOnce(&[Analysis]) -> Vec<f32>,
    ) -> Result<Vec<Ranked>, Error> {
        let analyses = self.candidates()?.into_iter().map(|blocking| self.analyze(&blocking));
        let analyses = analyses.collect::<Result<Vec<_>, _>>()?;
        let predictions = predict(&analyses);
        if predictions.len() != analyses.len() || !predictions.iter().all(|p| p.is_finite()) {
            let count = analyses.len();
            return Err(Error::Invalid(format!("expected {count} finite predictions")));
        }
        let mut ranked: Vec<Ranked> = (analyses.into_iter().zip(predictions))
            .map(|(analysis, prediction)| Ranked {
                score: analysis.score(prediction),
                prediction,
                analysis,
            })
            .collect();
        let reduction = |Ranked { analysis, .. }: &Ranked| {
            self.is(Propagation::BackwardWeights).then_some(analysis.loops.k * analysis.iteration.k)
        };
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(reduction(b).cmp(&reduction(a))));
        Ok(ranked)
    }

    /// [`Self::rank`] by [`Analysis::estimate`], for when there is no model.
    pub fn rank_by_estimate(&self) -> Result<Vec<Ranked>, Error> {
        self.rank(|all| all.iter().map(Analysis::estimate).collect())
    }

    pub(super) fn is(&self, propagation: Propagation) -> bool {
        self.shape.propagation() == propagation
    }

    pub(super) fn operand(&self) -> DataType {
        self.types.operand(self.shape.propagation())
    }

    pub(super) fn accumulator_bytes(&self) -> u32 {
        self.operand().bytes().max(4)
    }

    /// Terms that one dpas adds: 32 bytes of operands.
    pub(super) fn dpas_depth(&self) -> u32 {
        32 / self.operand().bytes()
    }

    pub(super) fn width_dim(&self) -> Dim {
        if self.is(Propagation::BackwardData) { Iw } else { Ow }
    }

    pub(super) fn vector_dim(&self) -> Dim {
        if self.shape.is_depthwise() { G } else { self.shape.roles().n[0] }
    }

    /// The channels that a forward or backward-data pass sums over.
    pub(super) fn summed_channels(&self) -> Dim {
        if self.is(Propagation::BackwardData) { Oc } else { Ic }
    }

    /// For a strided backward-data pass whose threads must share a phase of the stride: the width
    /// in strides.
    pub(super) fn strided_width(&self) -> Option<u32> {
        let Axis { input, stride, dilation, .. } = self.width_axis;
        let regular = stride > 1 && dilation == 0 && input.is_multiple_of(stride);
        let pays = self.shape.size(Mb) >= 16 || stride > 8;
        (self.is(Propagation::BackwardData) && regular && pays).then_some(input / stride)
    }

    fn usual_fma(&self) -> Fma {
        let (arch, operand) = (self.device.arch(), self.operand());
        if self.shape.is_depthwise() || self.is_tiny() {
            Fma::Mad
        } else if arch == Arch::XeLp {
            if matches!(operand, DataType::S8 | DataType::U8) { Fma::Dp4a } else { Fma::Mad }
        } else if operand.bytes() <= 2 || operand == DataType::Tf32 && arch >= Arch::XeHpc {
            Fma::Dpas
        } else {
            Fma::Mad
        }
    }

    /// Whether there are so few channels that dpas would mostly multiply padding.
    fn is_tiny(&self) -> bool {
        let size = |dim| u64::from(self.shape.size(dim));
        let channels = size(Ic).max(size(Oc));
        let few = channels <= 2 || channels <= 3 && size(Kw) * size(self.summed_channels()) <= 10;
        few && !self.is(Propagation::BackwardWeights) && (size(G) > 1 || size(Mb) < 8)
    }
}
