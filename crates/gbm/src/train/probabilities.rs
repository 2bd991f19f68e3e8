//! Calibrates a classifier by a factor on its trees and a shift of each intercept, which is Platt's
//! scaling for two classes. Both go into the model's own numbers, so it stays an ordinary model.

use exact::{exp, ln, ln_1p};
use serde::{Deserialize, Serialize};

use crate::data::{MetaInfo, TrainError};
use crate::model::{Model, Transform};
use crate::score::PredictOptions;

/// The pull of the factor towards 1 and of a shift towards 0, in rows. It keeps both finite where the
/// classes are apart, or one has no row.
const FACTOR_PRIOR: f64 = 1.0;
const SHIFT_PRIOR: f64 = 0.05;
/// A factor above 0 keeps the order of the rows, and so any monotone constraint.
const LEAST_FACTOR: f64 = 1e-3;
const MOST_STEPS: usize = 200;
/// The search ends when a step gains less than this for each row.
const LEAST_GAIN: f64 = 1e-11;

/// A classifier's margins for rows that it was not trained on. Those of parts merge in any order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClassMargins {
    /// For each row its weight, and then for each output its label, its margin before any tree, and what
    /// the trees add.
    numbers: Vec<f64>,
}

impl ClassMargins {
    /// Scores some rows.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn of(
        model: &Model,
        features: &ghist::Features<'_>,
        meta: &MetaInfo,
    ) -> Result<Self, TrainError> {
        let options = PredictOptions::default().margin(true);
        let options = meta.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets));
        let (before, after) =
            (model.predict(features, options.rounds(0))?, model.predict(features, options)?);
        let (outputs, mut numbers) = (model.outputs(), Vec::new());
        for row in 0..features.rows() {
            numbers.push(meta.weights.as_ref().map_or(1.0, |weights| weights[row]));
            for (output, at) in (row * outputs..).take(outputs).enumerate() {
                let label = match model.transform() {
                    Transform::Softmax => f64::from(meta.labels[row] == output as f64),
                    _ => meta.labels[at],
                };
                numbers.extend([label, before[at], after[at] - before[at]]);
            }
        }
        Ok(Self { numbers })
    }

    /// Takes in those of other rows.
    pub fn merge(&mut self, other: Self) {
        self.numbers.extend(other.numbers);
    }

    /// The model that they came from, with the least log loss on them that rescaling can give.
    ///
    /// # Errors
    /// If there are no rows, or the model has linear leaves.
    pub fn calibrate(&self, model: &Model) -> Result<Model, TrainError> {
        // In this order, the sums below do not depend on that of the rows.
        let mut rows: Vec<_> = self.numbers.chunks(1 + 3 * model.outputs()).collect();
        rows.sort_unstable_by(|a, b| {
            a.iter().map(|it| it.to_bits()).cmp(b.iter().map(|it| it.to_bits()))
        });
        let mean_weight = rows.iter().map(|row| row[0]).sum::<f64>() / rows.len() as f64;
        if !mean_weight.is_normal() {
            return Err(TrainError::NoRows);
        }
        let problem = Problem { rows, mean_weight, link: model.transform() };

        let mut best = problem.at(1.0, vec![0.0; model.outputs()]);
        for _ in 0..MOST_STEPS {
            let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
            let mut tries = lengths.take(20).map(|length| problem.step(&best, length));
            let Some(next) = tries.find(|next| next.loss < best.loss) else { break };
            let gain = best.loss - next.loss;
            best = next;
            if gain < LEAST_GAIN * problem.rows.len() as f64 {
                break;
            }
        }
        Ok(model.rescaled(best.factor, &best.shifts)?)
    }
}

struct Problem<'a> {
    rows: Vec<&'a [f64]>,
    mean_weight: f64,
    link: Transform,
}

/// A factor and shifts, with the loss there and its first and second derivatives.
struct Point {
    factor: f64,
    shifts: Vec<f64>,
    loss: f64,
    by_factor: [f64; 2],
    /// The third is the mixed derivative by the shift and the factor.
    by_shift: Vec<[f64; 3]>,
}

impl Problem<'_> {
    fn at(&self, factor: f64, shifts: Vec<f64>) -> Point {
        let squares: f64 = shifts.iter().map(|shift| shift * shift).sum();
        let excess = factor - 1.0;
        let mut loss = (FACTOR_PRIOR * excess * excess + SHIFT_PRIOR * squares) / 2.0;
        let mut by_factor = [FACTOR_PRIOR * excess, FACTOR_PRIOR];
        let mut by_shift =
            Vec::from_iter(shifts.iter().map(|it| [SHIFT_PRIOR * it, SHIFT_PRIOR, 0.0]));
        let is_softmax = self.link == Transform::Softmax;
        // Twice the diagonal bounds the Hessian of softmax, so its other entries can be left out.
        let damping = if is_softmax { 2.0 } else { 1.0 };

        let mut values = vec![0.0; shifts.len()];
        for row in &self.rows {
            let (weight, outputs) = (row[0] / self.mean_weight, row[1..].as_chunks::<3>().0);
            for ((value, [_, before, trees]), shift) in values.iter_mut().zip(outputs).zip(&shifts)
            {
                *value = before + shift + factor * trees;
            }
            loss += weight * self.log_loss(outputs, &values);
            self.link.apply(&mut values, shifts.len());
            let expected = values.iter().zip(outputs).map(|(share, [.., trees])| share * trees);
            let centre = if is_softmax { expected.sum() } else { 0.0 };
            for ((&share, &[label, _, trees]), own) in values.iter().zip(outputs).zip(&mut by_shift)
            {
                let (grad, hess) = (weight * (share - label), weight * share * (1.0 - share));
                let mixed = if is_softmax { weight * share } else { hess } * (trees - centre);
                by_factor = [by_factor[0] + grad * trees, by_factor[1] + mixed * (trees - centre)];
                *own = [own[0] + grad, own[1] + damping * hess, own[2] + mixed];
            }
        }
        Point { factor, shifts, loss, by_factor, by_shift }
    }

    fn log_loss(&self, outputs: &[[f64; 3]], margins: &[f64]) -> f64 {
        let hits: f64 = outputs.iter().zip(margins).map(|(it, margin)| it[0] * margin).sum();
        if self.link != Transform::Softmax {
            return margins.iter().map(|m| m.max(0.0) + ln_1p(exp(-m.abs()))).sum::<f64>() - hits;
        }
        let largest = margins.iter().copied().fold(f64::MIN, f64::max);
        largest + ln(margins.iter().map(|margin| exp(margin - largest)).sum()) - hits
    }

    /// Takes a share of Newton's step.
    fn step(&self, from: &Point, length: f64) -> Point {
        let eliminate = |[grad, hess]: [f64; 2], &[own_grad, own_hess, mixed]: &[f64; 3]| {
            [grad - mixed * own_grad / own_hess, hess - mixed * mixed / own_hess]
        };
        let [grad, hess] = from.by_shift.iter().fold(from.by_factor, eliminate);
        let change = (-grad / hess).max(LEAST_FACTOR - from.factor);
        let shift = |(shift, [grad, hess, mixed]): (&f64, &[f64; 3])| {
            shift - length * (grad + mixed * change) / hess
        };
        let shifts = from.shifts.iter().zip(&from.by_shift).map(shift).collect();
        self.at(from.factor + length * change, shifts)
    }
}
