//! Which leaves split, and in what batches.
//!
//! The tree is the one that splitting a single leaf at a time would give, always the first in the
//! policy's order. To have batches for threads and workers all the same, the leaves near the front are
//! *tried* together. A tried split is *kept* when its turn comes, and undone if that never happens.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{GrowParams, NodeId, Policy};

/// Under a limit on leaves, loss-guided growth tries one in this many of the splits that are left, at
/// most `MAX_GUESSES`. More would waste work on leaves that better children then overtake.
const SPLITS_PER_GUESS: usize = 6;
const MAX_GUESSES: usize = 64;

/// A leaf's place in the queue. The fields compare in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// 0 where it does not count.
    depth: usize,
    gain: Reverse<u64>,
    /// How many leaves were queued before it.
    arrival: usize,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    depth: usize,
    /// The gain of its best split, if it has one.
    gain: Option<f64>,
    /// Its left child, once it has been tried.
    left: Option<NodeId>,
    kept: bool,
}

pub(super) struct Schedule {
    /// Whether a child can come before older leaves, and so take their place.
    best_first: bool,
    splits_left: usize,
    /// Per node.
    nodes: Vec<NodeState>,
    /// The leaves of the kept tree that have a split.
    queue: BTreeMap<Priority, NodeId>,
    queued: usize,
}

/// A leaf to try.
pub(super) struct NextSplit {
    pub node: NodeId,
    /// Whether its children could get a turn.
    pub children_may_split: bool,
}

impl Schedule {
    pub fn new(params: &GrowParams) -> Self {
        Self {
            // Without a limit every order gives the same tree, and whole levels are faster.
            best_first: params.policy == Policy::Lossguide && params.max_leaves.is_some(),
            splits_left: params.max_leaves.unwrap_or(usize::MAX).clamp(1, 1 << 30) - 1,
            nodes: vec![NodeState::default()],
            queue: BTreeMap::new(),
            queued: 0,
        }
    }

    pub fn allows_a_split(&self) -> bool {
        self.splits_left > 0
    }

    /// Notes the gain of a leaf's best split.
    pub fn found(&mut self, node: NodeId, depth: usize, gain: f64) {
        self.nodes[node.index()] = NodeState { depth, gain: Some(gain), ..NodeState::default() };
        if node == NodeId::ROOT {
            self.enqueue(node);
        }
    }

    /// Notes that a leaf was split into the two newest nodes.
    pub fn tried(&mut self, node: NodeId, left: NodeId) {
        self.nodes[node.index()].left = Some(left);
        self.nodes.resize(left.index() + 2, NodeState::default());
    }

    /// Keeps the tried splits whose turn has come, and returns the leaves to try next. `give_up` gets
    /// those that can no longer have a turn.
    pub fn next_batch(&mut self, mut give_up: impl FnMut(NodeId)) -> Vec<NextSplit> {
        while self.splits_left > 0
            && let Some(first) = self.queue.first_entry()
            && let Some(left) = self.nodes[first.get().index()].left
        {
            self.nodes[first.remove().index()].kept = true;
            self.splits_left -= 1;
            left.pair().into_iter().for_each(|child| self.enqueue(child));
        }
        while self.queue.len() > self.splits_left {
            self.queue.pop_last().into_iter().for_each(|(_, node)| give_up(node));
        }
        let count = match self.best_first {
            true => (self.splits_left / SPLITS_PER_GUESS).clamp(1, MAX_GUESSES),
            false => self.splits_left,
        };
        let front = self.queue.values().take(count).enumerate();
        let untried = front.filter(|(_, node)| self.nodes[node.index()].left.is_none());
        // At least this many splits come before those of the children.
        let before = |place: usize| if self.best_first { place + 1 } else { self.queue.len() };
        let next = |(place, &node)| NextSplit {
            node,
            children_may_split: before(place) < self.splits_left,
        };
        untried.map(next).collect()
    }

    fn enqueue(&mut self, node: NodeId) {
        if let NodeState { depth, gain: Some(gain), .. } = self.nodes[node.index()] {
            let depth = if self.best_first { 0 } else { depth };
            let gain = Reverse(exact::ordered_bits(gain));
            self.queue.insert(Priority { depth, gain, arrival: self.queued }, node);
            self.queued += 1;
        }
    }

    /// Per node, whether it has a split that belongs to the tree.
    pub fn kept(&self) -> Vec<bool> {
        self.nodes.iter().map(|node| node.kept).collect()
    }
}
