//! Between buckets and thresholds.

use gbm::{Library, Model, Objective, Rule, Side, Transform};
use ghist::Schema;

use super::{Ensemble, MAX_EDGES, MAX_FEATURES, MAX_LEAVES, Node, Tree, bytes};
use crate::export::plain::{self, Derivations, PlainTree};
use crate::export::{Obstacle, notes, numbers, objective};
use crate::import::ImportProblem;
use crate::{Note, Topic};

/// What oneDNN's own models record. Only its trainer reads it.
const SUBSAMPLES: i32 = 1000;

/// The edge that divides float32 values as `threshold` does: the largest that is not above it.
pub fn edge_for(threshold: f64) -> f32 {
    let nearest = threshold as f32;
    // Adding zero makes the two zeros one edge.
    0.0 + if f64::from(nearest) > threshold { nearest.next_down() } else { nearest }
}

pub(super) fn to_model(ensemble: &Ensemble) -> Result<Model, ImportProblem> {
    let Ensemble { learning_rate, edges, base, trees } = ensemble;
    let named =
        trees.first().and_then(|tree| Library::Onednn.objective(&tree.settings[3].to_string()));
    let objective = named.map_or(Objective::Squared.name(), |it| it.recorded_name());
    let schema = Schema::numeric(edges.len());
    let mut model = Model::new(schema, objective, vec![f64::from(*base)], Transform::Identity)?;
    let node = |(next, node): (u32, &Node)| match *node {
        Node::Leaf(value) => gbm::Node::Leaf(f64::from(value * learning_rate)),
        Node::Split { feature, bucket, right } => {
            // NaN is in the last bucket, with the values above every edge.
            let rule = match edges[usize::from(feature)].get(usize::from(bucket)) {
                Some(&edge) => Rule::at_most(edge.into(), Side::Right),
                None => Rule::at_most(f64::INFINITY, Side::Left),
            };
            gbm::Node::Split { feature: feature.into(), rule, left: next, right }
        }
    };
    for (number, tree) in trees.iter().enumerate() {
        let nodes: Vec<_> = (1..).zip(&tree.nodes).map(node).collect();
        let tree = gbm::Tree::new(0, &nodes).map_err(|e| ImportProblem::from(e).in_tree(number))?;
        model.push_round(vec![tree])?;
    }
    Ok(model)
}

pub(super) fn from_model(model: &Model, notes: &mut Vec<Note>) -> Result<Ensemble, Obstacle> {
    let features = model.schema().fields.len();
    if model.outputs() != 1 || model.transform() != Transform::Identity {
        return Err(Obstacle::transform(model));
    }
    if features > MAX_FEATURES {
        return Err(Obstacle(format!("its {features} features; the limit is {MAX_FEATURES}")));
    }
    let plain = plain::trees(model, Derivations::Rewritten)?;
    numbers::check_float32(model, &plain)?;
    let edges = edges(model, &plain)?;
    let objective = objective::choose(model, Library::Onednn, |_| true)?;
    let metric = objective.alias.name().parse().map_err(Obstacle::new)?;
    let depth = model.trees().iter().map(gbm::Tree::depth).max().unwrap_or(0);
    // oneDNN counts one level less.
    let settings = [features as i32, depth.saturating_sub(1) as i32, SUBSAMPLES, metric];
    let tree = |tree| Ok(Tree { settings, nodes: in_preorder(tree, &edges)? });
    let trees = plain.iter().map(tree).collect::<Result<_, _>>()?;
    notes.extend(losses(model, &plain)?);
    Ok(Ensemble { learning_rate: 1.0, edges, base: narrow(model.intercepts()[0])?, trees })
}

/// The edge of a numeric rule, or `None` if the rule sends everything left, as the last bucket does.
fn edge(rule: &Rule) -> Option<f32> {
    match *rule {
        Rule::Numeric { threshold: f64::INFINITY, missing: Side::Left, .. } => None,
        Rule::Numeric { threshold, .. } => Some(edge_for(threshold)),
        Rule::Categorical { .. } => None,
        _ => unreachable!("a plain tree has no other rule"),
    }
}

fn edges(model: &Model, trees: &[PlainTree]) -> Result<Vec<Vec<f32>>, Obstacle> {
    let fields = &model.schema().fields;
    let mut edges = vec![Vec::new(); fields.len()];
    for (feature, rule) in trees.iter().flat_map(PlainTree::splits) {
        let name = &fields[feature].name;
        if matches!(rule, Rule::Categorical { .. }) {
            return Err(Obstacle(format!("its splits by category on {name:?}")));
        }
        if plain::diverts_zero(rule) {
            return Err(Obstacle(format!("its splits that take zero for missing on {name:?}")));
        }
        edges[feature].extend(edge(rule));
    }
    for (edges, field) in edges.iter_mut().zip(fields) {
        edges.sort_by(f32::total_cmp);
        edges.dedup();
        if edges.len() > MAX_EDGES {
            let (count, name) = (edges.len(), &field.name);
            return Err(Obstacle(format!(
                "its {count} thresholds on {name:?}; the limit is {MAX_EDGES}, so lower max_bin"
            )));
        }
    }
    Ok(edges)
}

fn in_preorder(tree: &PlainTree, edges: &[Vec<f32>]) -> Result<Vec<Node>, Obstacle> {
    let mut nodes = Vec::with_capacity(tree.nodes.len());
    // Each node to visit, with the split whose right child it is.
    let mut pending = vec![(0, None::<usize>)];
    while let Some((source, parent)) = pending.pop() {
        let at = nodes.len();
        if let Some(Node::Split { right, .. }) = parent.map(|parent| &mut nodes[parent]) {
            *right = at as u32;
        }
        nodes.push(match &tree.nodes[source as usize] {
            gbm::Node::Leaf(value) => Node::Leaf(narrow(*value)?),
            gbm::Node::Split { feature, rule, left, right } => {
                pending.extend([(*right, Some(at)), (*left, None)]);
                let edges = &edges[*feature as usize];
                let bucket = edge(rule).map_or(edges.len(), |e| edges.partition_point(|&x| x < e));
                Node::Split { feature: *feature as u8, bucket: bucket as u8, right: 0 }
            }
            _ => return Err(Obstacle::new("its linear leaves")),
        });
    }
    // The last node is the furthest right child.
    if bytes::offsets(&nodes)[nodes.len() - 1] > usize::from(u16::MAX) {
        let leaves = nodes.len().div_ceil(2);
        return Err(Obstacle(format!("a tree of {leaves} leaves; the limit is {MAX_LEAVES}")));
    }
    Ok(nodes)
}

fn narrow(value: f64) -> Result<f32, Obstacle> {
    let narrow = Some(value as f32).filter(|value| value.is_finite());
    narrow.ok_or_else(|| Obstacle(format!("the value {value:e}, which is beyond float32")))
}

fn losses(model: &Model, trees: &[PlainTree]) -> Result<Vec<Note>, Obstacle> {
    let rounding = "oneDNN takes float32 rows and sums in float32";
    let mut losses = vec![Note::new(Topic::Rounding, rounding)];
    if !plain::is_unnamed(model) {
        let text = "oneDNN keeps no column names: supply the features in the model's order";
        losses.push(Note::new(Topic::Names, text));
    }
    let goes_left = |rule: &Rule| {
        matches!(rule, Rule::Numeric { missing: Side::Left, .. }) && edge(rule).is_some()
    };
    let was_missing = |feature: usize| model.seen().is_some_and(|seen| seen[feature].missing);
    let misplaces = |feature, rule: &Rule| was_missing(feature) && goes_left(rule);
    if let Some(names) = notes::columns_split_by(model, trees, misplaces) {
        return Err(Obstacle(format!(
            "the missing values of {names}, for which oneDNN has no rule; fill them in and train again"
        )));
    }
    if let Some(names) = notes::columns_split_by(model, trees, |_, rule| goes_left(rule)) {
        let text = format!("oneDNN has no rule for missing values: supply none in {names}");
        losses.push(Note::new(Topic::Missing, text));
    }
    Ok(losses)
}
