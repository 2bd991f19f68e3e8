//! One shard's state from round to round. The boosting loop sees only the summaries that it returns.

use std::ops::Range;
use std::sync::Arc;

use exact::{Sum, simd_level};
use ghist::{BinIndex, Features};
use hist_kernels::MaxAbs;
use rayon::prelude::*;

use super::TrainError;
use super::dataset::Part;
use super::draws::Purpose;
use super::encoding::Encoding;
use super::fold::folds;
use super::gradients::{Gradients, Rows};
use super::output::Output;
use super::protocol::{Answer, Change, Question, Scope};
use super::quantile::Residuals;
use crate::score::predictions;
use crate::{Loss, Metric, Model};

/// The margins in one batch of gradients: few enough that they are still in cache for their peaks.
const BATCH_MARGINS: usize = 1 << 12;
const MIN_BATCH_ROWS: usize = 512;
/// Rows per task in the lighter passes.
pub(super) const TASK_ROWS: usize = 1 << 14;

pub(super) struct RowState {
    pub part: Arc<Part>,
    pub loss: Arc<dyn Loss>,
    /// The run's own weights, if it has any: with those of the classes, and negative for rows that
    /// are held out.
    pub weights: Option<Vec<f64>>,
    /// The run's own bins, if it derives features.
    pub encoded: Option<(Arc<Encoding>, BinIndex)>,
    batches: Vec<Range<usize>>,
    /// Per output, per row.
    pub margins: Vec<Vec<f64>>,
    pub gradients: Gradients,
}

impl RowState {
    pub fn new(part: Arc<Part>, loss: Arc<dyn Loss>, outputs: usize) -> Self {
        let (rows, groups) = (part.answers.rows, part.answers.groups.as_deref());
        let size = (BATCH_MARGINS / outputs).max(MIN_BATCH_ROWS);
        let (mut batches, mut start) = (Vec::new(), 0);
        while start < rows {
            let mut end = if loss.needs_all_rows() { rows } else { rows.min(start + size) };
            while groups.is_some_and(|groups| groups.get(end) == Some(&groups[end - 1])) {
                end += 1;
            }
            batches.push(start..end);
            start = end;
        }
        let margins = (0..outputs).map(|_| vec![0.0; rows]).collect();
        let gradients = Gradients::new(&*loss, outputs);
        let mut state =
            Self { part, loss, weights: None, encoded: None, batches, margins, gradients };
        if state.part.scope != Scope::Training {
            state.scale_weights(std::iter::repeat(-1.0));
        }
        state
    }

    pub fn rows(&self) -> usize {
        self.part.answers.rows
    }

    pub fn change(&mut self, change: &Change) -> Result<(), TrainError> {
        let part = Arc::clone(&self.part);
        match change {
            Change::WeighClasses(_) | Change::HoldOut { .. } if part.scope != Scope::Training => {}
            Change::WeighClasses(factors) => {
                self.scale_weights(part.answers.labels.iter().map(|&y| factors[y as usize]));
            }
            Change::HoldOut { fold, seed } => {
                let folds = self.folds(Purpose::HoldOut, *seed, fold.count);
                let signs: Vec<_> =
                    folds.map(|i| if i == fold.index { -1.0 } else { 1.0 }).collect();
                self.scale_weights(signs);
            }
            Change::StartFrom(intercepts) => self.start_from(intercepts),
            Change::Encode(encoding) => {
                self.encoded = Some((Arc::clone(encoding), encoding.bin(self)?));
            }
        }
        Ok(())
    }

    pub fn answer(&self, question: &Question) -> Result<Answer, TrainError> {
        let scope = match *question {
            Question::Score { rows: set @ Scope::Set(_), .. } => set,
            _ => Scope::Training,
        };
        if self.rows() == 0 || self.part.scope != scope {
            return Ok(Answer::Nothing);
        }
        Ok(match question {
            &Question::ClassTotals { classes, weighted } => {
                Answer::Sums(self.class_totals(classes, weighted))
            }
            Question::RatioSums => Answer::Sums(self.ratio_sums()),
            Question::WeightPeaks => {
                let weights = self.row_weights().unwrap_or(&[1.0]);
                Answer::MaxAbs(vec![MaxAbs::of(simd_level(), weights, weights)])
            }
            &Question::StartDigits { output, weights, ref digits } => {
                let residual =
                    |row| self.part.answers.label(row, output) - self.margins[output][row];
                let row = |row| (0, residual(row), self.weight(row));
                Answer::Integers(Residuals::new(self.rows(), weights, row).count(digits))
            }
            Question::GradientPeaks => Answer::MaxAbs(self.each_output(|_, _, peaks| peaks)),
            Question::Tally(inquiry) => Answer::Tallies(inquiry.tally(self)),
            Question::Score { rows, metrics } => self.score(*rows, metrics)?,
        })
    }

    pub fn row_weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().or(self.part.answers.weights.as_deref())
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.row_weights().map_or(1.0, |weights| weights[row])
    }

    pub fn folds(&self, purpose: Purpose, seed: u64, count: u32) -> impl Iterator<Item = u32> {
        let rows = (self.part.rows_before, self.rows());
        folds(purpose.draws(seed), count, rows, self.part.answers.groups.as_deref())
    }

    fn scale_weights(&mut self, factors: impl IntoIterator<Item = f64>) {
        let rows = (0..self.rows()).zip(factors);
        self.weights = Some(rows.map(|(row, factor)| self.weight(row) * factor).collect());
    }

    fn class_totals(&self, classes: usize, weighted: bool) -> Vec<Sum> {
        let mut totals = vec![Sum::default(); classes + 1];
        for (row, &label) in self.part.answers.labels.iter().enumerate() {
            let class = if label == label as usize as f64 { label as usize } else { classes };
            totals[class.min(classes)].add(if weighted { self.weight(row) } else { 1.0 });
        }
        totals
    }

    fn ratio_sums(&self) -> Vec<Sum> {
        let (answers, outputs) = (&self.part.answers, self.margins.len());
        let empty = || vec![Sum::default(); 2 * outputs];
        let add = |mut sums: Vec<Sum>, batch: &Range<usize>| {
            let (mut offsets, mut terms) = (vec![0.0; outputs], vec![[0.0; 2]; outputs]);
            for row in batch.clone() {
                offsets
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, offset)| *offset = answers.offset(row, k));
                self.loss.ratio_terms(answers.labels_of(row), &offsets, &mut terms);
                let weight = self.weight(row);
                sums.iter_mut()
                    .zip(terms.as_flattened())
                    .for_each(|(sum, term)| sum.add(weight * term));
            }
            sums
        };
        self.batches.par_iter().fold(empty, add).reduce(empty, |mut sums, others| {
            sums.iter_mut().zip(&others).for_each(|(sum, other)| sum.merge(other));
            sums
        })
    }

    fn start_from(&mut self, intercepts: &[f64]) {
        let answers = &self.part.answers;
        for (output, (margins, intercept)) in self.margins.iter_mut().zip(intercepts).enumerate() {
            let rows = margins.par_iter_mut().with_min_len(TASK_ROWS).enumerate();
            rows.for_each(|(row, margin)| *margin = intercept + answers.offset(row, output));
        }
    }

    /// Sets the margins to those that `model` gives the rows, whose features these are. If the run
    /// derives features, they are the model's last, and each row sees them as its fold does.
    pub fn resume(&mut self, model: &Model, features: &Features<'_>) -> Result<(), TrainError> {
        let views = match &self.encoded {
            Some((encoding, _)) => encoding.views(self, model),
            None => vec![(model.clone(), (0..self.rows() as u32).collect())],
        };
        for (model, rows) in views {
            let mut margins = self.part.answers.select(&rows).starting_margins(model.intercepts());
            model.add_rounds(0..model.rounds(), &features.select(&rows)?, &mut margins)?;
            for (&row, margins) in rows.iter().zip(margins.chunks(model.outputs())) {
                self.margins.iter_mut().zip(margins).for_each(|(all, m)| all[row as usize] = *m);
            }
        }
        Ok(())
    }

    /// The rows' scores after each of some rounds of `model`, by each metric.
    pub fn replay(
        &self,
        model: &Model,
        features: &Features<'_>,
        rounds: Range<usize>,
        metrics: &[Metric],
    ) -> Result<Answer, TrainError> {
        let (answers, mut summaries) = (&self.part.answers, Vec::new());
        let mut margins = answers.starting_margins(model.intercepts());
        model.add_rounds(0..rounds.start, features, &mut margins)?;
        for round in rounds {
            model.add_rounds(round..round + 1, features, &mut margins)?;
            let values = model.predictions_from(margins.clone());
            let scored = answers.scored(&values, model.transform().width(model.outputs()));
            for metric in metrics {
                summaries.push(metric.summarise(&scored)?);
            }
        }
        Ok(Answer::Scores(summaries))
    }

    /// Starts a round: takes the gradients from the margins, or as much as all outputs share of them.
    pub fn begin_round(&mut self) {
        let mut gradients = std::mem::take(&mut self.gradients);
        gradients.update(self.inputs(), &self.batches, &self.margins);
        self.gradients = gradients;
    }

    /// The rows of each output, for its trees to be grown on.
    pub fn outputs(&mut self) -> impl Iterator<Item = Output<'_>> {
        let part = &*self.part;
        let index = self.encoded.as_ref().map_or(&part.index, |(_, index)| index);
        let weights = self.weights.as_deref().or(part.answers.weights.as_deref());
        let rows = Rows { loss: &*self.loss, answers: &part.answers, weights };
        let slopes = self.gradients.slopes(rows, self.margins.len());
        let outputs = self.margins.iter_mut().zip(slopes).enumerate();
        outputs.map(move |(output, (margins, slopes))| Output {
            part,
            index,
            output,
            margins,
            slopes,
        })
    }

    /// What `visit` makes of each output's gradients, Hessians and peaks at the present margins.
    pub fn each_output<T>(&self, mut visit: impl FnMut(usize, [&[f64]; 2], MaxAbs) -> T) -> Vec<T> {
        let mut gradients = Gradients::new(&*self.loss, self.margins.len());
        let mut spare = Default::default();
        gradients.update(self.inputs(), &self.batches, &self.margins);
        let slopes = gradients.slopes(self.inputs(), self.margins.len()).into_iter().enumerate();
        let mut results = Vec::new();
        for (output, slopes) in slopes {
            let peaks = slopes.derive(output, &self.margins[output], &mut spare);
            results.push(visit(output, slopes.values(&mut spare).map(|all| &*all), peaks));
        }
        results
    }

    fn inputs(&self) -> Rows<'_> {
        Rows { loss: &*self.loss, answers: &self.part.answers, weights: self.row_weights() }
    }

    /// Held-out rows count as the loss weighs them, and the others by their own weights.
    fn score(&self, scope: Scope, metrics: &[Metric]) -> Result<Answer, TrainError> {
        let counts = |&row: &u32| (self.weight(row as usize) < 0.0) == (scope != Scope::Training);
        let rows: Vec<_> = (0..self.rows() as u32).filter(counts).collect();
        let selected = (rows.len() < self.rows() || scope == Scope::HeldOut).then(|| {
            let mut selected = self.part.answers.select(&rows);
            if scope == Scope::HeldOut {
                selected.weights =
                    Some(rows.iter().map(|&row| -self.weight(row as usize)).collect());
            }
            selected
        });
        let margins = |&row: &u32| self.margins.iter().map(move |margins| margins[row as usize]);
        let (transform, outputs) = (self.loss.transform(), self.margins.len());
        let values = predictions(transform, outputs, rows.iter().flat_map(margins).collect());
        let answers = selected.as_ref().unwrap_or(&self.part.answers);
        let scored = answers.scored(&values, transform.width(outputs));
        let summaries = metrics.iter().map(|metric| metric.summarise(&scored));
        Ok(Answer::Scores(summaries.collect::<Result<_, _>>()?))
    }
}
