//! When a run has stopped improving, and which of its rounds to keep.

use crate::params::Params;

/// Follows one loss, for a single run, the mean over folds, or a trial of the search.
///
/// ```
/// let mut stopping = gbm::EarlyStopping::new(2);
/// (1..).zip([0.9, 0.5, 0.5, 0.6]).for_each(|(rounds, loss)| stopping.record(rounds, loss));
/// assert!(stopping.has_stalled() && stopping.best() == Some((2, 0.5)));
/// ```
#[derive(Clone, Debug)]
pub struct EarlyStopping {
    patience: usize,
    patience_share: f64,
    tolerance: f64,
    min_delta: f64,
    losses: Vec<(usize, f64)>,
    least: f64,
    /// A place among the losses.
    best: usize,
}

impl EarlyStopping {
    /// It stalls after this many rounds without a lower loss, or for 0 never.
    pub fn new(patience: usize) -> Self {
        Self::with_slack(patience, 0.0, 0.0)
    }

    /// The same, but it also waits for `patience_share` of the best rounds, and a loss must fall by more
    /// than the share `tolerance`.
    pub fn with_slack(patience: usize, patience_share: f64, tolerance: f64) -> Self {
        let (min_delta, losses) = (0.0, Vec::new());
        Self { patience, patience_share, tolerance, min_delta, losses, least: f64::MAX, best: 0 }
    }

    /// The rule that these parameters ask for.
    pub fn of(params: &Params) -> Self {
        Self {
            min_delta: params.early_stopping_min_delta,
            ..Self::new(params.early_stopping_rounds)
        }
    }

    /// Notes the loss after more rounds than before. Lower is better.
    pub fn record(&mut self, rounds: usize, loss: f64) {
        self.losses.push((rounds, loss));
        if self.losses.len() == 1 || loss < self.least - self.min_delta {
            self.least = loss;
        }
        let slack = if self.least.is_finite() { self.tolerance * self.least.abs() } else { 0.0 };
        while self.losses[self.best].1 > self.least + slack {
            self.best += 1;
        }
    }

    /// All rounds and losses so far.
    pub fn losses(&self) -> &[(usize, f64)] {
        &self.losses
    }

    /// The first rounds that no later ones improve on, and their loss.
    pub fn best(&self) -> Option<(usize, f64)> {
        self.losses.get(self.best).copied()
    }

    /// Whether the run should end.
    pub fn has_stalled(&self) -> bool {
        let (best, _) = self.best().unwrap_or_default();
        let patience = self.patience.saturating_add((best as f64 * self.patience_share) as usize);
        self.patience > 0 && self.rounds() - best >= patience
    }

    /// The place of the one that decides, when several are followed in a run of up to `most_rounds`:
    /// the first that ends it early, or else the first of all.
    pub fn decider<'a>(followed: impl IntoIterator<Item = &'a Self>, most_rounds: usize) -> usize {
        let ends_early = |it: &Self| it.has_stalled() && it.rounds() < most_rounds;
        followed.into_iter().position(ends_early).unwrap_or(0)
    }

    /// Takes the last rounds for the best so far.
    pub(super) fn restart(&mut self) {
        let last = self.losses.pop();
        (self.losses, self.best) = (Vec::new(), 0);
        last.into_iter().for_each(|(rounds, loss)| self.record(rounds, loss));
    }

    fn rounds(&self) -> usize {
        self.losses.last().map_or(0, |&(rounds, _)| rounds)
    }
}
