//! A recipe as a TOML file.

use gbm::{Metric, ParamKind, Parameter, Params, Settings};
use messages::message;
use serde::de::DeserializeOwned;
use serde_json::json;
use toml::{Table, Value};

use super::{ColumnSpec, Recipe};
use crate::{Device, Error, Result};

impl Recipe {
    /// Reads a recipe whose keys are the names of its fields, those of [`ColumnSpec`], and whatever
    /// [`Settings::set`] takes. A name alone stands for a list of one.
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
        let table: Table = text.parse().map_err(|error| syntax_error(text, &error))?;
        let column_fields = json!(ColumnSpec::default());
        let (mut recipe, mut columns, mut parameters) = (Self::default(), Table::new(), Vec::new());
        let mut categorical = Vec::new();
        for (key, value) in table {
            let key = key.replace('-', "_");
            match (key.as_str(), column_fields.get(&key)) {
                ("holdout", _) => recipe.holdout = typed(&key, value)?,
                ("calibrate", _) => recipe.calibrate = typed(&key, value)?,
                ("time_limit", _) => recipe.limit_time(typed(&key, value)?)?,
                ("metadata", _) => recipe.metadata = typed(&key, value)?,
                (_, Some(field)) if field.is_array() => _ = columns.insert(key, list(value)),
                (_, Some(_)) => _ = columns.insert(key, value),
                _ if Settings::own_name(&key) == Some("device") => {
                    recipe.device = typed::<String>(&key, value)?.parse()?;
                }
                _ if Settings::own_name(&key) == Some("categorical_feature") => {
                    categorical.extend(typed::<Vec<String>>(&key, list(value))?);
                }
                _ => parameters.push((key, parameter_text(value))),
            }
        }
        recipe.columns = columns.try_into().map_err(|error: toml::de::Error| {
            Error::InvalidOption(error.to_string().trim().replace('\n', " ").into())
        })?;
        recipe.columns.categorical.extend(categorical);
        Settings::check_spellings(&parameters)?;
        for (name, text) in &parameters {
            recipe.settings.set(name, text)?;
        }
        Ok(recipe)
    }

    /// The text that [`Recipe::from_toml`] reads back.
    ///
    /// # Errors
    /// If the settings do not resolve.
    pub fn to_toml(&self) -> Result<String> {
        self.settings.resolve()?;
        let mut table = Table::try_from(&self.columns).expect("names and flags are TOML");
        let unset = [Value::Array(Vec::new()), Value::Boolean(false)];
        table.retain(|_, value| !unset.contains(value));
        let mut add =
            |key: &str, value: Option<Value>| table.extend(value.map(|it| (key.into(), it)));
        add("holdout", self.holdout.map(Value::from));
        add("calibrate", self.calibrate.map(Value::from));
        add("time_limit", self.time_limit.map(|time| time.as_secs_f64().into()));
        add("device", (self.device != Device::Cpu).then(|| self.device.to_string().into()));
        let metrics: Vec<_> = self.metrics.iter().map(Metric::to_string).collect();
        add("metric", (!metrics.is_empty()).then(|| metrics.into()));
        add("preset", Some(self.settings.preset.to_string().into()));
        let ours = Params::TABLE.iter().map(|parameter| parameter.name);
        let others = self.settings.names().filter(|name| Parameter::named(name).is_err());
        for name in ours.chain(others.filter(|&name| name != "metric" || self.metrics.is_empty())) {
            add(name, self.settings.get(name).map(|text| parameter_value(name, text)));
        }
        add("metadata", (!self.metadata.is_empty()).then(|| self.metadata.clone().into()));
        Ok(table.to_string())
    }
}

/// Parameters read numbers, lists and maps in their JSON spelling.
fn parameter_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Float(number) => number.to_string(),
        other => json!(other).to_string(),
    }
}

fn parameter_value(name: &str, text: &str) -> Value {
    let typed = match Parameter::named(name).map(|parameter| parameter.kind) {
        Ok(ParamKind::Choice(_) | ParamKind::List(_)) | Err(_) => None,
        Ok(ParamKind::Flag) => text.parse().ok().map(Value::Boolean),
        // A seed past TOML's integers stays text.
        Ok(ParamKind::Integer { .. } | ParamKind::Limit { .. }) => {
            text.parse().ok().map(Value::Integer)
        }
        _ => text.parse().ok().map(Value::Float),
    };
    typed.unwrap_or_else(|| text.into())
}

fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let before = error.span().map_or(0, |span| span.start);
    let line = 1 + text.bytes().take(before).filter(|&byte| byte == b'\n').count();
    Error::InvalidOption(message!("line {line} is not valid TOML: {}", error.message()))
}

fn typed<T: DeserializeOwned>(key: &str, value: Value) -> Result<T> {
    value.try_into().map_err(|error| Error::InvalidOption(message!("{key}: {}", error.message())))
}

fn list(value: Value) -> Value {
    if value.is_str() { vec![value].into() } else { value }
}
