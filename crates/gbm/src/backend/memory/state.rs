//! One shard's state in one run, and its work between rounds.

use std::ops::Range;
use std::sync::Arc;

use exact::{Sum, simd_level};
use ghist::{BinIndex, Features};
use hist_kernels::MaxAbs;
use metrics::{RiskSets, Survival};
use rayon::prelude::*;

use super::gradients::{Gradients, LossInputs, OutputGradients};
use super::{RunRows, ShardOutput};
use crate::backend::{Answer, Change, Question, Scoring, SuppliedGradients, TargetEncoding};
use crate::data::{FoldRole, Scope, ShardData, TASK_ROWS, TrainError};
use crate::model::Model;
use crate::objective::{Loss, Timeline};
use crate::params::Params;
use crate::stats::categories::StatisticFolds;
use crate::stats::quantile::Residuals;

/// The margins in one batch of gradients: few enough to be in cache still when the largest is found.
const BATCH_MARGINS: usize = 1 << 12;
const MIN_BATCH_ROWS: usize = 512;

/// Every method takes the data that the state was made for.
pub(in crate::backend) struct ShardState {
    pub loss: Arc<dyn Loss>,
    /// The run's own weights, or else empty: with those of the classes, and negative for rows that
    /// are not trained on.
    pub weights: Vec<f64>,
    pub held_out: Vec<u32>,
    /// It is empty unless the loss is Cox's.
    pub timeline: Timeline,
    /// The run's own bins, if it derives features.
    pub encoded: Option<(Arc<TargetEncoding>, BinIndex)>,
    /// Per output, per row.
    pub margins: Vec<Vec<f64>>,
    pub gradients: Gradients,
    pub has_vector_leaves: bool,
    supplied: Option<Arc<SuppliedGradients>>,
    batches: Vec<Range<usize>>,
}

impl ShardState {
    pub fn new(
        data: &ShardData,
        params: &Params,
        loss: Arc<dyn Loss>,
        outputs: usize,
    ) -> Result<Self, TrainError> {
        data.meta.check_for(&*loss, data.meta.labels_per_row, outputs)?;
        Ok(Self {
            weights: if data.set.is_some() { vec![-1.0; data.rows()] } else { Vec::new() },
            held_out: Vec::new(),
            timeline: match loss.survival() {
                Some(Survival::Cox(_)) => Timeline::new(&data.meta.labels),
                _ => Timeline::default(),
            },
            encoded: None,
            margins: (0..outputs).map(|_| exact::zeroed_vec(data.rows())).collect(),
            gradients: Gradients::new(&*loss, outputs),
            has_vector_leaves: params.has_vector_leaves(outputs),
            supplied: None,
            batches: batches(data, (BATCH_MARGINS / outputs).max(MIN_BATCH_ROWS)),
            loss,
        })
    }

    pub fn change(&mut self, data: &ShardData, change: &Change) -> Result<(), TrainError> {
        match change {
            Change::HoldOut(_) | Change::WeighClasses(_) if data.set.is_some() => {}
            Change::HoldOut(fold) => {
                let roles = fold.roles(&data.split_rows());
                let rows = (0..).zip(&roles).filter(|(_, role)| **role == FoldRole::HeldOut);
                self.held_out = rows.map(|(row, _)| row).collect();
                let sign = |row| if roles[row] == FoldRole::Training { 1.0 } else { -1.0 };
                self.scale_weights(data, sign);
            }
            Change::WeighClasses(factors) => {
                let factor = |row: usize| factors.get(data.meta.labels[row] as usize).copied();
                self.scale_weights(data, |row| factor(row).unwrap_or(1.0));
            }
            Change::StartFrom(intercepts) => {
                let outputs = self.margins.iter_mut().zip(intercepts);
                for (output, (margins, intercept)) in outputs.enumerate() {
                    let start = |row| intercept + data.meta.offset(row, output);
                    let rows = margins.par_iter_mut().with_min_len(TASK_ROWS).enumerate();
                    rows.for_each(|(row, margin)| *margin = start(row));
                }
            }
            Change::Encode(encoding) => {
                let index = encoding.bin(&data.index, &self.folds(data, &encoding.folds))?;
                self.encoded = Some((Arc::clone(encoding), index));
            }
            Change::Supply(gradients) => self.supplied = Some(Arc::clone(gradients)),
        }
        Ok(())
    }

    /// Only a replay needs the rows' `features`.
    pub fn answer(
        &self,
        data: &ShardData,
        question: &Question,
        features: Option<&Features<'_>>,
    ) -> Result<Answer, TrainError> {
        Ok(match question {
            _ if !data.holds(question.scope()) => Answer::Nothing,
            &Question::ClassTotals { classes, weighted } => {
                Answer::Sums(self.class_totals(data, classes, weighted))
            }
            Question::RatioSums => {
                Answer::Sums(self.ratio_sums(data, |row, output| data.meta.offset(row, output)))
            }
            Question::RatioSumsAtMargins => {
                Answer::Sums(self.ratio_sums(data, |row, output| self.margins[output][row]))
            }
            Question::MaxWeight => {
                let weights = self.inputs(data).weights.unwrap_or(&[1.0]);
                Answer::MaxAbs(vec![MaxAbs::of(simd_level(), weights, weights)])
            }
            &Question::Residuals { output, weights, ref pass } => {
                let residual = |row| data.meta.label(row, output) - self.margins[output][row];
                let row = |row| (0, residual(row), self.weight(data, row));
                Answer::Counts(Residuals::new(data.rows(), weights, row).count(pass))
            }
            Question::MaxGradients => {
                Answer::MaxAbs(self.each_output(data, |_, _, max_abs| max_abs))
            }
            Question::GradientSums => {
                let sums = |_, values: [&[f64]; 2], _| {
                    values.map(|all| {
                        self.trained_on(data, 0..data.rows()).map(|row| all[row]).collect()
                    })
                };
                Answer::Sums(self.each_output(data, sums).into_flattened())
            }
            Question::RiskSets => Answer::RiskSets(self.risk_sets(data)),
            Question::Categories(probe) => {
                let round = |output, values: [&[f64]; 2], _| probe.round(output, values);
                let rounded =
                    if probe.grids.is_empty() { Vec::new() } else { self.each_output(data, round) };
                Answer::Categories(probe.sum(
                    &data.index,
                    &self.folds(data, &probe.folds),
                    &rounded,
                ))
            }
            Question::Score(scoring) => self.score(data, scoring)?,
            Question::Replay { model, rounds, scoring } => {
                let features = features.ok_or(TrainError::Unsupported("a replay".into()))?;
                let mut margins = data.meta.starting_margins(model.intercepts());
                model.add_rounds(0..rounds.start, features, &mut margins)?;
                let score = |round| {
                    model.add_rounds(round..round + 1, features, &mut margins)?;
                    let meaning = (model.transform(), model.survival());
                    scoring.answer(data.first_row, &data.meta, margins.clone(), meaning)
                };
                Answer::Scores(rounds.clone().map(score).collect::<Result<_, _>>()?)
            }
        })
    }

    /// Sets the margins to those that `model` gives the rows, whose features these are. If the run
    /// derives features, they are the model's last, and each row sees them as its fold does.
    pub fn resume(
        &mut self,
        data: &ShardData,
        model: &Model,
        features: &Features<'_>,
    ) -> Result<(), TrainError> {
        let models = match &self.encoded {
            Some((encoding, _)) => {
                encoding.models_by_fold(model, &self.folds(data, &encoding.folds))
            }
            None => vec![(model.clone(), (0..data.rows() as u32).collect())],
        };
        for (model, rows) in models {
            let mut margins = data.meta.select(&rows).starting_margins(model.intercepts());
            model.add_rounds(0..model.rounds(), &features.select(&rows)?, &mut margins)?;
            for (&row, margins) in rows.iter().zip(margins.chunks(model.outputs())) {
                self.margins.iter_mut().zip(margins).for_each(|(all, m)| all[row as usize] = *m);
            }
        }
        Ok(())
    }

    /// Takes the gradients from the margins, or as much as all outputs share of them.
    pub fn begin_round(&mut self, data: &ShardData) {
        let mut gradients = std::mem::take(&mut self.gradients);
        gradients.update(self.inputs(data), &self.batches, &self.margins);
        (self.gradients, self.supplied) = (gradients, None);
    }

    /// The rows of each output, for its trees to be grown on. With vector leaves, all count as one.
    pub fn outputs<'a>(&'a mut self, data: &'a ShardData) -> impl Iterator<Item = ShardOutput<'a>> {
        let index = self.encoded.as_ref().map_or(&data.index, |(_, index)| index);
        let weights = row_weights(data, &self.weights);
        let (loss, timeline) = (&*self.loss, &self.timeline);
        let inputs = LossInputs { loss, data, weights, supplied: None, timeline };
        let gradients = self.gradients.by_output(inputs, self.margins.len());
        let outputs = self.margins.iter_mut().map(Vec::as_mut_slice).zip(gradients).enumerate();
        let rows = move |(output, (margins, gradients))| ShardOutput {
            data,
            index,
            output,
            margins,
            gradients,
            residuals: None,
        };
        let mut outputs = outputs.map(rows);
        let together = self.has_vector_leaves.then(|| {
            rows((0, (&mut [][..], OutputGradients::Projected(outputs.by_ref().collect()))))
        });
        together.into_iter().chain(outputs)
    }

    pub fn rows<'a>(&'a mut self, data: &'a ShardData) -> RunRows<'a> {
        RunRows {
            index: self.encoded.as_ref().map_or(&data.index, |(_, index)| index),
            labels: &data.meta.labels,
            weights: row_weights(data, &self.weights),
            held_out: &self.held_out,
            margins: &mut self.margins,
        }
    }

    fn inputs<'a>(&'a self, data: &'a ShardData) -> LossInputs<'a> {
        let weights = row_weights(data, &self.weights);
        let (supplied, timeline) = (self.supplied.as_deref(), &self.timeline);
        LossInputs { loss: &*self.loss, data, weights, supplied, timeline }
    }

    fn weight(&self, data: &ShardData, row: usize) -> f64 {
        row_weights(data, &self.weights).map_or(1.0, |weights| weights[row])
    }

    fn scale_weights(&mut self, data: &ShardData, factor: impl Fn(usize) -> f64) {
        self.weights = (0..data.rows()).map(|row| self.weight(data, row) * factor(row)).collect();
    }

    fn folds(&self, data: &ShardData, folds: &StatisticFolds) -> Vec<u8> {
        folds.of(data, |row| self.inputs(data).is_trained_on(row))
    }

    fn trained_on(&self, data: &ShardData, rows: Range<usize>) -> impl Iterator<Item = usize> {
        rows.filter(|&row| self.inputs(data).is_trained_on(row))
    }

    fn class_totals(&self, data: &ShardData, classes: usize, weighted: bool) -> Vec<Sum> {
        let mut totals = vec![Sum::default(); classes + 1];
        for row in self.trained_on(data, 0..data.rows()) {
            let label = data.meta.labels[row];
            let class = if label == label as usize as f64 { label as usize } else { classes };
            totals[class.min(classes)].add(if weighted { self.weight(data, row) } else { 1.0 });
        }
        totals
    }

    fn ratio_sums(
        &self,
        data: &ShardData,
        offset: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Vec<Sum> {
        let (meta, outputs) = (&data.meta, self.margins.len());
        let empty = || vec![Sum::default(); 2 * outputs];
        let add = |mut sums: Vec<Sum>, batch: &Range<usize>| {
            let (mut offsets, mut terms) = (vec![0.0; outputs], vec![[0.0; 2]; outputs]);
            for row in self.trained_on(data, batch.clone()) {
                (0..outputs).for_each(|output| offsets[output] = offset(row, output));
                self.loss.ratio_terms(meta.labels_of(row), &offsets, &mut terms);
                let weight = self.weight(data, row);
                sums.iter_mut().zip(terms.as_flattened()).for_each(|(sum, x)| sum.add(weight * x));
            }
            sums
        };
        self.batches.par_iter().fold(empty, add).reduce(empty, |mut sums, others| {
            sums.iter_mut().zip(&others).for_each(|(sum, other)| sum.merge(other));
            sums
        })
    }

    fn risk_sets(&self, data: &ShardData) -> RiskSets {
        let (rows, weights) = (self.timeline.places.len(), self.inputs(data).weights);
        // Each task has totals for every time, so it needs several rows for each.
        let each =
            hist_kernels::tasks::rows_per_task(rows).max(8 * self.timeline.keys.len()).max(1);
        let sum = |first: usize| {
            self.timeline.risk_sets(first..rows.min(first + each), &self.margins[0], weights)
        };
        let parts = hist_kernels::tasks::map((0..rows).step_by(each), sum);
        let merge = |mut all: RiskSets, part| {
            all.merge(&part);
            all
        };
        parts.into_iter().reduce(merge).unwrap_or_default()
    }

    /// What `visit` makes of each output's gradients and Hessians at the present margins.
    fn each_output<T>(
        &self,
        data: &ShardData,
        visit: impl Fn(usize, [&[f64]; 2], MaxAbs) -> T,
    ) -> Vec<T> {
        let (inputs, outputs) = (self.inputs(data), self.margins.len());
        let (mut gradients, mut spare) = (Gradients::new(&*self.loss, outputs), Default::default());
        gradients.update(inputs, &self.batches, &self.margins);
        let mut results = Vec::new();
        for (output, mut own) in gradients.by_output(inputs, outputs).into_iter().enumerate() {
            let max_abs = own.derive(output, &self.margins[output], &mut spare);
            results.push(visit(output, own.values(&mut spare).map(|all| &*all), max_abs));
        }
        results
    }

    fn score(&self, data: &ShardData, scoring: &Scoring) -> Result<Answer, TrainError> {
        let rows: Vec<_> = match scoring.scope {
            Scope::Training => {
                self.trained_on(data, 0..data.rows()).map(|row| row as u32).collect()
            }
            Scope::HeldOut => self.held_out.clone(),
            Scope::Set(_) => (0..data.rows() as u32).collect(),
        };
        if rows.is_empty() {
            return Ok(Answer::Nothing);
        }
        let is_whole = rows.len() == data.rows() && !scoring.weighs_classes;
        let mut selected = (!is_whole).then(|| data.meta.select(&rows));
        if let Some(meta) = selected.as_mut().filter(|_| scoring.weighs_classes) {
            meta.weights =
                Some(rows.iter().map(|&row| self.weight(data, row as usize).abs()).collect());
        }
        let of_row = |&row: &u32| self.margins.iter().map(move |margins| margins[row as usize]);
        let margins = rows.iter().flat_map(of_row).collect();
        let meta = selected.as_ref().unwrap_or(&data.meta);
        let meaning = (self.loss.transform(), self.loss.survival());
        let scores = scoring.answer(data.first_row, meta, margins, meaning)?;
        Ok(Answer::Scores(vec![scores]))
    }
}

fn row_weights<'a>(data: &'a ShardData, of_run: &'a [f64]) -> Option<&'a [f64]> {
    if of_run.is_empty() { data.meta.weights.as_deref() } else { Some(of_run) }
}

/// Runs of about `size` rows, which cut no query.
fn batches(data: &ShardData, size: usize) -> Vec<Range<usize>> {
    // Batches end near where the other passes' tasks do, so a thread mostly keeps its rows.
    let task = hist_kernels::tasks::rows_per_task(data.rows());
    let size = task.div_ceil(task.div_ceil(size));
    let (mut batches, mut start, groups) = (Vec::new(), 0, data.meta.groups.as_deref());
    while start < data.rows() {
        let mut end = data.rows().min(start + size);
        while groups.is_some_and(|groups| groups.get(end) == Some(&groups[end - 1])) {
            end += 1;
        }
        batches.push(start..end);
        start = end;
    }
    batches
}
