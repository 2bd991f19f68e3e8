//! What the user should know about a conversion that succeeded.

use std::fmt;

/// Something that a conversion could not carry over, or that changes how the result must be used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub topic: Topic,
    /// A message for the user. The note displays as this.
    pub text: String,
}

/// The subject of a [`Note`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topic {
    /// Columns have other names.
    Names,
    /// Results differ by rounding, or for values within a rounding step of a threshold.
    Rounding,
    /// The named columns must be supplied as float64, or their thresholds are lost.
    Thresholds,
    /// Categories must be supplied as codes.
    Codes,
    /// Categories that training did not see are treated differently.
    UnseenCategories,
    /// Missing values go another way.
    Missing,
    /// Entries that sparse rows leave out mean something else.
    AbsentEntries,
    /// Dates and times must be supplied as numbers.
    Times,
    /// Amounts must be supplied as numbers.
    Units,
    /// The caller has to add offsets.
    Offsets,
    /// Margins or predictions come in another form, such as probabilities in place of a class.
    Outputs,
    /// Classes are numbered instead of labelled.
    Classes,
    /// Which rounds are used or kept, and how they are counted.
    Rounds,
    /// Further training would minimise another loss.
    Objective,
    /// SHAP values differ or are not available.
    Explanations,
    /// The record of training and the user's own notes are left out.
    Metadata,
}

impl Note {
    pub(crate) fn new(topic: Topic, text: impl Into<String>) -> Self {
        Self { topic, text: text.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// The names, quoted and separated by commas, unless there are none.
pub(crate) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let names: Vec<_> = names.into_iter().map(|name| format!("{:?}", name.as_ref())).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
