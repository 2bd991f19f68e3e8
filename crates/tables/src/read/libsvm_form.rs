//! What the first lines of a libsvm file show about all of them.

use messages::{Message, Opt, message};

use super::Head;
use crate::error::quote;
use crate::origin::FileInfo;
use crate::parse::number::is_digits;
use crate::{Error, LibsvmLabels, Result};

/// Whether the first line that is more than a label or a comment has the form of libsvm.
pub(super) fn starts(head: &[u8]) -> bool {
    let is_number = |token: &str| token.parse::<f64>().is_ok();
    let is_entry = |token: &str| {
        token
            .split_once(':')
            .is_some_and(|(key, value)| key == "qid" || (is_number(key) && is_number(value)))
    };
    let head = String::from_utf8_lossy(head);
    let mut tokens = head.lines().map(content).flat_map(str::split_whitespace);
    tokens.find(|token| !is_number(token)).is_some_and(is_entry)
}

fn content(line: &str) -> &str {
    line.split('#').next().unwrap_or_default()
}

#[derive(Clone, Copy)]
pub(super) struct LibsvmForm {
    /// `None` for plain labels.
    pub labels: Option<LibsvmLabels>,
    pub has_qid: bool,
    /// The first index, if a comment gives it, as scikit-learn's does.
    pub base: Option<u32>,
}

impl LibsvmForm {
    pub fn of(source: &FileInfo, head: &Head) -> Result<Self> {
        let text = String::from_utf8_lossy(head.whole_lines());
        let says = |base| text.lines().any(|it| it == format!("# Column indices are {base}-based"));
        let base =
            ["zero", "one"].into_iter().zip(0..).find_map(|(word, i)| says(word).then_some(i));
        let has_qid = text.lines().any(|line| content(line).contains("qid:"));
        let lines = || text.lines().map(content).zip(1..);
        let shown = |wanted| lines().any(|(line, _)| shows(line) == Some(wanted));
        let labels = source.options.libsvm_labels.or_else(|| {
            let (weighted, absent) = (shown(LibsvmLabels::Weighted), shown(LibsvmLabels::Absent));
            let which = if weighted { LibsvmLabels::Weighted } else { LibsvmLabels::Absent };
            (weighted != absent).then_some(which)
        });
        match lines().find_map(|(line, number)| Some((first_pair(line)?, number))) {
            Some((token, number)) if labels.is_none() => {
                Err(Error::line(&source.name, number, Self::unclear(token)))
            }
            _ => Ok(Self { labels, has_qid, base }),
        }
    }

    /// Of something for the label, the weight and the query, those that the file has.
    pub fn present<T>(self, all: [T; 3]) -> Vec<T> {
        let has = [true, self.labels == Some(LibsvmLabels::Weighted), self.has_qid];
        all.into_iter().zip(has).filter_map(|(item, has)| has.then_some(item)).collect()
    }

    pub fn unclear(token: &str) -> Message {
        message!(
            "the line starts with {}, which may be a label with its weight or a feature; \
             pass {} or {}",
            quote(token),
            Opt::LibsvmLabels.with("weighted"),
            Opt::LibsvmLabels.with("absent")
        )
    }
}

/// The first field of a line, if it has a colon and is no query.
fn first_pair(line: &str) -> Option<&str> {
    line.split_ascii_whitespace().next().filter(|it| it.contains(':') && !it.starts_with("qid:"))
}

/// What the first field of a line is, if it has a colon and only one reading is valid.
fn shows(line: &str) -> Option<LibsvmLabels> {
    let (key, value) = first_pair(line)?.split_once(':')?;
    let mut later = line.split_ascii_whitespace().skip(1).filter_map(|it| it.split_once(':'));
    if !is_digits(key) || later.any(|(other, _)| other == key || other == "qid") {
        Some(LibsvmLabels::Weighted)
    } else {
        value.starts_with('-').then_some(LibsvmLabels::Absent)
    }
}
