//! Where training time goes.

use std::time::{Duration, Instant};

/// Wall-clock time per phase. It is never part of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timings {
    /// Finding cuts and binning.
    pub binning: Duration,
    /// Computing gradients, and sampling rows.
    pub gradients: Duration,
    /// Rounding them to the grids.
    pub rounding: Duration,
    /// Building histograms and searching them, which happen together.
    pub histograms: Duration,
    /// Handing rows to child nodes.
    pub partitioning: Duration,
    /// Leaf values, and adding them to the margins.
    pub leaves: Duration,
    /// Scoring validation sets.
    pub validation: Duration,
}

impl Timings {
    /// These times and one `share` of the others.
    pub(crate) fn plus(self, other: Self, share: u32) -> Self {
        Self {
            binning: self.binning + other.binning / share,
            gradients: self.gradients + other.gradients / share,
            rounding: self.rounding + other.rounding / share,
            histograms: self.histograms + other.histograms / share,
            partitioning: self.partitioning + other.partitioning / share,
            leaves: self.leaves + other.leaves / share,
            validation: self.validation + other.validation / share,
        }
    }

    /// Each phase's name and time.
    pub fn phases(&self) -> Vec<(&'static str, Duration)> {
        vec![
            ("binning", self.binning),
            ("gradients", self.gradients),
            ("rounding", self.rounding),
            ("histograms", self.histograms),
            ("partitioning", self.partitioning),
            ("leaves", self.leaves),
            ("validation", self.validation),
        ]
    }
}

/// Charges the time since its last lap to a phase.
pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn lap(&mut self, phase: &mut Duration) {
        let now = Instant::now();
        *phase += now - std::mem::replace(&mut self.0, now);
    }
}
