//! Works out a LightGBM model's features, whose kinds the file tells in three places.

use std::collections::HashSet;

use gbm::{Node, Rule};
use ghist::{Categories, Field, Kind};

use super::block::TextModel;
use super::lists;
use super::owners::Range;
use crate::import::{ImportProblem, RawTree, count_codes, ensure, parse};

/// The features. Splits on those that get a list of categories are restated in its terms.
pub(super) fn fields(
    file: &TextModel<'_>,
    trees: &mut [RawTree],
) -> Result<Vec<Field>, ImportProblem> {
    let width = file.header.one::<usize>("max_feature_idx")?.saturating_add(1);
    let names: Vec<_> = file.header.words("feature_names").collect();
    let infos: Vec<_> = file.header.words("feature_infos").collect();
    let problem = format_args!("feature_names and feature_infos do not list {width} features");
    ensure(names.len() == width && infos.len() == width, problem)?;

    let declared = file.parameter("categorical_feature").unwrap_or_default();
    let declared: HashSet<_> = match declared.strip_prefix("name:") {
        Some(listed) => listed.split(',').collect(),
        None => declared
            .split(',')
            .filter_map(|i| names.get(i.parse::<usize>().ok()?).copied())
            .collect(),
    };
    let ranges = names.iter().zip(&infos).map(|(name, info)| range(info, declared.contains(name)));
    let mut ranges: Vec<_> = ranges.collect::<Result<_, _>>()?;
    rule_out_fractions(&mut ranges, trees);
    let field = |(&name, range): (&&str, &Range)| match *range {
        Range::Codes(count) => Field::new(name, Kind::Category(Categories::Codes(count))),
        _ if range.is_categorical() => Field::new(name, Kind::Category(Categories::Codes(0))),
        _ => Field::new(name, Kind::Number),
    };
    let mut fields: Vec<_> = names.iter().zip(&ranges).map(field).collect();
    count_codes(&mut fields, trees);
    lists::apply(file, &ranges, &mut fields, trees)?;
    Ok(fields)
}

/// An entry of `feature_infos`: `none`, `[least:most]`, or codes between colons.
fn range(info: &str, is_declared: bool) -> Result<Range, ImportProblem> {
    if info == "none" {
        return Ok(Range::Unknown { is_declared });
    }
    if let Some(ends) = info.strip_prefix('[') {
        let (least, most) = ends.trim_end_matches(']').split_once(':').unwrap_or_default();
        let whole = least.parse().ok().zip(most.parse().ok());
        return Ok(whole.map_or(Range::Other, |(least, most)| Range::Whole { least, most }));
    }
    let codes = info.split(':').map(|code| parse::<i32>("feature_infos", code));
    let largest = codes.collect::<Result<Vec<_>, _>>()?.into_iter().max();
    Ok(Range::Codes(largest.and_then(|code| u32::try_from(code).ok()).map_or(0, |code| code + 1)))
}

/// A threshold between two whole numbers is a multiple of a half, or just beside one.
fn rule_out_fractions(ranges: &mut [Range], trees: &[RawTree]) {
    for node in trees.iter().flat_map(|tree| &tree.nodes) {
        if let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = *node
            && let Some(range @ Range::Whole { .. }) = ranges.get_mut(feature as usize)
            && (2.0 * threshold - (2.0 * threshold).round()).abs() > 1e-5
        {
            *range = Range::Other;
        }
    }
}
