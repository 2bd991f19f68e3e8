//! What follows from one blocking: the padded matrix product, occupancy and the 19 features.

use serde::Serialize;

use super::{Blocking, Bmnk, Family, Hardware, Illegal, ModelKind, Shape};
use crate::{Error, TypeConfig};

/// The names of [`Analysis::features`], in the order that the models read them.
#[rustfmt::skip]
pub const FEATURE_NAMES: [&str; 19] = [
    "hw", "thr_util", "wave_util", "tg_util", "ops", "bmnk_g", "k_g",
    "mt", "nt", "kt", "bi", "mi", "ni", "ki", "kl",
    "is_dpas", "is_dpasw_hint", "src_type", "dst_type",
];

/// A blocking of a convolution, with all that a cost model knows of its setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Kernel {
    /// Where it runs.
    #[serde(flatten)]
    pub hardware: Hardware,
    /// The tensors' types.
    #[serde(rename = "type_cfg")]
    pub types: TypeConfig,
    /// The pass and its sizes.
    #[serde(rename = "desc")]
    pub shape: Shape,
    /// The sizes after padding for a blocked memory layout, if there is one. That padding is not
    /// counted against the blocking.
    #[serde(rename = "layout_desc")]
    pub layout_shape: Option<Shape>,
    /// How the work is split.
    #[serde(flatten)]
    pub blocking: Blocking,
    /// Whether `m` and `n` swap places.
    pub transpose: bool,
}

/// How well a kernel's threads fill the device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in all.
    pub threads: u64,
    /// Threads in one group.
    pub group_size: u64,
    /// Times that the device is filled, the last perhaps in part.
    pub waves: u64,
    /// The share of the device that the first wave fills.
    pub thread_utilization: f32,
    /// The share that the waves fill on average. The feature `wave_util` is this, rounded down.
    pub wave_utilization: f32,
    /// Thread groups as a share of [`Hardware::max_groups`], at most 1.
    pub group_utilization: f32,
}

/// The figures of a [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// What was analysed.
    pub kernel: Kernel,
    /// The model that scores it.
    pub model: ModelKind,
    /// The matrix product, padded to whole thread groups.
    pub padded: Bmnk,
    /// Trips of each thread's loops.
    pub loops: Bmnk,
    /// Threads of a group.
    pub thread_group: Bmnk,
    /// The tile of one trip.
    pub iteration: Bmnk,
    /// Thread groups.
    pub grid: Bmnk,
    /// Whether `k` is split over several groups, which then add their results atomically.
    pub atomic: bool,
    /// How well the threads fill the device.
    pub occupancy: Occupancy,
    /// The share of the work that is not padding; the rest is waste.
    pub padding_efficiency: f32,
    /// Multiplications and additions, padding included.
    pub ops: f32,
    /// The device's peak, in 10⁹ operations per second.
    pub max_gops_per_sec: f32,
    /// The model's inputs, named by [`FEATURE_NAMES`].
    pub features: [f32; 19],
}

impl Kernel {
    /// Works out the figures, whether or not the blocking is [legal](super::Space::check).
    pub fn analyze(&self) -> Result<Analysis, Error> {
        let Self { hardware, types, shape, blocking, .. } = self;
        if let Some(dim) = shape.foreign_dim(blocking) {
            let cause = Illegal::ForeignDim { dim, propagation: shape.propagation() };
            return Err(Error::about(&blocking.to_string(), cause));
        }
        if let Some(layout) = self.layout_shape.filter(|layout| !layout.contains(shape)) {
            let reason = format!("a layout's shape must be `{shape}` or a padding of it");
            return Err(Error::about(&layout.to_string(), reason));
        }
        let oriented = |sizes: Bmnk| if self.transpose { sizes.transposed() } else { sizes };
        // Every product below divides the padded volume, which is within its limit.
        let padded = oriented(shape.padded(blocking)?);
        let [loops, thread_group, iteration] =
            blocking.tiles().map(|tile| oriented(shape.project(tile)));
        let grid = [loops, thread_group, iteration].into_iter().fold(padded, divide);
        let operand = types.operand(shape.propagation()).class();
        let mut analysis = Analysis {
            kernel: *self,
            model: ModelKind::new(hardware.family, shape.is_depthwise()),
            padded,
            loops,
            thread_group,
            iteration,
            grid,
            atomic: grid.k > 1,
            occupancy: Occupancy::new(*hardware, grid, thread_group.volume()),
            padding_efficiency: self.layout_shape.unwrap_or(*shape).padding_efficiency(blocking),
            ops: 2.0 * float_product(&padded.into_array()),
            max_gops_per_sec: hardware.max_gops_per_sec(operand),
            features: [0.0; 19],
        };
        analysis.features = analysis.gather_features();
        Ok(analysis)
    }
}

fn divide(whole: Bmnk, part: Bmnk) -> Bmnk {
    Bmnk { b: whole.b / part.b, m: whole.m / part.m, n: whole.n / part.n, k: whole.k / part.k }
}

/// Rounds after every factor, as the models' features do.
fn float_product(factors: &[u64]) -> f32 {
    factors.iter().map(|&factor| factor as f32).product()
}

impl Occupancy {
    fn new(hardware: Hardware, grid: Bmnk, group_size: u64) -> Self {
        let threads = grid.volume() * group_size;
        let wave = u64::from(hardware.max_threads());
        let waves = threads.div_ceil(wave);
        let groups = float_product(&grid.into_array());
        Self {
            threads,
            group_size,
            waves,
            thread_utilization: (threads as f32 / wave as f32).min(1.0),
            wave_utilization: (threads as f64 / (waves * wave) as f64) as f32,
            group_utilization: (groups / hardware.max_groups() as f32).min(1.0),
        }
    }
}

impl Analysis {
    /// The fraction of the peak that a run of this many seconds reached on the padded operations:
    /// what the models predict. `None` unless the time is positive and gives a finite result.
    pub fn efficiency(&self, seconds: f64) -> Option<f64> {
        Some(self.seconds_at_peak() / seconds).filter(|ratio| ratio.is_finite() && *ratio > 0.0)
    }

    /// The time that an efficiency stands for. `None` unless that is positive, which a model's
    /// prediction need not be.
    pub fn seconds(&self, efficiency: f64) -> Option<f64> {
        Some(self.seconds_at_peak() / efficiency).filter(|time| time.is_finite() && *time > 0.0)
    }

    /// What blockings are ranked by: a predicted efficiency, less the share spent on padding.
    pub fn score(&self, prediction: f32) -> f32 {
        prediction * self.padding_efficiency
    }

    fn seconds_at_peak(&self) -> f64 {
        f64::from(self.ops) / (1e9 * f64::from(self.max_gops_per_sec))
    }

    fn gather_features(&self) -> [f32; 19] {
        let Self { kernel, occupancy, grid, thread_group, iteration, .. } = self;
        let hardware = kernel.hardware;
        let (operand, result) = kernel.types.classes(kernel.shape.propagation());
        let is_xehpg = hardware.family == Family::XeHpg;
        let is_dpas = hardware.fma.counts_as_dpas();
        let threads_pair_up = iteration.m.is_multiple_of(2) && thread_group.n.is_multiple_of(2);
        [
            if is_xehpg { 1.0 } else { 2.0 },
            occupancy.thread_utilization,
            // Meant as a ratio, but the models learned it as an integer quotient.
            occupancy.threads.is_multiple_of(hardware.max_threads().into()).into(),
            occupancy.group_utilization,
            self.ops,
            // `bmnk_g` has no k, despite its name.
            float_product(&[grid.b, grid.m, grid.n]),
            grid.k as f32,
            thread_group.m as f32,
            thread_group.n as f32,
            thread_group.k as f32,
            iteration.b as f32,
            iteration.m as f32,
            iteration.n as f32,
            iteration.k as f32,
            self.loops.k as f32,
            is_dpas.into(),
            (is_dpas && is_xehpg && threads_pair_up).into(),
            (operand as u8).into(),
            (result as u8).into(),
        ]
    }
}
