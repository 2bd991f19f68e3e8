//! Validation, early stopping, callbacks, resuming and subsets.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gbm::{Batch, Loss, Measure, Metric, MetricError, Objective, Scored, TrainError, Trainer};

use crate::data::*;

/// A measure whose score is a function of the round.
struct Scripted(AtomicUsize, fn(f64) -> f64);

impl Measure for Scripted {
    fn name(&self) -> String {
        "scripted".into()
    }

    fn higher_is_better(&self) -> bool {
        true
    }

    fn measure(&self, _: &Scored<'_>) -> Result<f64, MetricError> {
        Ok(self.1(self.0.fetch_add(1, Ordering::Relaxed) as f64 + 1.0))
    }
}

#[test]
fn early_stopping_keeps_the_best_round_and_its_score() {
    // The held-out labels are what six rounds predict, but for a little noise.
    let data = Data::smooth();
    let six = data.predictions(&data.fit("rounds=6"));
    let held = Data {
        y: six.iter().enumerate().map(|(row, p)| p + 0.01 * normal(9, row)).collect(),
        ..data.clone()
    };
    let mut trainer = data.trainer("early_stopping_rounds=10");
    trainer.validate_on("training", data.examples(), &[]).unwrap();
    trainer
        .validate_on("held", held.examples(), &[Arc::new(Metric::Rmse), Arc::new(Metric::R2)])
        .unwrap();
    while trainer.step().unwrap() {}
    let (best, score) = trainer.best().unwrap();
    assert_eq!((best, trainer.model().rounds()), (6, 16));
    assert!(
        trainer.curves().len() == 3
            && trainer.curves().iter().all(|curve| curve.scores.len() == 16)
    );

    let checkpoint = reloaded(trainer.model());
    let model = reloaded(&trainer.finish());
    assert_eq!((model.rounds(), held.predictions(&model)), (6, six.clone()));
    assert_eq!(Metric::Rmse.evaluate(&Scored::new(&held.y, &six, 1)), Ok(score));

    let mut resumed =
        data.trainer("early_stopping_rounds=10").resume(checkpoint, &[data.examples()]).unwrap();
    resumed.validate_on("held", held.examples(), &[]).unwrap();
    assert!(finish(resumed) == model);
    assert_says(data.refusal("early_stopping_rounds=10"), "needs a validation set");
}

#[test]
fn an_own_measure_can_stop_the_run_and_must_not_be_nan() {
    let data = Data::smooth();
    let run = |script| {
        let mut trainer = data.trainer("early_stopping_rounds=3");
        trainer.validate_on("held", data.examples(), &[Arc::new(Scripted(0.into(), script))])?;
        trainer.run(|_| ControlFlow::Continue(()))
    };
    assert_eq!(run(|round| round.min(4.0)).unwrap().rounds(), 4);
    let failure = run(|round| if round < 3.0 { round } else { NAN });
    assert!(matches!(failure, Err(TrainError::MetricNotANumber { round: 3, .. })));
}

#[test]
fn a_callback_sees_every_round_and_can_end_the_run() {
    let (data, mut seen) = (Data::smooth(), Vec::new());
    let model = data.trainer("").run(|trainer| {
        seen.push(trainer.model().rounds());
        if seen.len() < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert_eq!(seen, [1, 2, 3]);
    assert_eq!(model.unwrap().trees(), data.fit("rounds=3").trees());
}

#[test]
fn resumed_and_alternating_runs_equal_an_uninterrupted_one() {
    for (objective, method) in Objective::NAMES.iter().zip(["uniform", "mvs"].iter().cycle()) {
        let data = Data::wave(300, 0.1).for_objective(objective).offset(|row| 0.1 * normal(6, row));
        let text = format!(
            "objective={objective} subsample=0.6 sampling_method={method} colsample_bytree=0.7 colsample_bynode=0.5 quantiles=0.2,0.8"
        );
        let twenty = format!("{text} rounds=20");
        let whole = data.fit(&twenty).to_bytes();
        let half = reloaded(&data.fit(&format!("{text} rounds=10")));
        let resumed = data.trainer(&twenty).resume(half, &[data.examples()]).unwrap();
        assert!(finish(resumed).to_bytes() == whole, "{objective}");

        let mut pair = [data.trainer(&twenty), data.trainer(&twenty)];
        while pair.iter_mut().all(|trainer| trainer.step().unwrap()) {}
        assert!(pair.iter().all(|trainer| trainer.model().to_bytes() == whole));
    }
}

#[test]
fn resuming_keeps_the_intercept_and_refuses_a_model_that_does_not_fit() {
    let data = Data::smooth();
    let resume =
        |data: &Data, model| data.trainer("rounds=2").resume(model, &[data.examples()]).map(finish);
    let model = data.fit("rounds=1");
    assert_eq!(
        resume(&data.clone().map_labels(|y| y + 5.0), model.clone()).unwrap().intercepts(),
        model.intercepts()
    );
    assert_says(resume(&data.clone().categorical(2, 3), model).unwrap_err(), "other features");
    assert_says(
        resume(&data, data.fit("rounds=1 objective=absolute")).unwrap_err(),
        "cannot continue",
    );
    assert_says(
        resume(&data, data.clone().offset(|_| 1.0).fit("rounds=1")).unwrap_err(),
        "offsets",
    );
}

/// Squared error that keeps the margins of its last batch.
struct Spy(Mutex<Vec<f64>>);

impl Loss for Spy {
    fn name(&self) -> String {
        "spy".into()
    }

    fn gradients(&self, batch: &mut Batch<'_>) {
        *self.0.lock().unwrap() = batch.margins[0].to_vec();
        for (row, label) in batch.labels.iter().enumerate() {
            (batch.grads[0][row], batch.hessians[0][row]) = (batch.margins[0][row] - label, 1.0);
        }
    }
}

#[test]
fn training_margins_equal_predicted_ones_bit_for_bit() {
    let mut data = Data::smooth().categorical(2, 9).offset(|row| normal(6, row));
    (0..1000).for_each(|row| data.x[3 * row + 2] = (3.0 * data.y[row].abs()).floor());
    (0..3000).filter(|&cell| uniform(4, cell) < 0.1).for_each(|cell| data.x[cell] = NAN);
    for text in [
        "",
        "subsample=0.3 num_parallel_tree=2",
        "prune_gain=3",
        "max_leaves=9 grow_policy=lossguide",
    ] {
        let spy = Arc::new(Spy(Mutex::default()));
        let params = params(&format!("rounds=11 {text}"));
        let mut model = finish(Trainer::with_loss(&data.dataset(), &params, spy.clone()).unwrap());
        model.truncate(10);
        assert_eq!(*spy.0.lock().unwrap(), data.margins(&model), "{text}");
    }
}

#[test]
fn selected_rows_train_like_a_data_set_of_their_own() {
    // Every value occurs in the subset, so that its own cuts are the same.
    let mut data = Data::smooth().weighted(|row| (row % 5) as f64);
    data.x.iter_mut().for_each(|x| *x = x.round().clamp(-1.0, 1.0));
    let rows: Vec<u32> = (0..1000).rev().filter(|row| row % 3 != 0).collect();
    let (all, text) = (data.dataset(), "rounds=5 subsample=0.7");
    let selected = finish(Trainer::new(&all.select(&rows).unwrap(), &params(text)).unwrap());
    let own = data.pick(rows.iter().map(|&row| row as usize)).fit(text);
    assert!(selected.trees() == own.trees() && selected.intercepts() == own.intercepts());
    assert!(matches!(all.select(&[0, 5]), Err(TrainError::NoRows)));
    assert!(all.select(&[1000]).is_err());
    assert_says(
        Data::smooth().for_objective("lambdamart").dataset().select(&[0, 10, 1]).unwrap_err(),
        "row 1 has the group",
    );
}
