//! Between the `tree` crate, which speaks of positions and bins, and the model's names and values.

use std::sync::Arc;

use ghist::{Cuts, Schema};
use tree::{GrowParams, Monotone, Policy};

use crate::data::TrainError;
use crate::model::{Derived, ModelError, Node, Rule, Side, Statistics, Tree};
use crate::objective::Loss;
use crate::params::{GrowPolicy, Params, Ungrouped};

pub(crate) fn grow_params(
    params: &Params,
    schema: &Schema,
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

    let unknown = |parameter, name: &str, expected| TrainError::Name {
        parameter,
        name: name.into(),
        expected,
    };
    for (name, sign) in &params.monotone_constraints.0 {
        let ordered =
            schema.position(name).filter(|&f| schema.fields[f].kind.categories().is_none());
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
    grow.grouped_only = params.ungrouped_features == Ungrouped::Unused;
    Ok(grow)
}

/// Lets each group of `grow` use the derived features of its own columns, which are numbered from `width`.
pub(crate) fn allow_derived(grow: &mut GrowParams, derived: &[Derived], width: usize) {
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
        let feature = |f: usize| (if f < self.width { f } else { f + self.earlier_derived }) as u32;
        let node = |(node, &value): (&tree::Node, &f64)| match &node.split {
            None => Node::Leaf(value),
            Some(split) => {
                let [left, right] = split.left.pair().map(|child| child.0);
                let (feature, rule) = (feature(split.rule.feature), rule(&split.rule, &self.cuts));
                Node::Split { feature, rule, left, right }
            }
        };
        let nodes: Vec<_> = grown.nodes().iter().zip(&values).map(node).collect();
        let gain = |node: &tree::Node| node.split.as_ref().map_or(0.0, |split| split.gain);
        let statistics = Statistics {
            gains: grown.nodes().iter().map(gain).collect(),
            weights: values,
            covers: grown.nodes().iter().map(|node| node.cover).collect(),
            rows: grown.nodes().iter().map(|node| node.rows).collect(),
        };
        Tree::with_statistics(output as u32, &nodes, &statistics)
    }
}

fn rule(rule: &tree::Rule, cuts: &Cuts) -> Rule {
    let missing = Side::left_if(rule.missing_goes_left());
    match rule.threshold(cuts) {
        Some(threshold) => Rule::at_most(threshold, missing),
        None => Rule::Categorical { codes: rule.codes(), missing, unknown: missing },
    }
}
