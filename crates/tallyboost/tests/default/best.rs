//! The preset `best`.

use tallyboost::gbm::Monotonicity;
use tallyboost::{Interrupt, Warning};

use crate::*;

/// A ratio and a difference, which splits on one column at a time can only approximate.
fn priced(rows: impl IntoIterator<Item = usize>) -> Table {
    let row = |row| {
        let [cost, area, built, age] = [0, 1, 2, 3].map(|stream| 1.0 + 4.0 * unit(stream, row));
        let y = f64::from(cost / area > 1.0) + f64::from(age < 1.5) + 0.3 * noise(4, row);
        format!("{cost},{area},{built},{},{y}", built + age / 4.0)
    };
    table("cost,floor area,built,sold,y", rows.into_iter().map(row))
}

#[test]
fn it_finds_arithmetic_that_pays_and_its_record_makes_the_same_model() {
    let (training, new) = (priced(0..250), priced(1000..3000));
    let [auto, best] =
        ["auto", "best"].map(|it| fit(&training, &format!("preset='{it}'; seed=7; holdout=0.1")));
    assert_eq!(best.parameter("seed"), Some("7"));
    let [usual, lowest] = [&auto, &best].map(|model| score(model, &new, "rmse"));
    assert!(lowest < 0.9 * usual, "{lowest} against {usual}");

    let recipe = Recipe::from_toml(&Recipe::of(&best).unwrap().to_toml().unwrap()).unwrap();
    let again = Job::new(training, &recipe).unwrap().train(|_| Continue(())).unwrap().model;
    assert!(again.to_bytes() == best.to_bytes());
}

#[test]
fn the_order_of_the_rows_plays_no_part() {
    let model = fit(&priced(0..80), "preset='best'; rounds=60");
    assert!(!model.derived().is_empty());
    assert!(model.to_bytes() == fit(&priced((0..80).rev()), "preset='best'; rounds=60").to_bytes());
}

#[test]
fn it_keeps_to_constraints_and_to_what_the_user_set() {
    let lines = "preset='best'; rounds=60; max_depth=3; monotone_constraints={cost=1}; \
                 interaction_constraints=[['cost', 'floor area'], ['built', 'sold']]";
    let model = fit(&priced(0..250), lines);
    assert_eq!(model.monotonicity(0), Some(Monotonicity::Increasing));
    assert!(!model.derived().is_empty());
    assert!(model.derived().iter().flat_map(|it| it.inputs()).all(|&input| input >= 2));
    assert!(model.trees().iter().all(|tree| tree.depth() <= 3));
    assert!(fit(&priced(0..250), "preset='best'; rounds=60; portable=true").derived().is_empty());
}

#[test]
fn no_candidate_learns_from_the_labels_that_score_it() {
    // A linear model of all rows would explain a third of this noise.
    let row =
        |row| (0..31).map(|column| noise(column, row).to_string()).collect::<Vec<_>>().join(",");
    let header: String = (0..30).map(|column| format!("x{column},")).collect();
    let mut job = job(&table(&(header + "y"), (0..90).map(row)), "preset='best'");
    job.tune(&Interrupt::default(), |_| {}).unwrap();
    let trials: Vec<_> = job.search().unwrap().trials.iter().filter(|it| it.is_member).collect();
    let is_linear = |text: &String| text.contains("linear(1)");
    let linear = trials.iter().filter(|it| it.parameters.iter().any(|it| is_linear(&it.1)));
    let least = linear.map(|it| it.score).reduce(f64::min).unwrap();
    assert!(least > 0.95 * trials[0].score, "{least} against {}", trials[0].score);
}

#[test]
fn a_time_limit_that_is_spent_leaves_a_model_without_members() {
    let trained = train(&job(&priced(0..250), "preset='best'; time_limit=1e-9"));
    assert_eq!((trained.model.rounds(), trained.model.parameter("members")), (1, Some("[]")));
    assert!(trained.warnings.contains(&Warning::TimeLimit));
}
