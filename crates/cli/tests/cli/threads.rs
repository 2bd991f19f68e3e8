//! How many threads a run has, as Linux reports them.

use std::io::Read;
use std::process::Stdio;

use crate::*;

/// The threads besides the main one, once a run has read and scored rows and waits to write them.
fn workers(folder: &Folder, cpus: &str, flags: &str) -> usize {
    let mut child = Command::new("taskset")
        .args(["-c", cpus, env!("CARGO_BIN_EXE_tallyboost"), "predict", "m", "long.csv"])
        .args(flags.split_whitespace())
        .current_dir(folder.path(""))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0]).unwrap();
    let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
    drop(output);
    assert!(child.wait().unwrap().success());
    threads - 1
}

#[test]
fn the_affinity_mask_sets_the_default() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 50, smooth_row));
    folder.write("long.csv", csv("a,b,y", 60_000, smooth_row));
    folder.train("d.csv --target y --rounds 1");
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let all = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let first = all.trim().split([',', '-']).next().unwrap();
    assert_eq!(workers(&folder, first, ""), 1);
    assert_eq!(workers(&folder, first, "--threads 3"), 3);
    assert_eq!(workers(&folder, all.trim(), "--threads 1"), 1);
}
