//! Which leaves split, and in what batches.
//!
//! The tree is the one that splitting a single leaf at a time would give, always the first in the
//! policy's order. To have batches for threads and shards all the same, the leaves near the front are
//! *tried* together. A tried split is *kept* when its turn comes, and undone if that never happens.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{GrowParams, NodeId, Policy};

/// Under a limit on leaves, loss-guided growth tries one in this many of the splits that are left, at
/// most `MAX_GUESSES`. More would waste work on leaves that better children then overtake.
const SPLITS_PER_GUESS: usize = 6;
const MAX_GUESSES: usize = 64;

/// A leaf's place in the queue: by depth if that counts, then by falling gain, then by age.
type Turn = (usize, Reverse<u64>, usize);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The depth and gain of its best split, if it has one.
    split: Option<(usize, f64)>,
    /// Its left child, once it has been tried.
    left: Option<NodeId>,
    kept: bool,
}

pub(super) struct Schedule {
    /// Whether a child can come before older leaves, and so take their place.
    overtaking: bool,
    splits_left: usize,
    /// Per node.
    entries: Vec<Entry>,
    /// The leaves of the kept tree that have a split.
    queue: BTreeMap<Turn, NodeId>,
    queued: usize,
}

/// A leaf to try.
pub(super) struct Trial {
    pub node: NodeId,
    /// Whether its children could get a turn.
    pub fertile: bool,
}

impl Schedule {
    pub fn new(params: &GrowParams) -> Self {
        Self {
            // Without a limit every order gives the same tree, and whole levels are faster.
            overtaking: params.policy == Policy::Lossguide && params.max_leaves.is_some(),
            splits_left: params.max_leaves.unwrap_or(usize::MAX).clamp(1, 1 << 30) - 1,
            entries: vec![Entry::default()],
            queue: BTreeMap::new(),
            queued: 0,
        }
    }

    pub fn allows_a_split(&self) -> bool {
        self.splits_left > 0
    }

    /// Notes the gain of a leaf's best split.
    pub fn found(&mut self, node: NodeId, depth: usize, gain: f64) {
        self.entries[node.index()].split = Some((depth, gain));
        if node == NodeId::ROOT {
            self.enqueue(node);
        }
    }

    /// Notes that a leaf was split into the two newest nodes.
    pub fn tried(&mut self, node: NodeId, left: NodeId) {
        self.entries[node.index()].left = Some(left);
        self.entries.resize(left.index() + 2, Entry::default());
    }

    /// Keeps the tried splits whose turn has come, and returns the leaves to try next. `give_up` gets
    /// those that can no longer have a turn.
    pub fn next_batch(&mut self, mut give_up: impl FnMut(NodeId)) -> Vec<Trial> {
        while self.splits_left > 0
            && let Some(first) = self.queue.first_entry()
            && let Some(left) = self.entries[first.get().index()].left
        {
            self.entries[first.remove().index()].kept = true;
            self.splits_left -= 1;
            left.pair().into_iter().for_each(|child| self.enqueue(child));
        }
        while self.queue.len() > self.splits_left {
            self.queue.pop_last().into_iter().for_each(|(_, node)| give_up(node));
        }
        let count = match self.overtaking {
            true => (self.splits_left / SPLITS_PER_GUESS).clamp(1, MAX_GUESSES),
            false => self.splits_left,
        };
        let front = self.queue.values().take(count).enumerate();
        let untried = front.filter(|(_, node)| self.entries[node.index()].left.is_none());
        // At least this many splits come before those of the children.
        let before = |place: usize| if self.overtaking { place + 1 } else { self.queue.len() };
        untried.map(|(i, &node)| Trial { node, fertile: before(i) < self.splits_left }).collect()
    }

    fn enqueue(&mut self, node: NodeId) {
        if let Some((depth, gain)) = self.entries[node.index()].split {
            let depth = if self.overtaking { 0 } else { depth };
            self.queue.insert((depth, Reverse(exact::ordered_bits(gain)), self.queued), node);
            self.queued += 1;
        }
    }

    /// Per node, whether it has a split that belongs to the tree.
    pub fn kept(&self) -> Vec<bool> {
        self.entries.iter().map(|entry| entry.kept).collect()
    }
}
