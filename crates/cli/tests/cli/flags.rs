//! Flags and config files.

use crate::*;

const TRAIN: &str = "penguins.csv --target species --rounds 2";

#[test]
fn every_spelling_of_a_setting_gives_the_same_model() {
    let folder = Folder::new();
    let model =
        folder.train(&format!("{TRAIN} --learning-rate 0.3 --max-depth -1 --monotone year=+1"));
    assert!(
        folder.train(&format!(
            "{TRAIN} --learning_rate=0.3 --max_depth 0 --monotone-constraints year=1"
        )) == model
    );
    folder.write("c.toml", "target = 'Species'\nrounds = 2\nlearning-rate = 0.3\nmax_depth = -1\n[monotone_constraints]\nyear = 1\n");
    assert!(folder.train("penguins.csv --config c.toml") == model);
    assert!(folder.train(TRAIN) != model);
}

#[test]
fn flags_and_config_files_take_other_libraries_spellings() {
    let folder = Folder::new();
    let data = "d.csv --target y";
    folder.write("d.csv", csv("a,b,y", 200, smooth_row));
    let model = folder.train(&format!(
        "{data} --objective quantile --quantiles 0.8 --rounds 2 --max-leaves 4 --metric pinball@0.8,mse"
    ));
    let flags =
        "--application quantile --alpha 0.8 --n-estimators 2 --num_leaves 4 --metric quantile,l2";
    assert!(folder.train(&format!("{data} {flags}")) == model);
    folder.write(
        "c.toml",
        "objective = 'quantile'\nalpha = 0.8\nnum_round = 2\nnum_leaves = 4\nverbose = -1\n\
         eval_metric = ['quantile', 'l2']\nis_unbalance = 'false'",
    );
    assert!(folder.train(&format!("{data} --config c.toml")) == model);
    assert_has(&folder.ok("eval m d.csv --metric quantile"), "pinball@0.8");
}

#[test]
fn mistakes_get_advice() {
    let folder = Folder::new();
    folder.write("typo.toml", "learning_rat = 0.1");
    folder.write("broken.toml", "rounds = 1\nseed");
    for (flags, phrase) in [
        ("--eta 0.1 --learning-rate 0.2", "one parameter"),
        ("--cat-l2 5", "cat_smooth"),
        ("--num-leaves 3 --max-leaves 4", "one parameter"),
        ("--booster dart", "only be gbtree"),
        ("--lerning-rate 1", "'--learning-rate'"),
        ("--nthread 1", "'--threads'"),
        ("--holdot 0.1", "'--holdout'"),
        ("--learning-rate -1", "learning_rate must be a finite number above 0"),
        ("--holdout 20", "above 0 and below 1"),
        ("--monotone year", "COL=+1"),
        ("--monotone island=+1", "not a numeric feature"),
        ("--config typo.toml", "did you mean learning_rate?"),
        ("--config broken.toml", "broken.toml: line 2"),
        ("--threads 99999", "at most 1024"),
    ] {
        folder.fails(&format!("train {TRAIN} -o m {flags}"), phrase);
    }
    folder
        .fails("predict penguins.csv penguins.csv", "penguins.csv: this is not a Tallyboost model");
}

#[test]
fn a_bad_output_path_is_refused_before_the_data_is_read() {
    let folder = Folder::new();
    folder.write("junk.csv", "a\n1,2\n");
    for (output, phrase) in [
        ("./junk.csv", "is an input"),
        ("no/m", "no folder"),
        (".", "not a regular file"),
        ("new/", "names a folder"),
    ] {
        folder.fails(&format!("train junk.csv --target y -o {output}"), phrase);
    }
    folder.train(TRAIN);
    folder.fails("predict m penguins.csv -o ./penguins.csv", "is an input");
    folder.fails("predict m penguins.csv -o m", "is an input");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}
