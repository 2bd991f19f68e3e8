//! A model's trees as the rows of a table. The columns have LightGBM's names, whose `<=` is ours too.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tallyboost::Model;
use tallyboost::gbm::{Node, Rule, Side};

pub fn nodes<'py>(py: Python<'py>, model: &Model) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let mut rows = Vec::new();
    for (number, tree) in model.trees().iter().enumerate() {
        // A node's parent comes before it.
        let (statistics, mut above) = (tree.statistics(), vec![(None, 1); tree.nodes().len()]);
        for (at, node) in tree.nodes().enumerate() {
            let (row, (parent, depth)) = (PyDict::new(py), above[at]);
            row.set_item("tree_index", number)?;
            row.set_item("output", tree.outputs().start)?;
            row.set_item("node_index", at)?;
            row.set_item("node_depth", depth)?;
            row.set_item("parent_index", parent)?;
            row.set_item("weight", statistics.covers.get(at))?;
            row.set_item("count", statistics.rows.get(at))?;
            match node {
                Node::Split { feature, rule, left, right } => {
                    [left, right]
                        .into_iter()
                        .for_each(|it| above[it as usize] = (Some(at), depth + 1));
                    row.set_item("left_child", left)?;
                    row.set_item("right_child", right)?;
                    row.set_item("split_feature", model.feature_name(feature))?;
                    row.set_item("split_gain", statistics.gains.get(at))?;
                    describe_rule(&row, model, feature, rule)?;
                }
                Node::Leaf(value) => row.set_item("value", value)?,
                Node::VectorLeaf(values) => row.set_item("value", values)?,
                _ => {}
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

fn describe_rule(row: &Bound<'_, PyDict>, model: &Model, feature: u32, rule: Rule) -> PyResult<()> {
    let (decision, missing) = match rule {
        Rule::Numeric { threshold, missing, .. } => {
            row.set_item("threshold", threshold)?;
            ("<=", missing)
        }
        Rule::Categorical { codes, missing, .. } => {
            let label =
                |&code: &u32| model.schema().categories(feature as usize)?.label(code as usize);
            row.set_item("threshold", Vec::from_iter(codes.iter().filter_map(label)))?;
            ("in", missing)
        }
        _ => return Ok(()),
    };
    row.set_item("decision_type", decision)?;
    row.set_item("missing_direction", if missing == Side::Left { "left" } else { "right" })
}
