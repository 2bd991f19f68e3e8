//! Checks a model against what was asked of it.

use gbm::{Model, Monotones, Monotonicity};
use messages::message;
use report::ConstraintCheck;

use crate::{Error, Result};

/// Checks the monotone constraints that a model was trained with, and the `further` ones.
///
/// # Errors
/// If one names no numeric feature of the model.
pub fn check_constraints(model: &Model, further: &Monotones) -> Result<Vec<ConstraintCheck>> {
    let mut signs =
        model.parameter("monotone_constraints").unwrap_or_default().parse::<Monotones>()?.0;
    signs.extend(further.0.clone());
    let check = |(feature, sign): (String, i8)| {
        let asked = if sign > 0 { Monotonicity::Increasing } else { Monotonicity::Decreasing };
        let unknown = message!("{feature:?} is not a numeric feature of the model");
        ConstraintCheck::of(model, &feature, asked).ok_or(Error::InvalidOption(unknown))
    };
    signs.into_iter().map(check).collect()
}
