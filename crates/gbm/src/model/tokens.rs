//! The features that stand for the tokens of texts. They are numbered after the schema's fields.

use std::ops::Range;

use ghist::Schema;

use super::Model;

/// Each field of text with the numbers of its tokens' features, which rise.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TokenRanges(Vec<(u32, Range<usize>)>);

impl TokenRanges {
    pub fn new(schema: &Schema) -> Self {
        Self(schema.texts().map(|(field, _, features)| (field as u32, features)).collect())
    }

    /// The field that a feature is a token of, and the token's place in its vocabulary.
    pub fn find(&self, feature: u32) -> Option<(&u32, usize)> {
        let feature = feature as usize;
        let (field, range) = self.0.get(self.0.partition_point(|it| it.1.end <= feature))?;
        Some((field, feature.checked_sub(range.start)?))
    }
}

impl Model {
    /// The position of a field of text and one of its tokens, if that is what this feature stands for.
    pub fn as_token(&self, feature: u32) -> Option<(usize, &str)> {
        let (&field, place) = self.tokens.find(feature)?;
        let vocabulary = self.schema.fields[field as usize].kind.vocabulary()?;
        Some((field as usize, &vocabulary.tokens[place]))
    }
}
