//! Splits on raw values.

use ghist::{Categories, Cuts, Kind, Schema};
use serde::{Deserialize, Serialize};

use crate::{LeftBins, Rule};

/// Which values of a feature go to the left child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValueRule {
    /// The feature's position in the schema.
    pub feature: usize,
    /// What a present value must meet.
    pub condition: Condition,
    /// Whether missing values and unknown categories go left.
    pub missing_left: bool,
}

/// The present values that go left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// Numbers up to this one. It is infinite if the split only parts missing from present values.
    AtMost(#[serde(with = "threshold")] f64),
    /// The categories with these codes, in ascending order.
    Among(Vec<u32>),
}

impl ValueRule {
    /// `None` if the rule names a bin that the cuts lack.
    pub(super) fn new(rule: &Rule, cuts: &Cuts) -> Option<Self> {
        let condition = match rule.left_bins {
            LeftBins::UpTo { .. } => Condition::AtMost(rule.threshold(cuts)?),
            LeftBins::Among(_) => Condition::Among(rule.codes()),
        };
        Some(Self { feature: rule.feature, condition, missing_left: rule.missing_goes_left() })
    }

    /// Says what keeps the rule from being one on a feature of `schema`.
    pub(super) fn check(&self, schema: &Schema) -> Result<(), &'static str> {
        let field = schema.fields.get(self.feature).ok_or("names a feature beyond the schema")?;
        let suits = match (&self.condition, field.kind.categories()) {
            (Condition::AtMost(threshold), None) => !threshold.is_nan(),
            (Condition::Among(codes), Some(categories)) => {
                codes.is_sorted() && codes.iter().all(|&code| (code as usize) < categories.len())
            }
            _ => false,
        };
        if suits { Ok(()) } else { Err("has a condition that does not suit its feature") }
    }

    /// Whether a value of the feature, which is of this kind, goes left.
    pub(super) fn goes_left(&self, value: f64, kind: &Kind) -> bool {
        let known_codes = || 0.0..kind.categories().map_or(0, Categories::len) as f64;
        match &self.condition {
            Condition::AtMost(threshold) if !value.is_nan() => value <= *threshold,
            Condition::Among(codes) if known_codes().contains(&value) => {
                codes.binary_search(&(value as u32)).is_ok()
            }
            _ => self.missing_left,
        }
    }
}

/// Text formats get a threshold as a string. JSON has no infinities, and a parser of numbers that is off
/// by the last bit would move a value to the other side.
mod threshold {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(threshold: &f64, out: S) -> Result<S::Ok, S::Error> {
        match out.is_human_readable() {
            true => out.collect_str(&format_args!("{threshold:?}")),
            false => out.serialize_f64(*threshold),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
        match input.is_human_readable() {
            true => String::deserialize(input)?.parse().map_err(D::Error::custom),
            false => f64::deserialize(input),
        }
    }
}
