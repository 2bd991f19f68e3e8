//! Files that are lines and no tables: lists of layers, logs, scripts and lookup tables.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hwmodel::conv::Case;

use crate::paths;
use crate::signals::Hold;
use crate::terminal::print;

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// UTF-8, or UTF-16 after its mark, as PowerShell saves a program's output. Any end of line becomes `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').into(),
    };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A file, or standard input for `-`.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let done = match is_standard(path) {
        true => io::stdin().read_to_end(&mut bytes),
        false => fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    done.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(decode(&bytes))
}

/// To a file, or to standard output for `-`.
pub fn write(text: &str, path: &Path) -> Result<()> {
    if is_standard(path) {
        return Ok(print(text)?);
    }
    paths::check_writable(path)?;
    let _hold = Hold::saving();
    Ok(tallyboost::gbm::replace_file(path, text.as_bytes())?)
}

/// The convolutions in an argument or in the file that it names, and every file that was read.
pub fn read_cases(argument: &Path) -> Result<(Vec<Case>, Vec<PathBuf>)> {
    let name = argument.to_string_lossy();
    let is_file = is_standard(argument) || argument.exists();
    let mut files = Vec::from_iter(is_file.then(|| argument.to_owned()));
    let text = if is_file { read(argument)? } else { name.to_string() };
    // As benchdnn does, this looks here and then beside the files that it has opened.
    let open = |included: &str| {
        let beside = files.iter().rev().map(|file| file.with_file_name(included));
        let path = [PathBuf::from(included)].into_iter().chain(beside).find(|path| path.is_file());
        let path = path.ok_or("there is no such file")?;
        files.push(path.clone());
        read(&path).map_err(|error| format!("{error:#}"))
    };
    let cases = match Case::parse_all(&text, open) {
        Err(hwmodel::Error::Line { line: 1, cause }) if !is_file => Err(*cause),
        cases => cases,
    };
    let failure =
        if is_file { name.to_string() } else { format!("{name} is no file, and no layer") };
    let cases = cases.context(failure)?;
    ensure!(!cases.is_empty(), "{name} lists no layer");
    Ok((cases, files))
}
