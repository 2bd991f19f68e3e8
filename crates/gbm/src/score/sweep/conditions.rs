//! The distinct conditions of a model's splits. Large models have far fewer of them than splits.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use crate::Rule;

/// A rule, with the feature that it applies to.
#[derive(Clone, PartialEq)]
pub(super) struct Condition {
    pub(super) feature: u32,
    pub(super) rule: Rule,
}

/// No threshold is NaN.
impl Eq for Condition {}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let detail = match self.rule {
            // The two zeros are equal, so they must have the same bits.
            Rule::Numeric { threshold, .. } => (threshold + 0.0).to_bits(),
            Rule::Categorical { ref codes, .. } => {
                codes.hash(state);
                0
            }
        };
        state.write_u128(u128::from(self.feature) << 64 | u128::from(detail));
    }
}

/// Numbers conditions in the order in which they first come.
#[derive(Default)]
pub(super) struct Conditions {
    numbers: HashMap<Condition, u32>,
    pub(super) all: Vec<Condition>,
    /// Whether more than one split has it.
    pub(super) is_shared: Vec<bool>,
}

impl Conditions {
    /// The number of one more split's condition.
    pub(super) fn note(&mut self, condition: Condition) -> u32 {
        if let Some(&number) = self.numbers.get(&condition) {
            self.is_shared[number as usize] = true;
            return number;
        }
        let number = self.all.len() as u32;
        self.numbers.insert(condition.clone(), number);
        self.all.push(condition);
        self.is_shared.push(false);
        number
    }
}
