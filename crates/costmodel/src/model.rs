//! One model, and what it knows.

use std::collections::BTreeSet;

use gbm::{Model, PredictOptions, Transform};
use ghist::{Features, Field, Kind, Schema};
use hwmodel::conv::{Analysis, FEATURE_NAMES, Kernel, ModelKind};
use interop::onednn::Ensemble;

use crate::Error;
use crate::error::ensure;

pub(crate) const FEATURES: usize = FEATURE_NAMES.len();
/// The key in a model's metadata that lists the [`subjects`] of its training rows.
pub(crate) const TRAINED_ON: &str = "costmodel.trained_on";

/// A model from the 19 features of a kernel to the fraction of the peak that it reaches.
#[derive(Clone, Debug, PartialEq)]
pub struct CostModel {
    model: Model,
    /// The [`subjects`] that it was trained on, if that is known.
    pub(crate) known: Option<BTreeSet<String>>,
}

impl CostModel {
    /// Checks that the model has one plain output, and reads [`FEATURE_NAMES`] in order: by those
    /// names, with or without `x_` in front, or unnamed.
    pub fn new(model: Model) -> Result<Self, Error> {
        let fields = &model.schema().fields;
        let name = |field: &Field| field.name.trim_start_matches("x_").to_owned();
        let named = fields.iter().map(name).eq(FEATURE_NAMES);
        ensure(
            (named || *fields == Schema::numeric(FEATURES).fields)
                && fields.iter().all(|field| field.kind.categories().is_none()),
            format_args!(
                "a cost model reads these {FEATURES} numbers: {}",
                FEATURE_NAMES.join(" ")
            ),
        )?;
        ensure(
            model.outputs() == 1
                && model.transform() == Transform::Identity
                && !model.roles().needs_offset,
            "a cost model has one output, without a transform or an offset",
        )?;
        let known = model.metadata().get(TRAINED_ON);
        let known = known.map(|list| list.split(' ').map(String::from).collect());
        Ok(Self { model, known })
    }

    /// Takes a model that does not say what it knows to be oneDNN's of this kind. Those never split
    /// between 32 and 64 bits.
    pub(crate) fn assume(mut self, kind: ModelKind) -> Self {
        let usual = || [kind.name(), "8-bit", "16-bit", "32-bit"].map(String::from).into();
        self.known.get_or_insert_with(usual);
        self
    }

    /// The trees, for saving or exporting.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The same trees over features with their [`FEATURE_NAMES`], which oneDNN's files do not keep.
    pub fn with_feature_names(&self) -> Result<Model, Error> {
        let (old, intercepts) = (&self.model, self.model.intercepts().to_vec());
        let mut named = Model::new(schema(), old.objective(), intercepts, Transform::Identity)?;
        old.trees_by_round().try_for_each(|round| named.push_round(round.to_vec()))?;
        named.set_default_rounds(old.default_rounds())?;
        Ok(named)
    }

    /// The C++ file that takes the place of oneDNN's own model of this kind.
    pub fn to_source(&self, kind: ModelKind) -> Result<String, Error> {
        Ok(Ensemble::from_model(&self.model).map_err(Error::invalid)?.to_source(kind.name()))
    }

    /// Each kernel's efficiency on its padded operations. It is not clamped.
    pub fn predict(&self, kernels: &[Analysis]) -> Result<Vec<f32>, Error> {
        let predictions = self.predict_rows(&rows(kernels))?;
        let predictions: Vec<_> = predictions.into_iter().map(|value| value as f32).collect();
        ensure(predictions.iter().all(|p| p.is_finite()), "the model's predictions overflow")?;
        Ok(predictions)
    }

    pub(crate) fn predict_rows(&self, rows: &[f64]) -> Result<Vec<f64>, Error> {
        self.model.predict(&features(rows)?, PredictOptions::default()).map_err(Error::invalid)
    }

    /// How this kernel is unlike those that the model was trained on.
    pub fn warnings(&self, kernel: &Kernel) -> Vec<String> {
        let Some(known) = &self.known else { return Vec::new() };
        let list = Vec::from_iter(known.iter().map(String::as_str)).join(", ");
        let unknown = subjects(kernel).into_iter().filter(|subject| !known.contains(subject));
        unknown.map(|new| format!("the model does not know {new} kernels, only {list}")).collect()
    }
}

/// The kind of a kernel and the width of its operands.
pub(crate) fn subjects(kernel: &Kernel) -> [String; 2] {
    let kind = ModelKind::new(kernel.hardware.family(), kernel.shape.is_depthwise());
    let bits = 8 * kernel.types.operand(kernel.shape.propagation()).bytes();
    [kind.to_string(), format!("{bits}-bit")]
}

pub(crate) fn schema() -> Schema {
    Schema::new(FEATURE_NAMES.map(|name| Field::new(name, Kind::Number)).into())
}

pub(crate) fn rows<'a>(kernels: impl IntoIterator<Item = &'a Analysis>) -> Vec<f64> {
    kernels.into_iter().flat_map(|kernel| kernel.features.map(f64::from)).collect()
}

pub(crate) fn features(rows: &[f64]) -> Result<Features<'_>, Error> {
    Features::row_major(rows, FEATURES).map_err(Error::invalid)
}
