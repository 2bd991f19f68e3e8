//! Checks a model against what was asked of it.

use gbm::{Model, Monotones, Monotonicity};
use messages::message;

use crate::{Error, Result};

/// A monotone constraint, and what the trees prove about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConstraintCheck {
    /// The feature's name.
    pub feature: String,
    /// The direction that was asked for.
    pub asked: Monotonicity,
    /// The direction that is proved.
    pub found: Monotonicity,
}

impl ConstraintCheck {
    /// Whether the constraint is proved. A feature that has no effect satisfies both directions.
    pub fn holds(&self) -> bool {
        self.found == self.asked || self.found == Monotonicity::Constant
    }
}

/// Checks the monotone constraints that a model was trained with, and the `further` ones.
///
/// # Errors
/// If one names no numeric feature of the model.
pub fn check_constraints(model: &Model, further: &Monotones) -> Result<Vec<ConstraintCheck>> {
    let mut signs =
        model.parameter("monotone_constraints").unwrap_or_default().parse::<Monotones>()?.0;
    signs.extend(further.0.clone());
    let check = |(feature, sign): (String, i8)| {
        let found = model.schema().position(&feature).and_then(|i| model.monotonicity(i));
        let unknown = message!("{feature:?} is not a numeric feature of the model");
        let found = found.ok_or(Error::InvalidOption(unknown))?;
        let asked = if sign > 0 { Monotonicity::Increasing } else { Monotonicity::Decreasing };
        Ok(ConstraintCheck { feature, asked, found })
    };
    signs.into_iter().map(check).collect()
}
