//! Finds a node's best split in its histogram.

mod categorical;
mod criterion;
mod numeric;
mod random;
mod upper_bound;

use std::ops::Range;

use exact::{Draws, Level};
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
    /// For the node's random thresholds, by feature.
    pub draws: Draws,
}

impl Search<'_> {
    /// The best split among the features of a slab, or of the first panels that `cells` holds.
    pub fn best_in<S: Sums>(&self, slab: &Slab, cells: &[S]) -> Found {
        let (mut best, mut sparse_cells, mut quads) = (None, 0, Vec::new());
        let mut drawn = None;
        for panel in slab.panels_within(cells.len()) {
            let cells = &cells[panel.cells.clone()];
            if slab.storage == Storage::Sparse {
                if !self.is_alive(panel, cells) {
                    continue;
                }
                sparse_cells = panel.cells.end;
            }
            let mut ceilings = None;
            for (quad, lanes) in panel.lanes.chunks(4).enumerate() {
                let mut ceiling = None;
                for (lane, i) in lanes.iter().zip(4 * quad..).filter(|(lane, _)| self.allows(lane))
                {
                    if lane.categorical {
                        let cells = LaneCells::of(panel, i, cells);
                        best = Candidate::better(best, self.categorical_candidate(cells));
                    } else if self.params.random_thresholds > 0 {
                        let cells = LaneCells::of(panel, i, cells);
                        let rank = |(cells, found): &(LaneCells<'_, S>, Threshold)| {
                            (found.score, cells.lane.feature)
                        };
                        if let Some(new) = self.drawn_threshold(cells).map(|found| (cells, found))
                            && drawn.as_ref().is_none_or(|old| beats(rank(&new), rank(old)))
                        {
                            drawn = Some(new);
                        }
                    } else {
                        let all =
                            ceilings.get_or_insert_with(|| self.ceilings(cells, panel.stride));
                        ceiling = Some(all[i].max(ceiling.unwrap_or(0.0)));
                    }
                }
                quads.extend(ceiling.map(|ceiling| Quad { ceiling, panel, quad }));
            }
        }
        let drawn = drawn.map(|(cells, threshold)| self.numeric_candidate(cells, threshold));
        let best = Candidate::better(best, drawn);
        let floor = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.score);
        Found {
            best: Candidate::better(self.best_threshold(quads, cells, floor), best),
            sparse_cells,
        }
    }

    /// The best numeric split. It searches the most promising quads first, until no other can reach
    /// the best score so far, or `floor`.
    fn best_threshold<S: Sums>(
        &self,
        mut quads: Vec<Quad<'_>>,
        cells: &[S],
        floor: f64,
    ) -> Option<Candidate> {
        quads.sort_unstable_by(|a, b| b.ceiling.total_cmp(&a.ceiling));
        let (mut best, mut to_beat) = (None, (f64::NEG_INFINITY, 0));
        for Quad { ceiling, panel, quad } in quads {
            if ceiling < to_beat.0.max(floor) {
                break;
            }
            let cells = &cells[panel.cells.clone()];
            let lanes = panel.lanes.iter().enumerate().skip(4 * quad);
            for ((i, lane), found) in lanes.zip(self.quad(panel, quad, cells)) {
                if !lane.categorical
                    && self.allows(lane)
                    && beats((found.score, lane.feature), to_beat)
                {
                    (best, to_beat) = (
                        Some((LaneCells::of(panel, i, cells), found)),
                        (found.score, lane.feature),
                    );
                }
            }
        }
        best.map(|(cells, threshold)| self.numeric_candidate(cells, threshold))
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

/// A panel's lanes `4 * quad..4 * quad + 4`, and a score that none of their thresholds exceeds.
struct Quad<'a> {
    ceiling: f64,
    panel: &'a Panel,
    quad: usize,
}

/// One feature's cells within a panel.
#[derive(Clone, Copy)]
struct LaneCells<'a, S> {
    lane: &'a Lane,
    cells: &'a [S],
    stride: usize,
}

impl<'a, S: Sums> LaneCells<'a, S> {
    fn of(panel: &'a Panel, lane: usize, cells: &'a [S]) -> Self {
        Self { lane: &panel.lanes[lane], cells: &cells[lane..], stride: panel.stride }
    }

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
