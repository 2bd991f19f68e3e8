//! What trials and pilot runs have in common.

use gbm::Trainer;
use rayon::prelude::*;

use crate::runtime::memory::TreeGuard;
use crate::{Interrupt, Result};

/// Does the `work` of each run, side by side if the back end allows. An error is that of the first to fail.
pub(super) fn each_run<R: Send, T: Send>(
    runs: Vec<R>,
    in_parallel: bool,
    work: impl Fn(R) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    if !in_parallel {
        return runs.into_iter().map(work).collect();
    }
    let outcomes: Vec<_> = runs.into_par_iter().with_max_len(1).map(work).collect();
    outcomes.into_iter().collect()
}

/// Takes a run to so many `rounds`, unless it ends or `is_late` before.
pub(super) fn advance(
    trainer: &mut Trainer<'_>,
    rounds: usize,
    (guard, interrupt): (&mut TreeGuard, &Interrupt),
    is_late: impl Fn() -> bool,
) -> Result<()> {
    while trainer.model().rounds() < rounds && !is_late() && trainer.step()? {
        guard.check(trainer.tree_bytes())?;
        interrupt.check()?;
    }
    Ok(())
}
