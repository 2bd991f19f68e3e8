//! Dependencies between the crates point only downwards.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

/// Each crate in `crates/`, and the crates of this workspace that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("hwmodel", ""),
    ("exact", ""),
    ("atomic-file", ""),
    ("messages", ""),
    ("ghist", "exact"),
    ("hist-kernels", "exact ghist"),
    ("tree", "exact ghist hist-kernels"),
    ("gbm", "atomic-file exact ghist hist-kernels tree"),
    ("tables", "atomic-file exact messages ghist"),
    ("interop", "exact ghist gbm"),
    ("costmodel", "exact ghist gbm interop hwmodel"),
    ("tallyboost", "exact messages ghist hist-kernels tree gbm tables interop"),
    (
        "cli",
        "atomic-file exact messages ghist hist-kernels tree gbm tables interop tallyboost hwmodel costmodel",
    ),
    (
        "python",
        "exact messages ghist hist-kernels tree gbm tables interop tallyboost hwmodel costmodel cli",
    ),
];

/// Families of outside crates, by the start of their names, and the only crates that may use them.
const CONFINED: &[(&str, &str)] = &[
    ("arrow", "tables tallyboost cli python"),
    ("parquet", "tables tallyboost cli python"),
    ("clap", "cli python"),
    ("indicatif", "cli python"),
    ("pyo3", "python"),
];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
    path: Option<String>,
}

fn cargo(args: &str) -> String {
    let done = Command::new(env!("CARGO")).args(args.split(' ')).output().unwrap();
    assert!(done.status.success(), "cargo {args}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}

fn short(package: &str) -> &str {
    package.strip_prefix("tallyboost-").unwrap_or(package)
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn may_use(user: &str, dependency: &Dependency) -> bool {
    let Some((_, below)) = LAYERS.iter().find(|(name, _)| *name == user) else {
        panic!("give crates/{user} its place in LAYERS");
    };
    if dependency.path.is_some() {
        return lists(below, short(&dependency.name));
    }
    let family = CONFINED.iter().find(|(start, _)| dependency.name.starts_with(start));
    family.is_none_or(|(_, users)| lists(users, user))
}

#[test]
fn crates_use_only_the_layers_below_them() {
    let metadata: Metadata =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates");
    let uses: Vec<(&str, &Dependency)> = metadata
        .packages
        .iter()
        .filter(|package| Path::new(&package.manifest_path).starts_with(&crates))
        .flat_map(|package| package.dependencies.iter().map(|used| (short(&package.name), used)))
        .filter(|(_, used)| used.kind.as_deref() != Some("dev"))
        .collect();
    assert!(uses.iter().any(|(user, used)| (*user, short(&used.name)) == ("gbm", "tree")));

    let forbidden: Vec<String> = uses
        .iter()
        .filter(|(user, used)| !may_use(user, used))
        .map(|(user, used)| format!("{user} uses {}", used.name))
        .collect();
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

#[test]
fn the_rules_refuse_upward_and_confined_dependencies() {
    let allowed = |user, name: &str| {
        let path = name.starts_with("tallyboost").then(String::new);
        may_use(user, &Dependency { name: name.to_owned(), kind: None, path })
    };
    assert!(allowed("tree", "tallyboost-ghist") && !allowed("ghist", "tallyboost-tree"));
    assert!(allowed("cli", "tallyboost") && !allowed("tables", "tallyboost"));
    assert!(allowed("tables", "arrow-array") && !allowed("gbm", "arrow-array"));
}

#[test]
fn scoring_alone_needs_no_training_code() {
    let tree = "tree -p tallyboost-gbm --edges normal,build --prefix none";
    let training = cargo(tree);
    let scoring = cargo(&format!("{tree} --no-default-features"));
    for name in ["tallyboost-tree", "tallyboost-hist-kernels", "rayon"] {
        let is_in = |tree: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        assert!(is_in(&training), "{name} is not among:\n{training}");
        assert!(!is_in(&scoring), "gbm without `train` pulls in {name}:\n{scoring}");
    }
}
