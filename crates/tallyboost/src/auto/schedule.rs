//! The learning rates and rounds of the trials and of the final run, and the work that they may take.

use super::cost::WorkEstimate;
use super::trials::TrialResult;
use crate::prepare::plan::TrainingPlan;
use crate::prepare::vector_leaves::MODEL_VALUES;

/// The work for the search: that of this many rounds of the first trial, within bounds.
const SEARCH_ROUNDS: f64 = 10_000.0;
const LEAST_WORK: f64 = 2e9;
const MOST_WORK: f64 = 40e9;
/// A round counts for at most this multiple of its work on rows. A short, wide table would otherwise
/// get the budget of a large one.
const WORK_PER_ROW_WORK: f64 = 2.0;
/// Large data may exceed the bound for one trial, but more outputs than this get fewer rounds instead.
const FULL_OUTPUTS: usize = 10;
/// The same for the outputs of a vector leaf.
const FULL_LEAF_VALUES: usize = 100;

/// The learning rate and most rounds of a trial: where rounds are cheap, and where they are not.
const SLOW_TRIALS: (f64, usize) = (0.1, 500);
const FAST_TRIALS: (f64, usize) = (0.2, 400);
/// With few rounds to spend, a trial's rate rises until it goes this far, in rate times rounds.
const LEAST_DISTANCE: f64 = 20.0;
const HIGHEST_RATE: f64 = 0.5;
const FEWEST_ROUNDS: usize = 10;
/// The final run gains little from a lower rate, or from more rounds.
pub(super) const LOWEST_RATE: f64 = 0.02;
const MOST_ROUNDS: usize = 2000;
/// It may have up to twice as many, to stay below this rate.
const BRISK_RATE: f64 = 0.05;
/// A member of a mean may have up to this share of a trial's rate.
const HURRIED_RATE: f64 = 0.6;

/// What the user has fixed.
#[derive(Clone, Copy)]
enum Given {
    Neither,
    Rounds(usize),
    /// Early stopping makes the rounds a bound.
    MostRounds(usize),
    Rate(f64),
}

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    given: Given,
    /// Those of a trial.
    pub rate: f64,
    pub most_rounds: usize,
    /// The work of a round at the start of the search.
    pub round: f64,
    /// The most work for the search.
    pub budget: f64,
    /// The most for one trial or the final run, unless that needs more just to match its trial.
    most_work: f64,
}

/// The rounds and the rate of a run.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub rounds: usize,
    pub rate: f64,
}

impl Schedule {
    /// A round has so many `trees` of so many `leaves`. `can_stop` says whether early stopping would work.
    pub fn new(
        plan: &TrainingPlan,
        mut work: WorkEstimate,
        trees: usize,
        leaves: usize,
        can_stop: bool,
    ) -> Self {
        let (settings, params) = (&plan.recipe.settings, &plan.params);
        let given = match (settings.is_set("rounds"), settings.is_set("learning_rate")) {
            (true, _) if params.early_stopping_rounds > 0 && can_stop => {
                Given::MostRounds(params.rounds)
            }
            (true, _) => Given::Rounds(params.rounds),
            (_, true) => Given::Rate(params.learning_rate),
            _ => Given::Neither,
        };
        let round = trees as f64 * work.of_tree(leaves);
        work.leaf_values = work.leaf_values.min(FULL_LEAF_VALUES);
        let counted = work.of_tree(leaves).min(WORK_PER_ROW_WORK * work.of_rows(leaves));
        let budget = (SEARCH_ROUNDS * trees as f64 * counted).clamp(LEAST_WORK, MOST_WORK);
        let (rate, rounds) =
            if SEARCH_ROUNDS * round <= LEAST_WORK { SLOW_TRIALS } else { FAST_TRIALS };

        let one_trial = (rounds * trees.min(FULL_OUTPUTS)) as f64 * counted;
        let most_work = (2.0 * budget).min(MOST_WORK);
        let affordable = ((most_work.max(one_trial) / round) as usize).max(FEWEST_ROUNDS);
        let most_rounds = match given {
            Given::Rounds(given) | Given::MostRounds(given) => rounds.min(affordable).min(given),
            _ => rounds.min(affordable),
        };
        let rate = (LEAST_DISTANCE / most_rounds as f64).clamp(rate, HIGHEST_RATE);
        let rate = if let Given::Rate(given) = given { given.max(rate) } else { rate };
        Self { given, rate, most_rounds, round, budget, most_work }
    }

    /// Whether the user has given the rounds or the rate. The search then takes about as long as the fit.
    pub fn is_tied(&self) -> bool {
        !matches!(self.given, Given::Neither)
    }

    pub fn gives_rounds(&self) -> bool {
        matches!(self.given, Given::Rounds(_) | Given::MostRounds(_))
    }

    pub fn gives_rate(&self) -> bool {
        matches!(self.given, Given::Rate(_))
    }

    pub fn was_improving(&self, trial: &TrialResult) -> bool {
        trial.rounds * 10 > self.most_rounds * 9
    }

    /// The final run goes as far as the best trial in smaller steps, and a little further, because
    /// those and the added rows both put off overfitting.
    pub fn final_run(&self, best: &TrialResult) -> Pace {
        match self.given {
            Given::Neither => {
                let brisk = (self.distance(best) / BRISK_RATE) as usize;
                self.free_run(best, LOWEST_RATE, brisk.clamp(MOST_ROUNDS, 2 * MOST_ROUNDS))
            }
            Given::Rounds(rounds) => self.within(best, rounds),
            Given::MostRounds(rounds) => self.free_run(best, 2.0 * LOWEST_RATE, rounds),
            Given::Rate(rate) => {
                let affordable = self.affordable(best).max(MOST_ROUNDS);
                Pace { rounds: ((self.distance(best) / rate) as usize).clamp(1, affordable), rate }
            }
        }
    }

    /// The final run in this `share` of its rounds, as far as its rate stays well below a trial's, and the
    /// user has given neither.
    pub fn shortened(&self, best: &TrialResult, share: f64) -> Pace {
        let usual = self.final_run(best);
        let fewest = (self.distance(best) / (HURRIED_RATE * self.rate)) as usize;
        match ((share * usual.rounds as f64) as usize).max(fewest).max(1) {
            rounds if rounds < usual.rounds && !self.is_tied() => self.within(best, rounds),
            _ => usual,
        }
    }

    /// A run at about the `lowest_rate`, or as much above it as the work and `most_rounds` demand.
    pub fn free_run(&self, best: &TrialResult, lowest_rate: f64, most_rounds: usize) -> Pace {
        let wanted = (self.distance(best) / lowest_rate) as usize;
        self.within(best, wanted.min(self.affordable(best)).min(most_rounds).max(1))
    }

    /// A run of just so many rounds.
    pub fn within(&self, best: &TrialResult, rounds: usize) -> Pace {
        let highest =
            if self.was_improving(best) { self.rate } else { HIGHEST_RATE.max(self.rate) };
        Pace { rounds, rate: (self.distance(best) / rounds as f64).min(highest) }
    }

    fn distance(&self, best: &TrialResult) -> f64 {
        self.rate * best.rounds as f64 * if self.was_improving(best) { 2.5 } else { 1.15 }
    }

    fn affordable(&self, best: &TrialResult) -> usize {
        let by_size = MODEL_VALUES.checked_div(best.vector_values_per_round).unwrap_or(usize::MAX);
        ((self.most_work / best.work_per_round) as usize).min(by_size).max(best.rounds * 3 / 2)
    }
}
