//! Scores on held-out rows after every round, and the best round among them.

use std::sync::Arc;

use ghist::Features;

use super::TrainError;
use super::answers::Answers;
use super::protocol::{Question, Scope};
use super::shards::Shards;
use crate::{Measure, Metric, MetricSummary, Model};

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

/// Where a set's rows are.
pub(super) enum Source<'a> {
    Local {
        features: Features<'a>,
        answers: Box<Answers>,
        /// Row-major, with the trees of all rounds that the curves hold.
        margins: Vec<f64>,
    },
    /// In shards that follow the run, and know these metrics.
    Remote(Scope, Vec<Metric>),
}

struct HeldOut<'a> {
    source: Source<'a>,
    metrics: Vec<Arc<dyn Measure>>,
    /// The place of the first metric's curve.
    first_curve: usize,
}

#[derive(Default)]
pub(super) struct Validation<'a> {
    sets: Vec<HeldOut<'a>>,
    pub curves: Vec<Curve>,
    /// Per curve, the rounds that it likes best, and their score.
    bests: Vec<Option<(usize, f64)>>,
    /// The curves that early stopping follows, unless that is the last set's first.
    pub followed: Option<Vec<usize>>,
    /// The `early_stopping_rounds` of a model that was resumed.
    pub earlier_patience: Option<usize>,
}

impl<'a> Validation<'a> {
    /// Adds a set, and scores the rounds that the model already has, as if it had been there all along.
    pub fn add(
        &mut self,
        name: &str,
        source: Source<'a>,
        metrics: Vec<Arc<dyn Measure>>,
        (model, shards): (&Model, &Shards),
    ) -> Result<(), TrainError> {
        let curve = |metric: &Arc<dyn Measure>| Curve {
            set: name.to_owned(),
            metric: metric.name(),
            scores: Vec::new(),
        };
        let mut curves: Vec<_> = metrics.iter().map(curve).collect();
        let mut set = HeldOut { source, metrics, first_curve: self.curves.len() };
        let mut bests = vec![None; curves.len()];
        let replayed = match (&set.source, shards) {
            (Source::Remote(rows, metrics), Shards::Remote(remote)) => {
                Some(remote.replay(model, *rows, metrics)?)
            }
            _ => None,
        };
        for round in 0..model.rounds() {
            match &replayed {
                Some(scores) => extend(&mut curves, &scores[round * set.metrics.len()..], round)?,
                None => set.score((model, shards), round, &mut curves)?,
            }
            set.track_bests(&curves, &mut bests);
        }
        // The model's own run would have stopped by now, so it did not follow this curve. Its rounds stay.
        let patience = self.earlier_patience.unwrap_or(usize::MAX);
        for (best, curve) in bests.iter_mut().zip(&curves) {
            if best.is_some_and(|(rounds, _)| model.rounds() - rounds > patience) {
                *best = curve.scores.last().map(|&score| (model.rounds(), score));
            }
        }
        self.bests.extend(bests);
        self.curves.extend(curves);
        self.sets.push(set);
        Ok(())
    }

    /// Scores the model's newest round.
    pub fn score(&mut self, model: &Model, shards: &Shards) -> Result<(), TrainError> {
        for set in &mut self.sets {
            let curves = &mut self.curves[set.first_curve..];
            set.score((model, shards), model.rounds() - 1, curves)?;
            set.track_bests(curves, &mut self.bests[set.first_curve..]);
        }
        Ok(())
    }

    /// The best rounds and score of each curve that early stopping follows.
    pub fn followed_bests(&self) -> Vec<(usize, f64)> {
        let usual = self.sets.last().map(|set| set.first_curve);
        let followed = self.followed.as_deref().unwrap_or(usual.as_slice());
        followed.iter().filter_map(|&curve| self.bests[curve]).collect()
    }
}

impl HeldOut<'_> {
    fn score(
        &mut self,
        (model, shards): (&Model, &Shards),
        round: usize,
        curves: &mut [Curve],
    ) -> Result<(), TrainError> {
        let scores: Result<Vec<_>, _> = match &mut self.source {
            Source::Local { features, answers, margins } => {
                model.add_rounds(round..round + 1, features, margins)?;
                let predictions = model.predictions_from(margins.clone());
                let scored = answers.scored(&predictions, model.transform().width(model.outputs()));
                let raw = answers.scored(margins, model.outputs());
                let given = |it: &dyn Measure| if it.takes_margins() { &raw } else { &scored };
                self.metrics.iter().map(|metric| metric.measure(given(&**metric))).collect()
            }
            Source::Remote(rows, metrics) => {
                let question = Question::Score { rows: *rows, metrics: metrics.clone() };
                let summaries: Vec<MetricSummary> = shards.ask_after(Some(model), question)?;
                summaries.iter().map(MetricSummary::value).collect()
            }
        };
        extend(curves, &scores?, round)
    }

    /// A tie goes to the earlier round.
    fn track_bests(&self, curves: &[Curve], bests: &mut [Option<(usize, f64)>]) {
        for ((metric, curve), best) in self.metrics.iter().zip(curves).zip(bests) {
            let (Some(&score), higher) = (curve.scores.last(), metric.higher_is_better()) else {
                continue;
            };
            if best.is_none_or(|(_, best)| if higher { score > best } else { score < best }) {
                *best = Some((curve.scores.len(), score));
            }
        }
    }
}

/// Adds a round's scores to their curves.
fn extend(curves: &mut [Curve], scores: &[f64], round: usize) -> Result<(), TrainError> {
    for (&score, curve) in scores.iter().zip(curves) {
        if score.is_nan() {
            let Curve { set, metric, .. } = curve.clone();
            return Err(TrainError::MetricNotANumber { metric, set, round: round + 1 });
        }
        curve.scores.push(score);
    }
    Ok(())
}
