//! The 16-byte form of a node that the scorer walks.

use super::{Rule, Side};

const MISSING_RIGHT: u32 = 1;
const ZERO_IS_MISSING: u32 = 2;
const CATEGORICAL: u32 = 4;
pub(super) const FLAG_BITS: u32 = 3;

/// A node's test and its children, which are neighbours.
///
/// A leaf is a test that sends every value left, to the leaf itself. Rows can therefore step down a
/// tree together without asking which of them have arrived.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PackedNode {
    /// For a categorical split, the position of its [`CodeSet`] in the tree.
    pub(crate) threshold: f64,
    pub(crate) feature: u32,
    /// The left child, above the flags.
    link: u32,
}

impl PackedNode {
    /// The leaf at position `node`. It reads `feature`, to no effect.
    pub(super) fn leaf(node: u32, feature: u32) -> Self {
        Self { threshold: f64::INFINITY, feature, link: node << FLAG_BITS }
    }

    /// A split, whose set of codes is appended to `sets` if it has one.
    pub(super) fn split(feature: u32, rule: &Rule, left: u32, sets: &mut Vec<CodeSet>) -> Self {
        let (threshold, missing, kind) = match *rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                (threshold, missing, if zero_is_missing { ZERO_IS_MISSING } else { 0 })
            }
            Rule::Categorical { ref codes, missing, unknown } => {
                sets.push(CodeSet::new(codes.clone(), unknown));
                ((sets.len() - 1) as f64, missing, CATEGORICAL)
            }
        };
        let missing = if missing == Side::Right { MISSING_RIGHT } else { 0 };
        Self { threshold, feature, link: (left << FLAG_BITS) | kind | missing }
    }

    pub(crate) fn rule(self, sets: &[CodeSet]) -> Rule {
        let missing = self.missing();
        match self.set(sets) {
            Some(set) => {
                Rule::Categorical { codes: set.codes.clone(), missing, unknown: set.unknown }
            }
            None => {
                let zero_is_missing = self.has(ZERO_IS_MISSING);
                Rule::Numeric { threshold: self.threshold, missing, zero_is_missing }
            }
        }
    }

    #[inline]
    pub(crate) fn missing(self) -> Side {
        Side::left_if(!self.has(MISSING_RIGHT))
    }

    #[inline]
    pub(crate) fn left(self) -> u32 {
        self.link >> FLAG_BITS
    }

    #[inline]
    pub(super) fn set(self, sets: &[CodeSet]) -> Option<&CodeSet> {
        self.has(CATEGORICAL).then(|| &sets[self.threshold as usize])
    }

    /// Whether [`PackedNode::plain_goes_right`] is all there is to the rule.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        !self.has(ZERO_IS_MISSING | CATEGORICAL)
    }

    #[inline]
    pub(crate) fn plain_goes_right(self, value: f64) -> bool {
        (value > self.threshold) | (value.is_nan() & self.has(MISSING_RIGHT))
    }

    /// Applies any rule to a value of a feature that has this many categories.
    #[inline]
    pub(crate) fn goes_right(self, value: f64, categories: u32, sets: &[CodeSet]) -> bool {
        if self.is_plain() {
            return self.plain_goes_right(value);
        }
        if value.is_nan() || (self.has(ZERO_IS_MISSING) && value.abs() <= Rule::ZERO_BAND) {
            return self.has(MISSING_RIGHT);
        }
        match (self.set(sets), known_code(value, categories)) {
            (Some(set), Some(code)) => !set.contains(code),
            (Some(set), None) => set.unknown == Side::Right,
            (None, _) => value > self.threshold,
        }
    }

    #[inline]
    fn has(self, flags: u32) -> bool {
        self.link & flags != 0
    }
}

/// The value as a code, if it is from 0 to below `categories`. A fraction is cut off, as in XGBoost
/// and LightGBM.
#[inline]
pub(crate) fn known_code(value: f64, categories: u32) -> Option<u32> {
    let code = value as u32;
    (value >= 0.0 && code < categories).then_some(code)
}

/// The codes that a categorical split sends left. Its memory follows their number, not their size.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CodeSet {
    /// One bit for each code below 256, which spares most features the search.
    low: [u64; 4],
    /// All the codes, ascending.
    pub(super) codes: Vec<u32>,
    unknown: Side,
}

impl CodeSet {
    fn new(mut codes: Vec<u32>, unknown: Side) -> Self {
        codes.sort_unstable();
        codes.dedup();
        let mut low = [0; 4];
        for code in &codes {
            if let Some(word) = low.get_mut(*code as usize / 64) {
                *word |= 1 << (code % 64);
            }
        }
        Self { low, codes, unknown }
    }

    #[inline]
    fn contains(&self, code: u32) -> bool {
        match self.low.get(code as usize / 64) {
            Some(word) => (word >> (code % 64)) & 1 != 0,
            None => self.codes.binary_search(&code).is_ok(),
        }
    }
}
