//! Killed processes, full disks and closed pipes lose nothing, and cause no panic.

use std::time::Duration;

use crate::*;

fn with_model() -> Folder {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 9000, smooth_row));
    folder.train("d.csv --target y --rounds 20 --learning-rate 0.1");
    folder
}

/// Commands that write to standard output.
const PRINTING: [&str; 9] = [
    "train d.csv --target y --rounds 2 -o saved",
    "cv d.csv --target y --rounds 2",
    "predict m d.csv",
    "eval m d.csv",
    "explain m d.csv --rounds 1",
    "inspect m",
    "inspect m --json",
    "hw rank mb1ic8ih8oc8kh3 --no-model",
    "hw pool mb32ic64ih112kh3sh2ph1",
];

#[test]
fn a_kill_at_any_moment_leaves_a_whole_file() {
    let folder = with_model();
    // A large model that is saved after each short round spends most of its time being saved.
    folder.write("few.csv", csv("a,b,y", 200, smooth_row));
    folder.train("few.csv --target y --rounds 300 --learning-rate 0.1");
    for line in [
        "train few.csv --continue-from m --rounds 1000000 --checkpoint-every 1 -o long",
        "convert m --to json -o long.checkpoint",
    ] {
        for pause in 0..12 {
            folder.write("long.checkpoint", folder.read("m"));
            let mut child = folder.command(line).arg("--quiet").spawn().unwrap();
            let is_saving = || fs::read_dir(folder.path("")).unwrap().flatten().find(is_draft);
            while child.try_wait().unwrap().is_none() && is_saving().is_none() {}
            std::thread::sleep(Duration::from_micros(100 * pause * pause));
            child.kill().unwrap();
            child.wait().unwrap();
            assert!(
                tallyboost::load(folder.path("long.checkpoint")).unwrap().model.rounds() >= 300
            );
            while let Some(draft) = is_saving() {
                fs::remove_file(draft.path()).unwrap();
            }
        }
    }
}

fn is_draft(entry: &fs::DirEntry) -> bool {
    entry.file_name().to_string_lossy().starts_with(".tallyboost-")
}

/// A cap on the size of files makes writes fail as a full disk does.
#[test]
fn a_full_disk_is_an_error_that_keeps_the_old_file() {
    let folder = with_model();
    let fails = |line: &str, phrase: &str| {
        let done = folder.shell(&format!("trap '' XFSZ; ulimit -f 8; tallyboost {line}"));
        assert_eq!(done.status.code(), Some(1), "{line}: {done:?}");
        assert_has(&String::from_utf8_lossy(&done.stderr), phrase);
    };
    fails("train d.csv --target y -o m --memory-limit 1GB", "cannot keep temporary data in");
    for (line, file) in [
        ("train d.csv --target y --rounds 9 --checkpoint-every 5 -o", "out.tally"),
        ("train d.csv --target y --rounds 9 -o", "out.json"),
        ("convert m --to lightgbm -o", "out.txt"),
        ("predict m d.csv -o", "out.csv"),
        ("predict m d.csv -o", "out.csv.gz"),
        ("predict m d.csv -o", "out.parquet"),
        ("explain m d.csv --rounds 1 --html", "out.html"),
        ("hw rank mb32ic64ih56oc64kh3ph1 --no-model --top 0 --csv", "times.csv"),
    ] {
        folder.write(file, "old");
        let files = || fs::read_dir(folder.path("")).unwrap().count();
        let before = files();
        fails(&format!("{line} {file}"), file);
        assert_eq!((folder.read(file), files()), (b"old".into(), before), "{line}");
    }
    for line in PRINTING {
        let done = folder.shell(&format!("tallyboost {line} >/dev/full"));
        assert_eq!(done.status.code(), Some(1), "{line}: {done:?}");
        assert_has(&String::from_utf8_lossy(&done.stderr), "No space left");
    }
}

#[test]
fn closed_pipes_end_no_work() {
    let folder = with_model();
    for line in PRINTING.into_iter().chain(["--help"]) {
        let closed = || std::io::pipe().unwrap().1;
        let status = folder.command(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert!(status.success(), "{line}: {status}");
    }
    assert_eq!(tallyboost::load(folder.path("saved")).unwrap().model.rounds(), 2);
}

#[test]
fn a_panic_in_the_parquet_decoder_is_only_an_error() {
    let folder = Folder::new();
    folder.parquet("d.parquet", &[tables::Output::numbers("y", [1.0, 2.0, 1.0])]);
    let whole = folder.read("d.parquet");
    let caught = (0..whole.len()).any(|at| {
        let mut file = whole.clone();
        file[at] ^= 1;
        folder.write("d.parquet", file);
        let done = folder.command("train d.parquet --target y --rounds 1 -o m").output().unwrap();
        let message = String::from_utf8_lossy(&done.stderr);
        assert!(!message.contains("panicked"), "byte {at}: {message}");
        message.contains("as Parquet: the file is damaged")
    });
    assert!(caught, "no change made the decoder panic");
}
