//! Applies a model to a table, or to a stream of any length.

use gbm::{Model, PredictOptions, Quantiles, Transform, most_likely_class};
use ghist::Categories;
use tables::{Columns, Output, Reader, Table, Warnings, Writer};

use crate::error::{ensure, file_name};
use crate::recipe::parameter;
use crate::rows::{has_column, offsets};
use crate::{Result, Warning};

/// The most rows in a batch of a stream, and the most features or outputs in all of them.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_VALUES: usize = 1 << 24;

/// What to predict. By default: predictions from all of the model's rounds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scoring {
    /// Gives margins, which are not transformed.
    pub margin: bool,
    /// Uses only the first rounds.
    pub rounds: Option<usize>,
    /// Leaves out the offset and exposure, so that expected counts become rates.
    pub no_offset: bool,
    /// Input columns for [`predict_stream`] to copy in front of the outputs.
    pub keep: Vec<String>,
}

/// The outcome of [`predict`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The numbers, row by row. A classifier gives probabilities: with two classes, that of the second.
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
    let roles = model.roles();
    for name in [&roles.offset, &roles.exposure].into_iter().flatten() {
        ensure(
            scoring.no_offset || has_column(table, name),
            format_args!(
                "{}: there is no column {name:?}, which the model adds as an offset; \
                 supply it, or pass --no-offset to predict without it",
                file_name(table)
            ),
        )?;
    }
    let offsets = if scoring.no_offset { None } else { offsets(table, roles, true)? };
    let options = PredictOptions::default().margin(scoring.margin).rounds(scoring.rounds);
    let options = match &offsets {
        Some(offsets) => options.offsets(offsets),
        None if scoring.no_offset => options.without_offsets(),
        None => options,
    };
    let (encoded, remarks) = table.encode(model.schema())?;
    let mut warnings = table.warnings().clone();
    warnings.extend(remarks);
    let values = model.predict(&encoded.features(), options)?;
    Ok(Predictions { values, width: model.prediction_width(options), warnings })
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
    // Sparse rows are not as wide as their schema, so a batch never gets very short.
    let widest = model.schema().fields.len().min(1 << 12).max(model.outputs());
    let (mut file, mut warnings) = (String::new(), Warnings::default());
    for table in reader.batches(BATCH_ROWS.min(BATCH_VALUES / widest)) {
        let table = table?;
        let kept = scoring.keep.iter().map(|name| Output::kept(table.column(name)?));
        let mut columns: Vec<_> = kept.collect::<Result<_, _>>()?;
        let predictions = predict(model, &table, scoring)?;
        columns.extend(outputs(model, &predictions, scoring.margin));
        writer.write(&columns)?;
        warnings.extend(predictions.warnings);
        file = file_name(&table);
    }
    writer.finish()?;
    Ok(warnings.into_iter().map(|warning| Warning::Data { file: file.clone(), warning }).collect())
}

/// The columns that a model can have use for, and `also` these. A reader can skip the others.
pub fn columns_to_read(model: &Model, also: &[String]) -> Columns {
    let roles = model.roles();
    let others =
        [&roles.weight, &roles.offset, &roles.exposure, &roles.group].into_iter().flatten();
    let features = model.schema().fields.iter().map(|field| &field.name);
    Columns::Only(features.chain(others).chain(also).cloned().collect())
}

fn outputs(model: &Model, predictions: &Predictions, margin: bool) -> Vec<Output> {
    let (rows, width) = (predictions.values.chunks(predictions.width), predictions.width);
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
        _ if margin => each("margin"),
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
fn output_names(model: &Model) -> Vec<String> {
    let classes = model.classes().map(|all| (0..all.len()).filter_map(|i| all.label(i)).collect());
    let levels = parameter(model, "quantiles").and_then(|text| text.parse::<Quantiles>().ok());
    let levels = levels.map(|levels| levels.0.iter().map(f64::to_string).collect());
    [Some(model.target().columns.clone()), classes, levels]
        .into_iter()
        .flatten()
        .find(|names: &Vec<String>| names.len() == model.outputs())
        .unwrap_or_else(|| (0..model.outputs()).map(|i| i.to_string()).collect())
}
