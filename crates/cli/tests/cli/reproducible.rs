//! What must never change a model.

use tallyboost::tables::Output;

use crate::*;

#[test]
fn threads_vectors_row_order_and_format_change_nothing() {
    const ROWS: usize = 20_000;
    let folder = Folder::new();
    let names = ["a", "b", "y", "twin", "c", "w"];
    let values = |i: usize| {
        let [a, b, y] = smooth(i);
        [a, b, y + (i % 7) as f64, a, (i % 7) as f64, 1.0 + (i % 3) as f64]
    };
    let row = |i| values(i).map(|value| value.to_string()).join(",");
    folder.write("d.csv", csv(&names.join(","), ROWS, row));
    folder.write("shuffled.csv", csv(&names.join(","), ROWS, |i| row(i * 7919 % ROWS)));
    let column = |k: usize| Output::numbers(names[k], (0..ROWS).map(|i| values(i)[k]));
    folder.parquet("d.parquet", &[0, 1, 2, 3, 4, 5].map(column));

    let flags = "--target y --weight w --categorical c --rounds 3 --eta 0.1 --colsample-bynode 0.8";
    let sampled = format!("train d.csv {flags} --subsample 0.7 --holdout 0.1 --json -o m");
    let run = |threads| (folder.ok(&format!("{sampled} --threads {threads}")), folder.read("m"));
    let first = run(1);
    assert!([2, 3, 7, 16].into_iter().all(|threads| run(threads) == first));
    let scalar = folder.command(&sampled).env("TALLYBOOST_SIMD", "scalar").output().unwrap();
    assert!(scalar.stdout == first.0.as_bytes() && folder.read("m") == first.1);

    let predictions = folder.predict("d.csv --threads 1");
    assert!(folder.predict("d.parquet --threads 7") == predictions);
    folder.write("one.csv", csv(&names.join(","), 1, |_| row(777)));
    assert_eq!(folder.predict("one.csv"), [predictions[777]]);

    let models =
        ["d.csv", "shuffled.csv", "d.parquet"].map(|file| folder.train(&format!("{file} {flags}")));
    assert!(models[0] == models[1] && models[0] == models[2]);
}

#[test]
fn a_written_config_repeats_the_run_and_flags_override_it() {
    let folder = Folder::new();
    let flags = "penguins.csv --target species --drop sex --categorical year --holdout 0.25 --metric accuracy,logloss \
                 --preset lightgbm --early-stopping-rounds 3 --class-weight balanced --subsample 0.8 \
                 --seed 18446744073709551615 --interaction island,year --metadata owner=lab";
    let model = folder.train(flags);
    folder.write("c.toml", folder.ok("inspect m --config"));
    assert!(folder.train("penguins.csv --config c.toml") == model);
    let change = "--rounds 2 --drop body_mass_g";
    let changed = folder.train(&format!("penguins.csv --config c.toml {change}"));
    assert!(changed != model && changed == folder.train(&format!("{flags} {change}")));
}

#[test]
fn a_continued_run_equals_an_uninterrupted_one() {
    let folder = Folder::new();
    let flags = "penguins.csv --target species --eta 0.1 --subsample 0.7 --colsample-bytree 0.6 --holdout 0.2 --metadata a=b";
    let whole = folder.train(&format!("{flags} --rounds 20"));
    folder.ok(&format!("train {flags} --rounds 10 -o half"));
    assert!(folder.train("penguins.csv --continue-from half --rounds 20") == whole);
    assert!(folder.train(&format!("{flags} --continue-from half --rounds 20")) == whole);
    folder
        .fails("train penguins.csv --continue-from half --rounds 5 -o m", "already has 10 rounds");
    folder.fails("train penguins.csv --continue-from half -o m", "already has 10 rounds");
    folder.write("more.toml", "rounds = 20");
    assert!(folder.train("penguins.csv --continue-from half --config more.toml") == whole);
    folder.fails(
        "train penguins.csv --continue-from half --rounds 20 --seed 1 --holdout 0.2 -o m",
        "--new-rows",
    );
    folder.fails("train penguins.csv --continue-from half --drop sex -o m", "keeps its features");
}

/// Starts a run that would go on for hours, and waits for its first checkpoint.
#[cfg(unix)]
fn long_run(folder: &Folder, flags: &str) -> std::process::Child {
    use std::process::Stdio;
    let line = format!("train {flags} --rounds 10000000 --checkpoint-every 3 -o long");
    let mut child =
        folder.command(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("long.checkpoint").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child
}

#[cfg(unix)]
#[test]
fn a_run_goes_on_after_a_crash_or_ctrl_c() {
    let flags = "penguins.csv --target species --subsample 0.7 --learning-rate 0.1";
    let left = "long.checkpoint";
    for (signal, status) in [("KILL", None), ("INT", Some(130))] {
        let folder = Folder::new();
        let mut child = long_run(&folder, flags);
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -{signal} {}", child.id()))
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        let rounds = tallyboost::load(folder.path(left)).unwrap().model.rounds() + 4;
        let resumed =
            folder.train(&format!("penguins.csv --continue-from {left} --rounds {rounds}"));
        assert!(resumed == folder.train(&format!("{flags} --rounds {rounds}")));
    }
}

/// No pool ever shrinks, so the count in training covers the phases before it.
#[cfg(target_os = "linux")]
#[test]
fn one_thread_means_one_worker_beside_the_waiting_main_thread() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 40_000, smooth_row));
    let mut child = long_run(&folder, "d.csv --target y --learning-rate 0.1 --threads 1");
    let threads = fs::read_dir(format!("/proc/{}/task", child.id())).map(Iterator::count);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(threads.unwrap(), 2);
}
