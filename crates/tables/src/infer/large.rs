//! Finds out whether floats would merge a column's integers.

use ghist::Anchors;
use serde::{Deserialize, Serialize};

use crate::cells::Cell;
use crate::parse::number::whole;
use crate::{Column, Result};

/// As many values as a feature can have bins.
const MOST: usize = 1 << 16;

/// Floats that divide a column's range into this many steps are far finer than its bins.
const ENOUGH_STEPS: f64 = (1u64 << 24) as f64;

/// A column's distinct integers in rising order, unless there are more than [`MOST`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct DistinctIntegers(Option<Vec<i128>>);

impl DistinctIntegers {
    pub fn of(column: &Column) -> Result<Self> {
        let missing = &column.source().missing;
        let pieces = column.fold(|values: &mut Vec<i128>, _, cell| {
            let value = match cell.trimmed() {
                Cell::Integer(value) => Some(value),
                Cell::Text(text) => whole(text),
                _ => None,
            };
            values.extend(value.filter(|&value| !missing.is_custom_number(value as f64)));
            Ok(())
        })?;
        let mut all = Self(Some(Vec::new()));
        pieces.into_iter().for_each(|values| all.merge(Self(Some(values))));
        Ok(all)
    }

    pub fn merge(&mut self, other: Self) {
        self.0 = self.0.take().zip(other.0).and_then(|(mut ours, theirs)| {
            ours.extend(theirs);
            ours.sort();
            ours.dedup();
            (ours.len() <= MOST).then_some(ours)
        });
    }

    /// Anchors for integers from `min` to `max`, if they need any.
    pub fn anchors(&self, min: i128, max: i128) -> Option<Anchors> {
        let Some(values) = &self.0 else {
            let largest = (min as f64).abs().max((max as f64).abs());
            let steps = (max - min) as f64 / (largest.next_up() - largest);
            return (steps < ENOUGH_STEPS).then(|| Anchors::separating([min]));
        };
        let merges = values.windows(2).any(|pair| pair[0] as f64 == pair[1] as f64);
        merges.then(|| Anchors::separating(values.iter().copied()))
    }
}
