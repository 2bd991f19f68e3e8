//! How far labels lay from the predictions on rows that were not trained on.

use super::{ModelError, Transform};

/// At most this many scores are kept. The others would move a level by under 0.05%.
const KEPT: usize = 2000;
/// Rows with times are cut into up to so many periods, of at least about so many rows.
const PERIODS: usize = 4;
const PERIOD_ROWS: usize = 100;

/// What turns a model's predictions into intervals, by split conformal prediction.
///
/// A row's score is how far its label lies outside its predictions, which may be several quantiles,
/// over their size to some power, or how many of its `sd` it lies from its mean. If new rows come from
/// the same source as those that it was fitted to, an interval holds the label at least as often as its
/// level says.
///
/// ```
/// let labels: Vec<f64> = (1..=19).map(f64::from).collect();
/// let calibration = gbm::Calibration::fit(0.0, &labels, &[0.0; 19])?;
/// assert_eq!(calibration.intervals(0.9)?(&[100.0]), [82.0, 118.0]);
/// # Ok::<(), gbm::ModelError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    pub(crate) power: f64,
    /// Whether the predictions are a mean and an `sd`. A file leaves that to the model's transform.
    has_sd: bool,
    pub(crate) rows: u64,
    /// Ascending. Entry `i` is the score of rank `rows · (i + 1) / len`, rounded down.
    pub(crate) scores: Vec<f64>,
}

impl Calibration {
    /// Fits row-major predictions to their labels. With a `power` above 0, both must not be negative,
    /// and intervals widen with the prediction to that power.
    ///
    /// # Errors
    /// If there are no rows, the lengths do not agree, or a number is out of range.
    pub fn fit(power: f64, labels: &[f64], predictions: &[f64]) -> Result<Self, ModelError> {
        Self::fit_over_time(power, labels, predictions, &[])
    }

    /// As [`Calibration::fit`], for intervals on rows that come after these, whose `times` are given
    /// unless that is empty. Errors come in spells, so one stretch of time vouches for little. The rows
    /// are cut into a few periods, and an interval holds its level in the worst of them.
    ///
    /// # Errors
    /// As [`Calibration::fit`].
    pub fn fit_over_time(
        power: f64,
        labels: &[f64],
        predictions: &[f64],
        times: &[u64],
    ) -> Result<Self, ModelError> {
        Self::fit_for(Transform::Identity, power, labels, predictions, times)
    }

    /// As [`Calibration::fit_over_time`], for the predictions of a model with this transform. If they
    /// have an `sd`, intervals widen with that, and not with the `power`.
    ///
    /// # Errors
    /// As [`Calibration::fit`].
    pub fn fit_for(
        transform: Transform,
        power: f64,
        labels: &[f64],
        predictions: &[f64],
        times: &[u64],
    ) -> Result<Self, ModelError> {
        let has_sd = transform.has_sd();
        let width = predictions.len().checked_div(labels.len()).unwrap_or(0);
        let has_times = [0, labels.len()].contains(&times.len());
        if width == 0 || width * labels.len() != predictions.len() || !has_times {
            return Err(ModelError::Calibration("needs predictions for each of some labels"));
        }
        let score = |(label, row): (&f64, &[f64])| {
            let Band { first, last, spread } = Band::of(row, power, has_sd);
            (first - label).max(label - last) / spread + 0.0
        };
        let mut all: Vec<_> = labels.iter().zip(predictions.chunks(width)).map(score).collect();
        let periods = periods(&all, times);
        all.sort_unstable_by(f64::total_cmp);
        let kept = all.len().min(KEPT);
        let worst = |i: usize| {
            let of_periods =
                periods.iter().map(|scores| scores[(scores.len() * i).div_ceil(kept) - 1]);
            of_periods.fold(all[all.len() * i / kept - 1], |a, b| if b > a { b } else { a })
        };
        let scores = (1..=kept).map(worst).collect();
        Ok(Self::checked(power, all.len() as u64, scores)?.for_transform(transform))
    }

    pub(super) fn for_transform(self, transform: Transform) -> Self {
        Self { has_sd: transform.has_sd(), ..self }
    }

    pub(crate) fn checked(power: f64, rows: u64, scores: Vec<f64>) -> Result<Self, ModelError> {
        let is_sound = (0.0..=2.0).contains(&power)
            && (1..=rows).contains(&(scores.len() as u64))
            && scores.is_sorted()
            && !scores[0].is_nan();
        let problem = "needs a power from 0 to 2, and ascending scores for its rows";
        let calibration = Self { power, has_sd: false, rows, scores };
        is_sound.then_some(calibration).ok_or(ModelError::Calibration(problem))
    }

    /// The number of rows that it was fitted to.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The function from a row's predictions to the ends of its interval at a `level` such as 0.9.
    ///
    /// # Errors
    /// If the level is not between 0 and 1, or too high to be shown by so few rows.
    pub fn intervals(&self, level: f64) -> Result<impl Fn(&[f64]) -> [f64; 2] + use<>, ModelError> {
        let Self { rows, power, has_sd, .. } = *self;
        // The slack keeps a product such as 0.9 · 20 from rounding up to the next rank.
        let rank = (level * (rows as f64 + 1.0) * (1.0 - 2.0 * f64::EPSILON)).ceil() as u64;
        if !(level > 0.0 && level < 1.0 && rank <= rows) {
            return Err(ModelError::IntervalLevel { rows });
        }
        let place = (u128::from(rank) * self.scores.len() as u128).div_ceil(rows.into());
        let score = self.scores[place.max(1) as usize - 1];
        Ok(move |row: &[f64]| {
            let Band { first, last, spread } = Band::of(row, power, has_sd);
            // Quantiles that are too far apart close in, but never pass each other.
            let reach = (score * spread).max((first - last) / 2.0);
            [
                if power > 0.0 && !has_sd { (first - reach).max(0.0) } else { first - reach },
                last + reach,
            ]
        })
    }
}

/// The ascending scores of each period that has enough rows. Equal times share a period.
fn periods(scores: &[f64], times: &[u64]) -> Vec<Vec<f64>> {
    let mut in_order = times.to_vec();
    in_order.sort_unstable();
    let mut periods = vec![Vec::new(); (times.len() / PERIOD_ROWS).clamp(1, PERIODS)];
    for (&score, time) in scores.iter().zip(times) {
        let period = in_order.partition_point(|other| other < time) * periods.len() / times.len();
        periods[period].push(score);
    }
    periods.retain(|scores| scores.len() >= PERIOD_ROWS / 2 && scores.len() < times.len());
    periods.iter_mut().for_each(|scores| scores.sort_unstable_by(f64::total_cmp));
    periods
}

/// The predictions that a row's interval grows from, and the unit in which it does.
struct Band {
    first: f64,
    last: f64,
    spread: f64,
}

impl Band {
    fn of(row: &[f64], power: f64, has_sd: bool) -> Self {
        let (first, last) = (row[0], row[row.len() - 1]);
        if has_sd {
            return Self { first, last: first, spread: last.max(f64::MIN_POSITIVE) };
        }
        let size = first.max(f64::MIN_POSITIVE);
        let spread = if power == 0.0 { 1.0 } else { exact::exp(power * exact::ln(size)) };
        Self { first, last, spread }
    }
}
