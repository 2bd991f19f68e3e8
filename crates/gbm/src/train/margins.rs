//! A run's margins on rows that it does not train on.

use exact::{Sum, exp};
use metrics::{Metric, Survival};

use super::Trainer;
use crate::backend::{Question, RoundScores, Scoring};
use crate::data::{MetaInfo, Scope, TrainError};
use crate::model::Transform;

/// Some rows' labels, and the margins that a run gave them at some round.
#[derive(Clone, Debug)]
pub struct Margins {
    meta: MetaInfo,
    /// Row by row.
    values: Vec<f64>,
    meaning: (Transform, Option<Survival>),
}

impl Trainer<'_> {
    /// Those of the first validation set, or else of the rows that the data set holds out, weighted as
    /// [`Trainer::held_out_score`] does. They are gathered from the back end.
    ///
    /// # Errors
    /// If the back end fails, or there are no such rows.
    pub fn held_out_margins(&self) -> Result<Margins, TrainError> {
        let gather = |scope| {
            let weighs_classes = scope == Scope::HeldOut;
            let scoring =
                Scoring { gathers: true, weighs_classes, ..Scoring::new(scope, Vec::new()) };
            let answer = self.run.ask(Question::Score(scoring), Some(&self.model))?;
            answer.single().map(RoundScores::into_rows)
        };
        let (meta, values) = self.validation.first_rows(gather)?;
        Ok(Margins { meta, values, meaning: (self.model.transform(), self.model.survival()) })
    }
}

impl Margins {
    /// The weighted root mean square of the residuals over the `sd`, if the margins are a mean and the
    /// logarithm of that. None counts for more than `factor` times the one at this `quantile` of the rows.
    pub fn clipped_standardised_rmse(&self, quantile: f64, factor: f64) -> f64 {
        let rows = self.values.chunks(2).zip(self.meta.labels.iter());
        let sizes: Vec<_> =
            rows.map(|(row, label)| (label - row[0]).abs() * exp(-row[1])).collect();
        let place = (quantile * (sizes.len() - 1) as f64) as usize;
        let most = factor * *sizes.clone().select_nth_unstable_by(place, f64::total_cmp).1;
        let weight = |row: usize| self.meta.weights.as_ref().map_or(1.0, |all| all[row]);
        let square = |(row, size): (usize, &f64)| weight(row) * size.min(most) * size.min(most);
        let squares: Sum = sizes.iter().enumerate().map(square).collect();
        (squares.value() / (0..sizes.len()).map(weight).collect::<Sum>().value()).sqrt()
    }

    /// The score of a weighted mean of several runs' margins on the same rows, in any order of those.
    ///
    /// # Errors
    /// If there are none, they differ in size, or the metric is undefined on the rows.
    pub fn score_of_mean(runs: &[(f64, &Self)], metric: &Metric) -> Result<f64, TrainError> {
        let is_alike =
            |first: &&Self| runs.iter().all(|it| it.1.values.len() == first.values.len());
        let first = runs.first().map(|run| run.1).filter(is_alike);
        let first = first.ok_or(TrainError::Misuse("a mean needs margins of the same rows"))?;
        let total: f64 = runs.iter().map(|run| run.0).sum();
        let mut mean = vec![0.0; first.values.len()];
        for (weight, run) in runs {
            let share = weight / total;
            mean.iter_mut().zip(&run.values).for_each(|(mean, value)| *mean += share * value);
        }
        let scoring = Scoring::new(Scope::HeldOut, vec![metric.clone()]);
        Ok(scoring.answer(0, &first.meta, mean, first.meaning)?.summaries[0].value()?)
    }
}
