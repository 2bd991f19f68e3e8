//! Training: a data set, what is settled before the first tree, and the boosting loop.

mod class_weights;
mod dataset;
mod early_stopping;
mod intercepts;
mod margins;
mod probabilities;
mod resume;
mod setup;
mod trainer;
mod validation;

use std::ops::ControlFlow;

use ghist::Schema;

pub use dataset::Dataset;
pub use early_stopping::EarlyStopping;
pub use margins::Margins;
pub use probabilities::ClassMargins;
pub use setup::MAX_OUTPUTS;
pub use trainer::Trainer;
pub use validation::Curve;

use crate::data::{Examples, TrainError};
use crate::model::Model;
use crate::params::Params;

/// Bins some rows and trains on them, in the current rayon pool. [`Trainer`] offers the rest.
///
/// ```
/// use gbm::{Examples, Params, PredictOptions};
/// use ghist::{Features, Schema};
///
/// let xs: Vec<f64> = (0..100).map(f64::from).collect();
/// let ys: Vec<f64> = xs.iter().map(|&x| if x < 50.0 { 1.0 } else { 3.0 }).collect();
/// let features = Features::row_major(&xs, 1)?;
/// let model = gbm::train(Schema::numeric(1), Examples::new(features.clone(), &ys), &Params::default())?;
/// assert!((model.predict(&features, PredictOptions::default())?[99] - 3.0).abs() < 0.001);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As [`Dataset::new`], [`Trainer::new`] and [`Trainer::step`].
pub fn train(schema: Schema, examples: Examples<'_>, params: &Params) -> Result<Model, TrainError> {
    let dataset = Dataset::new(schema, &[examples], params.max_bin)?;
    Trainer::new(&dataset, params)?.run(|_| ControlFlow::Continue(()))
}
