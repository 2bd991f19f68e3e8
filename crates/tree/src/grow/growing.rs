//! A tree while it grows. Each method is one step of [`Grower::grow`](super::Grower::grow).

use ghist::Layout;
use hist_kernels::{Counted, Grid, Sums};

use super::features::{FeatureSampler, NodePath};
use super::rounding::Rounding;
use super::schedule::Schedule;
use crate::error::check_answer;
use crate::{
    Bounds, Candidate, CellType, Criterion, GrowError, GrowParams, Node, NodeId, NodeSplit,
    RowStats, SearchNode, Split, SplitRequest, Tree,
};

/// A leaf of the growing tree.
struct Leaf {
    id: NodeId,
    parent: Option<NodeId>,
    /// Estimated from the Hessians, until the rows have been counted.
    rows: u64,
    sums: Counted,
    bounds: Bounds,
    path: NodePath,
}

/// A leaf with a split worth making.
struct QueuedLeaf {
    leaf: Leaf,
    best: Candidate,
}

pub(super) struct GrowingTree<'a> {
    layout: &'a Layout,
    params: &'a GrowParams,
    sampler: FeatureSampler<'a>,
    criterion: Criterion,
    row_stats: RowStats,
    cell_type: CellType,
    schedule: Schedule,
    /// They have their splits, and no numbers yet.
    nodes: Vec<Node>,
    /// The leaves that wait for their search: the root, or pairs of siblings.
    new_leaves: Vec<Leaf>,
    /// Per node.
    queued: Vec<Option<QueuedLeaf>>,
    /// For the next [`SplitRequest::released`].
    released: Vec<NodeId>,
    last_splits: Vec<NodeSplit>,
}

impl<'a> GrowingTree<'a> {
    /// A tree of only a root.
    pub fn new(
        layout: &'a Layout,
        params: &'a GrowParams,
        sampler: FeatureSampler<'a>,
        rounding: &Rounding,
    ) -> Self {
        let Rounding { grid, cell_type, total, row_stats, .. } = *rounding;
        let criterion = Criterion::new(params, grid);
        let count = if cell_type.is_counted() { total.count() } else { 0.0 };
        let root = Leaf {
            id: NodeId::ROOT,
            parent: None,
            rows: total.count() as u64,
            sums: Counted::new(total.wide(), count),
            bounds: criterion.root_bounds(params),
            path: sampler.root(),
        };
        let mut tree = Self {
            layout,
            params,
            sampler,
            criterion,
            row_stats,
            cell_type,
            schedule: Schedule::new(params),
            nodes: vec![Node::default()],
            new_leaves: Vec::new(),
            queued: vec![None],
            released: Vec::new(),
            last_splits: Vec::new(),
        };
        if tree.is_splittable(&root) && tree.schedule.allows_a_split() {
            tree.new_leaves.push(root);
        }
        tree
    }

    /// The request for the best splits of the new leaves. With none, the tree has stopped growing.
    pub fn split_request(&mut self) -> Option<SplitRequest<'a>> {
        (!self.new_leaves.is_empty()).then(|| SplitRequest {
            layout: self.layout,
            params: self.params,
            criterion: self.criterion,
            row_stats: self.row_stats,
            cell_type: self.cell_type,
            nodes: self.new_leaves.iter().map(|leaf| self.search_node(leaf)).collect(),
            released: std::mem::take(&mut self.released),
        })
    }

    /// Takes the answer to that request, and queues the splits that gain enough.
    pub fn queue_splits(&mut self, candidates: Vec<Option<Candidate>>) -> Result<(), GrowError> {
        check_answer(candidates.len() == self.new_leaves.len(), "best_splits")?;
        for (leaf, best) in std::mem::take(&mut self.new_leaves).into_iter().zip(candidates) {
            let id = leaf.id;
            if self.is_splittable(&leaf)
                && let Some(best) = best
                && let Some(gain) = self.criterion.gain(best.score, leaf.sums.wide(), leaf.bounds)
            {
                self.schedule.found(id, leaf.path.depth, gain);
                self.queued[id.index()] = Some(QueuedLeaf { leaf, best });
            } else {
                self.released.push(id);
            }
        }
        Ok(())
    }

    /// Splits the leaves whose turn it is, until some children need a search. Returns the splits that
    /// made those, or `None` when no leaf is left to split.
    pub fn split_next_leaves(&mut self) -> Option<Vec<NodeSplit>> {
        let mut splits = Vec::new();
        while splits.is_empty() {
            let batch = self.schedule.next_batch(|given_up| {
                self.released.extend(self.queued[given_up.index()].take().map(|_| given_up));
            });
            if batch.is_empty() {
                return None;
            }
            for next in batch {
                let (split, children) = self.split(next.node);
                if next.children_may_split && children.iter().any(|it| self.is_splittable(it)) {
                    splits.push(split);
                    self.new_leaves.extend(children);
                } else {
                    self.last_splits.push(split);
                    self.released.push(next.node);
                }
            }
        }
        Some(splits)
    }

    /// Replaces the new leaves' estimated numbers of rows, if partitioning has counted them.
    pub fn note_row_counts(&mut self, counts: Option<Vec<[u64; 2]>>) -> Result<(), GrowError> {
        let Some(counts) = counts.map(Vec::into_flattened) else { return Ok(()) };
        check_answer(counts.len() == self.new_leaves.len(), "partition")?;
        self.new_leaves.iter_mut().zip(counts).for_each(|(leaf, rows)| leaf.rows = rows);
        Ok(())
    }

    /// The splits whose children were never searched, and whose rows were so never partitioned.
    pub fn last_splits(&self) -> &[NodeSplit] {
        &self.last_splits
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Gives the nodes their numbers, and prunes the tree.
    pub fn finish(mut self, leaf_sums: Vec<Counted>, fine: Grid) -> Result<Tree, GrowError> {
        check_answer(leaf_sums.len() == self.nodes.len(), "sum_leaves")?;
        super::finish::set_statistics(&mut self.nodes, leaf_sums, true, self.params, fine);
        Ok(super::finish::prune(self.nodes, self.schedule.kept(), self.params.prune_gain))
    }

    fn may_split_at(&self, depth: usize) -> bool {
        self.params.max_depth.is_none_or(|most| depth < most)
    }

    fn is_splittable(&self, leaf: &Leaf) -> bool {
        let fewest = self.params.min_split_samples;
        self.may_split_at(leaf.path.depth)
            && self.criterion.is_enough_for(leaf.sums, 2.0)
            && (fewest <= 2 || leaf.sums.count() >= fewest as f64)
    }

    fn search_node(&self, leaf: &Leaf) -> SearchNode {
        let splittable = self.is_splittable(leaf);
        SearchNode {
            id: leaf.id,
            parent: leaf.parent,
            splittable,
            keep_histogram: splittable && self.may_split_at(leaf.path.depth + 1),
            rows: leaf.rows,
            sums: leaf.sums,
            bounds: leaf.bounds,
            features: if splittable { self.sampler.of_node(&leaf.path) } else { None },
            draws: leaf.path.threshold_draws(),
        }
    }

    /// Gives a queued leaf its two children.
    fn split(&mut self, node: NodeId) -> (NodeSplit, [Leaf; 2]) {
        let QueuedLeaf { leaf, best } =
            self.queued[node.index()].take().expect("only queued leaves are scheduled");
        let (rule, left) = (best.rule, NodeId(self.nodes.len() as u32));
        self.nodes[node.index()].split = Some(Split { rule: rule.clone(), left, gain: 0.0 });
        self.nodes.extend([Node::default(), Node::default()]);
        self.queued.extend([None, None]);
        self.schedule.tried(node, left);

        let sums = [best.left, leaf.sums - best.left];
        let weights = sums.map(|sums| self.criterion.weight(sums.wide()));
        let bounds = leaf.bounds.divide(self.params.monotone(rule.feature), weights);
        let children = [0, 1].map(|side| Leaf {
            id: left.pair()[side],
            parent: Some(node),
            rows: self.row_stats.rows(sums[side]),
            sums: sums[side],
            bounds: bounds[side],
            path: self.sampler.child(&leaf.path, rule.feature, side),
        });
        (NodeSplit { node, rule, left }, children)
    }
}
