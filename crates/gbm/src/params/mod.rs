//! Training parameters: one table, read and written by name.

mod choice;
mod dialect;
mod foreign;
mod kind;
mod list;
mod objective;
mod settings;
mod table;

pub use choice::{
    CategoryEncoding, GrowPolicy, MultiStrategy, Preset, Sampling, Ungrouped, UnknownCategories,
};
pub use kind::ParamKind;
pub use list::{
    BaseScore, ClassWeight, Expressions, Fallback, Fallbacks, FeatureNames, FeatureWeights,
    Interactions, LearningRates, Member, Members, Monotones, Quantiles,
};
pub use settings::Settings;
pub use table::Params;

/// A slip of the fingers changes one letter in so many at most, or else a single one.
const LETTERS_PER_SLIP: usize = 5;

/// Why a parameter cannot be set.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ParamError {
    /// `nearest` is empty if no name is near.
    #[error("there is no parameter {name:?}{}", suggestion(nearest))]
    Unknown { name: String, nearest: &'static str },
    #[error("{name} is a setting of the run, not a parameter: it never changes the model")]
    RunSetting { name: String },
    #[error("{name} must be {expected}, not {text:?}")]
    Value { name: &'static str, text: String, expected: ParamKind },
    #[error("{first} and {second} are one parameter; set only one")]
    Twice { first: String, second: String },
    /// Another library's parameter, whose meaning we cannot give it.
    #[error("{name} cannot be used here: {advice}")]
    Refused { name: String, advice: String },
}

fn suggestion(nearest: &str) -> String {
    if nearest.is_empty() { String::new() } else { format!("; did you mean {nearest}?") }
}

/// One entry of [`Params::TABLE`]: all that a front end needs to offer a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// The name, which is also that of the field of [`Params`].
    pub name: &'static str,
    /// The values that it accepts.
    pub kind: ParamKind,
    /// One line of help.
    pub help: &'static str,
    read: fn(&Params) -> String,
    write: fn(&mut Params, &str) -> bool,
}

impl Parameter {
    /// The parameter with exactly this name.
    ///
    /// # Errors
    /// If there is none. The error suggests the nearest name.
    pub fn named(name: &str) -> Result<&'static Self, ParamError> {
        Params::TABLE.iter().find(|entry| entry.name == name).ok_or_else(|| unknown(name))
    }

    /// What other libraries call it, which [`Settings`] also takes.
    pub fn aliases(&self) -> impl Iterator<Item = &'static str> {
        let others = foreign::spellings().filter(|it| it.1 == self.name && it.0 != self.name);
        others.map(|(spelling, ..)| spelling)
    }

    /// Its value in the `plain` preset, as text.
    pub fn default_text(&self) -> String {
        self.text(&Params::default())
    }

    /// Its value in `params`, as text that [`Params::set`] reads back exactly.
    pub fn text(&self, params: &Params) -> String {
        (self.read)(params)
    }

    fn set(&self, params: &mut Params, text: &str) -> Result<(), ParamError> {
        match self.kind.canonical(text) {
            Some(canonical) if (self.write)(params, &canonical) => Ok(()),
            _ => Err(self.kind.refuse(self.name, text)),
        }
    }
}

fn unknown(name: &str) -> ParamError {
    use foreign::Translation::{Ours, Rule, Run};
    let typed = name.to_lowercase();
    let nearest = foreign::spellings()
        .filter(|(.., meaning)| matches!(meaning, Ours(_) | Rule(_) | Run(_)))
        .filter_map(|(spelling, own, _)| {
            let slips = strsim::damerau_levenshtein(&typed, spelling);
            let most = (spelling.len() / LETTERS_PER_SLIP).max(usize::from(spelling.len() > 3));
            (slips <= most).then_some((slips, own))
        })
        .min_by_key(|&(slips, _)| slips)
        .map_or("", |(_, own)| own);
    ParamError::Unknown { name: name.to_owned(), nearest }
}

impl Params {
    /// Sets one parameter from text, and no other. [`Settings`] also applies presets and implications.
    ///
    /// # Errors
    /// If the name is unknown or the value is not allowed.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), ParamError> {
        Parameter::named(name)?.set(self, text)
    }

    /// Checks fields that were assigned directly.
    ///
    /// # Errors
    /// For the first value that is out of range.
    pub fn validate(&self) -> Result<(), ParamError> {
        let mut scratch = self.clone();
        Self::TABLE.iter().try_for_each(|entry| entry.set(&mut scratch, &entry.text(self)))
    }

    /// Whether a model with so many outputs gets one tree a round for all of them.
    pub fn has_vector_leaves(&self, outputs: usize) -> bool {
        self.multi_strategy == MultiStrategy::MultiOutputTree && outputs > 1
    }

    /// The factor on the leaves of a round, which counts from 0.
    pub fn rate_of(&self, round: usize) -> f64 {
        self.learning_rates.0.get(round).copied().flatten().unwrap_or(self.learning_rate)
    }

    /// Every name with its value as text, in the order of the table, as a model records them.
    pub fn pairs(&self) -> Vec<(String, String)> {
        Self::TABLE.iter().map(|entry| (entry.name.to_owned(), entry.text(self))).collect()
    }
}
