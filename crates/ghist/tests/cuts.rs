//! Cuts against a twin that sorts the column.

use exact::Draws;
use ghist::{Absent, CsrBuf, CutError, Cuts, Features, Schema, Survey};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// For each cut, the two neighbouring values that it must separate.
fn naive_gaps(column: &[f64], bins: usize) -> Vec<(f64, f64)> {
    let mut sorted: Vec<f64> = column.iter().filter(|v| !v.is_nan()).map(|v| v + 0.0).collect();
    sorted.sort_by(f64::total_cmp);
    let runs: Vec<&[f64]> = sorted.chunk_by(f64::eq).collect();
    let gaps = 0..runs.len().saturating_sub(1);
    let mut heavy = vec![runs.len() <= bins; runs.len()];
    let (light, light_bins) = loop {
        let light: Vec<usize> =
            (0..runs.len()).filter(|&i| !heavy[i]).flat_map(|i| vec![i; runs[i].len()]).collect();
        let light_bins = bins - gaps.clone().filter(|&i| heavy[i] || heavy[i + 1]).count();
        let before = heavy.clone();
        (0..runs.len()).for_each(|i| heavy[i] |= runs[i].len() * light_bins >= 2 * light.len());
        if heavy == before {
            break (light, light_bins);
        }
    };
    let ranks = (1..light_bins).map(|k| (k * light.len()).div_ceil(light_bins));
    let at_ranks: Vec<usize> = ranks.filter(|&rank| rank > 0).map(|rank| light[rank - 1]).collect();
    let cuts = gaps.filter(|&i| heavy[i] || heavy[i + 1] || at_ranks.binary_search(&i).is_ok());
    cuts.map(|i| (runs[i][0], runs[i + 1][0])).collect()
}

/// A mixture of the shapes that real columns have, in shares that depend on the seed.
fn column(seed: u64, rows: usize) -> Vec<f64> {
    let draws = Draws::new(seed);
    let kinds: Vec<u64> = (0..=seed % 4).map(|i| draws.key(0).bits(i) % 8).collect();
    let special = [0.0, -0.0, f64::NAN, f64::INFINITY, -f64::INFINITY, 5e-324, f64::MAX];
    let value = |row| {
        let (bits, unit) = (draws.key(1).bits(row), draws.key(1).unit(row));
        match kinds[draws.key(2).bits(row) as usize % kinds.len()] {
            0 => 0.0,
            1 => unit - 0.5,
            2 => (1.0 / (unit + 0.001)).floor(),
            3 => 1.7e9 + (bits % 1000) as f64,
            4 => f64::from_bits(bits),
            5 => f64::from_bits(1.0f64.to_bits() + bits % 500),
            6 => (bits % 20) as f64,
            _ => special[bits as usize % special.len()],
        }
    };
    (0..rows as u64).map(value).collect()
}

fn fit(parts: &[&[f64]], max_bin: usize) -> Cuts {
    let shards: Vec<_> = parts.iter().map(|p| Features::column_major(p, 1).unwrap()).collect();
    Cuts::fit(&Schema::numeric(1), &shards, max_bin).unwrap()
}

fn assert_follows_rule(cuts: &Cuts, feature: usize, column: &[f64], max_bin: usize) {
    let thresholds = cuts.features()[feature].thresholds().unwrap();
    let gaps = naive_gaps(column, max_bin - 1);
    assert!(cuts.features()[feature].bins() <= max_bin);
    // A cut within one float32 may move to the end of it, or give way to the next cut.
    let mut left = thresholds.iter().peekable();
    for (i, &(low, high)) in gaps.iter().enumerate() {
        let is_next_within = gaps.get(i + 1).is_some_and(|next| next.0 as f32 == low as f32);
        let is_merged = low as f32 == high as f32;
        let found = left.next_if(|&&cut| (low..high).contains(&cut));
        assert!(found.is_some() || is_merged, "no threshold is in {low}..{high}");
        if found.is_none() {
            left.next_if(|&&cut| {
                cut as f32 == low as f32 && cut.next_up() as f32 > low as f32 && !is_next_within
            });
        }
    }
    assert_eq!(left.next(), None);
    let seen = cuts.features()[feature].seen();
    assert_eq!(
        (seen.zero, seen.missing),
        (column.contains(&0.0), column.iter().any(|x| x.is_nan()))
    );
    let bin = |value: f64| thresholds.partition_point(|&threshold| threshold < value);
    for &value in column {
        let [exact, rounded] = [value, (value as f32).into()].map(bin);
        let crossed = &thresholds[exact.min(rounded)..exact.max(rounded)];
        assert!(
            crossed.iter().all(|cut| seen.fine_cuts.binary_search_by(|c| c.total_cmp(cut)).is_ok()),
            "{value}"
        );
    }
}

/// A matrix of one column, which stores the values that are not 0.
fn sparse_column(values: &[f64]) -> CsrBuf {
    let (mut offsets, mut stored) = (vec![0], Vec::new());
    for &value in values {
        stored.extend((value != 0.0).then_some(value));
        offsets.push(stored.len());
    }
    CsrBuf::new(offsets, vec![0; stored.len()], stored, 1).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

    #[test]
    fn cuts_follow_the_rule_in_any_order_shards_and_form(
        seed: u64,
        rows in prop_oneof![0..20usize, 20..20_000usize],
        max_bin in prop_oneof![2..20usize, Just(256), Just(1000)],
        split: prop::sample::Index,
    ) {
        let mut values = column(seed, rows);
        let cuts = fit(&[&values], max_bin);
        assert_follows_rule(&cuts, 0, &values, max_bin);

        values.reverse();
        let (front, back) = values.split_at(split.index(rows + 1));
        prop_assert_eq!(&fit(&[back, &[], front], max_bin), &cuts);

        let matrix = sparse_column(&values);
        let sparse = Features::sparse(matrix.view()).unwrap();
        prop_assert_eq!(Cuts::fit(&Schema::numeric(1), &[sparse], max_bin).unwrap(), cuts);
    }
}

#[test]
fn long_and_wide_tables_follow_the_rule_on_any_threads() {
    for (rows, width) in [(70_000, 3), (5000, 300), (40, 5000)] {
        let values: Vec<f64> = (0..width as u64).flat_map(|seed| column(seed, rows)).collect();
        let features = [Features::column_major(&values, width).unwrap()];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        let cuts = pool.install(|| Cuts::fit(&Schema::numeric(width), &features, 256)).unwrap();
        values.chunks(rows).enumerate().for_each(|(i, c)| assert_follows_rule(&cuts, i, c, 256));
    }
}

#[test]
fn only_bins_that_are_narrow_for_float32_have_fine_cuts() {
    let fine_cuts = |start: f64, span: f64| {
        let values: Vec<_> =
            (0..50_000).map(|row| start + span * Draws::new(1).unit(row)).collect();
        fit(&[&values], 256).features()[0].seen().fine_cuts.len()
    };
    // Latitudes within a town, and the seconds of a month and of ten minutes.
    assert_eq!([fine_cuts(37.7, 0.1), fine_cuts(1.7e9, 2.6e6)], [0, 0]);
    assert!(fine_cuts(1.7e9, 600.0) > 240);
}

#[test]
fn a_survey_works_through_serialised_messages() {
    fn send<T: serde::Serialize + serde::de::DeserializeOwned>(message: &T) -> T {
        postcard::from_bytes(&postcard::to_stdvec(message).unwrap()).unwrap()
    }
    let values: Vec<f64> = (0..30_000).map(|row| Draws::new(1).unit(row)).collect();
    let shards = [&values[..100], &values[100..]].map(|p| Features::column_major(p, 1).unwrap());
    let (mut survey, mut probes) = (Survey::new(&Schema::numeric(1), 256).unwrap(), 0);
    while let Some(probe) = survey.probe() {
        let [a, b] = shards.each_ref().map(|shard| send(&send(probe).count(shard)));
        survey.absorb(a.merge(b));
        probes += 1;
    }
    assert_eq!(send(&survey.finish().unwrap()), fit(&[&values], 256));
    assert_eq!(probes, 3);
}

#[test]
fn a_dominant_value_leaves_the_other_bins_to_the_rest() {
    let values: Vec<f64> = (-99_000..=1000).map(|i| f64::from(i.max(0))).collect();
    let cuts = fit(&[&values], 102);
    let expected: Vec<f64> = (0..100).map(|i| f64::from(i) * 10.0 + 0.5).collect();
    assert_eq!(cuts.features()[0].thresholds().unwrap(), expected);
}

#[test]
fn absent_entries_can_be_missing() {
    let matrix = sparse_column(&[0.0, 4.0, 0.0, 2.0, 0.0]);
    let features = [Features::sparse(matrix.view()).unwrap()];
    let mut schema = Schema::numeric(1);
    for (absent, expected) in [(Absent::Zero, &[1.0, 3.0][..]), (Absent::Missing, &[3.0])] {
        schema.absent = absent;
        let cuts = Cuts::fit(&schema, &features, 256).unwrap();
        assert_eq!(cuts.features()[0].thresholds().unwrap(), expected);
    }
}

#[test]
fn bad_requests_and_damaged_cuts_are_errors() {
    let features = [Features::row_major(&[1.0, 2.0], 2).unwrap()];
    let fit_as = |width, max_bin| Cuts::fit(&Schema::numeric(width), &features, max_bin);
    assert_eq!(fit_as(2, 1), Err(CutError::MaxBin(1)));
    assert_eq!(fit_as(2, 65_537), Err(CutError::MaxBin(65_537)));
    assert_eq!(fit_as(3, 256), Err(CutError::Width { found: 2, expected: 3 }));

    let mut saved = postcard::to_stdvec(&fit(&[&[1.0, 2.0, 3.0]], 256)).unwrap();
    let first = saved.windows(8).position(|bytes| bytes == 1.5f64.to_le_bytes()).unwrap();
    saved[first..first + 8].copy_from_slice(&9.0f64.to_le_bytes());
    assert!(postcard::from_bytes::<Cuts>(&saved).is_err());
}

#[test]
fn the_sample_of_many_shards_stays_small() {
    let values: Vec<f64> = (0..400_000).map(|row| f64::from(row).sqrt()).collect();
    let (schema, view) = (Schema::numeric(1), |values| Features::row_major(values, 1).unwrap());
    let shards: Vec<_> = values.chunks(1000).map(view).collect();
    let survey = ghist::Survey::new(&schema, 256).unwrap();
    let samples = shards.iter().map(|shard| survey.probe().unwrap().count(shard));
    let merged = samples.reduce(ghist::ProbeCounts::merge).unwrap();
    assert!(postcard::to_stdvec(&merged).unwrap().len() < 30_000);
    assert_eq!(Cuts::fit(&schema, &shards, 256), Cuts::fit(&schema, &[view(&values)], 256));
}

#[test]
fn a_survey_says_nothing_of_columns_without_entries() {
    let shard = |indices: Vec<u32>| CsrBuf::new(vec![0, 1, 2, 2], indices, vec![1.0, 2.0], 1 << 20);
    let shards = [shard(vec![5, 900_000]).unwrap(), shard(vec![70, 5]).unwrap()];
    let shards = shards.each_ref().map(|matrix| Features::sparse(matrix.view()).unwrap());
    let mut survey = Survey::new(&Schema::numeric(1 << 20), 256).unwrap();
    while let Some(probe) = survey.probe() {
        let counts = probe.count(&shards[0]).merge(probe.count(&shards[1]));
        assert!(postcard::to_stdvec(&(probe, &counts)).unwrap().len() < 1000);
        survey.absorb(counts);
    }
    let cuts = survey.finish().unwrap();
    let listed = cuts.features().listed().map(|(i, of)| (i, of.thresholds().unwrap().to_vec()));
    let expected = [(5, vec![0.5, 1.5]), (70, vec![0.5]), (900_000, vec![1.0])];
    assert_eq!(Vec::from_iter(listed), expected);

    let zeros = fit(&[&[0.0; 6]], 256);
    assert_eq!(cuts.features()[6], zeros.features()[0]);
}
