//! How large a schema will be, before it is made.

use super::{Census, Levels, Values};
use crate::Content;

impl Census {
    /// The number of features.
    #[doc(hidden)]
    pub fn width(&self) -> usize {
        self.matrix.unwrap_or(self.features.len() + self.sparse.map_or(0, |span| span.width()))
    }

    /// For each column of numbers, times or truth values, the most different ones that it can hold.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn texts(&self) -> impl Iterator<Item = (usize, &str)> {
        let tallies = self.values.iter().filter_map(|values| match values {
            Values::Text(tally) => Some(tally),
            _ => None,
        });
        tallies
            .enumerate()
            .flat_map(|(feature, tally)| tally.texts().map(move |text| (feature, text)))
    }
}
