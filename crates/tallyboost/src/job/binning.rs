//! The job's rows as bins, with the arithmetic features that a run asks for.

use gbm::{Dataset, Derived, Fold, Params, TrainError};

use super::Job;
use crate::Result;
use crate::input::moments::{Moments, Variable};
use crate::prepare::plan::TrainingPlan;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};

impl Job {
    /// With the features that the recipe names. They are kept if they serve more than one run.
    pub(super) fn bin(&self) -> Result<Dataset> {
        if let Some(dataset) = self.binned.as_ref().and_then(|binned| binned.get()) {
            return self.plan.recipe.device.holding(dataset.clone());
        }
        let dataset = self.bin_as(&self.plan)?;
        self.plan.recipe.device.holding(match &self.binned {
            Some(binned) => binned.get_or_init(|| dataset).clone(),
            None => dataset,
        })
    }

    /// With the features that `params` name. Any others than the recipe's take passes over the rows.
    pub(super) fn bin_for(&self, params: &Params) -> Result<Dataset> {
        if params.arithmetic_features.0 == self.plan.input.bins.arithmetic {
            return self.bin();
        }
        let mut plan = self.plan.clone();
        plan.plan_arithmetic(params)?;
        plan.recipe.device.holding(self.bin_as(&plan)?)
    }

    fn bin_as(&self, plan: &TrainingPlan) -> Result<Dataset> {
        let input = &plan.input;
        let derived = self.with_shares(input.bins.derived(&input.schema))?;
        Ok((self.training.bin(plan)?)
            .with_target(input.target.clone())
            .with_roles(input.roles.clone())
            .with_derived(derived)
            .split_by(input.split_by()))
    }

    /// Has each weighted sum share its credit by the variances of its terms. Equal shares would make a
    /// column with a tiny weight look as important as any.
    fn with_shares(&self, mut all: Vec<Derived>) -> Result<Vec<Derived>> {
        let coefficients = |of: &Derived| of.as_arithmetic()?.coefficients();
        let sums = all.iter().filter(|it| coefficients(it).is_some());
        let mut columns: Vec<_> = sums.flat_map(Derived::inputs).copied().collect();
        columns.sort_unstable();
        columns.dedup();
        let alone = columns.iter().map(|&it| vec![Variable::Feature(it as usize)]);
        let moments = self.scan_moments(alone.collect(), None)?;
        let deviation = |column| moments[columns.partition_point(|&it| it < column)].deviation(0);

        for derived in &mut all {
            let Some((sum, factors)) = derived.as_arithmetic().zip(coefficients(derived)) else {
                continue;
            };
            let terms =
                factors.iter().zip(derived.inputs()).map(|(factor, &it)| factor * deviation(it));
            let variances: Vec<_> = terms.map(|term| term * term).collect();
            let total: f64 = variances.iter().sum();
            if total.is_normal() {
                let shares = variances.iter().map(|variance| variance / total).collect();
                let (inputs, operations) = (derived.inputs().to_vec(), sum.operations().to_vec());
                *derived = Derived::arithmetic(derived.name(), inputs, operations, shares)
                    .map_err(TrainError::from)?;
            }
        }
        Ok(all)
    }

    /// Those of each of some `groups` of variables, in all rows or in those that `fold` trains on.
    pub(super) fn scan_moments(
        &self,
        groups: Vec<Vec<Variable>>,
        fold: Option<&Fold>,
    ) -> Result<Vec<Moments>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let scan = Scan::Moments { groups, absent: self.schema().absent, fold: fold.cloned() };
        match self.training.scan(scan)? {
            ScanOutput::Moments(moments) => Ok(moments),
            _ => Err(unexpected_reply()),
        }
    }
}
