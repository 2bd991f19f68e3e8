//! Finds a node's best split in its histogram.

mod categorical;
mod criterion;
mod numeric;

use std::ops::Range;

use exact::Level;
use ghist::{Lane, Panel, Slab, Storage};
use hist_kernels::{Counted, Sums};

pub(crate) use categorical::Typical;
pub(crate) use criterion::{Bounds, Criterion};
use numeric::Threshold;

use crate::{GrowParams, Monotone, Rule};

/// A possible split.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    /// The sum of the children's scores.
    pub score: f64,
    pub rule: Rule,
    pub left: Counted,
}

impl Candidate {
    /// The better of two. Ties go to the lower feature, so the layout never decides.
    fn better(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => {
                Some(if beats((b.score, b.rule.feature), (a.score, a.rule.feature)) {
                    b
                } else {
                    a
                })
            }
            (a, b) => a.or(b),
        }
    }
}

/// What the search of some slabs found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    pub best: Option<Candidate>,
    /// Beyond this many cells of the sparse slab, no node below this one can split.
    pub sparse_cells: usize,
}

impl Found {
    pub fn merge(&mut self, other: Self) {
        self.best = Candidate::better(self.best.take(), other.best);
        self.sparse_cells = self.sparse_cells.max(other.sparse_cells);
    }
}

fn beats((score, feature): (f64, usize), other: (f64, usize)) -> bool {
    score > other.0 || (score == other.0 && feature < other.1)
}

/// Everything about a node that its search needs, besides the histogram.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub level: Level,
    pub params: &'a GrowParams,
    pub criterion: &'a Criterion,
    pub total: Counted,
    pub typical: Typical,
    pub bounds: Bounds,
    /// Per feature, whether the node may use it. `None` allows all.
    pub allowed: Option<&'a [bool]>,
}

impl Search<'_> {
    /// The best split among the features of a slab, or of the first panels that `cells` holds.
    pub fn best_in<S: Sums>(&self, slab: &Slab, cells: &[S]) -> Found {
        let (mut categorical, mut sparse_cells) = (None, 0);
        let mut numeric: Option<(LaneCells<'_, S>, Threshold)> = None;
        for panel in slab.panels_within(cells.len()) {
            let cells = &cells[panel.cells.clone()];
            if slab.storage == Storage::Sparse {
                if !self.is_alive(panel, cells) {
                    continue;
                }
                sparse_cells = panel.cells.end;
            }
            for (quad, lanes) in panel.lanes.chunks(4).enumerate() {
                let mut thresholds = None;
                for (i, lane) in lanes.iter().enumerate().filter(|(_, lane)| self.allows(lane)) {
                    let of_lane =
                        LaneCells { lane, cells: &cells[4 * quad + i..], stride: panel.stride };
                    if lane.categorical {
                        categorical =
                            Candidate::better(categorical, self.categorical_candidate(of_lane));
                        continue;
                    }
                    let found = thresholds.get_or_insert_with(|| self.quad(panel, quad, cells))[i];
                    let best = numeric.map(|(cells, best)| (best.score, cells.lane.feature));
                    if beats((found.score, lane.feature), best.unwrap_or((f64::NEG_INFINITY, 0))) {
                        numeric = Some((of_lane, found));
                    }
                }
            }
        }
        let numeric = numeric.map(|(cells, threshold)| self.numeric_candidate(cells, threshold));
        Found { best: Candidate::better(numeric, categorical), sparse_cells }
    }

    /// Whether some lane has a leaf's worth of rows outside its absent bin, as any split needs.
    fn is_alive<S: Sums>(&self, panel: &Panel, cells: &[S]) -> bool {
        panel.lanes.iter().enumerate().any(|(i, lane)| {
            let absent = counted(cells[usize::from(lane.absent_bin) * panel.stride + i]);
            self.criterion.holds(self.total - absent, 1.0)
        })
    }

    fn allows(&self, lane: &Lane) -> bool {
        self.allowed.is_none_or(|allowed| allowed[lane.feature])
    }

    /// The best thresholds of a panel's lanes `4 * quad..4 * quad + 4`.
    fn quad<S: Sums>(&self, panel: &Panel, quad: usize, cells: &[S]) -> [Threshold; 4] {
        let lanes = &panel.lanes[4 * quad..panel.lanes.len().min(4 * quad + 4)];
        let numeric = lanes.iter().filter(|lane| !lane.categorical);
        let height = numeric.map(|lane| lane.bins).max().unwrap_or(1);
        let mut monotone = [Monotone::Free; 4];
        for (monotone, lane) in monotone.iter_mut().zip(lanes) {
            *monotone = self.params.monotone(lane.feature);
        }
        let step = panel.stride / 4;
        self.thresholds(&cells.as_chunks().0[quad..height * step], step, monotone)
    }
}

/// One feature's cells within a panel.
#[derive(Clone, Copy)]
struct LaneCells<'a, S> {
    lane: &'a Lane,
    cells: &'a [S],
    stride: usize,
}

impl<S: Sums> LaneCells<'_, S> {
    fn bin(&self, bin: usize) -> S {
        self.cells[bin * self.stride]
    }

    fn sum(&self, bins: Range<usize>) -> S {
        bins.fold(S::default(), |sum, bin| sum + self.bin(bin))
    }
}

/// Any sums in the widest form, which the grower works in.
pub(crate) fn counted<S: Sums>(sums: S) -> Counted {
    Counted::new(sums.wide(), sums.count())
}
