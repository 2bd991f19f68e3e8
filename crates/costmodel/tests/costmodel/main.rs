//! Through the public API. No time here is a measurement: each is derived from a formula or a model.

mod agreement;
mod loading;
mod training;
mod tuned;

use std::path::PathBuf;

use costmodel::{Measurement, Models, Ranking};
use hwmodel::conv::Space;
use hwmodel::{ConvProblem, Propagation};

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TALLYBOOST_DATA").expect("TALLYBOOST_DATA"))
        .join("onednn")
        .join(path)
}

/// Prints rows of a table, and checks that the manual has them.
fn assert_documented(rows: &str) {
    println!("{rows}");
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/onednn-tuning.md");
    assert!(std::fs::read_to_string(page).unwrap().contains(rows), "the manual is out of date");
}

fn space(layer: &ConvProblem) -> Space {
    Space::new("a770".parse().unwrap(), layer, Propagation::Forward, "f16".parse().unwrap())
        .unwrap()
}

/// Layers with many different counts of operations.
fn layers(count: u32) -> Vec<ConvProblem> {
    let layer = |i| format!("mb32ic{}ih{}oc{}kh3ph1", 32 * (1 + i % 7), 9 + i, 48 + 16 * (i % 11));
    (0..count).map(|i| layer(i).parse().unwrap()).collect()
}

/// Every `step`th candidate, taking `slowdown` times as long as the models or the estimate say.
fn samples(
    layers: &[ConvProblem],
    models: Option<&Models>,
    step: usize,
    slowdown: f64,
) -> Vec<Measurement> {
    let rankings = layers.iter().map(|layer| Ranking::new(space(layer), models).unwrap());
    let entries = rankings.flat_map(|ranking| ranking.entries().to_vec()).step_by(step);
    let timed =
        entries.filter_map(|e| Some((e.analysis, e.analysis.seconds(e.prediction.into())?)));
    timed
        .map(|(analysis, seconds)| Measurement::new(analysis, slowdown * seconds, 1.0).unwrap())
        .collect()
}
