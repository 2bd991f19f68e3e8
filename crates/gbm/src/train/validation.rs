//! Scores on held-out rows after every round, and the best round among them.

use std::sync::Arc;

use ghist::Features;

use super::TrainError;
use super::examples::Answers;
use crate::{Measure, Model};

/// One metric on one validation set, round by round.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The set's name.
    pub set: String,
    /// The metric's name.
    pub metric: String,
    /// The score after each round: `scores[0]` is that of the first round.
    pub scores: Vec<f64>,
}

struct HeldOut<'a> {
    features: Features<'a>,
    answers: Answers,
    /// Row-major, with the trees of all rounds that the curves hold.
    margins: Vec<f64>,
    metrics: Vec<Arc<dyn Measure>>,
    /// The place of the first metric's curve.
    first_curve: usize,
}

#[derive(Default)]
pub(super) struct Validation<'a> {
    sets: Vec<HeldOut<'a>>,
    pub curves: Vec<Curve>,
    /// The rounds that the last set's first metric likes best, and their score.
    pub best: Option<(usize, f64)>,
}

impl<'a> Validation<'a> {
    /// Adds a set, and scores the rounds that the model already has, as if it had been there all along.
    pub fn add(
        &mut self,
        name: &str,
        (features, answers): (Features<'a>, Answers),
        metrics: Vec<Arc<dyn Measure>>,
        model: &Model,
    ) -> Result<(), TrainError> {
        let mut margins = answers.starting_margins(model.intercepts());
        model.add_rounds(0..0, &features, &mut margins)?;
        let curve = |metric: &Arc<dyn Measure>| Curve {
            set: name.to_owned(),
            metric: metric.name(),
            scores: Vec::new(),
        };
        let mut curves: Vec<_> = metrics.iter().map(curve).collect();
        let mut set =
            HeldOut { features, answers, margins, metrics, first_curve: self.curves.len() };
        let mut best = None;
        for round in 0..model.rounds() {
            set.score(model, round, &mut curves)?;
            set.track_best(&curves[0], &mut best);
        }
        self.best = best;
        self.curves.extend(curves);
        self.sets.push(set);
        Ok(())
    }

    /// Scores the model's newest round.
    pub fn score(&mut self, model: &Model) -> Result<(), TrainError> {
        for set in &mut self.sets {
            set.score(model, model.rounds() - 1, &mut self.curves[set.first_curve..])?;
        }
        if let Some(last) = self.sets.last() {
            last.track_best(&self.curves[last.first_curve], &mut self.best);
        }
        Ok(())
    }
}

impl HeldOut<'_> {
    fn score(
        &mut self,
        model: &Model,
        round: usize,
        curves: &mut [Curve],
    ) -> Result<(), TrainError> {
        model.add_rounds(round..round + 1, &self.features, &mut self.margins)?;
        let predictions = model.predictions_from(self.margins.clone());
        let scored = self.answers.scored(&predictions, model.transform().width(model.outputs()));
        for (metric, curve) in self.metrics.iter().zip(curves) {
            let score = metric.measure(&scored)?;
            if score.is_nan() {
                let Curve { set, metric, .. } = curve.clone();
                return Err(TrainError::MetricNotANumber { metric, set, round: round + 1 });
            }
            curve.scores.push(score);
        }
        Ok(())
    }

    /// A tie goes to the earlier round.
    fn track_best(&self, curve: &Curve, best: &mut Option<(usize, f64)>) {
        let Some(&score) = curve.scores.last() else { return };
        let higher = self.metrics[0].higher_is_better();
        if best.is_none_or(|(_, best)| if higher { score > best } else { score < best }) {
            *best = Some((curve.scores.len(), score));
        }
    }
}
