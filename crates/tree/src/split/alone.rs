//! The search of single features, for rows that do the rest of the search themselves.

use exact::simd_level;
use hist_kernels::{Counted, Sums};

use super::{Candidate, LaneCells, NodeSearch, SearchNode, SplitRequest, better};

impl SplitRequest<'_> {
    /// Whether a node's search tries every threshold, and scores it with only the L2 penalty.
    pub fn is_plain(&self, node: &SearchNode) -> bool {
        self.params.random_thresholds == 0 && NodeSearch::new(simd_level(), self, node).is_plain()
    }

    /// A node's best split on one feature, from the sums in each of its `bins`. There is none if the node
    /// may not use the feature, or if those are not its bins.
    pub fn best_on(
        &self,
        node: &SearchNode,
        feature: usize,
        bins: &[Counted],
    ) -> Option<Candidate> {
        let search = NodeSearch::new(simd_level(), self, node);
        let lane = self.layout.lane(feature)?;
        if lane.bins != bins.len() || !search.allows(lane) {
            return None;
        }
        let cells = LaneCells { lane, cells: bins, stride: 1 };
        if lane.categorical {
            let least = search.least_heavy_hess(lane.bins);
            let heavy = (0..lane.bins).filter(|&bin| bins[bin].wide().hess >= least);
            return search.categorical_candidate(cells, heavy);
        }
        let threshold = if self.params.random_thresholds > 0 {
            search.random_threshold(cells)?
        } else {
            let quads = Vec::from_iter(bins.iter().map(|&sums| [sums; 4]));
            let monotone = self.params.monotone(feature);
            search.thresholds(&quads, 1, Default::default(), [monotone; 4])[0]
        };
        (threshold.score > f64::NEG_INFINITY).then(|| search.numeric_candidate(cells, threshold))
    }
}

impl Candidate {
    /// The one that the host's search would choose.
    pub fn best_of(candidates: impl IntoIterator<Item = Self>) -> Option<Self> {
        candidates.into_iter().map(Some).fold(None, better)
    }
}
