//! Training parameters: one table, read and written by name.

mod choice;
mod kind;
mod list;
mod settings;
mod table;

pub use choice::{CategoryEncoding, GrowPolicy, Objective, Preset, Sampling};
pub use kind::ParamKind;
pub use list::{ClassWeight, Interactions, Monotones, Quantiles};
pub use settings::Settings;
pub use table::Params;

/// What libraries call the number of threads, which users may well take for a parameter.
const THREAD_NAMES: [&str; 4] = ["threads", "nthread", "num_threads", "n_jobs"];

/// Why a parameter cannot be set.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ParamError {
    #[error("there is no parameter {name:?}; did you mean {nearest}?")]
    Unknown { name: String, nearest: &'static str },
    #[error("{name} is a setting of the run, not a parameter: it never changes the model")]
    RunSetting { name: String },
    #[error("{name} must be {expected}, not {text:?}")]
    Value { name: &'static str, text: String, expected: ParamKind },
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
    /// What XGBoost and LightGBM call it. They are not accepted, but lead to the right suggestion.
    pub aliases: &'static [&'static str],
    read: fn(&Params) -> String,
    write: fn(&mut Params, &str) -> bool,
}

impl Parameter {
    /// The parameter with exactly this name.
    ///
    /// # Errors
    /// If there is none. The error suggests the nearest name.
    pub fn named(name: &str) -> Result<&'static Self, ParamError> {
        Params::TABLE.iter().find(|entry| entry.name == name).ok_or_else(|| unknown(name, &[]))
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

/// The error for a name that is neither in the table nor among the caller's `others`.
fn unknown(name: &str, others: &[&'static str]) -> ParamError {
    let (name, typed) = (name.to_owned(), name.to_lowercase());
    if THREAD_NAMES.contains(&typed.as_str()) {
        return ParamError::RunSetting { name };
    }
    let spellings = Params::TABLE.iter().flat_map(|entry| {
        std::iter::once(&entry.name).chain(entry.aliases).map(|&spelling| (spelling, entry.name))
    });
    let likeness = |spelling| strsim::jaro_winkler(&typed, spelling);
    let nearest = spellings
        .chain(others.iter().map(|&other| (other, other)))
        .max_by(|a, b| likeness(a.0).total_cmp(&likeness(b.0)))
        .map_or("", |(_, name)| name);
    ParamError::Unknown { name, nearest }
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

    /// Every name with its value as text, in the order of the table, as a model records them.
    pub fn pairs(&self) -> Vec<(String, String)> {
        Self::TABLE.iter().map(|entry| (entry.name.to_owned(), entry.text(self))).collect()
    }
}
