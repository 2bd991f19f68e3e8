//! Gives a grown tree its numbers, from the leaves' sums on the fine grid, and prunes it.

use hist_kernels::{Counted, Grid, Sums, Wide};

use crate::{Bounds, Criterion, GrowParams, Node, NodeId, Tree};

/// Sets every weight, cover, count and gain. `sums` holds the leaves' sums, and is zero for inner nodes.
///
/// Unless the search `has_checked` these sums, a node may be too light. Its step is then that of the
/// lightest node that is allowed.
pub(super) fn set_statistics(
    nodes: &mut [Node],
    mut sums: Vec<Counted>,
    has_checked: bool,
    params: &GrowParams,
    fine: Grid,
) {
    let criterion = Criterion::new(params, fine);
    let least = if has_checked { 0.0 } else { criterion.min_hess - criterion.lambda };
    for (id, node) in nodes.iter().enumerate().rev() {
        if let Some(split) = &node.split {
            sums[id] = sums[split.left.index()] + sums[split.left.index() + 1];
        }
    }
    for (node, sums) in nodes.iter_mut().zip(&sums) {
        node.weight = criterion.weight(Wide { hess: sums.wide().hess.max(least), ..sums.wide() });
        node.cover = fine.real(sums.wide()).hess.min(f64::MAX);
        node.rows = sums.count() as u64;
    }
    // Children were checked when they were made. A root this light could take a step without bound.
    if nodes.len() == 1 && nodes[0].cover < params.min_child_weight {
        nodes[0].weight = 0.0;
    }

    let bounds = bound_weights(nodes, params, criterion.root_bounds(params));
    for (id, node) in nodes.iter_mut().enumerate() {
        node.weight = criterion.real_weight(node.weight);
        if let Some(split) = &mut node.split {
            let score = |node: usize| criterion.score(sums[node].wide(), bounds[id]);
            let children = score(split.left.index()) + score(split.left.index() + 1);
            split.gain = criterion.real_gain(children - score(id));
        }
    }
}

/// Clamps the weights from the root down, so that they obey the constraints. Returns each node's bounds.
fn bound_weights(nodes: &mut [Node], params: &GrowParams, root: Bounds) -> Vec<Bounds> {
    let mut bounds = vec![root; nodes.len()];
    for id in 0..nodes.len() {
        nodes[id].weight = bounds[id].clamp(nodes[id].weight);
        if let Some(split) = &nodes[id].split {
            let weights = split.left.pair().map(|child| nodes[child.index()].weight);
            let children = bounds[id].divide(params.monotone(split.rule.feature), weights);
            bounds[split.left.index()..][..2].copy_from_slice(&children);
        }
    }
    bounds
}

/// Undoes the splits that were only tried, whose flag in `stays` is false, and those with nothing at or
/// below them that gains `least`. The other nodes are numbered breadth first.
pub(super) fn prune(nodes: Vec<Node>, mut stays: Vec<bool>, least: f64) -> Tree {
    for (id, node) in nodes.iter().enumerate().rev() {
        if let Some(split) = &node.split {
            let below = split.left.pair().iter().any(|child| stays[child.index()]);
            stays[id] &= least == 0.0 || split.gain >= least || below;
        }
    }

    let (mut order, mut kept) = (vec![NodeId::ROOT], Vec::new());
    let mut node_map = vec![NodeId::ROOT; nodes.len()];
    while let Some(&id) = order.get(kept.len()) {
        node_map[id.index()] = NodeId(kept.len() as u32);
        let mut node = nodes[id.index()].clone();
        node.split.take_if(|_| !stays[id.index()]);
        if let Some(split) = &mut node.split {
            order.extend(split.left.pair());
            split.left = NodeId(order.len() as u32 - 2);
        }
        kept.push(node);
    }
    for (id, node) in nodes.iter().enumerate().filter(|&(id, _)| !stays[id]) {
        for child in node.split.iter().flat_map(|split| split.left.pair()) {
            node_map[child.index()] = node_map[id];
        }
    }
    Tree { nodes: kept, node_map }
}

impl Tree {
    /// Keeps the splits, and takes every weight, cover and gain from other gradients of the same rows.
    /// Their `sums` on `grid` go by the numbers of [`Workspace::row_nodes`](crate::Workspace::row_nodes).
    pub fn reweigh(&mut self, params: &GrowParams, grid: Grid, sums: &[Wide]) {
        let rows = |node: &Node| if node.split.is_none() { node.rows as f64 } else { 0.0 };
        let mut leaves: Vec<_> =
            self.nodes.iter().map(|node| Counted::new(Wide::default(), rows(node))).collect();
        for (leaf, &sums) in self.node_map.iter().zip(sums) {
            leaves[leaf.index()] += Counted::new(sums, 0.0);
        }
        set_statistics(&mut self.nodes, leaves, false, params, grid);
    }

    /// Replaces the leaves' weights, for losses whose best step is not a Newton step. Inner nodes get
    /// the mean of their leaves by cover, and the constraints of `params` are enforced again.
    pub fn refit(&mut self, params: &GrowParams, weight_of: impl Fn(NodeId) -> f64) {
        for id in (0..self.nodes.len()).rev() {
            self.nodes[id].weight = match &self.nodes[id].split {
                None => weight_of(NodeId(id as u32)),
                Some(split) => {
                    let [left, right] = split.left.pair().map(|child| &self.nodes[child.index()]);
                    left.weight
                        + (right.weight - left.weight) * (right.cover / self.nodes[id].cover)
                }
            };
        }
        bound_weights(&mut self.nodes, params, Bounds::within(params.max_delta_step));
    }
}
