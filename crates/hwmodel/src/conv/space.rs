//! One pass over one layer on one device, and the choices that precede its blocking.

use serde::Serialize;

use super::Dim::{self, *};
use super::tensors::{self, Tensors};
use super::{Analysis, Blocking, Bmnk, Fma, Hardware, Kernel, Layouts, Shape, Tile};
use crate::{Arch, Axis, ConvProblem, DataType, Device, Error, Propagation, TypeConfig};

/// The blockings of one pass over one layer on one device.
///
/// It follows the rules of oneDNN's tiler, under the [`Self::ASSUMPTIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space {
    pub(super) device: Device,
    pub(super) shape: Shape,
    pub(super) types: TypeConfig,
    pub(super) fma: Fma,
    pub(super) layouts: Layouts,
    pub(super) transposed: bool,
    pub(super) wide: bool,
    /// As the layer has them.
    axes: [Axis; 3],
    pub(super) kernel_axes: [Axis; 3],
    /// These follow from the rest.
    pub(super) tensors: Tensors,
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
    pub const ASSUMPTIONS: &str =
        "dense tensors, weights in a layout of oneDNN's choice, atomic adds, and no zero points";

    /// Picks the instruction and the transposition as oneDNN does, for channels-last activations.
    pub fn new(
        device: Device,
        problem: &ConvProblem,
        propagation: Propagation,
        types: TypeConfig,
    ) -> Result<Self, Error> {
        let shape = Shape::new(problem, propagation)?;
        let space = Self {
            device,
            shape,
            types,
            fma: Fma::Mad,
            layouts: Layouts::default(),
            transposed: false,
            wide: false,
            axes: problem.axes(),
            kernel_axes: problem.kernel_axes().unwrap_or(problem.axes()),
            tensors: Tensors::UNBLOCKED,
        };
        Ok(Self { fma: space.usual_fma(), ..space }.with_layout(space.layouts))
    }

    /// The same with another instruction.
    pub fn with_fma(self, fma: Fma) -> Self {
        Self { fma, ..self }.laid_out()
    }

    /// The same for activations in another layout, transposed if oneDNN then transposes.
    pub fn with_layout(self, layouts: impl Into<Layouts>) -> Self {
        let space = Self { layouts: layouts.into(), ..self };
        space.with_transposition(space.usual_transposition())
    }

    /// The same with `m` and `n` swapped or not, whatever oneDNN would choose.
    pub fn with_transposition(self, transposed: bool) -> Self {
        Self { transposed, ..self }.laid_out()
    }

    /// The same with more [candidates](Self::candidates) than oneDNN's, for timing: tiles along the
    /// batch and along the width, and both depths of dpas.
    pub fn widened(self) -> Self {
        Self { wide: true, ..self }
    }

    fn laid_out(self) -> Self {
        Self { tensors: Tensors::of(&self), ..self }
    }

    /// The layouts of the activations.
    pub fn layouts(&self) -> Layouts {
        self.layouts
    }

    /// Whether `m` and `n` swap places, so that the vectors hold pixels or images.
    pub fn is_transposed(&self) -> bool {
        self.transposed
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
        let dim = match self.shape.propagation() {
            _ if !self.transposed => Oc,
            Propagation::BackwardWeights => Ic,
            _ => Mb,
        };
        let is_short = self.shape.size(dim) <= simd / 2;
        let width = if is_short || self.is(Propagation::BackwardData) { simd / 2 } else { simd };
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
        let Self { shape, types, transposed: transpose, .. } = *self;
        let (hardware, blocking) = (self.hardware(), *blocking);
        let layout_shape = Some(self.padded_shape()).filter(|padded| *padded != shape);
        Kernel { hardware, types, shape, layout_shape, blocking, transpose }.analyze()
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

    pub(super) fn arch(&self) -> Arch {
        self.device.arch()
    }

    /// The layer, without its name.
    pub(super) fn problem(&self) -> ConvProblem {
        let size = |dim| self.shape.size(dim);
        ConvProblem::unnamed(size(G), size(Mb), (size(Ic), size(Oc)), self.axes)
    }

    pub(super) fn is_pointwise(&self) -> bool {
        self.kernel_axes.iter().all(|axis| axis.kernel == 1)
    }

    pub(super) fn is_batch_blocked(&self) -> bool {
        self.tensors.operand_blocks[Mb] > 1
    }

    /// The sizes in whole blocks of the layouts.
    pub(super) fn padded_shape(&self) -> Shape {
        self.shape.in_blocks(&self.tensors.blocks)
    }

    pub(super) fn padded_size(&self, dim: Dim) -> u32 {
        self.shape.size(dim).next_multiple_of(self.tensors.blocks[dim])
    }

    /// The shape's roles, after any transposition.
    pub(super) fn roles(&self) -> Bmnk<&'static [Dim]> {
        if self.transposed { self.shape.roles().transposed() } else { self.shape.roles() }
    }

    pub(super) fn project(&self, tile: &Tile) -> Bmnk {
        self.roles().map(|dims| tile.product(dims))
    }

    /// Whether mad multiplies bytes, for which it first widens them.
    pub(super) fn widens_bytes(&self) -> bool {
        !self.fma.counts_as_dpas() && self.operand().bytes() == 1 && !self.shape.is_depthwise()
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

    /// The dimensions of which one fills the vectors.
    pub(super) fn vector_dims(&self) -> &'static [Dim] {
        if self.shape.is_depthwise() { &[G] } else { self.roles().n }
    }

    /// The channels that a forward or backward-data pass sums over.
    pub(super) fn summed_channels(&self) -> Dim {
        if self.is(Propagation::BackwardData) { Oc } else { Ic }
    }

    /// For a strided backward-data pass whose threads must share a phase of the stride: the width
    /// in strides.
    pub(super) fn strided_width(&self) -> Option<u32> {
        let Axis { input, stride, .. } = self.kernel_axes[2];
        let regular = self.kernel_axes.iter().any(|axis| axis.stride > 1)
            && self.kernel_axes.iter().all(|axis| axis.dilation == 0)
            && input.is_multiple_of(stride);
        let pays = self.shape.size(Mb) >= 16 || stride > 8;
        (self.is(Propagation::BackwardData) && regular && pays).then_some(input / stride)
    }

    /// Too few channels to fill a vector, or plain rows that can be loaded whole, swap `m` and `n`.
    fn usual_transposition(&self) -> bool {
        let [batch, inputs, outputs, width] = [Mb, Ic, Oc, Kw].map(|dim| self.shape.size(dim));
        let is_narrow = batch <= 8 && outputs <= 3;
        match self.shape.propagation() {
            _ if self.shape.is_depthwise() => false,
            Propagation::BackwardWeights => is_narrow && inputs >= 16,
            _ if tensors::loads_in_rows(self) => true,
            Propagation::BackwardData => is_narrow && inputs <= 3,
            Propagation::Forward => {
                is_narrow && inputs <= 3 && width <= 2 || inputs.max(outputs) <= 2
            }
        }
    }

    pub(super) fn usual_fma(&self) -> Fma {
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
