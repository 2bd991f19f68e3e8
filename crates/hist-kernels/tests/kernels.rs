//! Every kernel against a naive twin, for exact equality, on every instruction set.

use std::sync::LazyLock;

use exact::{Draws, scale, simd_levels};
use ghist::{BinIndex, Cuts, Features, Schema, SlabBins};
use hist_kernels::{
    Counted, FeatureHistogram, Grid, MaxAbs, Narrow, NarrowCounted, NodeHistogram, NotFinite,
    RowSet, RowValue, Scratch, SimdLevel, Sums, Sweep, Wide, merge, simd_level, subtract, total,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A table whose columns each have `levels` values in a `density` share of the rows, else zero.
fn index(rows: usize, columns: &[(u64, f64)], max_bin: usize) -> BinIndex {
    let (draws, width) = (Draws::new(rows as u64), columns.len());
    let value = |i: usize| match columns[i % width] {
        (_, density) if draws.unit(i as u64) >= density => 0.0,
        (levels, _) => match draws.key(1).bits(i as u64) % levels {
            0 => f32::NAN,
            level => level as f32 - 2.5,
        },
    };
    let values: Vec<f32> = (0..rows * width).map(value).collect();
    index_of(&values, width, max_bin)
}

/// Nine one-hot groups of 12 columns, and one thin column that fits none of them.
fn one_hot(rows: u64) -> BinIndex {
    let hot = |row, column: u64| Draws::new(column / 12).bits(row) % 12 == column % 12;
    let values: Vec<f32> = (0..rows * 109).map(|i| f32::from(hot(i / 109, i % 109))).collect();
    index_of(&values, 109, 256)
}

fn index_of(values: &[f32], width: usize, max_bin: usize) -> BinIndex {
    let features = [Features::row_major(values, width).unwrap()];
    let cuts = Cuts::fit(&Schema::numeric(width), &features, max_bin).unwrap();
    BinIndex::new(&features[0], &cuts).unwrap()
}

/// Planes of every width, both kinds of sparse rows, bundles, and tables long enough for several threads.
static INDEXES: LazyLock<Vec<BinIndex>> = LazyLock::new(|| {
    let mut all: Vec<_> = (1..=9).map(|width| index(700, &vec![(300, 1.0); width], 256)).collect();
    all.extend((1..=5).map(|width| index(700, &vec![(900, 1.0); width], 400)));
    all.push(index(70_000, &[(3, 1.0), (255, 0.9), (600, 1.0)], 1000));
    all.push(index(40_000, &[vec![(4, 0.05); 33], vec![(50, 1.0)]].concat(), 256));
    all.push(index(4000, &[(1 << 20, 0.1); 181], 1000));
    all.push(one_hot(17_000));
    all.extend([20, 29, 37].map(|width| index(9000, &vec![(200, 1.0); width], 256)));
    // Bytes that are shared: in two slabs, beside a plain panel, and alone.
    let few = [(2, 1.0), (3, 1.0), (4, 0.5), (16, 1.0), (15, 1.0), (40, 1.0), (2, 0.3)];
    let shared = [few.repeat(5), [&[(250, 1.0); 9][..], &few, &few].concat(), few[..2].to_vec()];
    all.extend(shared.map(|columns| index(20_000, &columns, 256)));
    let plain_panels = all[21..].iter().map(|index| index.joint(0).unwrap().plain_panels());
    assert!(plain_panels.eq([0, 1, 0]));
    assert!(
        matches!(all[17].slab(0), SlabBins::Sparse16(s) if s.bundles.len() == 2 && !s.cells.is_empty())
    );
    assert!(matches!(all[15].slab(1), SlabBins::Sparse16(_)));
    assert!(matches!(all[16].slab(0), SlabBins::Sparse32(_)));
    all
});

fn gradients(seed: u64, rows: usize, power: i32) -> (Vec<f64>, Vec<f64>) {
    let draws = Draws::new(seed);
    let spread = |key, row| scale(1.0, power - (draws.key(key).bits(row) % (1 + seed % 40)) as i32);
    let row = |row| {
        let (grad, hess) =
            (draws.unit(row) - 0.5, ((draws.key(1).unit(row) - 0.1) * 1e6).round() / 1e6);
        (grad * spread(2, row), if row % 17 == 5 { 0.0 } else { hess * spread(3, row) })
    };
    (0..rows as u64).map(row).unzip()
}

fn naive_round(grid: Grid, grads: &[f64], hessians: &[f64], limit: f64) -> Vec<Wide> {
    let units = |x, power: i32| scale(x, -power).round_ties_even().clamp(-limit, limit);
    let row = |(&grad, &hess): (&f64, &f64)| Wide {
        grad: if hess < 0.0 { 0.0 } else { units(grad, grid.grad_power()) },
        hess: units(hess, grid.hess_power()).max(if hess > 0.0 { 1.0 } else { 0.0 }),
    };
    grads.iter().zip(hessians).map(row).collect()
}

fn naive_histogram<S: Sums>(index: &BinIndex, rows: &[u32], values: &[Wide]) -> NodeHistogram<S> {
    let mut histogram = NodeHistogram::new(index.layout());
    for feature in 0..index.layout().features() {
        let cells: Vec<_> = index.layout().feature_cells(feature).unwrap().collect();
        for &row in rows {
            let bin = index.column(feature).unwrap().bin(row);
            histogram[cells[usize::from(bin)]] += S::new(values[row as usize], 1.0);
        }
    }
    histogram
}

fn check_sweeps<V: RowValue, S: Sums>(
    index: &BinIndex,
    rows: RowSet<'_>,
    values: &[V],
    as_wide: &[Wide],
) {
    let listed: Vec<u32> = (0..rows.len()).map(|i| rows.get(i) as u32).collect();
    let expected = naive_histogram::<S>(index, &listed, as_wide);
    // Pieces of awkward lengths, one of them empty.
    let pieces = [0..5, 5..5, 5..1030, 1030..usize::MAX].map(|positions| rows.part(positions));
    for (level, threads) in simd_levels().into_iter().zip([1, 3, 2]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let sweep = Sweep::new(level, index, &pieces, values);
        assert!(pool.install(|| sweep.histogram::<S>(&Scratch::default())) == expected);
    }
}

fn check_every_cell(index: &BinIndex, rows: RowSet<'_>, grads: &[f64], hessians: &[f64]) {
    let level = simd_level();
    let coarse = MaxAbs::of(level, grads, hessians).coarse_grid().unwrap();
    let mut narrow = vec![Narrow::default(); grads.len()];
    let fine = coarse.round_narrow(level, grads, hessians, &mut narrow).fine_grid(coarse);
    let unpacked: Vec<Wide> = narrow.iter().map(|&value| value.into()).collect();
    let wide = naive_round(fine, grads, hessians, f64::MAX);
    check_sweeps::<_, Wide>(index, rows, &narrow, &unpacked);
    check_sweeps::<_, Counted>(index, rows, &narrow, &unpacked);
    check_sweeps::<_, Wide>(index, rows, &wide, &wide);
    check_sweeps::<_, Counted>(index, rows, &wide, &wide);

    let narrowed = coarse.narrowed(&coarse.round_narrow(level, grads, hessians, &mut narrow));
    assert!(narrowed.round_narrow(level, grads, hessians, &mut narrow).fits_narrow());
    let unpacked: Vec<Wide> = narrow.iter().map(|&value| value.into()).collect();
    check_sweeps::<_, Narrow>(index, rows, &narrow, &unpacked);
    check_sweeps::<_, NarrowCounted>(index, rows, &narrow, &unpacked);
    let pieces = [rows];
    let sweep = Sweep::new(level, index, &pieces, &narrow);
    let packed = sweep.histogram::<NarrowCounted>(&Scratch::default());
    let widened = packed.iter().map(|cell| Counted::new(cell.wide(), cell.count()));
    assert!(widened.eq(sweep.histogram::<Counted>(&Scratch::default()).iter().copied()));
}

fn sum(values: &[Wide]) -> Wide {
    values.iter().fold(Wide::default(), |sum, &value| sum + value)
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), cases, ..Default::default() }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn sweeps_of_runs_and_lists_equal_the_twin(seed: u64, share in 0.05..1.0f64, first in 0..40usize) {
        for index in INDEXES.iter() {
            let (grads, hessians) = gradients(seed, index.rows(), 0);
            let kept = |row: &u32| Draws::new(seed).key(9).unit((*row).into()) < share;
            let list: Vec<u32> = (0..index.rows() as u32).filter(kept).collect();
            check_every_cell(index, RowSet::List(&list), &grads, &hessians);
            check_every_cell(index, RowSet::Run { first, len: index.rows() - first }, &grads, &hessians);
        }
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn rounding_equals_the_twin_and_keeps_sums_exact(
        seed: u64,
        rows in 0..600usize,
        power in -1070..1020i32,
        split: prop::sample::Index,
    ) {
        let (grads, hessians) = gradients(seed, rows, power);
        let ((g0, g1), (h0, h1)) = (grads.split_at(split.index(rows + 1)), hessians.split_at(split.index(rows + 1)));
        for level in simd_levels() {
            let max_abs = MaxAbs::of(level, g1, h1).merge(MaxAbs::of(level, g0, h0));
            prop_assert_eq!(max_abs, MaxAbs::of(SimdLevel::Portable, &grads, &hessians));
            let coarse = max_abs.coarse_grid().unwrap();
            let mut narrow = vec![Narrow::default(); rows];
            let (n0, n1) = narrow.split_at_mut(g0.len());
            let stats = coarse.round_narrow(level, g1, h1, n1).merge(coarse.round_narrow(level, g0, h0, n0));
            let expected = naive_round(coarse, &grads, &hessians, 131_071.0);
            prop_assert_eq!(&narrow.iter().map(|&value| Wide::from(value)).collect::<Vec<_>>(), &expected);
            let kept = hessians.iter().filter(|&&hess| hess >= 0.0).count();
            prop_assert_eq!(stats.total(), Counted::new(sum(&expected), kept as f64));
            let squares = expected.iter().map(|value| (value.grad * value.grad / 4.0).floor() * 4.0);
            prop_assert_eq!(stats.grad_squares(), squares.sum::<f64>());
            let is_imprecise = |&row: &usize| {
                scale(grads[row].abs(), -coarse.grad_power()).min(scale(hessians[row], -coarse.hess_power())) < 16.0
            };
            prop_assert_eq!(stats.imprecise_hess(), (0..rows).filter(is_imprecise).map(|row| expected[row].hess).sum::<f64>());

            let fine = stats.fine_grid(coarse);
            prop_assert_eq!(Ok(fine), Grid::fine(SimdLevel::Portable, &grads, &hessians));
            let mut wide = vec![Wide::default(); rows];
            fine.round_wide(level, &grads, &hessians, &mut wide);
            prop_assert_eq!(&wide, &naive_round(fine, &grads, &hessians, f64::MAX));
            let mass: f64 = wide.iter().map(|value| value.grad.abs()).sum();
            prop_assert!(mass.max(sum(&wide).hess) < scale(1.0, 52));
            prop_assert!(kept == 0 || power < -900 || mass > scale(1.0, 49));
        }
    }

    #[test]
    fn feature_histograms_add_merge_and_subtract_exactly(seed: u64, rows in 0..700usize, bins in 1..40u64) {
        let (grads, hessians) = gradients(seed, rows, 0);
        let of_row: Vec<u16> = (0..rows as u64).map(|row| (Draws::new(seed).key(5).bits(row) % bins) as u16).collect();
        let grid = Grid::fine(simd_level(), &grads, &hessians).unwrap();
        let rounded = naive_round(grid, &grads, &hessians, f64::MAX);
        let mut expected = FeatureHistogram::<Counted>::new(bins as usize);
        of_row.iter().zip(&rounded).for_each(|(&bin, &value)| expected[usize::from(bin)] += Counted::new(value, 1.0));
        for level in simd_levels() {
            let [front, back] = [0..rows / 3, rows / 3..rows].map(|part| {
                let mut histogram = FeatureHistogram::<Counted>::new(bins as usize);
                histogram.add_rows(level, grid, &of_row[part.clone()], &grads[part.clone()], &hessians[part]);
                histogram
            });
            let mut both: FeatureHistogram<Counted> = postcard::from_bytes(&postcard::to_stdvec(&back).unwrap()).unwrap();
            merge(level, &mut both, &front);
            prop_assert_eq!(&both, &expected);
            prop_assert_eq!(total(level, &both), Counted::new(sum(&rounded), rows as f64));
            subtract(level, &mut both, &back);
            prop_assert_eq!(both, front);
        }
    }
}

#[test]
fn any_choice_of_features_gets_its_sums() {
    for (index, seed) in INDEXES.iter().flat_map(|index| (0..12).map(move |seed| (index, seed))) {
        let (layout, rows) = (index.layout(), [RowSet::all(700)]);
        let values: Vec<_> =
            (0..index.rows()).map(|row| Wide { grad: row as f64, hess: 1.0 }).collect();
        let share = (1 + seed % 4) as f64 / 5.0;
        let wanted: ghist::PerFeature<_> =
            (0..layout.features()).map(|f| Draws::new(seed).unit(f as u64) < share).collect();
        let sweep = Sweep::new(simd_level(), index, &rows, &values);
        let [all, some] =
            [sweep, sweep.only(Some(&wanted))].map(|s| s.histogram::<Wide>(&Scratch::default()));
        for (feature, wanted) in wanted.iter().enumerate() {
            let sums = some.feature(layout, feature).unwrap();
            let skipped = !wanted && sums.iter().all(|&cell| cell == Wide::default());
            assert!(skipped || sums == all.feature(layout, feature).unwrap());
        }
    }
}

#[test]
fn awkward_lengths_equal_the_twin() {
    let index = &INDEXES[14];
    let (grads, hessians) = gradients(1, index.rows(), 0);
    let list: Vec<u32> = (0..index.rows() as u32).step_by(2).collect();
    for len in [0, 1, 7, 8, 9, 31, 32, 33, 16_383, 16_384, 16_385, 32_769] {
        check_every_cell(index, RowSet::all(len), &grads, &hessians);
        check_every_cell(index, RowSet::List(&list[..len]), &grads, &hessians);
    }
}

#[test]
fn narrow_cells_hold_a_full_block_of_the_largest_values() {
    let index = index(40_000, &[(2, 0.001)], 256);
    let largest = vec![1f64.next_down(); 40_000];
    check_every_cell(&index, RowSet::all(40_000), &largest, &largest);
    check_every_cell(&index, RowSet::all(40_000), &vec![-largest[0]; 40_000], &largest);
}

#[test]
fn node_histograms_survive_transport_and_yield_their_features() {
    let (index, level) = (&INDEXES[15], simd_level());
    let (grads, hessians) = gradients(2, index.rows(), 0);
    let grid = Grid::fine(level, &grads, &hessians).unwrap();
    let built = NodeHistogram::<Wide>::of_rows(level, grid, index, &grads, &hessians);
    let sent: NodeHistogram<Wide> =
        postcard::from_bytes(&postcard::to_stdvec(&built).unwrap()).unwrap();
    let expected = sum(&naive_round(grid, &grads, &hessians, f64::MAX));
    for feature in 0..index.layout().features() {
        assert_eq!(total(level, &sent.feature(index.layout(), feature).unwrap()), expected);
    }
}

#[test]
fn outliers_and_extreme_weights_reject_the_coarse_grid() {
    let suffices = |grads: &[f64], hessians: &[f64]| {
        let coarse = MaxAbs::of(simd_level(), grads, hessians).coarse_grid().unwrap();
        let mut out = [Narrow::default(); 4];
        coarse.round_narrow(simd_level(), grads, hessians, &mut out).coarse_suffices()
    };
    assert!(suffices(&[1e3, 1.0, -1.0, 1.0], &[1.0; 4]));
    assert!(suffices(&[1e6, 0.0, 0.0, 0.0], &[1.0; 4]));
    assert!(!suffices(&[1e6, 1.0, -1.0, 1.0], &[1.0; 4]));
    assert!(!suffices(&[1.0; 4], &[1e6, 1.0, 1.0, 1.0]));
}

#[test]
fn values_that_are_not_finite_are_refused() {
    for bad in [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(Grid::fine(simd_level(), &[1.0, bad], &[1.0; 2]), Err(NotFinite));
        // A negative Hessian, however large, only drops its row.
        let refused = Grid::fine(simd_level(), &[1.0; 2], &[bad, 1.0]).is_err();
        assert_eq!(refused, bad != f64::NEG_INFINITY);
    }
}

#[test]
fn nested_tasks_each_run_once_and_answer_in_order() {
    let expected: Vec<Vec<u64>> = (0..40).map(|n| (0..n).map(|i| n * i).collect()).collect();
    for threads in [1, 2, 9] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for _ in 0..50 {
            let row = |n| hist_kernels::tasks::map(0..n, |i| n * i);
            assert_eq!(pool.install(|| hist_kernels::tasks::map(0..40, row)), expected);
        }
    }
}
