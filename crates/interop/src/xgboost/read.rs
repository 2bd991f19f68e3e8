//! From an XGBoost document to a model.

use std::collections::HashMap;

use gbm::{Model, Node, Rule, Side, Statistics, Target, Tree};
use ghist::{Absent, Categories, Field, Kind, Notation, Schema, float32};

use super::document::{Forest, JsonFloat, Learner, TreeArrays, XgboostDocument};
use super::estimator::Estimator;
use super::objective::{self, Margins};
use super::{cats, syntax};
use crate::import::{
    ImportProblem, RawTree, at_most, count_codes, ensure, finish, numbered_classes, parse,
};
use crate::{Note, Topic, json};

/// The most features that a file may declare without naming them.
const MAX_UNNAMED_FEATURES: usize = 1 << 21;
/// The first release whose files always say how many trees a round has.
const COUNTS_PARALLEL_TREES: [u32; 3] = [1, 6, 0];

pub(crate) fn read_json(bytes: &[u8], notes: &mut Vec<Note>) -> Result<Model, ImportProblem> {
    read(&json::quote_non_finite(str::from_utf8(bytes).map_err(ImportProblem::invalid)?), notes)
}

pub(crate) fn read_ubjson(bytes: &[u8], notes: &mut Vec<Note>) -> Result<Model, ImportProblem> {
    read(&syntax::ubjson_to_json(bytes)?, notes)
}

fn read(json: &str, notes: &mut Vec<Note>) -> Result<Model, ImportProblem> {
    let XgboostDocument { learner, version } =
        serde_json::from_str(json).map_err(ImportProblem::invalid)?;
    let (forest, weights) = forest(&learner)?;
    let Margins { objective: name, transform, intercepts, has_classes } =
        objective::read(&learner, version)?;
    let estimator = Estimator::of(&learner)?;
    let outputs = intercepts.len();

    let mut schema = schema(&learner, forest, version, notes)?;
    let count: usize = parse("num_trees", forest.gbtree_model_param.required("num_trees")?)?;
    let lengths = [forest.trees.len(), forest.tree_info.len(), weights.map_or(count, <[_]>::len)];
    ensure(lengths == [count; 3], format_args!("it does not describe all of its {count} trees"))?;
    let tree = |(i, arrays): (usize, _)| {
        let weight = weights.map_or(1.0, |weights: &[JsonFloat]| weights[i].0.into());
        let weight = weight / objective::margin_factor(transform, forest.tree_info[i] as usize);
        tree(arrays, forest.tree_info[i], weight, &schema).map_err(|fault| fault.in_tree(i))
    };
    let mut drafts: Vec<_> = forest.trees.iter().enumerate().map(tree).collect::<Result<_, _>>()?;
    count_codes(&mut schema.fields, &drafts);
    estimator
        .missing()?
        .into_iter()
        .for_each(|value| take_for_missing(value, &mut schema, &mut drafts));
    let trees = finish(drafts)?;
    if transform.has_sd() && trees.iter().any(|tree| tree.outputs().len() > 1) {
        return Err(ImportProblem::Unsupported(
            "reg:normal with vector leaves is not supported".into(),
        ));
    }

    let mut model = Model::new(schema, name, intercepts, transform)?;
    let best = learner.attributes.count("best_iteration")?.map(|best| best.saturating_add(1));
    let parallel = parallel_trees(&learner, forest, &estimator, best)?;
    let starts = round_starts(forest, &trees, outputs, parallel.unwrap_or(1))?;
    let mut trees = trees.into_iter();
    for round in starts.windows(2) {
        model.push_round(trees.by_ref().take(round[1] - round[0]).collect())?;
    }
    if has_classes {
        let labels = estimator.classes().filter(|labels| labels.len() == outputs.max(2));
        let labelled = labels.map(|labels| Target::new(Vec::new(), Kind::Category(labels)));
        model.set_target(labelled.unwrap_or(numbered_classes(outputs)))?;
    }
    let mut parameters = objective::loss_parameters(&learner);
    model.set_survival(objective::survival(&learner, name, &mut parameters)?)?;
    parameters.push(("imported_from".into(), "xgboost".into()));
    model.set_parameters(parameters);
    let stored = model.rounds();
    if let Some(used) = best.filter(|&used| used < stored) {
        let text = if parallel.is_some() || version >= COUNTS_PARALLEL_TREES {
            model.set_default_rounds(Some(used))?;
            format!(
                "early stopping chose {used} of the {stored} stored rounds, and those are used by \
                 default, as in XGBoost's scikit-learn classes; its Booster uses all"
            )
        } else {
            format!(
                "early stopping chose {used} rounds, but the file does not say how many trees a \
                 round has, so all are used, as in XGBoost's Booster"
            )
        };
        notes.push(Note::new(Topic::Rounds, text));
    }
    Ok(model)
}

/// Makes `value` missing in every feature.
fn take_for_missing(value: i64, schema: &mut Schema, trees: &mut [RawTree]) {
    // Splits have a rule for 0, which unlike a notation also serves sparse rows.
    let fields = schema.fields.iter_mut().filter(|f| value != 0 || f.kind != Kind::Number);
    let fields = fields.filter(|field| field.notation == Notation::Plain);
    fields.for_each(|field| field.notation = Notation::Sentinel(value));
    for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
        if let Node::Split { rule: Rule::Numeric { zero_is_missing, .. }, .. } = node {
            *zero_is_missing = value == 0;
        }
    }
}

/// The trees, and DART's weight for each.
fn forest(learner: &Learner) -> Result<(&Forest, Option<&[JsonFloat]>), ImportProblem> {
    let booster = &learner.gradient_booster;
    let forest = match booster.name.as_str() {
        "gbtree" | "dart" => booster.gbtree.as_deref().unwrap_or(booster).model.as_ref(),
        other => {
            return Err(ImportProblem::Unsupported(format!("booster {other:?} is not supported")));
        }
    };
    let forest = forest.ok_or_else(|| ImportProblem::invalid("the booster has no model"))?;
    let weights = booster.weight_drop.as_deref().or(forest.weight_drop.as_deref());
    ensure(weights.is_some() || booster.name != "dart", "weight_drop is absent")?;
    Ok((forest, weights))
}

fn schema(
    learner: &Learner,
    forest: &Forest,
    version: [u32; 3],
    notes: &mut Vec<Note>,
) -> Result<Schema, ImportProblem> {
    let width = parse("num_feature", learner.learner_model_param.required("num_feature")?)?;
    let (names, types) = (&learner.feature_names, &learner.feature_types);
    let encodings = forest.cats.as_ref().map_or(&[][..], |cats| &cats.enc);
    for length in [names.len(), types.len(), encodings.len()] {
        let problem = format_args!("it has {width} features, but describes {length}");
        ensure(length == 0 || length == width, problem)?;
    }
    let mut schema = match names.is_empty() {
        true => Schema::numeric(at_most(MAX_UNNAMED_FEATURES, width, "features without names")?),
        false => Schema::new(names.iter().map(|name| Field::new(name, Kind::Number)).collect()),
    };
    schema.absent = Absent::Missing;
    for (i, field) in schema.fields.iter_mut().enumerate() {
        if types.get(i).is_some_and(|kind| kind == "c") {
            field.kind = Kind::Category(Categories::Codes(0));
        }
        if let Some(encoding) = encodings.get(i) {
            cats::read(encoding, field, version, notes)?;
        }
    }
    Ok(schema)
}

/// The trees per output in a round, if the file tells. `best` rounds were chosen by early stopping.
fn parallel_trees(
    learner: &Learner,
    forest: &Forest,
    estimator: &Estimator,
    best: Option<usize>,
) -> Result<Option<usize>, ImportProblem> {
    let stated = forest.gbtree_model_param.count("num_parallel_tree")?;
    let limit =
        learner.attributes.count("best_ntree_limit")?.or(estimator.count("best_ntree_limit"));
    let implied = limit.zip(best).map(|(limit, best)| limit / best);
    Ok(stated.or(estimator.count("num_parallel_tree")).or(implied))
}

/// The number of trees before each round, and then the number of all.
fn round_starts(
    forest: &Forest,
    trees: &[Tree],
    outputs: usize,
    parallel: usize,
) -> Result<Vec<usize>, ImportProblem> {
    let mut starts = forest.iteration_indptr.clone();
    if starts.is_empty() {
        let groups = outputs / trees.first().map_or(1, |tree| tree.outputs().len());
        starts = (0..=trees.len()).step_by(parallel.saturating_mul(groups).max(1)).collect();
    }
    let is_whole = starts.is_sorted() && starts[0] == 0 && starts.last() == Some(&trees.len());
    ensure(is_whole, "its rounds do not add up to its trees")?;
    Ok(starts)
}

fn tree(
    arrays: &TreeArrays,
    output: u32,
    weight: f64,
    schema: &Schema,
) -> Result<RawTree, ImportProblem> {
    let count: usize = parse("num_nodes", arrays.tree_param.required("num_nodes")?)?;
    let lengths = [
        arrays.left_children.len(),
        arrays.right_children.len(),
        arrays.split_conditions.len(),
        arrays.split_indices.len(),
        arrays.default_left.len(),
        if arrays.split_type.is_empty() { count } else { arrays.split_type.len() },
    ];
    ensure(lengths == [count; 6], format_args!("its arrays do not all have {count} nodes"))?;
    let leaf_rows = leaf_rows(arrays)?;
    let sets = code_sets(arrays)?;
    let scaled = |value: &JsonFloat| f64::from(value.0) * weight;
    // A fault that is left for `Tree` to find does not count in a node that pruning cut off.
    let node = |at: usize| match &leaf_rows {
        _ if arrays.left_children[at] != -1 => split(arrays, at, &sets, schema),
        None => Ok(Node::Leaf(scaled(&arrays.split_conditions[at]))),
        Some(rows) => {
            let is_by_node = arrays.leaf_weights.is_none();
            let row = if is_by_node { at } else { arrays.right_children[at] as usize };
            let row = rows.get(row).copied().unwrap_or_default();
            Ok(Node::VectorLeaf(row.iter().map(scaled).collect()))
        }
    };
    let nodes: Vec<_> = (0..count).map(node).collect::<Result<_, _>>()?;
    let known = |list: &[JsonFloat]| match list.iter().any(|value| value.0.is_nan()) {
        true => Vec::new(),
        false => list.iter().map(|value| value.0.into()).collect(),
    };
    let (gains, covers) = (known(&arrays.loss_changes), known(&arrays.sum_hessian));
    let statistics = Statistics { gains, covers, ..Default::default() };
    let deleted = arrays.tree_param.count("num_deleted")?.unwrap_or(0);
    Ok(RawTree { output, nodes, statistics, numbers: (0..count as u32).collect(), deleted })
}

/// The values of vector leaves, if the tree has them: a row per leaf, or before 3.2 one per node.
fn leaf_rows(arrays: &TreeArrays) -> Result<Option<Vec<&[JsonFloat]>>, ImportProblem> {
    let Some(width @ 2..) = arrays.tree_param.count("size_leaf_vector")? else { return Ok(None) };
    let values = arrays.leaf_weights.as_ref().unwrap_or(&arrays.base_weights);
    let leaves = arrays.left_children.iter().filter(|&&child| child == -1).count();
    ensure(leaves <= values.len() / width, "leaf_weights is too short")?;
    Ok(Some(values.chunks_exact(width).collect()))
}

/// The codes that each categorical node lists.
fn code_sets(arrays: &TreeArrays) -> Result<HashMap<usize, &[u32]>, ImportProblem> {
    let segments = arrays.categories_segments.iter().zip(&arrays.categories_sizes);
    // Overlapping segments could take far more memory than the file does.
    let mut used = 0;
    let set = |(&node, (&start, &size)): (&usize, (&usize, &usize))| {
        let codes = arrays.categories.get(start..).and_then(|rest| rest.get(..size));
        let codes = codes.filter(|_| start >= used);
        used = start.saturating_add(size);
        Ok((node, codes.ok_or_else(|| ImportProblem::invalid("its category segments are wrong"))?))
    };
    arrays.categories_nodes.iter().zip(segments).map(set).collect()
}

fn split(
    arrays: &TreeArrays,
    at: usize,
    sets: &HashMap<usize, &[u32]>,
    schema: &Schema,
) -> Result<Node, ImportProblem> {
    let feature = arrays.split_indices[at];
    let (left, right) = (arrays.left_children[at] as u32, arrays.right_children[at] as u32);
    let default_left = arrays.default_left[at].is_set();
    let (missing, condition) = (Side::left_if(!default_left), arrays.split_conditions[at].0);
    // These rules describe XGBoost's right side, so the children change places.
    let rule = match arrays.split_type.get(at).copied().unwrap_or(0) {
        0 if condition.is_nan() => Rule::at_most(f64::NAN, missing),
        0 if condition == f32::NEG_INFINITY => Rule::at_most(f64::INFINITY, missing),
        0 => {
            // XGBoost goes left when the value, as a float32, is below the condition.
            let threshold = float32::last_rounding_to(condition.next_down());
            let rule = Rule::at_most(threshold, Side::left_if(default_left));
            return Ok(Node::Split { feature, rule, left, right });
        }
        1 => {
            let codes = sets.get(&at).map(|codes| codes.to_vec());
            let codes =
                codes.ok_or_else(|| ImportProblem::Invalid(format!("node {at} lists no codes")))?;
            let unknown = match schema.fields.get(feature as usize).map(|field| &field.kind) {
                Some(Kind::Category(Categories::Text(_) | Categories::Integer(_))) => missing,
                _ => Side::Right,
            };
            Rule::Categorical { codes, missing, unknown }
        }
        other => {
            return Err(ImportProblem::Unsupported(format!("split type {other} is not supported")));
        }
    };
    Ok(Node::Split { feature, rule, left: right, right: left })
}
