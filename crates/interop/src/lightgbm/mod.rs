//! LightGBM's text models.

mod block;
mod columns;
mod counts;
mod lists;
mod owners;
mod read;
mod write;

use gbm::{ForeignObjective, Task, Transform};

pub(crate) use read::read;
pub(crate) use write::write;

// The parts of a node's `decision_type`.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;
const MISSING_NONE: u8 = 0;
const MISSING_ZERO: u8 = 4;
const MISSING_NAN: u8 = 8;

/// Whether `sqrt` after this objective squares the margins.
fn takes_sqrt(objective: &ForeignObjective) -> bool {
    matches!(objective.link, Transform::Identity | Transform::Sorted)
        && objective.task == Task::Regression
        && !objective.alias.ignores_sqrt
}
