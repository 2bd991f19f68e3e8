//! Later dates, new categories and new IDs.

use std::ops::ControlFlow::Break;

use tallyboost::gbm::{ExplainOptions, Importance};
use tallyboost::{Error, Warning};

use super::*;

#[test]
fn an_unknown_category_scores_near_the_mean_and_not_as_the_nulls() {
    for shops in [2, 3, 20, 100] {
        // Shops score from 0 to 20, in no order.
        let row = |i: usize| match i % 21 {
            0 => ",100".into(),
            _ => format!(
                "s{},{}",
                i * 7 % shops,
                (i % shops * 20) as f64 / (shops - 1) as f64 + noise(0, i)
            ),
        };
        let rows = table("shop,y", (0..1200).map(row));
        let asked = table("shop,other", ["new,1".into(), ",1".into()]);
        for encoding in ["sets", "codes", "statistics"] {
            let model = fit(
                &rows,
                &format!("rounds=150; eta=0.04; max_depth=4; category_encoding='{encoding}'"),
            );
            let [new, null] = predict(&model, &asked)[..] else { panic!() };
            assert!((3.0..22.0).contains(&new) && null > 95.0, "{shops} {encoding}: {new} {null}");
        }
        let portable = predict(&fit(&rows, "rounds=9; eta=0.3; portable=true"), &asked);
        assert_eq!(portable[0], portable[1]);
    }
}

/// Each district has a place, which explains its prices just as well as its name.
fn houses(districts: std::ops::Range<usize>) -> Table {
    let row = |i: usize| {
        let place = unit(0, i / 20);
        format!("d{},{},{}", i / 20, place + unit(1, i) / 30.0, 10.0 * place + noise(2, i) / 5.0)
    };
    table("district,place,y", (20 * districts.start..20 * districts.end).map(row))
}

#[test]
fn new_categories_get_trees_that_do_without_the_column() {
    let (model, unaided) = (fit(&houses(0..30), ""), fit(&houses(0..30), "fallbacks=''"));
    let [with, without] = [&model, &unaided].map(|it| score(it, &houses(30..60), "rmse"));
    assert!(with < 0.6 && without > 2.0 * with, "{with} {without}");

    // Known rows, and their explanations, stay as they were.
    assert_eq!(predict(&model, &houses(0..30)), predict(&unaided, &houses(0..30)));
    let (known, _) = houses(0..1).encode(model.schema()).unwrap();
    let shap = |it: &Model| it.shap_values(&known.features(), ExplainOptions::default()).unwrap();
    approx::assert_abs_diff_eq!(shap(&model)[..], shap(&unaided)[..], epsilon = 1e-6);
    let gains = |it: &Model| it.importance(Importance::Gain).unwrap();
    approx::assert_relative_eq!(gains(&model)[..], gains(&unaided)[..], max_relative = 1e-3);
}

#[test]
fn a_checkpoint_gets_its_fallbacks_once() {
    let (rows, lines) = (houses(0..15), "rounds=8; eta=0.3; fallbacks='district'");
    let (job, mut checkpoint) = (job(&rows, lines), None);
    let stop = |progress: &tallyboost::Progress<'_>| {
        checkpoint = Some(progress.checkpoint());
        if progress.rounds() == 3 { Break(()) } else { Continue(()) }
    };
    job.train(stop).unwrap();
    let go_on = |model, lines: &str| {
        train(&Job::continuing(rows.clone(), &Recipe::from_toml(lines).unwrap(), model).unwrap())
            .model
    };
    let whole = train(&job).model;
    assert!(go_on(checkpoint.clone().unwrap(), "") == whole);
    // Other rows give the fallback another intercept.
    let fewer = Job::continuing(houses(0..8), &Recipe::default(), checkpoint.unwrap()).unwrap();
    let [finished, afresh] =
        [train(&fewer).model, fit(&houses(0..8), lines)].map(|it| predict(&it, &houses(40..42)));
    approx::assert_abs_diff_eq!(finished[..], afresh[..], epsilon = 1e-9);
    assert!(go_on(whole.clone(), "rounds=10").trees()[..8] == *whole.trees());
}

#[test]
fn a_fallback_that_cannot_work_is_refused_before_training() {
    for lines in [
        "fallbacks='absent'",
        "fallbacks='place'; monotone_constraints={place=1}",
        "fallbacks='district'; interaction_constraints=[['place']]",
        "fallbacks=[{column='district', parameters={max_bin='9'}}]",
    ] {
        let outcome =
            job(&houses(0..3), &format!("rounds=1; eta=1; {lines}")).train(|_| unreachable!());
        assert!(matches!(outcome, Err(Error::Conflict(_) | Error::InvalidOption(_))), "{lines}");
    }
}

/// Two rows a day, with 10 more at weekends and the `level` of the day.
fn days(days: std::ops::Range<usize>, level: fn(usize) -> f64) -> Table {
    let row = |i: usize| {
        let day = i / 2;
        format!("{},{}", date(day), 10.0 * f64::from(day % 7 > 4) + level(day) + noise(0, i) / 2.0)
    };
    table("day,y", (2 * days.start..2 * days.end).map(row))
}

#[test]
fn later_dates_keep_the_week_and_a_trend_but_not_the_last_days_luck() {
    let luck = |day| if day % 21 >= 16 { 8.0 } else { 0.0 };
    for lines in ["", "time_by='day'"] {
        // Carrying the last days on would be 7 off, and missing the weekends at least 4.5.
        let error = score(&fit(&days(0..210, luck), lines), &days(212..275, luck), "rmse");
        assert!(error < 4.0, "{lines}: {error}");
        // The mean of the past would be 11 off.
        let trend = |day| day as f64 / 10.0;
        let error = score(&fit(&days(0..210, trend), lines), &days(212..226, trend), "rmse");
        assert!(error < 3.0, "{lines}: {error}");
    }
}

#[test]
fn ids_are_left_out_unless_asked_for() {
    // The rows were sorted by their label, and then numbered.
    let row = |i: usize| {
        let (y, order) = (u8::from(i >= 100), 7000 + 3 * i + i * i % 3);
        format!(
            "{i},{order},K{i:04},{},{},{y}",
            (unit(1, i) * 900.0) as u32,
            noise(0, i) + f64::from(y)
        )
    };
    let rows = table("a,b,c,measured,x,y", (0..200).map(row));
    let left_out = |lines: &str| {
        let job = job(&rows, &format!("rounds=5; eta=0.3; {lines}"));
        let named = |it: &Warning| match it {
            Warning::IdLeftOut { column, .. } => Some(column.clone()),
            _ => None,
        };
        let mut columns: Vec<_> = job.warnings().iter().filter_map(named).collect();
        columns.sort();
        let splits = train(&job).model.importance(Importance::Splits).unwrap();
        (columns.concat(), splits.iter().take(3).sum::<f64>() > 0.0)
    };
    assert_eq!(left_out(""), ("abc".into(), false));
    // They would win any validation.
    let searching = job(&rows, "");
    assert_eq!(
        searching.warnings().iter().filter(|it| matches!(it, Warning::IdLeftOut { .. })).count(),
        3
    );
    assert_eq!(left_out("numeric='b'"), ("ac".into(), true));
    assert_eq!(left_out("time_by='a'"), ("bc".into(), true));
    assert_eq!(left_out("features=['a']"), (String::new(), true));
    assert_eq!(left_out("preset='plain'"), (String::new(), true));
}

#[test]
fn a_level_that_has_shifted_stays() {
    let early = |day: usize| if day < 105 { 0.0 } else { 6.0 };
    let late = |day: usize| if day < 180 { 0.0 } else { 6.0 };
    for (level, lines) in [(early as fn(usize) -> f64, "time_by='day'"), (late, "")] {
        let error = score(&fit(&days(0..210, level), lines), &days(212..240, level), "rmse");
        assert!(error < 1.5, "{lines}: {error}");
    }
}

#[test]
fn a_placeholder_date_does_not_put_the_fallback_off() {
    let row = |i: usize| format!("{},{i}.5", if i == 0 { "1900-01-01".into() } else { date(i) });
    let model = fit(&table("day,y", (0..100).map(row)), "rounds=20; eta=0.5; fallbacks='day'");
    let [last, later] = predict(&model, &table("day", [date(99), date(102)]))[..] else { panic!() };
    assert!(last > 95.0 && later < 70.0, "{last} {later}");
}

#[test]
fn a_measurement_that_differs_in_every_row_is_kept_if_it_helps() {
    let row = |i: usize| {
        format!("{i},{},{}", noise(0, i), 5.0 * (i as f64 / 20.0).sin() + noise(1, i) / 5.0)
    };
    let trained = train(&job(&table("depth,x,y", (0..200).map(row)), "rounds=300"));
    assert!(trained.warnings.is_empty() && trained.evaluations[0].get("r2").unwrap() > 0.95);
    let unrelated =
        |i: usize| format!("{},{},{}", i * 7 % 200, noise(0, i), noise(0, i) + noise(1, i));
    let trained = train(&job(&table("id,x,y", (0..200).map(unrelated)), "rounds=300"));
    assert_eq!(trained.warnings, [Warning::IdLeftOut { column: "id".into(), is_text: false }]);
}

#[test]
fn a_cox_fallback_gives_the_survival_of_a_model_without_its_column() {
    let rows = |name: &str| {
        let row = |row: usize| {
            let (x, frailty) = (noise(0, row), 1.5 * noise(1, row % 20));
            let life = -unit(2, row).ln() * (-x - frailty).exp();
            format!("{x},{name}{},{},{}", row % 20, life.min(3.0), life < 3.0)
        };
        table("x,clinic,y,died", (0..600).map(row))
    };
    let (known, new, lines) =
        (rows("c"), rows("other"), "event='died'; preset='plain'; rounds=30; max_depth=2");
    let mut options = tallyboost::ScoringOptions::default();
    options.at = vec![0.1, 2.0];
    let survival = |model: &Model, rows| tallyboost::predict(model, rows, &options).unwrap().values;
    let gated = Model::from_bytes(&fit(&known, &format!("{lines}; fallbacks='clinic'")).to_bytes())
        .unwrap();
    for (rows, other) in [(&known, "seed=0"), (&new, "ignored_features='clinic'")] {
        let expected = survival(&fit(&known, &format!("{lines}; {other}")), rows);
        approx::assert_relative_eq!(
            &survival(&gated, rows)[..],
            &expected[..],
            max_relative = 1e-9
        );
    }
}
