//! Applies a model to a table, or to a stream of any length.

use gbm::{Model, PredictOptions, Quantiles, Roles, Transform, most_likely_class};
use ghist::{Categories, Features};
use tables::{Columns, Encoded, Output, Reader, Table, Warnings, Writer};

use crate::error::{ensure, file_name};
use crate::interrupt::in_pieces;
use crate::recipe::parameter;
use crate::rows::{has_column, offsets};
use crate::{Error, Interrupt, Result, Warning};

/// The most rows in a batch of a stream, and the most features or outputs in all of them.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_VALUES: usize = 1 << 24;
/// The most rows times trees before the first look at an interrupt: some seconds of work.
const UNINTERRUPTED: usize = 1 << 31;

/// What to predict. By default: predictions from the model's default rounds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scoring {
    /// Gives margins, which are not transformed.
    pub margin: bool,
    /// Gives the leaf that a row reaches in each tree, by its number among the tree's nodes.
    pub leaves: bool,
    /// Adds the two ends of an interval that holds the label this often, such as 0.9. The model must
    /// have been [calibrated](crate::Recipe::calibrate).
    pub interval: Option<f64>,
    /// Uses only the first rounds.
    pub rounds: Option<usize>,
    /// Leaves out the offset and exposure, so that expected counts become rates.
    pub no_offset: bool,
    /// Input columns for [`predict_stream`] to copy in front of the outputs.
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
    /// With an interval, its lower and upper end come last.
    pub values: Vec<f64>,
    /// How many there are per row.
    pub width: usize,
    /// Remarks on the table.
    pub warnings: Warnings,
}

/// Scores every row. Columns are matched by name, and categories by value.
///
/// # Errors
/// If a column is absent, a value does not fit its column's type, or the model has too few rounds.
pub fn predict(model: &Model, table: &Table, scoring: &Scoring) -> Result<Predictions> {
    let options = PredictOptions::default().margin(scoring.margin).rounds(scoring.rounds);
    let roles = scoring.roles.as_ref().unwrap_or(model.roles());
    let offsets = row_offsets(roles, table, scoring.no_offset || scoring.leaves)?;
    let ends = scoring.interval.map(|level| intervals(model, scoring, level)).transpose()?;
    let score = |features: &Features<'_>, offsets: Option<&[f64]>| {
        let options = match offsets {
            Some(offsets) => options.offsets(offsets),
            None if scoring.no_offset => options.without_offsets(),
            None => options,
        };
        if scoring.leaves {
            return Ok(model.leaf_indices(features, options)?.into_iter().map(f64::from).collect());
        }
        let values = model.predict(features, options)?;
        let Some(ends) = &ends else { return Ok(values) };
        let rows = values.chunks(model.prediction_width(options));
        Ok(rows.flat_map(|row| row.iter().copied().chain(ends(row))).collect())
    };
    let (encoded, warnings) = encode(model, table)?;
    let (rows, size) = ((&encoded.features(), offsets.as_deref()), model.trees().len().max(1));
    let values = in_pieces(scoring.interrupt.as_ref(), UNINTERRUPTED.div_ceil(size), rows, score)?;
    Ok(Predictions { values, width: width(model, scoring), warnings })
}

fn intervals(
    model: &Model,
    scoring: &Scoring,
    level: f64,
) -> Result<impl Fn(&[f64]) -> [f64; 2] + use<>> {
    let has_offset = model.roles().needs_offset;
    ensure(
        !(scoring.margin
            || scoring.leaves
            || scoring.rounds.is_some()
            || (scoring.no_offset && has_offset)),
        "--interval holds only for the model's own predictions, \
         so it cannot go with --margin, --leaves, --rounds or --no-offset",
    )?;
    let absent = "the model has no intervals; train it with --calibrate 0.2";
    let calibration = model.calibration().ok_or_else(|| Error::Options(absent.into()))?;
    calibration.intervals(level).map_err(|error| Error::Options(error.to_string()))
}

fn width(model: &Model, scoring: &Scoring) -> usize {
    let rounds = scoring.rounds.or(model.default_rounds()).unwrap_or(usize::MAX);
    match scoring.leaves {
        true => model.trees_by_round().take(rounds).map(<[_]>::len).sum(),
        false => {
            model.prediction_width(PredictOptions::default().margin(scoring.margin))
                + 2 * usize::from(scoring.interval.is_some())
        }
    }
}

/// The offsets that the columns for them hold, unless they are waived.
pub(crate) fn row_offsets(roles: &Roles, table: &Table, waived: bool) -> Result<Option<Vec<f64>>> {
    if waived {
        return Ok(None);
    }
    for name in [&roles.offset, &roles.exposure].into_iter().flatten() {
        ensure(
            has_column(table, name),
            format_args!(
                "{}: there is no column {name:?}, which the model adds as an offset; \
                 supply it, or pass --no-offset to predict without it",
                file_name(table)
            ),
        )?;
    }
    offsets(table, roles, true)
}

/// The model's features, with every remark on the table.
pub(crate) fn encode(model: &Model, table: &Table) -> Result<(Encoded, Warnings)> {
    let (encoded, remarks) = table.encode(model.schema())?;
    let mut warnings = table.warnings().clone();
    warnings.extend(remarks);
    Ok((encoded, warnings))
}

pub(crate) fn kept(table: &Table, names: &[String]) -> Result<Vec<Output>> {
    Ok(names.iter().map(|name| Output::kept(table.column(name)?)).collect::<Result<_, _>>()?)
}

/// The size of a stream's batches.
pub(crate) struct Batches(usize);

impl Batches {
    /// Batches of about `values` features, or results of which a row has `width`.
    pub fn new(model: &Model, values: usize, width: usize) -> Self {
        // Sparse rows are not as wide as their schema, so that alone never makes a batch very short.
        let widest = model.schema().fields.len().clamp(1, 1 << 12).max(width);
        Self(BATCH_ROWS.min(values / widest))
    }

    /// Does `work` on each batch, and merges their remarks.
    pub fn each(
        self,
        reader: Reader,
        mut work: impl FnMut(&Table) -> Result<Warnings>,
    ) -> Result<Vec<Warning>> {
        let (mut file, mut warnings) = (String::new(), Warnings::default());
        for table in reader.batches(self.0) {
            let table = table?;
            warnings.extend(work(&table)?);
            file = file_name(&table);
        }
        let about_file = |warning| Warning::Data { file: file.clone(), warning };
        Ok(warnings.into_iter().map(about_file).collect())
    }
}

/// Scores a stream batch by batch, and finishes `writer` with one row per row: the kept columns, then
/// the outputs. Those of a classifier are the label and each class's probability.
///
/// # Errors
/// As [`predict`], and if reading or writing fails. An older file is then left as it was.
pub fn predict_stream(
    model: &Model,
    reader: Reader,
    mut writer: Writer,
    scoring: &Scoring,
) -> Result<Vec<Warning>> {
    let width = width(model, scoring);
    ensure(width > 0, "there are no trees in those rounds, and so no leaves")?;
    let batches = Batches::new(model, BATCH_VALUES, width.max(model.outputs()));
    let warnings = batches.each(reader, |table| {
        let mut columns = kept(table, &scoring.keep)?;
        let predictions = predict(model, table, scoring)?;
        columns.extend(match scoring.leaves {
            true => leaves(&predictions),
            false => outputs(model, &predictions, scoring),
        });
        writer.write(&columns)?;
        Ok(predictions.warnings)
    })?;
    writer.finish()?;
    Ok(warnings)
}

/// The columns that a model can have use for, and `also` these. A reader can skip the others.
pub fn columns_to_read(model: &Model, also: &[String]) -> Columns {
    let roles = model.roles();
    let others =
        [&roles.weight, &roles.offset, &roles.exposure, &roles.group].into_iter().flatten();
    let features = model.schema().fields.iter().map(|field| &field.name);
    Columns::Only(features.chain(others).chain(also).cloned().collect())
}

fn leaves(predictions: &Predictions) -> Vec<Output> {
    let column = |tree: usize| {
        let leaves = predictions.values.chunks(predictions.width).map(|row| row[tree] as u32);
        Output::labels(format!("leaf_{tree}"), &Categories::Codes(u32::MAX), leaves)
    };
    (0..predictions.width).map(column).collect()
}

fn outputs(model: &Model, predictions: &Predictions, scoring: &Scoring) -> Vec<Output> {
    let rows = predictions.values.chunks(predictions.width);
    let width = predictions.width - 2 * usize::from(scoring.interval.is_some());
    let column = |name: String, i: usize| Output::numbers(name, rows.clone().map(|row| row[i]));
    let each = |stem: &str| -> Vec<Output> {
        match width {
            1 => vec![column(stem.into(), 0)],
            _ => output_names(model)
                .iter()
                .zip(0..width)
                .map(|(name, i)| column(format!("{stem}_{name}"), i))
                .collect(),
        }
    };
    let unnamed =
        (model.transform() == Transform::Softmax).then_some(Categories::Codes(width as u32));
    let classes = model.classes().or(unnamed).filter(|_| model.target().columns.len() < 2);
    match (classes, model.transform()) {
        _ if scoring.margin => each("margin"),
        _ if scoring.interval.is_some() => {
            let ends = [column("lower".into(), width), column("upper".into(), width + 1)];
            each("prediction").into_iter().chain(ends).collect()
        }
        (Some(classes), Transform::Argmax | Transform::Step) => {
            vec![Output::labels("prediction", &classes, rows.map(|row| row[0] as u32))]
        }
        (Some(classes), _) => {
            let likeliest = rows.clone().map(|row| most_likely_class(row) as u32);
            let mut columns = vec![Output::labels("prediction", &classes, likeliest)];
            let name = |class| format!("p_{}", classes.label(class).unwrap_or_default());
            if width == 1 {
                columns.push(Output::numbers(name(0), rows.clone().map(|row| 1.0 - row[0])));
            }
            columns.extend((0..width).map(|i| column(name(i + usize::from(width == 1)), i)));
            columns
        }
        (None, Transform::Sigmoid { .. }) if width > 1 => each("p"),
        (None, _) => each("prediction"),
    }
}

/// What tells several outputs apart: their target column, class, quantile level or else number.
pub(crate) fn output_names(model: &Model) -> Vec<String> {
    let classes = model.classes().map(|all| (0..all.len()).filter_map(|i| all.label(i)).collect());
    let levels = parameter(model, "quantiles").and_then(|text| text.parse::<Quantiles>().ok());
    let levels = levels.map(|levels| levels.0.iter().map(f64::to_string).collect());
    [Some(model.target().columns.clone()), classes, levels]
        .into_iter()
        .flatten()
        .find(|names: &Vec<String>| names.len() == model.outputs())
        .unwrap_or_else(|| (0..model.outputs()).map(|i| i.to_string()).collect())
}
