//! An estimate of the work in a round, which is the same on every machine.
//!
//! Its unit is about a nanosecond of one thread. It only has to be right within a small factor.

use gbm::{Dataset, Model};
use ghist::Cuts;

const PER_ROW: f64 = 25.0;
const PER_ROW_AND_LEVEL: f64 = 3.0;
const PER_VALUE_AND_LEVEL: f64 = 0.28;
const PER_BIN_AND_LEAF: f64 = 2.0;
/// What looking at a feature costs, in bins.
const BINS_PER_FEATURE: f64 = 12.0;
const DERIVED_BINS: f64 = 128.0;
/// With vector leaves, for each output but the first.
const PER_ROW_AND_OUTPUT: f64 = 5.0;
const PER_LEAF_AND_OUTPUT: f64 = 60.0;

#[derive(Clone, Copy)]
pub(super) struct WorkEstimate {
    rows: f64,
    /// The values that a row stores.
    values: f64,
    bins: f64,
    /// The derived features that those include.
    binned_derived: usize,
    /// The values in a leaf.
    pub leaf_values: usize,
}

impl WorkEstimate {
    pub fn new(dataset: &Dataset, cuts: &Cuts, leaf_values: usize) -> Self {
        let listed = cuts.features().listed().map(|(_, cuts)| cuts);
        let varying = || listed.clone().filter(|cuts| cuts.density() > 0.0);
        // Only thin features are stored sparsely, at three times the cost per value.
        let values = varying().map(|cuts| (8.0 * cuts.density()).min(1.0)).sum();
        let bins = varying().map(|cuts| cuts.bins() as f64 + BINS_PER_FEATURE).sum();
        Self {
            rows: dataset.rows() as f64,
            values,
            bins,
            binned_derived: dataset.derived().len(),
            leaf_values,
        }
    }

    pub fn of_tree(self, leaves: usize) -> f64 {
        let per_leaf = self.bins * PER_BIN_AND_LEAF + self.more_outputs() * PER_LEAF_AND_OUTPUT;
        self.of_rows(leaves) + leaves as f64 * per_leaf
    }

    /// The part of that which grows with the rows.
    pub fn of_rows(self, leaves: usize) -> f64 {
        let levels = f64::from(leaves.next_power_of_two().ilog2());
        let per_row = PER_ROW + levels * (PER_ROW_AND_LEVEL + PER_VALUE_AND_LEVEL * self.values);
        self.rows * (per_row + self.more_outputs() * PER_ROW_AND_OUTPUT)
    }

    fn more_outputs(self) -> f64 {
        (self.leaf_values - 1) as f64
    }

    /// The work that went into all trees of a model.
    pub fn of(mut self, model: &Model) -> f64 {
        let derived = (model.derived().len() - self.binned_derived) as f64;
        (self.values, self.bins) = (self.values + derived, self.bins + derived * DERIVED_BINS);
        model.trees().iter().map(|tree| self.of_tree(tree.leaves())).sum()
    }
}
