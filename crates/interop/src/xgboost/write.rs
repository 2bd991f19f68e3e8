//! From a model to an XGBoost document.

use gbm::{Model, Node, Rule, Side, Transform};
use ghist::{Absent, Categories, Kind};
use serde_json::{Value, json};

use super::condition_above;
use super::document::{
    Booster, Cats, Document, Encoding, Flag, Forest, Learner, Parameters, Real, TreeArrays,
};
use crate::export::plain::{self, PlainTree};
use crate::export::{Obstacle, notes};
use crate::{Format, Note, Topic};

/// The release whose layout is written.
const VERSION: [u32; 3] = [3, 2, 0];
const INT64: u32 = 15;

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
    let trees = plain::trees_with_intercepts(model, factor)?;
    report(model, &trees, notes);

    let (fields, outputs) = (&model.schema().fields, model.outputs());
    let arrays = trees.iter().enumerate().map(|(id, tree)| arrays(model, id, tree));
    let forest = Forest {
        cats: Some(cats(model, notes)),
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
    let learner = Learner {
        attributes: Parameters::default(),
        feature_names: notes::feature_names(model, |c| "[]<".contains(c), notes),
        feature_types: fields.iter().map(|field| kind(&field.kind).into()).collect(),
        gradient_booster: Booster {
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
    serde_json::to_vec(&Document { learner, version: VERSION }).map_err(Obstacle::new)
}

fn parameters<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> Parameters {
    Parameters(pairs.into_iter().map(|(key, value)| (key.into(), value.to_string())).collect())
}

fn objective(model: &Model, notes: &mut Vec<Note>) -> Result<Value, Obstacle> {
    use Transform::{Argmax, Exp, Identity, Sigmoid, Softmax, Sorted, Step};
    let levels = notes::parameter(model, "quantiles").map(|list| list.trim_matches(['[', ']']));
    let levels = levels.filter(|levels| levels.split(',').count() == model.outputs());
    let (name, same_as) = match (model.transform(), model.objective()) {
        (Identity | Sorted, "quantile") if levels.is_some() => ("reg:quantileerror", "quantile"),
        (Identity, "absolute") => ("reg:absoluteerror", "absolute"),
        (Identity, "lambdamart") => ("rank:ndcg", "lambdamart"),
        (Identity | Sorted, _) => ("reg:squarederror", "squared"),
        (Sigmoid { .. }, _) => ("binary:logistic", "logistic"),
        (Exp, "gamma") => ("reg:gamma", "gamma"),
        (Exp, "tweedie") => ("reg:tweedie", "tweedie"),
        (Exp, _) => ("count:poisson", "poisson"),
        (Softmax, _) if model.outputs() > 1 => ("multi:softprob", "softmax"),
        (Argmax, _) if model.outputs() > 1 => ("multi:softmax", "multi:softmax"),
        (Step, _) => ("binary:hinge", "binary:hinge"),
        _ => return Err(Obstacle::transform(model)),
    };
    if same_as != model.objective() {
        notes.push(notes::other_loss(model, Format::Xgboost, name));
    }
    let power = notes::parameter(model, "tweedie_variance_power").unwrap_or("1.5");
    let (group, key, value) = match name {
        "reg:quantileerror" => {
            ("quantile_loss_param", "quantile_alpha", format!("[{}]", levels.unwrap_or_default()))
        }
        "reg:tweedie" => ("tweedie_regression_param", "tweedie_variance_power", power.into()),
        "count:poisson" => ("poisson_regression_param", "max_delta_step", "0.7".into()),
        "multi:softprob" | "multi:softmax" => {
            ("softmax_multiclass_param", "num_class", model.outputs().to_string())
        }
        "rank:ndcg" => ("lambdarank_param", "lambdarank_pair_method", "topk".into()),
        _ => ("reg_loss_param", "scale_pos_weight", "1".into()),
    };
    Ok(json!({ "name": name, group: { key: value } }))
}

fn report(model: &Model, trees: &[PlainTree], notes: &mut Vec<Note>) {
    let text = "XGBoost works in float32: margins keep about 7 digits, and a value within a \
                float32 step of a threshold can take the other branch";
    notes.push(Note::new(Topic::Rounding, text));
    notes.extend(notes::float32_thresholds(model, trees));
    if let Some(names) = notes::columns_of_kind(model, notes::has_values) {
        let text = format!(
            "XGBoost refuses a category that is not in the model's list, or scores it as a \
             neighbour: make such values of {names} missing first"
        );
        notes.push(Note::new(Topic::UnseenCategories, text));
    }
    notes.extend(notes::for_library(model, trees, Format::Xgboost, Absent::Missing));
}

/// The values of the categories. XGBoost takes them for all features or for none.
fn cats(model: &Model, notes: &mut Vec<Note>) -> Cats {
    let mut cats = Cats { feature_segments: vec![0], ..Cats::default() };
    for field in &model.schema().fields {
        let (encoding, order) = match field.kind.categories() {
            None => (Encoding { offsets: Some(vec![]), r#type: None, values: vec![] }, vec![]),
            Some(Categories::Integer(values)) => {
                let encoding =
                    Encoding { offsets: None, r#type: Some(INT64), values: values.clone() };
                (encoding, sorting_order(values))
            }
            Some(Categories::Text(texts)) if texts.iter().all(|text| text.is_ascii()) => {
                let (mut offsets, mut values) = (vec![0], Vec::new());
                for text in texts {
                    values.extend(text.bytes().map(i64::from));
                    offsets.push(values.len());
                }
                (Encoding { offsets: Some(offsets), r#type: None, values }, sorting_order(texts))
            }
            Some(_) => {
                let reason =
                    format!("XGBoost cannot match the categories of {:?} by value", field.name);
                notes.extend(notes::codes_needed(model, &reason));
                return Cats::default();
            }
        };
        cats.enc.push(encoding);
        cats.sorted_idx.extend(order);
        cats.feature_segments.push(cats.sorted_idx.len());
    }
    if cats.sorted_idx.is_empty() { Cats::default() } else { cats }
}

fn sorting_order<T: Ord>(values: &[T]) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by_key(|&i| &values[i]);
    order
}

/// A rule in XGBoost's terms.
struct Test {
    condition: f32,
    /// The codes that go right, for a categorical split.
    codes: Vec<u32>,
    /// Which of our sides is XGBoost's left.
    left: Side,
    missing: Side,
}

fn test(model: &Model, feature: usize, rule: &Rule) -> Result<Test, Obstacle> {
    match *rule {
        _ if plain::diverts_zero(rule) => {
            let name = &model.schema().fields[feature].name;
            Err(Obstacle(format!("a split that takes a zero in {name:?} for missing")))
        }
        // Nothing is below minus infinity, so this sends every present value right.
        Rule::Numeric { threshold: f64::INFINITY, missing, .. } => {
            Ok(Test { condition: f32::NEG_INFINITY, codes: Vec::new(), left: Side::Right, missing })
        }
        Rule::Numeric { threshold, missing, .. } => {
            let condition = condition_above(threshold);
            Ok(Test { condition, codes: Vec::new(), left: Side::Left, missing })
        }
        // XGBoost sends unknown codes left. It refuses an empty list, which the condition replaces.
        Rule::Categorical { ref codes, missing, unknown } => {
            let count = plain::categories(model, feature);
            let codes = plain::codes_going(plain::opposite(unknown), codes, count);
            let condition = if codes.is_empty() { f32::INFINITY } else { 0.0 };
            Ok(Test { condition, codes, left: unknown, missing })
        }
        _ => unreachable!("a plain tree has no other rule"),
    }
}

fn arrays(model: &Model, id: usize, tree: &PlainTree) -> Result<TreeArrays, Obstacle> {
    let (count, width) = (tree.nodes.len(), model.schema().fields.len());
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
            |list: &[f64], otherwise| Real(*list.get(source).unwrap_or(&otherwise) as f32);
        let (feature, children, test) = match tree.nodes[source] {
            Node::Split { feature, ref rule, left, right } => {
                let test = test(model, feature as usize, rule)?;
                let first = order.len() as i32;
                let pair = if test.left == Side::Left { [left, right] } else { [right, left] };
                order.extend(pair.map(|child| child as usize));
                arrays.parents.extend([at as i32; 2]);
                (feature, [first, first + 1], test)
            }
            Node::Leaf(value) if (value as f32).is_finite() => {
                let (left, missing) = (Side::Left, Side::Right);
                (0, [-1, -1], Test { condition: value as f32, codes: Vec::new(), left, missing })
            }
            Node::Leaf(value) => {
                return Err(Obstacle(format!("a leaf of {value:e}, beyond float32")));
            }
            _ => return Err(Obstacle::new("its linear leaves")),
        };
        arrays.split_indices.push(feature);
        arrays.left_children.push(children[0]);
        arrays.right_children.push(children[1]);
        arrays.split_conditions.push(Real(test.condition));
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
