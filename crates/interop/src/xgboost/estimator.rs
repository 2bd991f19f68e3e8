//! The settings that XGBoost's scikit-learn classes saved with a model, and restored, before 2.0.

use ghist::Categories;
use serde_json::Value;

use super::document::Learner;
use crate::import::ImportProblem;
use crate::json;

pub(super) struct Estimator(Value);

impl Estimator {
    pub fn of(learner: &Learner) -> Result<Self, ImportProblem> {
        let text = learner.attributes.0.get("scikit_learn").map_or("null", String::as_str);
        let settings = serde_json::from_str(&json::quote_non_finite(text));
        settings.map(Self).map_err(|error| ImportProblem::Invalid(format!("scikit_learn: {error}")))
    }

    pub fn count(&self, key: &str) -> Option<usize> {
        self.0[key].as_u64()?.try_into().ok()
    }

    /// The number that stands for a missing value, beside NaN.
    pub fn missing(&self) -> Result<Option<i64>, ImportProblem> {
        let missing = &self.0["missing"];
        match missing.as_f64() {
            None if missing.is_null() || missing == "NaN" => Ok(None),
            Some(value) if value as i64 as f64 == value => Ok(Some(value as i64)),
            _ => Err(ImportProblem::Unsupported(format!(
                "it takes {missing} for missing, which is no whole number; save its Booster \
                 instead, and give NaN for such values"
            ))),
        }
    }

    /// The labels of the classes, unless they are just numbered from 0.
    pub fn classes(&self) -> Option<Categories> {
        let labels = self.0["classes_"].as_array()?;
        if let Some(texts) = labels.iter().map(|label| label.as_str().map(Into::into)).collect() {
            return Some(Categories::Text(texts));
        }
        let whole = |label: &Value| label.as_f64().filter(|x| x.fract() == 0.0).map(|x| x as i64);
        let integers: Vec<_> =
            labels.iter().map(|l| l.as_i64().or(whole(l))).collect::<Option<_>>()?;
        (!integers.iter().copied().eq(0..labels.len() as i64))
            .then_some(Categories::Integer(integers))
    }
}
