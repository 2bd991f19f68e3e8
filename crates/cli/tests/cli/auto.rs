//! The default preset, the time limit and prediction intervals.

use crate::*;

fn score(folder: &Folder, file: &str) -> f64 {
    folder.json(&format!("eval m {file}"))["metrics"]["rmse"].as_f64().unwrap()
}

fn with_smooth_rows(train: usize, test: usize) -> Folder {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", train, smooth_row));
    folder.write("new.csv", csv("a,b,y", test, |row| smooth_row(train + row)));
    folder
}

#[test]
fn a_hundred_rows_are_enough_to_beat_plain_and_the_choice_can_be_repeated() {
    let folder = with_smooth_rows(100, 2000);
    folder.train("d.csv --target y --preset plain");
    let plain = score(&folder, "new.csv");
    let (_, notes) = folder.both("train d.csv --target y -o m --threads 3");
    assert!(score(&folder, "new.csv") < 0.95 * plain);
    assert_has(&notes, "trial 2");
    assert_has(&notes, "chosen     rounds=");
    assert_has(&folder.ok("inspect m"), "max_leaves");

    let model = folder.read("m");
    folder.write("run.toml", folder.ok("inspect m --config"));
    assert!(folder.train("d.csv --config run.toml") == model);
    assert!(folder.train("d.csv --target y --threads 1") == model);
}

#[test]
fn what_the_user_sets_is_never_searched() {
    let folder = with_smooth_rows(100, 100);
    let train = |flags: &str| folder.json(&format!("train d.csv --target y -o m {flags}"));
    let search = &train("--max-depth 1 --reg-lambda 7 --min-child-weight 3")["search"];
    assert!(search["trials"].as_array().unwrap().len() > 1);
    for name in ["max_leaves", "reg_lambda", "min_child_weight"] {
        assert!(search["chosen"].get(name).is_none(), "{search}");
    }
    let config = folder.ok("inspect m --config");
    for line in ["max_depth = 1", "reg_lambda = 7", "min_child_weight = 3"] {
        assert_has(&config, line);
    }

    for (flags, given, fitted) in [
        ("--rounds 7", "rounds", "learning_rate"),
        ("--learning-rate 0.3", "learning_rate", "rounds"),
    ] {
        let chosen = &train(flags)["search"]["chosen"];
        assert!(chosen.get(given).is_none() && chosen.get(fitted).is_some(), "{chosen}");
    }
    let both = "--rounds 7 --learning-rate 0.3";
    assert!(train(both)["search"].is_null());
    let unsearched = folder.predict("new.csv");
    folder.train(&format!("d.csv --target y --preset plain {both}"));
    assert_eq!(unsearched, folder.predict("new.csv"));

    let validated =
        |flags| train(&format!("--valid new.csv --max-depth 1 {flags}"))["search"].take();
    let stopping = validated("");
    assert_eq!(stopping["judged_on"], "new.csv");
    assert!(stopping["chosen"].get("early_stopping_rounds").is_some());
    let reporting = validated("--metric mape");
    assert!(reporting["chosen"].get("early_stopping_rounds").is_none());
    assert_eq!(reporting["chosen"], validated("--early-stopping-rounds 0")["chosen"]);
}

#[test]
fn derived_features_stay_out_of_sight() {
    let folder = Folder::new();
    let row =
        |i| format!("k{},m{},{},{}", i % 11, i % 7, noise(i, 0), noise(i % 77, 1) + noise(i, 0));
    folder.write("d.csv", csv("k,m,x,y", 800, row));
    folder.train("d.csv --target y --rounds 20 --eta 0.1 --category-encoding crosses");
    assert!(folder.ok("explain m d.csv").starts_with("shap_k,shap_m,shap_x,bias\n"));
    let sums: Vec<f64> =
        folder.rows("explain m d.csv").iter().map(|row| row.iter().sum()).collect();
    assert_abs_diff_eq!(sums[..], folder.predict("d.csv")[..], epsilon = 1e-9);
    folder.fails("convert m --to lightgbm -o m.txt", "portable");

    folder
        .train("d.csv --target y --rounds 20 --eta 0.1 --category-encoding statistics --portable");
    let own = folder.predict("d.csv");
    folder.ok("convert m --to lightgbm -o m.txt");
    assert_abs_diff_eq!(folder.rows("predict m.txt d.csv").concat()[..], own[..], epsilon = 1e-9);
}

#[test]
fn a_time_limit_gives_a_model_and_says_that_it_is_not_reproducible() {
    let folder = with_smooth_rows(300, 1);
    for flags in ["", "--rounds 1000000"] {
        let (_, notes) =
            folder.both(&format!("train d.csv --target y -o m --time-limit 1e-6 {flags}"));
        assert_has(&notes, "not reproducible");
        let model = folder.read("m");
        folder.write("run.toml", folder.ok("inspect m --config"));
        assert!(folder.train("d.csv --config run.toml") == model);
    }
    let (_, notes) = folder.both("train d.csv --target y -o m --rounds 3 --time-limit 1e6");
    assert!(!notes.contains("not reproducible"));
    folder.fails("train d.csv --target y -o m --time-limit 0", "above 0");
}

#[test]
fn intervals_hold_new_labels_as_often_as_their_level_says() {
    let folder = Folder::new();
    let label = |row| smooth(row)[2].exp();
    let row = |row| format!("{},{},{}", smooth(row)[0], smooth(row)[1], label(row));
    folder.write("d.csv", csv("a,b,y", 6000, row));
    folder.write("new.csv", csv("a,b,y", 6000, |i| row(6000 + i)));
    for flags in ["--objective squared", "--objective gamma", "--quantiles 0.2,0.8"] {
        // These trees overfit, so their training errors would give intervals that are too narrow.
        folder.train(&format!(
            "d.csv --target y --calibrate 0.5 --rounds 30 --learning-rate 0.5 {flags}"
        ));
        for level in [0.5, 0.9] {
            let rows = folder.rows(&format!("predict m new.csv --interval {level}"));
            let holds = |(i, row): &(usize, &Vec<f64>)| {
                (row[row.len() - 2]..=row[row.len() - 1]).contains(&label(6000 + i))
            };
            let share = rows.iter().enumerate().filter(holds).count() as f64 / 6000.0;
            let deviation = (level * (1.0f64 - level) * (1.0 / 3000.0 + 1.0 / 6000.0)).sqrt();
            let covers = abs_diff_eq!(share, level, epsilon = 3.0 * deviation);
            assert!(covers, "{flags}: {share} at {level}");
        }
    }
    folder.ok("convert m --to json -o m.json");
    assert_eq!(
        folder.ok("predict m.json new.csv --interval 0.9"),
        folder.ok("predict m new.csv --interval 0.9")
    );
    folder.fails("predict m new.csv --interval 0.99999", "3000");
    folder.train("penguins.csv --target species --calibrate 0.2 --rounds 2");
    folder.fails("predict m penguins.csv --interval 0.9", "no intervals");
    folder.train("d.csv --target y --rounds 1");
    folder.fails("predict m new.csv --interval 0.9", "--calibrate");
    let again = "--continue-from m --rounds 2 --calibrate 0.2 -o again";
    folder.fails(&format!("train d.csv {again}"), "did not set the same rows aside");
    folder.ok(&format!("train new.csv {again} --new-rows"));
}
