//! What only a front end may do.

use std::fs;
use std::path::{Path, PathBuf};

/// The files that read and write the flags of oneDNN's benchdnn.
const BENCHDNN: [&str; 2] = ["hwmodel/src/conv/benchdnn.rs", "hwmodel/src/conv/timing.rs"];

/// Each line of code in `crates/*/src`, with its file's path from `crates`.
fn code_lines() -> Vec<(PathBuf, String)> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates");
    let within = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut pending: Vec<_> = within(&crates).map(|folder| folder.join("src")).collect();
    let mut lines = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(within(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let (text, name) = (fs::read_to_string(&path).unwrap(), path.strip_prefix(&crates));
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            lines.extend(code.map(|line| (name.clone().unwrap().into(), line.into())));
        }
    }
    lines
}

fn names_a_flag(line: &str) -> bool {
    line.match_indices("--").any(|(at, _)| {
        line[..at].ends_with([' ', '"', '(', '`'])
            && line[at + 2..].starts_with(|c: char| c.is_ascii_lowercase() || c == '{')
    })
}

#[test]
fn only_the_command_spells_a_flag() {
    let (command, below): (Vec<_>, Vec<_>) = (code_lines().into_iter())
        .filter(|(file, line)| names_a_flag(line) && !BENCHDNN.iter().any(|it| file.ends_with(it)))
        .partition(|(file, _)| file.starts_with("cli"));
    assert!(!command.is_empty());
    assert!(below.is_empty(), "name these with a messages::Opt: {below:#?}");
}

#[test]
fn only_a_program_sets_the_panic_hook() {
    let setters = code_lines().into_iter().filter(|(_, line)| line.contains("set_hook"));
    let mut files: Vec<_> = setters.map(|(file, _)| file).collect();
    files.sort();
    assert_eq!(files, ["cli/src/main.rs", "python/src/lib.rs"].map(PathBuf::from));
}
