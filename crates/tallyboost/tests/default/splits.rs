//! What is scored was not trained or tuned on, however the rows hang together.

use tallyboost::{Interrupt, Warning};

use super::*;

#[test]
fn copies_do_not_make_it_overfit() {
    assert_near_the_truth(&fit(&noisy((0..900).map(|row| row % 300)), ""));
}

/// 30 kinds of rows, each of which has both labels many times.
fn few_kinds(rows: impl IntoIterator<Item = usize>) -> Table {
    let row = |i: usize| {
        let (a, b) = (i % 6, i / 6 % 5);
        format!("a{a},{b},{}", u8::from(unit(0, i) < if (a + b) % 2 == 0 { 0.15 } else { 0.85 }))
    };
    table("a,b,y", rows.into_iter().map(row))
}

#[test]
fn rows_that_repeat_by_nature_are_no_copies() {
    // The truth has 0.42, and nothing that is learnt of one kind helps with another.
    let loss = score(&fit(&few_kinds(0..600), ""), &few_kinds(600..3000), "logloss");
    assert!(loss < 0.5, "{loss}");
    let label = |i: usize| format!("s{},{}", i % 40, unit(0, i % 40));
    let without_noise = table("shop,y", (0..400).map(label));
    assert!(score(&fit(&without_noise, ""), &without_noise, "r2") > 0.9);
}

#[test]
fn the_order_of_the_rows_is_of_no_account() {
    let lines = "holdout=0.2; category_encoding='statistics'; rounds=100";
    let shuffled = || (0..300).map(|row| row * 7 % 300);
    assert!(fit(&noisy(0..300), lines) == fit(&noisy(shuffled()), lines));
    assert!(fit(&few_kinds(0..300), lines) == fit(&few_kinds(shuffled()), lines));
}

#[test]
fn named_groups_stay_whole() {
    // Each of 100 patients comes six times, with nearly the same values.
    let visit = |i: usize| {
        let (patient, cells) = (i / 6, noisy_row(i / 6));
        let (features, label) = cells.rsplit_once(',').unwrap();
        let near = |cell: &str| format!("{},", cell.parse::<f64>().unwrap() + unit(7, i) / 50.0);
        format!("p{patient},{}{label}", features.split(',').map(near).collect::<String>())
    };
    let visits = table("patient,x0,x1,x2,x3,y", (0..600).map(visit));
    let new = table("patient,x0,x1,x2,x3,y", (10_000..12_000).map(|patient| visit(6 * patient)));
    let loss = score(&fit(&visits, "fold_by='patient'"), &new, "logloss");
    assert!(loss < 0.7, "{loss}");
    let held_out =
        &train(&job(&visits, "fold_by='patient'; holdout=0.3; rounds=200; eta=0.3")).evaluations[1];
    assert!(held_out.rows.is_multiple_of(6) && held_out.get("logloss").unwrap() > 0.7);
}

#[test]
fn the_latest_rows_are_set_aside_by_the_time_that_spans_least() {
    // The last fifth has labels that nothing before it foretells.
    let row = |i: usize| {
        format!(
            "{},{},{}",
            date(i * 37 % 1000),
            date(i),
            noise(0, i) + if i < 160 { 0.0 } else { 50.0 }
        )
    };
    let rows = table("born,day,y", (0..200).map(row));
    let holdout = |lines: &str| {
        let job = job(&rows, &format!("holdout=0.2; rounds=30; eta=0.3; {lines}"));
        (train(&job).evaluations[1].get("rmse").unwrap(), job.warnings().to_vec())
    };
    let (untold, warnings) = holdout("");
    assert!((49.0..52.0).contains(&untold), "{untold}");
    assert_eq!(warnings, [Warning::LatestAside { column: "day".into() }]);
    assert_eq!(holdout("time_by='day'"), (untold, Vec::new()));
    assert!(holdout("time_by=''").0 < 15.0);
}

#[test]
fn neither_the_hold_out_nor_training_rows_judge_the_search() {
    let judge = |lines: &str, validation: Option<Table>| {
        let mut job = job(&noisy(0..300), &format!("learning_rate=0.1; {lines}"));
        validation.into_iter().for_each(|rows| job.validate_on(rows).unwrap());
        job.tune(&Interrupt::default(), |_| {}).unwrap();
        (job.search().unwrap().validated_on.clone(), train(&job))
    };
    assert_eq!(judge("", Some(noisy(300..500))).0, "d.csv");
    let (on, trained) = judge("holdout=0.2", None);
    assert!(on.ends_with("folds") && trained.rounds_run == trained.model.rounds(), "{on}");

    let alone = judge("", None).1.model;
    for rows in [0..300, 0..50, 0..500, 280..500] {
        let (on, trained) = judge("early_stopping_rounds=5", Some(noisy(rows)));
        assert!(on.ends_with("folds") && trained.model.trees() == alone.trees(), "{on}");
        assert_eq!(trained.warnings, [Warning::NothingToStopOn]);
    }
}

#[test]
fn intervals_hold_in_the_worst_of_the_latest_periods() {
    // Of the last 400 days, 100 are five times as noisy as the others.
    let row =
        |i: usize| format!("{},{}", date(i), noise(0, i) * if i / 100 == 6 { 5.0 } else { 1.0 });
    let model = fit(&table("day,y", (0..800).map(row)), "calibrate=0.5; rounds=1; eta=0.1");
    let [low, high] = model.calibration().unwrap().intervals(0.7).unwrap()(&[0.0]);
    // All 400 together would give 1.4.
    assert!(low == -high && (4.5..6.5).contains(&high), "{high}");
}

/// Five features of three values, of which the first says a little.
fn discrete(rows: impl IntoIterator<Item = usize>) -> Table {
    let row = |i: usize| {
        let x = [0, 1, 2, 3, 4].map(|stream| (3.0 * unit(stream, i)) as u8);
        let y = f64::from(x[0]) + 2.0 * noise(5, i) > 1.0;
        format!("{},{}", x.map(|value| value.to_string()).join(","), u8::from(y))
    };
    table("a,b,c,d,e,y", rows.into_iter().map(row))
}

#[test]
fn copies_and_leaks_are_found_among_rows_that_repeat_by_nature() {
    let loss = |job: &Job| score(&train(job).model, &discrete(1000..4000), "logloss");
    let copied = loss(&job(&discrete((0..1200).map(|row| row / 3)), ""));
    assert!(copied < 0.69, "{copied}");
    for (validation, judges) in [(0..200, false), (400..600, true)] {
        let mut job = job(&discrete(0..400), "learning_rate=0.1");
        job.validate_on(discrete(validation)).unwrap();
        job.tune(&Interrupt::default(), |_| {}).unwrap();
        assert_eq!(job.search().unwrap().validated_on == "d.csv", judges);
    }
}

#[test]
fn a_column_of_few_times_or_groups_is_not_split_by() {
    let rows = table(
        "day,one,x,y",
        (0..100).map(|i| format!("{},1,{},{}", date(i / 80), noise(0, i), noise(1, i))),
    );
    assert_eq!(job(&rows, "holdout=0.2").warnings(), []);
    for lines in ["fold_by='one'", "time_by='one'", "time_by='day'; holdout=0.2"] {
        let outcome = job(&rows, lines).tune(&Interrupt::default(), |_| {});
        assert!(matches!(outcome, Err(tallyboost::Error::Conflict(_))), "{lines}");
    }
}
