//! Held-out losses as a trial's runs go on: when to score them, and where their mean is best.

use gbm::EarlyStopping;

/// A loss must fall by this share to count as progress.
const PROGRESS: f64 = 3e-4;

/// A run stops after 30 rounds without progress, and a quarter of those before.
pub(super) fn stopping() -> EarlyStopping {
    EarlyStopping::with_slack(30, 0.25, PROGRESS)
}

/// The numbers of rounds after which a run is scored. They thin out as single rounds matter less.
pub(super) fn scored_rounds(most: usize) -> impl Iterator<Item = usize> {
    let next = move |&rounds: &usize| (rounds < most).then(|| most.min(rounds + 1 + rounds / 12));
    std::iter::successors(Some(1), next)
}

/// The best rounds and loss of the runs' mean, smoothed a little. Later rounds must gain more than
/// the share `tolerance`. Every run has a loss for the first few of the [`scored_rounds`].
pub(super) fn best_mean(runs: &[EarlyStopping], tolerance: f64) -> Option<(usize, f64)> {
    let longest = runs.iter().map(EarlyStopping::losses).max_by_key(|losses| losses.len())?;
    let mean = |(i, &(rounds, _)): (usize, &(usize, f64))| {
        let at = |run: &EarlyStopping| {
            run.losses().get(i).map_or_else(|| extended(run, rounds), |it| it.1)
        };
        runs.iter().map(at).sum::<f64>() / runs.len() as f64
    };
    let means: Vec<_> = longest.iter().enumerate().map(mean).collect();
    let mut smoothed = EarlyStopping::with_slack(0, 0.0, tolerance.max(PROGRESS));
    for (i, &(rounds, _)) in longest.iter().enumerate() {
        let [before, after] = [i.saturating_sub(1), (i + 1).min(means.len() - 1)];
        smoothed.record(rounds, 0.25 * (means[before] + means[after]) + 0.5 * means[i]);
    }
    smoothed.best()
}

/// A run that has ended goes on rising as it did since its best.
fn extended(run: &EarlyStopping, rounds: usize) -> f64 {
    let (end, last) = run.losses()[run.losses().len() - 1];
    let (best, least) = run.best().unwrap_or((end, last));
    last + (last - least).max(0.0) * (rounds - end) as f64 / (end - best).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn until_stalled(loss: impl Fn(f64) -> f64) -> EarlyStopping {
        let mut curve = stopping();
        for rounds in scored_rounds(500) {
            curve.record(rounds, loss(rounds as f64));
            if curve.has_stalled() {
                break;
            }
        }
        curve
    }

    #[test]
    fn a_fold_that_overfits_early_still_counts_against_long_runs() {
        let early = until_stalled(|rounds| 1.0 + (rounds - 10.0).abs() / 100.0);
        let late = until_stalled(|rounds| 2.0 - rounds / 1000.0);
        assert!(early.has_stalled() && !late.has_stalled());
        assert_eq!(best_mean(&[early, late], 0.0).map(|best| best.0), Some(10));
    }
}
