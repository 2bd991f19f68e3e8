//! Puts the trees of a second model behind a split on whether a value is new.

use super::{Derived, Model, ModelError, Node, Rule, Side, Statistics, Tree};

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
    /// This model, except that rows with `new` values in `feature` get the trees of `fallback`. Each
    /// tree starts with a split on that, so the result is an ordinary model with as many rounds.
    ///
    /// # Errors
    /// If `fallback` has other features or intercepts, more rounds, or other trees in a round; if a
    /// leaf is not a single number; or if the feature cannot have such values.
    pub fn with_fallback(
        &self,
        feature: u32,
        new: NewValues,
        fallback: &Self,
    ) -> Result<Self, ModelError> {
        let alike = (&self.schema, &self.intercepts) == (&fallback.schema, &fallback.intercepts)
            && self.round_starts.starts_with(&fallback.round_starts)
            && self.trees.iter().zip(&fallback.trees).all(|(a, b)| a.outputs() == b.outputs());
        if !alike {
            return Err(ModelError::Fallback);
        }
        let mut model = self.clone();
        model.truncate(0);
        let gate = model.gate(feature, new)?;
        let mut features: Vec<u32> = (0..self.schema.fields.len() as u32).collect();
        for derived in &fallback.derived {
            features.push(model.share_derived(derived.clone())?);
        }

        let mut others = fallback.trees.iter();
        for trees in self.trees_by_round() {
            let joined = trees.iter().map(|tree| join(gate, tree, others.next(), &features));
            model.push_round(joined.collect::<Result<_, _>>()?)?;
        }
        Ok(model)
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
    fn share_derived(&mut self, feature: Derived) -> Result<u32, ModelError> {
        match self.derived.iter().position(|own| *own == feature) {
            Some(place) => Ok((self.schema.fields.len() + place) as u32),
            None => self.push_derived(feature),
        }
    }
}

/// The gate, with `known` on its left and `new`, whose `features` get other numbers, on its right.
fn join(
    (feature, threshold): (u32, f64),
    known: &Tree,
    new: Option<&Tree>,
    features: &[u32],
) -> Result<Tree, ModelError> {
    let (own, output) = (known.statistics(), known.outputs().start as u32);
    let rule = Rule::at_most(threshold, Side::Left);
    let gate = Node::Split { feature, rule, left: 1, right: 1 + known.nodes().len() as u32 };
    let mut joined = Joined::default();
    joined.append([gate].into_iter(), &root_of(own), 1.0, None)?;
    joined.append(known.nodes(), own, 1.0, None)?;
    match new {
        Some(tree) => joined.append(tree.nodes(), tree.statistics(), UNREACHED, Some(features))?,
        None => {
            let nothing = Statistics { weights: vec![0.0], ..root_of(own) };
            joined.append([Node::Leaf(0.0)].into_iter(), &nothing, UNREACHED, None)?;
        }
    }
    Tree::with_statistics(output, &joined.nodes, &joined.statistics)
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
    fn append(
        &mut self,
        nodes: impl Iterator<Item = Node>,
        statistics: &Statistics,
        factor: f64,
        features: Option<&[u32]>,
    ) -> Result<(), ModelError> {
        let first = self.nodes.len() as u32;
        for node in nodes {
            self.nodes.push(match node {
                Node::Split { feature, rule, left, right } => {
                    let feature = features.map_or(feature, |numbers| numbers[feature as usize]);
                    Node::Split { feature, rule, left: first + left, right: first + right }
                }
                Node::Leaf(_) => node,
                _ => return Err(ModelError::Fallback),
            });
        }
        let Statistics { gains, weights, covers, rows } = &mut self.statistics;
        gains.extend(statistics.gains.iter().map(|gain| gain * factor));
        gains.resize(self.nodes.len(), 0.0);
        weights.extend(&statistics.weights);
        covers.extend(statistics.covers.iter().map(|cover| cover * factor));
        rows.extend(&statistics.rows);
        Ok(())
    }
}
