//! Importing and exporting, through the public API.

mod category_lists;
mod damage;
mod derived;
mod exports;
mod fixtures;
mod imports;
mod old_xgboost;
mod onednn;
mod samples;

use gbm::{Model, PredictOptions};
use ghist::Features;

fn score(model: &Model, rows: &[f64], margin: bool) -> Vec<f64> {
    let rows = Features::row_major(rows, model.schema().fields.len()).unwrap();
    model.predict(&rows, PredictOptions::default().margin(margin).without_offsets()).unwrap()
}
