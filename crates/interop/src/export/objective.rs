//! The objective that an exported model names.

use gbm::{ForeignObjective, Library, Model, Transform};

use super::Obstacle;

/// Of the library's objectives that `fit`, the model's own, or else the first.
pub(crate) fn choose(
    model: &Model,
    library: Library,
    fit: impl Fn(&ForeignObjective) -> bool,
) -> Result<ForeignObjective, Obstacle> {
    let fitting = || library.objectives().filter(|it| it.is_exported && fit(it));
    let own = fitting().find(|it| it.recorded_name() == model.objective());
    own.or_else(|| fitting().next()).ok_or_else(|| Obstacle::transform(model))
}

/// Whether two links predict the same from so many margins, but for a sigmoid's factor.
pub(crate) fn links_agree(ours: Transform, theirs: Transform, outputs: usize) -> bool {
    use Transform::{Identity, Sigmoid, Sorted};
    match (ours, theirs) {
        (Identity | Sorted, Identity | Sorted) if outputs == 1 => true,
        (Sigmoid { .. }, Sigmoid { .. }) => true,
        _ => ours == theirs,
    }
}
