//! From an XGBoost document to a model.

use std::collections::HashMap;

use gbm::{Model, Node, Rule, Side, Statistics, Transform, Tree};
use ghist::{Absent, Categories, Field, Kind, Schema};

use super::document::{Document, Encoding, Forest, Learner, Real, TreeArrays};
use super::{syntax, threshold_below};
use crate::import::{Fault, MAX_OUTPUTS, at_most, count_codes, ensure, numbered_classes, parse};
use crate::{Note, Topic};

/// The most features that a file may declare without naming them.
const MAX_UNNAMED_FEATURES: usize = 1 << 21;
/// The first release known to save category names outside ASCII whole. 3.2.0 cuts them apart.
const SAVES_UTF8: [u32; 3] = [3, 4, 1];

pub(crate) fn read_json(bytes: &[u8], notes: &mut Vec<Note>) -> Result<Model, Fault> {
    read(&syntax::quote_non_finite(str::from_utf8(bytes).map_err(Fault::invalid)?), notes)
}

pub(crate) fn read_ubjson(bytes: &[u8], notes: &mut Vec<Note>) -> Result<Model, Fault> {
    read(&syntax::ubjson_to_json(bytes)?, notes)
}

fn read(json: &str, notes: &mut Vec<Note>) -> Result<Model, Fault> {
    let Document { learner, version } = serde_json::from_str(json).map_err(Fault::invalid)?;
    let (forest, weights) = forest(&learner)?;
    let source_objective = learner.objective["name"].as_str().unwrap_or_default();
    let (objective, transform) = objective(source_objective)?;
    let intercepts = intercepts(&learner, transform)?;
    let outputs = intercepts.len();

    let mut schema = schema(&learner, forest, version, notes)?;
    let count: usize = parse("num_trees", forest.gbtree_model_param.required("num_trees")?)?;
    let lengths = [forest.trees.len(), forest.tree_info.len(), weights.map_or(count, <[_]>::len)];
    ensure(lengths == [count; 3], format_args!("it does not describe all of its {count} trees"))?;
    let tree = |(i, arrays): (usize, _)| {
        let weight = weights.map_or(1.0, |weights: &[Real]| weights[i].0.into());
        tree(arrays, forest.tree_info[i], weight, &schema).map_err(|fault| fault.in_tree(i))
    };
    let trees: Vec<_> = forest.trees.iter().enumerate().map(tree).collect::<Result<_, _>>()?;
    count_codes(&mut schema.fields, &trees);

    let mut model = Model::new(schema, objective, intercepts, transform)?;
    let starts = round_starts(forest, &trees, outputs)?;
    let mut trees = trees.into_iter();
    for round in starts.windows(2) {
        model.push_round(trees.by_ref().take(round[1] - round[0]).collect())?;
    }
    let is_binary = matches!(source_objective, "binary:logistic" | "binary:hinge") && outputs == 1;
    if is_binary || source_objective.starts_with("multi:") {
        model.set_target(numbered_classes(outputs))?;
    }
    model.set_parameters(loss_parameters(&learner));
    if let Some(best) = learner.attributes.count("best_iteration")? {
        let (used, stored) = (best.saturating_add(1), model.rounds());
        if used < stored {
            model.set_default_rounds(Some(used))?;
            let text = format!(
                "early stopping chose {used} of the {stored} stored rounds, and those are used by \
                 default, as in XGBoost's scikit-learn classes; its Booster uses all"
            );
            notes.push(Note::new(Topic::Rounds, text));
        }
    }
    Ok(model)
}

/// The trees, and DART's weight for each.
fn forest(learner: &Learner) -> Result<(&Forest, Option<&[Real]>), Fault> {
    let booster = &learner.gradient_booster;
    let forest = match booster.name.as_str() {
        "gbtree" | "dart" => booster.gbtree.as_deref().unwrap_or(booster).model.as_ref(),
        other => return Err(Fault::Unsupported(format!("booster {other:?} is not supported"))),
    };
    let forest = forest.ok_or_else(|| Fault::invalid("the booster has no model"))?;
    let weights = booster.weight_drop.as_deref().or(forest.weight_drop.as_deref());
    ensure(weights.is_some() || booster.name != "dart", "weight_drop is absent")?;
    Ok((forest, weights))
}

/// Our name for the loss where we have the same one, and its transform.
fn objective(name: &str) -> Result<(&str, Transform), Fault> {
    Ok(match name {
        "reg:squarederror" | "reg:linear" => ("squared", Transform::Identity),
        "reg:absoluteerror" => ("absolute", Transform::Identity),
        "reg:quantileerror" => ("quantile", Transform::Identity),
        "rank:ndcg" | "rank:map" | "rank:pairwise" => ("lambdamart", Transform::Identity),
        "reg:squaredlogerror" | "reg:pseudohubererror" | "binary:logitraw" => {
            (name, Transform::Identity)
        }
        "binary:logistic" | "reg:logistic" => ("logistic", Transform::LOGISTIC),
        "count:poisson" => ("poisson", Transform::Exp),
        "reg:gamma" => ("gamma", Transform::Exp),
        "reg:tweedie" => ("tweedie", Transform::Exp),
        "survival:cox" | "survival:aft" => (name, Transform::Exp),
        "multi:softprob" => ("softmax", Transform::Softmax),
        "multi:softmax" => (name, Transform::Argmax),
        "binary:hinge" => (name, Transform::Step),
        _ => return Err(Fault::Unsupported(format!("objective {name:?} is not supported"))),
    })
}

/// The settings that the loss's metric needs, under our names.
fn loss_parameters(learner: &Learner) -> Vec<(String, String)> {
    let places = [
        ("quantiles", "/quantile_loss_param/quantile_alpha"),
        ("tweedie_variance_power", "/tweedie_regression_param/tweedie_variance_power"),
    ];
    let parameter = |(name, place): (&str, &str)| {
        let values = numbers(name, learner.objective.pointer(place)?.as_str()?).ok()?;
        let values: Vec<_> = values.iter().map(f32::to_string).collect();
        Some((name.to_owned(), values.join(",")))
    };
    places.into_iter().filter_map(parameter).collect()
}

/// A parameter that is one number or a list.
fn numbers(key: &str, text: &str) -> Result<Vec<f32>, Fault> {
    text.trim_matches(['[', ']', '(', ')']).split(',').map(|item| parse(key, item)).collect()
}

fn intercepts(learner: &Learner, transform: Transform) -> Result<Vec<f64>, Fault> {
    let parameters = &learner.learner_model_param;
    let declared = parameters.count("num_class")?.max(parameters.count("num_target")?);
    let outputs = at_most(MAX_OUTPUTS, declared.unwrap_or(1).max(1), "outputs")?;
    let scores = numbers("base_score", parameters.required("base_score")?)?;
    ensure(scores.len() == 1 || scores.len() == outputs, "base_score does not fit the outputs")?;
    let margin = |score: f64| match transform {
        Transform::Sigmoid { .. } => exact::ln(score / (1.0 - score)),
        Transform::Exp => exact::ln(score),
        _ => score,
    };
    Ok(scores.iter().cycle().take(outputs).map(|&score| margin(score.into())).collect())
}

fn schema(
    learner: &Learner,
    forest: &Forest,
    version: [u32; 3],
    notes: &mut Vec<Note>,
) -> Result<Schema, Fault> {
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
        if let Some(encoding) = encodings.get(i).filter(|encoding| !encoding.values.is_empty()) {
            field.kind = Kind::Category(categories(encoding, &field.name, version, notes)?);
        } else if types.get(i).is_some_and(|kind| kind == "c") {
            field.kind = Kind::Category(Categories::Codes(0));
        }
    }
    Ok(schema)
}

fn categories(
    encoding: &Encoding,
    name: &str,
    version: [u32; 3],
    notes: &mut Vec<Note>,
) -> Result<Categories, Fault> {
    let Some(offsets) = &encoding.offsets else {
        // The integer types, of which the odd ones are signed.
        return match encoding.r#type.unwrap_or(0) {
            kind @ 9..=16 if kind % 2 == 1 || encoding.values.iter().all(|&value| value >= 0) => {
                Ok(Categories::Integer(encoding.values.clone()))
            }
            kind => Err(Fault::Unsupported(format!("{name:?} has categories of type {kind}"))),
        };
    };
    let bytes: Vec<_> = encoding.values.iter().map(|&signed| signed as u8).collect();
    if !bytes.is_ascii() && version < SAVES_UTF8 {
        let text = format!(
            "the XGBoost that saved this model damages category names outside ASCII, so those of \
             {name:?} cannot be matched by value"
        );
        notes.push(Note::new(Topic::Codes, text));
        return Ok(Categories::Codes(offsets.len().saturating_sub(1) as u32));
    }
    let value = |ends: &[usize]| String::from_utf8(bytes.get(ends[0]..ends[1])?.to_vec()).ok();
    let values = offsets.windows(2).map(value);
    let values = values.collect::<Option<_>>().map(Categories::Text);
    values.ok_or_else(|| Fault::Invalid(format!("the category offsets of {name:?} are wrong")))
}

/// The number of trees before each round, and then the number of all.
fn round_starts(forest: &Forest, trees: &[Tree], outputs: usize) -> Result<Vec<usize>, Fault> {
    let mut starts = forest.iteration_indptr.clone();
    if starts.is_empty() {
        let parallel = forest.gbtree_model_param.count("num_parallel_tree")?.unwrap_or(1);
        let groups = outputs / trees.first().map_or(1, |tree| tree.outputs().len());
        starts = (0..=trees.len()).step_by(parallel.saturating_mul(groups).max(1)).collect();
    }
    let is_whole = starts.is_sorted() && starts[0] == 0 && starts.last() == Some(&trees.len());
    ensure(is_whole, "its rounds do not add up to its trees")?;
    Ok(starts)
}

fn tree(arrays: &TreeArrays, output: u32, weight: f64, schema: &Schema) -> Result<Tree, Fault> {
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
    let scaled = |value: &Real| f64::from(value.0) * weight;
    // A fault that is left for `Tree` to find does not count in a node that pruning cut off.
    let node = |at: usize| match &leaf_rows {
        _ if arrays.left_children[at] != -1 => split(arrays, at, &sets, schema),
        None => Ok(Node::Leaf(scaled(&arrays.split_conditions[at]))),
        Some(rows) => {
            let row = rows.get(arrays.right_children[at] as usize).copied().unwrap_or_default();
            Ok(Node::VectorLeaf(row.iter().map(scaled).collect()))
        }
    };
    let nodes: Vec<_> = (0..count).map(node).collect::<Result<_, _>>()?;
    let known = |list: &[Real]| match list.iter().any(|value| value.0.is_nan()) {
        true => Vec::new(),
        false => list.iter().map(|value| value.0.into()).collect(),
    };
    let (gains, covers) = (known(&arrays.loss_changes), known(&arrays.sum_hessian));
    let tree =
        Tree::with_statistics(output, &nodes, &Statistics { gains, covers, ..Default::default() })?;
    let cut_off = count - tree.nodes().len();
    let deleted = arrays.tree_param.count("num_deleted")?.unwrap_or(0);
    ensure(cut_off <= deleted, format_args!("the root does not lead to {cut_off} of its nodes"))?;
    Ok(tree)
}

/// The values of vector leaves, if the tree has them.
fn leaf_rows(arrays: &TreeArrays) -> Result<Option<Vec<&[Real]>>, Fault> {
    let Some(width @ 2..) = arrays.tree_param.count("size_leaf_vector")? else { return Ok(None) };
    let Some(values) = &arrays.leaf_weights else {
        return Err(Fault::Unsupported(
            "its vector leaves have no leaf_weights; save it again with XGBoost 3.2 or later"
                .into(),
        ));
    };
    let leaves = arrays.left_children.iter().filter(|&&child| child == -1).count();
    ensure(leaves <= values.len() / width, "leaf_weights is too short")?;
    Ok(Some(values.chunks_exact(width).collect()))
}

/// The codes that each categorical node lists.
fn code_sets(arrays: &TreeArrays) -> Result<HashMap<usize, &[u32]>, Fault> {
    let segments = arrays.categories_segments.iter().zip(&arrays.categories_sizes);
    // Overlapping segments could take far more memory than the file does.
    let mut used = 0;
    let set = |(&node, (&start, &size)): (&usize, (&usize, &usize))| {
        let codes = arrays.categories.get(start..).and_then(|rest| rest.get(..size));
        let codes = codes.filter(|_| start >= used);
        used = start.saturating_add(size);
        Ok((node, codes.ok_or_else(|| Fault::invalid("its category segments are wrong"))?))
    };
    arrays.categories_nodes.iter().zip(segments).map(set).collect()
}

fn split(
    arrays: &TreeArrays,
    at: usize,
    sets: &HashMap<usize, &[u32]>,
    schema: &Schema,
) -> Result<Node, Fault> {
    let feature = arrays.split_indices[at];
    let (left, right) = (arrays.left_children[at] as u32, arrays.right_children[at] as u32);
    let default_left = arrays.default_left[at].is_set();
    let (missing, condition) = (Side::left_if(!default_left), arrays.split_conditions[at].0);
    // These rules describe XGBoost's right side, so the children change places.
    let rule = match arrays.split_type.get(at).copied().unwrap_or(0) {
        0 if condition.is_nan() => Rule::at_most(f64::NAN, missing),
        0 => match threshold_below(condition) {
            None => Rule::at_most(f64::INFINITY, missing),
            Some(threshold) => {
                let rule = Rule::at_most(threshold, Side::left_if(default_left));
                return Ok(Node::Split { feature, rule, left, right });
            }
        },
        1 => {
            let codes = sets.get(&at).map(|codes| codes.to_vec());
            let codes = codes.ok_or_else(|| Fault::Invalid(format!("node {at} lists no codes")))?;
            let unknown = match schema.fields.get(feature as usize).map(|field| &field.kind) {
                Some(Kind::Category(Categories::Text(_) | Categories::Integer(_))) => missing,
                _ => Side::Right,
            };
            Rule::Categorical { codes, missing, unknown }
        }
        other => return Err(Fault::Unsupported(format!("split type {other} is not supported"))),
    };
    Ok(Node::Split { feature, rule, left: right, right: left })
}
