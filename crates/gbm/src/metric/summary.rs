//! What a metric needs to know of some rows, in a form that merges exactly.

use std::ops::Range;

use exact::Sum;
use serde::{Deserialize, Serialize};

use super::auc::Ranking;
use super::r2::Fit;
use super::rows::Row;
use super::{Metric, MetricError, Scored};

/// A metric's totals over some rows, from [`Metric::summarise`]. However the rows are ordered or
/// divided among merged summaries, [`MetricSummary::value`] has the same bits.
///
/// Its size is fixed, except for AUC, which keeps every row's scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricSummary {
    metric: Metric,
    outputs: usize,
    weight: Sum,
    state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum State {
    /// The weighted sum of each row's loss, and whether any row had a label of 0 to divide by.
    Mean { total: Box<Sum>, zero_label: bool },
    /// One per output.
    Fits(Vec<Fit>),
    /// One per output.
    Rankings(Vec<Ranking>),
}

impl MetricSummary {
    pub(super) fn of(
        metric: Metric,
        scored: &Scored<'_>,
        rows: Range<usize>,
    ) -> Result<Self, MetricError> {
        let outputs = scored.outputs;
        let state = match metric {
            Metric::R2 => State::Fits(vec![Fit::default(); outputs]),
            Metric::Auc => State::Rankings(vec![Ranking::default(); outputs]),
            _ => State::Mean { total: Box::default(), zero_label: false },
        };
        let mut summary = Self { metric, outputs, weight: Sum::default(), state };
        for row in rows {
            if let Some(row) = scored.row(metric, row)? {
                summary.add(&row);
            }
        }
        Ok(summary)
    }

    #[inline]
    fn add(&mut self, row: &Row<'_>) {
        self.weight.add(row.weight);
        match &mut self.state {
            State::Mean { total, zero_label } => {
                let loss = match self.metric {
                    Metric::Rmse => row.mean(|y, p| (y - p) * (y - p)),
                    Metric::Mae => row.mean(|y, p| (y - p).abs()),
                    Metric::Mape => {
                        *zero_label |= row.labels.contains(&0.0);
                        row.mean(|y, p| ((y - p) / y).abs())
                    }
                    Metric::LogLoss => row.log_loss(),
                    Metric::Accuracy => f64::from(row.is_right()),
                    Metric::R2 | Metric::Auc => unreachable!("these have states of their own"),
                };
                total.add(row.weight * loss);
            }
            State::Fits(fits) => {
                for ((fit, &y), &p) in fits.iter_mut().zip(row.labels).zip(row.predictions) {
                    fit.add(y, p, row.weight);
                }
            }
            State::Rankings(rankings) => {
                let classes = first_class(self.outputs)..;
                for ((class, ranking), &score) in classes.zip(rankings).zip(row.predictions) {
                    ranking.add(score, class == row.labels[0] as usize, row.weight);
                }
            }
        }
    }

    /// Takes in the rows of another summary.
    ///
    /// # Errors
    /// If it is of another metric or number of outputs.
    pub fn merge(&mut self, other: &Self) -> Result<(), MetricError> {
        match (&mut self.state, &other.state) {
            _ if (self.metric, self.outputs) != (other.metric, other.outputs) => {
                return Err(MetricError::Mismatch);
            }
            (State::Mean { total, zero_label }, State::Mean { total: more, zero_label: also }) => {
                total.merge(more);
                *zero_label |= also;
            }
            (State::Fits(ours), State::Fits(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (State::Rankings(ours), State::Rankings(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            _ => return Err(MetricError::Mismatch),
        }
        self.weight.merge(&other.weight);
        Ok(())
    }

    /// The metric's value, which is always finite.
    ///
    /// # Errors
    /// [`MetricError::Undefined`] if it has none: no row has weight, a total overflows, or as each
    /// [`Metric`] says.
    pub fn value(&self) -> Result<f64, MetricError> {
        self.compute().map_err(|reason| MetricError::Undefined { metric: self.metric, reason })
    }

    fn compute(&self) -> Result<f64, String> {
        let weight = self.weight.value();
        let value = match &self.state {
            _ if weight == 0.0 => return Err("no row has a weight above 0".into()),
            State::Mean { zero_label: true, .. } => return Err("a label is 0".into()),
            State::Mean { total, .. } if self.metric == Metric::Rmse => {
                (total.value() / weight).sqrt()
            }
            State::Mean { total, .. } => total.value() / weight,
            State::Fits(fits) => mean(fits.iter().map(|fit| fit.r2(&self.weight)))?,
            State::Rankings(rankings) => {
                let first = first_class(self.outputs);
                mean(rankings.iter().enumerate().map(|(i, ranking)| ranking.auc(first + i)))?
            }
        };
        if value.is_finite() && weight.is_finite() {
            Ok(value)
        } else {
            Err("its totals are beyond the range of 64-bit floats; rescale the data".into())
        }
    }
}

/// The class that the first output scores.
fn first_class(outputs: usize) -> usize {
    usize::from(outputs == 1)
}

fn mean(values: impl ExactSizeIterator<Item = Result<f64, String>>) -> Result<f64, String> {
    let count = values.len() as f64;
    Ok(values.sum::<Result<f64, _>>()? / count)
}
