//! Cox's risk sets, from totals per time that merge exactly.

use std::borrow::Cow;

use exact::{PositiveSum, ln};
use serde::{Deserialize, Serialize};

/// How events at the same time share their risk set. Neither way depends on the order of the rows.
// Files store the position of a variant, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CoxTies {
    /// They all leave it in as many equal steps as there are events.
    Efron,
    /// They all stay in it until the last.
    Breslow,
}

/// The rows with one [key](RiskSets::key).
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Exit {
    key: u64,
    /// These two are kept only for events.
    rows: u64,
    weight: PositiveSum,
    /// The sum of the weights times the hazard ratios.
    risk: PositiveSum,
}

impl Exit {
    #[inline]
    fn add(&mut self, weight: f64, hazard_ratio: f64) {
        self.risk.add(weight * hazard_ratio);
        if RiskSets::time_and_event(self.key).1 {
            self.rows += 1;
            self.weight.add(weight);
        }
    }
}

/// The totals of some rows by the time at which they leave the risk set. Its size follows the number of
/// different times. However the rows are ordered or divided, [`RiskSets::event_times`] has the same bits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RiskSets {
    exits: Vec<Exit>,
    /// So many of the first have rising keys.
    in_order: usize,
}

/// A time with events, and the rows that were at risk then.
#[derive(Clone, Copy, Debug)]
pub struct EventTime {
    /// The time.
    pub time: f64,
    /// The weight of its events.
    pub weight: f64,
    /// The steps in which they leave.
    steps: u64,
    leaving_risk: f64,
    staying_risk: f64,
}

impl EventTime {
    /// Each step's weight, the share of every event's row that is still at risk, and the total risk.
    #[inline]
    pub fn steps(self) -> impl Iterator<Item = [f64; 3]> {
        let each = 1.0 / self.steps as f64;
        (0..self.steps).map(move |step| {
            let share = 1.0 - step as f64 * each;
            [self.weight * each, share, self.staying_risk + share * self.leaving_risk]
        })
    }

    /// What it adds to the cumulative hazard of a row whose hazard ratio is 1.
    pub fn hazard(self) -> f64 {
        self.steps().map(|[weight, _, risk]| weight / risk).sum()
    }

    /// What its risk set adds to the negative log partial likelihood.
    pub(super) fn loss(self) -> f64 {
        self.steps().map(|[weight, _, risk]| weight * ln(risk)).sum()
    }
}

impl RiskSets {
    /// A number that orders rows by their time. One that is censored at the time of an event comes after
    /// it, and so was at risk of it.
    #[inline]
    pub fn key([lower, upper]: [f64; 2]) -> u64 {
        lower.to_bits() << 1 | u64::from(upper != lower)
    }

    /// A key's time, and whether there was an event.
    #[inline]
    pub fn time_and_event(key: u64) -> (f64, bool) {
        (f64::from_bits(key >> 1), key & 1 == 0)
    }

    /// The totals of some `rows`: each one's place among these rising `keys`, its weight and its hazard ratio.
    ///
    /// # Panics
    /// If there is no such place.
    pub fn by_key(keys: &[u64], rows: impl Iterator<Item = (usize, f64, f64)>) -> Self {
        let mut exits: Vec<_> = keys.iter().map(|&key| Exit { key, ..Exit::default() }).collect();
        rows.for_each(|(place, weight, hazard_ratio)| exits[place].add(weight, hazard_ratio));
        Self { in_order: if keys.is_sorted_by(|a, b| a < b) { keys.len() } else { 0 }, exits }
    }

    /// The same for rows with their keys.
    pub(super) fn of(mut rows: Vec<(u64, f64, f64)>) -> Self {
        rows.sort_unstable_by_key(|row| row.0);
        let exit = |rows: &[(u64, f64, f64)]| {
            let mut exit = Exit { key: rows[0].0, ..Exit::default() };
            rows.iter().for_each(|&(_, weight, hazard_ratio)| exit.add(weight, hazard_ratio));
            exit
        };
        let exits: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).map(exit).collect();
        Self { in_order: exits.len(), exits }
    }

    /// Takes in the totals of other rows.
    pub fn merge(&mut self, other: &Self) {
        self.exits.extend(&other.exits);
        // Sorting only once it has doubled keeps many small merges from taking quadratic time.
        if self.exits.len() >= 2 * self.in_order {
            self.sort();
        }
    }

    /// The times with events, rising.
    pub fn event_times(&self, ties: CoxTies) -> Vec<EventTime> {
        let mut sets = Cow::Borrowed(self);
        if sets.in_order < sets.exits.len() {
            sets.to_mut().sort();
        }
        let (mut times, mut staying_risk) = (Vec::new(), 0.0);
        for exit in sets.exits.iter().rev() {
            let leaving_risk = exit.risk.value();
            if exit.rows > 0 {
                let (time, weight) = (Self::time_and_event(exit.key).0, exit.weight.value());
                let steps = if ties == CoxTies::Efron { exit.rows } else { 1 };
                times.push(EventTime { time, weight, steps, leaving_risk, staying_risk });
            }
            staying_risk += leaving_risk;
        }
        times.reverse();
        times
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&self.exits[..])
    }

    fn sort(&mut self) {
        // This sort makes use of the runs that are in order already.
        self.exits.sort_by_key(|exit| exit.key);
        self.exits.dedup_by(|next, kept| {
            if next.key == kept.key {
                kept.rows += next.rows;
                kept.weight.merge(&next.weight);
                kept.risk.merge(&next.risk);
            }
            next.key == kept.key
        });
        self.in_order = self.exits.len();
    }
}
