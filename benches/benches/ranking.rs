//! Listing and ranking the blockings of a convolution. Throughput counts blockings.

#![allow(missing_docs, reason = "criterion's macros make public items")]

use costmodel::hwmodel::conv::Space;
use costmodel::{Measurement, Models, Ranking, TrainOptions, train};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

fn space(device: &str, pass: &str) -> Space {
    let layer = "mb32ic64ih56oc64kh3ph1".parse().unwrap();
    Space::new(device.parse().unwrap(), &layer, pass.parse().unwrap(), "f16".parse().unwrap())
        .unwrap()
}

/// A model with as many trees as oneDNN's, fitted to the estimate so that no file is needed.
fn models(spaces: impl Iterator<Item = Space>) -> Models {
    let ranked = spaces.flat_map(|space| space.rank_by_estimate().unwrap());
    let samples = Vec::from_iter(ranked.map(|entry| {
        let seconds = entry.analysis.seconds(entry.prediction.into()).unwrap();
        Measurement::new(entry.analysis, seconds, 1.0).unwrap()
    }));
    train(&samples, &TrainOptions::default()).unwrap().model.into()
}

fn ranking(criterion: &mut Criterion) {
    let spaces = [
        ("forward", space("arc-a770", "fwd")),
        ("forward, wide", space("arc-a770", "fwd").widened()),
        ("backward weights", space("max-1550", "bwd_w")),
    ];
    let models = models(spaces.iter().map(|named| named.1));
    for (name, space) in spaces {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(space.candidates().unwrap().len() as u64));
        group.bench_function("list", |bencher| bencher.iter(|| space.candidates().unwrap()));
        for (name, models) in [("rank by the estimate", None), ("rank by a model", Some(&models))] {
            group.bench_function(name, |bencher| {
                bencher.iter(|| Ranking::new(space, models).unwrap())
            });
        }
        group.finish();
    }
}

criterion_group!(benches, ranking);
criterion_main!(benches);
