//! SHAP values for a table, or for a stream of any length.

use std::sync::Arc;

use gbm::{ColumnDrift, ExplainOptions, Model, Monotones, Roles};
use ghist::Features;
use messages::Opt;
use report::{Explanation, Report, Sample};
use tables::{Encoded, Encoder, Output, Reader, Table, Writer, limits};

use crate::apply::predict::{encode, row_offsets};
use crate::apply::stream::{batch_rows, each_batch, kept};
use crate::error::ensure;
use crate::runtime::interrupt::in_pieces;
use crate::{Interrupt, Predictions, Result, Warning, check_constraints};

/// The most values in a batch of a stream. Their text takes three times their memory.
const BATCH_VALUES: usize = 1 << 21;
/// The rows to explain before the first look at an interrupt.
const FIRST_PIECE: usize = 1024;

/// What to explain. By default: path-dependent SHAP values of the model's default rounds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExplainerOptions {
    /// Gives a value for each pair of features.
    pub interactions: bool,
    /// Rows from which a feature that is left out takes its value, for interventional values.
    pub background: Option<Table>,
    /// Uses only the first rounds.
    pub rounds: Option<usize>,
    /// Leaves the offset and exposure out of the bias.
    pub no_offset: bool,
    /// Input columns for a stream to copy in front of the values.
    pub keep: Vec<String>,
    /// Takes the offset and exposure from the columns named here, rather than from the model's.
    pub roles: Option<Roles>,
    /// Lets another thread end the work.
    pub interrupt: Option<Interrupt>,
}

/// A model that is ready to explain tables.
///
/// ```
/// use std::ops::ControlFlow;
/// use tallyboost::{Explainer, ExplainerOptions, Job, Recipe, Table};
///
/// let table = Table::read("../../examples/penguins.csv", &Default::default())?;
/// let job = Job::new(table.clone(), &Recipe::new("species"))?;
/// let model = job.train(|_| ControlFlow::Continue(()))?.model;
///
/// let values = Explainer::new(&model, ExplainerOptions::default())?.explain(&table)?;
/// assert_eq!(values.width, 3 * (model.schema().fields.len() + 1));
/// # Ok::<(), tallyboost::Error>(())
/// ```
#[derive(Debug)]
pub struct Explainer<'m> {
    model: &'m Model,
    encoder: Arc<Encoder>,
    options: ExplainerOptions,
    background: Option<Encoded>,
    warnings: Vec<Warning>,
}

/// What a report keeps of the rows so far.
struct Seen {
    rows: u64,
    sample: Sample,
    drift: Vec<ColumnDrift>,
}

impl Seen {
    fn new(model: &Model) -> Self {
        Self { rows: 0, sample: Sample::new(model), drift: Vec::new() }
    }

    fn add(&mut self, model: &Model, rows: &Features<'_>) {
        self.rows += rows.rows() as u64;
        self.sample.offer(rows);
        model.count_drift(rows, &mut self.drift);
    }
}

impl<'m> Explainer<'m> {
    /// The most rows in a background sample. Every row that is explained meets each of them.
    pub const MAX_BACKGROUND: usize = 10_000;

    /// Prepares the background sample.
    ///
    /// # Errors
    /// If it is empty or too long, lacks a column, or has a value that does not fit its column's type.
    pub fn new(model: &'m Model, options: ExplainerOptions) -> Result<Self> {
        Self::with(model, Arc::new(Encoder::new(model.schema())), options)
    }

    pub(crate) fn with(
        model: &'m Model,
        encoder: Arc<Encoder>,
        mut options: ExplainerOptions,
    ) -> Result<Self> {
        let (mut background, mut warnings) = (None, Vec::new());
        if let Some(table) = options.background.take() {
            let (name, rows, most) = (table.name(), table.rows(), Self::MAX_BACKGROUND);
            let needs = format_args!("needs 1 to {most} rows, not {rows}; about 100 are usual");
            let is_in_range = (1..=most).contains(&rows);
            ensure!(is_in_range, InvalidOption, "{name}: {} {needs}", Opt::Background);
            let (encoded, about_values) = encode(model, &encoder, &table)?;
            background = Some(encoded);
            warnings = Warning::about(&table, about_values);
        }
        Ok(Self { model, encoder, options, background, warnings })
    }

    /// Warnings about the background sample.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Explains every row, in the layout of [`Model::shap_values`] or [`Model::shap_interactions`].
    ///
    /// # Errors
    /// As [`predict`](crate::predict) and [`Model::shap_values`].
    pub fn explain(&self, table: &Table) -> Result<Predictions> {
        let (encoded, warnings) = encode(self.model, &self.encoder, table)?;
        let values = self.table_values(table, &encoded.features())?;
        Ok(Predictions { values, width: self.width(), warnings: Warning::about(table, warnings) })
    }

    /// Explains a stream batch by batch, and finishes `writer` with one row per row: the kept columns,
    /// then for each output its values and its bias.
    ///
    /// # Errors
    /// As [`Explainer::explain`], and if reading or writing fails. An older file is then left as it was.
    pub fn stream(&self, reader: Reader, writer: Writer) -> Result<Vec<Warning>> {
        self.pass(reader, Some(writer), None)
    }

    /// Explains a sample of a stream for a report. With a `writer`, it also does what
    /// [`Explainer::stream`] does.
    ///
    /// # Errors
    /// As [`Explainer::stream`], and if there are no rows.
    pub fn report(
        &self,
        reader: Reader,
        writer: Option<Writer>,
    ) -> Result<(Report<'m>, Vec<Warning>)> {
        let mut seen = Seen::new(self.model);
        let warnings = self.pass(reader, writer, Some(&mut seen))?;
        self.report_of(seen, warnings)
    }

    /// As [`Explainer::report`], for a table.
    ///
    /// # Errors
    /// As [`Explainer::explain`], and if there are no rows.
    pub fn report_on(&self, table: &Table) -> Result<(Report<'m>, Vec<Warning>)> {
        let (encoded, warnings) = encode(self.model, &self.encoder, table)?;
        let mut seen = Seen::new(self.model);
        seen.add(self.model, &encoded.features());
        self.report_of(seen, Warning::about(table, warnings))
    }

    fn report_of(&self, seen: Seen, warnings: Vec<Warning>) -> Result<(Report<'m>, Vec<Warning>)> {
        let mut report = Report::new(self.model, seen.rows);
        (report.explanation, report.drift) = (Some(self.explanation(seen.sample)?), seen.drift);
        report.constraints = check_constraints(self.model, &Monotones::default())?;
        report.warnings = warnings.iter().map(Warning::for_page).collect();
        Ok((report, warnings))
    }

    pub(super) fn explanation(&self, sample: Sample) -> Result<Explanation<'m>> {
        ensure!(!sample.is_empty(), Data, "there are no rows to report on");
        let background = self.background.as_ref().map(|rows| rows.features().rows());
        Explanation::new(self.model, sample, self.options.rounds, background, |rows| {
            self.values(rows, None, false)
        })
    }

    fn pass(
        &self,
        reader: Reader,
        writer: Option<Writer>,
        mut seen: Option<&mut Seen>,
    ) -> Result<Vec<Warning>> {
        let mut out = writer.map(|writer| self.columns().map(|all| (writer, all))).transpose()?;
        let width = if out.is_some() { self.width() } else { 0 };
        let warnings = each_batch(reader, batch_rows(self.model, BATCH_VALUES, width), |table| {
            let (encoded, warnings) = encode(self.model, &self.encoder, table)?;
            let features = encoded.features();
            if let Some((writer, columns)) = &mut out {
                let mut outputs = kept(table, &self.options.keep)?;
                let values = self.table_values(table, &features)?;
                outputs.extend(columns.iter().map(|(name, i)| {
                    Output::numbers(name, values.chunks(width).map(|row| row[*i]))
                }));
                writer.write(&outputs)?;
            }
            if let Some(seen) = &mut seen {
                seen.add(self.model, &features);
            }
            Ok(warnings)
        })?;
        out.map(|(writer, _)| writer.finish()).transpose()?;
        Ok(warnings)
    }

    fn table_values(&self, table: &Table, features: &Features<'_>) -> Result<Vec<f64>> {
        let ExplainerOptions { roles, no_offset, interrupt, interactions, .. } = &self.options;
        let offsets =
            if *no_offset { None } else { row_offsets(self.model, roles.as_ref(), table)? };
        in_pieces(interrupt.as_ref(), FIRST_PIECE, features, offsets.as_deref(), |rows, offsets| {
            self.values(rows, offsets, *interactions)
        })
    }

    fn values(&self, rows: &Features, offsets: Option<&[f64]>, pairs: bool) -> Result<Vec<f64>> {
        let background = self.background.as_ref().map(Encoded::features);
        let options = ExplainOptions::default().rounds(self.options.rounds);
        let mut options = match offsets {
            Some(offsets) => options.offsets(offsets),
            None => options.without_offsets(),
        };
        if let Some(background) = &background {
            options = options.background(background);
        }
        Ok(match pairs {
            true => self.model.shap_interactions(rows, options)?,
            false => self.model.shap_values(rows, options)?,
        })
    }

    /// The number of values per row.
    fn width(&self) -> usize {
        let side = self.model.schema().fields.len() + 1;
        let per_output = side.saturating_pow(1 + u32::from(self.options.interactions));
        per_output.saturating_mul(self.model.outputs())
    }

    /// The name of each column to write, and its place among a row's values.
    fn columns(&self) -> Result<Vec<(String, usize)>> {
        let (fields, width) = (&self.model.schema().fields, self.width());
        let limit = limits::COLUMNS;
        ensure!(width <= limit, Conflict, "a row would have {width} values; the limit is {limit}");
        let (mut columns, per_output) = (Vec::new(), width / self.model.outputs());
        for (name, start) in self.model.output_names().iter().zip((0..).step_by(per_output)) {
            let (shap, bias) = match self.model.outputs() {
                1 => ("shap_".into(), "bias".into()),
                _ => (format!("shap_{name}:"), format!("bias_{name}")),
            };
            for (i, first) in fields.iter().map(|field| &field.name).enumerate() {
                if self.options.interactions {
                    let pairs = fields.iter().map(|other| format!("{shap}{first}*{}", other.name));
                    columns.extend(pairs.zip(start + i * (fields.len() + 1)..));
                } else {
                    columns.push((format!("{shap}{first}"), start + i));
                }
            }
            columns.push((bias, start + per_output - 1));
        }
        Ok(columns)
    }
}
