//! Between what a survival model keeps and its stored section.

use metrics::Survival;

use super::FileError;
use super::real::Real;
use super::stored::{Hazard, SurvivalSection};
use crate::{Baseline, Model, Roles};

pub(super) fn store_survival(model: &Model) -> Option<SurvivalSection> {
    let hazard = match model.survival()? {
        Survival::Aft { distribution, scale } => Hazard::Aft { distribution, scale: Real(scale) },
        Survival::Cox(ties) => {
            let steps = model.baseline().into_iter().flat_map(|it| &it.steps);
            let baseline = steps.map(|&(time, hazard)| (Real(time), Real(hazard))).collect();
            Hazard::Cox { ties, baseline }
        }
    };
    Some(SurvivalSection { event: model.roles().event.clone(), hazard })
}

/// It comes after the trees, since changing those drops a baseline.
pub(super) fn restore_survival(
    model: &mut Model,
    stored: SurvivalSection,
) -> Result<(), FileError> {
    model.set_roles(Roles { event: stored.event, ..model.roles().clone() });
    let (survival, steps) = match stored.hazard {
        Hazard::Cox { ties, baseline } => (Survival::Cox(ties), baseline),
        Hazard::Aft { distribution, scale } => {
            (Survival::Aft { distribution, scale: scale.0 }, Vec::new())
        }
    };
    model.set_survival(Some(survival))?;
    if !steps.is_empty() {
        let steps = steps.into_iter().map(|(time, hazard)| (time.0, hazard.0));
        model.set_baseline(Some(Baseline::checked(steps.collect())?));
    }
    Ok(())
}
