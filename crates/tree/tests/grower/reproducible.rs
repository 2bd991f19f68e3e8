//! Threads, instruction sets, row order, shards and the memory cap never change a tree.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tree::{
    CellType, Counted, Draws, Grid, GrowError, GrowParams, Grower, Histograms, MaxAbs, MemoryRows,
    Monotone, NodeId, NodeSplit, Policy, RoundingStats, Scratch, SummedHistograms, TreeRows, Wide,
    Workspace,
};

use crate::{Data, params};

/// A shard that is reached only through bytes, as one on another machine would be.
struct Remote<'a>(MemoryRows<'a>);

fn send<T: Serialize + DeserializeOwned>(message: T) -> T {
    postcard::from_bytes(&postcard::to_stdvec(&message).unwrap()).unwrap()
}

impl TreeRows for Remote<'_> {
    type Error = GrowError;

    fn max_abs(&mut self) -> Result<MaxAbs, GrowError> {
        self.0.max_abs().map(send)
    }

    fn begin(
        &mut self,
        coarse: Grid,
        only: Option<&ghist::PerFeature<bool>>,
    ) -> Result<RoundingStats, GrowError> {
        self.0.begin(send(coarse), only).map(send)
    }

    fn refine(&mut self, fine: Grid) -> Result<Wide, GrowError> {
        self.0.refine(send(fine)).map(send)
    }

    fn histograms(&mut self, nodes: &[NodeId], of: CellType) -> Result<Histograms<'_>, GrowError> {
        let (mut reply, mut merged) = (SummedHistograms::default(), SummedHistograms::default());
        reply.add(&self.0.histograms(nodes, send(of))?, &Scratch::default())?;
        merged.merge(&send(reply))?;
        Ok(merged.into())
    }

    fn partition(&mut self, splits: &[NodeSplit]) -> Result<Option<Vec<[u64; 2]>>, GrowError> {
        // Without the counts, the child to sum is chosen by its Hessians.
        self.0.partition(&send(splits.to_vec())).map(|_| None)
    }

    fn sum_leaves(
        &mut self,
        last_splits: &[NodeSplit],
        nodes: usize,
        fine: Grid,
    ) -> Result<Vec<Counted>, GrowError> {
        self.0.sum_leaves(&send(last_splits.to_vec()), nodes, send(fine)).map(send)
    }

    fn batch_bytes(&self) -> usize {
        1 << 17
    }
}

fn assert_reproducible(data: &Data, params: &GrowParams) {
    let expected = data.grow(params);
    assert!(expected.nodes().len() > 20);
    for (threads, level) in [1, 7, 2].into_iter().zip(exact::simd_levels()) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| data.grow_at(level, params)), expected);
    }
    for histograms in [0, 3] {
        let mut capped = params.clone();
        capped.histogram_bytes = histograms * data.index.layout().cells() * size_of::<Counted>();
        assert_eq!(data.grow(&capped), expected);
    }

    let mut order: Vec<u32> = (0..data.index.rows() as u32).collect();
    order.sort_by_key(|&row| Draws::new(1).bits(row.into()));
    let parts = [&order[..1001], &[], &order[1001..]].map(|rows| data.select(rows));
    let mut work: [Workspace; 3] = Default::default();
    let shards = parts.iter().zip(&mut work).map(|(part, work)| {
        Remote(MemoryRows::new(&part.index, &part.grads, &part.hessians, work))
    });
    let (mut shards, mut grower): (Vec<_>, _) =
        (shards.collect(), Grower::new(data.index.layout(), params.clone()));
    // Twice, since the second tree starts from the first one's buffers.
    for _ in 0..2 {
        assert_eq!(grower.grow(&mut shards[..], Draws::new(8)).unwrap(), expected);
    }
}

/// Rows whose values no grid holds exactly.
fn inexact_data() -> Data {
    let mut data = Data::random(1, 40_000, 35);
    data.grads.iter_mut().zip(0..).for_each(|(grad, row)| *grad += Draws::new(2).unit(row) / 7.0);
    data.hessians.iter_mut().for_each(|hess| *hess /= 3.0);
    data
}

#[test]
fn on_the_coarse_grid() {
    assert_reproducible(&inexact_data(), &GrowParams::default());
}

#[test]
fn on_the_fine_grid() {
    let mut data = inexact_data();
    (data.grads[17], data.hessians[17]) = (3e7, 1e7);
    assert_reproducible(&data, &params(|p| p.min_child_samples = 5));
}

#[test]
fn with_every_option_and_dropped_rows() {
    let mut data = inexact_data();
    data.hessians.iter_mut().step_by(3).for_each(|hess| *hess = -1.0);
    let params = params(|p| {
        (p.policy, p.max_depth, p.max_leaves) = (Policy::Lossguide, None, Some(40));
        (p.reg_alpha, p.min_child_samples, p.prune_gain) = (0.5, 20, 5.0);
        (p.colsample_bytree, p.colsample_bylevel, p.colsample_bynode) = (0.9, 0.9, 0.9);
        p.monotone = vec![Monotone::Increasing];
    });
    assert_reproducible(&data, &params);

    let kept: Vec<u32> = (0..40_000).filter(|row| row % 3 != 0).collect();
    assert_eq!(data.select(&kept).grow(&params), data.grow(&params), "dropped rows leave no trace");
}

#[test]
fn with_dropped_rows_and_more_nodes_than_marks() {
    let mut data = inexact_data();
    data.hessians.iter_mut().step_by(3).for_each(|hess| *hess = -1.0);
    let params = params(|p| (p.max_depth, p.min_child_weight) = (Some(10), 0.1));
    assert!(data.grow(&params).nodes().len() > 600);
    assert_reproducible(&data, &params);
}

#[test]
fn with_wide_sums_on_the_coarse_grid() {
    // So many rows for so few bins are not worth narrowing.
    let mut data = Data::random(4, 70_000, 0);
    data.grads.iter_mut().for_each(|grad| *grad = (*grad * 1e3).sin());
    assert!(data.index.rows() > 32 * data.index.layout().bins());
    assert_reproducible(&data, &GrowParams::default());
}
