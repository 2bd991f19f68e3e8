//! Segments, drift, the model card and out-of-fold predictions.

use crate::*;

const TRAIN: &str = "penguins.csv --target body_mass_g --preset plain --rounds 9";

fn weighed() -> Folder {
    let folder = Folder::new();
    let text = String::from_utf8(folder.read("penguins.csv")).unwrap();
    let whole = text.lines().filter(|line| !line.contains("NA") && !line.contains(",,"));
    folder.write("penguins.csv", Vec::from_iter(whole).join("\n"));
    folder
}

#[test]
fn a_segment_has_the_scores_of_a_file_of_its_rows() {
    let folder = weighed();
    folder.train(TRAIN);
    folder.shell("(head -1 penguins.csv; grep Dream penguins.csv) > dream.csv");
    let (all, dream) =
        (folder.json("eval m penguins.csv --by island"), folder.json("eval m dream.csv"));
    let mut segments = all["segments"].as_array().unwrap().iter();
    let found = segments.find(|it| it["name"] == "Dream").unwrap();
    assert_eq!((&found["rows"], &found["metrics"]), (&dream["rows"], &dream["metrics"]));
    assert!(!folder.ok("eval m penguins.csv").contains("island"));
    assert_has(&folder.ok("eval m dream.csv"), "island");
    folder.fails("eval m penguins.csv --by isle", "isle");
}

#[test]
fn the_card_is_the_same_on_any_threads() {
    let folder = weighed();
    folder.train(&format!("{TRAIN} --monotone flipper_length_mm=+1"));
    let [one, many] = [1, 3].map(|threads| {
        folder.ok(&format!("eval m penguins.csv --by sex --html card.html --threads {threads}"));
        String::from_utf8(folder.read("card.html")).unwrap()
    });
    assert!(one == many);
    for part in ["Residuals", "Learning", "Drift", "Settings", "female"] {
        assert!(one.contains(part), "{part}");
    }
    folder.fails("eval m penguins.csv --html penguins.csv", "penguins.csv");
}

#[test]
fn out_of_fold_predictions_give_the_folds_scores() {
    let folder = weighed();
    let scores = folder.json(&format!("cv {TRAIN} --folds 3 -o folds.csv --keep body_mass_g"));
    let rows = numbers(std::str::from_utf8(&folder.read("folds.csv")).unwrap());
    assert_eq!(rows.len(), 333);
    for fold in 0..3 {
        let own = Vec::from_iter(rows.iter().filter(|row| row[1] == fold as f64 + 1.0));
        let squares: f64 = own.iter().map(|row| (row[0] - row[2]).powi(2)).sum();
        let expected = scores["folds"][fold]["metrics"]["rmse"].as_f64().unwrap();
        assert_relative_eq!((squares / own.len() as f64).sqrt(), expected, max_relative = 1e-9);
    }
}
