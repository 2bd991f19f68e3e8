//! Applies a model to a table.

use gbm::{GrossChange, Model, ModelError, PredictOptions, Roles};
use ghist::Features;
use messages::{Opt, message};
use tables::{Columns, Encoded, Encoder, Table, Warnings};

use crate::error::ensure;
use crate::input::rows::{by_position, has_column, offsets};
use crate::runtime::interrupt::in_pieces;
use crate::{Error, Interrupt, Result, Warning};

/// The most rows times trees before the first look at an interrupt: some seconds of work.
const UNINTERRUPTED: usize = 1 << 31;

/// What to predict. By default: predictions from the model's default rounds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScoringOptions {
    /// Gives margins, which are not transformed.
    pub margin: bool,
    /// Gives the leaf that a row reaches in each tree, by its number among the tree's nodes.
    pub leaves: bool,
    /// Adds the two ends of an interval that holds the label this often, such as 0.9. The model must
    /// have been [calibrated](crate::Recipe::calibrate).
    pub interval: Option<f64>,
    /// Adds the probability that the event comes after each of these times. It needs a survival model.
    pub at: Vec<f64>,
    /// Uses only the first rounds.
    pub rounds: Option<usize>,
    /// Leaves out the offset and exposure, so that expected counts become rates.
    pub no_offset: bool,
    /// Input columns for [`predict_stream`](crate::predict_stream) to copy in front of the outputs.
    pub keep: Vec<String>,
    /// Takes the offset and exposure from the columns named here, rather than from the model's.
    pub roles: Option<Roles>,
    /// Lets another thread end the work.
    pub interrupt: Option<Interrupt>,
}

/// The outcome of [`predict`], or of [`Explainer::explain`](crate::Explainer::explain).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The numbers, row by row. A classifier gives probabilities: with two classes, that of the second.
    /// With an interval, its lower and upper end come last, as do probabilities of survival.
    pub values: Vec<f64>,
    /// How many there are per row.
    pub width: usize,
    /// Warnings about the table.
    pub warnings: Vec<Warning>,
}

/// Scores every row. Columns are matched by name, and categories by value. For many calls with few rows,
/// a [`Predictor`](crate::Predictor) is faster.
///
/// # Errors
/// If a column is absent, a value does not fit its column's type, or the model has too few rounds.
pub fn predict(model: &Model, table: &Table, scoring: &ScoringOptions) -> Result<Predictions> {
    predict_with(model, &Encoder::new(model.schema()), table, scoring)
}

pub(crate) fn predict_with(
    model: &Model,
    encoder: &Encoder,
    table: &Table,
    scoring: &ScoringOptions,
) -> Result<Predictions> {
    let (predictions, warnings) = score(model, encoder, table, scoring)?;
    Ok(Predictions { warnings: Warning::about(table, warnings), ..predictions })
}

/// As [`predict`], with the warnings apart, in a form that merges.
pub(crate) fn score(
    model: &Model,
    encoder: &Encoder,
    table: &Table,
    scoring: &ScoringOptions,
) -> Result<(Predictions, Warnings)> {
    let offsets = match scoring.no_offset || scoring.leaves {
        true => None,
        false => row_offsets(model, scoring.roles.as_ref(), table)?,
    };
    let (encoded, warnings) = encode(model, encoder, table)?;
    Ok((score_features(model, &encoded.features(), offsets.as_deref(), scoring)?, warnings))
}

/// Scores rows that are encoded, with their offsets.
pub(crate) fn score_features(
    model: &Model,
    features: &Features<'_>,
    offsets: Option<&[f64]>,
    scoring: &ScoringOptions,
) -> Result<Predictions> {
    let options = PredictOptions::default().margin(scoring.margin).rounds(scoring.rounds);
    let ends = scoring.interval.map(|level| intervals(model, scoring, level)).transpose()?;
    let curve = survival_curve(model, scoring)?;
    let score = |features: &Features<'_>, offsets: Option<&[f64]>| {
        let options = offsets.map_or(options.without_offsets(), |offsets| options.offsets(offsets));
        if scoring.leaves {
            return Ok(model.leaf_indices(features, options)?.into_iter().map(f64::from).collect());
        }
        let values = model.predict(features, options)?;
        if !curve.is_empty() {
            let row = |(value, baseline)| {
                [value].into_iter().chain(curve.iter().map(move |at| at(value, baseline)))
            };
            return Ok(values
                .into_iter()
                .zip(model.baseline_numbers(features))
                .flat_map(row)
                .collect());
        }
        let Some(ends) = &ends else { return Ok(values) };
        let rows = values.chunks(model.prediction_width(options));
        Ok(rows.flat_map(|row| row.iter().copied().chain(ends(row))).collect())
    };
    let first_piece = UNINTERRUPTED.div_ceil(model.trees().len().max(1));
    let interrupt = scoring.interrupt.as_ref();
    let values = in_pieces(interrupt, first_piece, features, offsets, score)?;
    Ok(Predictions { values, width: width(model, scoring), warnings: Vec::new() })
}

fn intervals(
    model: &Model,
    scoring: &ScoringOptions,
    level: f64,
) -> Result<impl Fn(&[f64]) -> [f64; 2] + use<>> {
    let alterations = [
        (Opt::Margin, scoring.margin),
        (Opt::Leaves, scoring.leaves),
        (Opt::Rounds, scoring.rounds.is_some()),
        (Opt::NoOffset, scoring.no_offset && model.roles().needs_offset),
    ];
    for (option, is_set) in alterations {
        let reason = "holds only for the model's own predictions";
        ensure!(!is_set, Conflict, "{} {reason}, so it cannot go with {}", Opt::Interval, option);
    }
    let absent = message!("the model has no intervals; train it with {}", Opt::Calibrate.with(0.2));
    let calibration = model.calibration().ok_or(Error::Conflict(absent))?;
    calibration.intervals(level).map_err(|error| Error::InvalidOption(message!("{error}")))
}

/// For each time, the function from a prediction and its baseline to the probability of surviving it.
fn survival_curve(
    model: &Model,
    scoring: &ScoringOptions,
) -> Result<Vec<impl Fn(f64, usize) -> f64 + use<>>> {
    if scoring.at.is_empty() {
        return Ok(Vec::new());
    }
    let problem = format_args!("needs a survival model, not {}", model.objective());
    ensure!(
        model.survival().is_some(),
        Conflict,
        "{} {problem}; train with {}",
        Opt::At,
        Opt::Event
    );
    let alterations = [
        (Opt::Margin, scoring.margin),
        (Opt::Leaves, scoring.leaves),
        (Opt::Interval, scoring.interval.is_some()),
        (Opt::Rounds, scoring.rounds.is_some() && model.baseline().is_some()),
    ];
    for (option, is_set) in alterations {
        let reason = "follows from the model's own predictions";
        ensure!(!is_set, Conflict, "{} {reason}, so it cannot go with {}", Opt::At, option);
    }
    let refuse = |error| match error {
        ModelError::NoBaseline => {
            Error::Conflict(message!("{error}; to fit one, continue it on its training rows"))
        }
        _ => Error::InvalidOption(message!("{}: {error}", Opt::At)),
    };
    scoring.at.iter().map(|&time| model.survival_at(time).map_err(refuse)).collect()
}

pub(crate) fn width(model: &Model, scoring: &ScoringOptions) -> usize {
    let rounds = scoring.rounds.or(model.default_rounds()).unwrap_or(usize::MAX);
    match scoring.leaves {
        true => model.trees_by_round().take(rounds).map(<[_]>::len).sum(),
        false => {
            model.prediction_width(PredictOptions::default().margin(scoring.margin))
                + 2 * usize::from(scoring.interval.is_some())
                + scoring.at.len()
        }
    }
}

/// The offsets in the columns that `roles` name, or else the model's own roles.
pub(crate) fn row_offsets(
    model: &Model,
    roles: Option<&Roles>,
    table: &Table,
) -> Result<Option<Vec<f64>>> {
    let roles = roles.unwrap_or(model.roles());
    let advice = || message!("supply it, or pass {} to do without", Opt::NoOffset);
    for name in [&roles.offset, &roles.exposure].into_iter().flatten() {
        let problem =
            format_args!("there is no column {name:?}, which the model adds as an offset");
        ensure!(has_column(table, name), Data, "{}: {problem}; {}", table.name(), advice());
    }
    let offsets = offsets(table, roles, true)?;
    let is_enough = offsets.is_some() || !model.roles().needs_offset;
    ensure!(is_enough, MissingOption, "the model was trained with an offset; {}", advice());
    Ok(offsets)
}

/// The model's features, with every warning about the table.
pub(crate) fn encode(
    model: &Model,
    encoder: &Encoder,
    table: &Table,
) -> Result<(Encoded, Warnings)> {
    let by_position = by_position(model.target(), model.seen());
    let (encoded, about_values) = encoder.table(model.schema(), table, by_position)?;
    let mut warnings = table.warnings().clone();
    warnings.extend(about_values);
    warnings.extend(gross_changes(model, &encoded.features()));
    Ok((encoded, warnings))
}

/// A warning for each column that is nothing like it was in training.
pub(crate) fn gross_changes(model: &Model, rows: &Features<'_>) -> Vec<tables::Warning> {
    let rough = |size: f64| format!("{size:.1e}").parse().unwrap_or(size).to_string();
    let warning = |(feature, change)| {
        let column = model.schema().fields.name(feature).into();
        match change {
            GrossChange::AllMissing => {
                tables::Warning::AllMissing { column, count: rows.rows() as u64 }
            }
            GrossChange::OtherScale { size, usual } => {
                tables::Warning::OtherScale { column, size: rough(size), usual: rough(usual) }
            }
        }
    };
    model.gross_changes(rows).into_iter().map(warning).collect()
}

/// The columns that a model can have use for, and `also` these. A reader can skip the others.
pub fn columns_to_read(model: &Model, also: &[String]) -> Columns {
    let roles = model.roles();
    let others =
        [&roles.weight, &roles.offset, &roles.exposure, &roles.group].into_iter().flatten();
    let features = model.schema().fields.iter().map(|field| &field.name);
    Columns::Only(features.chain(others).chain(also).cloned().collect())
}
