//! Going on from a model.

use super::Trainer;
use crate::data::{Examples, TrainError};
use crate::model::{Model, Transform, Tree};
use crate::objective::Objective;

impl Trainer<'_> {
    /// Goes on from `model`, keeping its intercepts and all its rounds, which count towards
    /// `params.rounds`. `shards` are the rows that the data set was made from, if it is in memory. With
    /// the same rows and parameters, the result equals a run that was never interrupted.
    ///
    /// # Errors
    /// If the run has begun, the model has other features, classes or outputs or another objective, or
    /// it needs offsets that the rows lack.
    pub fn resume(mut self, mut model: Model, shards: &[Examples<'_>]) -> Result<Self, TrainError> {
        let fresh = &self.model;
        if fresh.rounds() > 0 || !self.curves().is_empty() {
            return Err(TrainError::Misuse("resume comes before any round or validation set"));
        }
        if let Some(problem) = difference(&model, fresh) {
            return Err(TrainError::CannotResume(problem));
        }
        // Other rows give other statistics. The old trees keep theirs, and the new get their own.
        if !model.derived().ends_with(fresh.derived()) {
            fresh.derived().iter().try_for_each(|of| model.push_derived(of.clone()).map(drop))?;
        }
        self.booster.converter.earlier_derived = model.derived().len() - fresh.derived().len();
        self.run.resume(&model, shards)?;

        let patience = model.parameter("early_stopping_rounds").unwrap_or("0");
        self.validation.earlier_patience = patience.parse().ok();
        model.set_default_rounds(None)?;
        model.set_roles(fresh.roles().clone());
        model.set_survival(fresh.survival())?;
        model.see_more(fresh.seen().unwrap_or_default());
        model.set_distributions(fresh.distributions().to_vec())?;
        model.set_parameters(fresh.parameters().to_vec());
        self.tree_bytes = Tree::bytes_of(model.trees());
        self.model = model;
        Ok(self)
    }
}

/// Why `model` cannot take the place of the `fresh` one that a run starts with.
fn difference(model: &Model, fresh: &Model) -> Option<String> {
    let (theirs, ours) = (model.objective(), fresh.objective());
    // A name that is not ours, as in an imported model, says nothing about the loss.
    let same_loss = theirs == ours || theirs.parse::<Objective>().is_err();
    let transform = |of: &Model| match of.transform() {
        Transform::Sorted if of.outputs() == 1 => Transform::Identity,
        other => other,
    };
    let same_outputs = model.outputs() == fresh.outputs()
        && transform(model) == transform(fresh)
        && model.classes() == fresh.classes();
    if model.schema() != fresh.schema() {
        Some("the model to continue has other features or categories".into())
    } else if model.roles().needs_offset && !fresh.roles().needs_offset {
        Some("the model to continue was trained with offsets, so these rows need them too".into())
    } else if !same_loss || !same_outputs {
        Some(format!("a {theirs} model cannot continue with {ours} on these labels"))
    } else {
        None
    }
}
