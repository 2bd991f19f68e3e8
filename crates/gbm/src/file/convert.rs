//! Between a model and its stored structs.

use serde::{Serialize, Serializer};

use super::derived::{restore_derived, store_derived};
use super::features::{
    StoredFeatures, restore_distribution, restore_schema, restore_seen, store_distribution,
};
use super::real::Real;
use super::stored::{self, StoredModel};
use super::survival::{restore_survival, store_survival};
use super::{FileError, damaged};
use crate::{
    Calibration, LinearLeaf, Model, ModelError, Node, Roles, Rule, Statistics, Target, Tree,
};

/// A list whose items are made as they are written, so that saving holds no second copy of the trees.
struct Lazy<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0())
    }
}

impl Model {
    pub(super) fn stored(&self) -> StoredModel<impl Serialize, impl Serialize> {
        let StoredFeatures { features, numbered, notations, seen, filled } =
            StoredFeatures::of(self);
        let Target { columns: targets, kind: target_kind } = self.target().clone();
        let Roles { weight, offset, exposure, group, needs_offset, .. } = self.roles().clone();
        let required = stored::Required {
            features,
            columns: stored::ColumnSection {
                targets,
                target_kind,
                weight,
                offset,
                exposure,
                group,
                needs_offset,
            },
            outputs: stored::OutputSection {
                objective: self.objective().to_owned(),
                intercepts: reals(self.intercepts()),
                transform: self.transform(),
            },
            derived: self.derived().iter().map(store_derived).collect(),
            ensemble: stored::TreeSection {
                default_rounds: self.default_rounds().map(|rounds| rounds as u64),
                rounds: Lazy(|| {
                    self.trees_by_round().map(|trees| Lazy(|| trees.iter().map(store_tree)))
                }),
            },
            notations,
            numbered,
        };
        let optional = stored::Optional {
            parameters: self.parameters().to_vec(),
            metadata: self.metadata().clone().into_iter().collect(),
            statistics: Lazy(|| self.trees().iter().map(store_statistics)),
            calibration: self.calibration().map(|of| stored::Calibration {
                power: Real(of.power),
                rows: of.rows,
                scores: reals(&of.scores),
            }),
            seen,
            filled,
            survival: store_survival(self),
            distributions: self.distributions().iter().map(store_distribution).collect(),
            numbers: (0..)
                .zip(self.trees())
                .filter_map(|(i, tree)| Some((i, tree.numbers()?.into())))
                .collect(),
        };
        StoredModel { required, optional }
    }
}

impl TryFrom<StoredModel> for Model {
    type Error = FileError;

    fn try_from(StoredModel { required, optional }: StoredModel) -> Result<Self, FileError> {
        let stored::Required { features, columns, outputs, derived, ensemble, notations, numbered } =
            required;
        let schema = restore_schema(features, numbered, notations)?;
        let intercepts = floats(outputs.intercepts);
        let mut model = Self::new(schema, outputs.objective, intercepts, outputs.transform)?;

        let stored::ColumnSection {
            targets,
            target_kind,
            weight,
            offset,
            exposure,
            group,
            needs_offset,
        } = columns;
        model.set_target(Target::new(targets, target_kind))?;
        model.set_roles(Roles { weight, offset, exposure, group, event: None, needs_offset });
        model.set_parameters(optional.parameters);
        model.metadata_mut().extend(optional.metadata);
        for feature in derived {
            model.push_derived(restore_derived(feature)?)?;
        }
        restore_ensemble(&mut model, ensemble, optional.statistics, optional.numbers)?;
        restore_seen(&mut model, optional.seen, optional.filled)?;
        let distributions = optional.distributions.into_iter().map(restore_distribution);
        model.set_distributions(distributions.collect::<Result<_, _>>()?)?;
        optional.survival.map(|stored| restore_survival(&mut model, stored)).transpose()?;
        if let Some(stored::Calibration { power, rows, scores }) = optional.calibration {
            model.set_calibration(Some(Calibration::checked(power.0, rows, floats(scores))?));
        }
        Ok(model)
    }
}

fn restore_ensemble(
    model: &mut Model,
    ensemble: stored::TreeSection<Vec<Vec<stored::Tree>>>,
    statistics: Vec<stored::Statistics>,
    numbers: Vec<(u64, Vec<u32>)>,
) -> Result<(), FileError> {
    let trees: usize = ensemble.rounds.iter().map(Vec::len).sum();
    if ![0, trees].contains(&statistics.len()) {
        let found = statistics.len();
        return Err(damaged(format!("it has statistics for {found} of {trees} trees")));
    }
    let (mut statistics, mut numbers) = (statistics.into_iter(), numbers.into_iter().peekable());
    for round in ensemble.rounds {
        let trees = (model.trees().len()..).zip(round).map(|(number, tree)| {
            let numbers = numbers.next_if(|&(tree, _)| tree == number as u64).map(|(_, all)| all);
            restore_tree(tree, statistics.next(), numbers).map_err(|error| error.in_tree(number))
        });
        model.push_round(trees.collect::<Result<_, _>>()?)?;
    }
    if let Some((tree, _)) = numbers.next() {
        return Err(damaged(format!("the numbers for tree {tree} are out of place")));
    }
    let rounds = ensemble.default_rounds.map(|rounds| rounds.try_into().unwrap_or(usize::MAX));
    Ok(model.set_default_rounds(rounds)?)
}

fn store_tree(tree: &Tree) -> stored::Tree {
    let nodes = tree.nodes().map(store_node).collect();
    stored::Tree { output: tree.outputs().start as u32, nodes }
}

fn restore_tree(
    stored::Tree { output, nodes }: stored::Tree,
    statistics: Option<stored::Statistics>,
    numbers: Option<Vec<u32>>,
) -> Result<Tree, ModelError> {
    let nodes: Vec<Node> = nodes.into_iter().map(restore_node).collect();
    let statistics = statistics.map(|stored| restore_statistics(stored, &nodes)).transpose()?;
    let statistics = statistics.unwrap_or_default();
    let tree = match numbers {
        Some(numbers) => Tree::with_numbers(output, &nodes, &statistics, &numbers)?,
        None => Tree::with_statistics(output, &nodes, &statistics)?,
    };
    match nodes.len() - tree.packed.len() {
        0 => Ok(tree),
        _ => Err(ModelError::Node { node: 0, problem: "does not lead to every other node" }),
    }
}

fn store_node(node: Node) -> stored::Node {
    match node {
        Node::Split { feature, rule, left, right } => match rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                let threshold = Real(threshold);
                stored::Node::Numeric { feature, threshold, missing, zero_is_missing, left, right }
            }
            Rule::Categorical { codes, missing, unknown } => {
                stored::Node::Categorical { feature, codes, missing, unknown, left, right }
            }
        },
        Node::Leaf(value) => stored::Node::Leaf(Real(value)),
        Node::VectorLeaf(values) => stored::Node::VectorLeaf(reals(&values)),
        Node::LinearLeaf(LinearLeaf { constant, terms, fallback }) => stored::Node::LinearLeaf {
            constant: Real(constant),
            terms: terms.into_iter().map(|(feature, factor)| (feature, Real(factor))).collect(),
            fallback: Real(fallback),
        },
    }
}

fn restore_node(node: stored::Node) -> Node {
    match node {
        stored::Node::Numeric { feature, threshold, missing, zero_is_missing, left, right } => {
            let rule = Rule::Numeric { threshold: threshold.0, missing, zero_is_missing };
            Node::Split { feature, rule, left, right }
        }
        stored::Node::Categorical { feature, codes, missing, unknown, left, right } => {
            let rule = Rule::Categorical { codes, missing, unknown };
            Node::Split { feature, rule, left, right }
        }
        stored::Node::Leaf(value) => Node::Leaf(value.0),
        stored::Node::VectorLeaf(values) => Node::VectorLeaf(floats(values)),
        stored::Node::LinearLeaf { constant, terms, fallback } => Node::LinearLeaf(LinearLeaf {
            constant: constant.0,
            terms: terms.into_iter().map(|(feature, factor)| (feature, factor.0)).collect(),
            fallback: fallback.0,
        }),
    }
}

fn store_statistics(tree: &Tree) -> stored::Statistics {
    let Statistics { gains, weights, covers, rows } = tree.statistics();
    let of_splits = gains.iter().enumerate().filter(|&(node, _)| tree.is_split(node));
    stored::Statistics {
        gains: of_splits.map(|(_, &gain)| Real(gain)).collect(),
        weights: reals(weights),
        covers: reals(covers),
        rows: rows.clone(),
    }
}

fn restore_statistics(
    stored: stored::Statistics,
    nodes: &[Node],
) -> Result<Statistics, ModelError> {
    let splits = (0..nodes.len()).filter(|&node| matches!(nodes[node], Node::Split { .. }));
    let mut gains = Vec::new();
    if !stored.gains.is_empty() {
        if stored.gains.len() != splits.clone().count() {
            return Err(ModelError::Statistics { name: "gains" });
        }
        gains.resize(nodes.len(), 0.0);
        splits.zip(stored.gains).for_each(|(node, gain)| gains[node] = gain.0);
    }
    let (weights, covers) = (floats(stored.weights), floats(stored.covers));
    Ok(Statistics { gains, weights, covers, rows: stored.rows })
}

pub(super) fn reals(values: &[f64]) -> Vec<Real> {
    values.iter().copied().map(Real).collect()
}

pub(super) fn floats(values: Vec<Real>) -> Vec<f64> {
    values.into_iter().map(|value| value.0).collect()
}
