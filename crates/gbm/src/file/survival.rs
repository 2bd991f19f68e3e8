//! Between what a survival model keeps and its stored section.

use metrics::Survival;

use super::FileError;
use super::real::Real;
use super::stored::{GatedBaseline, Hazard, SurvivalSection};
use crate::{Baseline, Gate, Model, Roles};

pub(super) fn store_survival(model: &Model) -> Option<SurvivalSection> {
    let hazard = match model.survival()? {
        Survival::Aft { distribution, scale } => Hazard::Aft { distribution, scale: Real(scale) },
        Survival::Cox(ties) => {
            let steps =
                |of: &Baseline| of.steps.iter().map(|it| (Real(it.0), Real(it.1))).collect();
            let gated =
                |(Gate { feature, threshold }, baseline): &(Gate, Baseline)| GatedBaseline {
                    feature: *feature,
                    threshold: Real(*threshold),
                    baseline: steps(baseline),
                };
            let fallbacks =
                Vec::from_iter(model.baseline().iter().flat_map(|it| &it.behind_gates).map(gated));
            let baseline = model.baseline().map(steps).unwrap_or_default();
            match fallbacks.is_empty() {
                true => Hazard::Cox { ties, baseline },
                false => Hazard::CoxWithFallbacks { ties, baseline, fallbacks },
            }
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
    let (survival, steps, fallbacks) = match stored.hazard {
        Hazard::Cox { ties, baseline } => (Survival::Cox(ties), baseline, Vec::new()),
        Hazard::CoxWithFallbacks { ties, baseline, fallbacks } => {
            (Survival::Cox(ties), baseline, fallbacks)
        }
        Hazard::Aft { distribution, scale } => {
            (Survival::Aft { distribution, scale: scale.0 }, Vec::new(), Vec::new())
        }
    };
    model.set_survival(Some(survival))?;
    if !steps.is_empty() {
        let checked = |steps: Vec<(Real, Real)>| {
            Baseline::checked(steps.iter().map(|it| (it.0.0, it.1.0)).collect())
        };
        let mut all = checked(steps)?;
        for GatedBaseline { feature, threshold, baseline } in fallbacks {
            all.add_behind(Gate { feature, threshold: threshold.0 }, checked(baseline)?);
        }
        model.set_baseline(Some(all))?;
    }
    Ok(())
}
