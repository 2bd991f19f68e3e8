//! The tokens by which a model reads free text.

use serde::{Deserialize, Serialize};

/// The tokens of a feature of [text](crate::Kind::Text). Each is a sparse feature of its own, which is 1 in
/// the rows that have the token and absent from the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Vocabulary {
    /// How a text becomes tokens.
    pub tokenizer: Tokenizer,
    /// Distinct tokens, in the order of their features.
    pub tokens: Vec<String>,
}

impl Vocabulary {
    /// These tokens, as `tokenizer` spells them.
    pub fn new(tokenizer: Tokenizer, tokens: Vec<String>) -> Self {
        Self { tokenizer, tokens }
    }
}

/// The name of a rule that cuts text into tokens. Saved models depend on it, so a rule never changes: a
/// better one gets a new name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tokenizer {
    /// Words by Unicode's boundaries, their prefixes, and pairs of neighbours.
    Words,
}
