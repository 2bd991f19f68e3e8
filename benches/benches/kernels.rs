//! The kernels alone, on one thread. Throughput counts cell updates for sweeps, and otherwise values.

#![allow(missing_docs, reason = "criterion's macros make public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use exact::Draws;
use ghist::{BinIndex, Cuts, Features, Schema};
use hist_kernels::{
    Counted, MaxAbs, Narrow, NodeHistogram, RowSet, RowValue, Scratch, Sums, Sweep, Wide,
    simd_level, subtract,
};
use tree::{GrowParams, Grower, MemoryRows, Workspace};

const ROWS: usize = 1 << 18;
const WIDTH: usize = 32;

/// Row-major values, of which a `density` share are not zero.
fn table(density: f64) -> Vec<f32> {
    let value = |i| Draws::new(0).unit(i) / density;
    (0..(ROWS * WIDTH) as u64)
        .map(value)
        .map(|x| if x < 1.0 { x as f32 - 0.5 } else { 0.0 })
        .collect()
}

fn fit(values: &[f32]) -> (Features<'_>, Cuts) {
    let features = Features::row_major(values, WIDTH).unwrap();
    (features.clone(), Cuts::fit(&Schema::numeric(WIDTH), &[features], 256).unwrap())
}

fn index(values: &[f32]) -> BinIndex {
    let (features, cuts) = fit(values);
    BinIndex::new(&features, &cuts).unwrap()
}

fn measure(criterion: &mut Criterion, name: &str, elements: usize, mut work: impl FnMut()) {
    let (group, name) = name.split_once('/').unwrap();
    let mut group = criterion.benchmark_group(group);
    group.sample_size(20).throughput(Throughput::Elements(elements as u64));
    group.bench_function(name, |bencher| bencher.iter(&mut work));
}

fn sweeps<V: RowValue, S: Sums>(
    criterion: &mut Criterion,
    name: &str,
    index: &BinIndex,
    values: &[V],
    density: f64,
) {
    let eighth: Vec<u32> =
        (0..ROWS as u32).filter(|&row| Draws::new(2).unit(row.into()) < 0.125).collect();
    let scratch = Scratch::default();
    for (kind, rows) in [("all rows", RowSet::all(ROWS)), ("an eighth", RowSet::List(&eighth))] {
        let pieces = [rows];
        let sweep = Sweep::new(simd_level(), index, &pieces, values);
        let updates = (density * (rows.len() * WIDTH) as f64) as usize;
        measure(criterion, &format!("sweep/{name}, {kind}"), updates, || {
            drop(sweep.histogram::<S>(&scratch))
        });
    }
}

fn kernels(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let (level, values) = (simd_level(), table(1.0));
    let (features, cuts) = fit(&values);
    measure(criterion, "bins/cuts", values.len(), || drop(fit(&values)));
    measure(criterion, "bins/index", values.len(), || drop(BinIndex::new(&features, &cuts)));

    let signal =
        |(x, row): (&[f32], u64)| f64::from(x[0] * x[1] + x[2]) + Draws::new(1).unit(row) - 0.5;
    let grads: Vec<f64> = values.chunks(WIDTH).zip(0..).map(signal).collect();
    let hessians = vec![0.25; ROWS];
    let max_abs = MaxAbs::of(level, &grads, &hessians);
    let coarse = max_abs.coarse_grid().unwrap();
    let (mut narrow, mut wide) = (vec![Narrow::default(); ROWS], vec![Wide::default(); ROWS]);
    let fine = coarse.round_narrow(level, &grads, &hessians, &mut narrow).fine_grid(coarse);
    fine.round_wide(level, &grads, &hessians, &mut wide);
    measure(criterion, "round/narrow", ROWS, || {
        std::hint::black_box(coarse.round_narrow(level, &grads, &hessians, &mut narrow));
    });
    measure(criterion, "round/wide", ROWS, || fine.round_wide(level, &grads, &hessians, &mut wide));

    let dense = index(&values);
    sweeps::<_, Wide>(criterion, "narrow", &dense, &narrow, 1.0);
    sweeps::<_, Counted>(criterion, "narrow counted", &dense, &narrow, 1.0);
    sweeps::<_, Wide>(criterion, "wide", &dense, &wide, 1.0);
    sweeps::<_, Wide>(criterion, "sparse narrow", &index(&table(0.1)), &narrow, 0.1);

    let [mut parent, child] = [(); 2].map(|()| NodeHistogram::<Wide>::new(dense.layout()));
    measure(criterion, "histogram/subtract", child.len(), || subtract(level, &mut parent, &child));

    let (mut grower, mut work) =
        (Grower::new(dense.layout(), GrowParams::default()), Workspace::default());
    measure(criterion, "tree/depth 6", values.len(), || {
        let mut rows = MemoryRows::new(&dense, &grads, &hessians, &mut work);
        grower.grow(&mut rows, Draws::new(0)).unwrap();
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
