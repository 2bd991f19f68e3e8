//! A shard's weighted gradients and Hessians in one round.

use std::ops::Range;

use exact::{simd_level, vectorised_512};
use hist_kernels::{MaxAbs, tasks};

use super::ShardOutput;
use crate::backend::SuppliedGradients;
use crate::data::ShardData;
use crate::objective::{Batch, ByOutput, Loss, Timeline};

/// Rows per task when one output is derived: few enough to be in cache still when the largest is found.
const DERIVE_ROWS: usize = 1 << 12;

/// What the gradients depend on, besides the margins.
#[derive(Clone, Copy)]
pub(in crate::backend) struct LossInputs<'a> {
    pub loss: &'a dyn Loss,
    pub data: &'a ShardData,
    /// A negative one drops its row from the trees.
    pub weights: Option<&'a [f64]>,
    /// They take the place of the loss's.
    pub supplied: Option<&'a SuppliedGradients>,
    pub timeline: &'a Timeline,
}

#[derive(Default)]
pub(in crate::backend) struct Gradients {
    /// Two numbers per row: for each output, or for all of them together if the loss goes by output.
    pub pairs: Vec<[Vec<f64>; 2]>,
    /// Per output, unless the loss goes by output.
    max_abs: Vec<MaxAbs>,
}

/// One output's gradients and Hessians.
pub(in crate::backend) enum OutputGradients<'a> {
    Ready([&'a mut [f64]; 2], MaxAbs),
    /// They are derived when their turn comes, so that many classes need little memory.
    Pending(&'a dyn ByOutput, LossInputs<'a>, [&'a [f64]; 2]),
    /// They are a projection of those of these outputs, which share their trees.
    Projected(Vec<ShardOutput<'a>>),
}

impl Gradients {
    pub fn new(loss: &dyn Loss, outputs: usize) -> Self {
        let pairs = if loss.by_output().is_some() { 1 } else { outputs };
        Self { pairs: vec![Default::default(); pairs], max_abs: Vec::new() }
    }

    /// Follows the margins. `batches` cover the rows in order.
    pub fn update(
        &mut self,
        inputs: LossInputs<'_>,
        batches: &[Range<usize>],
        margins: &[Vec<f64>],
    ) {
        let (loss, meta, outputs) = (inputs.loss, &inputs.data.meta, margins.len());
        let lists = self.pairs.as_flattened_mut().iter_mut();
        lists
            .filter(|all| all.len() != meta.rows)
            .for_each(|all| *all = exact::zeroed_vec(meta.rows));
        inputs.scatter_supplied(&mut self.pairs);
        let mut rests: Vec<_> = self.pairs.iter_mut().map(as_slices).collect();
        let batch = |range: &Range<usize>| {
            let [grads, hessians] = [0, 1].map(|side| {
                let sides = rests.iter_mut().map(|rest| &mut rest[side]);
                sides.filter_map(|rest| rest.split_off_mut(..range.len())).collect()
            });
            let each = meta.labels_per_row;
            let labels = &meta.labels[range.start * each..range.end * each];
            let groups = meta.groups.as_ref().map(|groups| &groups[range.clone()]);
            let margins = margins.iter().map(|margins| &margins[range.clone()]).collect();
            (Batch::new(labels, groups, margins, grads, hessians), range.start)
        };
        let batches = batches.iter().map(batch);

        if let Some(loss) = loss.by_output() {
            tasks::map(batches, |(mut b, _)| {
                loss.summarise(&b.margins, [b.grads[0], b.hessians[0]])
            });
            return;
        }
        let exposures = match inputs.supplied {
            Some(SuppliedGradients::Hazards(hazards)) => Some(inputs.timeline.under(hazards)),
            _ => None,
        };
        let derive = |(mut batch, first): (Batch<'_>, usize)| {
            if let Some(exposures) = &exposures {
                exposures.gradients(&mut batch, first, inputs.weights);
            } else if inputs.supplied.is_none() {
                loss.gradients(&mut batch);
            }
            let outputs = batch.grads.into_iter().zip(batch.hessians);
            outputs.map(|(grads, hessians)| inputs.weigh(first, [grads, hessians])).collect()
        };
        let merge = |a: Vec<MaxAbs>, b: Vec<MaxAbs>| {
            a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect()
        };
        self.max_abs =
            tasks::map(batches, derive).into_iter().fold(vec![MaxAbs::default(); outputs], merge);
    }

    /// Those of each output, as of the last update.
    pub fn by_output<'a>(
        &'a mut self,
        inputs: LossInputs<'a>,
        outputs: usize,
    ) -> Vec<OutputGradients<'a>> {
        if let Some(loss) = inputs.loss.by_output() {
            let shared = self.pairs[0].each_ref().map(Vec::as_slice);
            return (0..outputs).map(|_| OutputGradients::Pending(loss, inputs, shared)).collect();
        }
        let pairs = self.pairs.iter_mut().zip(&self.max_abs);
        pairs.map(|(pair, &max_abs)| OutputGradients::Ready(as_slices(pair), max_abs)).collect()
    }
}

fn as_slices(pair: &mut [Vec<f64>; 2]) -> [&mut [f64]; 2] {
    pair.each_mut().map(Vec::as_mut_slice)
}

impl OutputGradients<'_> {
    /// The gradients and Hessians, once they have been derived with the same `spare`.
    pub fn values<'s>(&'s mut self, spare: &'s mut [Vec<f64>; 2]) -> [&'s mut [f64]; 2] {
        match self {
            Self::Ready([grads, hessians], _) => [grads, hessians],
            Self::Pending(..) | Self::Projected(_) => as_slices(spare),
        }
    }

    /// Puts pending values into `spare`, and returns the largest.
    pub fn derive(&self, output: usize, margins: &[f64], spare: &mut [Vec<f64>; 2]) -> MaxAbs {
        if let Self::Ready(_, max_abs) = *self {
            return max_abs;
        }
        spare.iter_mut().for_each(|values| values.resize(margins.len(), 0.0));
        let [grads, hessians] = as_slices(spare);
        let derive = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
            let range = task * DERIVE_ROWS..task * DERIVE_ROWS + grads.len();
            self.of_rows(output, margins, range, [grads, hessians]).1
        };
        let parts = grads.chunks_mut(DERIVE_ROWS).zip(hessians.chunks_mut(DERIVE_ROWS));
        tasks::map(parts.enumerate(), derive).into_iter().fold(MaxAbs::default(), MaxAbs::merge)
    }

    /// An output's own values for some rows, for which there is `room` if they are pending. With them
    /// comes the largest, of these rows or of all.
    pub fn of_rows<'s>(
        &'s self,
        output: usize,
        margins: &[f64],
        rows: Range<usize>,
        room: [&'s mut [f64]; 2],
    ) -> ([&'s [f64]; 2], MaxAbs) {
        match self {
            Self::Ready(all, max_abs) => (all.each_ref().map(|all| &all[rows.clone()]), *max_abs),
            Self::Pending(loss, inputs, shared) => {
                let [grads, hessians] = room.map(|room| &mut room[..rows.len()]);
                let labels = &inputs.data.meta.labels[rows.clone()];
                let shared = shared.map(|all| &all[rows.clone()]);
                loss.derive(output, labels, &margins[rows.clone()], shared, [grads, hessians]);
                let max_abs = inputs.weigh(rows.start, [grads, hessians]);
                ([grads, hessians], max_abs)
            }
            Self::Projected(_) => unreachable!("a projection is no output's own"),
        }
    }
}

impl LossInputs<'_> {
    pub fn is_trained_on(self, row: usize) -> bool {
        self.weights.is_none_or(|weights| weights[row].is_sign_positive())
    }

    fn scatter_supplied(self, pairs: &mut [[Vec<f64>; 2]]) {
        let Some(SuppliedGradients::Rows { starts, pairs: all }) = self.supplied else { return };
        let start = starts.get(&self.data.first_row).copied().unwrap_or(0);
        for (values, all) in pairs.as_flattened_mut().iter_mut().zip(all.as_flattened()) {
            let own = values.iter_mut().enumerate().filter(|(row, _)| self.is_trained_on(*row));
            own.zip(&all[start..]).for_each(|((_, value), supplied)| *value = *supplied);
        }
    }

    /// Applies the weights of the rows from `first` on, and returns the largest.
    fn weigh(self, first: usize, [grads, hessians]: [&mut [f64]; 2]) -> MaxAbs {
        if let Some(weights) = self.weights {
            let rows = grads.iter_mut().zip(&mut *hessians).zip(&weights[first..]);
            vectorised_512!(simd_level(), {
                for ((grad, hess), &weight) in rows {
                    *grad *= weight;
                    *hess = if weight.is_sign_negative() { -1.0 } else { *hess * weight };
                }
            });
        }
        MaxAbs::of(simd_level(), grads, hessians)
    }
}
