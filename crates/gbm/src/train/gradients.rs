//! A shard's weighted gradients and Hessians in one round.

use std::ops::Range;

use exact::{simd_level, vectorised};
use hist_kernels::Peaks;
use rayon::prelude::*;

use super::examples::Answers;
use crate::objective::ByOutput;
use crate::{Batch, Loss};

/// Rows per task when one output is derived: few enough to be in cache still for their peaks.
const DERIVE_ROWS: usize = 1 << 12;

/// What the gradients depend on, besides the margins.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub answers: &'a Answers,
    pub weights: Option<&'a [f64]>,
}

/// Two numbers per row: for each output, or for all of them together if the loss goes by output.
#[derive(Default)]
pub(super) struct Gradients(Vec<[Vec<f64>; 2]>);

/// One output's gradients and Hessians.
pub(super) enum Slopes<'a> {
    Ready([&'a mut [f64]; 2], Peaks),
    /// They are derived when their turn comes, so that many classes need little memory.
    Pending(&'a dyn ByOutput, Rows<'a>, [&'a [f64]; 2]),
}

impl Gradients {
    /// The slopes of each output. `batches` cover the rows in order.
    pub fn update<'a>(
        &'a mut self,
        loss: &'a dyn Loss,
        rows: Rows<'a>,
        batches: &[Range<usize>],
        margins: &[Vec<f64>],
    ) -> Vec<Slopes<'a>> {
        let (answers, outputs) = (rows.answers, margins.len());
        let pairs = if loss.by_output().is_some() { 1 } else { outputs };
        self.0.resize_with(pairs, || [(); 2].map(|()| vec![0.0; answers.rows]));
        let mut rests: Vec<_> = self.0.iter_mut().map(as_slices).collect();
        let batch = |range: &Range<usize>| {
            let [grads, hessians] = [0, 1].map(|side| {
                rests
                    .iter_mut()
                    .filter_map(|rest| rest[side].split_off_mut(..range.len()))
                    .collect()
            });
            let each = answers.labels_per_row;
            let labels = &answers.labels[range.start * each..range.end * each];
            let groups = answers.groups.as_ref().map(|groups| &groups[range.clone()]);
            let margins = margins.iter().map(|margins| &margins[range.clone()]).collect();
            (Batch { labels, groups, margins, grads, hessians }, range.start)
        };
        let batches = batches.iter().map(batch).collect::<Vec<_>>().into_par_iter();

        if let Some(loss) = loss.by_output() {
            batches.for_each(|(mut b, _)| loss.summarise(&b.margins, [b.grads[0], b.hessians[0]]));
            let shared = self.0[0].each_ref().map(Vec::as_slice);
            return (0..outputs).map(|_| Slopes::Pending(loss, rows, shared)).collect();
        }
        let derive = |(mut batch, first): (Batch<'_>, usize)| {
            loss.gradients(&mut batch);
            batch
                .grads
                .into_iter()
                .zip(batch.hessians)
                .map(|(g, h)| rows.weigh(first, [g, h]))
                .collect()
        };
        let merge =
            |a: Vec<Peaks>, b: Vec<Peaks>| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect();
        let peaks = batches.map(derive).reduce(|| vec![Peaks::default(); outputs], merge);
        self.0
            .iter_mut()
            .zip(peaks)
            .map(|(pair, peaks)| Slopes::Ready(as_slices(pair), peaks))
            .collect()
    }
}

fn as_slices(pair: &mut [Vec<f64>; 2]) -> [&mut [f64]; 2] {
    pair.each_mut().map(Vec::as_mut_slice)
}

impl<'a> Slopes<'a> {
    /// The gradients and Hessians, with their peaks. Pending ones are put into `spare`.
    pub fn get(
        self,
        output: usize,
        margins: &[f64],
        spare: &'a mut [Vec<f64>; 2],
    ) -> ([&'a mut [f64]; 2], Peaks) {
        let (loss, rows, shared) = match self {
            Self::Ready(values, peaks) => return (values, peaks),
            Self::Pending(loss, rows, shared) => (loss, rows, shared),
        };
        spare.iter_mut().for_each(|values| values.resize(margins.len(), 0.0));
        let [grads, hessians] = as_slices(spare);
        let derive = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
            let range = task * DERIVE_ROWS..task * DERIVE_ROWS + grads.len();
            let [own, shared] = [[&rows.answers.labels, margins], shared]
                .map(|pair| pair.map(|all| &all[range.clone()]));
            loss.derive(output, own, shared, [grads, hessians]);
            rows.weigh(range.start, [grads, hessians])
        };
        let tasks = grads.par_chunks_mut(DERIVE_ROWS).zip(hessians.par_chunks_mut(DERIVE_ROWS));
        let peaks = tasks.enumerate().map(derive).reduce(Peaks::default, Peaks::merge);
        ([grads, hessians], peaks)
    }
}

impl Rows<'_> {
    /// Applies the weights of the rows from `first` on, and returns the peaks.
    fn weigh(self, first: usize, [grads, hessians]: [&mut [f64]; 2]) -> Peaks {
        if let Some(weights) = self.weights {
            for values in [&mut *grads, &mut *hessians] {
                let pairs = values.iter_mut().zip(&weights[first..]);
                vectorised!(simd_level(), pairs.for_each(|(value, weight)| *value *= weight));
            }
        }
        Peaks::of(simd_level(), grads, hessians)
    }
}
