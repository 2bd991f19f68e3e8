//! Tests of the model, its scoring and its files, and of parameters and metrics.

mod build;
mod files;
#[cfg(feature = "train")]
mod losses;
#[cfg(feature = "parallel")]
mod metrics;
mod monotonicity;
#[cfg(feature = "parallel")]
mod ndcg;
#[cfg(feature = "train")]
mod objectives;
#[cfg(feature = "train")]
mod params;
mod row;
mod samples;
mod saving;
mod score;
