//! A tree that stands alone: its splits speak of raw values, and it carries its schema.

mod fit;
mod rule;

use ghist::{Cuts, Features, Schema};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use fit::FitOptions;
pub use rule::{Condition, ValueRule};

use crate::{Error, Node, NodeId, Split, Tree};

/// Rows per task: some tens of microseconds of work.
const TASK_ROWS: usize = 1 << 10;

/// A fitted tree that is applied to raw values. The [crate's page](crate) has an example.
///
/// NaN is missing. A category is given by its code, and an unknown code goes the way of missing values.
///
/// Any serde format saves it, for use with the same release. Loading checks the whole tree, so one that
/// loads can be applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedTree")]
pub struct DecisionTree {
    schema: Schema,
    nodes: Vec<Node<ValueRule>>,
}

#[derive(Deserialize)]
#[serde(rename = "DecisionTree")]
struct UncheckedTree {
    schema: Schema,
    nodes: Vec<Node<ValueRule>>,
}

impl TryFrom<UncheckedTree> for DecisionTree {
    type Error = Error;

    /// In breadth-first order the splits hand out the numbers after the root, each to a later node. So
    /// every walk ends, and every node has one parent.
    fn try_from(tree: UncheckedTree) -> Result<Self, Error> {
        let UncheckedTree { schema, nodes } = tree;
        let mut next_child = 1;
        for (node, Node { split, weight, .. }) in nodes.iter().enumerate() {
            let invalid = |problem| Error::Node { node, problem };
            if node >= next_child {
                return Err(invalid("is no node's child"));
            }
            if !weight.is_finite() {
                return Err(invalid("has a weight that is not finite"));
            }
            let Some(split) = split else { continue };
            if split.left.index() != next_child {
                return Err(invalid("has children out of breadth-first order"));
            }
            split.rule.check(&schema).map_err(invalid)?;
            next_child += 2;
        }
        if nodes.len() < next_child {
            return Err(Error::Node { node: nodes.len(), problem: "is missing" });
        }
        Ok(Self { schema, nodes })
    }
}

impl DecisionTree {
    /// The tree that a [`Grower`](crate::Grower) grew on rows of this schema, binned with these cuts.
    ///
    /// # Errors
    /// If a split does not suit the cuts or the schema, or a weight is not finite.
    pub fn new(tree: &Tree, schema: &Schema, cuts: &Cuts) -> Result<Self, Error> {
        check_width(cuts.features().len(), schema)?;
        let mut nodes = Vec::with_capacity(tree.nodes().len());
        for (node, Node { split, weight, cover, rows }) in tree.nodes().iter().enumerate() {
            let on_values = |split: &Split| match ValueRule::new(&split.rule, cuts) {
                Some(rule) => Ok(Split { rule, left: split.left, gain: split.gain }),
                None => Err(Error::Node { node, problem: "splits at a bin that the cuts lack" }),
            };
            let split = split.as_ref().map(on_values).transpose()?;
            nodes.push(Node { split, weight: *weight, cover: *cover, rows: *rows });
        }
        UncheckedTree { schema: schema.clone(), nodes }.try_into()
    }

    /// The features that it was fitted to.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The nodes in breadth-first order, indexed by [`NodeId`]. A leaf's weight is its prediction.
    pub fn nodes(&self) -> &[Node<ValueRule>] {
        &self.nodes
    }

    /// The prediction for one row, which has a value for each feature.
    ///
    /// # Errors
    /// If the row is not as wide as the schema.
    pub fn predict_row(&self, row: &[f64]) -> Result<f64, Error> {
        check_width(row.len(), &self.schema)?;
        Ok(self.nodes[self.leaf(|feature| row[feature]).index()].weight)
    }

    /// The prediction for each row.
    ///
    /// # Errors
    /// As [`DecisionTree::leaves`].
    pub fn predict(&self, features: &Features<'_>) -> Result<Vec<f64>, Error> {
        let leaves = self.leaves(features)?;
        Ok(leaves.into_iter().map(|leaf| self.nodes[leaf.index()].weight).collect())
    }

    /// The leaf that each row ends in. It works in the current rayon pool.
    ///
    /// # Errors
    /// If the rows are not as wide as the schema.
    pub fn leaves(&self, features: &Features<'_>) -> Result<Vec<NodeId>, Error> {
        check_width(features.width(), &self.schema)?;
        let absent = self.schema.absent.value();
        let leaf = |row| self.leaf(|feature| features.get(row, feature).unwrap_or(absent));
        Ok((0..features.rows()).into_par_iter().with_min_len(TASK_ROWS).map(leaf).collect())
    }

    fn leaf(&self, value_of: impl Fn(usize) -> f64) -> NodeId {
        let mut node = NodeId::ROOT;
        while let Some(Split { rule, left, .. }) = &self.nodes[node.index()].split {
            let kind = &self.schema.fields[rule.feature].kind;
            node = left.pair()[usize::from(!rule.goes_left(value_of(rule.feature), kind))];
        }
        node
    }
}

fn check_width(found: usize, schema: &Schema) -> Result<(), Error> {
    let expected = schema.fields.len();
    if found == expected { Ok(()) } else { Err(Error::Width { found, expected }) }
}
