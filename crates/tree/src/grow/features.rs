//! Which features a node may split on: column sampling and interaction constraints.

use exact::Draws;
use ghist::{Layout, PerFeature};

use crate::GrowParams;

/// Where a node stands in the tree, as far as its features depend on that.
#[derive(Clone, Debug)]
pub(super) struct NodePath {
    pub depth: usize,
    /// Keyed by the turns from the root, so the order of growth never changes a node's draw.
    draws: Draws,
    /// The features split on so far. Only kept under interaction constraints.
    used: Vec<usize>,
}

pub(super) struct FeatureSampler<'a> {
    params: &'a GrowParams,
    layout: &'a Layout,
    /// The tree's sample. `None` if nothing limits any node.
    of_tree: Option<Vec<usize>>,
    draws: Draws,
}

/// The keys that keep a tree's kinds of draws apart.
const TREE: u64 = 0;
const LEVEL: u64 = 1;
const NODE: u64 = 2;
const THRESHOLDS: u64 = 3;

impl NodePath {
    pub fn threshold_draws(&self) -> Draws {
        self.draws.key(THRESHOLDS)
    }
}

impl<'a> FeatureSampler<'a> {
    pub fn new(params: &'a GrowParams, layout: &'a Layout, draws: Draws) -> Self {
        let shares = [params.colsample_bytree, params.colsample_bylevel, params.colsample_bynode];
        let is_placed = |&feature: &usize| layout.lane(feature).is_some();
        let limited = shares.iter().any(|&share| share < 1.0)
            || !params.interactions.is_empty()
            || params.ignored.iter().any(is_placed);
        let of_tree = limited.then(|| {
            let is_ignored = layout.flags(params.ignored.iter().copied());
            let allowed = layout.placed().filter(|&feature| !is_ignored[feature]);
            sample(params, allowed.collect(), params.colsample_bytree, draws.key(TREE))
        });
        Self { params, layout, of_tree, draws }
    }

    /// Per feature, whether any node may use it. `None` allows all.
    pub fn of_tree(&self) -> Option<PerFeature<bool>> {
        self.of_tree.as_ref().map(|features| self.flags(features))
    }

    pub fn root(&self) -> NodePath {
        NodePath { depth: 0, draws: self.draws.key(NODE), used: Vec::new() }
    }

    pub fn child(&self, parent: &NodePath, feature: usize, side: usize) -> NodePath {
        let mut used = parent.used.clone();
        if !self.params.interactions.is_empty() && !used.contains(&feature) {
            used.push(feature);
        }
        NodePath { depth: parent.depth + 1, draws: parent.draws.key(side as u64), used }
    }

    /// Per feature, whether the node may use it. `None` allows all.
    pub fn of_node(&self, path: &NodePath) -> Option<PerFeature<bool>> {
        let level_draws = self.draws.key(LEVEL).key(path.depth as u64);
        let mut features =
            sample(self.params, self.of_tree.clone()?, self.params.colsample_bylevel, level_draws);
        let has_groups = !self.params.interactions.is_empty();
        if !path.used.is_empty() || (self.params.grouped_only && has_groups) {
            let holds_path =
                |group: &&Vec<usize>| path.used.iter().all(|used| group.contains(used));
            let groups = self.params.interactions.iter().filter(holds_path);
            let compatible = self.flags(groups.flatten().chain(&path.used));
            features.retain(|&feature| compatible[feature]);
        }
        let (share, draws) = (self.params.colsample_bynode, path.draws.key(NODE));
        Some(self.flags(&sample(self.params, features, share, draws)))
    }

    fn flags<'f>(&self, features: impl IntoIterator<Item = &'f usize>) -> PerFeature<bool> {
        self.layout.flags(features.into_iter().copied())
    }
}

/// The `share` of the features with the lowest draws, and at least one.
fn sample(params: &GrowParams, mut features: Vec<usize>, share: f64, draws: Draws) -> Vec<usize> {
    let kept = ((share * features.len() as f64).round() as usize).max(1);
    if kept < features.len() {
        let weights = &params.feature_weights;
        let draw = |&feature: &usize| {
            let bits = draws.bits(feature as u64);
            if weights.is_empty() {
                return (bits, 0);
            }
            // Among exponential waiting times, each is the shortest in proportion to its rate.
            let wait = -exact::ln_1p(-draws.unit(feature as u64)) + f64::MIN_POSITIVE;
            ((wait / weights.get(feature).unwrap_or(&1.0)).to_bits(), bits)
        };
        features.select_nth_unstable_by_key(kept, draw);
        features.truncate(kept);
    }
    features
}
