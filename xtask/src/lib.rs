//! Project chores.
