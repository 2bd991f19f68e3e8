//! Predictions beside their labels, and the charts that suit them.

use gbm::{Model, Task, Transform};

use crate::{classes, numbers};

/// The groups of rows in a chart of actual against expected.
const GROUPS: f64 = 10.0;

/// Some rows' labels and predictions, row by row.
#[derive(Clone, Copy, Debug)]
pub struct Outcomes<'a> {
    /// The number of rows, which is above 0.
    pub rows: usize,
    /// One or more for each row.
    pub labels: &'a [f64],
    /// One for each of the model's outputs. A classifier's are probabilities.
    pub predictions: &'a [f64],
    /// Each row's weight.
    pub weights: Option<&'a [f64]>,
    /// What each row adds to its margins.
    pub offsets: Option<&'a [f64]>,
}

/// One row's label and prediction for one output.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub expected: f64,
    pub actual: f64,
    pub weight: f64,
}

impl Outcomes<'_> {
    /// The section of a page, which is empty for ranks and censored times.
    pub(crate) fn to_html(self, model: &Model) -> String {
        match model.task() {
            Task::Binary | Task::Multiclass => classes::section(model, self),
            Task::Regression => numbers::section(model, self),
            Task::Ranking | Task::Survival => String::new(),
        }
    }

    /// Those of one output, by rising prediction. With an exposure they are rates, weighted by it.
    pub(crate) fn of(self, model: &Model, output: usize) -> Vec<Outcome> {
        let (labels, width) = (self.labels.len() / self.rows, self.predictions.len() / self.rows);
        let exposures = self.offsets.filter(|_| self.has_exposure(model));
        let outcome = |row: usize| {
            let label = self.labels[row * labels + output.min(labels - 1)];
            let is_class = model.task() == Task::Multiclass;
            let exposure = exposures.map_or(1.0, |offsets| exact::exp(offsets[row]));
            Outcome {
                expected: self.predictions[row * width + output.min(width - 1)] / exposure,
                actual: if is_class { f64::from(label == output as f64) } else { label / exposure },
                weight: self.weights.map_or(1.0, |weights| weights[row]) * exposure,
            }
        };
        let mut all: Vec<_> = (0..self.rows).map(outcome).collect();
        all.sort_by(|a, b| a.expected.total_cmp(&b.expected));
        all
    }

    pub(crate) fn has_exposure(self, model: &Model) -> bool {
        model.transform() == Transform::Exp && self.offsets.is_some()
    }
}

/// The mean prediction and label in each tenth of the weight. Equal predictions stay together.
pub(crate) fn tenths(sorted: &[Outcome]) -> Vec<[f64; 2]> {
    let total: f64 = sorted.iter().map(|it| it.weight).sum();
    let (mut sums, mut seen, mut last) = (Vec::<[f64; 3]>::new(), 0.0, None);
    for ties in sorted.chunk_by(|a, b| a.expected == b.expected) {
        let weight: f64 = ties.iter().map(|it| it.weight).sum();
        let group = Some((GROUPS * (seen + weight / 2.0) / total) as usize);
        sums.extend((std::mem::replace(&mut last, group) != group).then_some([0.0; 3]));
        let actual: f64 = ties.iter().map(|it| it.weight * it.actual).sum();
        let (open, more) = (sums.len() - 1, [weight * ties[0].expected, actual, weight]);
        sums[open].iter_mut().zip(more).for_each(|(sum, term)| *sum += term);
        seen += weight;
    }
    sums.into_iter()
        .map(|[expected, actual, weight]| [expected / weight, actual / weight])
        .collect()
}
