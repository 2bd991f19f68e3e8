//! Scores a stream of any length, and names the columns of its results.

use gbm::{Model, Transform, most_likely_class};
use ghist::Categories;
use tables::{Encoder, Output, Reader, Table, Warnings, Writer};

use crate::apply::predict::{score, width};
use crate::error::ensure;
use crate::{Predictions, Result, ScoringOptions, Warning};

/// The most rows in a batch, and the most features or outputs in all of them.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_VALUES: usize = 1 << 24;

pub(crate) fn kept(table: &Table, names: &[String]) -> Result<Vec<Output>> {
    Ok(names.iter().map(|name| Output::kept(table.column(name)?)).collect::<Result<_, _>>()?)
}

/// The rows in a batch of about `values` features, or results of which a row has `width`.
pub(crate) fn batch_rows(model: &Model, values: usize, width: usize) -> usize {
    // Sparse rows are not as wide as their schema, so that alone never makes a batch very short.
    let widest = model.schema().fields.len().clamp(1, 1 << 12).max(width);
    BATCH_ROWS.min(values / widest)
}

/// Does `work` on each batch of so many `rows`, and merges their warnings.
pub(crate) fn each_batch(
    reader: Reader,
    rows: usize,
    mut work: impl FnMut(&Table) -> Result<Warnings>,
) -> Result<Vec<Warning>> {
    let (file, mut warnings) = (reader.name().to_owned(), Warnings::default());
    for table in reader.batches(rows) {
        warnings.extend(work(&table?)?);
    }
    Ok(Warning::in_file(&file, warnings))
}

/// Scores a stream batch by batch, and finishes `writer` with one row per row: the kept columns, then
/// the outputs. Those of a classifier are the label and each class's probability.
///
/// # Errors
/// As [`predict`](crate::predict), and if reading or writing fails. An older file is then left as it was.
pub fn predict_stream(
    model: &Model,
    reader: Reader,
    mut writer: Writer,
    scoring: &ScoringOptions,
) -> Result<Vec<Warning>> {
    let width = width(model, scoring);
    ensure!(width > 0, Conflict, "there are no trees in those rounds, and so no leaves");
    let labels = model.classes().unwrap_or(Categories::Codes(0));
    let label_bytes = (0..labels.len()).filter_map(|i| Some(labels.label(i)?.len())).max();
    let widest = width.max(model.outputs()).max(label_bytes.unwrap_or(0) / size_of::<f64>());
    let encoder = Encoder::new(model.schema());
    let warnings = each_batch(reader, batch_rows(model, BATCH_VALUES, widest), |table| {
        let mut columns = kept(table, &scoring.keep)?;
        let (predictions, warnings) = score(model, &encoder, table, scoring)?;
        columns.extend(match scoring.leaves {
            true => leaves(&predictions),
            false => outputs(model, &predictions, scoring),
        });
        writer.write(&columns)?;
        Ok(warnings)
    })?;
    writer.finish()?;
    Ok(warnings)
}

fn leaves(predictions: &Predictions) -> Vec<Output> {
    let column = |tree: usize| {
        let leaves = predictions.values.chunks(predictions.width).map(|row| row[tree] as u32);
        Output::labels(format!("leaf_{tree}"), &Categories::Codes(u32::MAX), leaves)
    };
    (0..predictions.width).map(column).collect()
}

/// The columns for some predictions.
pub(crate) fn outputs(
    model: &Model,
    predictions: &Predictions,
    scoring: &ScoringOptions,
) -> Vec<Output> {
    let rows = predictions.values.chunks(predictions.width);
    let width = predictions.width - 2 * usize::from(scoring.interval.is_some());
    let column = |name: String, i: usize| Output::numbers(name, rows.clone().map(|row| row[i]));
    let each = |stem: &str| -> Vec<Output> {
        let is_bare = model.transform().has_sd() && !scoring.margin;
        let name = |output| match width {
            1 => stem.into(),
            _ if is_bare => output,
            _ => format!("{stem}_{output}"),
        };
        let names = model.output_names().into_iter().map(name);
        names.zip(0..width).map(|(name, i)| column(name, i)).collect()
    };
    let unnamed =
        (model.transform() == Transform::Softmax).then_some(Categories::Codes(width as u32));
    let classes = model.classes().or(unnamed).filter(|_| model.target().columns.len() < 2);
    match (classes, model.transform()) {
        _ if scoring.margin => each("margin"),
        _ if !scoring.at.is_empty() => {
            let names = scoring.at.iter().map(|time| format!("survival_{time}"));
            let names = ["prediction".into()].into_iter().chain(names);
            names.zip(0..).map(|(name, i)| column(name, i)).collect()
        }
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
