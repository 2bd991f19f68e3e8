//! Errors and warnings name options as flags.

use crate::*;

#[test]
fn advice_can_be_pasted_and_a_users_names_stay_as_they_are() {
    let folder = Folder::new();
    let row = |i: usize| format!("{},{i}", if i == 7 { "12 abc".into() } else { i.to_string() });
    for (name, flag) in [("--target", "--categorical=--target"), ("{x}", "--categorical '{x}'")] {
        folder.write("d.csv", csv(&format!("{name},y"), 40, row));
        let line = "train d.csv --target y --objective squared --rounds 1 -o m";
        for phrase in [&format!("column \"{name}\""), "--missing '12 abc'", flag] {
            folder.fails(line, phrase);
        }
        #[cfg(unix)]
        assert!(folder.shell(&format!("tallyboost {line} {flag}")).status.success());
    }
}

#[test]
fn an_option_is_a_flag_in_warnings_and_under_context() {
    let folder = Folder::new();
    folder.write("d.csv", format!("Report\n{}", csv("a,b,y", 20, smooth_row)));
    let (_, notes) = folder.both("train d.csv --target y --rounds 1 -o m");
    assert_has(&notes, "; --header-line chooses another");
    assert_has(&notes, "; --objective chooses another");
    folder.write("c.toml", "time_limit = -1");
    folder.fails("train d.csv --target y --config c.toml -o m", "c.toml: --time-limit must");
}

#[test]
fn only_a_command_with_parameters_suggests_one() {
    let folder = Folder::new();
    folder.fails("--quiet cv penguins.csv --cat-l2 5", "cat_smooth");
    let refusal = folder.command("predict m d.csv --cat-l2 5").output().unwrap();
    assert!(!String::from_utf8_lossy(&refusal.stderr).contains("cat_smooth"));
}
