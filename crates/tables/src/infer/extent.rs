//! How large a schema will be, before it is made.

use super::{Census, KeptValues, Levels};
use crate::Content;

impl Census {
    /// The number of features.
    pub fn width(&self) -> usize {
        self.matrix.unwrap_or(self.features.len() + self.sparse.map_or(0, |span| span.width()))
    }

    /// The number of those that are free text. Their tokens are further features.
    pub fn free_texts(&self) -> usize {
        self.features.iter().filter(|feature| feature.is_free_text()).count()
    }

    /// For each column of numbers, times or truth values, the most different ones that it can hold.
    pub fn most_values(&self) -> impl Iterator<Item = u64> {
        self.features.iter().filter_map(|feature| match feature.content() {
            Content::Text => None,
            Content::Boolean => Some(2),
            _ => Some(feature.counts.most_numbers()),
        })
    }
}

impl Levels {
    /// Every text that is counted, with a number for its feature.
    pub fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        let all_counts = self.values.iter().filter_map(|values| match values {
            KeptValues::Text(value_counts) => Some(value_counts),
            _ => None,
        });
        all_counts.enumerate().flat_map(|(feature, value_counts)| {
            value_counts.texts().map(move |text| (feature, text))
        })
    }
}
