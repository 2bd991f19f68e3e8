//! What a metric needs to know of some rows, in a form that merges exactly.

use std::ops::Range;

use exact::{Sum, exp, ln};
use serde::{Deserialize, Serialize};

use super::auc::{Members, ScoreOrder};
use super::confusion::Confusion;
use super::gini::Lorenz;
use super::query::QueryRows;
use super::r2::R2Totals;
use super::row::ScoredRow;
use super::survival::SurvivalTotals;
use super::{EventTime, Metric, MetricError, Scored};

/// A metric's totals over some rows, from [`Metric::summarise`]. However the rows (for NDCG and
/// MAP, the queries) are ordered or divided among merged summaries, [`MetricSummary::value`] has the same bits.
///
/// Its size is fixed, except for AUC, average precision, Gini and concordance, which keep every row's scores,
/// and Cox's likelihood, which keeps totals for each time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricSummary {
    metric: Metric,
    outputs: usize,
    /// Without rows it is not known whether outputs are classes or have a label each.
    labels_per_row: Option<usize>,
    weight: Sum,
    totals: Totals,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Totals {
    /// The weighted sum over rows or queries, and whether any row had a label of 0 to divide by.
    Mean {
        total: Box<Sum>,
        zero_label: bool,
    },
    /// One per output.
    R2(Vec<R2Totals>),
    /// One per output.
    Orders(Vec<ScoreOrder>),
    /// One per output.
    Lorenz(Vec<Lorenz>),
    Confusion(Confusion),
    /// The weighted sums of the squared standardised errors, and of the logarithms of `sd`.
    Spread(Box<[Sum; 2]>),
    Survival(SurvivalTotals),
}

impl MetricSummary {
    pub(super) fn of(
        metric: &Metric,
        scored: &Scored<'_>,
        labels_per_row: usize,
        rows: Range<usize>,
    ) -> Result<Self, MetricError> {
        let (outputs, mut weight) = (scored.estimates(), Sum::default());
        let read = |row| ScoredRow::read(metric, scored, labels_per_row, row).transpose();
        let labels_per_row = (!rows.is_empty()).then_some(labels_per_row);
        let totals = if let Some(mut query) = QueryRows::new(metric) {
            let mut total = Box::<Sum>::default();
            for rows in scored.queries(rows) {
                for row in rows.filter_map(read) {
                    query.add(&row?);
                }
                if let Some((score, query_weight)) = query.finish() {
                    weight.add(query_weight);
                    total.add(query_weight * score);
                }
            }
            Totals::Mean { total, zero_label: false }
        } else if metric.is_for_survival() {
            Totals::Survival(SurvivalTotals::of(metric, scored, rows, &mut weight)?)
        } else {
            let mut totals = Totals::new(metric, outputs);
            for row in rows.filter_map(read) {
                let row = row?;
                weight.add(row.weight);
                totals.add(metric, &row);
            }
            totals
        };
        Ok(Self { metric: metric.clone(), outputs, labels_per_row, weight, totals })
    }

    /// Takes in the rows of another summary.
    ///
    /// # Errors
    /// If it is of another metric, or has other numbers of outputs or labels per row.
    pub fn merge(&mut self, other: &Self) -> Result<(), MetricError> {
        let alike = (&self.metric, self.outputs) == (&other.metric, other.outputs)
            && self.labels_per_row.zip(other.labels_per_row).is_none_or(|(a, b)| a == b);
        match (&mut self.totals, &other.totals) {
            _ if !alike => return Err(MetricError::Mismatch),
            (
                Totals::Mean { total, zero_label },
                Totals::Mean { total: more, zero_label: also },
            ) => {
                total.merge(more);
                *zero_label |= also;
            }
            (Totals::R2(ours), Totals::R2(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Totals::Orders(ours), Totals::Orders(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Totals::Lorenz(ours), Totals::Lorenz(theirs)) => {
                ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Totals::Confusion(ours), Totals::Confusion(theirs)) => ours.merge(theirs),
            (Totals::Spread(ours), Totals::Spread(theirs)) => {
                ours.iter_mut().zip(&**theirs).for_each(|(ours, theirs)| ours.merge(theirs));
            }
            (Totals::Survival(ours), Totals::Survival(theirs)) => ours.merge(theirs)?,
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

    /// The times with events, if the metric is [`Metric::CoxNloglik`]. A baseline hazard follows from them.
    pub fn event_times(&self) -> Option<Vec<EventTime>> {
        if let Totals::Survival(totals) = &self.totals { totals.event_times() } else { None }
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        match &self.totals {
            Totals::Orders(orders) => orders.iter().map(|order| size_of_val(&order.0[..])).sum(),
            Totals::Lorenz(curves) => curves.iter().map(|curve| size_of_val(&curve.0[..])).sum(),
            Totals::Confusion(classes) => size_of::<Self>() + classes.bytes(),
            Totals::Survival(totals) => 4 * size_of::<Self>() + totals.bytes(),
            _ => 4 * size_of::<Self>(),
        }
    }

    fn compute(&self) -> Result<f64, String> {
        let weight = self.weight.value();
        let value = match &self.totals {
            _ if weight == 0.0 => return Err("no row has a weight above 0".into()),
            Totals::Mean { zero_label: true, .. } => return Err("a label is 0".into()),
            Totals::Mean { total, .. } => match self.metric {
                Metric::Rmse | Metric::RelativeRmse | Metric::Rmsle | Metric::StandardisedRmse => {
                    (total.value() / weight).sqrt()
                }
                Metric::TotalGammaDeviance => total.value(),
                _ => total.value() / weight,
            },
            Totals::R2(fits) => mean(fits.iter().map(|fit| fit.r2(&self.weight)))?,
            Totals::Survival(totals) => totals.value(weight)?,
            Totals::Orders(orders) if self.weighs_classes() => {
                let share =
                    |(i, it): (_, &ScoreOrder)| Ok(self.area(i, it)? * it.members() / weight);
                orders.iter().enumerate().map(share).sum::<Result<_, String>>()?
            }
            Totals::Orders(orders) => {
                mean(orders.iter().enumerate().map(|(i, order)| self.area(i, order)))?
            }
            Totals::Lorenz(curves) => {
                let gini = |(i, it): (_, &Lorenz)| it.gini(weight).ok_or_else(|| self.sameness(i));
                mean(curves.iter().enumerate().map(gini))?
            }
            Totals::Confusion(classes) => {
                classes.value(&self.metric, self.labels_per_row.unwrap_or(1), weight)
            }
            Totals::Spread(sums) => {
                let [square, ln_sd] = sums.each_ref().map(|sum| sum.value() / weight);
                square.sqrt() * exp(ln_sd)
            }
        };
        if value.is_finite() && weight.is_finite() {
            Ok(value)
        } else {
            Err("its totals are beyond the range of 64-bit floats; rescale the data".into())
        }
    }

    fn sameness(&self, output: usize) -> String {
        match (self.outputs, self.labels_per_row) {
            (1, _) => "every label is the same".into(),
            (_, Some(1)) => format!("every row or none is of class {output}"),
            _ => format!("every label is the same for output {output}"),
        }
    }

    fn weighs_classes(&self) -> bool {
        self.metric == Metric::WeightedAuc && self.outputs > 1 && self.labels_per_row == Some(1)
    }

    fn area(&self, output: usize, order: &ScoreOrder) -> Result<f64, String> {
        let area = match self.metric {
            Metric::Auc | Metric::WeightedAuc => order.auc(),
            Metric::Aucpr => order.precision_recall_area(),
            _ => order.average_precision(),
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

impl Totals {
    fn new(metric: &Metric, outputs: usize) -> Self {
        match metric {
            Metric::R2 => Self::R2(vec![R2Totals::default(); outputs]),
            Metric::Gini => Self::Lorenz(vec![Lorenz::default(); outputs]),
            Metric::SdWeightedRmse => Self::Spread(Box::default()),
            Metric::BalancedAccuracy
            | Metric::Precision(_)
            | Metric::Recall(_)
            | Metric::F1(_)
            | Metric::Mcc => Self::Confusion(Confusion::default()),
            _ if metric.sorts_scores() => Self::Orders(vec![ScoreOrder::default(); outputs]),
            _ => Self::Mean { total: Box::default(), zero_label: false },
        }
    }

    #[inline]
    fn add(&mut self, metric: &Metric, row: &ScoredRow<'_>) {
        match self {
            Self::Survival(_) => unreachable!("{metric} reads its own rows"),
            Self::Mean { total, zero_label } => {
                let divides = matches!(metric, Metric::Mape | Metric::RelativeRmse);
                *zero_label |= divides && row.labels.contains(&0.0);
                total.add(row.weight * row.loss(metric));
            }
            Self::R2(fits) => {
                for ((fit, &y), &p) in fits.iter_mut().zip(row.labels).zip(row.predictions) {
                    fit.add(y, p, row.weight);
                }
            }
            Self::Orders(orders) => {
                for (output, order) in orders.iter_mut().enumerate() {
                    order.add(row.predictions[output], row.is_positive(output), row.weight);
                }
            }
            Self::Lorenz(curves) => {
                for (output, curve) in curves.iter_mut().enumerate() {
                    curve.add(row.predictions[output], row.label(output), row.weight);
                }
            }
            Self::Confusion(classes) => classes.add(row),
            Self::Spread(sums) => {
                sums[0].add(row.weight * row.standardised_square());
                sums[1].add(row.weight * ln(row.sd));
            }
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = Result<f64, String>>) -> Result<f64, String> {
    let count = values.len() as f64;
    Ok(values.sum::<Result<f64, _>>()? / count)
}
