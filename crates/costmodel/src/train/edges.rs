//! The thresholds that new trees may use, so that with the base's they fit oneDNN's format.

use gbm::{Model, Node, Rule, Side, Tree};
use interop::onednn::{MAX_EDGES, edge_for};

use crate::Error;
use crate::model::FEATURES;

/// For each feature, ascending float32 values.
pub(super) struct Edges(Vec<Vec<f32>>);

impl Edges {
    /// The base's thresholds and, as far as there is room, evenly spaced ones among the values.
    pub fn new(base: Option<&Model>, rows: &[f64]) -> Self {
        let mut edges = vec![Vec::new(); FEATURES];
        for node in base.into_iter().flat_map(Model::trees).flat_map(Tree::nodes) {
            if let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = node {
                edges[feature as usize].push(edge_for(threshold));
            }
        }
        for (feature, edges) in edges.iter_mut().enumerate() {
            make_ascending(edges);
            let values = rows.chunks(FEATURES).map(|row| row[feature] as f32);
            let mut fresh: Vec<_> = values.filter(|value| !contains(edges, value)).collect();
            make_ascending(&mut fresh);
            let room = MAX_EDGES.saturating_sub(edges.len()).min(fresh.len());
            edges.extend((0..room).map(|i| fresh[(2 * i + 1) * fresh.len() / (2 * room)]));
            make_ascending(edges);
        }
        Self(edges)
    }

    /// The number of each value's bucket: that of the first edge which is not below it.
    pub fn buckets(&self, rows: &[f64]) -> Vec<f64> {
        let bucket = |(&value, edges): (&f64, &Vec<f32>)| {
            edges.partition_point(|&edge| f64::from(edge) < value) as f64
        };
        rows.iter().zip(self.0.iter().cycle()).map(bucket).collect()
    }

    /// A tree that was grown on buckets, as one that reads values.
    pub fn unbucket(&self, tree: &Tree) -> Result<Tree, Error> {
        let mut nodes: Vec<_> = tree.nodes().collect();
        for node in &mut nodes {
            if let Node::Split { feature, rule, .. } = node
                && let Rule::Numeric { threshold, .. } = *rule
            {
                let edge = self.0[*feature as usize].get(threshold as usize);
                *rule = Rule::at_most(edge.map_or(f64::INFINITY, |&e| e.into()), Side::Right);
            }
        }
        Ok(Tree::with_statistics(0, &nodes, tree.statistics())?)
    }
}

fn make_ascending(values: &mut Vec<f32>) {
    values.sort_unstable_by(f32::total_cmp);
    values.dedup();
}

fn contains(ascending: &[f32], value: &f32) -> bool {
    ascending.binary_search_by(|edge| edge.total_cmp(value)).is_ok()
}
