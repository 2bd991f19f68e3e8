//! The parameters that hold several values. They print as JSON, which any column name survives, and
//! also parse from the shorter forms that people type.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ParamError, ParamKind};

/// Each constrained feature's name, with +1 if it may only raise the prediction and -1 if it may only
/// lower it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Monotones(pub BTreeMap<String, i8>);

/// Groups of feature names. The features on a path in a tree must all be in one group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interactions(pub Vec<Vec<String>>);

/// Names of features.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeatureNames(pub Vec<String>);

/// The texts of arithmetic features, such as `price / area` or `volume = x * y * z`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expressions(pub Vec<String>);

/// The runs whose margins are averaged with those of the main trees, which have a weight of 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Members(pub Vec<Member>);

/// One of those runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// Its weight in the mean.
    pub weight: f64,
    /// Names and values of the parameters in which it differs from the main trees.
    pub parameters: BTreeMap<String, String>,
}

/// The trees for rows with new values. A row goes to the first column that it is new in, and gets the
/// mean of that column's neighbouring entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fallbacks(pub Vec<Fallback>);

/// The trees for rows that have an unknown category in a column, or a time after all of training's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    /// The column.
    pub column: String,
    /// Names and values of the parameters in which they differ from the other trees.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

/// Quantile levels, ascending and strictly between 0 and 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantiles(pub Vec<f64>);

/// The learning rate of each of the first rounds. `None` leaves a round to `learning_rate`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LearningRates(pub Vec<Option<f64>>);

/// The prediction before any tree: none if it is to be fitted, one for all outputs, or one for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseScore(pub Vec<f64>);

/// The weights of features in column sampling, by name. One that is left out has a weight of 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FeatureWeights(pub BTreeMap<String, f64>);

/// Factors on the weights of classes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every factor is 1.
    None,
    /// The factors that give all classes the same total weight, and keep the sum.
    Balanced,
    /// As `Balanced`, but by the classes' rows, whatever they weigh: LightGBM's `balanced`.
    BalancedRows,
    /// The rows of the largest class over those of each, whatever they weigh: LightGBM's `is_unbalance`.
    Majority,
    /// A positive factor per class label. Classes that are left out get 1.
    ByLabel(BTreeMap<String, f64>),
}

impl Default for Quantiles {
    fn default() -> Self {
        Self(vec![0.5])
    }
}

impl Monotones {
    pub(super) const KIND: ParamKind =
        ParamKind::List("feature names with +1, -1 or 0, such as age=+1,debt=-1, or a JSON object");

    fn parse(text: &str) -> Option<Self> {
        let mut signs: BTreeMap<String, i8> = pairs(text)?;
        signs.retain(|_, sign| *sign != 0);
        signs.values().all(|sign| matches!(sign, -1 | 1)).then_some(Self(signs))
    }
}

impl Interactions {
    pub(super) const KIND: ParamKind =
        ParamKind::List("groups of feature names, such as a,b;b,c,d, or a JSON list of lists");

    fn parse(text: &str) -> Option<Self> {
        let group = |text| items(text, ',').map(str::to_owned).collect();
        match text.starts_with('[') {
            true => serde_json::from_str(text).ok(),
            false => Some(Self(items(text, ';').map(group).collect())),
        }
    }
}

impl FeatureNames {
    pub(super) const KIND: ParamKind =
        ParamKind::List("feature names, such as a,b, or a JSON list");

    fn parse(text: &str) -> Option<Self> {
        match text.starts_with('[') {
            true => serde_json::from_str(text).ok(),
            false => Some(Self(items(text, ',').map(str::to_owned).collect())),
        }
    }
}

impl Fallbacks {
    pub(super) const KIND: ParamKind = ParamKind::List(
        "column names, such as date,shop, or a JSON list of objects with a column and its parameters",
    );
    /// Each makes every tree one split deeper.
    const MAX: usize = 16;

    fn parse(text: &str) -> Option<Self> {
        let alike = |column| Fallback { column, parameters: BTreeMap::new() };
        let all = match FeatureNames::parse(text) {
            Some(columns) => Self(columns.0.into_iter().map(alike).collect()),
            None => with_parameters(text)?,
        };
        (all.0.len() <= Self::MAX).then_some(all)
    }
}

impl Expressions {
    pub(super) const KIND: ParamKind =
        ParamKind::List("up to 256 expressions, such as price/area,volume=x*y*z, or a JSON list");
    const MAX: usize = 256;

    fn parse(text: &str) -> Option<Self> {
        FeatureNames::parse(text).map(|all| Self(all.0)).filter(|all| all.0.len() <= Self::MAX)
    }
}

impl Members {
    pub(super) const KIND: ParamKind = ParamKind::List(
        "a JSON list of up to 64 objects, each with a weight above 0 and its parameters",
    );
    const MAX: usize = 64;

    fn parse(text: &str) -> Option<Self> {
        let all: Self = if text.is_empty() { Self::default() } else { with_parameters(text)? };
        let has_weight = |member: &Member| member.weight > 0.0 && member.weight < 1e300;
        (all.0.len() <= Self::MAX && all.0.iter().all(has_weight)).then_some(all)
    }
}

/// A JSON list of objects, each of whose parameters may be a number or a list, as well as the text of one.
fn with_parameters<T: DeserializeOwned>(text: &str) -> Option<T> {
    let mut all: Vec<serde_json::Value> = serde_json::from_str(text).ok()?;
    let own = all.iter_mut().filter_map(|it| it.get_mut("parameters")?.as_object_mut());
    for value in own.flat_map(|it| it.values_mut()).filter(|value| !value.is_string()) {
        *value = value.to_string().into();
    }
    serde_json::from_value(all.into()).ok()
}

impl Quantiles {
    pub(super) const KIND: ParamKind =
        ParamKind::List("ascending numbers above 0 and below 1, such as 0.1,0.5,0.9");

    fn parse(text: &str) -> Option<Self> {
        let levels: Vec<f64> = numbers(text).collect::<Option<_>>()?;
        let ascending = [&[0.0], &levels[..], &[1.0]].concat().is_sorted_by(|a, b| a < b);
        (ascending && !levels.is_empty()).then_some(Self(levels))
    }
}

impl LearningRates {
    pub(super) const KIND: ParamKind =
        ParamKind::List("numbers above 0, such as 0.3,0.2,0.1, with null for learning_rate");

    fn parse(text: &str) -> Option<Self> {
        let rate = |item| match item {
            "null" => Some(None),
            _ => finite(item).filter(|&rate| rate > 0.0).map(Some),
        };
        items(text.trim_matches(['[', ']']), ',').map(rate).collect::<Option<_>>().map(Self)
    }
}

impl BaseScore {
    pub(super) const KIND: ParamKind = ParamKind::List("a number, or one for each output");

    fn parse(text: &str) -> Option<Self> {
        numbers(text).collect::<Option<_>>().map(Self)
    }
}

impl FeatureWeights {
    pub(super) const KIND: ParamKind = ParamKind::List(
        "feature names with numbers from 0 up, such as a=2,b=0.5, or a JSON object",
    );

    fn parse(text: &str) -> Option<Self> {
        let weights = pairs::<f64>(text)?;
        weights.values().all(|weight| (0.0..1e300).contains(weight)).then_some(Self(weights))
    }
}

impl ClassWeight {
    pub(super) const KIND: ParamKind = ParamKind::List(
        "none, balanced, balanced_rows, majority, or labels with positive factors, such as no=1,yes=5, or a JSON object",
    );

    fn parse(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "none" | "" | "{}" => Some(Self::None),
            "balanced" => Some(Self::Balanced),
            "balanced_rows" => Some(Self::BalancedRows),
            "majority" => Some(Self::Majority),
            _ => pairs::<f64>(text)
                .filter(|factors| {
                    factors.values().all(|&factor| factor > 0.0 && factor.is_finite())
                })
                .map(Self::ByLabel),
        }
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The items of a list, with or without brackets, each if it is a finite number.
fn numbers(text: &str) -> impl Iterator<Item = Option<f64>> {
    items(text.trim_matches(['[', ']']), ',').map(finite)
}

fn items(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|item| !item.is_empty())
}

/// A JSON object, or `name=value` items between commas with no name twice.
fn pairs<T: FromStr + DeserializeOwned>(text: &str) -> Option<BTreeMap<String, T>> {
    if text.starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let pair = |item: &str| {
        let (name, value) = item.rsplit_once('=')?;
        Some((name.trim().to_owned(), value.trim().parse().ok()?))
    };
    let map: BTreeMap<_, _> = items(text, ',').map(pair).collect::<Option<_>>()?;
    (map.len() == items(text, ',').count()).then_some(map)
}

fn write_json(value: &impl Serialize, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    formatter.pad(&serde_json::to_string(value).map_err(|_| fmt::Error)?)
}

impl fmt::Display for ClassWeight {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => formatter.pad("none"),
            Self::Balanced => formatter.pad("balanced"),
            Self::BalancedRows => formatter.pad("balanced_rows"),
            Self::Majority => formatter.pad("majority"),
            Self::ByLabel(factors) => write_json(factors, formatter),
        }
    }
}

macro_rules! as_text {
    ($type:ident for $parameter:literal) => {
        impl FromStr for $type {
            type Err = ParamError;

            fn from_str(text: &str) -> Result<Self, ParamError> {
                Self::parse(text.trim()).ok_or_else(|| Self::KIND.refuse($parameter, text))
            }
        }
    };
    ($type:ident for $parameter:literal in json) => {
        as_text!($type for $parameter);

        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_json(self, formatter)
            }
        }
    };
}

as_text!(Monotones for "monotone_constraints" in json);
as_text!(Interactions for "interaction_constraints" in json);
as_text!(FeatureNames for "ignored_features" in json);
as_text!(Expressions for "arithmetic_features" in json);
as_text!(Members for "members" in json);
as_text!(Fallbacks for "fallbacks" in json);
as_text!(Quantiles for "quantiles" in json);
as_text!(LearningRates for "learning_rates" in json);
as_text!(BaseScore for "base_score" in json);
as_text!(FeatureWeights for "feature_weights" in json);
as_text!(ClassWeight for "class_weight");
