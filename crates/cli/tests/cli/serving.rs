//! JSON Lines in and out, and shell completions.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::*;

fn line(i: usize) -> String {
    let town = ["\"Oslo\"", "\"Lima\"", "null"][i % 3];
    format!("{{\"id\":{i},\"size\":{},\"town\":{town},\"y\":{}}}\n", i % 7, i % 7 + 9 * (i % 3))
}

fn trained() -> (Folder, Vec<f64>) {
    let folder = Folder::new();
    let row =
        |i: usize| format!("{i},{},{},{}", i % 7, ["Oslo", "Lima", ""][i % 3], i % 7 + 9 * (i % 3));
    folder.write("d.csv", csv("id,size,town,y", 60, row));
    folder.write("d.jsonl", (0..60).map(line).collect::<String>());
    let flags = "--target y --drop id --preset plain --rounds 5";
    assert!(folder.train(&format!("d.jsonl {flags}")) == folder.train(&format!("d.csv {flags}")));
    let expected = folder.predict("d.csv");
    (folder, expected)
}

#[test]
fn json_lines_give_what_csv_does() {
    let (folder, expected) = trained();
    folder.ok("predict m d.csv --keep id -o out.jsonl");
    let written = String::from_utf8(folder.read("out.jsonl")).unwrap();
    for text in [folder.ok("predict m d.jsonl --keep id"), written] {
        let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert!(rows.map(|row| row["prediction"].as_f64().unwrap()).eq(expected.iter().copied()));
    }
}

#[test]
fn each_line_from_a_pipe_is_answered_before_the_next_is_written() {
    let (folder, expected) = trained();
    let mut command = folder.command("predict m - --keep id");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut requests = server.stdin.take().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    for (i, expected) in expected.into_iter().enumerate().skip(2).take(5) {
        requests.write_all(line(i).as_bytes()).unwrap();
        let answer: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        assert_eq!(answer, serde_json::json!({"id": i, "prediction": expected}));
    }
    drop(requests);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_bad_line_is_named() {
    let (folder, _) = trained();
    for (bad, phrase) in [
        ("{\"size\": 1, \"town\": ", "line 2"),
        ("{\"size\": NaN, \"town\": null}", "write null"),
        ("{\"size\": [1], \"town\": null}", "flat object"),
        ("{\"size\": 1, \"size\": 2}", "twice"),
        ("{\"size\": \"tall\", \"town\": null}", "tall"),
    ] {
        folder.write("bad.jsonl", line(0) + bad);
        folder.fails("predict m bad.jsonl", phrase);
    }
    folder.write("short.jsonl", line(0) + "{\"size\": 1}");
    assert_has(&folder.both("predict m short.jsonl").1, "town");
}

#[test]
fn completions_know_the_commands_and_parameters() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Folder::new().ok(&format!("completions {shell}"));
        assert!(script.contains("predict") && script.contains("learning-rate"), "{shell}");
    }
}
