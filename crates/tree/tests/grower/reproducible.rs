//! Threads, instruction sets, row order, shards and the memory cap never change a tree.

use exact::{Level, simd_level};
use ghist::Layout;
use hist_kernels::{Census, Counted, FeatureHistogram, Grid, NodeHistogram, Scratch, Sums, Wide};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tree::{
    Draws, GrowParams, Grower, Histograms, MemoryShard, Monotone, NodeId, Policy, Route, Shard,
    Workspace,
};

use crate::{Data, params};

/// A shard that is reached only through bytes, as one on another machine would be.
struct Remote<'a>(MemoryShard<'a>, &'a Layout);

struct Received<'a, S>(Vec<NodeHistogram<S>>, &'a Layout);

fn send<T: Serialize + DeserializeOwned>(message: T) -> T {
    postcard::from_bytes(&postcard::to_stdvec(&message).unwrap()).unwrap()
}

impl Shard for Remote<'_> {
    fn begin(&mut self, coarse: Grid, features: Option<&[bool]>) -> Census {
        send(self.0.begin(send(coarse), features))
    }

    fn refine(&mut self, fine: Grid) -> Wide {
        send(self.0.refine(send(fine)))
    }

    fn histograms<S: Sums>(&mut self, nodes: &[NodeId]) -> impl Histograms<S> {
        let (layout, source) = (self.1, self.0.histograms::<S>(nodes));
        let build = |position| {
            let mut histogram = NodeHistogram::new(layout);
            for (slab, out) in histogram.slabs_mut(layout).enumerate() {
                source.fill(position, slab, &Scratch::default(), out);
            }
            send(histogram)
        };
        Received((0..nodes.len()).map(build).collect(), layout)
    }

    fn split(&mut self, routes: &[Route]) -> Option<Vec<[u64; 2]>> {
        // Without the counts, the grower chooses the child to sum by its Hessians.
        self.0.split(&send(routes.to_vec()));
        None
    }

    fn settle(&mut self, routes: &[Route], nodes: usize, fine: Grid) -> FeatureHistogram<Counted> {
        send(self.0.settle(&send(routes.to_vec()), nodes, send(fine)))
    }
}

impl<S: Sums> Histograms<S> for Received<'_, S> {
    fn fill(&self, position: usize, slab: usize, _: &Scratch, out: &mut [S]) {
        out.copy_from_slice(&self.0[position][self.1.slabs()[slab].cells.clone()][..out.len()]);
    }
}

fn assert_reproducible(data: &Data, params: &GrowParams) {
    let expected = data.grow(params);
    assert!(expected.nodes().len() > 20);
    for (threads, level) in [(1, Level::Portable), (7, simd_level())] {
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
        Remote(
            MemoryShard::new(&part.index, &part.grads, &part.hessians, work),
            part.index.layout(),
        )
    });
    let (mut shards, mut grower): (Vec<_>, _) =
        (shards.collect(), Grower::new(data.index.layout(), params.clone()));
    // Twice, since the second tree starts from the first one's buffers.
    for _ in 0..2 {
        assert_eq!(grower.grow(&mut shards[..], data.peaks(), Draws::new(8)).unwrap(), expected);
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
fn with_wide_sums_on_the_coarse_grid() {
    // So many rows for so few bins are not worth narrowing.
    let mut data = Data::random(4, 70_000, 0);
    data.grads.iter_mut().for_each(|grad| *grad = (*grad * 1e3).sin());
    assert!(data.index.rows() > 32 * data.index.layout().bins());
    assert_reproducible(&data, &GrowParams::default());
}
