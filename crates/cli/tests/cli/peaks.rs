//! The process stays within `--memory-limit`, whether it trains or refuses to.

use std::process::Stdio;

use crate::*;

/// The exit status, the messages, and the highest peak in MB that was seen.
fn watched(folder: &Folder, flags: &str, limit: u64) -> (Option<i32>, String, u64) {
    let command = if flags.contains("--folds") { "cv" } else { "train -o m" };
    let line = format!("{command} {flags} --threads 2 -q --memory-limit {limit}MB");
    let mut child =
        folder.command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (status, mut peak) = (format!("/proc/{}/status", child.id()), 0);
    while child.try_wait().unwrap().is_none() {
        let text = fs::read_to_string(&status).unwrap_or_default();
        let kib =
            text.split("VmHWM:").nth(1).and_then(|it| it.split_whitespace().next()?.parse().ok());
        peak = kib.map_or(peak, |kib: u64| kib * 1024 / 1_000_000);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let done = child.wait_with_output().unwrap();
    (done.status.code(), String::from_utf8(done.stderr).unwrap(), peak)
}

fn advice(message: &str) -> u64 {
    let (_, size) = message.split_once("the least that works is ").expect(message);
    size.split_once("MB").unwrap().0.parse().unwrap()
}

/// Rows whose AUC takes far more memory than they do.
fn many_classes(rows: usize) -> String {
    csv("x,y", rows, |i| format!("{},c{}", i % 7, i % 50))
}

/// A limit that leaves a small run a little to spare.
fn modest(folder: &Folder) -> u64 {
    advice(&watched(folder, "penguins.csv --target species --rounds 1 --eta 0.1", 1).1) + 4
}

#[test]
fn the_advised_limit_works_and_is_within_twice_the_peak() {
    let folder = Folder::new();
    let names: Vec<_> = (0..3000).map(|i| format!("x{i}")).collect();
    let wide =
        |i: usize| Vec::from_iter((0..3000).map(|c| format!("{:.2}", noise(i * 400, c)))).join(",");
    folder.write("wide.csv", csv(&names.join(","), 6, wide));
    folder.write("wide.libsvm", "1 1:1\n0 60000:1\n1 2:1\n0 3:1\n");
    folder.write("texts.csv", csv("id,y", 30_000, |i| format!("customer {i},{}", i % 2)));
    folder.write("d.csv", csv("a,b,y", 8000, smooth_row));
    folder.write("few.csv", many_classes(200));
    folder.write("many.csv", many_classes(20_000));
    for flags in [
        "wide.csv --target x0 --rounds 1 --eta 0.1",
        "wide.libsvm --rounds 1 --eta 0.1",
        "texts.csv --target y --rounds 1 --eta 0.1",
        "d.csv --target y --rounds 4 --eta 0.1 --max-depth 0 --max-bin 64 --reg-lambda 0",
        "penguins.csv --target species --rounds 1000000 --preset plain --early-stopping-rounds 3 --valid penguins.csv --metric accuracy",
        "d.csv --target y --rounds 2 --eta 0.1 --max-depth 0 --max-bin 64 --reg-lambda 0 --folds 6",
        "few.csv --target y --rounds 1 --eta 0.1 --valid many.csv --metric auc",
    ] {
        let limit = advice(&watched(&folder, flags, 1).1);
        let (status, message, peak) = watched(&folder, flags, limit);
        assert_eq!(status, Some(0), "{flags}: {message}");
        assert!(peak < limit && limit < 2 * peak, "{flags}: {peak} under {limit}");
    }
}

#[test]
fn a_refusal_keeps_the_limit_and_names_the_cause() {
    let folder = Folder::new();
    folder.write("wide.libsvm", "1 1:1\n0 1000000:1\n1 2:1\n0 3:1\n");
    folder.write("texts.csv", csv("id,y", 200_000, |i| format!("customer {i},{}", i % 2)));
    let limit = modest(&folder);
    for (flags, cause) in [
        ("wide.libsvm --rounds 1 --eta 0.1", "1000000 features"),
        ("texts.csv --target y --rounds 1 --eta 0.1", "different texts"),
        ("penguins.csv --target species --rounds 1000000 --eta 0.1", "fewer rounds"),
    ] {
        let (status, message, peak) = watched(&folder, flags, limit);
        assert!(status == Some(1) && peak < limit, "{flags}: {peak} under {limit}");
        assert_has(&message, cause);
    }
}

#[test]
fn an_auc_that_does_not_fit_is_refused_if_it_is_named_and_otherwise_says_so() {
    let folder = Folder::new();
    folder.write("many.csv", many_classes(20_000));
    let flags = "many.csv --target y --rounds 1 --eta 0.1";
    let limit = advice(&watched(&folder, flags, 1).1);
    let (status, message, peak) = watched(&folder, flags, limit);
    assert!(status == Some(0) && peak < limit, "{peak} under {limit}: {message}");
    let scores = folder.ok(&format!("train {flags} -o m --threads 2 --memory-limit {limit}MB"));
    assert_has(&scores, "names the metric");
    assert_has(&watched(&folder, &format!("{flags} --metric auc"), limit).1, "the scores that AUC");
}

#[test]
fn a_model_that_outgrows_the_limit_is_saved_and_goes_on_under_a_higher_one() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 3000, smooth_row));
    let (flags, limit) = (
        "d.csv --target y --rounds 40 --eta 0.1 --max-depth 0 --reg-lambda 0 --max-bin 64",
        modest(&folder) + 4,
    );
    let (status, message, peak) = watched(&folder, flags, limit);
    assert!(status == Some(1) && peak < limit && !folder.path("m").exists(), "{peak}: {message}");
    let resume = message.lines().last().unwrap();
    assert_has(resume, &format!("--memory-limit {}MB", advice(&message)));
    assert!(folder.shell(resume).status.success(), "{resume}");
    assert!(folder.read("m") == folder.train(flags));
}

#[test]
fn trees_larger_than_the_settings_suggest_get_the_room_that_there_is() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 1000, smooth_row));
    folder.ok("train d.csv --target y --rounds 5 --eta 0.1 --max-depth 0 -o deep");
    let flags = "d.csv --continue-from deep --rounds 8 --max-depth 1";
    assert!(folder.train(&format!("{flags} --memory-limit 1GB")) == folder.train(flags));
}
