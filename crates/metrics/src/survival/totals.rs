//! What the survival metrics keep of some rows.

use std::ops::Range;

use exact::{Sum, ln};
use serde::{Deserialize, Serialize};

use super::concordance::{Ranked, concordance};
use super::{CoxTies, EventTime, RiskSets, Survival};
use crate::{Metric, MetricError, Scored};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum SurvivalTotals {
    Concordance(Vec<Ranked>),
    /// With the weighted sum of the events' margins.
    Cox(CoxTies, RiskSets, Box<Sum>),
    /// The weighted sum of the losses.
    Aft(Box<Sum>),
}

impl SurvivalTotals {
    /// The totals of some `rows`, of data whose shape has been checked. Their weights go to `weight`.
    pub fn of(
        metric: &Metric,
        scored: &Scored<'_>,
        rows: Range<usize>,
        weight: &mut Sum,
    ) -> Result<Self, MetricError> {
        let needs =
            |what: &'static str| MetricError::Needs { metric: metric.clone(), what: what.into() };
        let survival = scored.survival_model().ok_or_else(|| needs("a survival model"))?;
        let rows = rows.filter_map(|row| read(metric, scored, survival, row).transpose());
        let mut rows: Vec<_> = rows.collect::<Result<_, _>>()?;
        weight.extend(rows.iter().map(|row| row.weight));
        Ok(match (metric, survival) {
            (Metric::Concordance, Survival::Aft { .. }) => Self::Concordance(rows),
            (Metric::Concordance, Survival::Cox(_)) => {
                rows.iter_mut().for_each(|row| row.score = -row.score);
                Self::Concordance(rows)
            }
            (Metric::CoxNloglik, Survival::Cox(ties)) => {
                let events = rows.iter().filter(|row| row.labels[0] == row.labels[1]);
                let margins = events.map(|row| row.weight * ln(row.score)).collect();
                let keyed =
                    rows.iter().map(|row| (RiskSets::key(row.labels), row.weight, row.score));
                Self::Cox(ties, RiskSets::of(keyed.collect()), Box::new(margins))
            }
            (Metric::AftNloglik, Survival::Aft { distribution, scale }) => {
                let loss = |row: &Ranked| distribution.loss(scale, row.labels, ln(row.score));
                Self::Aft(Box::new(rows.iter().map(|row| row.weight * loss(row)).collect()))
            }
            _ => return Err(needs("a model with the objective in its name")),
        })
    }

    pub fn merge(&mut self, other: &Self) -> Result<(), MetricError> {
        match (self, other) {
            (Self::Concordance(ours), Self::Concordance(theirs)) => ours.extend(theirs),
            (Self::Cox(_, sets, margins), Self::Cox(_, more_sets, more_margins)) => {
                sets.merge(more_sets);
                margins.merge(more_margins);
            }
            (Self::Aft(ours), Self::Aft(theirs)) => ours.merge(theirs),
            _ => return Err(MetricError::Mismatch),
        }
        Ok(())
    }

    /// The metric, for rows of this total `weight`, or why it is undefined.
    pub fn value(&self, weight: f64) -> Result<f64, &'static str> {
        match self {
            Self::Concordance(rows) => {
                concordance(rows).ok_or("no row is known to outlive another")
            }
            Self::Cox(ties, sets, margins) => {
                let times = sets.event_times(*ties);
                let events: f64 = times.iter().map(|time| time.weight).sum();
                let loss = times.iter().map(|time| time.loss()).sum::<f64>() - margins.value();
                if times.is_empty() { Err("no row has an event") } else { Ok(loss / events) }
            }
            Self::Aft(total) => Ok(total.value() / weight),
        }
    }

    pub fn event_times(&self) -> Option<Vec<EventTime>> {
        if let Self::Cox(ties, sets, _) = self { Some(sets.event_times(*ties)) } else { None }
    }

    /// The memory that grows with the rows.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Concordance(rows) => size_of_val(&rows[..]),
            Self::Cox(_, sets, _) => sets.bytes(),
            Self::Aft(_) => 0,
        }
    }
}

/// Checks a row, whose score is then its prediction. It is `None` if its weight is 0.
fn read(
    metric: &Metric,
    scored: &Scored<'_>,
    survival: Survival,
    row: usize,
) -> Result<Option<Ranked>, MetricError> {
    let (labels, score) = (scored.labels().as_chunks().0[row], scored.predictions()[row]);
    let weight = scored.row_weights().map_or(1.0, |weights| weights[row]);
    let (what, value, expected) = match survival.check(labels) {
        _ if weight == 0.0 => return Ok(None),
        _ if !(0.0..f64::INFINITY).contains(&weight) => {
            ("weight", weight, "a finite number from 0 up")
        }
        Err((place, expected)) => ("label", labels[place], expected),
        Ok(()) if score > 0.0 && score.is_finite() => {
            return Ok(Some(Ranked { labels, score, weight }));
        }
        Ok(()) => ("prediction", score, "a finite number above 0"),
    };
    let (what, expected) = (what.into(), expected.into());
    Err(MetricError::Value { metric: metric.clone(), row, what, value, expected })
}
