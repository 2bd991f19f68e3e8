//! Ends long work from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gbm::PredictError;
use ghist::Features;

use crate::{Error, Result};

/// Pieces of work grow until one takes this long.
const PIECE: Duration = Duration::from_millis(250);

/// A flag that its clones share. Once it is raised, the work that was given it ends with
/// [`Error::Interrupted`] after the rows at hand.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub(crate) Arc<AtomicBool>);

impl Interrupt {
    /// Asks the work to end.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the work was asked to end.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// Joins what `work` gives for runs of rows and their offsets, the first of `size` rows. Without an
/// `interrupt` to look at between them, there is one run.
pub(crate) fn in_pieces(
    interrupt: Option<&Interrupt>,
    mut size: usize,
    features: &Features<'_>,
    offsets: Option<&[f64]>,
    work: impl Fn(&Features<'_>, Option<&[f64]>) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let rows = features.rows();
    let Some(interrupt) = interrupt.filter(|_| rows > size) else { return work(features, offsets) };
    let (mut all, mut start) = (Vec::new(), 0);
    while start < rows {
        interrupt.check()?;
        let (end, began) = (rows.min(start + size), Instant::now());
        let piece = features.select(&(start as u32..end as u32).collect::<Vec<_>>())?;
        let values = work(&piece, offsets.map(|all| &all[start..end]))?;
        let per_row = values.len() / (end - start);
        let reserved = all.try_reserve_exact(per_row.saturating_mul(rows - start));
        reserved.map_err(|_| PredictError::TooLarge { rows, per_row })?;
        all.extend(values);
        start = end;
        size *= if began.elapsed() < PIECE { 4 } else { 1 };
    }
    Ok(all)
}
