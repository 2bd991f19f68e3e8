//! The seam between a planter and the rows of one output.

use exact::Draws;
use hist_kernels::{Grid, MaxAbs};
use tree::{NodeId, TreeRows};

use super::TrainError;
use super::output::OutputRows;
use super::quantile::{Digits, Residuals, add};
use super::sample::{Sampler, Sizes};

/// One output's rows in all shards. Each method does what that of [`OutputRows`] does, and merges.
pub(super) trait Plot {
    fn keep_start(&mut self);

    fn sizes(&mut self, coarse: Grid) -> Result<Sizes, TrainError>;

    fn sample(&mut self, sampler: Sampler, draws: Draws) -> Result<MaxAbs, TrainError>;

    fn shards(&mut self) -> Vec<impl TreeRows<Error: Into<TrainError> + Send> + Send>;

    /// A function that makes each pass of the search for the quantiles of the last tree's leaves.
    fn leaf_digits(
        &mut self,
        landings: &[NodeId],
        coarse: Grid,
    ) -> impl FnMut(&Digits) -> Result<Vec<u64>, TrainError>;

    fn add_tree(&mut self, node_values: Vec<f64>);
}

impl Plot for Vec<OutputRows<'_>> {
    fn keep_start(&mut self) {
        self.iter_mut().for_each(OutputRows::keep_start);
    }

    fn sizes(&mut self, coarse: Grid) -> Result<Sizes, TrainError> {
        Ok(self.iter().map(|rows| rows.sizes(coarse)).fold(Sizes::default(), Sizes::merge))
    }

    fn sample(&mut self, sampler: Sampler, draws: Draws) -> Result<MaxAbs, TrainError> {
        let peaks = self.iter_mut().map(|rows| rows.sample(sampler, draws));
        Ok(peaks.fold(MaxAbs::default(), MaxAbs::merge))
    }

    fn shards(&mut self) -> Vec<impl TreeRows<Error: Into<TrainError> + Send> + Send> {
        self.iter_mut().map(OutputRows::shard).collect()
    }

    fn leaf_digits(
        &mut self,
        landings: &[NodeId],
        coarse: Grid,
    ) -> impl FnMut(&Digits) -> Result<Vec<u64>, TrainError> {
        let mut all: Vec<Residuals> =
            self.iter().map(|rows| rows.leaf_residuals(landings, coarse)).collect();
        move |digits| Ok(all.iter_mut().map(|of| of.count(digits)).reduce(add).unwrap_or_default())
    }

    fn add_tree(&mut self, node_values: Vec<f64>) {
        self.iter_mut().for_each(|rows| rows.add_tree(&node_values));
    }
}
