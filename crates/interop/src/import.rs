//! Recognising a foreign model, and the steps that its importers share.

use std::fmt;

use gbm::{Model, ModelError, Node, Rule, Statistics, Target, Tree};
use ghist::{Categories, Field, Kind};

use crate::note::quoted;
use crate::{Note, Topic, lightgbm, onednn, xgboost};

/// The most outputs that a file may declare. Each takes memory that no bytes of the file account for.
pub(crate) const MAX_OUTPUTS: usize = 1 << 16;

/// A format that can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportFormat {
    /// XGBoost's `.json`.
    XgboostJson,
    /// XGBoost's `.ubj`.
    XgboostUbjson,
    /// LightGBM's text.
    Lightgbm,
    /// oneDNN's model bytes, or C++ source that holds one model.
    Onednn,
}

impl fmt::Display for ImportFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::XgboostJson => "XGBoost JSON",
            Self::XgboostUbjson => "XGBoost UBJSON",
            Self::Lightgbm => "LightGBM text",
            Self::Onednn => "oneDNN",
        })
    }
}

/// The result of [`import`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// A model that gives the source's answers.
    pub model: Model,
    /// The format that the bytes were in.
    pub source: ImportFormat,
    /// What to tell the user.
    pub notes: Vec<Note>,
}

/// Why bytes cannot be imported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ImportError {
    #[error(
        "this is not a model in XGBoost's JSON or UBJSON format, LightGBM's text format or oneDNN's"
    )]
    Unrecognised,
    #[error("the {format} model is damaged or incomplete: {problem}")]
    Invalid { format: ImportFormat, problem: String },
    #[error("the {format} model cannot be imported: {problem}")]
    Unsupported { format: ImportFormat, problem: String },
}

/// Reads a model in any [`ImportFormat`] format, which the content tells.
///
/// # Errors
/// [`ImportError::Unrecognised`] if the bytes are in none of them, as Tallyboost's own files are.
/// Otherwise if the model is damaged, or uses something that cannot be reproduced.
pub fn import(bytes: &[u8]) -> Result<Imported, ImportError> {
    let whole = bytes;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let source =
        recognise(bytes).or_else(|| onednn::recognises(whole).then_some(ImportFormat::Onednn));
    let source = source.ok_or(ImportError::Unrecognised)?;
    let mut notes = Vec::new();
    let model = match source {
        ImportFormat::XgboostJson => xgboost::read_json(bytes, &mut notes),
        ImportFormat::XgboostUbjson => xgboost::read_ubjson(bytes, &mut notes),
        ImportFormat::Lightgbm => lightgbm::read(bytes, &mut notes),
        ImportFormat::Onednn => onednn::read(whole),
    };
    let model = model.map_err(|fault| fault.in_format(source))?;
    let fields = model.schema().fields.iter();
    let coded = fields.filter(|field| matches!(field.kind, Kind::Category(Categories::Codes(_))));
    if let Some(names) = quoted(coded.map(|field| &field.name)) {
        let text = format!(
            "the file has no category values for {names}: supply the codes used in training"
        );
        notes.push(Note::new(Topic::Codes, text));
    }
    Ok(Imported { model, source, notes })
}

fn recognise(bytes: &[u8]) -> Option<ImportFormat> {
    match bytes {
        [b't', b'r', b'e', b'e', b'\r' | b'\n', ..] => Some(ImportFormat::Lightgbm),
        [b'{', b'L' | b'l' | b'I' | b'U' | b'i', ..] => Some(ImportFormat::XgboostUbjson),
        [b'{', rest @ ..] => {
            let starts = |key: &&str| rest.trim_ascii_start().starts_with(key.as_bytes());
            ["\"learner\"", "\"version\""].iter().any(starts).then_some(ImportFormat::XgboostJson)
        }
        _ => None,
    }
}

/// An [`ImportError`] that has yet to be told its format.
pub(crate) enum ImportProblem {
    Invalid(String),
    Unsupported(String),
}

impl ImportProblem {
    pub fn invalid(problem: impl fmt::Display) -> Self {
        Self::Invalid(problem.to_string())
    }

    pub fn in_format(self, format: ImportFormat) -> ImportError {
        match self {
            Self::Invalid(problem) => ImportError::Invalid { format, problem },
            Self::Unsupported(problem) => ImportError::Unsupported { format, problem },
        }
    }

    pub fn in_tree(self, tree: usize) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("tree {tree}: {problem}")),
            unsupported => unsupported,
        }
    }
}

impl From<ModelError> for ImportProblem {
    fn from(error: ModelError) -> Self {
        Self::invalid(error)
    }
}

pub(crate) fn ensure(condition: bool, problem: impl fmt::Display) -> Result<(), ImportProblem> {
    if condition { Ok(()) } else { Err(ImportProblem::invalid(problem)) }
}

pub(crate) fn parse<T: std::str::FromStr>(key: &str, text: &str) -> Result<T, ImportProblem> {
    text.trim().parse().map_err(|_| ImportProblem::Invalid(format!("{key} cannot be {text:?}")))
}

/// Refuses a declared count before anything is allocated for it.
pub(crate) fn at_most(limit: usize, count: usize, what: &str) -> Result<usize, ImportProblem> {
    match count <= limit {
        true => Ok(count),
        false => {
            Err(ImportProblem::Unsupported(format!("it has {count} {what}; the limit is {limit}")))
        }
    }
}

/// A tree as its file has it.
pub(crate) struct RawTree {
    pub output: u32,
    pub nodes: Vec<Node>,
    pub statistics: Statistics,
    /// What the library reports for a row that ends in each node.
    pub numbers: Vec<u32>,
    /// How many nodes the root need not reach.
    pub deleted: usize,
}

/// The trees, once their shapes are checked.
pub(crate) fn finish(drafts: Vec<RawTree>) -> Result<Vec<Tree>, ImportProblem> {
    let tree = |RawTree { output, nodes, statistics, numbers, deleted }| {
        let tree = Tree::with_numbers(output, &nodes, &statistics, &numbers)?;
        let cut_off = nodes.len() - tree.nodes().len();
        ensure(
            cut_off <= deleted,
            format_args!("the root does not lead to {cut_off} of its nodes"),
        )?;
        Ok(tree)
    };
    let trees = drafts.into_iter().map(tree).enumerate();
    trees
        .map(|(i, tree): (_, Result<_, ImportProblem>)| tree.map_err(|fault| fault.in_tree(i)))
        .collect()
}

/// Makes each feature that is split by category, and has no values, take every code that is listed.
pub(crate) fn count_codes(fields: &mut [Field], trees: &[RawTree]) {
    for node in trees.iter().flat_map(|tree| &tree.nodes) {
        let Node::Split { feature, rule: Rule::Categorical { codes, .. }, .. } = node else {
            continue;
        };
        let Some(Field { kind, .. }) = fields.get_mut(*feature as usize) else { continue };
        let needed = codes.iter().max().map_or(0, |largest| largest.saturating_add(1));
        match kind {
            Kind::Number => *kind = Kind::Category(Categories::Codes(needed)),
            Kind::Category(Categories::Codes(count)) => *count = needed.max(*count),
            _ => {}
        }
    }
}

/// The target of a classifier whose classes are only numbered.
pub(crate) fn numbered_classes(outputs: usize) -> Target {
    Target::new(Vec::new(), Kind::Category(Categories::Codes(outputs.max(2) as u32)))
}
