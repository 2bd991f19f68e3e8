//! The metrics that count which classes are taken for which: F1, precision, recall, MCC and balanced
//! accuracy. Where one would divide by 0, as before any row is predicted to be of a class, it is 0.

use exact::Sum;
use serde::{Deserialize, Serialize};

use super::Metric;
use super::row::ScoredRow;
use crate::most_likely_class;

/// How F1, precision or recall comes to one number. Each is scikit-learn's `average` of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Average {
    /// With two classes, the score of the second. Otherwise as [`Average::Macro`].
    Usual,
    /// The mean over the classes that are some row's label or prediction, or over all of several labels.
    Macro,
    /// The mean in which each class counts by the weight of its rows.
    Weighted,
    /// The score of all classes' counts together.
    Micro,
}

impl Average {
    /// Those that a name can ask for.
    pub(super) const NAMED: [(&str, Self); 3] =
        [("macro", Self::Macro), ("weighted", Self::Weighted), ("micro", Self::Micro)];
}

/// For each class, the weight of its hits, its misses and its false alarms. Where each output has a label
/// of its own, it has two classes in a row. There are no classes until there is a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Confusion(Vec<[Sum; 3]>);

/// One class, in shares of all weight.
#[derive(Clone, Copy, Default)]
struct Shares {
    hits: f64,
    labelled: f64,
    predicted: f64,
}

impl Confusion {
    #[inline]
    pub(super) fn add(&mut self, row: &ScoredRow<'_>) {
        if let Some(class) = row.class() {
            self.widen(row.predictions.len());
            return self.count(class, most_likely_class(row.predictions), row.weight);
        }
        self.widen(2 * row.predictions.len());
        for (output, (&label, &p)) in row.labels.iter().zip(row.predictions).enumerate() {
            let first = 2 * output;
            self.count(first + label as usize, first + most_likely_class(&[p]), row.weight);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.widen(other.0.len());
        let pairs = self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened());
        pairs.for_each(|(ours, theirs)| ours.merge(theirs));
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// The value for rows of this `weight` in all, with so many `labels` each.
    pub(super) fn value(&self, metric: &Metric, labels: usize, weight: f64) -> f64 {
        let share = |[hits, misses, false_alarms]: &[Sum; 3]| {
            let with_hits = |others: &Sum| {
                let mut total = hits.clone();
                total.merge(others);
                total.value() / weight
            };
            let (labelled, predicted) = (with_hits(misses), with_hits(false_alarms));
            Shares { hits: hits.value() / weight, labelled, predicted }
        };
        let classes: Vec<_> = self.0.iter().map(share).collect();
        let by_label = classes.chunks(classes.len() / labels);
        let (score, average): (fn(&Shares) -> f64, _) = match *metric {
            Metric::F1(average) => (Shares::f1, average),
            Metric::Precision(average) => (Shares::precision, average),
            Metric::Recall(average) => (Shares::recall, average),
            Metric::Mcc => return mean(by_label.map(correlation)),
            _ => return mean(by_label.map(balanced_accuracy)),
        };
        let scored: Vec<_> = if labels > 1 || (classes.len() == 2 && average == Average::Usual) {
            by_label.map(|pair| pair[1]).collect()
        } else {
            classes.into_iter().filter(|class| class.labelled + class.predicted > 0.0).collect()
        };
        let all = scored.iter().fold(Shares::default(), Shares::plus);
        match average {
            Average::Usual | Average::Macro => mean(scored.iter().map(score)),
            Average::Weighted => {
                ratio(scored.iter().map(|class| class.labelled * score(class)).sum(), all.labelled)
            }
            Average::Micro => score(&all),
        }
    }

    #[inline]
    fn widen(&mut self, classes: usize) {
        if self.0.len() < classes {
            self.0.resize(classes, Default::default());
        }
    }

    #[inline]
    fn count(&mut self, label: usize, predicted: usize, weight: f64) {
        self.0[label][usize::from(label != predicted)].add(weight);
        if label != predicted {
            self.0[predicted][2].add(weight);
        }
    }
}

impl Shares {
    fn plus(self, other: &Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            labelled: self.labelled + other.labelled,
            predicted: self.predicted + other.predicted,
        }
    }

    fn f1(&self) -> f64 {
        ratio(2.0 * self.hits, self.labelled + self.predicted)
    }

    fn precision(&self) -> f64 {
        ratio(self.hits, self.predicted)
    }

    fn recall(&self) -> f64 {
        ratio(self.hits, self.labelled)
    }
}

fn balanced_accuracy(classes: &[Shares]) -> f64 {
    mean(classes.iter().filter(|class| class.labelled > 0.0).map(Shares::recall))
}

/// The correlation between labels and predictions, each as one indicator per class.
fn correlation(classes: &[Shares]) -> f64 {
    let total = |term: fn(&Shares) -> f64| classes.iter().map(term).sum::<f64>();
    let covariance = total(|class| class.hits - class.labelled * class.predicted);
    let of_labels = total(|class| class.labelled * (1.0 - class.labelled));
    let of_predictions = total(|class| class.predicted * (1.0 - class.predicted));
    ratio(covariance, (of_labels * of_predictions).sqrt()).clamp(-1.0, 1.0)
}

fn ratio(above: f64, below: f64) -> f64 {
    if below == 0.0 { 0.0 } else { above / below }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}
