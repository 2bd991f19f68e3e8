//! Features that a model computes from those of a row.

use std::collections::{BTreeMap, BTreeSet};

use super::{Arithmetic, Calendar, ModelError, Operation, known_code};

/// A numeric feature that the model computes, and callers never supply. It is looked up by the codes of
/// categorical features, as a target statistic is, or it is a part of a time's calendar, or arithmetic.
#[derive(Clone, Debug, PartialEq)]
pub struct Derived {
    name: String,
    inputs: Vec<u32>,
    derivation: Derivation,
}

/// How a [`Derived`] feature follows from its inputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Derivation {
    /// From the codes of categorical features.
    Lookup(Lookup),
    /// From one feature of times.
    Calendar(Calendar),
    /// From numeric features.
    Arithmetic(Arithmetic),
}

/// A table whose keys hold one code per input.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// Ascending by key.
    table: Vec<(Vec<u32>, f64)>,
    default: f64,
    unknown: u32,
    /// The same values, unless few of the possible keys have one.
    dense: Option<DenseTable>,
}

/// A value for every key, which spares scoring the search.
#[derive(Clone, Debug)]
struct DenseTable {
    /// Per input, the last [digit](DenseTable::digit). It stands for all codes that no key has.
    lasts: Vec<usize>,
    values: Vec<f64>,
}

impl DenseTable {
    /// It then takes about as much memory as the entries do.
    const MAX_VALUES_PER_ENTRY: usize = 8;

    fn new(entries: &[(Vec<u32>, f64)], inputs: usize, default: f64) -> Option<Self> {
        let last = |input: usize| {
            let digits = entries.iter().map(|(key, _)| Self::digit(key[input]));
            digits.max().map_or(0, |most| most.saturating_add(1))
        };
        let lasts: Vec<_> = (0..inputs).map(last).collect();
        let size = lasts.iter().fold(1, |size, last| last.saturating_add(1).saturating_mul(size));
        if size > entries.len() * Self::MAX_VALUES_PER_ENTRY {
            return None;
        }
        let mut table = Self { lasts, values: vec![default; size] };
        for (key, value) in entries {
            let position = table.position(key.iter().copied());
            table.values[position] = *value;
        }
        Some(table)
    }

    /// The codes for unknown and missing values come first.
    #[inline]
    fn digit(code: u32) -> usize {
        code.wrapping_sub(Derived::UNKNOWN) as usize
    }

    #[inline]
    fn position(&self, key: impl Iterator<Item = u32>) -> usize {
        key.zip(&self.lasts)
            .fold(0, |at, (code, &last)| at * (last + 1) + Self::digit(code).min(last))
    }
}

impl Derived {
    /// The code that stands in a key for a missing value, and for an unknown one too unless the
    /// feature [tells them apart](Derived::telling_unknown).
    pub const MISSING: u32 = u32::MAX;
    /// The code for an unknown value, if it does.
    pub const UNKNOWN: u32 = u32::MAX - 1;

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
        let (table, default) = (Vec::from_iter(table), canonical(default));
        let dense = DenseTable::new(&table, inputs.len(), default);
        let lookup = Lookup { table, default, unknown: Self::MISSING, dense };
        Ok(Self { name, inputs, derivation: Derivation::Lookup(lookup) })
    }

    /// This lookup, with [`Derived::UNKNOWN`] as the code of unknown values.
    #[must_use]
    pub fn telling_unknown(mut self) -> Self {
        if let Derivation::Lookup(lookup) = &mut self.derivation {
            lookup.unknown = Self::UNKNOWN;
        }
        self
    }

    /// A part of the calendar of the times in the feature `input`.
    ///
    /// # Errors
    /// If the calendar's offsets do not ascend.
    pub fn calendar(
        name: impl Into<String>,
        input: u32,
        calendar: Calendar,
    ) -> Result<Self, ModelError> {
        let name = name.into();
        if !calendar.offsets.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(ModelError::Derived { name, problem: "has offsets that do not ascend" });
        }
        Ok(Self { name, inputs: vec![input], derivation: Derivation::Calendar(calendar) })
    }

    /// Arithmetic on numeric `inputs`, which have these `shares` of its credit.
    ///
    /// # Errors
    /// If the operations are no expression within [`Arithmetic`]'s limits, an input is repeated, or the
    /// shares are not one for each input or do not add up to 1.
    pub fn arithmetic(
        name: impl Into<String>,
        inputs: Vec<u32>,
        operations: Vec<Operation>,
        shares: Vec<f64>,
    ) -> Result<Self, ModelError> {
        let name = name.into();
        if shares.len() != inputs.len() || BTreeSet::from_iter(&inputs).len() != inputs.len() {
            return Err(ModelError::Derived {
                name,
                problem: "needs each input once, with a share",
            });
        }
        let derivation = Derivation::Arithmetic(Arithmetic::new(&name, operations, shares)?);
        Ok(Self { name, inputs, derivation })
    }

    /// Its expression, if it is arithmetic.
    pub fn as_arithmetic(&self) -> Option<&Arithmetic> {
        if let Derivation::Arithmetic(arithmetic) = &self.derivation {
            Some(arithmetic)
        } else {
            None
        }
    }

    /// The name under which trees show the feature.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The positions in the schema of the features that it follows from.
    pub fn inputs(&self) -> &[u32] {
        &self.inputs
    }

    /// How it follows from them.
    pub fn derivation(&self) -> &Derivation {
        &self.derivation
    }

    /// The feature's value for a row, given each input's value and number of categories.
    #[inline]
    pub(crate) fn compute(&self, input: impl Fn(u32) -> (f64, u32)) -> f64 {
        match &self.derivation {
            Derivation::Calendar(calendar) => calendar.value(input(self.inputs[0]).0),
            Derivation::Arithmetic(it) => it.value(|place| input(self.inputs[place]).0),
            Derivation::Lookup(lookup) => lookup.find(self.inputs.iter().map(|&feature| {
                let (value, categories) = input(feature);
                let other = if value.is_nan() { Self::MISSING } else { lookup.unknown };
                known_code(value, categories).unwrap_or(other)
            })),
        }
    }
}

impl Lookup {
    /// The keys, ascending, with their values.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u32], f64)> {
        self.table.iter().map(|(key, value)| (key.as_slice(), *value))
    }

    /// The value of every key without an entry.
    pub fn default_value(&self) -> f64 {
        self.default
    }

    /// The code that stands in a key for an unknown value: [`Derived::MISSING`] or [`Derived::UNKNOWN`].
    pub fn unknown_code(&self) -> u32 {
        self.unknown
    }

    /// The value for a row with these codes.
    pub fn value(&self, key: &[u32]) -> f64 {
        self.find(key.iter().copied())
    }

    #[inline]
    fn find(&self, key: impl ExactSizeIterator<Item = u32> + Clone) -> f64 {
        match &self.dense {
            Some(dense) if key.len() == dense.lasts.len() => dense.values[dense.position(key)],
            _ => self.search(key),
        }
    }

    fn search(&self, key: impl Iterator<Item = u32> + Clone) -> f64 {
        let found = self.table.binary_search_by(|entry| entry.0.iter().copied().cmp(key.clone()));
        found.map_or(self.default, |at| self.table[at].1)
    }
}

/// Values compare by their bits, so that a table that holds NaN equals itself.
impl PartialEq for Lookup {
    fn eq(&self, other: &Self) -> bool {
        let bits = |(key, value): (_, f64)| (key, value.to_bits());
        (self.default.to_bits(), self.unknown) == (other.default.to_bits(), other.unknown)
            && self.entries().map(bits).eq(other.entries().map(bits))
    }
}
