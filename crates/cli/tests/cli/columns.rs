//! Columns are matched by name, and categories by value.

use tallyboost::ghist::Categories;
use tallyboost::tables::Output;

use crate::*;

#[test]
fn categories_are_matched_by_value_and_unknown_ones_are_missing() {
    let folder = Folder::new();
    folder.write("d.csv", "c,y\na,0\nb,1\nc,2\nd,3\n");
    let reversed = Categories::Text(["d", "c", "a"].map(String::from).to_vec());
    folder.parquet(
        "p.parquet",
        &[Output::labels("c", &reversed, 0..3), Output::numbers("y", [3.0, 2.0, 0.0])],
    );
    let run = folder.json(&format!("train d.csv --valid p.parquet --target y {PLAIN_FIT} -o m"));
    assert!(run["curves"][0]["scores"][0].as_f64().unwrap() < 1e-9);
    assert_abs_diff_eq!(folder.predict("p.parquet")[..], [3.0, 2.0, 0.0][..], epsilon = 1e-9);
    folder.write("p.csv", "c\nNA\nA\nbb\nzz\n");
    let unknown = folder.predict("p.csv");
    assert_eq!(unknown, [unknown[0]; 4]);
    assert_has(&folder.both("predict m p.csv").1, "3 value(s) that are not known");
}

#[test]
fn awkward_categories_stay_distinct() {
    let folder = Folder::new();
    folder.write("d.csv", "c,y\n東京,0\n大阪,1\né,2\n\"a,b\",3\n007,4\n7,5\n");
    folder.train(&format!("d.csv --target y {PLAIN_FIT}"));
    assert_abs_diff_eq!(
        folder.predict("d.csv")[..],
        [0.0, 1.0, 2.0, 3.0, 4.0, 5.0][..],
        epsilon = 1e-9
    );
    folder.write("d.csv", "c,y\n-5,0\n30,1\n16777217,2\n16777216,3\n");
    folder.train(&format!("d.csv --target y --categorical c {PLAIN_FIT}"));
    folder.write("p.csv", "c\n30.0\n\"30\"\n16777217\n16777216\n");
    assert_abs_diff_eq!(folder.predict("p.csv")[..], [1.0, 1.0, 2.0, 3.0][..], epsilon = 1e-9);
}

#[test]
fn a_thousand_categories_do_not_wrap_around() {
    let folder = Folder::new();
    let effect = |i: usize| f64::from([31, 32, 63, 64, 255, 256, 999].contains(&(i % 1000)));
    folder.write("d.csv", csv("c,y", 3000, |i| format!("k{:03},{}", i % 1000, effect(i))));
    folder.train(&format!("d.csv --target y {PLAIN_FIT}"));
    assert_abs_diff_eq!(
        folder.predict("d.csv")[..],
        (0..3000).map(effect).collect::<Vec<_>>()[..],
        epsilon = 1e-9
    );
}

#[test]
fn columns_may_move_but_not_vanish_or_repeat() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 100, smooth_row));
    let moved = |[a, b, y]: [f64; 3]| format!("{y},x,{b},{a}");
    folder.write("moved.csv", csv("y,extra,b,a", 100, |i| moved(smooth(i))));
    let run = folder.json("train d.csv --target y --rounds 3 --valid moved.csv -o m");
    assert_eq!(run["sets"][0]["metrics"], run["sets"][1]["metrics"]);
    assert_eq!(folder.predict("d.csv"), folder.predict("moved.csv"));
    for (text, phrase) in
        [("a,y\n1,1\n", "no column \"b\""), ("a,b,b,y\n1,2,3,4\n", "2 columns are called \"b\"")]
    {
        folder.write("p.csv", text);
        folder.fails("predict m p.csv", phrase);
        folder.fails("train d.csv --target y --valid p.csv -o m", phrase);
    }
    folder.fails("train d.csv --target y --drop c -o m", "no column \"c\"");
}

#[test]
fn awkward_names_are_kept_through_model_and_config() {
    let folder = Folder::new();
    let header = "my col,my_col,\"a,b\",x[0]<1,größe,y";
    folder.write("d.csv", csv(header, 50, |i| format!("{},{}", smooth_row(i), smooth_row(i + 50))));
    let model = folder.train("d.csv --target y --rounds 3 --monotone a,b=+1 --monotone x[0]<1=-1");
    let summary = folder.json("inspect m");
    let names = summary["features"].as_array().unwrap().iter().map(|feature| &feature["name"]);
    assert!(names.eq(["my col", "my_col", "a,b", "x[0]<1", "größe"].iter()));
    assert_eq!(summary["constraints"][0]["feature"], "a,b");
    folder.write("c.toml", folder.ok("inspect m --config"));
    assert!(folder.train("d.csv --config c.toml") == model);
}

#[test]
fn control_characters_are_escaped_in_reports() {
    let folder = Folder::new();
    let row = |i| format!("\u{1b}[2J{},\u{9b}\u{7}{}", i % 2, i % 2);
    folder.write("d.csv", csv("x\u{1b}]0;t\u{9c},y", 40, row));
    for line in [
        "train d.csv --target y -o m",
        "inspect m",
        "inspect m --json",
        "inspect m --config",
        "inspect m --tree 0",
    ] {
        let (out, notes) = folder.both(line);
        let text = out + &notes;
        assert!(
            text.contains("\\u") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text:?}"
        );
    }
}

#[test]
fn a_category_that_only_the_holdout_has_is_unknown() {
    let folder = Folder::new();
    folder.write("d.csv", csv("c,y", 40, |i| format!("k{i},{}", noise(i, 0))));
    folder.train("d.csv --target y --rounds 2 --holdout 0.25");
    assert_eq!(folder.json("inspect m")["features"][0]["categories"].as_array().unwrap().len(), 30);
    assert_has(&folder.both("predict m d.csv").1, "10 value(s) that are not known");
}
