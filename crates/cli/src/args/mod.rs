//! The groups of flags that several commands share.

mod parameters;
mod reading;
mod recipe;
mod storage;

pub use parameters::{join_switches, suggest_parameter};
pub use reading::ReadArgs;
pub use recipe::{RecipeArgs, monotones};
pub use storage::{JobFiles, StorageArgs};
