//! A recipe as a TOML file.

use gbm::{Metric, ParamKind, Parameter, Settings};
use serde::de::DeserializeOwned;
use toml::Value;

use crate::{Error, Recipe, Result};

impl Recipe {
    /// Reads a recipe whose keys are the names of its fields and whatever [`Settings::set`] takes.
    ///
    /// ```
    /// let recipe = tallyboost::Recipe::from_toml("target = 'price'\nlearning_rate = 0.05")?;
    /// assert_eq!(recipe.settings.resolve()?.learning_rate, 0.05);
    /// # Ok::<(), tallyboost::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not TOML, a key is unknown, or a value is not allowed.
    pub fn from_toml(text: &str) -> Result<Self> {
        let table: toml::Table = text.parse().map_err(|error| syntax_error(text, &error))?;
        let (mut recipe, mut pairs) = (Self::default(), Vec::new());
        for (key, value) in table {
            let key = key.replace('-', "_");
            match key.as_str() {
                "target" => recipe.target = list(&key, value)?,
                "weight" => recipe.weight = typed(&key, value)?,
                "offset" => recipe.offset = typed(&key, value)?,
                "exposure" => recipe.exposure = typed(&key, value)?,
                "group" => recipe.group = typed(&key, value)?,
                "features" => recipe.features = list(&key, value)?,
                "drop" => recipe.drop = list(&key, value)?,
                _ if key == "categorical"
                    || Settings::own_name(&key) == Some("categorical_feature") =>
                {
                    recipe.categorical.extend(list(&key, value)?);
                }
                "numeric" => recipe.numeric = list(&key, value)?,
                "absent_is_missing" => recipe.absent_is_missing = typed(&key, value)?,
                "holdout" => recipe.holdout = typed(&key, value)?,
                "calibrate" => recipe.calibrate = typed(&key, value)?,
                "time_limit" => recipe.limit_time(typed(&key, value)?)?,
                "metadata" => recipe.metadata = typed(&key, value)?,
                // Parameters read numbers, lists and maps in their JSON spelling.
                _ => match value {
                    Value::String(text) => pairs.push((key, text)),
                    Value::Float(number) => pairs.push((key, number.to_string())),
                    other => pairs.push((key, serde_json::json!(other).to_string())),
                },
            }
        }
        Settings::check_spellings(&pairs)?;
        pairs.iter().try_for_each(|(name, text)| recipe.settings.set(name, text).map(drop))?;
        Ok(recipe)
    }

    /// The text that [`Recipe::from_toml`] reads back.
    ///
    /// # Errors
    /// If the settings do not resolve.
    pub fn to_toml(&self) -> Result<String> {
        let list = |names: &[String]| (!names.is_empty()).then(|| Value::from(names.to_vec()));
        let name = |name: &Option<String>| name.clone().map(Value::from);
        let metrics: Vec<_> = self.metrics.iter().map(Metric::to_string).collect();
        let mut entries = vec![
            ("target", list(&self.target)),
            ("weight", name(&self.weight)),
            ("offset", name(&self.offset)),
            ("exposure", name(&self.exposure)),
            ("group", name(&self.group)),
            ("features", list(&self.features)),
            ("drop", list(&self.drop)),
            ("categorical", list(&self.categorical)),
            ("numeric", list(&self.numeric)),
            ("absent_is_missing", self.absent_is_missing.then_some(true.into())),
            ("holdout", self.holdout.map(Value::from)),
            ("calibrate", self.calibrate.map(Value::from)),
            ("time_limit", self.time_limit.map(|time| time.as_secs_f64().into())),
            ("metric", list(&metrics)),
            ("preset", Some(self.settings.preset.to_string().into())),
        ];
        self.settings.resolve()?;
        let ours = gbm::Params::TABLE.iter().map(|entry| entry.name);
        let others = self.settings.names().filter(|name| Parameter::named(name).is_err());
        for name in ours.chain(others.filter(|&name| name != "metric" || metrics.is_empty())) {
            let Some(text) = self.settings.get(name) else { continue };
            let number = match Parameter::named(name).map(|parameter| parameter.kind) {
                Ok(ParamKind::Choice(_) | ParamKind::List(_)) | Err(_) => None,
                // A seed past TOML's integers stays text.
                Ok(ParamKind::Integer { .. } | ParamKind::Limit { .. }) => {
                    text.parse().ok().map(Value::Integer)
                }
                _ => text.parse().ok().map(Value::Float),
            };
            entries.push((name, number.or(Some(text.into()))));
        }
        entries
            .push(("metadata", (!self.metadata.is_empty()).then(|| self.metadata.clone().into())));
        let given = entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Ok(given.collect::<toml::Table>().to_string())
    }
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let before = error.span().map_or(0, |span| span.start);
    let line = 1 + text.bytes().take(before).filter(|&byte| byte == b'\n').count();
    Error::Options(format!("line {line} is not valid TOML: {}", error.message()))
}

fn typed<T: DeserializeOwned>(key: &str, value: Value) -> Result<T> {
    value.try_into().map_err(|error| Error::Options(format!("{key}: {}", error.message())))
}

/// A list of names, or one alone.
fn list(key: &str, value: Value) -> Result<Vec<String>> {
    match value {
        Value::String(name) => Ok(vec![name]),
        other => typed(key, other),
    }
}
