//! A shard's weighted gradients and Hessians in one round.

use std::ops::Range;

use exact::{simd_level, vectorised};
use hist_kernels::MaxAbs;
use rayon::prelude::*;

use super::answers::Answers;
use crate::objective::ByOutput;
use crate::{Batch, Loss};

/// Rows per task when one output is derived: few enough to be in cache still for their peaks.
const DERIVE_ROWS: usize = 1 << 12;

/// What the gradients depend on, besides the margins.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub loss: &'a dyn Loss,
    pub answers: &'a Answers,
    /// A negative one drops its row from the trees.
    pub weights: Option<&'a [f64]>,
}

#[derive(Default)]
pub(super) struct Gradients {
    /// Two numbers per row: for each output, or for all of them together if the loss goes by output.
    pub pairs: Vec<[Vec<f64>; 2]>,
    /// Per output, unless the loss goes by output.
    peaks: Vec<MaxAbs>,
}

/// One output's gradients and Hessians.
pub(super) enum Slopes<'a> {
    Ready([&'a mut [f64]; 2], MaxAbs),
    /// They are derived when their turn comes, so that many classes need little memory.
    Pending(&'a dyn ByOutput, Rows<'a>, [&'a [f64]; 2]),
}

impl Gradients {
    pub fn new(loss: &dyn Loss, outputs: usize) -> Self {
        let pairs = if loss.by_output().is_some() { 1 } else { outputs };
        Self { pairs: vec![Default::default(); pairs], peaks: Vec::new() }
    }

    /// Follows the margins. `batches` cover the rows in order.
    pub fn update(&mut self, rows: Rows<'_>, batches: &[Range<usize>], margins: &[Vec<f64>]) {
        let (Rows { loss, answers, .. }, outputs) = (rows, margins.len());
        for values in
            self.pairs.as_flattened_mut().iter_mut().filter(|all| all.len() != answers.rows)
        {
            *values = vec![0.0; answers.rows];
        }
        let mut rests: Vec<_> = self.pairs.iter_mut().map(as_slices).collect();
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
            return batches
                .for_each(|(mut b, _)| loss.summarise(&b.margins, [b.grads[0], b.hessians[0]]));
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
        let merge = |a: Vec<MaxAbs>, b: Vec<MaxAbs>| {
            a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect()
        };
        self.peaks = batches.map(derive).reduce(|| vec![MaxAbs::default(); outputs], merge);
    }

    /// The slopes of each output, as of the last update.
    pub fn slopes<'a>(&'a mut self, rows: Rows<'a>, outputs: usize) -> Vec<Slopes<'a>> {
        if let Some(loss) = rows.loss.by_output() {
            let shared = self.pairs[0].each_ref().map(Vec::as_slice);
            return (0..outputs).map(|_| Slopes::Pending(loss, rows, shared)).collect();
        }
        let pairs = self.pairs.iter_mut().zip(&self.peaks);
        pairs.map(|(pair, &peaks)| Slopes::Ready(as_slices(pair), peaks)).collect()
    }
}

fn as_slices(pair: &mut [Vec<f64>; 2]) -> [&mut [f64]; 2] {
    pair.each_mut().map(Vec::as_mut_slice)
}

impl<'a> Slopes<'a> {
    /// The gradients and Hessians, once they have been derived with the same `spare`.
    pub fn values(self, spare: &'a mut [Vec<f64>; 2]) -> [&'a mut [f64]; 2] {
        match self {
            Self::Ready(values, _) => values,
            Self::Pending(..) => as_slices(spare),
        }
    }

    /// Puts pending values into `spare`, and returns the peaks.
    pub fn derive(&self, output: usize, margins: &[f64], spare: &mut [Vec<f64>; 2]) -> MaxAbs {
        let (loss, rows, shared) = match *self {
            Self::Ready(_, peaks) => return peaks,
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
        tasks.enumerate().map(derive).reduce(MaxAbs::default, MaxAbs::merge)
    }
}

impl Rows<'_> {
    /// Applies the weights of the rows from `first` on, and returns the peaks.
    fn weigh(self, first: usize, [grads, hessians]: [&mut [f64]; 2]) -> MaxAbs {
        if let Some(weights) = self.weights {
            let rows = grads.iter_mut().zip(&mut *hessians).zip(&weights[first..]);
            vectorised!(simd_level(), {
                for ((grad, hess), &weight) in rows {
                    (*grad, *hess) =
                        (*grad * weight, if weight < 0.0 { -1.0 } else { *hess * weight });
                }
            });
        }
        MaxAbs::of(simd_level(), grads, hessians)
    }
}
