//! The codes under which another library meets a feature's categories.
//!
//! XGBoost and LightGBM look the values of a categorical column up in a list, by exact type and
//! spelling. In any other column, and in an array, they take the numbers themselves for codes.

use std::collections::HashSet;

use gbm::{Model, Rule, Side};
use ghist::{Categories, Field, Notation, Originals, Scalar};

use super::Obstacle;
use super::plain::{self, MAX_CATEGORIES, PlainTree};
use crate::Format;
use crate::label::CategoryLabel;

/// One categorical feature in another library.
#[derive(Default)]
pub(crate) struct Coding {
    /// The library's codes in ascending order, each with the model's. The rest are unknown categories.
    pairs: Vec<(u32, u32)>,
    /// The value of each of the library's codes, if a column is looked up.
    pub list: Option<Vec<CategoryLabel>>,
}

impl Coding {
    /// The library's codes that go to `side`, given the model's ascending ones that go left.
    pub fn going(&self, side: Side, left: &[u32]) -> Vec<u32> {
        let goes = |ours: &u32| Side::left_if(left.binary_search(ours).is_ok()) == side;
        self.pairs.iter().filter(|(_, ours)| goes(ours)).map(|&(theirs, _)| theirs).collect()
    }

    pub fn codes(&self) -> impl Iterator<Item = u32> {
        self.pairs.iter().map(|&(theirs, _)| theirs)
    }

    fn span(&self) -> u32 {
        self.pairs.last().map_or(0, |&(theirs, _)| theirs + 1)
    }

    fn listed(entries: impl IntoIterator<Item = (CategoryLabel, u32)>) -> Self {
        let (list, ours): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        Self { pairs: (0..).zip(ours).collect(), list: Some(list) }
    }

    /// With the numbers themselves as codes, or else the first that cannot be one.
    fn bare(numbers: &[f64]) -> Result<Self, f64> {
        let pair = |(&number, ours): (&f64, u32)| {
            let is_code = (0.0..MAX_CATEGORIES as f64).contains(&number) && number.fract() == 0.0;
            if is_code { Ok((number as u32, ours)) } else { Err(number) }
        };
        let mut pairs: Vec<_> = numbers.iter().zip(0..).map(pair).collect::<Result<_, _>>()?;
        pairs.sort_unstable();
        Ok(Self { pairs, list: None })
    }
}

/// A coding for each feature, which is empty unless the feature is categorical.
pub(crate) fn codings(
    model: &Model,
    trees: &[PlainTree],
    format: Format,
) -> Result<Vec<Coding>, Obstacle> {
    let (fields, origin) = (&model.schema().fields, TrainingInput::of(model));
    let is_split = plain::features_split(model, trees);
    let codings = fields.iter().zip(is_split).map(|(f, used)| coding(f, used, origin, format));
    let codings: Vec<_> = codings.collect::<Result<_, _>>()?;
    let splits = trees.iter().flat_map(PlainTree::splits);
    let sets = splits.filter(|(_, rule)| matches!(rule, Rule::Categorical { .. }));
    // Both libraries keep a bit for each code up to the largest, which takes about as much as text.
    plain::check_size(sets.map(|(feature, _)| f64::from(codings[feature].span()) / 4.0).sum())?;
    Ok(codings)
}

/// What a model as a whole tells of its training data.
#[derive(Clone, Copy)]
pub(crate) struct TrainingInput {
    is_array: bool,
    /// Whether a plain list of text is known to have been text.
    is_recorded: bool,
}

impl TrainingInput {
    pub fn of(model: &Model) -> Self {
        Self { is_array: plain::is_unnamed(model), is_recorded: model.seen().is_some() }
    }
}

/// The number that stands for each category, if the training data held them as bare numbers.
pub(crate) fn bare_numbers(field: &Field, origin: TrainingInput) -> Option<Vec<f64>> {
    let categories = field.kind.categories()?;
    let labels = match (&field.notation, categories) {
        (Notation::Originals(it), _) if it.dictionary || it.scalar == Scalar::Text => None,
        (Notation::Originals(originals), _) => labels(categories, originals.scalar),
        _ if !origin.is_array => None,
        (_, Categories::Integer(_)) => labels(categories, Scalar::Integer),
        (_, Categories::Text(texts)) if !origin.is_recorded => spelled_values(texts),
        _ => None,
    };
    labels?.iter().map(CategoryLabel::number).collect()
}

fn coding(
    field: &Field,
    is_split: bool,
    origin: TrainingInput,
    format: Format,
) -> Result<Coding, Obstacle> {
    let (Some(categories), name) = (field.kind.categories(), &field.name) else {
        return Ok(Coding::default());
    };
    if let Some(numbers) = bare_numbers(field, origin) {
        return Coding::bare(&numbers).or_else(|number| match is_split {
            false => Ok(Coding::default()),
            true => Err(Obstacle(format!(
                "the category {number} of {name:?}: {format} takes a column of numbers for codes, \
                 which are whole and from 0 to {}; give the column the type \"category\" in a \
                 data frame, or number its categories from 0, and train again",
                MAX_CATEGORIES - 1
            ))),
        });
    }
    let plain = Originals::default();
    let originals = match (&field.notation, categories) {
        (_, Categories::Codes(count)) => {
            return Ok(Coding { pairs: (0..*count).zip(0..).collect(), list: None });
        }
        (Notation::Originals(originals), _) => originals,
        (_, Categories::Integer(values)) => return Ok(of_unknown_type(values, format)),
        // LightGBM would take a value of another type for missing, where XGBoost refuses it.
        (_, Categories::Text(texts)) if !origin.is_recorded && format == Format::Lightgbm => {
            let values = spelled_values(texts).into_iter().flatten().zip(0..);
            return Ok(Coding::listed(
                texts.iter().cloned().map(CategoryLabel::Text).zip(0..).chain(values),
            ));
        }
        _ => &plain,
    };
    let labels = labels(categories, originals.scalar).ok_or_else(|| {
        Obstacle(format!(
            "the categories of {name:?}, whose type {format} cannot store; \
             make them text, as with astype(str), and train again"
        ))
    })?;
    let respelled =
        originals.respelled.iter().map(|(text, code)| (CategoryLabel::Text(text.clone()), *code));
    Ok(Coding::listed(labels.into_iter().zip(0..).chain(respelled)))
}

/// For whole numbers that the data may have held bare, in a categorical column, or as text.
fn of_unknown_type(values: &[i64], format: Format) -> Coding {
    let integers = values.iter().map(|&value| CategoryLabel::Integer(value.into())).zip(0..);
    if format == Format::Lightgbm {
        // It refuses a frame in which the column is bare, but takes text that it lacks for missing.
        let texts = values.iter().map(|value| CategoryLabel::Text(value.to_string())).zip(0..);
        return Coding::listed(integers.chain(texts));
    }
    // XGBoost refuses text, but takes a bare column for codes.
    match Coding::bare(&values.iter().map(|&value| value as f64).collect::<Vec<_>>()) {
        Ok(bare) => {
            let list = (0..bare.span()).map(|code| CategoryLabel::Integer(code.into())).collect();
            Coding { list: Some(list), ..bare }
        }
        Err(_) => Coding::listed(integers),
    }
}

/// The floats or booleans for which training would list just these texts, if there are any.
fn spelled_values(texts: &[String]) -> Option<Vec<CategoryLabel>> {
    let value = |text: &String| {
        let float =
            CategoryLabel::parse(text.clone(), Scalar::Float).filter(|it| it.to_string() == *text);
        let truth = ["false", "true", "False", "True"].iter().position(|word| word == text);
        float.filter(|_| text != "NaN").or(truth.map(|at| CategoryLabel::Boolean(at % 2 == 1)))
    };
    let values: Vec<_> = texts.iter().map(value).collect::<Option<_>>()?;
    // pandas refuses a list that has a value twice, and takes `True` for 1.
    let numbers: HashSet<_> = values.iter().map(|it| it.number().map(f64::to_bits)).collect();
    (!values.is_empty() && numbers.len() == values.len()).then_some(values)
}

fn labels(categories: &Categories, scalar: Scalar) -> Option<Vec<CategoryLabel>> {
    (0..categories.len())
        .map(|code| CategoryLabel::parse(categories.label(code)?, scalar))
        .collect()
}
