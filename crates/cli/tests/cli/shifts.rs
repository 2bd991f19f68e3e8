//! Groups, times, fallbacks, and what other libraries can hold of them.

use crate::*;

const FEW: &str = "--target y --rounds 4 --learning-rate 0.3";

fn with_sales() -> Folder {
    let folder = Folder::new();
    let row = |i: usize| {
        let (day, hour, shop) = (1 + i / 12, i * 7 % 24, i % 13);
        let y = noise(i, 0) + f64::from(hour > 12) + 3.0 * noise(shop, 1);
        format!("2024-03-{day:02} {hour:02}:00:00,s{shop},{},{y}", noise(i, 0))
    };
    folder.write("d.csv", csv("when,shop,x,y", 240, row));
    folder
}

#[test]
fn a_switch_stands_alone_or_takes_a_truth_value() {
    let folder = with_sales();
    let [on, off] =
        ["true", "false"].map(|it| folder.train(&format!("d.csv {FEW} --portable={it}")));
    assert!(on != off);
    for (flags, expected) in [
        ("--portable d.csv", &on),
        ("d.csv --portable", &on),
        ("--portable TRUE d.csv", &on),
        ("--portable false d.csv", &off),
        ("--calendar d.csv", &off),
    ] {
        assert!(folder.train(&format!("{flags} {FEW}")) == *expected, "{flags}");
    }
    folder.fails(&format!("train d.csv {FEW} -o m --calendar=maybe"), "true or false");
    folder.fails(&format!("train d.csv {FEW} -o m --calendar --portable"), "cannot hold");
}

#[test]
fn the_summaries_say_what_goes_beyond_other_libraries() {
    let folder = with_sales();
    let train = format!("train d.csv {FEW} -o m --fallbacks shop");
    for text in [folder.both(&train).1, folder.ok("inspect m")] {
        assert_has(&text, "calendar parts");
        assert_has(&text, "--portable");
        assert!(!text.contains("\"column\""), "{text}");
    }
    for summary in [folder.json(&train), folder.json("inspect m")] {
        assert_has(summary["beyond_portable"].as_str().unwrap(), "calendar parts");
        assert_eq!(summary["fallbacks"][0]["column"], "shop");
    }
    assert!(folder.json(&format!("{train} --portable"))["beyond_portable"].is_null());
    assert!(!folder.ok("inspect m").contains("--portable"));
    folder.ok("convert m -o m.txt");
}

#[test]
fn the_trials_of_a_fallback_are_listed_apart() {
    let folder = with_sales();
    let (text, notes) = folder.both("train d.csv --target y --drop when --rounds 30 -o m --json");
    let search = &serde_json::from_str::<Value>(&text).unwrap()["search"];
    let (main, fallback) = notes.split_once("for new values of shop").unwrap();
    let count = |trials: &Value| trials.as_array().unwrap().len();
    assert_eq!(main.matches("trial ").count(), count(&search["trials"]));
    assert_eq!(fallback.matches("trial ").count(), count(&search["fallback_trials"]["shop"]));
    assert!(!notes.contains('{'), "{notes}");
}

#[test]
fn a_config_file_has_the_splits_and_the_fallbacks() {
    let folder = with_sales();
    for (flags, keys) in [
        ("--fold-by shop --portable", "fold_by = 'shop'\nportable = true"),
        ("--time-by when --calendar false", "time_by = 'when'\ncalendar = false"),
        (
            r#"--time-by= --fallbacks [{"column":"when","parameters":{"max_depth":"2"}}]"#,
            "time_by = ''\nfallbacks = [{ column = 'when', parameters = { max_depth = 2 } }]",
        ),
    ] {
        let model = folder.train(&format!("d.csv {FEW} --holdout 0.2 {flags}"));
        folder.write("run.toml", folder.ok("inspect m --config"));
        assert!(folder.train("d.csv --config run.toml") == model, "{flags}");
        folder.write("run.toml", keys);
        assert!(folder.train(&format!("d.csv {FEW} --holdout 0.2 --config run.toml")) == model);
    }
    folder.write("run.toml", "fold_by = 'shop'");
    let cv = |flags| folder.ok(&format!("cv d.csv {FEW} --folds 2 {flags}"));
    assert_eq!(cv("--config run.toml"), cv("--fold-by shop"));
    assert_eq!(cv("--config run.toml --time-by when"), cv("--time-by when"));
    assert_ne!(cv("--fold-by shop"), cv(""));
}
