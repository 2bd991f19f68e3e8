//! How well predictions match times, and how much time is lost by trusting them.

use std::collections::HashMap;

use gbm::{Metric, Scored};
use serde::Serialize;

use super::Measurement;

const TOP: [usize; 3] = [1, 5, 10];

/// One predictor on the held-out layers. The errors are in efficiency, and use the weights.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// What predicted.
    pub name: &'static str,
    /// The number of samples.
    pub rows: usize,
    /// The share of the variance that is explained, unless there is none.
    pub r2: Option<f64>,
    /// The mean absolute error.
    pub mae: Option<f64>,
    /// The mean absolute error as a fraction of the efficiency.
    pub mape: Option<f64>,
    /// For the top 1, 5 and 10.
    pub regret: Vec<Regret>,
}

/// The time lost by trying only the blockings that score highest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Regret {
    /// How many are tried.
    pub top: usize,
    /// The fastest of those over the fastest of all, less 1. It is the mean over the problems (a
    /// shape in some types on a device) with more than one sample, if there are any.
    pub mean: Option<f64>,
}

impl Quality {
    pub(super) fn new(name: &'static str, samples: &[&Measurement], predictions: &[f32]) -> Self {
        let labels: Vec<_> = samples.iter().map(|sample| sample.efficiency).collect();
        let weights: Vec<_> = samples.iter().map(|sample| sample.weight).collect();
        let wide: Vec<_> = predictions.iter().copied().map(f64::from).collect();
        let scored = Scored::new(&labels, &wide, 1).weights(Some(&weights));
        let [r2, mae, mape] =
            [Metric::R2, Metric::Mae, Metric::Mape].map(|metric| metric.evaluate(&scored).ok());
        let problems = times_by_score(samples, predictions);
        let regret = TOP.map(|top| Regret { top, mean: mean_regret(&problems, top) }).into();
        Self { name, rows: samples.len(), r2, mae, mape, regret }
    }
}

/// For each problem that leaves a choice, its times from the highest score down. Among equal scores
/// the slowest comes first, so that a tie earns nothing.
fn times_by_score(samples: &[&Measurement], predictions: &[f32]) -> Vec<Vec<f64>> {
    let mut problems = HashMap::<_, Vec<_>>::new();
    for (Measurement { analysis, seconds, .. }, &prediction) in samples.iter().zip(predictions) {
        let problem = (analysis.kernel.hardware, analysis.kernel.types, analysis.kernel.shape);
        problems.entry(problem).or_default().push((analysis.score(prediction), *seconds));
    }
    let times = |mut tried: Vec<(f32, f64)>| {
        tried.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
        tried.into_iter().map(|(_, seconds)| seconds).collect()
    };
    problems.into_values().filter(|tried| tried.len() > 1).map(times).collect()
}

fn mean_regret(problems: &[Vec<f64>], top: usize) -> Option<f64> {
    let least = |times: &[f64], count| times.iter().take(count).copied().fold(f64::MAX, f64::min);
    let mut regrets: Vec<_> =
        problems.iter().map(|times| least(times, top) / least(times, times.len()) - 1.0).collect();
    // The problems come in no fixed order, which would show in the last digit.
    regrets.sort_by(f64::total_cmp);
    (!regrets.is_empty()).then(|| regrets.iter().sum::<f64>() / regrets.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::mean_regret;

    #[test]
    fn regret_is_the_time_lost_by_the_best_that_is_tried() {
        let problems = [vec![3.0, 2.0, 1.0], vec![4.0, 8.0]];
        assert_eq!([1, 2, 5].map(|top| mean_regret(&problems, top)), [1.0, 0.5, 0.0].map(Some));
        assert_eq!(mean_regret(&[], 1), None);
    }
}
