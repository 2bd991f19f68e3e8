//! Fitting a model to measured times.

mod edges;
mod fit;
mod holdout;
mod quality;

use std::collections::HashSet;

use gbm::{Library, Objective, Params};
use hwmodel::conv::{Analysis, Timing};

pub use quality::{Quality, Regret};

use crate::error::ensure;
use crate::{CostModel, Error};

/// One timed kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    analysis: Analysis,
    seconds: f64,
    efficiency: f64,
    weight: f64,
    /// Whether the buffers were not left to oneDNN.
    sets_buffers: bool,
}

impl Measurement {
    /// The time must be positive. A sample of weight 0 is as good as left out.
    pub fn new(analysis: Analysis, seconds: f64, weight: f64) -> Result<Self, Error> {
        let efficiency = analysis.efficiency(seconds).filter(|&e| (e as f32).is_normal());
        let efficiency = efficiency.ok_or_else(|| {
            Error::Invalid(format!("`sec` must be a time in seconds above 0, not {seconds:?}"))
        })?;
        ensure(
            weight.is_finite() && weight >= 0.0,
            format_args!("`weight` must be a finite number from 0 up, not {weight:?}"),
        )?;
        Ok(Self { analysis, seconds, efficiency, weight, sets_buffers: false })
    }

    /// A row of oneDNN's tuner or of benchdnn. The tuner can time a blocking both with the usual
    /// buffers and without, and [`train`] then takes the first: a model's choice runs with those.
    pub fn of(timing: &Timing, weight: f64) -> Result<Self, Error> {
        let sample =
            Self::new(timing.space.analyze(&timing.config.blocking)?, timing.seconds, weight)?;
        Ok(Self { sets_buffers: timing.config.buffers.is_some(), ..sample })
    }

    /// The kernel.
    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }
}

/// How to train.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainOptions<'a> {
    /// The objective must be squared or relative squared error. The seed also picks the hold-out.
    pub params: Params,
    /// A model to keep and add trees to.
    pub base: Option<&'a CostModel>,
    /// The share of the layers on which quality is measured.
    pub holdout: f64,
}

impl Default for TrainOptions<'_> {
    /// About the size of oneDNN's larger models: 200 trees of depth 8.
    fn default() -> Self {
        let mut params = Params::default();
        (params.objective, params.rounds, params.max_depth) = (Objective::Squared, 200, 8);
        Self { params, base: None, holdout: 0.2 }
    }
}

/// The result of [`train`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainedCostModel {
    /// Fitted to all the samples.
    pub model: CostModel,
    /// The number of samples that were used.
    pub rows: usize,
    /// The number of their layers.
    pub layers: usize,
    /// The number of layers that were held out.
    pub held_out_layers: usize,
    /// On those layers: a model fitted to the others (`trained`), the `base` if there is one, and
    /// the analytical `estimate`. It is empty if nothing was held out.
    pub quality: Vec<Quality>,
    /// What looks wrong with the samples.
    pub warnings: Vec<String>,
}

/// Measures how well a fit does on layers that it has not seen, then fits to all the samples.
///
/// New trees stay within the limits of oneDNN's format, so the result can be exported to it
/// whenever the base can.
pub fn train(
    samples: &[Measurement],
    options: &TrainOptions<'_>,
) -> Result<TrainedCostModel, Error> {
    let TrainOptions { params, base, holdout } = options;
    ensure(
        params.objective.alias(Library::Onednn).is_some(),
        format_args!("the objective must be squared or relative_squared, not {}", params.objective),
    )?;
    ensure((0.0..1.0).contains(holdout), "the share to hold out must be from 0 to below 1")?;
    let mut samples: Vec<_> = samples.iter().filter(|sample| sample.weight > 0.0).collect();
    let usual = samples.iter().filter(|sample| !sample.sets_buffers);
    let usual: HashSet<_> = usual.map(|sample| sample.analysis.kernel).collect();
    samples.retain(|sample| !(sample.sets_buffers && usual.contains(&sample.analysis.kernel)));
    ensure(!samples.is_empty(), "there is no row with a time and a weight above 0")?;

    let split = holdout::split(&samples, *holdout, params.seed);
    let mut warnings = doubts(&samples);
    let mut quality = Vec::new();
    if !split.held.is_empty() {
        let kernels: Vec<_> = split.held.iter().map(|sample| sample.analysis).collect();
        let trial = fit::fit(&split.kept, params, *base)?;
        for (name, model) in [("trained", &trial)].into_iter().chain(base.map(|b| ("base", b))) {
            quality.push(Quality::new(name, &split.held, &model.predict(&kernels)?));
        }
        let estimates: Vec<_> = kernels.iter().map(Analysis::estimate).collect();
        quality.push(Quality::new("estimate", &split.held, &estimates));
    } else if *holdout > 0.0 {
        warnings.push("all rows are of one layer, so none is held out to measure quality".into());
    }
    Ok(TrainedCostModel {
        model: fit::fit(&samples, params, *base)?,
        rows: samples.len(),
        layers: split.layers,
        held_out_layers: split.held_layers,
        quality,
        warnings,
    })
}

/// Signs of times in another unit.
fn doubts(samples: &[&Measurement]) -> Vec<String> {
    let best = samples.iter().map(|sample| sample.efficiency).fold(0.0, f64::max);
    let doubt = match best {
        2.0.. => format!("a row runs at {best:.1} times the device's peak"),
        ..0.001 => "no row reaches 0.1% of the device's peak".into(),
        _ => return Vec::new(),
    };
    vec![format!("{doubt}: check that `sec` is in seconds")]
}
