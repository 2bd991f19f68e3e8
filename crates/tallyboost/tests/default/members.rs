//! A model with members is the mean of their runs.

use std::ops::ControlFlow::Break;

use crate::*;

const MAIN: &str = "preset='plain'; rounds=6; max_depth=2";
const MEMBERS: &str = "members=[{weight=3, parameters={rounds=9, arithmetic_features='x0*x1'}}]";

fn margins(model: &Model, table: &Table) -> Vec<f64> {
    predict(model, table).into_iter().map(|p| (p / (1.0 - p)).ln()).collect()
}

#[test]
fn its_margins_are_the_weighted_mean_and_its_training_score_is_of_those() {
    let table = noisy(0..300);
    let trained = train(&job(&table, &format!("{MAIN}; {MEMBERS}")));
    let other = fit(&table, "preset='plain'; rounds=9; max_depth=2; arithmetic_features='x0*x1'");
    let (main, other) = (margins(&fit(&table, MAIN), &table), margins(&other, &table));
    for (row, mean) in margins(&trained.model, &table).into_iter().enumerate() {
        assert!((mean - (main[row] + 3.0 * other[row]) / 4.0).abs() < 1e-12);
    }
    assert_eq!((trained.model.rounds(), trained.model.trees().len()), (6, 15));
    assert_eq!(
        trained.evaluations[0].get("logloss"),
        Some(score(&trained.model, &table, "logloss"))
    );
}

#[test]
fn a_checkpoint_gets_them_once() {
    let (table, mut checkpoint) = (noisy(0..300), None);
    let whole = job(&table, &format!("{MAIN}; {MEMBERS}")).train(|progress| {
        checkpoint.get_or_insert_with(|| progress.checkpoint());
        Continue(())
    });
    let go_on = |model, lines| {
        let job = Job::continuing(table.clone(), &Recipe::from_toml(lines).unwrap(), model);
        job.map(|job| train(&job).model)
    };
    let whole = whole.unwrap().model;
    assert!(go_on(checkpoint.unwrap(), "").unwrap().to_bytes() == whole.to_bytes());
    assert_eq!(go_on(whole.clone(), "rounds=8").unwrap().trees().len(), 17);
    let error = go_on(whole, "rounds=8\nmembers=[]").unwrap_err().to_string();
    assert!(error.contains("keeps its members"), "{error}");
}

#[test]
fn they_end_early_if_the_main_trees_do() {
    let model =
        job(&noisy(0..300), &format!("{MAIN}; {MEMBERS}")).train(|_| Break(())).unwrap().model;
    assert_eq!(model.trees().len(), 1 + 2);

    let lines = "preset='plain'; rounds=500; holdout=0.3; early_stopping_rounds=3; \
                 members=[{weight=3, parameters={max_depth=1}}]";
    let Trained { model, curves, evaluations, .. } = train(&job(&noisy(0..300), lines));
    assert!(model.rounds() < 100 && model.trees().len() == 2 * model.rounds());
    // The curve is the mean's.
    assert_eq!(curves[0].scores.len(), model.rounds());
    assert_eq!(curves[0].scores.last().copied(), evaluations[1].get("logloss"));
}

#[test]
fn cross_validation_scores_the_mean() {
    let loss = |lines: &str| {
        let outcome = job(&noisy(0..300), lines).cross_validate(|_| Continue(())).unwrap();
        outcome.summary()[0].mean_and_deviation.unwrap().0
    };
    let heavy = loss(&format!("{MAIN}; members=[{{weight=1e12, parameters={{rounds=20}}}}]"));
    assert!((heavy - loss("preset='plain'; rounds=20; max_depth=2")).abs() < 1e-9);
    assert!((heavy - loss(MAIN)).abs() > 1e-3);
}

#[test]
fn a_member_cannot_undo_what_holds_for_the_model() {
    for (main, own, phrase) in [
        ("seed=0", "objective='squared'", "a member cannot set objective"),
        ("portable=true", "category_encoding='crosses'", "leave portable out"),
        ("portable=true", "arithmetic_features='x0*x1'", "leave portable out"),
        ("ignored_features='x0'", "ignored_features='x1'", "the main trees ignore \"x0\""),
    ] {
        let job = job(
            &noisy(0..50),
            &format!("{MAIN}; {main}; members=[{{weight=1, parameters={{{own}}}}}]"),
        );
        let error = job.train(|_| Continue(())).unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}
