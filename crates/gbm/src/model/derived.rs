//! Features that a model looks up from the categories of a row.

use std::collections::BTreeMap;

use super::ModelError;

/// A numeric feature looked up by the codes of one or more categorical features, such as a target
/// statistic or a count for a pair of columns. The model computes it; callers never supply it.
#[derive(Clone, Debug)]
pub struct Derived {
    name: String,
    inputs: Vec<u32>,
    /// Ascending by key.
    table: Vec<(Vec<u32>, f64)>,
    default: f64,
}

impl Derived {
    /// The code that stands in a key for a missing or unknown value.
    pub const MISSING: u32 = u32::MAX;

    /// A feature whose keys hold one code per input. A key without an entry gives `default`. Any of
    /// the values may be NaN, which makes the feature missing.
    ///
    /// # Errors
    /// If there are no inputs or more than 16, or a key is repeated or has the wrong length.
    pub fn new(
        name: impl Into<String>,
        inputs: Vec<u32>,
        entries: impl IntoIterator<Item = (Vec<u32>, f64)>,
        default: f64,
    ) -> Result<Self, ModelError> {
        // The sign of a computed NaN depends on the processor, and must not reach the file.
        let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value };
        let name = name.into();
        if inputs.is_empty() {
            return Err(ModelError::Derived { name, problem: "has no inputs" });
        }
        if inputs.len() > 16 {
            return Err(ModelError::Derived { name, problem: "has more than 16 inputs" });
        }
        let mut table = BTreeMap::new();
        for (key, value) in entries {
            if key.len() != inputs.len() {
                return Err(ModelError::Derived { name, problem: "needs one code per input" });
            }
            if table.insert(key, canonical(value)).is_some() {
                return Err(ModelError::Derived { name, problem: "has the same key twice" });
            }
        }
        Ok(Self { name, inputs, table: table.into_iter().collect(), default: canonical(default) })
    }

    /// The name under which trees show the feature.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The positions in the schema of the features that form the key.
    pub fn inputs(&self) -> &[u32] {
        &self.inputs
    }

    /// The keys, ascending, with their values.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u32], f64)> {
        self.table.iter().map(|(key, value)| (key.as_slice(), *value))
    }

    /// The value of every key without an entry.
    pub fn default_value(&self) -> f64 {
        self.default
    }

    /// The feature's value for a row with these codes.
    pub fn value(&self, key: &[u32]) -> f64 {
        self.look_up(key.iter().copied())
    }

    /// As [`Derived::value`], for a key that need not be stored anywhere.
    pub(crate) fn look_up(&self, key: impl Iterator<Item = u32> + Clone) -> f64 {
        // A table that lists every code of one input holds each at its own position.
        let guess = key.clone().next().and_then(|code| self.table.get(code as usize));
        if let Some((_, value)) = guess.filter(|entry| entry.0.iter().copied().eq(key.clone())) {
            return *value;
        }
        let found = self.table.binary_search_by(|entry| entry.0.iter().copied().cmp(key.clone()));
        found.map_or(self.default, |at| self.table[at].1)
    }
}

/// Values compare by their bits, so that a feature that holds NaN equals itself.
impl PartialEq for Derived {
    fn eq(&self, other: &Self) -> bool {
        let bits = |(key, value): (_, f64)| (key, value.to_bits());
        (&self.name, &self.inputs) == (&other.name, &other.inputs)
            && self.default.to_bits() == other.default.to_bits()
            && self.entries().map(bits).eq(other.entries().map(bits))
    }
}
