//! Works out a LightGBM model's features, whose kinds the file tells in three places.

use std::collections::HashSet;

use ghist::{Categories, Field, Kind};
use serde_json::Value;

use super::block::File;
use crate::import::{Fault, ensure, parse};

const USE_CODES: &str =
    "to supply codes instead of values, change its last line to pandas_categorical:null";

pub(super) fn fields(file: &File<'_>) -> Result<Vec<Field>, Fault> {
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
    let field = |(&name, &info): (&&str, &&str)| {
        let codes = match info {
            "none" => declared.contains(name).then_some(0),
            _ if info.starts_with('[') => None,
            _ => {
                let codes = info.split(':').map(|code| parse::<i32>("feature_infos", code));
                let largest = codes.collect::<Result<Vec<_>, _>>()?.into_iter().max();
                Some(largest.and_then(|code| u32::try_from(code).ok()).map_or(0, |code| code + 1))
            }
        };
        Ok(Field::new(name, codes.map(Categories::Codes).map_or(Kind::Number, Kind::Category)))
    };
    let mut fields: Vec<_> = names.iter().zip(&infos).map(field).collect::<Result<_, Fault>>()?;
    name_categories(file, &mut fields)?;
    Ok(fields)
}

/// Gives the categorical features the values that pandas had for them, if it had any.
fn name_categories(file: &File<'_>, fields: &mut [Field]) -> Result<(), Fault> {
    let columns: Vec<_> = fields.iter_mut().filter(|f| f.kind.categories().is_some()).collect();
    let last = file.trailer.last().copied().unwrap_or_default();
    let Some(json) = last.strip_prefix("pandas_categorical:") else {
        // Only Python writes that line. Any other file ends with the parameters.
        let is_whole = columns.is_empty() || last == "end of parameters";
        return ensure(is_whole, "it ends before the values of its categories");
    };
    let lists: Option<Vec<Vec<Value>>> = serde_json::from_str(json)
        .map_err(|error| Fault::Invalid(format!("pandas_categorical: {error}")))?;
    let lists = lists.unwrap_or_default();
    if !lists.is_empty() && lists.len() != columns.len() {
        return Err(Fault::Unsupported(format!(
            "it has {} lists of categories for {} categorical columns, as ordered pandas \
             categories cause, and does not say which is which; {USE_CODES}",
            lists.len(),
            columns.len()
        )));
    }
    for (field, list) in columns.into_iter().zip(lists) {
        let texts = list.iter().map(|value| value.as_str().map(str::to_owned));
        let texts = texts.collect::<Option<_>>().map(Categories::Text);
        let values = texts
            .or_else(|| list.iter().map(whole).collect::<Option<_>>().map(Categories::Integer));
        field.kind = Kind::Category(values.ok_or_else(|| {
            Fault::Unsupported(format!(
                "the categories of {:?} are neither all text nor all whole numbers; {USE_CODES}",
                field.name
            ))
        })?);
    }
    Ok(())
}

/// pandas turns integers into floats in a column that has missing values.
fn whole(value: &Value) -> Option<i64> {
    let float =
        value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < i64::MAX as f64);
    value.as_i64().or(float.map(|float| float as i64))
}
