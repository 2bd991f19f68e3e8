//! `examples/score.c`, linked both ways, under the address, leak and undefined-behaviour sanitizers.

use std::process::{Command, Output};

use tally::TallyStatus;

use crate::*;

fn compile(folder: &Path, library: &str) -> PathBuf {
    // Cargo has put the libraries beside this test.
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    let program = folder.join("score");
    let done = Command::new("cc")
        .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"])
        .args(["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-I"])
        .args([here("include"), here("examples/score.c"), libraries.join(library)])
        .args(["-lm", "-lpthread", "-ldl", "-Wl,--gc-sections", "-o"])
        .arg(&program)
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    program
}

fn run(program: &Path, model: &Path, rows: &str) -> Output {
    let rows = fs::File::open(saved(rows)).unwrap();
    let mut command = Command::new(program);
    // Apart from every status, so that a report is never taken for one.
    command.env("ASAN_OPTIONS", "exitcode=99").arg(model).stdin(rows).output().unwrap()
}

fn gives_rusts_bits(library: &str) {
    let folder = tempfile::tempdir().unwrap();
    let program = compile(folder.path(), library);
    let files = fs::read_dir(saved("")).unwrap().map(|entry| entry.unwrap().path());
    let models = Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "tally")));
    assert!(models.len() > 25);
    for model in models {
        let rows = if model.ends_with("text.tally") { "sentences.csv" } else { "rows.csv" };
        let done = run(&program, &model, rows);
        assert!(done.status.success(), "{model:?}: {}", String::from_utf8_lossy(&done.stderr));
        let found = numbers(std::str::from_utf8(&done.stdout).unwrap());
        let mut expected = numbers(&fs::read_to_string(model.with_extension("txt")).unwrap());
        // Intervals and probabilities of survival come after the predictions.
        expected.iter_mut().for_each(|row| row.truncate(found[0].len()));
        assert_eq!(found, expected, "{model:?}");
    }
    for (model, status) in [
        ("absent.tally", TallyStatus::BadFile),
        ("rows.csv", TallyStatus::BadModel),
        ("text.tally", TallyStatus::BadInput),
    ] {
        assert_eq!(run(&program, &saved(model), "rows.csv").status.code(), Some(status as i32));
    }
}

#[test]
fn the_static_library_gives_rusts_bits() {
    gives_rusts_bits("libtally.a");
}

#[test]
fn the_shared_library_gives_rusts_bits() {
    gives_rusts_bits("libtally.so");
}
