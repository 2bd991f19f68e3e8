//! The ensemble. Every way to make or change one checks its input, so scoring cannot fail on it.

mod arithmetic;
mod average;
mod cache;
mod calendar;
mod calibration;
mod check;
mod columns;
mod derived;
mod drift;
mod error;
mod fallback;
mod flat;
mod gate;
mod importance;
mod monotonicity;
mod node;
mod packed;
mod reshape;
mod seen;
mod survival;
mod text;
mod tokens;
mod transform;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ghist::{Categories, Distribution, Kind, PerFeature, Schema};

pub use self::tree::Tree;
pub use arithmetic::{Arithmetic, Operation};
use cache::Cache;
pub use calendar::{Calendar, CalendarPart};
pub use calibration::Calibration;
pub use columns::{Roles, Target};
pub use derived::{Derivation, Derived, Lookup};
pub use drift::{ColumnDrift, GrossChange};
pub use error::ModelError;
pub use fallback::NewValues;
pub(crate) use flat::Flat;
pub use gate::Gate;
pub use importance::Importance;
pub use monotonicity::Monotonicity;
pub use node::{LinearLeaf, Node, Rule, Side, Statistics};
pub(crate) use packed::{PackedNode, known_code};
use seen::SeenValues;
pub use survival::Baseline;
use tokens::TokenRanges;
pub use transform::Transform;

/// A boosted ensemble, with all that is needed to apply it to a table.
///
/// A row's *margin* for an output is that output's intercept plus the row's offset, and then each
/// tree's leaf in order. The [`Transform`] turns margins into predictions.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    schema: Schema,
    /// The schema's, which takes a pass over its fields to find.
    pub(crate) width: usize,
    tokens: TokenRanges,
    derived: Vec<Derived>,
    target: Target,
    roles: Roles,
    objective: String,
    intercepts: Vec<f64>,
    transform: Transform,
    trees: Vec<Tree>,
    /// The number of trees before each round, and then the number of all.
    pub(crate) round_starts: Vec<usize>,
    default_rounds: Option<usize>,
    parameters: Vec<(String, String)>,
    metadata: BTreeMap<String, String>,
    /// Dropped whenever the rounds in use change.
    calibration: Option<Calibration>,
    seen: Option<Arc<SeenValues>>,
    /// By rising feature.
    distributions: Arc<[(usize, Distribution)]>,
    survival: Option<metrics::Survival>,
    /// Dropped with the calibration.
    baseline: Option<Baseline>,
    /// Each feature's codes in the order of their values, if they have values.
    pub(crate) codes_by_value: PerFeature<Box<[u32]>>,
    /// Emptied whenever the trees change.
    pub(crate) cache: Cache,
    pub(crate) flat: Arc<Flat>,
}

/// Building a model. A call that fails leaves it as it was.
impl Model {
    /// A model without trees, with one output per intercept.
    ///
    /// # Errors
    /// If a feature's name, a category or a token is repeated, there is no intercept, or an intercept or the
    /// sigmoid's factor is out of range.
    pub fn new(
        schema: Schema,
        objective: impl Into<String>,
        intercepts: Vec<f64>,
        transform: Transform,
    ) -> Result<Self, ModelError> {
        check::schema(&schema)?;
        if intercepts.is_empty() || !intercepts.iter().all(|intercept| intercept.is_finite()) {
            return Err(ModelError::Intercepts);
        }
        if matches!(transform, Transform::Sigmoid { factor } if !(factor.is_finite() && factor > 0.0))
        {
            return Err(ModelError::SigmoidFactor);
        }
        if transform.has_sd() && intercepts.len() != 2 {
            return Err(ModelError::MeanAndSd { outputs: intercepts.len() });
        }
        let sorted = schema.fields.described().iter().map(|field| sort_codes(&field.kind));
        Ok(Self {
            codes_by_value: PerFeature::new(
                schema.fields.len(),
                Box::default(),
                sorted.enumerate(),
            ),
            cache: Cache::default(),
            flat: Arc::new(Flat::new(&schema)),
            width: schema.width(),
            tokens: TokenRanges::new(&schema),
            schema,
            derived: Vec::new(),
            target: Target::default(),
            roles: Roles::default(),
            objective: objective.into(),
            intercepts,
            transform,
            trees: Vec::new(),
            round_starts: vec![0],
            default_rounds: None,
            parameters: Vec::new(),
            metadata: BTreeMap::new(),
            calibration: None,
            seen: None,
            distributions: Arc::default(),
            survival: None,
            baseline: None,
        })
    }

    /// Appends a derived feature, and returns the number by which trees refer to it.
    ///
    /// # Errors
    /// If an input is not a feature of the schema of the right kind, or a key holds a code that it lacks.
    pub fn push_derived(&mut self, feature: Derived) -> Result<u32, ModelError> {
        check::derived(&feature, self)?;
        self.derived.push(feature);
        Ok((self.width + self.derived.len() - 1) as u32)
    }

    /// Appends a round of any number of trees. It clears the default number of rounds, which would
    /// hide them.
    ///
    /// # Errors
    /// If a tree uses an output, a feature or a category that the model does not have.
    pub fn push_round(&mut self, trees: Vec<Tree>) -> Result<(), ModelError> {
        for (number, tree) in (self.trees.len()..).zip(&trees) {
            check::tree(tree, self).map_err(|error| error.in_tree(number))?;
        }
        self.trees.extend(trees);
        self.trees_changed();
        self.round_starts.push(self.trees.len());
        self.default_rounds = None;
        Ok(())
    }

    /// Drops every round after the first `rounds`.
    pub fn truncate(&mut self, rounds: usize) {
        if rounds < self.rounds() {
            self.trees.truncate(self.round_starts[rounds]);
            self.round_starts.truncate(rounds + 1);
            self.trees_changed();
            self.default_rounds = self.default_rounds.filter(|&default| default <= rounds);
        }
    }

    /// Sets how many rounds are used unless a caller says otherwise, as after early stopping.
    ///
    /// # Errors
    /// If the model has fewer.
    pub fn set_default_rounds(&mut self, rounds: Option<usize>) -> Result<(), ModelError> {
        if let Some(rounds) = rounds.filter(|&rounds| rounds > self.rounds()) {
            return Err(ModelError::DefaultRounds { rounds, available: self.rounds() });
        }
        if rounds.unwrap_or(self.rounds()) != self.rounds_in_use() {
            (self.calibration, self.baseline) = (None, None);
        }
        self.default_rounds = rounds;
        Ok(())
    }

    /// Records what the model predicts.
    ///
    /// # Errors
    /// If a class is repeated, or the classes do not fit the outputs: there is one output per class,
    /// or with up to two classes one per column.
    pub fn set_target(&mut self, target: Target) -> Result<(), ModelError> {
        check::target(&target, self.outputs())?;
        self.target = target;
        Ok(())
    }

    /// Records the columns that had a special job.
    pub fn set_roles(&mut self, mut roles: Roles) {
        roles.needs_offset |= roles.offset.is_some() || roles.exposure.is_some();
        self.roles = roles;
    }

    /// Records the resolved parameters, as names with text.
    pub fn set_parameters(&mut self, parameters: Vec<(String, String)>) {
        self.parameters = parameters;
    }

    /// Records one more of those, or changes its text.
    pub fn set_parameter(&mut self, name: &str, text: String) {
        match self.parameters.iter_mut().find(|pair| pair.0 == name) {
            Some(pair) => pair.1 = text,
            None => self.parameters.push((name.into(), text)),
        }
    }

    /// Records how far labels lie from the predictions of the default rounds. Changing those drops it.
    pub fn set_calibration(&mut self, calibration: Option<Calibration>) {
        self.calibration = calibration.map(|it| it.for_transform(self.transform));
    }

    /// The user's own notes, to change.
    pub fn metadata_mut(&mut self) -> &mut BTreeMap<String, String> {
        &mut self.metadata
    }
}

/// Reading a model.
impl Model {
    /// The features that callers supply.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The features that the model computes itself, which are numbered after the schema's and its tokens.
    pub fn derived(&self) -> &[Derived] {
        &self.derived
    }

    /// What the model predicts.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The labels of the classes in order, if the model is a classifier that knows them. A boolean
    /// target has `false` and `true`.
    pub fn classes(&self) -> Option<Categories> {
        use Transform::{Argmax, Sigmoid, Softmax, Step};
        match &self.target.kind {
            _ if !matches!(self.transform, Sigmoid { .. } | Softmax | Argmax | Step) => None,
            Kind::Boolean => Some(Categories::Text(vec!["false".into(), "true".into()])),
            kind => kind.categories().cloned(),
        }
    }

    /// The columns that had a special job.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// The name of the loss that training minimised. Scoring does not depend on it.
    pub fn objective(&self) -> &str {
        &self.objective
    }

    /// The number of margins per row.
    pub fn outputs(&self) -> usize {
        self.intercepts.len()
    }

    /// Each output's margin before any offset or tree.
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// The function from margins to predictions.
    pub fn transform(&self) -> Transform {
        self.transform
    }

    /// The number of rounds that the model holds.
    pub fn rounds(&self) -> usize {
        self.round_starts.len() - 1
    }

    /// The number of rounds to use unless a caller says otherwise. `None` means all.
    pub fn default_rounds(&self) -> Option<usize> {
        self.default_rounds
    }

    /// Every tree, round after round.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// The trees of each round.
    pub fn trees_by_round(&self) -> impl ExactSizeIterator<Item = &[Tree]> {
        (0..self.rounds()).map(|round| self.trees_of(round..round + 1))
    }

    /// The resolved parameters, as names with text.
    pub fn parameters(&self) -> &[(String, String)] {
        &self.parameters
    }

    /// The text of the parameter with this name, if the model records it.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|pair| pair.0 == name).map(|pair| pair.1.as_str())
    }

    /// The user's own notes.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// What turns predictions into intervals, if the model was calibrated.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref()
    }

    /// The same model, scored more slowly but without the memory that compiling its trees takes.
    #[must_use]
    pub fn uncompiled(&self) -> Self {
        Self { cache: Cache::new(true), ..self.clone() }
    }

    pub(crate) fn rounds_in_use(&self) -> usize {
        self.default_rounds.unwrap_or(self.rounds())
    }

    pub(crate) fn trees_of(&self, rounds: Range<usize>) -> &[Tree] {
        &self.trees[self.round_starts[rounds.start]..self.round_starts[rounds.end]]
    }

    /// The trees of the default rounds, without those that add only to an `sd`.
    fn trees_but_of_sd(&self) -> impl Iterator<Item = &Tree> {
        let trees = self.trees_of(0..self.rounds_in_use()).iter();
        trees.filter(|tree| !self.transform.is_sd(tree.outputs().start))
    }

    /// The same trees, with these tables in place of the last derived features'.
    #[cfg(feature = "train")]
    pub(crate) fn with_last_derived(&self, tables: Vec<Derived>) -> Self {
        let mut model = Self { cache: Cache::new(self.cache.is_off), ..self.clone() };
        model.derived.splice(self.derived.len() - tables.len().., tables);
        model
    }

    fn trees_changed(&mut self) {
        (self.cache, self.calibration, self.baseline) = (Cache::default(), None, None);
        Arc::make_mut(&mut self.flat).follow(&self.trees);
    }

    /// The derived feature with this number, unless it is one of the schema's.
    pub fn as_derived(&self, feature: u32) -> Option<&Derived> {
        self.derived.get((feature as usize).checked_sub(self.width)?)
    }

    /// The features of the schema behind a feature: itself, unless it is derived or a token.
    pub(crate) fn sources<'a>(&'a self, feature: &'a u32) -> &'a [u32] {
        let own = self.tokens.find(*feature).map_or(feature, |(field, _)| field);
        self.as_derived(*feature).map_or(std::slice::from_ref(own), Derived::inputs)
    }

    /// The same, each with its share of the feature's credit.
    pub(crate) fn source_shares<'a>(
        &'a self,
        feature: &'a u32,
    ) -> impl Iterator<Item = (u32, f64)> {
        let sources = self.sources(feature);
        let shares =
            self.as_derived(*feature).and_then(Derived::as_arithmetic).map(Arithmetic::shares);
        let share = move |place: usize| shares.map_or(1.0 / sources.len() as f64, |all| all[place]);
        sources.iter().enumerate().map(move |(place, &source)| (source, share(place)))
    }

    #[inline]
    pub(crate) fn categories(&self, feature: u32) -> Option<&Categories> {
        self.schema.categories(feature as usize)
    }

    /// The name of a feature of the schema, a token or a derived feature.
    ///
    /// # Panics
    /// If there is none with this number.
    pub fn feature_name(&self, feature: u32) -> Cow<'_, str> {
        let name = |field: usize| self.schema.fields[field].name.as_str();
        match (self.as_derived(feature), self.as_token(feature)) {
            (Some(derived), _) => derived.name().into(),
            (_, Some((field, token))) => format!("has({}, {token})", name(field)).into(),
            _ => name(feature as usize).into(),
        }
    }
}

fn sort_codes(kind: &Kind) -> Box<[u32]> {
    fn by_value<T: Ord>(values: &[T]) -> Box<[u32]> {
        let mut codes: Box<[u32]> = (0..values.len() as u32).collect();
        codes.sort_unstable_by_key(|&code| &values[code as usize]);
        codes
    }
    match kind.categories() {
        Some(Categories::Text(values)) => by_value(values),
        Some(Categories::Integer(values)) => by_value(values),
        _ => Box::default(),
    }
}
