//! What the user asked for, kept apart from what a preset or an earlier model fills in.

use std::collections::BTreeMap;

use super::foreign::{self, Translation};
use super::objective::{Spelling, argument};
use super::{
    GrowPolicy, ParamError, ParamKind, Parameter, Params, Preset, UnknownCategories, unknown,
};
use crate::objective::Objective;
use metrics::Task;

pub(super) type ParamTexts = BTreeMap<&'static str, String>;

/// A preset, and the parameters that the user set. The order of setting them does not matter.
///
/// XGBoost's and LightGBM's spellings mean what they mean there. Where the two disagree about a name,
/// the preset says whose it is, or else the spelling of the objective does.
///
/// ```
/// let mut settings = gbm::Settings::default();
/// settings.set("max_leaves", 31)?.set("eta", "0.05")?;
/// let params = settings.resolve()?;
/// assert_eq!((params.grow_policy, params.max_depth), (gbm::GrowPolicy::Lossguide, 0));
/// # Ok::<(), gbm::ParamError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The source of every value that is not set.
    pub preset: Preset,
    /// Our parameters, and those of other libraries that take a rule to become ours.
    pub(super) chosen: ParamTexts,
    /// Another library's spelling of the objective, if it was given so.
    pub(super) spelled_objective: Option<Spelling>,
    /// The parameters of a model that is continued.
    pub(super) inherited: ParamTexts,
}

impl Settings {
    /// This preset, with nothing set.
    pub fn new(preset: Preset) -> Self {
        Self { preset, ..Self::default() }
    }

    /// Sets a parameter of [`Params::TABLE`], `preset` or `metric`, under any of its spellings, to what
    /// `value` prints as.
    ///
    /// # Errors
    /// If the name is unknown or the value is not allowed.
    pub fn set(&mut self, name: &str, value: impl ToString) -> Result<&mut Self, ParamError> {
        let (text, (own, meaning)) =
            (value.to_string(), foreign::parameter(name).ok_or_else(|| unknown(name))?);
        let refuse = |advice| Err(ParamError::Refused { name: name.into(), advice });
        match meaning {
            Translation::Ours("preset") => self.preset = text.parse()?,
            Translation::Ours("objective") => {
                let objective = Objective::named(&text)?;
                if let Some((parameter, value)) = argument(objective, &text)? {
                    self.set(parameter, value)?;
                }
                self.chosen.insert(own, objective.to_string());
                self.spelled_objective = Spelling::find(&text);
            }
            Translation::Ours(_) => _ = self.chosen.insert(own, canonical(own, &text)?),
            Translation::Rule(kind) => {
                let text = kind.canonical(&text).ok_or_else(|| kind.refuse(own, &text))?;
                self.chosen.insert(own, text);
            }
            Translation::Run("threads" | "device") => {
                return Err(ParamError::RunSetting { name: name.into() });
            }
            Translation::Run(_) => return refuse("name those columns as categorical".into()),
            Translation::Only(values) if !values.iter().any(|value| is_same(value, &text)) => {
                let given = if text.is_empty() { text } else { format!(", not {text:?}") };
                return refuse(format!("it can only be {}{given}", values[0]));
            }
            Translation::Only(_) | Translation::Idle => {}
            Translation::Lacking(advice) => return refuse(advice.into()),
        }
        Ok(self)
    }

    /// The name that a spelling stands for, unless no library that we know of has it.
    pub fn own_name(spelling: &str) -> Option<&'static str> {
        foreign::parameter(spelling).map(|(name, _)| name)
    }

    /// The text of a value as the number, truth value or list that it is, or else as it stands.
    pub fn typed(name: &str, text: &str) -> serde_json::Value {
        let kind = match foreign::parameter(name) {
            Some((_, Translation::Rule(kind))) => Some(kind),
            _ => Parameter::named(name).ok().map(|parameter| parameter.kind),
        };
        let typed = match kind {
            None | Some(ParamKind::Choice(_)) => None,
            Some(
                ParamKind::Number { .. } | ParamKind::Positive { .. } | ParamKind::Between { .. },
            ) => text.parse::<f64>().ok().map(Into::into),
            Some(_) => serde_json::from_str(text).ok(),
        };
        typed.unwrap_or_else(|| text.into())
    }

    /// Checks the names and values that come from one source, in which none overrides another.
    ///
    /// # Errors
    /// If two spellings of one parameter have different values.
    pub fn check_spellings<S: AsRef<str>>(pairs: &[(S, S)]) -> Result<(), ParamError> {
        let mut seen = BTreeMap::new();
        for (second, text) in pairs.iter().map(|(name, text)| (name.as_ref(), text.as_ref())) {
            let earlier = seen.insert(Self::own_name(second).unwrap_or(second), (second, text));
            if let Some((first, _)) = earlier.filter(|(_, other)| !is_same(other, text)) {
                return Err(ParamError::Twice { first: first.into(), second: second.into() });
            }
        }
        Ok(())
    }

    /// The spellings of other libraries that change a result.
    pub fn foreign_names() -> impl Iterator<Item = &'static str> {
        let counts = |(spelling, name, meaning)| match meaning {
            Translation::Ours(_) => (spelling != name).then_some(spelling),
            Translation::Rule(_) => (spelling != "metric").then_some(spelling),
            _ => None,
        };
        foreign::spellings().filter_map(counts)
    }

    /// Takes the parameters of a model that is continued, which come before the preset's.
    ///
    /// # Errors
    /// If one is not in [`Params::TABLE`], or its value is not allowed.
    pub fn inherit(&mut self, name: &str, text: &str) -> Result<(), ParamError> {
        self.inherited.insert(Parameter::named(name)?.name, canonical(name, text)?);
        Ok(())
    }

    /// The value that was set under the [own name](Settings::own_name) of a spelling.
    pub fn get(&self, name: &str) -> Option<&str> {
        match (name, self.spelled_objective) {
            ("objective", Some(spelling)) => Some(spelling.name),
            _ => self.chosen.get(name).map(String::as_str),
        }
    }

    /// The names that have a value for [`Settings::get`].
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.chosen.keys().copied()
    }

    /// Whether the user set this parameter, if only to its default or under another spelling.
    pub fn is_set(&self, name: &str) -> bool {
        self.chosen.contains_key(name)
            || self.meant(self.objective()).is_ok_and(|meant| meant.contains_key(name))
    }

    /// The preset's values, under those of a model that is continued, under the user's.
    ///
    /// A new limit on leaves makes growth loss-guided unless `grow_policy` is set, and such growth has no
    /// limit on depth unless `max_depth` is set. The `xgboost` preset implies neither, as XGBoost does not.
    ///
    /// # Errors
    /// As [`Params::validate`], and if two spellings contradict each other.
    pub fn resolve(&self) -> Result<Params, ParamError> {
        self.resolve_for(self.objective())
    }

    /// As [`Settings::resolve`], with the objective that the data chose.
    ///
    /// # Errors
    /// As [`Settings::resolve`].
    pub fn resolve_for(&self, objective: Objective) -> Result<Params, ParamError> {
        let (mut params, meant) = (self.preset.params(), self.meant(objective)?);
        self.inherited.iter().try_for_each(|(name, text)| params.set(name, text))?;
        let had_leaf_limit = self.inherited.get("max_leaves").is_some_and(|text| text != "0");
        let had_depth = params.max_depth != Params::default().max_depth;
        meant.iter().try_for_each(|(name, text)| params.set(name, text))?;
        params.objective = objective;
        let limits_leaves = meant.contains_key("max_leaves") && params.max_leaves > 0;
        if limits_leaves && !had_leaf_limit && self.preset != Preset::Xgboost {
            if !meant.contains_key("grow_policy") {
                params.grow_policy = GrowPolicy::Lossguide;
            }
            let has_depth = had_depth || meant.contains_key("max_depth");
            if !has_depth && params.grow_policy == GrowPolicy::Lossguide {
                params.max_depth = 0;
            }
        }
        if params.portable {
            self.keep_portable(&mut params)?;
        }
        params.validate()?;
        Ok(params)
    }

    /// Turns off what other libraries cannot hold, or refuses it if it was asked for.
    fn keep_portable(&self, params: &mut Params) -> Result<(), ParamError> {
        let beyond = [
            ("calendar", params.calendar),
            ("unknown_categories", params.unknown_categories == UnknownCategories::Average),
            ("category_encoding", params.category_encoding.has_crosses()),
            ("arithmetic_features", !params.arithmetic_features.0.is_empty()),
        ];
        for (name, _) in beyond.into_iter().filter(|&(_, is_on)| is_on) {
            if let Some(text) = self.chosen.get(name).or(self.inherited.get(name)) {
                let advice = format!(
                    "XGBoost and LightGBM cannot hold it as {text}; change that, or leave portable out"
                );
                return Err(ParamError::Refused { name: name.into(), advice });
            }
            params.set(name, &Parameter::named(name)?.default_text())?;
        }
        Ok(())
    }

    /// The objective, as far as it is known without the data.
    fn objective(&self) -> Objective {
        let named = self.chosen.get("objective").or(self.inherited.get("objective"));
        let task = if self.classes().is_some() { Task::Multiclass } else { Task::Regression };
        named.and_then(|name| name.parse().ok()).unwrap_or(Objective::for_task(task))
    }
}

/// The one spelling of a value of one of our parameters.
pub(super) fn canonical(name: &str, text: &str) -> Result<String, ParamError> {
    let (parameter, mut params) = (Parameter::named(name)?, Params::default());
    parameter.set(&mut params, text)?;
    Ok(parameter.text(&params))
}

/// Whether two texts are the same word, number or truth value.
fn is_same(a: &str, b: &str) -> bool {
    let any = ParamKind::Number { min: f64::NEG_INFINITY, max: f64::INFINITY };
    let agree = |kind: ParamKind| kind.canonical(a).is_some_and(|a| Some(a) == kind.canonical(b));
    a.trim().eq_ignore_ascii_case(b.trim()) || agree(any) || agree(ParamKind::Flag)
}
