//! The C library: its header, its errors, and a C program that gives Rust's bits.

#![allow(unsafe_code)]

mod calls;
#[cfg(target_os = "linux")]
mod program;

use std::fs;
use std::path::{Path, PathBuf};

fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The models that releases have saved, with the predictions that Rust gives.
fn saved(name: &str) -> PathBuf {
    here("../tallyboost/tests/saved").join(name)
}

fn numbers(text: &str) -> Vec<Vec<f64>> {
    let number = |cell: &str| cell.trim_matches(['[', ']', ' ']).parse::<f64>().unwrap();
    text.lines().map(|line| line.split(',').map(number).collect()).collect()
}

/// Renew it by running this with `TALLYBOOST_UPDATE=1`.
#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(here("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(here("src/lib.rs"));
    builder.generate().unwrap().write(&mut header);
    if std::env::var_os("TALLYBOOST_UPDATE").is_some() {
        fs::write(here("include/tally.h"), &header).unwrap();
    }
    assert!(fs::read(here("include/tally.h")).unwrap() == header);
}
