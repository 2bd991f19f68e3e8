//! Ctrl-C, SIGTERM and SIGHUP lose nothing that was finished, and leave nothing that was not.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::*;

fn start(folder: &Folder, line: &str) -> Child {
    // Under `nohup`, a child would inherit that SIGHUP is ignored. It does not inherit a handler.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, Default::default()).unwrap();
    let line = line.replacen("tallyboost", env!("CARGO_BIN_EXE_tallyboost"), 1);
    let mut shell = Command::new("sh");
    shell.args(["-c", &line]).current_dir(folder.path(""));
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_for(child: &mut Child, has_happened: impl Fn() -> bool) {
    while !has_happened() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended too soon");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Sends it twice, as `timeout` and a terminal that closes do.
fn send(child: &Child, signal: i32) {
    let line = format!("kill -{signal} {0}; kill -{signal} {0}", child.id());
    Command::new("sh").args(["-c", &line]).output().unwrap();
}

fn files(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path("")).unwrap().flatten();
    let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_printed_command_gives_the_model_of_a_run_that_was_never_interrupted() {
    let folder = Folder::new();
    let row = |i: usize| {
        format!("{},k{},{}", smooth_row(i), i % 40, if i.is_multiple_of(9) { "-x" } else { "1" })
    };
    folder.write("it's $d.csv", csv("a,b,y,kind,odd", 3000, row));
    folder.write("v.csv", csv("a,b,y,kind,odd", 500, |i| row(i + 3000)));
    folder.write("run.toml", "learning_rate = 0.01\ncategory_encoding = 'statistics'");
    let data = r#""it's \$d.csv""#;
    for (signal, flags) in [
        (2, format!("{data} --rounds 400 --holdout 0.2 --calibrate 0.1 --preset xgboost --drop b")),
        (
            15,
            format!(
                "{data} --rounds 400 --config run.toml --valid v.csv --early-stopping-rounds 90 --memory-limit 1GB"
            ),
        ),
        (
            1,
            format!(
                "- --rounds 400 --eta 0.1 --subsample 0.5 --metadata 'a=b c' --threads 1 < {data}"
            ),
        ),
        (
            2,
            format!(
                "{data} --max-depth 2 --random-thresholds 0 --colsample-bynode 1 --category-encoding sets"
            ),
        ),
    ] {
        let train = format!("exec tallyboost train {flags} --target y --missing=-x -q -o 'm 1'");
        assert!(folder.shell(&train).status.success(), "{train}");
        let (whole, before) = (folder.read("m 1"), files(&folder));
        folder.write("m 1", "old");

        let mut child = start(&folder, &format!("{train} --checkpoint-every 7"));
        wait_for(&mut child, || folder.path("m 1.checkpoint").exists());
        send(&child, signal);
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), folder.read("m 1")), (Some(128 + signal), b"old".into()));

        let said = String::from_utf8(done.stderr).unwrap();
        let resumed = folder.shell(said.lines().last().unwrap());
        assert!(resumed.status.success(), "{said}: {resumed:?}");
        assert!(folder.read("m 1") == whole, "{said}");
        assert_eq!(files(&folder), before);
    }
}

#[test]
fn a_closed_terminal_costs_no_checkpoint_and_nohup_is_heeded() {
    let folder = Folder::new();
    let train = "exec tallyboost train penguins.csv --target species --rounds 9000000 --eta 0.1 --checkpoint-every 1 -o m";
    let rounds = || tallyboost::load(folder.path("m.checkpoint")).map_or(0, |it| it.model.rounds());
    let mut child = start(&folder, &format!("trap '' HUP; {train}"));
    drop(child.stderr.take());
    wait_for(&mut child, || rounds() > 0);
    send(&child, 1);
    let by_then = rounds();
    wait_for(&mut child, || rounds() > by_then + 5);
    send(&child, 15);
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(files(&folder), ["m.checkpoint", "penguins.csv"]);

    // A finished run makes the checkpoint stale.
    folder.train("penguins.csv --target species --rounds 1");
    assert_eq!(files(&folder), ["m", "penguins.csv"]);
}

#[test]
fn a_signal_before_the_end_of_the_rows_leaves_only_the_old_file() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 40_000, smooth_row));
    folder.train("d.csv --target y --rounds 2 --learning-rate 0.1");
    for (signal, command) in [(2, "predict m"), (15, "explain m"), (1, "train --target y")] {
        folder.write("out", "old");
        let mut child = start(&folder, &format!("exec tallyboost {command} - -o out"));
        // This is more than a pipe holds, so the command is at work by then.
        child.stdin.as_mut().unwrap().write_all(&folder.read("d.csv")).unwrap();
        send(&child, signal);
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.signal(), folder.read("out")), (Some(signal), b"old".into()));
        assert_eq!(files(&folder), ["d.csv", "m", "out", "penguins.csv"]);
    }
}

#[test]
fn a_signal_while_a_model_is_converted_leaves_no_draft() {
    let folder = Folder::new();
    folder.train("penguins.csv --target species --rounds 500 --learning-rate 0.1");
    folder.write("out.json", "old");
    let mut child = start(&folder, "exec tallyboost convert m --to json -o out.json");
    wait_for(&mut child, || files(&folder).len() > 3 || folder.read("out.json") != b"old");
    send(&child, 15);
    child.wait().unwrap();
    assert_eq!(files(&folder), ["m", "out.json", "penguins.csv"]);
}

#[test]
fn standard_input_and_output_count_as_files() {
    let folder = Folder::new();
    folder.train("penguins.csv --target species --rounds 1");
    folder.write("in", folder.read("penguins.csv"));
    for line in [
        "train - --target species -o in < in",
        "train penguins.csv --valid - --target species -o in < in",
        "predict m - -o in < in",
        "explain m - --html in < in",
        "predict m in >> in",
    ] {
        let done = folder.shell(&format!("tallyboost {line}"));
        assert_has(&String::from_utf8_lossy(&done.stderr), "is an input");
        assert!(folder.read("in") == folder.read("penguins.csv"), "{line}");
    }
}
