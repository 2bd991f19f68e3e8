//! Why one blocking beats another.

use gbm::ExplainOptions;
use hwmodel::conv::{Blocking, FEATURE_NAMES};
use serde::Serialize;

use crate::model::{features, rows};
use crate::{CostModel, Error, RankedBlocking};

/// The gap between two scores, shared out among the things in which the blockings differ.
///
/// A score is a prediction times a padding efficiency. The gap in predictions is shared by SHAP,
/// with the second blocking as the background, and counts at the mean padding efficiency. The gap
/// in padding counts at the mean prediction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The blocking that is explained.
    pub first: Blocking,
    /// The one that it is compared with.
    pub second: Blocking,
    /// The first's score less the second's, which the contributions add up to.
    pub gap: f64,
    /// Largest in size first.
    pub contributions: Vec<Contribution>,
}

/// One difference between two blockings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// A feature's name, or `pad_eff`.
    pub name: &'static str,
    /// Its value for the first blocking.
    pub first: f32,
    /// Its value for the second.
    pub second: f32,
    /// What it adds to the first's lead.
    pub effect: f64,
}

impl Explanation {
    pub(crate) fn new(
        model: &CostModel,
        first: &RankedBlocking,
        second: &RankedBlocking,
    ) -> Result<Self, Error> {
        let (ours, theirs) = (&first.analysis, &second.analysis);
        let (row, other) = (rows([ours]), rows([theirs]));
        let background = features(&other)?;
        let options = ExplainOptions::default().background(&background);
        let shap = model.model().shap_values(&features(&row)?, options).map_err(Error::invalid)?;

        let mean = |a: f32, b: f32| f64::midpoint(a.into(), b.into());
        let padding = mean(ours.padding_efficiency, theirs.padding_efficiency);
        let of_features = FEATURE_NAMES.iter().enumerate().map(|(i, name)| Contribution {
            name,
            first: ours.features[i],
            second: theirs.features[i],
            effect: shap[i] * padding,
        });
        let of_padding = Contribution {
            name: "pad_eff",
            first: ours.padding_efficiency,
            second: theirs.padding_efficiency,
            effect: f64::from(ours.padding_efficiency - theirs.padding_efficiency)
                * mean(first.prediction, second.prediction),
        };
        let mut contributions: Vec<_> =
            of_features.chain([of_padding]).filter(|part| part.first != part.second).collect();
        contributions.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
        Ok(Self {
            first: ours.kernel.blocking,
            second: theirs.kernel.blocking,
            gap: f64::from(first.score) - f64::from(second.score),
            contributions,
        })
    }
}
