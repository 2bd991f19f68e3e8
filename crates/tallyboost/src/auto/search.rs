//! Varies one hyperparameter after another while the held-out loss falls, and then plans the final run.

use std::time::{Duration, Instant};

use gbm::{Dataset, EarlyStopping, Metric, MetricError, Params, TrainError};
use rayon::prelude::*;

use super::cost::WorkEstimate;
use super::curve::{self, best_mean, scored_rounds};
use super::space::{Hyperparameter, SearchPoint, SearchSpace, rounded};
use super::{Search, Trial, TrialRunner};
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::TreeGuard;
use crate::{Error, Interrupt, Result};

/// The work for the search: that of this many rounds of the first trial, within bounds.
const SEARCH_ROUNDS: f64 = 10_000.0;
const LEAST_WORK: f64 = 2e9;
const MOST_WORK: f64 = 40e9;
/// The most work for the final run, unless it needs more just to match its trial.
const FINAL_WORK: f64 = 40e9;

/// The learning rate and most rounds of a trial: where rounds are cheap, and where they are not.
const SLOW_TRIALS: (f64, usize) = (0.1, 500);
const FAST_TRIALS: (f64, usize) = (0.2, 400);
/// The final run gains little from a lower rate, or from more rounds.
const LOWEST_RATE: f64 = 0.02;
const MOST_ROUNDS: usize = 2000;

const FOLDS: usize = 5;
/// Several folds are run until they hold out this many rows, and one holds out no more than that.
const ENOUGH_ROWS: usize = 20_000;
const AMPLE_ROWS: usize = 50_000;
/// A trial must beat the best so far by this share, over the root of the rows that it is scored on.
const MARGIN: f64 = 0.15;
/// Smaller trees must beat it by this much more, because a trial's high rate flatters them.
const SMALLER_TREES: f64 = 0.004;
/// More rounds count only if they gain more than the loss of this many rows.
const SLACK: f64 = 1.5;

/// Searches for parameters that suit `dataset`.
pub(crate) fn search(
    runner: &dyn TrialRunner,
    plan: &TrainingPlan,
    dataset: Dataset,
    interrupt: &Interrupt,
    after_trial: &mut dyn FnMut(&Trial),
) -> Result<Search> {
    let mut searcher = Searcher::new(runner, plan, dataset, interrupt)?;
    if let Some(mut best) = searcher.trial(searcher.space.start)? {
        after_trial(searcher.record(&best, true));
        for parameter in Hyperparameter::ALL {
            searcher.climb(parameter, &mut best, after_trial)?;
        }
        searcher.search.chosen = searcher.final_parameters(&best);
    }
    Ok(searcher.search)
}

struct Searcher<'a> {
    runner: &'a dyn TrialRunner,
    plan: &'a TrainingPlan,
    interrupt: &'a Interrupt,
    space: SearchSpace,
    work: WorkEstimate,
    /// The rows of each run of a trial. If they hold none out, the runner has a validation set.
    runs: Vec<Dataset>,
    rate: f64,
    most_rounds: usize,
    /// The rows that a loss is measured on.
    validation_rows: f64,
    work_left: f64,
    /// Under a time limit, the search gets half of it.
    deadline: Option<Instant>,
    metric: Metric,
    search: Search,
}

struct TrialResult {
    point: SearchPoint,
    rounds: usize,
    loss: f64,
    /// Of all its runs.
    work: f64,
    work_per_round: f64,
    time_per_round: Duration,
}

impl<'a> Searcher<'a> {
    fn new(
        runner: &'a dyn TrialRunner,
        plan: &'a TrainingPlan,
        dataset: Dataset,
        interrupt: &'a Interrupt,
    ) -> Result<Self> {
        // One stump tells the scale of the Hessians, and finds any fault in the labels.
        let (rows, mut stump) = (dataset.rows(), plan.params.clone());
        stump.max_depth = 1;
        stump.subsample = 1.0;
        stump.early_stopping_rounds = 0;
        let mut probe = runner.start(&dataset, &stump)?;
        probe.step()?;
        let (trees, metric) = (probe.model().trees(), probe.metric());
        let covers = trees.iter().map(|tree| tree.statistics().covers[0]);
        let hessian = covers.sum::<f64>() / (trees.len() * rows) as f64;
        let space =
            SearchSpace::new(&dataset, &plan.recipe.settings, plan.params.objective, hessian);

        let work = WorkEstimate::new(&dataset);
        let leaves = most_leaves(&plan.params_with(&space.parameters(space.start))?).min(rows);
        let round = trees.len() as f64 * work.of_tree(leaves);
        let work_left = (SEARCH_ROUNDS * round).clamp(LEAST_WORK, MOST_WORK);
        let is_cheap = SEARCH_ROUNDS * round <= LEAST_WORK;
        let (rate, most_rounds) = if is_cheap { SLOW_TRIALS } else { FAST_TRIALS };

        let (runs, validation_rows, validated_on) = match runner.validation_set() {
            Some((name, rows)) => (vec![dataset], rows, name.into()),
            None => {
                let count = (rows / AMPLE_ROWS).clamp(FOLDS, 100);
                let affordable = (work_left / (round * 4.0 * most_rounds as f64)) as usize;
                let used = (ENOUGH_ROWS * count).div_ceil(rows).min(affordable).clamp(1, count);
                let runs = folds(&dataset, plan, used, count)?;
                (runs, rows * used / count, format!("{used} of {count} folds"))
            }
        };
        let search = Search {
            metric: metric.to_string(),
            validated_on,
            trials: Vec::new(),
            chosen: Vec::new(),
            timed_out: false,
        };
        Ok(Self {
            validation_rows: validation_rows as f64,
            deadline: plan.time_left().and_then(|left| Instant::now().checked_add(left / 2)),
            runner,
            plan,
            interrupt,
            space,
            work,
            runs,
            rate,
            most_rounds,
            work_left,
            metric,
            search,
        })
    }

    /// Tries the next value up, or else down, for as long as that helps. Encodings have no order, so all
    /// are tried.
    fn climb(
        &mut self,
        parameter: Hyperparameter,
        best: &mut TrialResult,
        after_trial: &mut dyn FnMut(&Trial),
    ) -> Result<()> {
        let from = best.point.index(parameter);
        for direction in [1, -1] {
            let is_smaller = parameter == Hyperparameter::Leaves && direction < 0;
            let margin =
                MARGIN / self.validation_rows.sqrt() + if is_smaller { SMALLER_TREES } else { 0.0 };
            let mut index = from.checked_add_signed(direction);
            while let Some(next) = index.filter(|&next| self.space.allows(parameter, next)) {
                if self.work_left < best.work / 2.0 || self.search.timed_out {
                    return Ok(());
                }
                let result = self.trial(best.point.at(parameter, next))?;
                // One that the time limit cut short says nothing about its parameters.
                let Some(result) = result.filter(|_| !self.search.timed_out) else { break };
                let improved = result.loss < best.loss - margin * best.loss.abs();
                after_trial(self.record(&result, improved));
                if improved {
                    *best = result;
                } else if parameter != Hyperparameter::Encoding {
                    break;
                }
                index = next.checked_add_signed(direction);
            }
            if best.point.index(parameter) != from {
                break;
            }
        }
        Ok(())
    }

    fn record(&mut self, result: &TrialResult, improved: bool) -> &Trial {
        let (parameters, score) = (self.space.parameters(result.point), self.flipped(result.loss));
        self.search.trials.push(Trial { parameters, rounds: result.rounds, score, improved });
        &self.search.trials[self.search.trials.len() - 1]
    }

    /// A score as a loss, or the reverse.
    fn flipped(&self, value: f64) -> f64 {
        if self.metric.higher_is_better() { 1.0 - value } else { value }
    }

    /// It is `None` if no run has a score, as with too few queries.
    fn trial(&mut self, point: SearchPoint) -> Result<Option<TrialResult>> {
        let named = [self.space.parameters(point), self.space.common.clone()].concat();
        let mut params = self.plan.params_with(&named)?;
        params.rounds = self.most_rounds;
        params.learning_rate = self.rate;
        params.early_stopping_rounds = 0;
        let (began, run) = (Instant::now(), |dataset| self.run(dataset, &params));
        let runs: Vec<_> = match self.runs.iter().all(Dataset::runs_in_parallel) {
            true => self.runs.par_iter().with_max_len(1).map(run).collect(),
            false => self.runs.iter().map(run).collect(),
        };
        let (mut curves, works): (Vec<_>, Vec<_>) = runs.into_iter().collect::<Result<_>>()?;
        curves.retain(|curve| !curve.losses().is_empty());

        let work = works.iter().sum();
        let rounds_run: usize =
            curves.iter().filter_map(|it| it.losses().last()).map(|it| it.0).sum();
        self.work_left -= work;
        self.search.timed_out |= self.is_late();
        Ok(best_mean(&curves, SLACK / self.validation_rows).map(|(rounds, loss)| TrialResult {
            work_per_round: work / rounds_run as f64,
            time_per_round: began.elapsed() / rounds_run as u32,
            point,
            rounds,
            loss,
            work,
        }))
    }

    /// One run's losses, and its work.
    fn run(&self, dataset: &Dataset, params: &Params) -> Result<(EarlyStopping, f64)> {
        let mut trainer = self.runner.start(dataset, params)?;
        let (mut stopping, mut guard) = (curve::stopping(), TreeGuard::default());
        for rounds in scored_rounds(params.rounds) {
            while trainer.model().rounds() < rounds && trainer.step()? {
                guard.check(trainer.tree_bytes())?;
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
            stopping.record(rounds, self.flipped(score));
            if stopping.has_stalled() || self.is_late() {
                break;
            }
        }
        Ok((stopping, self.work.of(trainer.model())))
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The final run goes as far as the best trial in smaller steps, and a little further, because
    /// those and the added rows both put off overfitting.
    fn final_parameters(&mut self, best: &TrialResult) -> Vec<(&'static str, String)> {
        let was_improving = best.rounds * 10 > self.most_rounds * 9;
        let distance = self.rate * best.rounds as f64 * if was_improving { 2.5 } else { 1.15 };
        let affordable = ((FINAL_WORK / best.work_per_round) as usize).max(best.rounds * 3 / 2);
        let mut rounds = ((distance / LOWEST_RATE) as usize).min(affordable).min(MOST_ROUNDS);
        if let Some(left) = self.plan.time_left() {
            let in_time = (0.8 * left.div_duration_f64(best.time_per_round)) as usize;
            self.search.timed_out |= in_time < rounds;
            rounds = rounds.min(in_time).max(1);
        }
        let rate = (distance / rounds as f64).min(self.rate);

        let mut chosen = vec![("learning_rate", rounded(rate))];
        // A metric that was given only to be reported must not end the run.
        let adds_stop = !self.plan.recipe.settings.is_set("early_stopping_rounds")
            && self.runner.validation_set().is_some()
            && self.runner.stops_only_on(&self.metric);
        chosen.extend(adds_stop.then(|| ("early_stopping_rounds", (50 + rounds / 8).to_string())));
        if !was_improving && (adds_stop || self.plan.params.early_stopping_rounds > 0) {
            rounds += rounds / 2;
        }
        chosen.insert(0, ("rounds", rounds.to_string()));
        [chosen, self.space.parameters(best.point), self.space.common.clone()].concat()
    }
}

fn most_leaves(params: &Params) -> usize {
    match (params.max_leaves, params.max_depth) {
        (0, 1..=16) => 1 << params.max_depth,
        (0, _) => usize::MAX,
        (leaves, _) => leaves as usize,
    }
}

/// The first `used` of `count` folds, less any that has no rows to train or to score on.
fn folds(
    dataset: &Dataset,
    plan: &TrainingPlan,
    used: usize,
    count: usize,
) -> Result<Vec<Dataset>> {
    let folds = dataset.folds(count as u32, plan.input.split_by(), plan.params.seed)?;
    let runs = folds[..used].iter().map(|fold| dataset.holding_out(fold));
    let mut runs: Vec<_> = runs.collect::<Result<_, _>>()?;
    runs.retain(|run| run.rows() > 0 && run.held_out_rows() > 0);
    Ok(runs)
}
