//! The labels of a survival model: the earliest and the latest that each row's event can have happened.

use messages::{Opt, message};
use serde::{Deserialize, Serialize};
use tables::Column;

use super::profile::FeatureProfile;
use super::rows::{EncodedRows, numbers};
use crate::Result;
use crate::error::ensure;

/// With fewer rows of either kind, or in all, a feature may tell them apart by chance.
const FEWEST_OF_A_KIND: usize = 5;
const FEWEST_ROWS: usize = 30;

/// The number and the features of the rows whose event was seen, and then of the censored ones.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ByCensoring([(usize, Vec<FeatureProfile>); 2]);

impl ByCensoring {
    pub fn of(rows: &EncodedRows) -> Result<Self> {
        let profile = |is_censored: bool| -> Result<_> {
            let bounds = rows.meta.labels.chunks(2);
            let some = rows.filter(bounds.map(|bounds| bounds[1].is_infinite() == is_censored));
            Ok((some.len(), FeatureProfile::of(&some.features()?)))
        };
        Ok(Self([profile(false)?, profile(true)?]))
    }

    pub fn merge(&mut self, other: Self) {
        for ((rows, ours), (more, theirs)) in self.0.iter_mut().zip(other.0) {
            *rows += more;
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
        }
    }

    /// The features that have one value where the event was seen, and another where it was not.
    pub fn copies_of_events(&self) -> impl Iterator<Item = usize> {
        let [(events, seen), (others, censored)] = &self.0;
        let has_rows = *events.min(others) >= FEWEST_OF_A_KIND && events + others >= FEWEST_ROWS;
        (0..seen.len()).filter(move |&feature| {
            let values = seen[feature].only_value().zip(censored[feature].only_value());
            has_rows && values.is_some_and(|(a, b)| a.to_bits() != b.to_bits())
        })
    }
}

/// Row by row, both bounds. `times` is a column of times or two of bounds, and where `event` is 0, the
/// event had not happened by the first of them.
pub(super) fn bounds(times: &[Column], event: Option<&Column>) -> Result<Vec<f64>> {
    check_columns(times.len(), event.is_some())?;
    let lower = times[0].numbers()?;
    if let Some(row) = lower.iter().position(|time| !(0.0..f64::INFINITY).contains(time)) {
        let problem = match lower[row] {
            time if time.is_nan() => message!("the time is missing, but every row needs one"),
            time if time < 0.0 => message!(
                "the time is {time}, but none can be negative; mark a censored one with 0 in {}",
                Opt::Event
            ),
            time => message!("the time is {time}, but the row needs a finite one"),
        };
        return Err(times[0].locate(row).error(problem).into());
    }
    let mut upper = match times.get(1) {
        Some(column) => upper_bounds(column, &lower)?,
        None => lower.clone(),
    };
    let events = event.map(events).transpose()?.unwrap_or_default();
    let censored = upper.iter_mut().zip(events).filter(|&(_, event)| event == 0.0);
    censored.for_each(|(upper, _)| *upper = f64::INFINITY);
    // Adding 0 makes the two zeros one time.
    Ok(lower.into_iter().zip(upper).flat_map(|(lower, upper)| [lower + 0.0, upper + 0.0]).collect())
}

/// Refuses columns that leave it open which times are censored.
pub(crate) fn check_columns(targets: usize, has_event: bool) -> Result<()> {
    ensure!(
        targets <= 2,
        Conflict,
        "a survival model's {} is one column of times or two of bounds, not {targets}",
        Opt::Target
    );
    ensure!(
        targets == 2 || has_event,
        MissingOption,
        "a survival model needs {}, which is 1 where the time is that of the event, and 0 where it is censored",
        Opt::Event
    );
    Ok(())
}

/// Each row's 1 or 0.
pub(crate) fn events(column: &Column) -> Result<Vec<f64>> {
    let needs = "1 or true if its event was seen, and 0 or false if its time is censored";
    numbers(column, "event", needs, |flag| flag == 0.0 || flag == 1.0)
}

/// One that is missing is infinite.
fn upper_bounds(column: &Column, lower: &[f64]) -> Result<Vec<f64>> {
    let mut upper = column.numbers()?;
    upper.iter_mut().filter(|bound| bound.is_nan()).for_each(|bound| *bound = f64::INFINITY);
    let Some(row) = upper.iter().zip(lower).position(|(upper, lower)| upper < lower) else {
        return Ok(upper);
    };
    let problem = message!(
        "the upper bound {} is below the lower bound {}; if this column marks events, give it as {}",
        upper[row],
        lower[row],
        Opt::Event
    );
    Err(column.locate(row).error(problem).into())
}
