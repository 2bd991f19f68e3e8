//! The row counts by which LightGBM's SHAP weighs branches.
//!
//! It divides by them, so none may be 0, and its values add up only if each split has the sum of its
//! children's. A tree's own counts may fall short of that: no training row reaches a fallback, and some
//! models record none. Such a tree gets counts in the right proportions.

use gbm::Node;

use crate::export::plain::PlainTree;

/// About the count that such a tree's root gets. LightGBM's have 31 bits.
const ROOT: f64 = (1 << 30) as f64;
/// The least part of its split's count that a branch gets by cover. It hardly shows in other rows'
/// values, and leaves the branch enough to divide among its own leaves.
const LEAST_SHARE: f64 = 1.0 / (1 << 16) as f64;

/// A count for each node.
pub(super) fn of(tree: &PlainTree) -> Vec<u64> {
    let cover = |at: usize| tree.statistics.covers.get(at).copied().unwrap_or(1.0);
    let recorded = |at| tree.statistics.rows.get(at).copied().unwrap_or(cover(at).ceil() as u64);
    let rows: Vec<_> = (0..tree.nodes.len()).map(recorded).collect();
    let splits = || {
        tree.nodes.iter().enumerate().filter_map(|(at, node)| match *node {
            Node::Split { left, right, .. } => Some([at, left as usize, right as usize]),
            _ => None,
        })
    };
    let adds_up = |[at, left, right]: [usize; 3]| {
        rows[left].min(rows[right]) > 0 && rows[left].checked_add(rows[right]) == Some(rows[at])
    };
    if splits().all(adds_up) && i32::try_from(rows[0]).is_ok() {
        return rows;
    }

    let mut parts = vec![ROOT; rows.len()];
    for split @ [at, left, right] in splits() {
        let share = match cover(left) / (cover(left) + cover(right)) {
            _ if adds_up(split) => rows[left] as f64 / rows[at] as f64,
            share if share.is_nan() => 0.5,
            share => share.clamp(LEAST_SHARE, 1.0 - LEAST_SHARE),
        };
        (parts[left], parts[right]) = (parts[at] * share, parts[at] * (1.0 - share));
    }
    let mut counts: Vec<_> = parts.iter().map(|part| (part.round() as u64).max(1)).collect();
    splits().rev().for_each(|[at, left, right]| counts[at] = counts[left] + counts[right]);
    counts
}
