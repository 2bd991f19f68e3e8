//! The search as a whole: the main trees' setting, their fallbacks, and the plan of the final run.

use std::time::Instant;

use gbm::{Dataset, Fallbacks, Params, SplitBy};
use messages::Opt;

use super::best::{self, Chosen};
use super::cost::WorkEstimate;
use super::folds::Runs;
use super::limits::FirstStumps;
use super::schedule::{Pace, Schedule};
use super::searcher::Searcher;
use super::space::{Hyperparameter, SearchSpace};
use super::trials::{TrialResult, Trials};
use super::{Named, Search, Trial, TrialRunner, fallbacks, omissions, rounded, texts};
use crate::error::ensure;
use crate::prepare::plan::TrainingPlan;
use crate::{Interrupt, Result};

/// Searches for parameters that suit `dataset`. It chooses none if no trial has a score.
pub(crate) fn search(
    runner: &dyn TrialRunner,
    plan: &TrainingPlan,
    dataset: &Dataset,
    interrupt: &Interrupt,
    after_trial: &mut dyn FnMut(&Trial),
) -> Result<Search> {
    let (first, judging_set) = (FirstStumps::grow(runner, plan, dataset)?, runner.judging_set()?);
    let new_in = judging_set.as_ref().map_or(&[][..], |set| &set.new_in);
    let space =
        SearchSpace::new(dataset, plan, &first).omitting(omissions::of_main_trees(plan, new_in));
    let leaves =
        most_leaves(&plan.params_with(&space.parameters(space.start))?).min(dataset.rows());
    let work = WorkEstimate::new(dataset, &texts::usable_cuts(dataset, plan), first.leaf_values);
    let schedule = Schedule::new(plan, work, first.trees, leaves, runner.can_stop());
    let deadline = plan.time_left().and_then(|left| Instant::now().checked_add(left / 2));
    let trials = Trials { runner, plan, interrupt, work, schedule, metric: first.metric, deadline };

    let by = plan.input.split_by();
    let runs = match &judging_set {
        Some(_) => Runs { datasets: vec![dataset.clone()], count: 0 },
        None => {
            let affordable = schedule.budget / (schedule.round * 4.0 * schedule.most_rounds as f64);
            Runs::on_folds(dataset, plan, by, affordable as usize)?
        }
    };
    let named = [(SplitBy::Groups, Opt::FoldBy), (SplitBy::Time, Opt::TimeBy)];
    if let Some((_, option)) = named.into_iter().find(|it| it.0 == by) {
        ensure!(
            !runs.datasets.is_empty(),
            Conflict,
            "the training rows have too few different values of {} to validate on any; name another \
             column, or none",
            option
        );
    }
    let mut all = Vec::new();
    let mut record = |trial: Trial| {
        after_trial(&trial);
        all.push(trial);
    };
    let mut searcher = Searcher::new(&trials, space, runs.datasets, schedule.budget);
    searcher.other_rows = judging_set.as_ref().map_or(0, |set| set.rows);
    searcher.looks_ahead = by.is_ordered();
    let (mut chosen, mut timed_out) = (Vec::new(), false);
    if let Some(mut best) = searcher.start(&mut record)? {
        if let Some(plan) = texts::without_needless(&searcher, &best, &mut record)? {
            let again = search(runner, &plan, dataset, interrupt, after_trial)?;
            return Ok(texts::after(all, again, &plan));
        }
        searcher.climb_all(&Hyperparameter::ALL, &mut best, &mut record)?;
        let pace = schedule.final_run(&best);
        let found = fallbacks::search(&searcher, dataset, &best, pace.rounds, new_in, &mut record)?;
        let mut mean = Vec::new();
        if plan.recipe.may_average() {
            let work = searcher.spent + pace.rounds as f64 * best.work_per_round;
            // Given rounds or a rate, `auto` hurries its search. Whoever asks for `best` has more time.
            let work = if schedule.is_tied() { work.max(schedule.budget) } else { work };
            mean = best::search(&searcher, dataset, &best, work, &mut record)?;
        }
        if mean.is_empty() {
            mean.push(Chosen { weight: 1.0, own: Vec::new(), trial: best, pace });
        }
        timed_out = trials.is_late() | fit_into_time(&trials, &mut mean, found.0.len());
        chosen = final_parameters(&searcher, &mean, found)?;
    }
    let validated_on = match judging_set {
        Some(set) => set.name,
        None => format!("{} of {} {}", searcher.datasets.len(), runs.count, folds_by(by)),
    };
    Ok(Search { metric: trials.metric.to_string(), validated_on, trials: all, chosen, timed_out })
}

/// The parameters of the final run that are not the user's. The first of the `mean` gives the main trees.
fn final_parameters(
    searcher: &Searcher<'_>,
    mean: &[Chosen],
    mut fallbacks: Fallbacks,
) -> Result<Named> {
    let Chosen { weight, own, trial, pace } = &mean[0];
    let mut chosen = main_parameters(searcher, trial, *pace);
    chosen.retain(|(name, _)| own.iter().all(|it| it.0 != *name));
    chosen.extend(own.iter().cloned());
    if mean.len() > 1 {
        let main = searcher.trials.plan.params_with(&chosen)?;
        chosen
            .push(("members", best::members(searcher, (&main, *weight), &mean[1..])?.to_string()));
    }
    // Fallbacks were found beside the search's winner, so they keep its values.
    for (name, text) in searcher.params(trial.point)?.pairs() {
        for fallback in fallbacks.0.iter_mut().filter(|_| own.iter().any(|it| it.0 == name)) {
            fallback.parameters.entry(name.clone()).or_insert_with(|| text.clone());
        }
    }
    chosen.extend((!fallbacks.0.is_empty()).then(|| ("fallbacks", fallbacks.to_string())));
    Ok(chosen)
}

fn main_parameters(
    searcher: &Searcher<'_>,
    best: &TrialResult,
    Pace { mut rounds, rate }: Pace,
) -> Named {
    let Trials { runner, plan, schedule, metric, .. } = searcher.trials;
    // A metric that was given only to be reported must not end the run.
    let adds_stop = !plan.recipe.settings.is_set("early_stopping_rounds")
        && !schedule.gives_rounds()
        && searcher.other_rows > 0
        && runner.stops_only_on(metric);
    let patience = adds_stop.then(|| ("early_stopping_rounds", (50 + rounds / 8).to_string()));
    let stops = adds_stop || (plan.params.early_stopping_rounds > 0 && runner.can_stop());
    if stops && !schedule.was_improving(best) {
        rounds += rounds / 2;
    }
    let rounds = (!schedule.gives_rounds()).then(|| ("rounds", rounds.to_string()));
    let rate = (!schedule.gives_rate()).then(|| ("learning_rate", rounded(rate)));
    let pace = [rounds, rate, patience].into_iter().flatten();
    pace.chain(searcher.space.parameters(best.point)).chain(searcher.space.common.clone()).collect()
}

/// Drops members from the `mean`, and then rounds from its main trees, until those fit into a time limit
/// beside so many `fallbacks` of half their work. Returns whether they did not before.
fn fit_into_time(trials: &Trials<'_>, mean: &mut Vec<Chosen>, fallbacks: usize) -> bool {
    let Some(left) = trials.plan.time_left() else { return false };
    let (left, factor) = (0.8 * left.as_secs_f64(), 1.0 + 0.5 * fallbacks as f64);
    let seconds = |it: &Chosen| it.pace.rounds as f64 * it.trial.time_per_round.as_secs_f64();
    let need =
        |mean: &[Chosen]| factor * seconds(&mean[0]) + mean[1..].iter().map(seconds).sum::<f64>();
    let is_short = need(mean) > left;
    if is_short {
        // What is left may have to stand alone.
        mean.sort_by(|a, b| a.trial.loss.total_cmp(&b.trial.loss));
    }
    while mean.len() > 1 && need(mean) > left {
        mean.pop();
    }
    let (share, main) = (left / need(mean), &mut mean[0]);
    if share < 1.0 && !trials.schedule.is_tied() {
        let rounds = (share * main.pace.rounds as f64) as usize;
        main.pace = trials.schedule.within(&main.trial, rounds.max(1));
    }
    is_short
}

fn folds_by(by: SplitBy) -> &'static str {
    match by {
        SplitBy::Groups => "folds of whole groups",
        SplitBy::Time => "folds of later rows",
        _ => "folds",
    }
}

fn most_leaves(params: &Params) -> usize {
    match (params.max_leaves, params.max_depth) {
        (0, 1..=16) => 1 << params.max_depth,
        (0, _) => usize::MAX,
        (leaves, _) => leaves as usize,
    }
}
