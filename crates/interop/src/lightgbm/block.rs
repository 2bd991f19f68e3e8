//! The syntax of a LightGBM file.

use std::collections::HashMap;
use std::str::FromStr;

use crate::import::{ImportProblem, ensure, parse};

/// A file cut into its parts.
pub(super) struct TextModel<'a> {
    pub header: TextBlock<'a>,
    pub trees: Vec<TextBlock<'a>>,
    /// The lines after the trees that are not empty.
    pub trailer: Vec<&'a str>,
}

impl<'a> TextModel<'a> {
    pub fn new(text: &'a str) -> Result<Self, ImportProblem> {
        let mut lines = text.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
        let (mut header, mut trees) = (TextBlock::default(), Vec::new());
        while let Some(line) = lines.next() {
            match line.split_once('=').unwrap_or((line, "")) {
                ("end of trees", _) => return Ok(Self { header, trees, trailer: lines.collect() }),
                ("Tree", number) => {
                    let expected = trees.len();
                    let is_next = parse::<usize>("Tree", number)? == expected;
                    ensure(is_next, format_args!("tree {expected} is absent"))?;
                    trees.push(TextBlock::default());
                }
                (key, value) => {
                    let is_new = trees.last_mut().unwrap_or(&mut header).0.insert(key, value);
                    ensure(is_new.is_none(), format_args!("{key:?} is repeated"))?;
                }
            }
        }
        Err(ImportProblem::invalid("it has no line \"end of trees\""))
    }

    /// A value from the block of training parameters.
    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        let start = format!("[{name}: ");
        self.trailer.iter().find_map(|line| line.strip_prefix(&start)?.strip_suffix(']'))
    }
}

/// The `key=value` lines of the header or a tree.
#[derive(Default)]
pub(super) struct TextBlock<'a>(HashMap<&'a str, &'a str>);

impl<'a> TextBlock<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).copied()
    }

    pub fn one<T: FromStr>(&self, key: &str) -> Result<T, ImportProblem> {
        parse(key, self.get(key).ok_or_else(|| ImportProblem::Invalid(format!("{key} is absent")))?)
    }

    /// A list of any length. An absent one is empty.
    pub fn all<T: FromStr>(&self, key: &str) -> Result<Vec<T>, ImportProblem> {
        self.words(key).map(|item| parse(key, item)).collect()
    }

    pub fn words(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get(key).unwrap_or_default().split(' ').filter(|word| !word.is_empty())
    }

    pub fn list<T: FromStr>(&self, key: &str, expected: usize) -> Result<Vec<T>, ImportProblem> {
        let list = self.all(key)?;
        let found = list.len();
        ensure(found == expected, format_args!("{key} has {found} values, not {expected}"))?;
        Ok(list)
    }
}
