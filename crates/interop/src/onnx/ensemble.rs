//! Trees as the attributes of a `TreeEnsembleRegressor`.

use gbm::{Model, Node, Rule, Side};

use super::features::{Matrix, UNKNOWN};
use super::proto::Attribute;
use crate::export::Obstacle;
use crate::export::plain::{self, PlainTree};

/// One of the operator's nodes.
#[derive(Clone, Copy, Default)]
struct NodeAttributes {
    tree: usize,
    id: usize,
    mode: &'static str,
    column: usize,
    /// A branch's operand, or a leaf's weight.
    value: f64,
    if_true: usize,
    if_false: usize,
    missing_is_true: bool,
}

pub(super) fn attributes(
    model: &Model,
    trees: &[PlainTree],
    matrix: &Matrix,
) -> Result<Vec<Attribute>, Obstacle> {
    let mut entries = Vec::new();
    for (number, tree) in trees.iter().enumerate() {
        let (mut chains, mut firsts) = (Vec::new(), vec![0]);
        for (at, node) in tree.nodes.iter().enumerate() {
            let chain = chain(model, node, matrix)?;
            firsts.push(firsts[at] + chain.len());
            plain::check_nodes(entries.len() + firsts[at + 1])?;
            chains.push(chain);
        }
        for (chain, ids) in chains.into_iter().zip(firsts.windows(2)) {
            entries.extend(chain.into_iter().zip(ids[0]..).map(|(entry, id)| {
                let if_false = if id + 1 < ids[1] { id + 1 } else { firsts[entry.if_false] };
                NodeAttributes {
                    tree: number,
                    id,
                    if_true: firsts[entry.if_true],
                    if_false,
                    ..entry
                }
            }));
        }
    }
    let all = |name, field: fn(&NodeAttributes) -> usize| {
        Attribute::ints(name, entries.iter().map(field))
    };
    let leaves = || entries.iter().filter(|entry| entry.mode == "LEAF");
    let operand = |entry: &NodeAttributes| if entry.mode == "LEAF" { 0.0 } else { entry.value };
    Ok(vec![
        Attribute::int("n_targets", model.outputs() as i64),
        all("nodes_treeids", |entry| entry.tree),
        all("nodes_nodeids", |entry| entry.id),
        all("nodes_featureids", |entry| entry.column),
        all("nodes_truenodeids", |entry| entry.if_true),
        all("nodes_falsenodeids", |entry| entry.if_false),
        all("nodes_missing_value_tracks_true", |entry| entry.missing_is_true.into()),
        Attribute::strings("nodes_modes", entries.iter().map(|entry| entry.mode)),
        Attribute::doubles("nodes_values_as_tensor", entries.iter().map(operand)),
        Attribute::ints("target_treeids", leaves().map(|leaf| leaf.tree)),
        Attribute::ints("target_nodeids", leaves().map(|leaf| leaf.id)),
        Attribute::ints("target_ids", leaves().map(|leaf| trees[leaf.tree].output)),
        Attribute::doubles("target_weights_as_tensor", leaves().map(|leaf| leaf.value)),
    ])
}

/// The entries that stand for a node, each tried when the one before fails. Their children are still
/// positions in the tree.
fn chain(model: &Model, node: &Node, matrix: &Matrix) -> Result<Vec<NodeAttributes>, Obstacle> {
    let (feature, rule, left, right) = match *node {
        Node::Split { feature, ref rule, left, right } => (feature as usize, rule, left, right),
        Node::Leaf(value) if (value as f32).is_finite() => {
            return Ok(vec![NodeAttributes { mode: "LEAF", value, ..NodeAttributes::default() }]);
        }
        Node::Leaf(value) => return Err(Obstacle(format!("a leaf of {value:e}, beyond float32"))),
        _ => return Err(Obstacle::new("its linear leaves")),
    };
    let column = matrix.column(feature, rule);
    let branch = |mode, value, taken: Side, missing: Side| {
        let [if_true, if_false] =
            if taken == Side::Left { [left, right] } else { [right, left] }.map(|c| c as usize);
        let missing_is_true = missing == taken;
        NodeAttributes {
            mode,
            column,
            value,
            if_true,
            if_false,
            missing_is_true,
            ..NodeAttributes::default()
        }
    };
    Ok(match *rule {
        Rule::Numeric { threshold, missing, .. } => {
            vec![branch("BRANCH_LEQ", threshold, Side::Left, missing)]
        }
        Rule::Categorical { ref codes, missing, unknown } => {
            match shorter_side(codes, unknown, plain::categories(model, feature)) {
                (taken, listed) if listed.is_empty() => {
                    vec![branch("BRANCH_LEQ", f64::INFINITY, plain::opposite(taken), missing)]
                }
                (taken, listed) => listed
                    .into_iter()
                    .map(|code| branch("BRANCH_EQ", code, taken, missing))
                    .collect(),
            }
        }
        _ => unreachable!("a plain tree has no other rule"),
    })
}

/// The side that fewer of `count` codes take, and those, with [`UNKNOWN`] as one more. So a split that
/// only parts known from unknown values is one test.
fn shorter_side(left: &[u32], unknown: Side, count: usize) -> (Side, Vec<f64>) {
    let side = Side::left_if(2 * left.len() <= count);
    let mut codes: Vec<f64> = match side {
        Side::Left => left.iter().copied().map(f64::from).collect(),
        Side::Right if left.len() == count => Vec::new(),
        Side::Right => (0..count as u32)
            .filter(|code| left.binary_search(code).is_err())
            .map(f64::from)
            .collect(),
    };
    codes.extend((unknown == side).then_some(UNKNOWN));
    (side, codes)
}
