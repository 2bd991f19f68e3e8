//! The values of categories, which LightGBM's Python package lists in a file's last line.

use std::collections::HashMap;

use gbm::{Node, Rule, Side};
use ghist::{Categories, Field, Kind, Notation, Originals, Scalar};
use serde_json::value::RawValue;

use super::block::TextModel;
use super::owners::{self, Range};
use crate::import::{ImportProblem, RawTree, ensure};
use crate::json;
use crate::label::CategoryLabel;

const LISTS: &str = "pandas_categorical:";
/// Our own line before that one, which LightGBM skips. It has the position of each list's column.
const OWNERS: &str = "pandas_columns:";
/// The most categories to sort into sides, over all splits that are rewritten.
const MAX_REWRITTEN: usize = 1 << 28;

/// The last two lines of a file, for lists with their columns. Even with none, LightGBM then refuses
/// a frame that has other categorical columns.
pub(super) fn write(lists: &[(usize, &[CategoryLabel])]) -> String {
    let value = |label: &CategoryLabel| match label {
        CategoryLabel::Text(text) => serde_json::json!(text).to_string(),
        CategoryLabel::Float(value) => format!("{value:?}").replace("inf", "Infinity"),
        other => other.to_string(),
    };
    let list = |items: Vec<String>| format!("[{}]", items.join(","));
    let columns = lists.iter().map(|(column, _)| column.to_string());
    let values = lists.iter().map(|(_, labels)| list(labels.iter().map(value).collect()));
    format!("{OWNERS}{}\n{LISTS}{}\n", list(columns.collect()), list(values.collect()))
}

/// Gives the features the values that pandas had for them, and restates their splits to match.
pub(super) fn apply(
    file: &TextModel<'_>,
    ranges: &[Range],
    fields: &mut [Field],
    trees: &mut [RawTree],
) -> Result<(), ImportProblem> {
    let lists = read(file, ranges)?;
    if lists.is_empty() {
        return Ok(());
    }
    let mut columns: Vec<ListedColumn> = fields.iter().map(|_| ListedColumn::default()).collect();
    let mut budget = MAX_REWRITTEN;
    for (list, owners) in lists.iter().zip(owners(file, &lists, ranges)?) {
        let is_shared = owners.len() > 1;
        // A list of its own positions changes no value.
        if is_shared && list.iter().zip(0..).all(|(label, i)| label.number() == Some(i.into())) {
            continue;
        }
        for &owner in &owners {
            if is_shared && matches!(ranges[owner], Range::Whole { .. }) {
                return Err(unclear(owners.iter().map(|&owner| &fields[owner])));
            }
            spend(&mut budget, list.len())?;
            columns[owner].add(list);
            // Whichever of the columns had no list held the codes themselves.
            if is_shared {
                let codes = 0..fields[owner].kind.categories().map_or(0, Categories::len);
                spend(&mut budget, codes.len())?;
                columns[owner].add(
                    &codes.map(|code| CategoryLabel::Integer(code as i128)).collect::<Vec<_>>(),
                );
            }
        }
    }
    for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
        let Node::Split { feature, rule, .. } = node else { continue };
        let Some(column) = columns.get(*feature as usize).filter(|column| column.is_listed) else {
            continue;
        };
        if column.is_renumbered || matches!(rule, Rule::Numeric { .. }) {
            spend(&mut budget, column.labels.len())?;
            *rule = column.restate(rule).ok_or_else(|| unclear([&fields[*feature as usize]]))?;
        }
    }
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    for ((field, column), range) in fields.iter_mut().zip(columns).zip(ranges) {
        if column.is_listed {
            (field.kind, field.notation) = column.describe();
        } else if field.kind == Kind::Number && range.fills(longest).is_some() {
            field.notation = Notation::Bare;
        }
    }
    Ok(())
}

fn read(file: &TextModel<'_>, ranges: &[Range]) -> Result<Vec<Vec<CategoryLabel>>, ImportProblem> {
    let last = file.trailer.last().copied().unwrap_or_default();
    let Some(text) = last.strip_prefix(LISTS) else {
        // Only Python writes that line. Any other file ends with the parameters.
        let is_whole = last == "end of parameters" || !ranges.iter().any(|it| it.is_categorical());
        return ensure(is_whole, "it ends before the values of its categories")
            .map(|()| Vec::new());
    };
    let text = json::quote_non_finite(text);
    let lists: Option<Vec<Vec<&RawValue>>> = serde_json::from_str(&text)
        .map_err(|error| ImportProblem::Invalid(format!("{LISTS} {error}")))?;
    let list = |values: Vec<&RawValue>| {
        let mut labels: Vec<_> =
            values.iter().map(|raw| label(raw.get())).collect::<Result<_, _>>()?;
        if labels.iter().any(|label| matches!(label, CategoryLabel::Float(_))) {
            labels.iter_mut().for_each(restore_infinity);
        }
        Ok(labels)
    };
    lists.unwrap_or_default().into_iter().map(list).collect()
}

fn label(json: &str) -> Result<CategoryLabel, ImportProblem> {
    let text = serde_json::from_str(json).ok().map(CategoryLabel::Text);
    let scalars = [Scalar::Integer, Scalar::Float, Scalar::Boolean];
    let label =
        text.or_else(|| scalars.into_iter().find_map(|it| CategoryLabel::parse(json.into(), it)));
    label.ok_or_else(|| {
        ImportProblem::Unsupported(format!("the category {json} is no text, number or boolean"))
    })
}

fn restore_infinity(label: &mut CategoryLabel) {
    match label {
        CategoryLabel::Text(text) if text == "Infinity" => {
            *label = CategoryLabel::Float(f64::INFINITY)
        }
        CategoryLabel::Text(text) if text == "-Infinity" => {
            *label = CategoryLabel::Float(f64::NEG_INFINITY)
        }
        _ => {}
    }
}

/// The columns that each list may be for.
fn owners(
    file: &TextModel<'_>,
    lists: &[Vec<CategoryLabel>],
    ranges: &[Range],
) -> Result<Vec<Vec<usize>>, ImportProblem> {
    let stated = file.trailer.iter().find_map(|line| line.strip_prefix(OWNERS));
    if let Some(text) = stated {
        let columns: Vec<usize> = serde_json::from_str(text).map_err(ImportProblem::invalid)?;
        let fits = columns.is_sorted_by(|a, b| a < b) && columns.last() < Some(&ranges.len());
        ensure(fits && columns.len() == lists.len(), "pandas_columns does not fit the lists")?;
        return Ok(columns.into_iter().map(|column| vec![column]).collect());
    }
    let lengths: Vec<_> = lists.iter().map(Vec::len).collect();
    owners::likeliest(&lengths, ranges)?.ok_or_else(|| {
        ImportProblem::Unsupported(format!(
            "its {} lists of categories do not fit its columns; to supply codes instead of values, \
             change its last line to {LISTS}null",
            lists.len()
        ))
    })
}

fn unclear<'a>(fields: impl IntoIterator<Item = &'a Field>) -> ImportProblem {
    let names = crate::note::quoted(fields.into_iter().map(|field| &field.name));
    ImportProblem::Unsupported(format!(
        "it does not say which of its lists of categories, if any, is for {}; before its last line, \
         add one such as {OWNERS}[0,3] with the positions of the columns that had pandas' \
         categorical type",
        names.unwrap_or_default()
    ))
}

fn spend(budget: &mut usize, amount: usize) -> Result<(), ImportProblem> {
    let left = budget.checked_sub(amount);
    *budget =
        left.ok_or_else(|| ImportProblem::Unsupported("it has too many categories".into()))?;
    Ok(())
}

/// The categories of one column, from every list that may be its own.
#[derive(Default)]
struct ListedColumn {
    is_listed: bool,
    /// Each category as text, with LightGBM's codes for it.
    labels: Vec<(String, Vec<u32>)>,
    positions: HashMap<String, usize>,
    /// Whether any category's position is not its one code.
    is_renumbered: bool,
    scalar: Option<Scalar>,
}

impl ListedColumn {
    fn add(&mut self, list: &[CategoryLabel]) {
        self.is_listed = true;
        for (label, code) in list.iter().zip(0..) {
            let (text, next) = (label.to_string(), self.labels.len());
            // A column of booleans may hold the values or the codes, and looks the same either way.
            let key = if let CategoryLabel::Boolean(truth) = label {
                u8::from(*truth).to_string()
            } else {
                text.clone()
            };
            let position = *self.positions.entry(key).or_insert(next);
            self.labels.extend((position == next).then(|| (text, Vec::new())));
            self.labels[position].1.push(code);
            self.is_renumbered |= position != code as usize;
            let is_mixed = self.scalar.is_some_and(|scalar| scalar != label.scalar());
            self.scalar = Some(if is_mixed { Scalar::Other } else { label.scalar() });
        }
    }

    /// A rule on LightGBM's codes as one on these categories, unless it parts a category's codes.
    fn restate(&self, rule: &Rule) -> Option<Rule> {
        let (Rule::Numeric { missing, .. } | Rule::Categorical { missing, .. }) = *rule else {
            return None;
        };
        let goes_left = |code: &u32| match *rule {
            Rule::Categorical { ref codes, .. } => codes.binary_search(code).is_ok(),
            Rule::Numeric { zero_is_missing: true, .. } if *code == 0 => missing == Side::Left,
            Rule::Numeric { threshold, .. } => f64::from(*code) <= threshold,
            _ => false,
        };
        let mut codes = Vec::new();
        for ((_, theirs), ours) in self.labels.iter().zip(0..) {
            match theirs.iter().filter(|code| goes_left(code)).count() {
                0 => {}
                count if count == theirs.len() => codes.push(ours),
                _ => return None,
            }
        }
        Some(Rule::Categorical { codes, missing, unknown: missing })
    }

    fn describe(self) -> (Kind, Notation) {
        let mut originals = Originals::default();
        (originals.scalar, originals.exact) = (self.scalar.unwrap_or_default(), true);
        originals.dictionary = originals.scalar != Scalar::Text;
        let texts: Vec<_> = self.labels.into_iter().map(|(text, _)| text).collect();
        let whole = |text: &String| text.parse().ok().filter(|n: &i64| n.to_string() == *text);
        let integers =
            texts.iter().map(whole).collect::<Option<_>>().filter(|_| originals.dictionary);
        match (integers, originals.scalar) {
            (Some(values), Scalar::Other) => {
                (Kind::Category(Categories::Integer(values)), Notation::Plain)
            }
            (integers, _) => {
                let categories = integers.map_or(Categories::Text(texts), Categories::Integer);
                (Kind::Category(categories), Notation::Originals(originals))
            }
        }
    }
}
