//! A tree with vector leaves. Its splits are found on one projection of all outputs' gradients, with the
//! kernels of any other tree. Its leaves then take a step for each output, from that output's own sums.

use hist_kernels::{Grid, MaxAbs, Wide, tasks};

use super::{Booster, OutputRows, Round, Step};
use crate::data::{Purpose, TrainError};
use crate::model::{Node, Statistics, Transform, Tree};

/// The grids of one output's own gradients.
pub(super) struct OutputGrids {
    coarse: Grid,
    fine: Grid,
}

/// One output's numbers for each node.
struct OutputNodes {
    values: Vec<f64>,
    covers: Vec<f64>,
    gains: Vec<f64>,
}

/// Has the rows project their gradients. Returns the largest of those, and each output's grids.
pub(super) fn project(
    round: &Round<'_>,
    rows: &mut dyn OutputRows,
) -> Result<(MaxAbs, Vec<OutputGrids>), TrainError> {
    let step = Step::Project { direction: direction(round), hess_factor: hess_factor(round) };
    let mut largest: Vec<MaxAbs> = rows.apply(step)?.try_into()?;
    let projected = largest.pop().ok_or(TrainError::WrongReply)?;
    let count = rows.apply(Step::CountRows)?.single()?;
    if count == 0 {
        return Err(TrainError::NegativeHessians);
    }
    let grids = |max_abs| {
        let coarse = round.coarse_grid(max_abs)?;
        Ok(OutputGrids { coarse, fine: coarse.for_sums(count) })
    };
    Ok((projected, largest.into_iter().map(grids).collect::<Result<_, TrainError>>()?))
}

/// A row is one example of one class, but an example of every target. So the Hessians of classes add up,
/// and those of targets are averaged.
fn hess_factor(round: &Round<'_>) -> f64 {
    if are_classes(round) { 1.0 } else { 1.0 / round.model.outputs() as f64 }
}

fn are_classes(round: &Round<'_>) -> bool {
    round.booster.loss.transform() == Transform::Softmax
}

/// A random direction whose squares have a mean of 1. On average, the gain of a split along it is that
/// of all outputs together.
fn direction(round: &Round<'_>) -> Vec<f64> {
    let (Booster { params, grow_params, .. }, model) = (round.booster, round.model);
    let draws = Purpose::Direction.draws(params.seed).key(model.trees().len() as u64);
    // Sizes near 1 let no output go unheard, and unequal ones let no two cancel out.
    let factor = |unit: f64| (unit - 0.5).signum() + (unit - 0.5);
    let mut direction: Vec<_> =
        (0..model.outputs() as u64).map(|k| factor(draws.unit(k))).collect();
    if !grow_params.monotone.is_empty() {
        // The projection then rises wherever all outputs do.
        direction.iter_mut().for_each(|x| *x = x.abs());
    } else if are_classes(round) {
        // A step of all classes alike changes nothing.
        let mean = direction.iter().sum::<f64>() / direction.len() as f64;
        direction.iter_mut().for_each(|x| *x -= mean);
    }
    let size = (direction.iter().map(|x| x * x).sum::<f64>() / direction.len() as f64).sqrt();
    direction.iter().map(|x| x / size.max(f64::MIN_POSITIVE)).collect()
}

/// Gives the leaves of these `splits` a value for each output, and adds them to the margins.
pub(super) fn fill_leaves(
    round: &Round<'_>,
    splits: &tree::Tree,
    grids: &[OutputGrids],
    rows: &mut dyn OutputRows,
) -> Result<Tree, TrainError> {
    let outputs = fit_outputs(round, splits, grids, rows)?;
    let mut by_node = Vec::with_capacity(outputs.len() * splits.node_map().len());
    for output in &outputs {
        by_node.extend(splits.node_map().iter().map(|to| output.values[to.index()]));
    }
    rows.apply(Step::AddTree(by_node))?;

    let total = |of: fn(&OutputNodes) -> &[f64], factor: f64| {
        let mut sums = vec![0.0; splits.nodes().len()];
        for output in &outputs {
            sums.iter_mut().zip(of(output)).for_each(|(sum, x)| *sum += x * factor);
        }
        sums.iter().map(|sum| sum.clamp(f64::MIN, f64::MAX)).collect()
    };
    let statistics = Statistics {
        gains: total(|output| &output.gains, 1.0),
        weights: Vec::new(),
        covers: total(|output| &output.covers, hess_factor(round)),
        rows: splits.nodes().iter().map(|node| node.rows).collect(),
    };
    let leaf = |at: usize| Node::VectorLeaf(outputs.iter().map(|it| it.values[at]).collect());
    let nodes = round.booster.converter.nodes(splits, leaf);
    Tree::with_statistics(0, &nodes, &statistics).map_err(|_| round.diverged())
}

fn fit_outputs(
    round: &Round<'_>,
    splits: &tree::Tree,
    grids: &[OutputGrids],
    rows: &mut dyn OutputRows,
) -> Result<Vec<OutputNodes>, TrainError> {
    let Booster { params, loss, grow_params, .. } = round.booster;
    let nodes = splits.node_map().len();
    let step = Step::SumOutputs { nodes, grids: grids.iter().map(|it| it.fine).collect() };
    let sums: Vec<f64> = rows.apply(step)?.try_into()?;
    if sums.len() != 2 * nodes * grids.len() {
        return Err(TrainError::WrongReply);
    }
    let sums: Vec<_> = bytemuck::cast_slice::<_, Wide>(&sums).chunks(nodes).zip(grids).collect();
    let rate = params.rate_of(round.model.rounds());
    let values =
        |tree: &tree::Tree| tree.nodes().iter().map(|node| rate * node.weight + 0.0).collect();
    let gain = |node: &tree::Node| node.split.as_ref().map_or(0.0, |split| split.gain);
    let fit_some = |sums: &[(&[Wide], &OutputGrids)]| -> Vec<_> {
        let mut tree = splits.clone();
        let fit = |&(sums, grids): &(&[Wide], &OutputGrids)| {
            tree.reweigh(grow_params, grids.fine, sums);
            let covers = tree.nodes().iter().map(|node| node.cover).collect();
            OutputNodes {
                values: values(&tree),
                covers,
                gains: tree.nodes().iter().map(gain).collect(),
            }
        };
        sums.iter().map(fit).collect()
    };
    let shares = sums.chunks(sums.len().div_ceil(rayon::current_num_threads()));
    let mut outputs: Vec<_> = tasks::map(shares, fit_some).into_iter().flatten().collect();

    for (output, &(sums, grids)) in sums.iter().enumerate() {
        let Some(level) = loss.leaf_quantile(output) else { continue };
        let mut tree = splits.clone();
        tree.reweigh(grow_params, grids.fine, sums);
        let apply = |step| rows.apply(Step::OfOutput(output, Box::new(step)));
        round.refit_leaves(&mut tree, grids.coarse, level, apply)?;
        outputs[output].values = values(&tree);
    }
    Ok(outputs)
}
