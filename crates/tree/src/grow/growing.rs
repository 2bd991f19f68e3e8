//! The growth of one tree: splitting batches of leaves, and the histograms that it takes.

use hist_kernels::{Counted, NodeHistogram, Sums};

use super::features::{FeaturePicker, Path};
use super::host::{Job, Pool, evaluate};
use super::schedule::{Schedule, Trial};
use super::{Context, Start};
use crate::split::{Bounds, Candidate, Criterion, Found, Search, Typical};
use crate::{Node, NodeId, Route, Shard, Split};

/// A leaf of the growing tree.
struct Leaf<S> {
    id: NodeId,
    sums: Counted,
    bounds: Bounds,
    path: Path,
    /// Whether the limits allow it to split.
    viable: bool,
    /// How much of the sparse slab it, or before its search its parent, could split on.
    sparse_cells: usize,
    histogram: Option<NodeHistogram<S>>,
}

/// A leaf with a split worth making.
struct Open<S> {
    leaf: Leaf<S>,
    best: Candidate,
}

/// A leaf to sum from its rows, and its sibling if that comes by subtraction.
struct Family<S> {
    summed: Leaf<S>,
    rows: u64,
    sibling: Option<Leaf<S>>,
}

/// A tree before it has any numbers.
pub(super) struct Shape {
    pub nodes: Vec<Node>,
    /// Per node, whether it has a split that was not only tried.
    pub kept: Vec<bool>,
    /// The routes that the shard has yet to carry out.
    pub last_routes: Vec<Route>,
}

pub(super) struct Growth<'a, S> {
    context: &'a Context,
    pool: &'a mut Pool<S>,
    criterion: Criterion,
    picker: FeaturePicker<'a>,
    typical: Typical,
    total: Counted,
    nodes: Vec<Node>,
    /// Per node.
    open: Vec<Option<Open<S>>>,
    schedule: Schedule,
}

impl<'a, S: Sums> Growth<'a, S> {
    pub fn new(context: &'a Context, pool: &'a mut Pool<S>, start: Start<'a>) -> Self {
        let Start { criterion, picker, typical, total, .. } = start;
        let (nodes, open) = (vec![Node::default()], vec![None]);
        let schedule = Schedule::new(&context.params);
        Self { context, pool, criterion, picker, typical, total, nodes, open, schedule }
    }

    pub fn run(mut self, shard: &mut (impl Shard + ?Sized)) -> Shape {
        let total = self.total;
        let sums = Counted::new(total.wide(), if S::COUNTED { total.count() } else { 0.0 });
        let bounds = self.criterion.root_bounds(&self.context.params);
        let root = self.leaf(NodeId::ROOT, sums, bounds, self.picker.root());
        if root.viable && self.schedule.allows_a_split() {
            self.search(
                shard,
                vec![Family { summed: root, rows: total.count() as u64, sibling: None }],
            );
        }

        let mut last_routes = Vec::new();
        while !shard.has_failed()
            && let Some(batch) = self.next_batch()
        {
            let (mut routes, mut births) = (Vec::new(), Vec::new());
            for Trial { node, fertile } in batch {
                let (route, parent, children) = self.split(node);
                if fertile && children.iter().any(|child| child.viable) {
                    routes.push(route);
                    births.push((parent, children));
                } else {
                    last_routes.push(route);
                    self.pool.give(parent);
                }
            }
            if routes.is_empty() {
                continue;
            }
            let (mut families, counts) = (Vec::new(), shard.split(&routes));
            for (i, (parent, children)) in births.into_iter().enumerate() {
                let reckoned = || children.each_ref().map(|child| self.typical.rows(child.sums));
                let rows = counts.as_ref().map_or_else(reckoned, |counts| counts[i]);
                self.plan(parent, children, rows, &mut families);
            }
            self.search(shard, families);
        }
        self.open.into_iter().flatten().for_each(|open| self.pool.give(open.leaf.histogram));
        Shape { nodes: self.nodes, kept: self.schedule.kept(), last_routes }
    }

    fn next_batch(&mut self) -> Option<Vec<Trial>> {
        let batch = self.schedule.next_batch(|node| {
            self.pool.give(self.open[node.index()].take().and_then(|open| open.leaf.histogram));
        });
        (!batch.is_empty()).then_some(batch)
    }

    fn leaf(&self, id: NodeId, sums: Counted, bounds: Bounds, path: Path) -> Leaf<S> {
        let viable = self.may_split_at(path.depth) && self.criterion.holds(sums, 2.0);
        Leaf { id, sums, bounds, path, viable, sparse_cells: usize::MAX, histogram: None }
    }

    fn may_split_at(&self, depth: usize) -> bool {
        self.context.params.max_depth.is_none_or(|most| depth < most)
    }

    /// Adds a split to the tree. Returns its route, the parent's histogram, and the children.
    fn split(&mut self, node: NodeId) -> (Route, Option<NodeHistogram<S>>, [Leaf<S>; 2]) {
        let Open { leaf, best: Candidate { rule, left: left_sums, .. } } =
            self.open[node.index()].take().expect("only open leaves are scheduled");
        let left = NodeId(self.nodes.len() as u32);
        self.nodes[leaf.id.index()].split = Some(Split { rule: rule.clone(), left, gain: 0.0 });
        self.nodes.extend([Node::default(), Node::default()]);
        self.open.extend([None, None]);
        self.schedule.tried(node, left);

        let sums = [left_sums, leaf.sums - left_sums];
        let weights = sums.map(|sums| self.criterion.weight(sums.wide()));
        let bounds = leaf.bounds.divide(self.context.params.monotone(rule.feature), weights);
        let children = [0, 1].map(|side| {
            let path = self.picker.child(&leaf.path, rule.feature, side);
            let child = self.leaf(left.pair()[side], sums[side], bounds[side], path);
            Leaf { sparse_cells: leaf.sparse_cells, ..child }
        });
        (Route { node: leaf.id, rule, left }, leaf.histogram, children)
    }

    /// Decides how two children get their histograms: the larger by subtraction, if the parent's was kept.
    fn plan(
        &mut self,
        parent: Option<NodeHistogram<S>>,
        [left, right]: [Leaf<S>; 2],
        rows: [u64; 2],
        families: &mut Vec<Family<S>>,
    ) {
        let mut pair = [(left, rows[0]), (right, rows[1])];
        pair.sort_by_key(|&(_, rows)| rows);
        if parent.is_some() && pair[1].0.viable {
            let [(summed, rows), (larger, _)] = pair;
            families.push(Family {
                summed,
                rows,
                sibling: Some(Leaf { histogram: parent, ..larger }),
            });
        } else {
            self.pool.give(parent);
            let viable = pair.into_iter().filter(|(leaf, _)| leaf.viable);
            families.extend(viable.map(|(summed, rows)| Family { summed, rows, sibling: None }));
        }
    }

    /// Finds the best split of each viable leaf, and opens those that are worth it.
    fn search(&mut self, shard: &mut (impl Shard + ?Sized), mut families: Vec<Family<S>>) {
        let Context { level, layout, params, scratch } = self.context;
        for Family { summed, .. } in &mut families {
            if summed.viable && self.may_split_at(summed.path.depth + 1) {
                summed.histogram = self.pool.take(layout, params.histogram_bytes);
            }
        }
        let allowed = |leaf: Option<&Leaf<S>>| self.picker.allowed(&leaf?.path);
        let allowed: Vec<_> = families
            .iter()
            .map(|f| [allowed(Some(&f.summed)), allowed(f.sibling.as_ref())])
            .collect();
        let mut jobs = Vec::new();
        for (Family { summed, rows, sibling }, allowed) in families.iter_mut().zip(&allowed) {
            let search = |leaf: &Leaf<S>, which: usize| Search {
                level: *level,
                params,
                criterion: &self.criterion,
                total: leaf.sums,
                typical: self.typical,
                bounds: leaf.bounds,
                allowed: allowed[which].as_deref(),
                draws: leaf.path.threshold_draws(),
            };
            let sibling = sibling.as_mut().and_then(|leaf| {
                let search = search(leaf, 1);
                Some((leaf.histogram.as_mut()?, search))
            });
            let (node, search) = (summed.id, summed.viable.then(|| search(summed, 0)));
            jobs.push(Job {
                node,
                rows: *rows,
                sparse_cells: summed.sparse_cells,
                histogram: summed.histogram.as_mut(),
                search,
                sibling,
            });
        }
        let at_once = (shard.batch_bytes() / (layout.cells() * size_of::<S>()).max(1)).max(1);
        let batch = |jobs| evaluate(*level, layout, scratch, shard, jobs);
        let found: Vec<_> = jobs.chunks_mut(at_once).flat_map(batch).collect();

        for (Family { summed, sibling, .. }, found) in families.into_iter().zip(found) {
            for (mut leaf, Found { best, sparse_cells }) in
                std::iter::once(summed).chain(sibling).zip(found)
            {
                leaf.sparse_cells = sparse_cells;
                let gain = |best: &Candidate| {
                    self.criterion.gain(best.score, leaf.sums.wide(), leaf.bounds)
                };
                match best.and_then(|best| Some((gain(&best)?, best))) {
                    Some((gain, best)) => {
                        let id = leaf.id;
                        self.schedule.found(id, leaf.path.depth, gain);
                        self.open[id.index()] = Some(Open { leaf, best });
                    }
                    None => self.pool.give(leaf.histogram),
                }
            }
        }
    }
}
