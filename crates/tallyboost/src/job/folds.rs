//! The folds of a cross-validation: our own, or those that the user lists.

use gbm::{Dataset, Fold, FoldRole};
use messages::Opt;

use super::Job;
use crate::error::ensure;
use crate::{Recipe, Result};

/// The rows of one fold, by their positions from 0 among all that the job was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListedFold {
    /// Those to train on.
    pub training: Vec<usize>,
    /// Those to score.
    pub held_out: Vec<usize>,
}

/// A fold, and the binned rows as it divides them.
pub(super) struct FoldData {
    pub name: String,
    pub fold: Fold,
    pub dataset: Dataset,
}

impl Job {
    /// Has [`Job::cross_validate`] use these folds, which may overlap and leave rows out. The search of
    /// the `auto` preset and category statistics still go by the recipe's `fold_by` or `time_by`.
    ///
    /// # Errors
    /// If there are none or too many, a fold has a row twice, lacks one or cuts a query, or the rows have
    /// weights or queries and are not in memory.
    pub fn set_folds(&mut self, folds: &[ListedFold]) -> Result<()> {
        let most = Recipe::MAX_FOLDS;
        ensure!(
            (1..=most).contains(&folds.len()),
            InvalidOption,
            "there must be 1 to {most} folds"
        );
        let roles = &self.plan.input.roles;
        ensure!(
            self.training.resident().is_some() || (roles.weight.is_none() && roles.group.is_none()),
            Unsupported,
            "folds of your own need rows with weights or queries to be in memory; pass {} or {}",
            Opt::FoldBy,
            Opt::TimeBy
        );
        let listed = |(index, fold)| Ok(Fold::listed(self.roles_in(fold, index + 1)?, index));
        self.listed_folds = (0..).zip(folds).map(listed).collect::<Result<_>>()?;
        Ok(())
    }

    /// The role of each training row in the fold with this `number`.
    fn roles_in(&self, fold: &ListedFold, number: u32) -> Result<Vec<FoldRole>> {
        let given = self.plan.has_weight.as_ref().map_or(self.rows(), |all| all.len());
        let mut roles = vec![FoldRole::Unused; given];
        for (rows, role) in
            [(&fold.training, FoldRole::Training), (&fold.held_out, FoldRole::HeldOut)]
        {
            for &row in rows {
                ensure!(
                    row < given,
                    Data,
                    "fold {number} has the position {row}, but there are {given} rows"
                );
                let is_new = std::mem::replace(&mut roles[row], role) == FoldRole::Unused;
                ensure!(is_new, Data, "fold {number} has the position {row} twice");
            }
        }
        let mut has_weight = self.plan.has_weight.iter().flat_map(|all| all.iter());
        roles.retain(|_| has_weight.next() != Some(&false));
        let Some(meta) = self.training.resident().map(|rows| &rows.meta) else { return Ok(roles) };
        let roles =
            Vec::from_iter((0..meta.rows()).map(|row| roles[meta.source_row(row) as usize]));
        let queries = meta.groups.as_deref().unwrap_or_default();
        let is_cut = |row: usize| queries[row] == queries[row - 1] && roles[row] != roles[row - 1];
        ensure!(
            !(1..queries.len()).any(is_cut),
            Data,
            "fold {number} cuts a query; keep each one whole"
        );
        Ok(roles)
    }

    pub(super) fn fold_count(&self) -> usize {
        match self.listed_folds.len() {
            0 => self.plan.recipe.folds.unwrap_or(Recipe::FOLDS),
            listed => listed,
        }
    }

    pub(super) fn divide(&self) -> Result<Vec<FoldData>> {
        let (all, count) = (self.bin_for(self.params())?, self.fold_count());
        let folds = match &self.listed_folds[..] {
            [] => all.folds(count as u32, self.plan.input.split_by(), self.plan.params.seed)?,
            listed => listed.into(),
        };
        let with_rows = |fold: Fold| {
            let (name, dataset) = (format!("fold {}", fold.index + 1), all.holding_out(&fold)?);
            let has_rows = dataset.rows() > 0 && dataset.held_out_rows() > 0;
            let is_ours = self.listed_folds.is_empty();
            ensure!(has_rows || is_ours, Data, "{name} needs rows to train on and rows to score");
            ensure!(
                has_rows,
                Conflict,
                "there are too few rows, groups or different times for {count} folds; lower {}",
                Opt::Folds
            );
            Ok(FoldData { name, fold, dataset })
        };
        folds.into_iter().map(with_rows).collect()
    }
}
