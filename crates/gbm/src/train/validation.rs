//! Scores on other rows after every round, which early stopping follows.

use std::sync::Arc;

use ghist::Features;

use super::{EarlyStopping, Trainer};
use crate::backend::{Question, RoundScores, Run, Scoring};
use crate::data::{Examples, MetaInfo, Scope, TrainError, ensure, prepare};
use crate::model::Model;
use metrics::{Measure, MetricSummary};

/// The most bytes in the answer to a replay, unless one round has more.
const REPLAY_BYTES: usize = 4 << 20;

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

impl<'a> Trainer<'a> {
    /// Scores these rows after every round, by `metrics` or, if there are none, by the loss's own.
    /// Early stopping follows the first metric of the last set.
    ///
    /// # Errors
    /// If the rows are not like the training rows, or a label or weight is not allowed.
    pub fn validate_on(
        &mut self,
        name: &str,
        examples: Examples<'a>,
        metrics: &[Arc<dyn Measure>],
    ) -> Result<(), TrainError> {
        let (features, meta) = prepare(&[examples])?.remove(0);
        meta.check_for(&*self.booster.loss, self.labels_per_row, self.model.outputs())?;
        let has_offsets = meta.offsets_per_row > 0 || !self.model.roles().needs_offset;
        let problem = "the training rows have offsets, so the validation rows need them too";
        ensure(has_offsets, problem)?;
        let mut margins = meta.starting_margins(self.model.intercepts());
        self.model.add_rounds(0..0, &features, &mut margins)?;
        self.add_set(name, ValidationRows::Given { features, meta: meta.into(), margins }, metrics)
    }

    /// As [`Trainer::validate_on`], for rows that the back end keeps. A metric that is not built in has
    /// their labels and margins gathered.
    ///
    /// # Errors
    /// If the back end fails, or a metric is undefined in a round that the model already has.
    pub fn validate_on_scope(
        &mut self,
        name: &str,
        scope: Scope,
        metrics: &[Arc<dyn Measure>],
    ) -> Result<(), TrainError> {
        if self.model.rounds() > 0 && !matches!(scope, Scope::Set(_)) {
            return Err(TrainError::Misuse("a fold is validated on from its first round"));
        }
        self.add_set(name, ValidationRows::Kept(scope), metrics)
    }

    /// Makes early stopping follow these of the [curves](Trainer::curves). The run ends when one of them
    /// stalls, and keeps that one's best rounds, or else the first one's.
    ///
    /// # Errors
    /// If there is no such curve.
    pub fn follow(&mut self, curves: Vec<usize>) -> Result<(), TrainError> {
        if curves.iter().any(|&curve| curve >= self.curves().len()) {
            return Err(TrainError::Misuse("there is no such curve"));
        }
        self.validation.followed = Some(curves);
        Ok(())
    }

    /// Every validation score so far, by set and then by metric.
    pub fn curves(&self) -> &[Curve] {
        &self.validation.curves
    }

    /// The number of rounds that early stopping would keep, and their score.
    pub fn best(&self) -> Option<(usize, f64)> {
        let Validation { curves, stopping, .. } = &self.validation;
        let followed = self.validation.followed();
        let rules = followed.iter().map(|&curve| &stopping[curve]);
        let curve = *followed.get(EarlyStopping::decider(rules, self.booster.params.rounds))?;
        stopping[curve].best().map(|(rounds, _)| (rounds, curves[curve].scores[rounds - 1]))
    }

    /// Adds a set, and scores the rounds that the model already has, as if it had been there all along.
    fn add_set(
        &mut self,
        name: &str,
        rows: ValidationRows<'a>,
        metrics: &[Arc<dyn Measure>],
    ) -> Result<(), TrainError> {
        let metrics =
            if metrics.is_empty() { vec![Arc::new(self.metric()) as _] } else { metrics.to_vec() };
        let Self { validation, model, run, booster, .. } = self;
        let curve = |metric: &Arc<dyn Measure>| Curve {
            set: name.into(),
            metric: metric.name(),
            scores: Vec::new(),
        };
        let mut curves: Vec<_> = metrics.iter().map(curve).collect();
        let mut stopping = vec![EarlyStopping::of(&booster.params); metrics.len()];
        let mut set = ScoredSet { rows, metrics, first_curve: validation.curves.len() };
        let earlier = match set.rows {
            ValidationRows::Kept(scope) => replay(scope, &set.metrics, model, &**run),
            _ => (0..model.rounds()).map(|round| set.score(round, model, &**run)).collect(),
        };
        for scores in earlier? {
            set.record(scores, &mut curves, &mut stopping)?;
        }
        // The model's own run would have stopped by now, so it did not follow this curve. Its rounds stay.
        let patience = validation.earlier_patience.unwrap_or(usize::MAX);
        let is_past =
            |rule: &EarlyStopping| rule.best().is_some_and(|it| model.rounds() - it.0 > patience);
        stopping.iter_mut().filter(|rule| is_past(rule)).for_each(EarlyStopping::restart);
        validation.stopping.extend(stopping);
        validation.curves.extend(curves);
        validation.sets.push(set);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Validation<'a> {
    sets: Vec<ScoredSet<'a>>,
    pub curves: Vec<Curve>,
    /// Per curve.
    stopping: Vec<EarlyStopping>,
    /// The curves that early stopping follows, unless that is the last set's first.
    followed: Option<Vec<usize>>,
    /// The `early_stopping_rounds` of a model that was resumed.
    pub earlier_patience: Option<usize>,
}

impl Validation<'_> {
    pub fn score_last_round(&mut self, model: &Model, run: &dyn Run) -> Result<(), TrainError> {
        for set in &mut self.sets {
            let (scores, first) = (set.score(model.rounds() - 1, model, run)?, set.first_curve);
            set.record(scores, &mut self.curves[first..], &mut self.stopping[first..])?;
        }
        Ok(())
    }

    /// The labels and margins of the first set, or else of the held-out rows. The back end can `gather` its own.
    pub fn first_rows(
        &self,
        gather: impl FnOnce(Scope) -> Result<(MetaInfo, Vec<f64>), TrainError>,
    ) -> Result<(MetaInfo, Vec<f64>), TrainError> {
        match self.sets.first().map(|set| &set.rows) {
            Some(ValidationRows::Given { meta, margins, .. }) => {
                Ok((*meta.clone(), margins.clone()))
            }
            Some(ValidationRows::Kept(scope)) => gather(*scope),
            None => gather(Scope::HeldOut),
        }
    }

    pub fn has_stalled(&self) -> bool {
        self.followed().iter().any(|&curve| self.stopping[curve].has_stalled())
    }

    fn followed(&self) -> &[usize] {
        let usual = self.sets.last().map(|set| std::slice::from_ref(&set.first_curve));
        self.followed.as_deref().or(usual).unwrap_or_default()
    }
}

struct ScoredSet<'a> {
    rows: ValidationRows<'a>,
    metrics: Vec<Arc<dyn Measure>>,
    /// The place of the first metric's curve.
    first_curve: usize,
}

impl ScoredSet<'_> {
    /// The scores after the next round.
    fn score(
        &mut self,
        round: usize,
        model: &Model,
        run: &dyn Run,
    ) -> Result<Vec<f64>, TrainError> {
        match &mut self.rows {
            ValidationRows::Given { features, meta, margins } => {
                model.add_rounds(round..round + 1, features, margins)?;
                measure(&self.metrics, meta, margins, model)
            }
            ValidationRows::Kept(scope) => {
                let question = Question::Score(scoring(*scope, &self.metrics));
                values(run.ask(question, Some(model))?.single()?, model, &self.metrics)
            }
        }
    }

    /// Adds a round's scores to their curves.
    fn record(
        &self,
        scores: Vec<f64>,
        curves: &mut [Curve],
        stopping: &mut [EarlyStopping],
    ) -> Result<(), TrainError> {
        for (place, (score, metric)) in scores.into_iter().zip(&self.metrics).enumerate() {
            let round = curves[place].scores.len() + 1;
            if score.is_nan() {
                let Curve { set, metric, .. } = curves[place].clone();
                return Err(TrainError::MetricNotANumber { metric, set, round });
            }
            curves[place].scores.push(score);
            stopping[place].record(round, if metric.higher_is_better() { -score } else { score });
        }
        Ok(())
    }
}

type Metrics = [Arc<dyn Measure>];

enum ValidationRows<'a> {
    /// The model scores them, whatever the back end. The margins are row-major.
    Given { features: Features<'a>, meta: Box<MetaInfo>, margins: Vec<f64> },
    /// They follow the trees in the back end.
    Kept(Scope),
}

/// The scores of rows in the back end after each round that the model has.
fn replay(
    scope: Scope,
    metrics: &Metrics,
    model: &Model,
    run: &dyn Run,
) -> Result<Vec<Vec<f64>>, TrainError> {
    let (mut all, mut at_once) = (Vec::new(), 1);
    while all.len() < model.rounds() {
        let rounds = all.len()..model.rounds().min(all.len() + at_once);
        let scoring = scoring(scope, metrics);
        let question = Question::Replay { model: Arc::new(model.uncompiled()), rounds, scoring };
        let answers: Vec<RoundScores> = run.ask(question, Some(model))?.try_into()?;
        at_once = REPLAY_BYTES.div_ceil(answers.first().ok_or(TrainError::WrongReply)?.bytes());
        for answer in answers {
            all.push(values(answer, model, metrics)?);
        }
    }
    Ok(all)
}

/// Asks for summaries if all metrics have them, and otherwise for the rows.
fn scoring(scope: Scope, metrics: &Metrics) -> Scoring {
    let built_in: Option<Vec<_>> =
        metrics.iter().map(|metric| metric.built_in().cloned()).collect();
    Scoring { gathers: built_in.is_none(), ..Scoring::new(scope, built_in.unwrap_or_default()) }
}

fn values(scores: RoundScores, model: &Model, metrics: &Metrics) -> Result<Vec<f64>, TrainError> {
    if scores.summaries.len() == metrics.len() {
        return Ok(scores.summaries.iter().map(MetricSummary::value).collect::<Result<_, _>>()?);
    }
    let (meta, margins) = scores.into_rows();
    measure(metrics, &meta, &margins, model)
}

fn measure(
    metrics: &Metrics,
    meta: &MetaInfo,
    margins: &[f64],
    model: &Model,
) -> Result<Vec<f64>, TrainError> {
    let predictions = model.predictions_from(margins.to_vec());
    let scored = meta.scored(&predictions, model.transform().width(model.outputs()));
    let scored = scored.with_sd(model.transform().has_sd()).survival(model.survival());
    let raw = meta.scored(margins, model.outputs());
    let measure =
        |it: &Arc<dyn Measure>| it.measure(if it.takes_margins() { &raw } else { &scored });
    Ok(metrics.iter().map(measure).collect::<Result<_, _>>()?)
}
