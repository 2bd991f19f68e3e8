//! Finds the columns whose new values need trees of their own, and the parameters of those.
//!
//! Trees that lean on a date or an ID of many rows remember it, and leave the other features less to
//! explain. For a value that they have not seen, neither is of use. A fallback is grown without the column
//! and judged on folds that go by it, so it meets only new values there too.

use gbm::{Dataset, Fallback, Fallbacks, SplitBy, Task};
use ghist::Kind;

use super::folds::Runs;
use super::schedule::LOWEST_RATE;
use super::searcher::Searcher;
use super::space::Hyperparameter;
use super::trials::{TrialResult, Trials};
use super::{Pilot, Trial, omissions, rounded};
use crate::Result;
use crate::prepare::plan::TrainingPlan;

/// A column with fewer categories is unlikely to get another, and its folds would say little.
const FEWEST_CATEGORIES: usize = 12;
/// The least share of the gain for a categorical column, and for a time.
const CATEGORY_GAIN: f64 = 0.04;
const TIME_GAIN: f64 = 0.002;
const MOST_CATEGORICAL: usize = 2;
/// Each fallback's search gets this share of the main one's work, but folds of whole groups or periods
/// differ too much to go by fewer than this.
const BUDGET: f64 = 0.25;
const FEWEST_FOLDS: usize = 3;
/// A fallback must take this share off the loss, to be worth its trees.
const GAIN: f64 = 0.005;
/// Losses within this share of each other come from like predictions, and a gain beyond that one is no chance.
const ALIKE: f64 = 0.03;
const CLEAR_GAIN: f64 = 0.12;
/// A fallback is less sure than the main trees, and gains less from small steps.
const RATE: f64 = 2.5 * LOWEST_RATE;
const CLIMBED: [Hyperparameter; 4] = {
    use Hyperparameter::{Lambda, Leaves, Omission, Thresholds};
    [Omission, Leaves, Lambda, Thresholds]
};

/// The fallbacks for the trees of the `main` search's `best` trial, which get so many `rounds`. Those were
/// already judged on new values of the features `new_in`.
pub(super) fn search(
    main: &Searcher<'_>,
    dataset: &Dataset,
    best: &TrialResult,
    rounds: usize,
    new_in: &[usize],
    record: &mut dyn FnMut(Trial),
) -> Result<Fallbacks> {
    let Trials { plan, schedule, .. } = main.trials;
    let mut features = candidates(plan, &best.gains, new_in);
    features.truncate(if schedule.is_tied() { 1 } else { usize::MAX });
    let mut all = Vec::new();
    for feature in features.into_iter().take_while(|_| !main.trials.is_late()) {
        let mut searcher = searcher(main, dataset, best, feature)?;
        let Some(mut found) = searcher.start(record)? else { continue };
        let unaided = unaided_loss(&searcher, main, best)?;
        if Verdict::of(found.loss * (1.0 - 2.0 * GAIN), unaided) != Verdict::Needless {
            searcher.climb_all(&CLIMBED, &mut found, record)?;
        }
        let members = match Verdict::of(found.loss, unaided) {
            Verdict::Needless => continue,
            Verdict::Better => vec![(&searcher, &found)],
            Verdict::Uncertain => vec![(&searcher, &found), (main, best)],
        };
        let folds = &searcher.datasets;
        for &(searcher, trial) in &members {
            let pace = schedule.free_run(trial, RATE, rounds / members.len());
            let ignored = searcher.params(trial.point)?.ignored_features.to_string();
            let (mut own, usual) =
                (searcher.space.parameters(trial.point), main.space.parameters(best.point));
            own.retain(|parameter| !usual.contains(parameter));
            own.push(("ignored_features", ignored));
            own.extend([
                ("rounds", pace.rounds.to_string()),
                ("learning_rate", rounded(pace.rate)),
            ]);
            if plan.params.lacks_sd_factor() {
                let &Trials { runner, interrupt, deadline, .. } = main.trials;
                let mut params = searcher.params(trial.point)?;
                (params.rounds, params.learning_rate) = (pace.rounds, pace.rate);
                params.early_stopping_rounds = 0;
                let factor = Pilot { runner, interrupt, deadline }.factor_on(folds, &params)?;
                own.push(("normal_sd_factor", factor.to_string()));
            }
            let parameters = own.into_iter().map(|(name, text)| (name.into(), text)).collect();
            all.push(Fallback {
                column: plan.input.schema.fields[feature].name.clone(),
                parameters,
            });
        }
    }
    Ok(Fallbacks(all))
}

/// How a fallback compares with the main trees, on new values.
#[derive(PartialEq, Eq)]
enum Verdict {
    Needless,
    Better,
    /// They differ, but which is ahead depends on the few groups that were held out. New values then get
    /// the mean of both, which is seldom much worse than either and often better.
    Uncertain,
}

impl Verdict {
    fn of(loss: f64, unaided: Option<f64>) -> Self {
        match unaided.map_or(0.0, |unaided| loss / unaided) {
            ratio if ratio < 1.0 - CLEAR_GAIN => Self::Better,
            ratio if (ratio - 1.0).abs() > ALIKE && ratio < 2.0 => Self::Uncertain,
            ratio if ratio < 1.0 - GAIN => Self::Better,
            _ => Self::Needless,
        }
    }
}

/// The search for a feature's fallback, which starts from the main trees' `best` setting.
fn searcher<'a>(
    main: &Searcher<'a>,
    dataset: &Dataset,
    best: &TrialResult,
    feature: usize,
) -> Result<Searcher<'a>> {
    let Trials { plan, schedule, .. } = main.trials;
    let (field, budget) = (&plan.input.schema.fields[feature], BUDGET * main.spent);
    let by = plan.split_by_values_of(feature);
    // One trial never takes more than the main search may.
    let fewest = if schedule.is_tied() {
        1
    } else {
        FEWEST_FOLDS.min((schedule.budget / best.work_per_run) as usize)
    };
    let affordable = (budget / (2.0 * best.work_per_run)) as usize;
    let runs = Runs::on_folds(dataset, plan, by, affordable.max(fewest))?;
    let choices = omissions::of_fallback(plan, feature, &main.params(best.point)?.ignored_features);
    let space = main.space.clone().omitting(choices).starting_at(best.point);
    let mut searcher = Searcher::new(main.trials, space, runs.datasets, budget);
    (searcher.fallback, searcher.looks_ahead) = (Some(field.name.clone()), by.is_ordered());
    Ok(searcher)
}

/// The loss of the main trees on a fallback's folds of new categories, which they give an average. For
/// later times they have no such answer.
fn unaided_loss(
    fallback: &Searcher<'_>,
    main: &Searcher<'_>,
    best: &TrialResult,
) -> Result<Option<f64>> {
    if fallback.looks_ahead {
        return Ok(None);
    }
    let as_main = |fold: &Dataset| fold.clone().split_by(main.trials.plan.input.split_by());
    let folds: Vec<_> = fallback.datasets.iter().map(as_main).collect();
    main.trials.loss_after(&folds, main.params(best.point)?, best.rounds)
}

/// The time and the categorical features that the trees lean on most, by their shares of the `gains`.
fn candidates(plan: &TrainingPlan, gains: &[f64], new_in: &[usize]) -> Vec<usize> {
    let TrainingPlan { recipe, params, input, .. } = plan;
    // Folds hold out no new values. A gate would join its column to every path, and would have two models
    // rank the rows of one query.
    if recipe.folds.is_some()
        || recipe.settings.is_set("fallbacks")
        || !params.interaction_constraints.0.is_empty()
        || params.objective.task() == Task::Ranking
    {
        return Vec::new();
    }
    let is_open = |feature: &usize| {
        let is_monotone =
            params.monotone_constraints.0.contains_key(&input.schema.fields[*feature].name);
        plan.new_values(*feature).is_some() && !new_in.contains(feature) && !is_monotone
    };
    let mut ranked: Vec<_> = (0..gains.len().min(plan.profile.len())).filter(is_open).collect();
    ranked.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));

    let kind = |feature: usize| &input.schema.fields[feature].kind;
    let is_judged_later =
        input.split_by() == SplitBy::Time || new_in.iter().any(|&it| *kind(it) == Kind::Time);
    let goes_on = |it: usize| {
        *kind(it) == Kind::Time || plan.counters.contains(&input.schema.fields[it].name)
    };
    let time = ranked.iter().find(|&&it| goes_on(it) && gains[it] >= TIME_GAIN && !is_judged_later);
    let has_many = |feature: usize| {
        kind(feature).categories().is_some_and(|all| all.len() >= FEWEST_CATEGORIES)
    };
    let categorical = ranked.iter().filter(|&&it| has_many(it) && gains[it] >= CATEGORY_GAIN);
    time.into_iter().chain(categorical.take(MOST_CATEGORICAL)).copied().collect()
}
