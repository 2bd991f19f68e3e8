//! What the `best` preset adds to the search: trials of other kinds of trees, and the mean of a few.
//!
//! Picking one setting by a noisy score gains little. Settings that err in different ways gain from being
//! averaged, even if each alone is worse than the search's winner.

mod candidates;
mod features;
mod projections;
mod weights;

use std::time::Instant;

use gbm::{Dataset, Expressions, Member, Members, Params};

use super::cost::WorkEstimate;
use super::schedule::Pace;
use super::searcher::Searcher;
use super::trials::{RunResult, TrialResult, Trials};
use super::{Named, Pilot, Trial, rounded, texts};
use crate::Result;
use crate::input::expression::name_and_body;
use crate::prepare::features::with_names;
use candidates::{Candidate, Portfolio};
use features::Generator;

/// The work for the candidates' trials, and for those and the final runs, in multiples of all that `auto` does.
const TRIAL_BUDGET: f64 = 2.6;
const BUDGET: f64 = 4.3;
/// A member with less than this share of the mean takes steps of twice the size, which halves its trees.
const LIGHT: f64 = 0.2;

/// A setting with a place in the mean.
pub(super) struct Chosen {
    pub weight: f64,
    /// The parameters in which it differs from the search's winner.
    pub own: Named,
    pub trial: TrialResult,
    pub pace: Pace,
}

/// A candidate after its trial.
struct Tried {
    own: Named,
    trial: TrialResult,
    runs: Vec<RunResult>,
}

/// The settings to average, the heaviest first. There are none if the `winner` is to stand alone. Its search
/// and final run take so much `work`.
pub(super) fn search(
    searcher: &Searcher<'_>,
    dataset: &Dataset,
    winner: &TrialResult,
    work: f64,
    record: &mut dyn FnMut(Trial),
) -> Result<Vec<Chosen>> {
    searcher.trials.runner.reserve_margins(searcher.scored_rows() as usize)?;
    let generator = Generator::new(searcher, dataset, winner)?;
    let mut portfolio = Portfolio::new(searcher, winner.point, generator);
    let (mut tried, mut spent) = (Vec::<Tried>::new(), 0.0);
    while spent + portfolio.work() < TRIAL_BUDGET * work && !searcher.trials.is_late() {
        let Some(candidate) = portfolio.next()? else { break };
        let outcome = run(searcher, winner, candidate)?;
        // One that the time limit cut short says nothing.
        let Some(outcome) = outcome.filter(|_| !searcher.trials.is_late()) else { break };
        spent += outcome.trial.work;
        let mut trial = searcher.describe(&outcome.trial, false);
        (trial.parameters, trial.is_member) = (outcome.own.clone(), true);
        record(trial);
        tried.push(outcome);
    }
    if tried.len() < 2 {
        return Ok(Vec::new());
    }

    choose(searcher, tried, BUDGET * work - spent - portfolio.work())
}

/// The mean of some of the `tried` candidates whose final runs stay within a `budget`. They take larger
/// steps before any is dropped for that, since a mean gains more than a low rate does.
fn choose(searcher: &Searcher<'_>, tried: Vec<Tried>, budget: f64) -> Result<Vec<Chosen>> {
    let schedule = &searcher.trials.schedule;
    let work = |trial: &TrialResult, pace: Pace| pace.rounds as f64 * trial.work_per_round;
    let least_work = |it: &Tried| work(&it.trial, schedule.shortened(&it.trial, 0.0));
    let costs: Vec<_> = tried.iter().map(least_work).collect();
    let runs: Vec<_> = tried.iter().map(|it| &it.runs[..]).collect();
    let weights = weights::choose(searcher, &runs, &costs, budget)?;
    let kept: Vec<_> = tried.into_iter().zip(weights).filter(|it| it.1 > 0.0).collect();

    let pace = |trial, weight, share: f64| {
        schedule.shortened(trial, if weight < LIGHT { share / 2.0 } else { share })
    };
    let total = |share| {
        kept.iter()
            .map(|(it, weight)| work(&it.trial, pace(&it.trial, *weight, share)))
            .sum::<f64>()
    };
    let mut shares = (1..=10).rev().map(|tenths| f64::from(tenths) / 10.0);
    // One run alone is `auto`'s, whatever the trials have spent.
    let share = shares.find(|&share| kept.len() == 1 || total(share) <= budget).unwrap_or(0.0);
    let paces: Vec<_> = kept.iter().map(|(it, weight)| pace(&it.trial, *weight, share)).collect();
    let chosen = |((Tried { own, trial, .. }, weight), pace)| Chosen { weight, own, trial, pace };
    let mut chosen: Vec<_> = kept.into_iter().zip(paces).map(chosen).collect();
    chosen.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    Ok(chosen)
}

/// A candidate's trial, on the rows of the search's own.
fn run(
    searcher: &Searcher<'_>,
    winner: &TrialResult,
    candidate: Candidate,
) -> Result<Option<Tried>> {
    let (began, Candidate { own, by_run, number }) = (Instant::now(), candidate);
    let mut params = searcher.params_with(winner.point, &own)?;
    params.seed = params.seed.wrapping_add(number as u64);
    if !by_run.is_empty() {
        params.arithmetic_features = Expressions(features::union(&by_run));
    }
    let (trials, folds) = rebinned(searcher, &params, usize::MAX)?;
    let of_run = |(run, fold)| {
        let mut params = params.clone();
        let others = params.arithmetic_features.0.iter();
        let others =
            others.filter(|it| by_run.get(run).is_some_and(|own: &Vec<String>| !own.contains(it)));
        params.ignored_features =
            with_names(&params.ignored_features, others.map(|it| name_and_body(it).0.into()));
        (fold, params)
    };
    let runs = folds.iter().enumerate().map(of_run).collect();
    let runs = trials.run_keeping_margins(runs, searcher.copies())?;
    let trial = TrialResult::of(winner.point, &runs, searcher.scored_rows(), began.elapsed());
    Ok(trial.map(|trial| Tried { own, trial, runs }))
}

/// The rows of up to `most` of the search's runs, with the features that `params` name, and trials that
/// reckon with those.
fn rebinned<'a>(
    searcher: &Searcher<'a>,
    params: &Params,
    most: usize,
) -> Result<(Trials<'a>, Vec<Dataset>)> {
    let Trials { runner, plan, work, metric, .. } = searcher.trials;
    let all = runner.bin(params)?;
    let like = |run: &Dataset| run.fold().map_or(Ok(all.clone()), |fold| all.holding_out(fold));
    let folds = searcher.datasets.iter().take(most).map(like).collect::<Result<_, _>>()?;
    let work = WorkEstimate::new(&all, &texts::usable_cuts(&all, plan), work.leaf_values);
    Ok((Trials { work, metric: metric.clone(), ..*searcher.trials }, folds))
}

/// The `others` as members beside the `main` trees, which have the `main_weight`.
pub(super) fn members(
    searcher: &Searcher<'_>,
    (main, main_weight): (&Params, f64),
    others: &[Chosen],
) -> Result<Members> {
    let member = |(number, Chosen { weight, own, trial, pace }): (u64, &Chosen)| {
        let mut params = searcher.params_with(trial.point, own)?;
        params.seed = params.seed.wrapping_add(number);
        params.set("learning_rate", &rounded(pace.rate))?;
        if searcher.trials.schedule.gives_rate() {
            params.learning_rate = pace.rate;
        }
        (params.rounds, params.early_stopping_rounds) = (pace.rounds, 0);
        if params.lacks_sd_factor() {
            let &Trials { runner, interrupt, deadline, plan, .. } = searcher.trials;
            let pilot = Pilot { runner, interrupt, deadline };
            params.normal_sd_factor = pilot.factor(plan, &runner.bin(&params)?, &params)?;
        }
        params.early_stopping_rounds = main.early_stopping_rounds;
        // Without rounds of its own, it would stop where the main trees do.
        let usual = Vec::from_iter(main.pairs().into_iter().filter(|it| it.0 != "rounds"));
        let parameters = params.pairs().into_iter().filter(|it| !usual.contains(it)).collect();
        let weight = rounded(weight / main_weight).parse().expect("it is a number");
        Ok(Member { weight, parameters })
    };
    (1..).zip(others).map(member).collect::<Result<_>>().map(Members)
}
