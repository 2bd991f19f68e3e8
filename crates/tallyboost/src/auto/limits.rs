//! The Hessian of a typical row, which is the unit of `min_child_weight` and `reg_lambda`.
//!
//! In that unit, no scale of the labels or the weights and no small number of rows keeps trees from
//! splitting.

use gbm::{CategoryEncoding, Dataset, FirstRound, Metric, MultiStrategy, Rescaling};
use ghist::FeatureCuts;

use super::{Named, TrialRunner};
use crate::Result;
use crate::prepare::plan::TrainingPlan;
use crate::prepare::vector_leaves;

/// The least share of the mean weight that counts as a row.
const LIGHTEST_ROW: f64 = 0.125;

/// What one round of stumps tells.
pub(super) struct FirstStumps {
    pub metric: Metric,
    /// The trees of a search's round, and the values in each of their leaves.
    pub trees: usize,
    pub leaf_values: usize,
    pub round: FirstRound,
    /// The Hessian of a typical row.
    pub unit: f64,
}

impl FirstStumps {
    /// It also finds any fault in the labels.
    pub fn grow(runner: &dyn TrialRunner, plan: &TrainingPlan, dataset: &Dataset) -> Result<Self> {
        let mut stump = plan.params.clone();
        (stump.rounds, stump.max_depth, stump.early_stopping_rounds) = (1, 1, 0);
        (stump.subsample, stump.num_parallel_tree) = (1.0, 1);
        stump.multi_strategy = MultiStrategy::OneOutputPerTree;
        stump.category_encoding = CategoryEncoding::Sets;
        let mut trainer = runner.start(dataset, &stump, false)?;
        trainer.step()?;

        let (rows, trees) = (dataset.rows(), trainer.model().trees());
        let cuts = super::texts::usable_cuts(dataset, plan);
        let cuts = cuts.features().listed().map(|(_, cuts)| cuts);
        let covers = trees.iter().map(|tree| tree.statistics().covers[0]);
        let varying = cuts.clone().filter(|cuts| cuts.density() > 0.0).count().max(1) as f64;
        let round = FirstRound {
            rows,
            weight: dataset.weight() / rows as f64,
            hessian: covers.sum::<f64>() / (trees.len() * rows) as f64,
            least_positive_label: dataset.least_positive_label(),
            // As with counts of words, where a node has few features to choose from, and few values.
            is_sparse: cuts.map(FeatureCuts::density).sum::<f64>() < 0.05 * varying,
        };
        let unit = match runner.has_own_loss() {
            true => round.hessian,
            false => (plan.params.objective.description().hessians.search_unit)(&round),
        };
        let leaf_values = vector_leaves::leaf_values(plan, trees.len());
        let trees = trees.len() / leaf_values * plan.params.num_parallel_tree;
        Ok(Self { metric: trainer.metric().for_search(), trees, leaf_values, round, unit })
    }
}

/// The limits of a run without a search, as far as they are not the user's. For squared errors without
/// weights, they are those of `plain`.
pub(crate) fn limits(
    runner: &dyn TrialRunner,
    plan: &TrainingPlan,
    dataset: &Dataset,
) -> Result<Named> {
    let settings = &plan.recipe.settings;
    if settings.is_set("min_child_weight") && settings.is_set("reg_lambda") {
        return Ok(Vec::new());
    }
    let FirstStumps { round, unit, .. } = FirstStumps::grow(runner, plan, dataset)?;
    let (least, penalty) = match plan.params.objective.description().hessians.rescaling {
        _ if runner.has_own_loss() => (unit, unit),
        Rescaling::MeanHessian => (unit, unit),
        Rescaling::MeanWeight => (unit, round.weight),
        Rescaling::Zero if unit < 0.25 * round.weight => (0.0, 0.0),
        Rescaling::Zero => (unit, unit),
    };
    // Where weights count rows, the lightest is one row, and the model is that of the repeated rows.
    let row = (dataset.least_weight() / round.weight).max(LIGHTEST_ROW);
    let mut limits =
        vec![("min_child_weight", rounded(row * least)), ("reg_lambda", rounded(row * penalty))];
    limits.retain(|(name, _)| !settings.is_set(name));
    Ok(limits)
}

/// Two significant digits, which people can read and type.
pub(crate) fn rounded(value: f64) -> String {
    let text = format!("{value:.1e}");
    let is_readable = |value: &f64| *value == 0.0 || (1e-4..1e6).contains(value);
    text.parse::<f64>().ok().filter(is_readable).map_or(text, |value| value.to_string())
}
