//! Between the `tree` crate, which speaks of positions and bins, and the model's names and values.

use std::sync::Arc;

use ghist::{Cuts, Field, Kind, Schema};
use tree::{GrowParams, Monotone, Policy};

use crate::data::TrainError;
use crate::model::{CalendarPart, Derived, ModelError, Node, Rule, Side, Statistics, Tree};
use crate::objective::Loss;
use crate::params::{GrowPolicy, Params, Ungrouped, UnknownCategories};

pub(crate) fn grow_params(
    params: &Params,
    schema: &Schema,
    derived: &[Derived],
    loss: &dyn Loss,
) -> Result<GrowParams, TrainError> {
    let limit = |limit: u32| (limit > 0).then_some(limit as usize);
    let mut grow = GrowParams::default();
    grow.policy = match params.grow_policy {
        GrowPolicy::Depthwise => Policy::Depthwise,
        GrowPolicy::Lossguide => Policy::Lossguide,
    };
    grow.max_depth = limit(params.max_depth);
    grow.max_leaves = limit(params.max_leaves);
    grow.reg_lambda = params.reg_lambda;
    grow.reg_alpha = params.reg_alpha;
    grow.min_child_weight = params.min_child_weight;
    grow.min_child_samples = params.min_child_samples;
    grow.min_split_samples = params.min_samples_split;
    grow.min_split_gain = params.min_split_gain;
    grow.prune_gain = params.prune_gain;
    grow.max_delta_step =
        Some(params.max_delta_step).filter(|&step| step > 0.0).or(loss.max_step());
    grow.colsample_bytree = params.colsample_bytree;
    grow.colsample_bylevel = params.colsample_bylevel;
    grow.colsample_bynode = params.colsample_bynode;
    grow.random_thresholds = params.random_thresholds;
    grow.cat_smooth = params.cat_smooth;
    grow.max_cat_threshold = params.max_cat_threshold;
    if params.max_cat_to_onehot > 0 {
        let is_few = |of: &Field| {
            of.kind.categories().is_some_and(|all| all.len() < params.max_cat_to_onehot)
        };
        grow.one_hot = schema.fields.described().iter().map(is_few).collect();
    }

    let unknown = |parameter, name: &str, expected| TrainError::Name {
        parameter,
        name: name.into(),
        expected,
    };
    for (name, sign) in &params.monotone_constraints.0 {
        let kind = |feature: usize| schema.fields.described().get(feature).map(|it| &it.kind);
        let is_ordered = |&f: &usize| !matches!(kind(f), Some(Kind::Category(_) | Kind::Text(_)));
        let ordered = schema.position(name).filter(is_ordered);
        let feature =
            ordered.ok_or_else(|| unknown("monotone_constraints", name, "a numeric feature"))?;
        grow.monotone.resize(schema.fields.len(), Monotone::Free);
        grow.monotone[feature] = match sign.signum() {
            1 => Monotone::Increasing,
            -1 => Monotone::Decreasing,
            _ => Monotone::Free,
        };
    }
    let feature = |name: &String| {
        schema.position(name).ok_or_else(|| unknown("interaction_constraints", name, "a feature"))
    };
    let groups =
        params.interaction_constraints.0.iter().map(|names| names.iter().map(feature).collect());
    grow.interactions = groups.collect::<Result<_, _>>()?;
    for (name, &weight) in &params.feature_weights.0 {
        let feature =
            schema.position(name).ok_or_else(|| unknown("feature_weights", name, "a feature"))?;
        grow.feature_weights.resize(schema.fields.len(), 1.0);
        grow.feature_weights[feature] = weight;
    }
    // Tokens and derived features, which have a weight of 1, then count as an average column does.
    let mean = grow.feature_weights.iter().sum::<f64>() / schema.fields.len() as f64;
    grow.feature_weights.iter_mut().filter(|it| **it > 0.0).for_each(|weight| *weight /= mean);
    grow.grouped_only = params.ungrouped_features == Ungrouped::Unused;
    grow.ignored = params.ignored(schema, derived)?;
    if params.unknown_categories == UnknownCategories::Average {
        grow.averages_unseen =
            schema.fields.described().iter().map(|it| it.kind.categories().is_some()).collect();
    }
    allow_tokens(&mut grow, schema);
    allow_derived(&mut grow, derived, schema.width());
    Ok(grow)
}

/// Lets `grow` use the tokens of a text in the groups of its column.
fn allow_tokens(grow: &mut GrowParams, schema: &Schema) {
    for (field, _, tokens) in schema.texts() {
        if !grow.averages_unseen.is_empty() {
            grow.averages_unseen.resize(tokens.end, false);
        }
        let groups = grow.interactions.iter_mut().filter(|group| group.contains(&field));
        groups.for_each(|group| group.extend(tokens.clone()));
    }
}

impl Params {
    /// The positions of the `ignored_features`, among those of `schema` and then the `derived` ones. No
    /// tree uses what is derived from a feature with a monotone constraint either, nor the tokens of an
    /// ignored text, nor arithmetic across groups of interactions.
    ///
    /// # Errors
    /// If one is neither a feature nor a part of a feature's calendar.
    pub fn ignored(&self, schema: &Schema, derived: &[Derived]) -> Result<Vec<usize>, TrainError> {
        let (names, mut ignored) = (&self.ignored_features.0, Vec::new());
        for name in names {
            // Whether a calendar has some part depends on the rows.
            let has_part =
                |of: &Field| CalendarPart::ALL.iter().any(|part| part.of(&of.name) == *name);
            match schema.position(name) {
                Some(feature) => ignored.push(feature),
                None if derived.iter().any(|of| of.name() == name) => {}
                None if schema.fields.iter().any(has_part) => {}
                None => {
                    let (parameter, name) = ("ignored_features", name.into());
                    return Err(TrainError::Name { parameter, name, expected: "a feature" });
                }
            }
        }
        let texts = Vec::from_iter(schema.texts().filter(|it| ignored.contains(&it.0)));
        ignored.extend(texts.into_iter().flat_map(|(_, _, tokens)| tokens));
        for (feature, of) in (schema.width()..).zip(derived) {
            if names.iter().any(|name| name == of.name())
                || !self.constraints_allow(schema, of.inputs())
            {
                ignored.push(feature);
            }
        }
        Ok(ignored)
    }

    /// Whether the constraints would hold with splits on a feature that is derived from these `inputs`.
    pub fn constraints_allow(&self, schema: &Schema, inputs: &[u32]) -> bool {
        let names = || inputs.iter().filter_map(|&it| Some(&schema.fields.get(it as usize)?.name));
        let groups = &self.interaction_constraints.0;
        names().all(|name| !self.monotone_constraints.0.contains_key(name))
            && (inputs.len() < 2
                || groups.is_empty()
                || groups.iter().any(|group| names().all(|name| group.contains(name))))
    }
}

/// Lets `grow` treat derived features, which are numbered from `width`, as it does their columns: in
/// groups, and as to unseen values.
pub(crate) fn allow_derived(grow: &mut GrowParams, derived: &[Derived], width: usize) {
    if !grow.averages_unseen.is_empty() {
        for of in derived {
            let first_input = grow.averages_unseen.get(of.inputs()[0] as usize);
            grow.averages_unseen.push(first_input == Some(&true));
        }
    }
    for group in &mut grow.interactions {
        let within = |of: &Derived| of.inputs().iter().all(|&f| group.contains(&(f as usize)));
        let allowed: Vec<_> = (width..).zip(derived).filter(|(_, of)| within(of)).collect();
        group.extend(allowed.into_iter().map(|(feature, _)| feature));
    }
}

/// How a run's features and bins become the model's.
pub(crate) struct TreeConverter {
    /// Those of the schema's `width` features, and then of the derived ones.
    pub cuts: Arc<Cuts>,
    pub width: usize,
    /// The model's derived features that come before the run's own.
    pub earlier_derived: usize,
}

impl TreeConverter {
    /// A grown tree as the model keeps it, given what each node adds to the margin.
    pub fn tree(
        &self,
        grown: &tree::Tree,
        values: Vec<f64>,
        output: usize,
    ) -> Result<Tree, ModelError> {
        let nodes = self.nodes(grown, |leaf| Node::Leaf(values[leaf]));
        let gain = |node: &tree::Node| node.split.as_ref().map_or(0.0, |split| split.gain);
        let statistics = Statistics {
            gains: grown.nodes().iter().map(gain).collect(),
            weights: values,
            covers: grown.nodes().iter().map(|node| node.cover).collect(),
            rows: grown.nodes().iter().map(|node| node.rows).collect(),
        };
        Tree::with_statistics(output as u32, &nodes, &statistics)
    }

    /// A grown tree's splits as the model keeps them, and the `leaf` at each other position.
    pub fn nodes(&self, grown: &tree::Tree, leaf: impl Fn(usize) -> Node) -> Vec<Node> {
        let feature = |f: usize| (if f < self.width { f } else { f + self.earlier_derived }) as u32;
        let node = |(at, node): (usize, &tree::Node)| match &node.split {
            None => leaf(at),
            Some(split) => {
                let [left, right] = split.left.pair().map(|child| child.0);
                let (feature, rule) = (feature(split.rule.feature), rule(&split.rule, &self.cuts));
                Node::Split { feature, rule, left, right }
            }
        };
        grown.nodes().iter().enumerate().map(node).collect()
    }
}

fn rule(rule: &tree::Rule, cuts: &Cuts) -> Rule {
    let missing = Side::left_if(rule.missing_goes_left());
    if let Some(threshold) = rule.threshold(cuts) {
        return Rule::at_most(threshold, missing);
    }
    let (mut codes, unknown_bin) = (rule.codes(), cuts.features()[rule.feature].unknown_bin());
    codes.retain(|&code| code + 1 != u32::from(unknown_bin));
    Rule::Categorical { codes, missing, unknown: Side::left_if(rule.goes_left(unknown_bin)) }
}
