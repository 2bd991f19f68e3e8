//! Cox's partial likelihood: the margin is the logarithm of a factor on a hazard that all rows share.
//!
//! A row's gradient depends on the other rows only through their totals by time. So in each round every
//! shard sums its rows along its [`Timeline`], those sums merge into the [`Hazards`], and each shard reads
//! its gradients from them.

use std::ops::Range;

use exact::exp;
use serde::{Deserialize, Serialize};

use super::foreign::{MaxDeltaStep, XGBOOST};
use super::formula::{Formula, MIN_HESSIAN, at_least};
use super::{Alias, Batch, Description, Hessians, Intercept, Offsets, Outputs};
use crate::model::Transform;
use metrics::{CoxTies, Metric, RiskSets, Survival, Task};

pub(super) const COX: Description = Description {
    task: Task::Survival,
    outputs: Outputs::Named(&["hazard_ratio"]),
    link: Transform::Exp,
    offsets: Offsets::Added,
    parameters: &["cox_ties"],
    hessians: Hessians {
        // Rare events need no less evidence than common ones.
        search_unit: |first| first.hessian.max(0.25 * first.weight),
        ..Hessians::UNBOUNDED
    },
    aliases: &[Alias {
        max_delta_step: MaxDeltaStep::Unbounded,
        ..XGBOOST.named("survival:cox").watching("cox-nloglik")
    }],
    metrics: |_| vec![Metric::CoxNloglik, Metric::Concordance],
    interval_power: None,
    check_label: |_| Ok(()),
    // The same number on every margin cancels.
    intercept: Intercept::Zero,
    // The first events have a gradient of 1 and hardly any Hessian, so their Newton step is far too long.
    max_step: Some(1.0),
    formula: |params, _| Box::new(Cox(params.cox_ties)),
};

/// A margin counts only up to this size, so that the square of a risk set stays finite.
const LARGEST_MARGIN: f64 = 200.0;

struct Cox(CoxTies);

impl Formula for Cox {
    /// For a batch of all rows, without weights. A trainer takes the same steps shard by shard.
    fn gradients(&self, batch: &mut Batch<'_>) {
        let (timeline, margins) = (Timeline::new(batch.labels), batch.margins[0]);
        let sets = timeline.risk_sets(0..margins.len(), margins, None);
        timeline.under(&Hazards::new(&sets, self.0)).gradients(batch, 0, None);
    }

    fn survival(&self) -> Option<Survival> {
        Some(Survival::Cox(self.0))
    }
}

#[inline]
fn hazard_ratio(margin: f64) -> f64 {
    exp(margin.clamp(-LARGEST_MARGIN, LARGEST_MARGIN))
}

/// Some rows by their time, which no round changes.
#[derive(Default)]
pub(crate) struct Timeline {
    /// Their different [keys](RiskSets::key), rising.
    pub keys: Vec<u64>,
    /// Each row's place among those.
    pub places: Vec<u32>,
}

impl Timeline {
    pub fn new(labels: &[f64]) -> Self {
        let rows = labels.as_chunks().0.iter().map(|&labels| RiskSets::key(labels));
        let mut rows: Vec<(u64, u32)> = rows.zip(0..).collect();
        rows.sort_unstable();
        let (mut keys, mut places) = (Vec::new(), vec![0; rows.len()]);
        for (place, equal) in (0..).zip(rows.chunk_by(|a, b| a.0 == b.0)) {
            keys.push(equal[0].0);
            equal.iter().for_each(|&(_, row)| places[row as usize] = place);
        }
        Self { keys, places }
    }

    /// The totals of these `rows`, without those whose weight is negative.
    pub fn risk_sets(
        &self,
        rows: Range<usize>,
        margins: &[f64],
        weights: Option<&[f64]>,
    ) -> RiskSets {
        let of_row = |row: usize| {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            (weight > 0.0).then(|| (self.places[row] as usize, weight, hazard_ratio(margins[row])))
        };
        RiskSets::by_key(&self.keys, rows.filter_map(of_row))
    }

    /// What the rows have been exposed to.
    pub fn under(&self, Hazards(all): &Hazards) -> Exposures<'_> {
        let (mut later, mut reached) = (&all[..], None);
        let exposure = |&key: &u64| {
            let (time, is_event) = RiskSets::time_and_event(key);
            // The next time is near, so the search widens from the last.
            let mut near = 1;
            while later.get(near).is_some_and(|it| it.time <= time) {
                near *= 2;
            }
            let count = later[..near.min(later.len())].partition_point(|it| it.time <= time);
            (reached, later) = (later[..count].last().or(reached), &later[count..]);
            match reached {
                Some(it) if is_event && it.time == time => it.leaving,
                Some(it) => it.staying,
                None => [0.0; 2],
            }
        };
        Exposures { timeline: self, by_key: self.keys.iter().map(exposure).collect() }
    }
}

/// All that a round's gradients need to know of the other rows. Its size follows the number of times with events.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hazards(Vec<Cumulative>);

/// Up to a time with events, the sums of their weights over the risk, and over its square.
#[derive(Debug, Serialize, Deserialize)]
struct Cumulative {
    time: f64,
    /// For a row that outlives it.
    staying: [f64; 2],
    /// For a row that has its event then.
    leaving: [f64; 2],
}

impl Hazards {
    pub(crate) fn new(sets: &RiskSets, ties: CoxTies) -> Self {
        let (mut all, mut staying) = (Vec::new(), [0.0; 2]);
        for event in sets.event_times(ties) {
            let mut leaving = staying;
            for [weight, share, risk] in event.steps() {
                let (first, second) = (weight / risk, weight / risk / risk);
                staying = [staying[0] + first, staying[1] + second];
                leaving = [leaving[0] + share * first, leaving[1] + share * share * second];
            }
            all.push(Cumulative { time: event.time, staying, leaving });
        }
        Self(all)
    }
}

/// Those sums for each key of a timeline.
pub(crate) struct Exposures<'a> {
    timeline: &'a Timeline,
    by_key: Vec<[f64; 2]>,
}

impl Exposures<'_> {
    /// Fills in the rows from `first` on, per unit of their weights.
    pub fn gradients(&self, batch: &mut Batch<'_>, first: usize, weights: Option<&[f64]>) {
        let rows = (first..).zip(batch.labels.as_chunks().0).zip(batch.margins[0]);
        let places = batch.grads[0].iter_mut().zip(batch.hessians[0].iter_mut());
        for (((row, [lower, upper]), &margin), (grad, hess)) in rows.zip(places) {
            let [hazard, squares] = self.by_key[self.timeline.places[row] as usize];
            let (ratio, weight) = (hazard_ratio(margin), weights.map_or(1.0, |all| all[row]));
            *grad = ratio * hazard - f64::from(lower == upper);
            *hess = at_least(ratio * (hazard - weight * ratio * squares), MIN_HESSIAN);
        }
    }
}
