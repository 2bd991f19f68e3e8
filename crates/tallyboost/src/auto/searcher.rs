//! Varies one hyperparameter after another while the held-out loss falls.

use std::time::Instant;

use gbm::{Dataset, Metric, Params};

use super::Trial;
use super::omissions::Omission;
use super::space::{Hyperparameter, SearchPoint, SearchSpace};
use super::trials::{RunResult, TrialResult, Trials};
use crate::Result;

/// A trial must beat the best so far by this share, over the root of the rows that it is scored on.
const MARGIN: f64 = 0.15;
/// Smaller trees must beat it by this much more, because a trial's high rate flatters them.
const SMALLER_TREES: f64 = 0.004;
/// Likewise a tenfold penalty, per unit of that rate, in runs of up to so many rounds.
const LARGER_PENALTY: f64 = 0.04;
const SHORT_RUN: f64 = 150.0;
/// With the rounds or the rate given, the search gets this multiple of the fit's work. That goes to a few
/// folds first, then to about so many trials, and only then to more folds.
const TIED_BUDGET: f64 = 1.5;
const FEW_FOLDS: usize = 2;
const TRIALS: usize = 20;

/// The search for one set of trees: the main ones, or a fallback.
pub(super) struct Searcher<'a> {
    pub trials: &'a Trials<'a>,
    pub space: SearchSpace,
    /// The rows of each run of a trial.
    pub datasets: Vec<Dataset>,
    /// Whether those hold out later rows than they train on.
    pub looks_ahead: bool,
    /// The rows of the judging set, if those hold none out.
    pub other_rows: usize,
    budget: f64,
    pub spent: f64,
    /// The column that it is a fallback for.
    pub fallback: Option<String>,
}

impl<'a> Searcher<'a> {
    pub fn new(
        trials: &'a Trials<'a>,
        space: SearchSpace,
        datasets: Vec<Dataset>,
        budget: f64,
    ) -> Self {
        Self {
            trials,
            space,
            datasets,
            looks_ahead: false,
            other_rows: 0,
            budget,
            spent: 0.0,
            fallback: None,
        }
    }

    /// The first trial. If the search is to take about as long as the fit, one run tells how long that
    /// is, and so how many folds there is work for.
    pub fn start(&mut self, record: &mut dyn FnMut(Trial)) -> Result<Option<TrialResult>> {
        let (point, schedule, began) = (self.space.start, self.trials.schedule, Instant::now());
        let mut runs = Vec::new();
        if schedule.is_tied() && self.fallback.is_none() && !self.datasets.is_empty() {
            runs = self.trials.run(&self.datasets[..1], self.params(point)?, self.copies())?;
            if let Some(first) = TrialResult::of(point, &runs, self.scored_rows(), began.elapsed())
            {
                self.tie_budget(&first);
                let runs = (self.budget / first.work) as usize;
                self.datasets.truncate((runs / TRIALS).max(runs.min(FEW_FOLDS)).max(1));
            }
        }
        let first = self.trial(point, runs, began)?;
        first.iter().for_each(|first| record(self.describe(first, true)));
        Ok(first)
    }

    /// Keeps the budget within a multiple of the fit that `best` leads to, if it is tied to that.
    fn tie_budget(&mut self, best: &TrialResult) {
        let schedule = &self.trials.schedule;
        if schedule.is_tied() && self.fallback.is_none() {
            let fit = schedule.final_run(best).rounds as f64 * best.work_per_round;
            self.budget = self.budget.min(TIED_BUDGET * fit);
        }
    }

    pub fn climb_all(
        &mut self,
        parameters: &[Hyperparameter],
        best: &mut TrialResult,
        record: &mut dyn FnMut(Trial),
    ) -> Result<()> {
        parameters.iter().try_for_each(|&parameter| self.climb(parameter, best, record))
    }

    /// Tries the next value up, or else down, for as long as that helps. Values without an order are
    /// all tried.
    fn climb(
        &mut self,
        parameter: Hyperparameter,
        best: &mut TrialResult,
        record: &mut dyn FnMut(Trial),
    ) -> Result<()> {
        let from = best.point.index(parameter);
        // New values leave less to learn than known ones, so a fallback only tries to be more careful.
        let directions: &[isize] = match (&self.fallback, parameter) {
            (Some(_), Hyperparameter::Leaves | Hyperparameter::Thresholds) => &[-1],
            (Some(_), Hyperparameter::Lambda) => &[1],
            _ => &[1, -1],
        };
        // The last trial may run over a budget, but not over a multiple of the fit.
        let least_share = if self.trials.schedule.is_tied() { 1.0 } else { 0.5 };
        for &direction in directions {
            let mut index = from.checked_add_signed(direction);
            while let Some(next) = index.filter(|&next| self.space.allows(parameter, next)) {
                let omission = self.space.omission(parameter, next).cloned();
                let is_affordable = omission.as_ref().is_some_and(Omission::is_essential)
                    || self.budget - self.spent >= best.work * least_share;
                if !is_affordable || self.trials.is_late() {
                    return Ok(());
                }
                let result =
                    self.trial(best.point.at(parameter, next), Vec::new(), Instant::now())?;
                // One that the time limit cut short says nothing about its parameters.
                let Some(result) = result.filter(|_| !self.trials.is_late()) else { break };
                let margin =
                    MARGIN / self.scored_rows().sqrt() + self.flattery(parameter, direction, best);
                let is_lower = result.loss < best.loss - margin * best.loss.abs();
                let improved = omission
                    .map_or(is_lower, |it| it.wins(&result, best, is_lower, self.looks_ahead));
                record(self.describe(&result, improved));
                if improved {
                    *best = result;
                    self.tie_budget(best);
                } else if parameter.is_ordered() {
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

    /// The share of the loss that a step in this direction gains only at a trial's high rate. Smaller
    /// trees and a larger penalty both shorten the steps, as the final run's lower rate will anyway.
    fn flattery(&self, parameter: Hyperparameter, direction: isize, best: &TrialResult) -> f64 {
        let shortness = (SHORT_RUN / best.rounds as f64).min(1.0);
        match (parameter, direction) {
            (Hyperparameter::Leaves, -1) => SMALLER_TREES,
            (Hyperparameter::Lambda, _) => {
                direction as f64 * LARGER_PENALTY * self.trials.schedule.rate.min(0.2) * shortness
            }
            _ => 0.0,
        }
    }

    /// Completes the `runs` of a trial.
    fn trial(
        &mut self,
        point: SearchPoint,
        mut runs: Vec<RunResult>,
        began: Instant,
    ) -> Result<Option<TrialResult>> {
        runs.extend(self.trials.run(
            &self.datasets[runs.len()..],
            self.params(point)?,
            self.copies(),
        )?);
        self.spent += runs.iter().map(|run| run.work).sum::<f64>();
        Ok(TrialResult::of(point, &runs, self.scored_rows(), began.elapsed()))
    }

    pub fn params(&self, point: SearchPoint) -> Result<Params> {
        self.params_with(point, &[])
    }

    /// Those of a point, but for some of their `own`.
    pub fn params_with(
        &self,
        point: SearchPoint,
        own: &[(&'static str, String)],
    ) -> Result<Params> {
        self.trials
            .plan
            .params_with(&[&self.space.parameters(point), &self.space.common, own].concat())
    }

    /// The share of new rows that are copies, as far as the rows that are scored lack them. A row with a
    /// new value is no copy, and the training rows are not scored with the weights of their classes.
    pub fn copies(&self) -> f64 {
        let plan = self.trials.plan;
        let counts =
            self.fallback.is_none() && self.other_rows == 0 && !plan.params.weighs_classes();
        // Cox's loss grows with the number of rows, so that of the training rows cannot stand in.
        if counts && self.trials.metric != Metric::CoxNloglik { plan.recurring_share } else { 0.0 }
    }

    /// The rows that a loss is measured on.
    pub fn scored_rows(&self) -> f64 {
        (self.other_rows + self.datasets.iter().map(Dataset::held_out_rows).sum::<usize>()) as f64
    }

    pub fn describe(&self, result: &TrialResult, improved: bool) -> Trial {
        Trial {
            fallback: self.fallback.clone(),
            is_member: false,
            parameters: self.space.parameters(result.point),
            rounds: result.rounds,
            score: self.trials.as_score(result.loss),
            improved,
        }
    }
}
