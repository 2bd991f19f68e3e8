//! The candidates' weights in the mean, by greedy selection on their held-out margins.

use gbm::Margins;

use crate::Result;
use crate::auto::searcher::Searcher;
use crate::auto::trials::{BestRound, RunResult, Trials};

/// The votes that are dealt out. The search's winner starts with some, which steadies a noisy choice.
const VOTES: usize = 10;
const WINNERS_VOTES: usize = 2;
/// The most runs in a mean, with the main trees.
const MOST_MEMBERS: usize = 5;
/// A member must take this share off the loss, to be worth its trees.
const LEAST_GAIN: f64 = 1e-4;
/// The winner is dropped only if it adds this share to the loss, over the root of the scored rows.
const WINNERS_MARGIN: f64 = 0.15;

/// Each candidate's share of the mean, from its `runs`. The first is the search's winner. The final runs
/// have these `costs`, and those of a mean stay within the `budget`.
pub(super) fn choose(
    searcher: &Searcher<'_>,
    runs: &[&[RunResult]],
    costs: &[f64],
    budget: f64,
) -> Result<Vec<f64>> {
    let fold = |fold: usize| runs.iter().map(|of| of[fold].best_round.as_ref()).collect();
    let folds = (0..runs[0].len()).filter_map(fold).collect();
    let means = Means { trials: searcher.trials, folds };

    let mut votes = vec![0; runs.len()];
    votes[0] = WINNERS_VOTES;
    for _ in WINNERS_VOTES..VOTES {
        let with_one_more = (0..votes.len()).map(|it| changed(&votes, it, votes[it] + 1));
        (votes, _) = means.best(with_one_more.map(|votes| (votes, 0.0)).collect())?;
    }

    let margin = WINNERS_MARGIN / searcher.scored_rows().sqrt();
    loop {
        let members: Vec<_> = (0..votes.len()).filter(|&it| votes[it] > 0).collect();
        if members.len() == 1 {
            break;
        }
        let loss = means.loss(&votes)?;
        let handicap = |member| if member == 0 { margin * loss.abs() } else { 0.0 };
        let without = members.iter().map(|&it| (changed(&votes, it, 0), handicap(it)));
        let (fewer, lesser) = means.best(without.collect())?;
        let fits = members.len() <= MOST_MEMBERS
            && members.iter().map(|&it| costs[it]).sum::<f64>() <= budget;
        if fits && lesser > loss + LEAST_GAIN * loss.abs() {
            break;
        }
        votes = fewer;
    }
    let total: usize = votes.iter().sum();
    Ok(votes.into_iter().map(|votes| votes as f64 / total as f64).collect())
}

fn changed(votes: &[usize], candidate: usize, count: usize) -> Vec<usize> {
    let mut votes = votes.to_vec();
    votes[candidate] = count;
    votes
}

/// Scores means of the candidates.
struct Means<'a> {
    trials: &'a Trials<'a>,
    /// Per fold in which all have a score, each candidate's margins.
    folds: Vec<Vec<&'a BestRound>>,
}

impl Means<'_> {
    /// The first of the `choices` whose loss is least once its handicap is added, and that sum.
    fn best(&self, choices: Vec<(Vec<usize>, f64)>) -> Result<(Vec<usize>, f64)> {
        self.trials.interrupt.check()?;
        let judge = |(votes, handicap): (Vec<usize>, f64)| {
            self.loss(&votes).map(|it| (votes, it + handicap))
        };
        let judged: Vec<_> = choices.into_iter().map(judge).collect::<Result<_>>()?;
        Ok(judged.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a choice"))
    }

    fn loss(&self, votes: &[usize]) -> Result<f64> {
        let total = votes.iter().sum::<usize>() as f64;
        let of_fold = |rounds: &Vec<&BestRound>| {
            let members = || votes.iter().map(|&it| it as f64).zip(rounds).filter(|it| it.0 > 0.0);
            let margins: Vec<_> = members().map(|(weight, it)| (weight, &it.margins)).collect();
            let copies: f64 = members().map(|(weight, it)| weight * it.for_copies).sum();
            let score = Margins::score_of_mean(&margins, &self.trials.metric)?;
            Ok(self.trials.as_loss(score + copies / total))
        };
        Ok(self.folds.iter().map(of_fold).sum::<Result<f64>>()? / self.folds.len() as f64)
    }
}
