//! The objective as a parameter, and what the other parameters make of it.

use std::str::FromStr;
use std::sync::Arc;

use super::{ClassWeight, ParamError, ParamKind, Params};
use crate::model::Model;
use crate::objective::{Alias, Library, Loss, LossParams, Objective};
use metrics::Metric;

impl FromStr for Objective {
    type Err = ParamError;

    fn from_str(text: &str) -> Result<Self, ParamError> {
        let kind = ParamKind::Choice(Self::NAMES);
        let found = kind.canonical(text).and_then(|name| Self::from_name(&name));
        found.ok_or_else(|| kind.refuse("objective", text))
    }
}

impl Objective {
    /// The objective with this name, here or in another library.
    ///
    /// # Errors
    /// If we have none that is the same.
    pub fn named(name: &str) -> Result<Self, ParamError> {
        Spelling::find(name).map_or_else(|| name.parse(), |spelling| Ok(spelling.objective))
    }
}

/// Another library's name for an objective, which tells whose dialect the user speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spelling {
    pub name: &'static str,
    pub alias: &'static Alias,
    pub objective: Objective,
}

impl Spelling {
    pub(super) fn find(text: &str) -> Option<Self> {
        let text = with_argument(text).map_or(text, |(name, ..)| name).trim();
        let all = Objective::ALL.iter().flat_map(|&objective| {
            let aliases = objective.description().aliases.iter();
            aliases.filter(|alias| alias.library != Library::Onednn).flat_map(move |alias| {
                alias.names.split(' ').map(move |name| Self { name, alias, objective })
            })
        });
        // Only the letter case tells CatBoost's `RMSE` from LightGBM's `rmse`.
        let alike = all.filter(|it| it.name.eq_ignore_ascii_case(text));
        alike.min_by_key(|it| it.name != text).filter(|it| it.name != it.objective.name())
    }
}

/// The name, the key and the value in one of CatBoost's losses, such as `Huber:delta=2`.
fn with_argument(text: &str) -> Option<(&str, &str, &str)> {
    let (name, argument) = text.split_once(':')?;
    argument.split_once('=').map(|(key, value)| (name, key.trim(), value))
}

/// The parameter that the `text` of an objective sets as well, with its value.
pub(super) fn argument(
    objective: Objective,
    text: &str,
) -> Result<Option<(&'static str, &str)>, ParamError> {
    let Some((_, key, value)) = with_argument(text) else { return Ok(None) };
    let known = objective.alias(Library::Catboost).and_then(|alias| alias.argument);
    match known.filter(|known| known.0 == key) {
        Some((_, parameter)) => Ok(Some((parameter, value))),
        None => {
            let advice = format!("{objective} has nothing like {key}");
            Err(ParamError::Refused { name: text.into(), advice })
        }
    }
}

impl Params {
    /// Those that a model records. One of another library or release keeps its default.
    pub fn recorded_in(model: &Model) -> Self {
        let mut params = Self::default();
        model.parameters().iter().for_each(|(name, text)| _ = params.set(name, text));
        params
    }

    /// The objective's loss, for labels with this many classes if it has an output for each.
    pub fn loss(&self, classes: usize) -> Arc<dyn Loss> {
        self.objective.loss(&self.of_loss(), classes)
    }

    /// Whether `class_weight` or `scale_pos_weight` changes the rows' weights.
    pub fn weighs_classes(&self) -> bool {
        self.class_weight != ClassWeight::None || self.scale_pos_weight != 1.0
    }

    /// The power for [`Calibration::fit`](crate::Calibration::fit), unless the objective has no intervals.
    pub fn interval_power(&self) -> Option<f64> {
        self.objective.description().interval_power.map(|power| power(&self.of_loss()))
    }

    /// Whether the objective has an `sd` whose factor is yet to be measured.
    pub fn lacks_sd_factor(&self) -> bool {
        self.objective.description().link.has_sd() && self.normal_sd_factor == 0.0
    }

    fn of_loss(&self) -> LossParams {
        LossParams {
            quantiles: self.quantiles.0.clone(),
            huber_delta: self.huber_delta,
            poisson_max_delta_step: self.poisson_max_delta_step,
            tweedie_variance_power: self.tweedie_variance_power,
            normal_sd_factor: self.normal_sd_factor,
            softmax_damping: self.softmax_damping,
            lambdamart_truncation: self.lambdamart_truncation,
            cox_ties: self.cox_ties,
            aft_distribution: self.aft_distribution,
            aft_scale: self.aft_scale,
        }
    }
}

impl Model {
    /// The metrics that suit the model's objective, its own loss first.
    pub fn usual_metrics(&self) -> Vec<Metric> {
        self.metrics_with(&Params::recorded_in(self).of_loss())
    }
}
