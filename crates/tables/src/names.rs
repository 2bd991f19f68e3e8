//! Matches the names that a user or a schema gives with those in a file.

use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use messages::{Opt, message};
use unicode_normalization::UnicodeNormalization;

use crate::error::{list, quote};
use crate::origin::FileInfo;
use crate::{Columns, Error, Format, Result, limits};

/// For each wanted name, the positions in `header` that it could mean: those spelled exactly so,
/// or else those that differ in case and padding, or else those whose spaces it has as underscores,
/// as LightGBM's models do. A name that is in `claimed` stands only for itself.
pub(crate) fn candidates(
    header: &[&str],
    wanted: &[&str],
    claimed: &[&str],
) -> Vec<Rc<Vec<usize>>> {
    let claimed: AHashSet<_> = wanted.iter().chain(claimed).collect();
    // The lists are shared, or a header that repeats one name would take quadratic memory.
    let mut exact = AHashMap::<_, Rc<Vec<_>>>::new();
    let mut loose = AHashMap::<_, Rc<Vec<_>>>::new();
    let mut spaced = AHashMap::<_, Rc<Vec<_>>>::new();
    for (position, name) in header.iter().enumerate() {
        Rc::make_mut(exact.entry(*name).or_default()).push(position);
        if !claimed.contains(name) {
            Rc::make_mut(loose.entry(fold(name)).or_default()).push(position);
            if name.contains(' ') {
                Rc::make_mut(spaced.entry(name.replace(' ', "_")).or_default()).push(position);
            }
        }
    }
    let find = |name: &str| {
        exact.get(name).or_else(|| loose.get(&fold(name))).or(spaced.get(name)).cloned()
    };
    wanted.iter().map(|name| find(name).unwrap_or_default()).collect()
}

fn fold(name: &str) -> String {
    name.trim().nfc().flat_map(char::to_lowercase).collect()
}

pub(crate) fn strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

/// The positions of the columns to read.
pub(crate) fn choose(source: &FileInfo) -> Result<Vec<usize>> {
    let header = strs(&source.header);
    if header.len() > limits::COLUMNS {
        let message = format!("there are more columns than the limit of {}", limits::COLUMNS);
        return Err(Error::file(&source.name, message));
    }
    let (names, only) = match &source.options.columns {
        Columns::All => (Vec::new(), false),
        Columns::Only(names) => (strs(names), true),
        Columns::Except(names) => (strs(names), false),
    };
    let mut chosen = vec![!only; header.len()];
    for (name, found) in names.iter().zip(candidates(&header, &names, &[])) {
        if !only && found.is_empty() {
            return Err(absent(source, &[name]));
        }
        if !only && found.iter().any(|&i| header[i] != header[found[0]]) {
            return Err(ambiguous(source, name, found.iter().map(|&i| header[i]).collect()));
        }
        found.iter().for_each(|&position| chosen[position] = only);
    }
    Ok((0..header.len()).filter(|&i| chosen[i]).collect())
}

pub(crate) fn absent(source: &FileInfo, names: &[&str]) -> Error {
    let letters = |name: &str| fold(name).replace(|c: char| !c.is_alphanumeric(), "");
    let first = letters(names[0]);
    let advice = match source.header.iter().find(|name| letters(name) == first) {
        _ if source.format == Some(Format::Libsvm) => {
            "a libsvm file has only \"label\", and \"weight\" and \"qid\" if its lines give them; its \
             features cannot be chosen by name"
                .into()
        }
        Some(near) if near == names[0] => "it was dropped or not read".into(),
        Some(near) => message!("is {} meant? Rename one to match", quote(near)),
        None if source.format == Some(Format::Csv) => message!(
            "the header has {} (if that is misread, pass {} or {})",
            list(&source.header), Opt::Delimiter, Opt::HeaderLine
        ),
        None => message!("the columns are {}", list(&source.header)),
    };
    Error::file(&source.name, message!("there is no column {}; {}", list(names), advice))
}

pub(crate) fn ambiguous(source: &FileInfo, name: &str, found: Vec<&str>) -> Error {
    let message = if found.iter().all(|&other| other == name) {
        format!("{} columns are called {}; rename all but one", found.len(), quote(name))
    } else {
        format!("{} could mean any of the columns {}; spell it exactly", quote(name), list(&found))
    };
    Error::file(&source.name, message)
}
