//! Finds a node's best split in its histogram.

mod alone;
mod categorical;
mod criterion;
mod numeric;
mod random;
mod request;
mod upper_bound;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use exact::{Draws, SimdLevel};
use ghist::{Lane, Panel, PerFeature, Slab, Storage};
use hist_kernels::{Counted, Sums};

pub use categorical::RowStats;
pub use criterion::{Bounds, Criterion};
use numeric::{MOST_QUARTERED, Threshold};
pub use request::{Candidate, SearchNode, SplitRequest};

use crate::{GrowParams, Monotone};

/// Keeps the draws for unseen values apart from those for thresholds.
const UNSEEN: u64 = u64::MAX;

/// With fewer bins, four features are searched as quickly as one.
const FEWEST_QUARTERED: usize = 32;

/// What decides between two splits. Ties go to the lower feature, so the layout never does.
#[derive(Clone, Copy)]
struct Merit {
    score: f64,
    feature: usize,
}

impl Merit {
    fn beats(self, other: Self) -> bool {
        self.score > other.score || (self.score == other.score && self.feature < other.feature)
    }
}

fn better(a: Option<Candidate>, b: Option<Candidate>) -> Option<Candidate> {
    let merit = |of: &Candidate| Merit { score: of.score, feature: of.rule.feature };
    match (a, b) {
        (Some(a), Some(b)) => Some(if merit(&b).beats(merit(&a)) { b } else { a }),
        (a, b) => a.or(b),
    }
}

/// What the search of some slabs found.
#[derive(Clone, Debug, Default)]
pub(crate) struct SearchResult {
    pub best: Option<Candidate>,
    /// Beyond this many cells of the sparse slab, no node below this one can split.
    pub sparse_cells: usize,
}

impl SearchResult {
    pub fn merge(&mut self, other: Self) {
        self.best = better(self.best.take(), other.best);
        self.sparse_cells = self.sparse_cells.max(other.sparse_cells);
    }
}

/// Everything about a node that its search needs, besides the histogram.
pub(crate) struct NodeSearch<'a> {
    level: SimdLevel,
    params: &'a GrowParams,
    criterion: &'a Criterion,
    row_stats: RowStats,
    total: Counted,
    bounds: Bounds,
    features: Option<&'a PerFeature<bool>>,
    draws: Draws,
    /// The bits of the best positive score in any slab so far. It only saves work.
    reached: AtomicU64,
}

impl<'a> NodeSearch<'a> {
    pub fn new(level: SimdLevel, request: &'a SplitRequest<'_>, node: &'a SearchNode) -> Self {
        Self {
            level,
            params: request.params,
            criterion: &request.criterion,
            row_stats: request.row_stats,
            total: node.sums,
            bounds: node.bounds,
            features: node.features.as_ref(),
            draws: node.draws,
            reached: AtomicU64::new(0),
        }
    }

    /// The best split among the features of a slab, or of the first panels that `cells` holds. If
    /// another slab had a better one, it may be any.
    ///
    /// Categories and random thresholds are searched as they come. Other features first get only an
    /// upper bound, so that few of them need the exact search.
    pub fn best_in<S: Sums>(&self, slab: &Slab, cells: &[S]) -> SearchResult {
        let (mut best, mut sparse_cells, reached) = (None, 0, self.reach(None));
        let (mut best_random, mut quads) = (BestThreshold::NONE, Vec::new());
        for panel in slab.panels_within(cells.len()) {
            let cells = &cells[panel.cells.clone()];
            if slab.storage == Storage::Sparse {
                if !self.has_stored_rows(panel, cells) {
                    continue;
                }
                sparse_cells = panel.cells.end;
            }
            let (mut of_panel, mut heavy) = (None, None);
            for (quad, lanes) in panel.lanes.chunks(4).enumerate() {
                let mut of_lanes = [f64::NEG_INFINITY; 4];
                for (lane, i) in lanes.iter().zip(4 * quad..).filter(|(lane, _)| self.allows(lane))
                {
                    if lane.categorical {
                        let heavy = heavy.get_or_insert_with(|| self.heavy_cells(panel, cells));
                        let cells = LaneCells::of(panel, i, cells);
                        best = better(best, self.categorical_candidate(cells, heavy.bins(i)));
                    } else if self.params.random_thresholds > 0 {
                        let cells = LaneCells::of(panel, i, cells);
                        if let Some(threshold) = self.random_threshold(cells) {
                            best_random.offer(cells, threshold);
                        }
                    } else {
                        let all =
                            of_panel.get_or_insert_with(|| self.upper_bounds(cells, panel.stride));
                        of_lanes[i % 4] = all[i].max(0.0);
                    }
                }
                let upper_bound = of_lanes.into_iter().fold(f64::NEG_INFINITY, f64::max);
                if upper_bound >= reached {
                    quads.push(Quad { upper_bound, of_lanes, panel, quad });
                }
            }
        }
        let best = better(best, best_random.candidate(self));
        let best = better(self.best_threshold(quads, cells, self.reach(best.as_ref())), best);
        self.reach(best.as_ref());
        SearchResult { best, sparse_cells }
    }

    /// Notes a split's score, and returns the best so far. The bits of positive numbers order as they do.
    fn reach(&self, split: Option<&Candidate>) -> f64 {
        let score = split.filter(|split| split.score > 0.0).map_or(0, |it| it.score.to_bits());
        let before = self.reached.load(Ordering::Relaxed);
        if score > before {
            self.reached.fetch_max(score, Ordering::Relaxed);
        }
        f64::from_bits(score.max(before))
    }

    /// The best numeric split. It searches the most promising quads first, until no other can reach
    /// the best score so far, or `floor`.
    fn best_threshold<S: Sums>(
        &self,
        mut quads: Vec<Quad<'_>>,
        cells: &[S],
        floor: f64,
    ) -> Option<Candidate> {
        quads.sort_unstable_by(|a, b| b.upper_bound.total_cmp(&a.upper_bound));
        let mut best = BestThreshold::NONE;
        for Quad { upper_bound, of_lanes, panel, quad } in quads {
            if upper_bound < best.merit.score.max(floor) {
                break;
            }
            let cells = &cells[panel.cells.clone()];
            let is_tall =
                (FEWEST_QUARTERED..=MOST_QUARTERED).contains(&(cells.len() / panel.stride));
            if is_tall && upper_bound.is_finite() && self.is_plain() {
                // These bounds are so close that one lane is mostly enough.
                let mut order = [0, 1, 2, 3];
                order.sort_unstable_by(|&a, &b| of_lanes[b].total_cmp(&of_lanes[a]));
                for i in order {
                    if of_lanes[i] >= best.merit.score.max(floor) {
                        let cells = LaneCells::of(panel, 4 * quad + i, cells);
                        best.offer(cells, self.threshold(cells));
                    }
                }
                continue;
            }
            let lanes = panel.lanes.iter().enumerate().skip(4 * quad);
            for ((i, lane), threshold) in lanes.zip(self.quad(panel, quad, cells)) {
                if !lane.categorical && self.allows(lane) {
                    best.offer(LaneCells::of(panel, i, cells), threshold);
                }
            }
        }
        best.candidate(self)
    }

    /// Whether some lane has a leaf's worth of rows outside its absent bin, as any split needs.
    fn has_stored_rows<S: Sums>(&self, panel: &Panel, cells: &[S]) -> bool {
        // No lane's answer is predictable, so there is no branch on it.
        panel.lanes.iter().enumerate().fold(false, |any, (i, lane)| {
            let absent = counted(cells[usize::from(lane.absent_bin) * panel.stride + i]);
            any | self.criterion.is_enough_for(self.total - absent, 1.0)
        })
    }

    /// Whether the values that the node has no rows of join a `side`, if a draw is to decide that. The
    /// sums of that side and of `both` are those of the present values.
    fn draws_side(&self, feature: usize, side: Counted, both: Counted) -> Option<bool> {
        let draw = || self.draws.key(UNSEEN).unit(feature as u64);
        let is_drawn = self.params.averages_unseen.get(feature) == Some(&true);
        is_drawn.then(|| draw() * both.wide().hess < side.wide().hess)
    }

    fn allows(&self, lane: &Lane) -> bool {
        self.features.is_none_or(|allowed| allowed[lane.feature])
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
        self.thresholds(
            &cells.as_chunks().0[quad..height * step],
            step,
            [S::default(); 4],
            monotone,
        )
    }
}

/// A panel's lanes `4 * quad..4 * quad + 4`, and a score that none of their thresholds exceeds.
struct Quad<'a> {
    upper_bound: f64,
    /// The same for each lane, and minus infinity for those that are not to be searched.
    of_lanes: [f64; 4],
    panel: &'a Panel,
    quad: usize,
}

/// The best threshold so far. Only the winner is made into a [`Candidate`], which takes another pass.
struct BestThreshold<'a, S> {
    merit: Merit,
    found: Option<(LaneCells<'a, S>, Threshold)>,
}

impl<'a, S: Sums> BestThreshold<'a, S> {
    const NONE: Self = Self { merit: Merit { score: f64::NEG_INFINITY, feature: 0 }, found: None };

    fn offer(&mut self, cells: LaneCells<'a, S>, threshold: Threshold) {
        let merit = Merit { score: threshold.score, feature: cells.lane.feature };
        if merit.beats(self.merit) {
            *self = Self { merit, found: Some((cells, threshold)) };
        }
    }

    fn candidate(self, search: &NodeSearch<'_>) -> Option<Candidate> {
        self.found.map(|(cells, threshold)| search.numeric_candidate(cells, threshold))
    }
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
fn counted<S: Sums>(sums: S) -> Counted {
    Counted::new(sums.wide(), sums.count())
}
