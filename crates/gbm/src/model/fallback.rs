//! Puts the trees of a second model behind a split on whether a value is new.

use std::sync::Arc;

use super::{Derived, Flat, Model, ModelError, Node, Rule, Side, Statistics, Tree};

/// The factor on the covers and gains of a fallback. No training row reaches it, so it must not count
/// in importance, or in the SHAP values of other rows. Its own branches keep their proportions.
const UNREACHED: f64 = 1.0 / (1u64 << 30) as f64;

/// The values of a feature that are new.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum NewValues {
    /// Numbers or times above this one.
    Above(f64),
    /// Unknown categories.
    Unknown,
    /// Unknown categories and missing values.
    UnknownOrMissing,
}

impl Model {
    /// Gives rows with `new` values in `feature` the mean of the `fallbacks`, in place of the trees so far.
    /// Each tree starts with a split on that, so this stays an ordinary model with as many rounds.
    ///
    /// # Errors
    /// If a fallback has other features, outputs or trees in a round, or all together have more
    /// rounds; if a tree lacks statistics, or a leaf is linear; or if the feature cannot have such values.
    pub fn add_fallbacks(
        &mut self,
        feature: u32,
        new: NewValues,
        fallbacks: &[Self],
    ) -> Result<(), ModelError> {
        if !self.can_take(fallbacks) {
            return Err(ModelError::Fallback);
        }
        let gate = self.gate(feature, new)?;
        let mut numbers = Vec::new();
        for fallback in fallbacks {
            let own = (0..self.width as u32).map(Ok);
            let derived = fallback.derived.iter().map(|it| self.share_derived(it.clone()));
            numbers.push(own.chain(derived).collect::<Result<Vec<_>, _>>()?);
        }

        let (share, intercepts) = (1.0 / fallbacks.len() as f64, self.intercepts.clone());
        let mut branches = fallbacks.iter().zip(&numbers).flat_map(|(fallback, features)| {
            // The first tree of each output makes up for any other intercept.
            let mut shifts: Vec<_> =
                fallback.intercepts.iter().zip(&intercepts).map(|(a, b)| a - b).collect();
            fallback.trees.iter().map(move |tree| Branch {
                tree,
                features,
                share,
                shifts: shifts[tree.outputs()].iter_mut().map(std::mem::take).collect(),
            })
        });
        self.flat = Arc::new(Flat::new(&self.schema));
        let join_next = |tree: &mut Tree| join(gate, tree, branches.next()).map(|it| *tree = it);
        let joined = self.trees.iter_mut().try_for_each(join_next);
        self.trees_changed();
        joined
    }

    fn can_take(&self, fallbacks: &[Self]) -> bool {
        let theirs = || fallbacks.iter().flat_map(|fallback| &fallback.trees);
        let is_simple = |tree: &Tree| tree.linear.is_empty() && !tree.statistics().rows.is_empty();
        fallbacks.iter().all(|it| it.schema == self.schema && it.outputs() == self.outputs())
            && (1..=self.trees.len()).contains(&theirs().count())
            && self.trees.iter().zip(theirs()).all(|(a, b)| a.outputs() == b.outputs())
            && self.trees.iter().chain(theirs()).all(is_simple)
    }

    /// A feature, and a threshold that only new values exceed.
    fn gate(&mut self, feature: u32, new: NewValues) -> Result<(u32, f64), ModelError> {
        let (known, field) = match (new, self.categories(feature)) {
            (NewValues::Above(threshold), None) => return Ok((feature, threshold)),
            (NewValues::Above(_), Some(_)) | (_, None) => return Err(ModelError::Fallback),
            (_, Some(known)) => (0..known.len() as u32, &self.schema.fields[feature as usize]),
        };
        let missing = (new == NewValues::Unknown).then_some(Derived::MISSING);
        let entries = known.chain(missing).map(|code| (vec![code], 0.0));
        let is_new = Derived::new(format!("is_new({})", field.name), vec![feature], entries, 1.0)?;
        let is_new = if missing.is_some() { is_new.telling_unknown() } else { is_new };
        Ok((self.share_derived(is_new)?, 0.5))
    }

    /// The number of a derived feature, which is added unless the model has it.
    pub(super) fn share_derived(&mut self, feature: Derived) -> Result<u32, ModelError> {
        match self.derived.iter().position(|own| *own == feature) {
            Some(place) => Ok((self.width + place) as u32),
            None => self.push_derived(feature),
        }
    }
}

/// A fallback's tree, with the numbers of its features in the joined model. Its values get the `shifts`
/// of their outputs, and then the factor `share`.
struct Branch<'a> {
    tree: &'a Tree,
    features: &'a [u32],
    share: f64,
    shifts: Vec<f64>,
}

/// The gate, with the `known` tree on its left and the `new` one, or else a leaf of 0, on its right.
fn join(
    (feature, threshold): (u32, f64),
    known: &Tree,
    new: Option<Branch<'_>>,
) -> Result<Tree, ModelError> {
    let (own, rule) = (known.statistics(), Rule::at_most(threshold, Side::Left));
    let gate = Node::Split { feature, rule, left: 1, right: 1 + known.nodes().len() as u32 };
    let mut joined = Joined::default();
    joined.append([gate].into_iter(), &root_of(own), 1.0);
    joined.append(known.nodes(), own, 1.0);
    match new {
        Some(Branch { tree, features, share, shifts }) => {
            let adapt = |(value, shift): (f64, &f64)| (value + shift) * share;
            let adapted = |node| match node {
                Node::Split { feature, rule, left, right } => {
                    Node::Split { feature: features[feature as usize], rule, left, right }
                }
                Node::Leaf(value) => Node::Leaf(adapt((value, &shifts[0]))),
                Node::VectorLeaf(values) => {
                    Node::VectorLeaf(values.into_iter().zip(&shifts).map(adapt).collect())
                }
                other => other,
            };
            let mut statistics = tree.statistics().clone();
            statistics.weights.iter_mut().for_each(|weight| *weight = adapt((*weight, &shifts[0])));
            joined.append(tree.nodes().map(adapted), &statistics, UNREACHED);
        }
        None => {
            let (mut nothing, zeros) = (root_of(own), vec![0.0; known.outputs().len()]);
            nothing.weights.fill(0.0);
            joined.append([Node::VectorLeaf(zeros)].into_iter(), &nothing, UNREACHED);
        }
    }
    Tree::with_statistics(known.outputs().start as u32, &joined.nodes, &joined.statistics)
}

fn root_of(tree: &Statistics) -> Statistics {
    let first = |values: &[f64]| values.iter().copied().take(1).collect();
    let rows = tree.rows.iter().copied().take(1).collect();
    Statistics {
        gains: Vec::new(),
        weights: first(&tree.weights),
        covers: first(&tree.covers),
        rows,
    }
}

#[derive(Default)]
struct Joined {
    nodes: Vec<Node>,
    statistics: Statistics,
}

impl Joined {
    /// Adds the nodes of a tree, with a `factor` on their covers and gains.
    fn append(&mut self, nodes: impl Iterator<Item = Node>, statistics: &Statistics, factor: f64) {
        let first = self.nodes.len() as u32;
        for node in nodes {
            self.nodes.push(match node {
                Node::Split { feature, rule, left, right } => {
                    Node::Split { feature, rule, left: first + left, right: first + right }
                }
                leaf => leaf,
            });
        }
        let Statistics { gains, weights, covers, rows } = &mut self.statistics;
        gains.extend(statistics.gains.iter().map(|gain| gain * factor));
        gains.resize(self.nodes.len(), 0.0);
        weights.extend(&statistics.weights);
        covers.extend(statistics.covers.iter().map(|cover| cover * factor));
        rows.extend(&statistics.rows);
    }
}
