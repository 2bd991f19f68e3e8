//! From the predictions of a survival model to the probability of outliving a time.

use exact::{exp, ln};
use ghist::Features;
use metrics::{EventTime, Survival};

use super::{Gate, Model, ModelError, Transform};

/// A baseline with more steps than this is thinned to about as many.
const MOST_STEPS: usize = 4096;

/// The cumulative hazard of a row whose hazard ratio is 1, as a step function of time.
#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    /// Rising times, each with the value from then on. Before the first it is 0.
    pub(crate) steps: Vec<(f64, f64)>,
    /// Those for the rows that a gate sends to a fallback, in the order in which gates are asked.
    pub(crate) behind_gates: Vec<(Gate, Self)>,
}

impl Baseline {
    /// Estimates it from the [event times](metrics::MetricSummary::event_times) of the training rows.
    ///
    /// # Errors
    /// If there are none, or a hazard is not finite.
    pub fn fit(events: &[EventTime]) -> Result<Self, ModelError> {
        let total: f64 = events.iter().map(|event| event.weight).sum();
        let least = if events.len() > MOST_STEPS { total / MOST_STEPS as f64 } else { 0.0 };
        let (mut steps, mut hazard, mut skipped) = (Vec::new(), 0.0, 0.0);
        for (count, event) in (1..).zip(events) {
            hazard += event.hazard();
            skipped += event.weight;
            if skipped >= least || count == events.len() {
                steps.push((event.time, hazard));
                skipped = 0.0;
            }
        }
        Self::checked(steps)
    }

    pub(crate) fn checked(steps: Vec<(f64, f64)>) -> Result<Self, ModelError> {
        let is_number = |value: &f64| (0.0..f64::INFINITY).contains(value);
        let is_sound = !steps.is_empty()
            && steps.iter().all(|(time, hazard)| is_number(time) && is_number(hazard))
            && steps.is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1);
        let problem =
            "a baseline needs events, with finite times and hazards that rise from 0 or above";
        is_sound
            .then_some(Self { steps, behind_gates: Vec::new() })
            .ok_or(ModelError::Survival(problem))
    }

    /// Gives the rows that `gate` sends to a fallback the `other` baseline, unless an earlier gate takes
    /// them. Trees that do without a column leave its part of the hazard to their baseline.
    pub fn add_behind(&mut self, gate: Gate, other: Self) {
        self.behind_gates.push((gate, Self { steps: other.steps, behind_gates: Vec::new() }));
    }

    /// The cumulative hazard at a time. It stays the same after the last event.
    pub fn at(&self, time: f64) -> f64 {
        let passed = self.steps.partition_point(|step| step.0 <= time);
        self.steps[..passed].last().map_or(0.0, |step| step.1)
    }
}

/// Survival models.
impl Model {
    /// What its predictions say about the time until an event, if it is a survival model.
    pub fn survival(&self) -> Option<Survival> {
        self.survival
    }

    /// Records that.
    ///
    /// # Errors
    /// Unless the model predicts the exponential of one margin, and any scale is finite and above 0.
    pub fn set_survival(&mut self, survival: Option<Survival>) -> Result<(), ModelError> {
        if survival.is_some() && (self.outputs(), self.transform) != (1, Transform::Exp) {
            return Err(ModelError::Survival(
                "a survival model needs one output, with the transform exp",
            ));
        }
        if matches!(survival, Some(Survival::Aft { scale, .. }) if !(scale > 0.0 && scale.is_finite()))
        {
            return Err(ModelError::Survival(
                "a survival model's scale must be finite and above 0",
            ));
        }
        self.survival = survival;
        Ok(())
    }

    /// The hazard that a Cox model's predictions multiply, if it was fitted.
    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    /// Records that, for the predictions of the default rounds. Changing those drops it.
    ///
    /// # Errors
    /// If one of its gates reads a feature that the model lacks.
    pub fn set_baseline(&mut self, baseline: Option<Baseline>) -> Result<(), ModelError> {
        let mut gates = baseline.iter().flat_map(|it| &it.behind_gates);
        if gates.any(|it| it.0.feature as usize >= self.width + self.derived.len()) {
            return Err(ModelError::Survival(
                "a baseline's gate reads a feature that the model lacks",
            ));
        }
        self.baseline = baseline;
        Ok(())
    }

    /// The number of each row's baseline: 0, unless a gate sends it to a fallback that has its own.
    ///
    /// # Panics
    /// If the rows do not have the model's features.
    pub fn baseline_numbers(&self, features: &Features<'_>) -> Vec<usize> {
        let gates = self.baseline.as_ref().map_or(&[][..], |it| &it.behind_gates);
        let number = |row| gates.iter().position(|it| self.is_new_at(it.0, features, row));
        (0..features.rows()).map(|row| number(row).map_or(0, |place| place + 1)).collect()
    }

    /// The function from a row's prediction and [baseline](Model::baseline_numbers) to the probability
    /// that its event comes after `time`.
    ///
    /// # Errors
    /// If it is no survival model, it lacks its baseline, or the time is negative or not finite.
    pub fn survival_at(&self, time: f64) -> Result<impl Fn(f64, usize) -> f64 + use<>, ModelError> {
        if !(0.0..f64::INFINITY).contains(&time) {
            return Err(ModelError::Survival(
                "a time to survive must be a finite number from 0 up",
            ));
        }
        let (survival, hazards) = match (self.survival, &self.baseline) {
            (Some(cox @ Survival::Cox(_)), Some(baseline)) => {
                let all =
                    [baseline].into_iter().chain(baseline.behind_gates.iter().map(|it| &it.1));
                (cox, all.map(|it| it.at(time)).collect())
            }
            (Some(Survival::Cox(_)), None) => return Err(ModelError::NoBaseline),
            (Some(other), _) => (other, Vec::new()),
            (None, _) => return Err(ModelError::Survival("it is no survival model")),
        };
        let ln_time = ln(time);
        Ok(move |prediction, baseline: usize| match survival {
            Survival::Aft { distribution, scale } if time > 0.0 => {
                distribution.above((ln_time - ln(prediction)) / scale)
            }
            _ => match hazards.get(baseline).filter(|&&hazard| hazard > 0.0) {
                Some(hazard) => exp(-hazard * prediction),
                None => 1.0,
            },
        })
    }
}
