//! What the user asked for, kept apart from what a preset fills in.

use std::collections::BTreeMap;

use super::{GrowPolicy, ParamError, Parameter, Params, Preset, unknown};

/// A preset, and the parameters that the user set. The order of setting them does not matter.
///
/// ```
/// let mut settings = gbm::Settings::default();
/// settings.set("max_leaves", 31)?.set("learning_rate", "0.05")?;
/// let params = settings.resolve()?;
/// assert_eq!((params.grow_policy, params.max_depth), (gbm::GrowPolicy::Lossguide, 0));
/// # Ok::<(), gbm::ParamError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The source of every value that is not set.
    pub preset: Preset,
    chosen: BTreeMap<&'static str, String>,
}

impl Settings {
    /// This preset, with nothing set.
    pub fn new(preset: Preset) -> Self {
        Self { preset, chosen: BTreeMap::new() }
    }

    /// Sets a parameter of [`Params::TABLE`], or `preset`, to what `value` prints as.
    ///
    /// # Errors
    /// If the name is unknown or the value is not allowed.
    pub fn set(&mut self, name: &str, value: impl ToString) -> Result<&mut Self, ParamError> {
        if name == "preset" {
            self.preset = value.to_string().parse()?;
            return Ok(self);
        }
        let parameter = Parameter::named(name).map_err(|_| unknown(name, &["preset"]))?;
        let mut params = Params::default();
        parameter.set(&mut params, &value.to_string())?;
        self.chosen.insert(parameter.name, parameter.text(&params));
        Ok(self)
    }

    /// Whether the user set this parameter, if only to its default.
    pub fn is_set(&self, name: &str) -> bool {
        self.chosen.contains_key(name)
    }

    /// The preset's values under the user's.
    ///
    /// A limit on leaves makes growth loss-guided unless `grow_policy` is set, and such growth has no
    /// limit on depth unless `max_depth` is set. The `xgboost` preset implies neither, as XGBoost does not.
    ///
    /// # Errors
    /// As [`Params::validate`].
    pub fn resolve(&self) -> Result<Params, ParamError> {
        let mut params = self.preset.params();
        self.chosen.iter().try_for_each(|(name, text)| params.set(name, text))?;
        if self.is_set("max_leaves") && params.max_leaves > 0 && self.preset != Preset::Xgboost {
            if !self.is_set("grow_policy") {
                params.grow_policy = GrowPolicy::Lossguide;
            }
            if !self.is_set("max_depth") && params.grow_policy == GrowPolicy::Lossguide {
                params.max_depth = 0;
            }
        }
        params.validate()?;
        Ok(params)
    }
}
