//! The real binary, on files.

mod auto;
mod columns;
mod distributions;
mod explain;
#[cfg(target_os = "linux")]
mod faults;
mod flags;
mod folders;
mod formats;
mod hw;
mod judging;
mod labels;
#[cfg(target_os = "linux")]
mod limits;
mod memory;
mod messages;
mod output;
#[cfg(target_os = "linux")]
mod peaks;
mod reference;
mod reproducible;
mod serving;
mod shifts;
#[cfg(unix)]
mod signals;
mod sparse;
mod survival;
mod text;
#[cfg(target_os = "linux")]
mod threads;
mod validation;
mod values;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use approx::{abs_diff_eq, assert_abs_diff_eq, assert_relative_eq};
use serde_json::Value;
use tallyboost::{Writer, tables};

/// Squared error, one tree, a rate of 1, and nothing that holds a split back.
const PLAIN_FIT: &str = "--objective squared --rounds 1 --learning-rate 1 --reg-lambda 0 \
                         --min-child-weight 0 --max-depth -1 --cat-smooth 0";

/// A temporary folder that holds `penguins.csv`, and in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("penguins.csv", include_str!("../../../../examples/penguins.csv"));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn parquet(&self, name: &str, columns: &[tables::Output]) {
        let mut writer = Writer::create(self.path(name)).unwrap();
        writer.write(columns).unwrap();
        writer.finish().unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tallyboost"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs a line of the shell, which finds the command as `tallyboost`.
    fn shell(&self, line: &str) -> Output {
        let binary = PathBuf::from(env!("CARGO_BIN_EXE_tallyboost"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("PATH=\"$0:$PATH\"; {line}")]).arg(binary.parent().unwrap());
        shell.current_dir(self.0.path()).output().unwrap()
    }

    /// Standard output and error of a command that must succeed.
    fn both(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(status.success(), "{line}: {stderr}");
        (stdout, stderr)
    }

    fn ok(&self, line: &str) -> String {
        self.both(line).0
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// The CSV of numbers that a command writes.
    fn rows(&self, line: &str) -> Vec<Vec<f64>> {
        numbers(&self.ok(line))
    }

    /// Trains into the file `m`, and returns its bytes.
    fn train(&self, flags: &str) -> Vec<u8> {
        self.ok(&format!("train {flags} -o m"));
        self.read("m")
    }

    /// The last column that the model `m` predicts.
    fn predict(&self, flags: &str) -> Vec<f64> {
        let text = self.ok(&format!("predict m {flags}"));
        text.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
    }

    #[track_caller]
    fn fails(&self, line: &str, phrase: &str) {
        let done = self.command(line).output().unwrap();
        assert!(matches!(done.status.code(), Some(1 | 2)), "{line}: {done:?}");
        assert_has(&String::from_utf8_lossy(&done.stderr), phrase);
    }
}

#[track_caller]
fn assert_has(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
}

/// The rows under a header.
fn numbers(text: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    text.lines().skip(1).map(row).collect()
}

fn csv(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n")
}

/// A number from -2 to 2 that looks random.
fn noise(row: usize, column: usize) -> f64 {
    let x = (row as u64 * 8 + column as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((x ^ (x >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f64 / f64::from(1 << 22) - 2.0
}

/// The columns `a`, `b` and `y` of smooth data.
fn smooth(row: usize) -> [f64; 3] {
    let [a, b, error] = [0, 1, 2].map(|column| noise(row, column));
    [a, b, a + (2.0 * b).sin() + 0.3 * error]
}

fn smooth_row(row: usize) -> String {
    smooth(row).map(|value| value.to_string()).join(",")
}
