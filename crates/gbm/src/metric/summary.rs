//! What a metric needs to know of some rows, in a form that merges exactly.

use std::ops::Range;

use exact::Sum;
use serde::{Deserialize, Serialize};

use super::ndcg::Query;
use super::r2::Fit;
use super::ranking::{Members, Ranking};
use super::row::Row;
use super::{Metric, MetricError, Scored};

/// A metric's totals over some rows, from [`Metric::summarise`]. However the rows (for NDCG, the
/// queries) are ordered or divided among merged summaries, [`MetricSummary::value`] has the same bits.
///
/// Its size is fixed, except for AUC and average precision, which keep every row's scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricSummary {
    metric: Metric,
    outputs: usize,
    /// Without rows it is not known whether outputs are classes or have a label each.
    labels_per_row: Option<usize>,
    weight: Sum,
    state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum State {
    /// The weighted sum over rows or queries, and whether any row had a label of 0 to divide by.
    Mean { total: Box<Sum>, zero_label: bool },
    /// One per output.
    Fits(Vec<Fit>),
    /// One per output.
    Rankings(Vec<Ranking>),
}

impl MetricSummary {
    pub(super) fn of(
        metric: &Metric,
        scored: &Scored<'_>,
        labels_per_row: usize,
        rows: Range<usize>,
    ) -> Result<Self, MetricError> {
        let (outputs, mut weight) = (scored.outputs(), Sum::default());
        let read = |row| Row::read(metric, scored, labels_per_row, row).transpose();
        let labels_per_row = (!rows.is_empty()).then_some(labels_per_row);
        let state = if let Metric::Ndcg(cutoff) = *metric {
            let (mut query, mut total) = (Query::new(cutoff), Box::<Sum>::default());
            for rows in scored.queries(rows) {
                for row in rows.filter_map(read) {
                    query.add(&row?);
                }
                if let Some((ndcg, query_weight)) = query.finish() {
                    weight.add(query_weight);
                    total.add(query_weight * ndcg);
                }
            }
            State::Mean { total, zero_label: false }
        } else {
            let mut state = State::new(metric, outputs);
            for row in rows.filter_map(read) {
                let row = row?;
                weight.add(row.weight);
                state.add(metric, &row);
            }
            state
        };
        Ok(Self { metric: metric.clone(), outputs, labels_per_row, weight, state })
    }

    /// Takes in the rows of another summary.
    ///
    /// # Errors
    /// If it is of another metric, or has other numbers of outputs or labels per row.
    pub fn merge(&mut self, other: &Self) -> Result<(), MetricError> {
        let alike = (&self.metric, self.outputs) == (&other.metric, other.outputs)
            && self.labels_per_row.zip(other.labels_per_row).is_none_or(|(a, b)| a == b);
        match (&mut self.state, &other.state) {
            _ if !alike => return Err(MetricError::Mismatch),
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
        self.labels_per_row = self.labels_per_row.or(other.labels_per_row);
        self.weight.merge(&other.weight);
        Ok(())
    }

    /// The metric's value, which is always finite.
    ///
    /// # Errors
    /// [`MetricError::Undefined`] if it has none: no row has weight, a total overflows, or as each
    /// [`Metric`] says.
    pub fn value(&self) -> Result<f64, MetricError> {
        let undefined = |reason| MetricError::Undefined { metric: self.metric.clone(), reason };
        self.compute().map_err(undefined)
    }

    fn compute(&self) -> Result<f64, String> {
        let weight = self.weight.value();
        let value = match &self.state {
            _ if weight == 0.0 => return Err("no row has a weight above 0".into()),
            State::Mean { zero_label: true, .. } => return Err("a label is 0".into()),
            State::Mean { total, .. } => match self.metric {
                Metric::Rmse | Metric::RelativeRmse => (total.value() / weight).sqrt(),
                Metric::TotalGammaDeviance => total.value(),
                _ => total.value() / weight,
            },
            State::Fits(fits) => mean(fits.iter().map(|fit| fit.r2(&self.weight)))?,
            State::Rankings(rankings) if self.weighs_classes() => {
                let share = |(i, it): (_, &Ranking)| Ok(self.area(i, it)? * it.members() / weight);
                rankings.iter().enumerate().map(share).sum::<Result<_, String>>()?
            }
            State::Rankings(rankings) => {
                mean(rankings.iter().enumerate().map(|(i, ranking)| self.area(i, ranking)))?
            }
        };
        if value.is_finite() && weight.is_finite() {
            Ok(value)
        } else {
            Err("its totals are beyond the range of 64-bit floats; rescale the data".into())
        }
    }

    fn weighs_classes(&self) -> bool {
        self.metric == Metric::WeightedAuc && self.outputs > 1 && self.labels_per_row == Some(1)
    }

    fn area(&self, output: usize, ranking: &Ranking) -> Result<f64, String> {
        let area = match self.metric {
            Metric::Auc | Metric::WeightedAuc => ranking.auc(),
            Metric::Aucpr => ranking.precision_recall_area(),
            _ => ranking.average_precision(),
        };
        area.map_err(|members| {
            let rows = match members {
                Members::All => "every row",
                Members::None => "no row",
            };
            match (self.outputs, self.labels_per_row) {
                (1, _) => format!("{rows} is of class 1"),
                (_, Some(1)) => format!("{rows} is of class {output}"),
                _ => format!("{rows} has the label 1 for output {output}"),
            }
        })
    }
}

impl State {
    fn new(metric: &Metric, outputs: usize) -> Self {
        match metric {
            Metric::R2 => Self::Fits(vec![Fit::default(); outputs]),
            _ if metric.sorts_scores() => Self::Rankings(vec![Ranking::default(); outputs]),
            _ => Self::Mean { total: Box::default(), zero_label: false },
        }
    }

    #[inline]
    fn add(&mut self, metric: &Metric, row: &Row<'_>) {
        match self {
            Self::Mean { total, zero_label } => {
                let divides = matches!(metric, Metric::Mape | Metric::RelativeRmse);
                *zero_label |= divides && row.labels.contains(&0.0);
                total.add(row.weight * row.loss(metric));
            }
            Self::Fits(fits) => {
                for ((fit, &y), &p) in fits.iter_mut().zip(row.labels).zip(row.predictions) {
                    fit.add(y, p, row.weight);
                }
            }
            Self::Rankings(rankings) => {
                for (output, ranking) in rankings.iter_mut().enumerate() {
                    ranking.add(row.predictions[output], row.is_positive(output), row.weight);
                }
            }
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = Result<f64, String>>) -> Result<f64, String> {
    let count = values.len() as f64;
    Ok(values.sum::<Result<f64, _>>()? / count)
}
