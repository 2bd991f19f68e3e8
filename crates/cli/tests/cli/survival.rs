//! Times until an event.

use crate::*;

/// Times that fall with `a`, of which about a third are censored.
fn folder() -> Folder {
    let row = |i| {
        let (time, end) =
            ((2.0 - noise(i, 0) + noise(i, 2) / 2.0).exp(), (3.0 + noise(i, 3)).exp());
        let upper = if time <= end { time.ceil().to_string() } else { String::new() };
        let (a, b, seen) = (noise(i, 0), noise(i, 1), time.min(end));
        format!("{a},{b},{seen},{},{},{upper}", time <= end, seen.floor())
    };
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,time,died,from,to", 300, row));
    folder
}

const TIMES: &str = "d.csv --target time --event died --drop from --drop to";

#[test]
fn an_event_column_is_enough_for_a_model_of_survival() {
    let folder = folder();
    let (_, notes) = folder.both(&format!("train {TIMES} -o m"));
    assert_has(&notes, "cox, because there is a column of events");
    let facts = folder.json("inspect m");
    assert_eq!(
        (facts["features"].as_array().unwrap().len(), &facts["roles"]["event"]),
        (2, &"died".into())
    );
    assert!(folder.json("eval m d.csv")["metrics"]["concordance"].as_f64().unwrap() > 0.8);

    folder.write("new.csv", "a,b\n-1,0\n1,0\n");
    let text = folder.ok("predict m new.csv --at 0,7.5 --at 1000");
    assert!(text.starts_with("prediction,survival_0,survival_7.5,survival_1000\n"), "{text}");
    let [late, early] = &numbers(&text)[..] else { panic!("{text}") };
    assert!(late[0] < early[0] && late[1] == 1.0 && late[2] > 0.8 && early[2] < 0.2, "{text}");

    let first = folder.read("m");
    folder.write("run.toml", folder.ok("inspect m --config"));
    assert!(folder.train("d.csv --config run.toml") == first);
}

#[test]
fn two_targets_are_bounds_and_the_default_preset_fits_their_scale() {
    let folder = folder();
    folder.train("d.csv --target from --target to --drop time --drop died --objective aft");
    let scale: f64 =
        folder.json("inspect m")["parameters"]["aft_scale"].as_str().unwrap().parse().unwrap();
    // The noise is uniform from -1 to 1, so its deviation is 0.58.
    assert!((0.5..0.8).contains(&scale), "{scale}");
    let scores = folder.json("eval m d.csv --target time --event died");
    assert!(scores["metrics"]["concordance"].as_f64().unwrap() > 0.8);
    folder.write("new.csv", "a,b\n0,0\n");
    let median = folder.predict("new.csv")[0];
    assert!((5.0..11.0).contains(&median), "{median}");
    assert_abs_diff_eq!(folder.predict(&format!("new.csv --at {median}"))[0], 0.5, epsilon = 1e-12);
}

#[test]
fn a_censored_time_is_never_taken_for_an_event() {
    let folder = folder();
    let train = |flags: &str| format!("train {flags} --preset plain --rounds 2 -o m");
    for (flags, phrase) in [
        ("d.csv --target time --objective cox", "needs --event"),
        ("d.csv --target time --objective survival:aft", "needs --event"),
        ("d.csv --target time --event died --objective gamma", "needs the objective cox or aft"),
        ("d.csv --target from --target to --objective cox", "pass --objective aft"),
        ("d.csv --target time --target died --objective aft", "give it as --event"),
        ("d.csv --target time --event from", "1 or true if its event was seen"),
        ("d.csv --target time --event time", "second role"),
        ("d.csv --target a --event died", "mark a censored one with 0 in --event"),
        ("d.csv --target from --event died --objective aft", "a time above 0"),
        ("d.csv --target time --event died --calibrate 0.2", "censored times"),
    ] {
        folder.fails(&train(flags), phrase);
    }
    folder.write("none.csv", "a,time,died\n1,2,0\n2,3,0\n");
    folder.fails(&train("none.csv --target time --event died"), "every time is censored");

    folder.ok(&train(TIMES));
    folder.write("bare.csv", "a,b,time\n1,2,3\n");
    folder.fails("eval m bare.csv", "died");
    folder.fails(&train(&format!("{TIMES} --valid bare.csv")), "died");
    assert_has(&folder.ok("eval m d.csv --metric rmse"), "not censored");
    folder.fails("predict m d.csv --at 5 --rounds 1", "cannot go with --rounds");
    folder.fails("predict m d.csv --at -5", "from 0 up");
    folder.fails("convert m --to onednn -o costs", "cannot be exported to oneDNN");
    folder.ok("convert m --to xgboost -o x.json");
    folder.fails("eval x.json d.csv --target time", "needs --event");
    folder.fails("predict x.json d.csv --at 5", "no baseline hazard");
    folder.ok(&train("d.csv --target time"));
    folder.fails("predict m d.csv --at 5", "needs a survival model");
}
