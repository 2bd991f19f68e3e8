//! From a model to an XGBoost document.

use gbm::{Library, Model, Node, Rule, Side, Survival, Task, Transform};
use ghist::{Absent, Field, Kind, float32};
use serde_json::{Value, json};

use super::document::{
    Flag, Forest, GradientBooster, JsonFloat, Learner, Parameters, TreeArrays, XgboostDocument,
};
use super::objective::{AFT, AFT_DISTRIBUTION, AFT_SCALE, QUANTILES, TWEEDIE_POWER, margin_factor};
use super::{SORTS_QUANTILES, cats};
use crate::export::coding::{Coding, codings};
use crate::export::objective::{choose, links_agree};
use crate::export::plain::{self, PlainTree};
use crate::export::{Obstacle, notes, numbers};
use crate::note::quoted;
use crate::{Format, Note, Topic};

/// The release whose layout and rules are written.
const VERSION: [u32; 3] = SORTS_QUANTILES;

pub(crate) fn write(model: &Model, notes: &mut Vec<Note>) -> Result<Vec<u8>, Obstacle> {
    let objective = objective(model, notes)?;
    // The base score stands for a margin of 0, and the leaves hold the intercepts. XGBoost's
    // `base_margin`, which replaces the base score, then acts as our offset does.
    let (base_score, factor) = match model.transform() {
        Transform::Sigmoid { factor } => ("0.5", factor),
        Transform::Exp => ("1", 1.0),
        _ => ("0", 1.0),
    };
    if factor != 1.0 {
        let text = format!("XGBoost has no sigmoid factor, so its margins are ours times {factor}");
        notes.push(Note::new(Topic::Outputs, text));
    }
    if model.transform().has_sd() {
        let text = "XGBoost gives the logarithm of the variance in place of sd, which is exp of half \
                    of that; use XGBoost 3.5 or later";
        notes.push(Note::new(Topic::Outputs, text));
    }
    let factor_of = |output| factor * margin_factor(model.transform(), output);
    let mut trees = plain::trees_with_intercepts(model, factor_of)?;
    numbers::check_float32(model, &trees)?;
    numbers::adapt_to_absent(model, &mut trees, (Format::Xgboost, Absent::Missing), notes)?;
    let codings = codings(model, &trees, Format::Xgboost)?;
    report(model, &trees, &codings, notes);

    let (fields, outputs) = (&model.schema().fields, model.outputs());
    let arrays = trees.iter().enumerate().map(|(id, tree)| arrays(fields, &codings, id, tree));
    let forest = Forest {
        cats: Some(cats::write(fields, &codings)?),
        gbtree_model_param: parameters([("num_parallel_tree", &1), ("num_trees", &trees.len())]),
        iteration_indptr: (0..=trees.len()).step_by(outputs).collect(),
        tree_info: trees.iter().map(|tree| tree.output as u32).collect(),
        trees: arrays.collect::<Result<_, _>>()?,
        weight_drop: None,
    };
    let (classes, targets) = match model.transform() {
        Transform::Softmax | Transform::Argmax => (outputs, 1),
        _ => (0, outputs),
    };
    let kind = |kind: &Kind| if kind.categories().is_some() { "c" } else { "float" };
    // XGBoost refuses an array if the model has names.
    let is_array = plain::is_unnamed(model) && fields[0].name != "f1";
    let learner = Learner {
        attributes: Parameters::default(),
        feature_names: match is_array {
            true => Vec::new(),
            false => notes::feature_names(model, |c| "[]<".contains(c), notes),
        },
        feature_types: fields.iter().map(|field| kind(&field.kind).into()).collect(),
        gradient_booster: GradientBooster {
            name: "gbtree".into(),
            model: Some(forest),
            ..Default::default()
        },
        learner_model_param: parameters([
            ("base_score", &base_score),
            ("boost_from_average", &0),
            ("num_class", &classes),
            ("num_feature", &fields.len()),
            ("num_target", &targets),
        ]),
        objective,
    };
    serde_json::to_vec(&XgboostDocument { learner, version: VERSION }).map_err(Obstacle::new)
}

fn parameters<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> Parameters {
    Parameters(pairs.into_iter().map(|(key, value)| (key.into(), value.to_string())).collect())
}

fn objective(model: &Model, notes: &mut Vec<Note>) -> Result<Value, Obstacle> {
    let outputs = model.outputs();
    let levels = model.parameter("quantiles").map(|list| list.trim_matches(['[', ']']));
    let levels = levels.filter(|levels| levels.split(',').count() == outputs);
    let objective = choose(model, Library::Xgboost, |it| {
        links_agree(model.transform(), it.link, outputs)
            && (it.link != Transform::Sorted || levels.is_some())
            && (it.task != Task::Multiclass || outputs > 1)
            && (it.task != Task::Survival || model.survival().is_some())
    })?;
    let name = objective.alias.name();
    if objective.recorded_name() != model.objective() {
        notes.push(notes::other_loss(model, Format::Xgboost, name));
    }
    // XGBoost loads an objective only with the group of settings that it has there.
    if let Some(Survival::Aft { distribution, scale }) = model.survival() {
        let settings =
            json!({ AFT_DISTRIBUTION: distribution.to_string(), AFT_SCALE: scale.to_string() });
        return Ok(json!({ "name": name, AFT: settings }));
    }
    let parameters = objective.ours.map_or(&[][..], |ours| ours.description().parameters);
    let ([group, key], value) = match (objective.task, parameters) {
        (Task::Multiclass, _) => (["softmax_multiclass_param", "num_class"], outputs.to_string()),
        (Task::Ranking, _) => (["lambdarank_param", "lambdarank_pair_method"], "topk".into()),
        (_, ["quantiles"]) => (QUANTILES, format!("[{}]", levels.unwrap_or_default())),
        (_, [power @ "tweedie_variance_power"]) => {
            (TWEEDIE_POWER, model.parameter(power).unwrap_or("1.5").into())
        }
        (_, ["poisson_max_delta_step"]) => {
            (["poisson_regression_param", "max_delta_step"], "0.7".into())
        }
        _ => (["reg_loss_param", "scale_pos_weight"], "1".into()),
    };
    Ok(json!({ "name": name, group: { key: value } }))
}

fn report(model: &Model, trees: &[PlainTree], codings: &[Coding], notes: &mut Vec<Note>) {
    let text = "XGBoost works in float32: margins keep about 7 digits, and a new value within a \
                float32 step of a threshold can take the other branch";
    notes.push(Note::new(Topic::Rounding, text));
    let listed = model.schema().fields.iter().zip(codings).filter(|(_, it)| it.list.is_some());
    if let Some(names) = quoted(listed.map(|(field, _)| &field.name)) {
        let text = format!(
            "matching {names} by value takes XGBoost 3.4 or later, which refuses a categorical \
             column that has a category outside the model's list, even an unused one"
        );
        notes.push(Note::new(Topic::UnseenCategories, text));
    }
    notes.extend(notes::for_library(model, trees, Format::Xgboost));
}

/// A rule in XGBoost's terms.
struct SplitCondition {
    condition: f32,
    /// The codes that go right, for a categorical split.
    codes: Vec<u32>,
    /// Which of our sides is XGBoost's left.
    left: Side,
    missing: Side,
}

fn test(field: &Field, coding: &Coding, rule: &Rule) -> Result<SplitCondition, Obstacle> {
    match *rule {
        _ if plain::diverts_zero(rule) => {
            let name = &field.name;
            Err(Obstacle(format!("a split that takes a zero in {name:?} for missing")))
        }
        // Nothing is below minus infinity, so this sends every present value right.
        Rule::Numeric { threshold: f64::INFINITY, missing, .. } => Ok(SplitCondition {
            condition: f32::NEG_INFINITY,
            codes: Vec::new(),
            left: Side::Right,
            missing,
        }),
        Rule::Numeric { threshold, missing, .. } => {
            let condition = float32::first_above(threshold);
            Ok(SplitCondition { condition, codes: Vec::new(), left: Side::Left, missing })
        }
        // XGBoost sends unknown codes left. It refuses an empty list, which the condition replaces.
        Rule::Categorical { ref codes, missing, unknown } => {
            let codes = coding.going(plain::opposite(unknown), codes);
            let condition = if codes.is_empty() { f32::INFINITY } else { 0.0 };
            Ok(SplitCondition { condition, codes, left: unknown, missing })
        }
        _ => unreachable!("a plain tree has no other rule"),
    }
}

fn arrays(
    fields: &[Field],
    codings: &[Coding],
    id: usize,
    tree: &PlainTree,
) -> Result<TreeArrays, Obstacle> {
    let (count, width) = (tree.nodes.len(), fields.len());
    let mut arrays = TreeArrays {
        id,
        parents: vec![i32::MAX],
        tree_param: parameters([
            ("num_deleted", &0),
            ("num_feature", &width),
            ("num_nodes", &count),
            ("size_leaf_vector", &1),
        ]),
        ..TreeArrays::default()
    };
    // XGBoost needs a right child to follow its sibling, so nodes are numbered anew.
    let mut order = vec![0];
    for at in 0..count {
        let source = order[at];
        let statistic =
            |list: &[f64], otherwise| JsonFloat(*list.get(source).unwrap_or(&otherwise) as f32);
        let (feature, children, test) = match tree.nodes[source] {
            Node::Split { feature, ref rule, left, right } => {
                let test = test(&fields[feature as usize], &codings[feature as usize], rule)?;
                let first = order.len() as i32;
                let pair = if test.left == Side::Left { [left, right] } else { [right, left] };
                order.extend(pair.map(|child| child as usize));
                arrays.parents.extend([at as i32; 2]);
                (feature, [first, first + 1], test)
            }
            Node::Leaf(value) if (value as f32).is_finite() => {
                let (left, missing) = (Side::Left, Side::Right);
                (
                    0,
                    [-1, -1],
                    SplitCondition { condition: value as f32, codes: Vec::new(), left, missing },
                )
            }
            Node::Leaf(value) => {
                return Err(Obstacle(format!("a leaf of {value:e}, beyond float32")));
            }
            _ => return Err(Obstacle::new("its linear leaves")),
        };
        arrays.split_indices.push(feature);
        arrays.left_children.push(children[0]);
        arrays.right_children.push(children[1]);
        arrays.split_conditions.push(JsonFloat(test.condition));
        arrays.default_left.push(Flag::Number((test.missing == test.left).into()));
        arrays.split_type.push((!test.codes.is_empty()).into());
        if !test.codes.is_empty() {
            arrays.categories_nodes.push(at);
            arrays.categories_segments.push(arrays.categories.len());
            arrays.categories_sizes.push(test.codes.len());
            arrays.categories.extend(test.codes);
        }
        arrays.base_weights.push(statistic(&tree.statistics.weights, 0.0));
        arrays.loss_changes.push(statistic(&tree.statistics.gains, 0.0));
        arrays.sum_hessian.push(statistic(&tree.statistics.covers, 1.0));
    }
    Ok(arrays)
}
