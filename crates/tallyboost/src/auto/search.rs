//! Climbs one axis after another while the held-out loss falls, and then plans the final run.

use std::time::{Duration, Instant};

use gbm::{Dataset, Fold, MetricError, Params, TrainError};
use rayon::prelude::*;

use super::cost::Work;
use super::curve::{Curve, checkpoints};
use super::space::{Axis, Ladders, Setting, rounded};
use super::{Search, Trial};
use crate::runtime::memory::Growth;
use crate::source::Set;
use crate::{Error, Interrupt, Job, Result};

/// The work for the race: that of this many rounds of the first setting, within bounds.
const RACE_ROUNDS: f64 = 10_000.0;
const RACE_WORK: (f64, f64) = (2e9, 40e9);
/// The most work for the final run, unless it needs more just to match its trial.
const FINAL_WORK: f64 = 40e9;

/// The learning rate and most rounds of a trial: where rounds are cheap, and where they are not.
const GENTLE: (f64, usize) = (0.1, 500);
const BRISK: (f64, usize) = (0.2, 400);
/// The final run gains little from a lower rate, or from more rounds.
const LOWEST_RATE: f64 = 0.02;
const MOST_ROUNDS: usize = 2000;

const FOLDS: usize = 5;
/// Several folds are run until they hold out this many rows, and one holds out no more than that.
const ENOUGH_ROWS: usize = 20_000;
const AMPLE_ROWS: usize = 50_000;
/// A setting must beat the best so far by this share, over the root of the rows that judge it.
const MARGIN: f64 = 0.15;
/// Smaller trees must beat it by this much more, because a trial's high rate flatters them.
const SMALLER_TREES: f64 = 0.004;
/// More rounds count only if they gain more than the loss of this many rows.
const SLACK: f64 = 1.5;

pub(super) struct Race<'a> {
    job: &'a Job,
    interrupt: &'a Interrupt,
    ladders: Ladders,
    work: Work,
    /// The rows of each run of a trial. Without any held out, the job's last validation set judges.
    runs: Vec<Dataset>,
    rate: f64,
    most_rounds: usize,
    /// The rows that a loss is measured on.
    judges: f64,
    /// The work that is left.
    budget: f64,
    /// Under a time limit, the race gets half of it.
    deadline: Option<Instant>,
    metric: gbm::Metric,
    search: Search,
}

/// How a setting did.
#[derive(Clone, Copy)]
struct Outcome {
    setting: Setting,
    rounds: usize,
    loss: f64,
    /// Of all its runs.
    work: f64,
    work_per_round: f64,
    time_per_round: Duration,
}

impl<'a> Race<'a> {
    pub fn new(job: &'a Job, interrupt: &'a Interrupt) -> Result<Self> {
        let (dataset, rows) = (job.bin()?, job.rows());
        // One stump tells the scale of the Hessians, and finds any fault in the labels.
        let mut stump = job.plan.params.clone();
        (stump.max_depth, stump.subsample, stump.early_stopping_rounds) = (1, 1.0, 0);
        let mut probe = job.trainer(&dataset, &stump)?;
        probe.step()?;
        let (trees, metric) = (probe.model().trees(), probe.metric());
        let covers = trees.iter().map(|tree| tree.statistics().covers[0]);
        let hessian = covers.sum::<f64>() / (trees.len() * rows) as f64;
        let ladders =
            Ladders::new(&dataset, &job.plan.recipe.settings, job.plan.params.objective, hessian);

        let (work, first) =
            (Work::new(&dataset), job.params_with(&ladders.parameters(ladders.start))?);
        let leaves = match (first.max_leaves, first.max_depth) {
            (0, 1..=16) => 1 << first.max_depth,
            (0, _) => rows,
            (leaves, _) => leaves as usize,
        };
        let round = trees.len() as f64 * work.of_tree(leaves.min(rows));
        let budget = (RACE_ROUNDS * round).clamp(RACE_WORK.0, RACE_WORK.1);
        let (rate, most_rounds) = if RACE_ROUNDS * round <= RACE_WORK.0 { GENTLE } else { BRISK };

        let count = (rows / AMPLE_ROWS).clamp(FOLDS, 100);
        let affordable = (budget / (round * 4.0 * most_rounds as f64)) as usize;
        let folds = (ENOUGH_ROWS * count).div_ceil(rows).min(affordable).clamp(1, count);
        let fold = |index| dataset.holding_out(Fold { index, count: count as u32 });
        let (runs, judges, judged_on) = match job.judge() {
            Some((name, set)) => (vec![dataset], set.len(), name.clone()),
            None => {
                let words = format!("{folds} of {count} folds");
                ((0..folds as u32).map(fold).collect(), rows * folds / count, words)
            }
        };
        let (trials, chosen) = Default::default();
        let search =
            Search { metric: metric.to_string(), judged_on, trials, chosen, hurried: false };
        Ok(Self {
            judges: judges as f64,
            deadline: job.time_left().and_then(|left| Instant::now().checked_add(left / 2)),
            job,
            interrupt,
            ladders,
            work,
            runs,
            rate,
            most_rounds,
            budget,
            metric,
            search,
        })
    }

    pub fn run(mut self, mut after_trial: impl FnMut(&Trial)) -> Result<Search> {
        let mut best = self.trial(self.ladders.start)?;
        if let Some(best) = &mut best {
            after_trial(self.record(best, true));
            for axis in Axis::ALL {
                self.climb(axis, best, &mut after_trial)?;
            }
        }
        self.search.chosen = self.plan(best);
        Ok(self.search)
    }

    /// Tries the next rung up, or else down, for as long as that helps. Encodings have no order, so all
    /// are tried.
    fn climb(
        &mut self,
        axis: Axis,
        best: &mut Outcome,
        report: &mut impl FnMut(&Trial),
    ) -> Result<()> {
        let from = best.setting.rung(axis);
        for direction in [1, -1] {
            let mut rung = from.checked_add_signed(direction);
            while let Some(next) = rung.filter(|&next| self.ladders.allows(axis, next)) {
                if self.budget < best.work / 2.0 || self.search.hurried {
                    return Ok(());
                }
                let outcome = self.trial(best.setting.at(axis, next))?;
                // One that the time limit cut short says nothing about its setting.
                let Some(outcome) = outcome.filter(|_| !self.search.hurried) else { break };
                let is_smaller = axis == Axis::Leaves && direction < 0;
                let margin =
                    MARGIN / self.judges.sqrt() + if is_smaller { SMALLER_TREES } else { 0.0 };
                let leads = outcome.loss < best.loss - margin * best.loss.abs();
                report(self.record(&outcome, leads));
                match leads {
                    true => *best = outcome,
                    false if axis != Axis::Encoding => break,
                    false => {}
                }
                rung = next.checked_add_signed(direction);
            }
            if best.setting.rung(axis) != from {
                break;
            }
        }
        Ok(())
    }

    fn record(&mut self, outcome: &Outcome, leads: bool) -> &Trial {
        let score = if self.metric.higher_is_better() { 1.0 - outcome.loss } else { outcome.loss };
        let setting = self.ladders.parameters(outcome.setting);
        self.search.trials.push(Trial { setting, rounds: outcome.rounds, score, leads });
        &self.search.trials[self.search.trials.len() - 1]
    }

    /// It is `None` if no run has a score, as with too few queries.
    fn trial(&mut self, setting: Setting) -> Result<Option<Outcome>> {
        let named = [self.ladders.parameters(setting), self.ladders.common.clone()].concat();
        let mut params = self.job.params_with(&named)?;
        (params.rounds, params.learning_rate) = (self.most_rounds, self.rate);
        params.early_stopping_rounds = 0;
        let (began, run) = (Instant::now(), |dataset| self.curve(dataset, &params));
        let runs: Vec<_> = match self.job.rows {
            Set::Memory(_) => self.runs.par_iter().with_max_len(1).map(run).collect(),
            // Shards hold the state of one run at a time.
            Set::Shards(_) => self.runs.iter().map(run).collect(),
        };
        let (mut curves, works): (Vec<_>, Vec<_>) = runs.into_iter().collect::<Result<_>>()?;
        curves.retain(|curve| curve.rounds() > 0);

        let (work, rounds_run) =
            (works.iter().sum(), curves.iter().map(Curve::rounds).sum::<usize>());
        self.budget -= work;
        self.search.hurried |= self.is_late();
        Ok(Curve::mean(&curves).first_within(SLACK / self.judges).map(|(rounds, loss)| Outcome {
            work_per_round: work / rounds_run as f64,
            time_per_round: began.elapsed() / rounds_run as u32,
            setting,
            rounds,
            loss,
            work,
        }))
    }

    /// One run's losses, and its work.
    fn curve(&self, dataset: &Dataset, params: &Params) -> Result<(Curve, f64)> {
        let (mut trainer, mut curve) = (self.job.trainer(dataset, params)?, Curve::default());
        if let Some((name, set)) = self.job.judge() {
            set.watch(&mut trainer, name, (&[], &[]))?;
        }
        let mut growth = Growth::default();
        for rounds in checkpoints(params.rounds) {
            while trainer.model().rounds() < rounds && trainer.step()? {
                growth.check(trainer.tree_bytes())?;
                if self.interrupt.is_raised() {
                    return Err(Error::Interrupted);
                }
            }
            let score = match trainer.curves().first() {
                Some(validation) => validation.scores[rounds - 1],
                None => match trainer.held_out_score(&self.metric) {
                    Err(TrainError::Metric(MetricError::Undefined { .. })) => break,
                    other => other?,
                },
            };
            curve.push(rounds, if self.metric.higher_is_better() { 1.0 - score } else { score });
            if curve.has_stalled() || self.is_late() {
                break;
            }
        }
        Ok((curve, self.work.of(trainer.model())))
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The final run goes as far as the best trial in smaller steps, and a little further, because
    /// those and the added rows both put off overfitting.
    fn plan(&mut self, best: Option<Outcome>) -> Vec<(&'static str, String)> {
        let Some(best) = best else { return Vec::new() };
        let was_improving = best.rounds * 10 > self.most_rounds * 9;
        let distance = self.rate * best.rounds as f64 * if was_improving { 2.5 } else { 1.15 };
        let affordable = ((FINAL_WORK / best.work_per_round) as usize).max(best.rounds * 3 / 2);
        let mut rounds = ((distance / LOWEST_RATE) as usize).min(affordable).min(MOST_ROUNDS);
        if let Some(left) = self.job.time_left() {
            let in_time = (0.8 * left.div_duration_f64(best.time_per_round)) as usize;
            self.search.hurried |= in_time < rounds;
            rounds = rounds.min(in_time).max(1);
        }
        let rate = (distance / rounds as f64).min(self.rate);

        let mut chosen = vec![("learning_rate", rounded(rate))];
        let is_set = self.job.plan.recipe.settings.is_set("early_stopping_rounds");
        // A metric that was given only to be reported must not end the run.
        let adds_stop = !is_set && self.job.judge().is_some() && self.job.follows(&self.metric);
        chosen.extend(adds_stop.then(|| ("early_stopping_rounds", (50 + rounds / 8).to_string())));
        if !was_improving && (adds_stop || self.job.plan.params.early_stopping_rounds > 0) {
            rounds += rounds / 2;
        }
        chosen.insert(0, ("rounds", rounds.to_string()));
        [chosen, self.ladders.parameters(best.setting), self.ladders.common.clone()].concat()
    }
}
