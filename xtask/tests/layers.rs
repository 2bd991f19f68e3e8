//! Dependencies point only downwards: between the crates, and between the modules of the two large ones.

#[path = "layers/source.rs"]
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

/// Each crate in `crates/`, and the crates of this workspace that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("hwmodel", ""),
    ("exact", ""),
    ("atomic-file", ""),
    ("messages", ""),
    ("metrics", "exact"),
    ("ghist", "exact"),
    ("hist-kernels", "exact ghist"),
    ("tree", "exact ghist hist-kernels"),
    ("gbm", "atomic-file exact metrics ghist hist-kernels tree"),
    ("gpu", "exact ghist hist-kernels tree gbm"),
    ("tables", "atomic-file exact messages ghist"),
    ("interop", "exact ghist gbm"),
    ("report", "exact ghist gbm"),
    ("capi", "messages ghist gbm tables"),
    ("costmodel", "exact ghist gbm interop hwmodel"),
    ("tallyboost", "exact messages ghist hist-kernels tree gbm gpu tables interop report"),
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
    ("wgpu", "gpu"),
];

/// The top-level modules of a crate. Each may use only those before it.
const MODULES: &[(&str, &str)] = &[
    ("gbm", "model file score explain objective params data stats backend train"),
    ("tallyboost", "error warning runtime recipe input apply prepare source shards auto job"),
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

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates")
}

fn sources(name: &str) -> BTreeMap<PathBuf, String> {
    source::files(&crates().join(name).join("src"))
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
    let uses: Vec<(&str, &Dependency)> = metadata
        .packages
        .iter()
        .filter(|package| Path::new(&package.manifest_path).starts_with(crates()))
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

/// The uses among a crate's `files` that go against the `order` of its modules. A name that the root
/// re-exports counts as the module that it comes from.
fn upward_uses(files: &BTreeMap<PathBuf, String>, order: &str) -> Vec<String> {
    let imports = source::root_imports(&files[Path::new("lib.rs")]);
    let rank = |module: &str| order.split(' ').position(|listed| listed == module);
    let mut found = Vec::new();
    for (file, text) in files.iter().filter(|(file, _)| *file != Path::new("lib.rs")) {
        let path = file.with_extension("");
        let modules =
            Vec::from_iter(path.iter().filter_map(|it| it.to_str()).filter(|it| *it != "mod"));
        let own =
            rank(modules[0]).unwrap_or_else(|| panic!("give {} its place in MODULES", modules[0]));
        for name in source::names_from_root(text, modules.len()) {
            let is_allowed = match (rank(&name), imports.get(&name)) {
                (Some(used), _) => used <= own,
                // What comes from no module comes from another crate.
                (None, Some(origin)) => rank(origin).is_none_or(|used| used <= own),
                // A glob, or an item of the root itself, could hide anything.
                (None, None) => false,
            };
            found.extend((!is_allowed).then(|| format!("{} uses {name}", file.display())));
        }
    }
    found
}

#[test]
fn modules_use_only_those_before_them() {
    for (name, order) in MODULES {
        let found = upward_uses(&sources(name), order);
        assert!(found.is_empty(), "in {name}: {found:#?}");
    }
}

#[test]
fn no_spelling_hides_an_upward_use() {
    let root =
        "pub use high::{deep::Job, Other as Renamed}; pub use low::Error; pub use gbm::Model;";
    let faults = |text: &str| {
        let files = [("lib.rs", root), ("low/file.rs", text)];
        upward_uses(&files.map(|(file, text)| (file.into(), text.into())).into(), "low high").len()
    };
    for allowed in [
        "use crate::{Error, Model, low::other}; use super::Job;",
        "/// [`Job`](crate::Job)\npub(crate) fn f() {}",
        "mod tests { use super::super::*; }",
    ] {
        assert_eq!(faults(allowed), 0, "{allowed}");
    }
    for upward in [
        "use crate::high::deep;",
        "use crate::{Error, Job};",
        "use crate::{low::{a, b}, Renamed as Mine};",
        "use crate::*;",
        "use crate as root;",
        "use super::super::Job;",
        "use super::{super::high};",
        "fn f() { println!(\"{}\", crate::Job::NAME) }",
    ] {
        assert_eq!(faults(upward), 1, "{upward}");
    }
}
