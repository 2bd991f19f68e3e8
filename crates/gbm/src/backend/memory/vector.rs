//! One shard's work for a tree with vector leaves, in which every output takes part.

use std::ops::Range;

use exact::{simd_level, vectorised_512};
use hist_kernels::{FeatureHistogram, Grid, MaxAbs, Scratch, Wide, merge, tasks};

use super::{OutputBuffers, ShardOutput};
use crate::backend::{Answer, Step};

/// So many rows' labels, margins, gradients and projections stay in the first-level cache.
const PROJECTED_ROWS: usize = 512;

/// So many repay clearing and folding the sums of a tree's nodes, and still fit the second-level cache.
const SUMMED_ROWS: usize = 1 << 14;

/// Takes a step, unless it is one for the projected gradients.
pub(super) fn apply(
    outputs: &mut [ShardOutput<'_>],
    step: &Step,
    buffers: &mut OutputBuffers,
) -> Option<Answer> {
    let row_nodes = buffers.workspace.row_nodes();
    Some(match step {
        Step::Project { direction, hess_factor } => {
            Answer::MaxAbs(project(outputs, direction, *hess_factor, &mut buffers.spare))
        }
        Step::SumOutputs { nodes, grids } => {
            let scratch = Scratch::default();
            let sum = |(output, &grid)| sum_leaves(output, grid, row_nodes, *nodes, &scratch);
            let sums = tasks::map(outputs.iter().zip(grids), sum);
            let numbers: Vec<&[f64]> = sums.iter().map(|it| bytemuck::cast_slice(it)).collect();
            Answer::FineSums(numbers.concat())
        }
        Step::OfOutput(output, step) => outputs.get_mut(*output)?.apply(step, buffers),
        Step::AddTree(values) => {
            let by_output = values.chunks(values.len() / outputs.len()).zip(outputs);
            tasks::map(by_output, |(values, output)| output.add_tree(values, row_nodes));
            Answer::Nothing
        }
        _ => return None,
    })
}

impl ShardOutput<'_> {
    fn of_rows<'s>(&'s self, rows: Range<usize>, room: &'s mut [f64]) -> ([&'s [f64]; 2], MaxAbs) {
        let room = room.split_at_mut(rows.len()).into();
        self.gradients.of_rows(self.output, self.margins, rows, room)
    }
}

/// Writes the `projected` gradients and Hessians. A row is dropped if every output drops it.
fn project(
    outputs: &[ShardOutput<'_>],
    direction: &[f64],
    hess_factor: f64,
    projected: &mut [Vec<f64>; 2],
) -> Vec<MaxAbs> {
    let (level, rows) = (simd_level(), outputs[0].margins.len());
    projected.iter_mut().for_each(|values| values.resize(rows, 0.0));
    let (each, [grads, hessians]) = (tasks::rows_per_task(rows), projected);
    let of_task = |(task, (grads, hessians)): (usize, (&mut [f64], &mut [f64]))| {
        let mut largest = vec![MaxAbs::default(); outputs.len()];
        let mut room = [0.0; 2 * PROJECTED_ROWS];
        let parts = grads.chunks_mut(PROJECTED_ROWS).zip(hessians.chunks_mut(PROJECTED_ROWS));
        for (first, (grads, hessians)) in (task * each..).step_by(PROJECTED_ROWS).zip(parts) {
            grads.fill(0.0);
            // Only a sum of negative zeros is one.
            hessians.fill(-0.0);
            for ((output, &factor), largest) in outputs.iter().zip(direction).zip(&mut largest) {
                let (own, max_abs) = output.of_rows(first..first + grads.len(), &mut room);
                *largest = largest.merge(max_abs);
                vectorised_512!(level, add_output([grads, hessians], own, [factor, hess_factor]));
            }
            hessians.iter_mut().for_each(|sum| {
                *sum = if sum.to_bits() == (-0.0f64).to_bits() { -1.0 } else { *sum }
            });
        }
        largest.push(MaxAbs::of(level, grads, hessians));
        largest
    };
    let merge = |a: Vec<MaxAbs>, b| a.into_iter().zip(b).map(|(a, b)| a.merge(b)).collect();
    let parts = grads.chunks_mut(each).zip(hessians.chunks_mut(each)).enumerate();
    tasks::map(parts, of_task).into_iter().fold(vec![MaxAbs::default(); outputs.len() + 1], merge)
}

#[inline(always)]
fn add_output([grads, hessians]: [&mut [f64]; 2], own: [&[f64]; 2], factors: [f64; 2]) {
    let (sums, own) = (grads.iter_mut().zip(hessians), own[0].iter().zip(own[1]));
    for ((grad_sum, hess_sum), (&grad, &hess)) in sums.zip(own) {
        // All ones if the row is dropped. Choosing with `if` compiles to slow, masked stores.
        let dropped = ((hess + 0.0).to_bits() as i64 >> 63) as u64;
        let kept = |value: f64| (value.to_bits() & !dropped) | ((-0.0f64).to_bits() & dropped);
        *grad_sum += f64::from_bits(kept(grad * factors[0]));
        *hess_sum += f64::from_bits(kept((hess + 0.0) * factors[1]));
    }
}

/// An output's sums in each of so many `nodes`.
fn sum_leaves(
    output: &ShardOutput<'_>,
    grid: Grid,
    row_nodes: &[u32],
    nodes: usize,
    scratch: &Scratch,
) -> FeatureHistogram<Wide> {
    let level = simd_level();
    let of_task = |(task, row_nodes): (usize, &[u32])| {
        let (mut sums, first) = (FeatureHistogram::new(nodes), task * SUMMED_ROWS);
        scratch.with(2 * row_nodes.len(), |room| {
            let [grads, hessians] = output.of_rows(first..first + row_nodes.len(), room).0;
            sums.add_rows(level, grid, row_nodes, grads, hessians);
        });
        sums
    };
    let mut parts = tasks::map(row_nodes.chunks(SUMMED_ROWS).enumerate(), of_task);
    let mut total = parts.pop().unwrap_or_else(|| FeatureHistogram::new(nodes));
    parts.iter().for_each(|sums| merge(level, &mut total, sums));
    total
}
