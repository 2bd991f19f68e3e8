//! When the search lets all outputs share their trees, and how large those may be.

use gbm::Task;

use super::plan::TrainingPlan;

/// With fewer classes, their own trees are as quick and a little better.
const FEWEST_CLASSES: usize = 8;
/// The most values in all leaves of a tree, and of a model unless its trial needed more.
pub(crate) const TREE_VALUES: usize = 1 << 16;
pub(crate) const MODEL_VALUES: usize = 1 << 23;
/// Whoever sets one of these has a tree per class in mind. Shared trees must be larger, and more.
const PER_CLASS: [&str; 7] = [
    "multi_strategy",
    "rounds",
    "max_depth",
    "max_leaves",
    "grow_policy",
    "num_parallel_tree",
    "monotone_constraints",
];

/// The values in a leaf of the trees that a search grows for so many outputs.
pub(crate) fn leaf_values(plan: &TrainingPlan, outputs: usize) -> usize {
    let TrainingPlan { params, recipe, .. } = plan;
    // An export repeats a shared tree for each class.
    let is_chosen = params.objective.task() == Task::Multiclass
        && outputs >= FEWEST_CLASSES
        && !params.portable
        && !PER_CLASS.iter().any(|name| recipe.settings.is_set(name));
    if is_chosen || params.has_vector_leaves(outputs) { outputs } else { 1 }
}
