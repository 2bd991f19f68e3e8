//! Tests of the model, its scoring and its files, and of parameters and objectives.

mod build;
#[path = "../counting/mod.rs"]
mod counting;
mod derived;
mod files;
#[cfg(feature = "train")]
mod losses;
mod monotonicity;
#[cfg(feature = "train")]
mod objectives;
#[cfg(feature = "train")]
mod params;
mod row;
mod samples;
mod saving;
mod score;
