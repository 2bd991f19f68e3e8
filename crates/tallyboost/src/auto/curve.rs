//! Held-out losses as a run goes on: when to look, when to stop, and where the best is.

/// A loss must fall by this share to count as progress.
const PROGRESS: f64 = 3e-4;
/// A run stops after this many rounds without progress, and a quarter of those before.
const PATIENCE: usize = 30;

/// The numbers of rounds after which a run is scored. They thin out as single rounds matter less.
pub(super) fn checkpoints(most: usize) -> impl Iterator<Item = usize> {
    let next = move |&rounds: &usize| (rounds < most).then(|| most.min(rounds + 1 + rounds / 12));
    std::iter::successors(Some(1), next)
}

/// Rounds and their loss, at the first few checkpoints.
#[derive(Default)]
pub(super) struct Curve(Vec<(usize, f64)>);

impl Curve {
    pub fn push(&mut self, rounds: usize, loss: f64) {
        self.0.push((rounds, loss));
    }

    pub fn rounds(&self) -> usize {
        self.0.last().map_or(0, |&(rounds, _)| rounds)
    }

    pub fn has_stalled(&self) -> bool {
        self.best().is_some_and(|(best, _)| self.rounds() >= best + PATIENCE + best / 4)
    }

    /// The first point that no later one makes progress on.
    pub fn best(&self) -> Option<(usize, f64)> {
        self.first_within(0.0)
    }

    /// The same, where progress must also be more than this share of the loss.
    pub fn first_within(&self, share: f64) -> Option<(usize, f64)> {
        let least = self.0.iter().map(|point| point.1).fold(f64::INFINITY, f64::min);
        self.0.iter().copied().find(|&(_, loss)| loss <= least + share.max(PROGRESS) * least.abs())
    }

    /// The mean of some curves that are not empty, smoothed a little. One that has ended goes on
    /// rising as it did since its best.
    pub fn mean(curves: &[Self]) -> Self {
        let Some(longest) = curves.iter().max_by_key(|curve| curve.0.len()) else {
            return Self::default();
        };
        let mean = |(i, &(rounds, _)): (usize, &(usize, f64))| {
            let at = |curve: &Self| curve.0.get(i).map_or_else(|| curve.extended(rounds), |p| p.1);
            curves.iter().map(at).sum::<f64>() / curves.len() as f64
        };
        let means: Vec<_> = longest.0.iter().enumerate().map(mean).collect();
        let smooth = |(i, &(rounds, _)): (usize, &(usize, f64))| {
            let [before, after] = [i.saturating_sub(1), (i + 1).min(means.len() - 1)];
            (rounds, 0.25 * (means[before] + means[after]) + 0.5 * means[i])
        };
        Self(longest.0.iter().enumerate().map(smooth).collect())
    }

    fn extended(&self, rounds: usize) -> f64 {
        let (end, last) = self.0[self.0.len() - 1];
        let (best, least) = self.best().unwrap_or((end, last));
        last + (last - least).max(0.0) * (rounds - end) as f64 / (end - best).max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn until_stalled(loss: impl Fn(f64) -> f64) -> Curve {
        let mut curve = Curve::default();
        for rounds in checkpoints(500) {
            curve.push(rounds, loss(rounds as f64));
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
        assert!(early.rounds() < 50 && late.rounds() == 500);
        assert_eq!(Curve::mean(&[early, late]).best().map(|best| best.0), Some(10));
    }
}
