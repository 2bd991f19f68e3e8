//! The splitter, and folds that follow the trees without shaping them.

use std::sync::Arc;

use exact::Draws;
use gbm::{
    Dataset, FoldRole, KeyCounts, KeyProbe, Metric, Scope, SplitBy, SplitRows, Splitter, Trainer,
};

use crate::data::*;

/// Counts the rows in two uneven shards.
fn counter(rows: SplitRows<'_>) -> impl FnMut(&KeyProbe) -> Result<KeyCounts, ()> {
    let cut = rows.rows / 30 * 10;
    move |probe| {
        let mut counts = probe.count(&SplitRows {
            bins: None,
            first_row: cut as u64,
            rows: rows.rows - cut,
            labels: rows.labels.get(cut..).unwrap_or_default(),
            queries: rows.queries.map(|all| &all[cut..]),
            keys: rows.keys.get(cut..).unwrap_or_default(),
        });
        counts.merge(probe.count(&SplitRows { rows: cut, ..rows }));
        Ok(counts)
    }
}

fn folds(count: u32, by: SplitBy, rows: SplitRows<'_>) -> Vec<u32> {
    Splitter::folds(count, by, 0, counter(rows)).unwrap().parts(&rows)
}

fn size(parts: &[u32], part: u32) -> usize {
    parts.iter().filter(|&&other| other == part).count()
}

#[test]
fn classes_are_spread_exactly_and_a_lone_row_stays_in_training() {
    for unit in [30, 30_000] {
        let labels: Vec<_> =
            (0..3 * unit).map(|row| f64::from(row % 3 == 0)).chain([2.0]).collect();
        let rows = SplitRows { rows: labels.len(), labels: &labels, ..SplitRows::default() };
        let per_class = |parts: &[u32], part| {
            let of = |class| parts.iter().zip(&labels).filter(|it| it == &(&part, &class)).count();
            [0.0, 1.0, 2.0].map(of)
        };
        let shares = |shares: &[f64], seed| {
            Splitter::shares(shares, SplitBy::Classes, seed, counter(rows)).unwrap().parts(&rows)
        };
        let both = shares(&[0.2, 0.5], 0);
        assert_eq!(per_class(&both, 0), [2 * unit / 5, unit / 5, 0]);
        assert_eq!(per_class(&both, 1), [4 * unit / 5, 2 * unit / 5, 0]);
        assert_eq!(per_class(&shares(&[0.999_999], 0), 1), [1, 1, 1]);
        assert_ne!(shares(&[0.2], 0), shares(&[0.2], 1));
        let parts = folds(3, SplitBy::Classes, rows);
        assert!((0..3).all(|fold| per_class(&parts, fold) == [2 * unit / 3, unit / 3, 0]));
    }
}

#[test]
fn groups_and_queries_stay_whole_in_folds_of_nearly_equal_size() {
    for (groups, slack) in [(4, 0), (37, 3_000), (50_000, 20)] {
        let keys: Vec<u64> = (0..100_000).map(|row| row % groups).collect();
        let parts = folds(
            4,
            SplitBy::Groups,
            SplitRows { rows: 100_000, keys: &keys, ..Default::default() },
        );
        assert!(keys.iter().zip(&parts).all(|(&group, &part)| parts[group as usize] == part));
        assert!((0..4).all(|fold| size(&parts, fold).abs_diff(25_000) <= slack), "{groups}");
    }
    let queries: Vec<u32> = (0..300).map(|row| row / 10).collect();
    let parts = folds(
        3,
        SplitBy::Rows,
        SplitRows { rows: 300, queries: Some(&queries), ..Default::default() },
    );
    assert!(parts.chunks(10).all(|query| size(query, query[0]) == 10));
    assert!((0..3).all(|fold| size(&parts, fold) == 100));
}

#[test]
fn periods_are_those_of_sorted_times_with_ties_together() {
    for (rows, different) in [(6, 3), (90_000, 40), (90_000, u64::MAX)] {
        let keys: Vec<u64> =
            (0..rows as u64).map(|row| Draws::new(1).bits(row) % different).collect();
        let mut sorted = keys.clone();
        sorted.sort_unstable();
        let period = |key: &u64| (sorted.partition_point(|other| other < key) * 3 / rows) as u32;
        let parts = folds(2, SplitBy::Time, SplitRows { rows, keys: &keys, ..Default::default() });
        assert!(keys.iter().map(period).eq(parts), "{rows} rows");
    }
}

#[test]
fn a_fold_trains_and_scores_as_its_rows_would_on_their_own() {
    let times: Vec<u64> = (0..1000).map(|row| row * 7 % 1000).collect();
    let rows = SplitRows { rows: 1000, keys: &times, ..SplitRows::default() };
    for objective in ["logistic class_weight=balanced", "absolute", "softmax"] {
        let data = Data::smooth().for_objective(objective.split(' ').next().unwrap());
        let data = data.weighted(|row| 1.0 + (row % 3) as f64);
        let all =
            Dataset::new(data.schema.clone(), &[data.examples().split_keys(&times)], 256).unwrap();
        let fold = &all.folds(3, SplitBy::Time, 0).unwrap()[1];
        let with =
            |role| (0..).zip(fold.roles(&rows)).filter(move |it| it.1 == role).map(|it| it.0);
        assert!(with(FoldRole::Training).all(|row| times[row as usize] < 500));
        assert!(with(FoldRole::HeldOut).all(|row| (500..750).contains(&times[row as usize])));

        let (masked, params) =
            (all.holding_out(fold).unwrap(), params(&format!("rounds=5 objective={objective}")));
        assert_eq!((masked.rows(), masked.held_out_rows()), (500, 250));
        let mut trainer = Trainer::new(&masked, &params).unwrap();
        trainer.validate_on_scope("fold", Scope::HeldOut, &[]).unwrap();
        let held_out = data.pick(with(FoldRole::HeldOut).map(|row: u32| row as usize));
        let metric: Metric = trainer.metric();
        trainer.validate_on("same", held_out.examples(), &[Arc::new(metric)]).unwrap();
        while trainer.step().unwrap() {}
        assert_eq!(trainer.curves()[0].scores, trainer.curves()[1].scores);
        let selected = all.select(&Vec::from_iter(with(FoldRole::Training))).unwrap();
        assert!(
            trainer.finish() == finish(Trainer::new(&selected, &params).unwrap()),
            "{objective}"
        );
    }
}
