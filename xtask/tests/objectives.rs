//! Only `gbm`'s `objective` folder may ask which objective it has. All other code asks a description.

use std::fs;
use std::path::{Path, PathBuf};

const HOME: &str = "gbm/src/objective";

/// Whether a line of Rust or Python matches on, or compares with, one of these spellings.
fn decides_on(line: &str, spellings: &[String]) -> bool {
    spellings.iter().any(|spelling| {
        line.split_once(spelling.as_str()).is_some_and(|(before, after)| {
            let before = before.trim_end_matches("gbm::").trim_end_matches("Some(").trim_end();
            let after = after.trim_start_matches(')').trim_start();
            before.contains("matches!(")
                || ["==", "!=", " in ("].iter().any(|test| before.ends_with(test))
                || ["=>", "| ", "==", "!=", "if "].iter().any(|test| after.starts_with(test))
        })
    })
}

/// Each objective as a variant and as a name in quotes, from lines such as `Huber = "huber", …;`.
fn spellings(crates: &Path) -> Vec<String> {
    let source = fs::read_to_string(crates.join(HOME).join("mod.rs")).unwrap();
    let (_, list) = source.split_once("\nobjectives! {").unwrap();
    let entries = list.lines().take_while(|&line| line != "}");
    let entries = entries.filter_map(|line| line.trim().split_once(',')?.0.split_once(" = "));
    entries.flat_map(|(variant, name)| [format!("Objective::{variant}"), name.into()]).collect()
}

fn sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("tests") && !path.ends_with(HOME) {
            sources(&path, found);
        } else if path.extension().is_some_and(|it| it == "rs" || it == "py") {
            found.push(path);
        }
    }
}

#[test]
fn no_other_code_decides_on_an_objective() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let (spellings, mut files) = (spellings(&crates), Vec::new());
    for line in [
        "if params.objective == Objective::Softmax {",
        "Objective::Poisson => 0.5,",
        r#"if model.objective in ("softmax", "multi:softmax"):"#,
    ] {
        assert!(decides_on(line, &spellings), "{line}");
    }
    assert!(!decides_on("params.objective = Objective::Squared;", &spellings));

    sources(&crates, &mut files);
    for file in files {
        for line in fs::read_to_string(&file).unwrap().lines() {
            assert!(!decides_on(line, &spellings), "{}: {line}", file.display());
        }
    }
}
