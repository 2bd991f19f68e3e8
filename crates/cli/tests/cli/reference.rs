//! The reference pages say what the program does.

use tallyboost::{Params, Preset};

use crate::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/parameters.md");
/// The rest of the page is generated.
const MARK: &str =
    "<!-- Generated from here on: TALLYBOOST_UPDATE=1 cargo test -p tallyboost-cli reference -->\n";

fn generated() -> String {
    let mut text = String::from(
        "\n| Parameter | Default | Meaning | Values | Elsewhere |\n|---|---|---|---|---|\n",
    );
    for entry in Params::TABLE {
        let default = if entry.name == "objective" {
            "from the target".into()
        } else {
            format!("`{}`", entry.default_text())
        };
        let aliases: Vec<_> = entry.aliases().map(|alias| format!("`{alias}`")).collect();
        text += &format!(
            "| `{}` | {default} | {} | {} | {} |\n",
            entry.name,
            entry.help,
            entry.kind,
            aliases.join(", ")
        );
    }
    text += "\n## Presets\n\nA preset fills in what you leave unset. The default is `auto`.\n\n| Preset | Differences from the defaults above |\n|---|---|\n";
    for name in Preset::NAMES {
        let (pairs, plain) =
            (name.parse::<Preset>().unwrap().params().pairs(), Params::default().pairs());
        let changes = pairs.iter().filter(|pair| !plain.contains(pair));
        let changes: Vec<_> = changes.map(|(name, value)| format!("`{name}` {value}")).collect();
        let changes = match (changes.is_empty(), *name) {
            (_, "auto") => format!("{}, and [what a search finds](auto.md)", changes.join(", ")),
            (_, "best") => "those of `auto`, and [a mean of several runs](best.md)".into(),
            (true, _) => "none".into(),
            (false, _) => changes.join(", "),
        };
        text += &format!("| `{name}` | {changes} |\n");
    }
    text
}

#[test]
fn the_parameter_page_is_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let current = format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, generated());
    match std::env::var_os("TALLYBOOST_UPDATE") {
        Some(_) => fs::write(PAGE, current).unwrap(),
        None => assert!(page == current, "docs/parameters.md is out of date. {MARK}"),
    }
}

#[test]
fn every_flag_is_documented() {
    let pages = [include_str!("../../../../docs/cli.md"), include_str!("../../../../docs/data.md")]
        .concat();
    for command in ["train", "cv", "predict", "eval", "explain", "inspect", "convert"] {
        let help = Folder::new().ok(&format!("{command} --help"));
        let words = help.split(|c: char| !c.is_alphanumeric() && c != '-');
        let flags: Vec<_> = words.filter(|word| word.starts_with("--")).collect();
        assert!(flags.contains(&"--threads"));
        for flag in flags {
            let is_parameter =
                Params::TABLE.iter().any(|entry| entry.name == flag[2..].replace('-', "_"));
            assert!(is_parameter || pages.contains(flag), "{command} {flag} is not in the docs");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_commands_in_the_manual_run() {
    let folder = Folder::new();
    fs::create_dir(folder.path("examples")).unwrap();
    folder.write("examples/penguins.csv", folder.read("penguins.csv"));
    // This stands in for oneDNN's models, which the manual downloads.
    folder
        .write("net", crate::csv("# a network", 6, |i| format!("mb32ic64ih{}oc64kh3", 14 + 7 * i)));
    crate::hw::derive_times(&folder, "net --no-model", 1.0);
    folder.ok("hw train times.csv -o costs --rounds 5");
    let mut done = std::collections::HashSet::new();
    let pages = "../README cli auto scaling-out explanations model-card migrating onednn-tuning";
    for page in pages.split(' ') {
        let text = fs::read_to_string(PAGE.replace("parameters", page)).unwrap();
        let text = text.replace("cargo run --release --", "tallyboost");
        let lines = text.lines().map(str::trim).filter(|line| line.starts_with("tallyboost "));
        // The others are patterns, or need files of the reader's own.
        let is_example =
            |line: &&str| ["penguins.", "year.", " mb32"].iter().any(|it| line.contains(it));
        let examples: Vec<_> = lines.filter(is_example).collect();
        assert!(!examples.is_empty(), "{page}");
        for line in examples.into_iter().filter(|line| done.insert(line.to_string())) {
            let outcome = folder.shell(&format!("TALLYBOOST_HW_MODELS=costs {line}"));
            assert!(
                outcome.status.success(),
                "{line}: {}",
                String::from_utf8_lossy(&outcome.stderr)
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn the_tutorial_ends_in_a_card_and_its_answer() {
    let folder = Folder::new();
    fs::create_dir(folder.path("examples")).unwrap();
    folder.write("examples/penguins.csv", folder.read("penguins.csv"));
    let page = include_str!("../../../../docs/tutorial.md");
    let steps = page.split("```sh").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let outcome = folder.shell(&format!("set -e{}", String::from_iter(steps)));
    assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));
    let answer = page.split_once("starts with `").unwrap().1.split_once('`').unwrap().0;
    assert!(String::from_utf8(outcome.stdout).unwrap().lines().last().unwrap().starts_with(answer));
    assert_has(&String::from_utf8(folder.read("card.html")).unwrap(), "Torgersen");
}
