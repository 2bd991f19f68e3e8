//! Whole runs, and their traffic.

use gbm::{Scope, SplitBy};

use super::*;
use crate::Traffic;

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn rows_in_several_buffers_give_the_cpus_model_and_held_out_scores() {
    let (rows, gpu) = (Rows::new(9000), gpu().with_buffer_bytes(100_000));
    for (classes, case) in [
        (9, "objective=squared subsample=0.5 num_parallel_tree=2"),
        (9, "objective=poisson subsample=0.5 sampling_method=mvs min_split_gain=3"),
        (2, "objective=logistic category_encoding=statistics max_leaves=9"),
        (5, "objective=softmax"),
        (5, "objective=softmax multi_strategy=multi_output_tree subsample=0.8"),
        (9, "objective=quantile quantiles=0.2,0.7"),
    ] {
        let params = params(&format!("rounds=3 max_depth=3 max_bin=32 {case}"));
        let dataset = rows.dataset(classes, &params);
        let dataset = dataset.holding_out(&dataset.folds(3, SplitBy::Rows, 0).unwrap()[0]).unwrap();
        let [found, expected] = [gpu.holding(dataset.clone()), dataset].map(|dataset| {
            let mut trainer = Trainer::new(&dataset, &params).unwrap();
            trainer.validate_on_scope("fold", Scope::HeldOut, &[]).unwrap();
            let mut on_training = Vec::new();
            while trainer.step().unwrap() {
                let is_asked = trainer.model().rounds() > 1;
                on_training
                    .extend(is_asked.then(|| trainer.training_score(&trainer.metric()).unwrap()));
            }
            (trainer.curves().to_vec(), on_training, trainer.finish().to_bytes())
        });
        assert!(found == expected, "{case}");
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn rows_without_a_feature_that_varies_give_the_cpus_model() {
    let examples =
        [Examples::new(Features::row_major(&[1.0; 4], 1).unwrap(), &[0.0, 1.0, 2.0, 9.0])];
    let (dataset, params) =
        (Dataset::new(Schema::numeric(1), &examples, 256).unwrap(), params("rounds=2"));
    let found = fit(&gpu().holding(dataset.clone()), &params).unwrap();
    assert_eq!(found.to_bytes(), fit(&dataset, &params).unwrap().to_bytes());
}

/// That of the second round, with a fold to validate on.
fn traffic(rows: usize, classes: usize, case: &str) -> Traffic {
    // These leave every node enough rows to split, so the trees have one shape.
    let params = params(&format!("max_depth=3 max_bin=16 ignored_features=f5,f6 {case}"));
    let (gpu, dataset) = (gpu(), Rows::new(rows).dataset(classes, &params));
    let fold = &dataset.folds(5, SplitBy::Rows, 0).unwrap()[0];
    let mut trainer =
        Trainer::new(&gpu.holding(dataset.holding_out(fold).unwrap()), &params).unwrap();
    trainer.validate_on_scope("fold", Scope::HeldOut, &[]).unwrap();
    let [before, after] = [(); 2].map(|()| {
        assert!(trainer.step().unwrap());
        gpu.traffic()
    });
    assert!(trainer.model().trees().iter().all(|tree| tree.leaves() == 8), "{case}");
    Traffic {
        uploaded: after.uploaded - before.uploaded,
        downloaded: after.downloaded - before.downloaded,
        waits: after.waits - before.waits,
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_resident_round_has_the_same_traffic_for_any_rows_and_waits_once_a_level() {
    for (objective, classes, trees) in
        [("squared", 9, 1), ("logistic", 2, 1), ("poisson", 9, 1), ("softmax", 3, 3)]
    {
        let case = format!("objective={objective}");
        let [few, many] = [8000, 80_000].map(|rows| traffic(rows, classes, &case));
        assert_eq!(few, many, "{case}");
        // Once for the gradients, for each of three levels of splits, and for the leaves.
        assert_eq!(many.waits, trees * 5, "{case}");
    }
    let [few, many] = [8000, 80_000].map(|rows| traffic(rows, 9, "objective=huber"));
    assert!(many.uploaded - few.uploaded >= 16 * 72_000);
}
