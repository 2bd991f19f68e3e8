//! Each row's prediction by a model that did not train on it.

use std::sync::Arc;

use gbm::Model;
use tables::{Output, Reader, Table, Writer};

use super::Job;
use crate::apply::stream::{kept, outputs};
use crate::error::ensure;
use crate::input::rows::drop_zero_weights;
use crate::source::Workload;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::{CrossValidation, Predictions, Result};

const BATCH_ROWS: usize = 1 << 16;

/// The outcome of [`Job::out_of_fold`]. It has the rows whose weight is above 0, in the order that they
/// were given in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfFold {
    /// The predictions, row by row: the mean if several folds held a row out, and NaN if none did.
    pub values: Vec<f64>,
    /// How many there are per row.
    pub width: usize,
    /// For each row, the last fold that held it out, from 0.
    pub folds: Vec<Option<u32>>,
    /// For each row of a table in memory, whether it is among those, unless all are.
    pub has_weight: Option<Arc<[bool]>>,
    /// It names the columns.
    model: Arc<Model>,
}

impl Job {
    /// Predicts the rows that each fold of this job's cross-validation held out.
    ///
    /// # Errors
    /// If the rows can no longer be read, or there is no memory for the result.
    pub fn out_of_fold(&self, outcome: &CrossValidation) -> Result<OutOfFold> {
        let (rows, model) = (self.rows(), Arc::clone(&outcome.models[0].1));
        self.training
            .reserve(Workload { predicted_rows: rows, ..Workload::default() }, &self.plan)?;
        let width = model.transform().width(model.outputs());
        let (mut values, mut counts) = (vec![0.0; rows * width], vec![0_u16; rows]);
        let mut folds = vec![None; rows];
        for (fold, model) in &outcome.models {
            let scan = Scan::HeldOut(Arc::clone(model), fold.clone());
            let ScanOutput::HeldOut(numbers, own) = self.training.scan(scan)? else {
                return Err(unexpected_reply());
            };
            for (row, own) in numbers.into_iter().map(|it| it as usize).zip(own.chunks(width)) {
                *folds.get_mut(row).ok_or_else(unexpected_reply)? = Some(fold.index);
                values[row * width..].iter_mut().zip(own).for_each(|(sum, value)| *sum += value);
                counts[row] += 1;
            }
        }
        for (sums, count) in values.chunks_mut(width).zip(counts) {
            sums.iter_mut().for_each(|sum| *sum /= f64::from(count));
        }
        Ok(OutOfFold { values, width, folds, has_weight: self.plan.has_weight.clone(), model })
    }
}

impl OutOfFold {
    /// Finishes `writer` with the columns of [`predict_stream`](crate::predict_stream), after each row's
    /// fold, which counts from 1. To `keep` some columns, a reader gives the job's rows again.
    ///
    /// # Errors
    /// If reading or writing fails, or the reader has other rows.
    pub fn write(&self, keep: Option<(Reader, &[String])>, mut writer: Writer) -> Result<()> {
        let (mut done, all) = (0, self.folds.len());
        let mut write = |mut columns: Vec<Output>, rows: usize| -> Result<()> {
            ensure!(done + rows <= all, Data, "the data has gained rows since it was read");
            columns.extend(self.columns(done..done + rows));
            done += rows;
            Ok(writer.write(&columns)?)
        };
        match keep {
            Some((reader, names)) => {
                for batch in reader.batches(BATCH_ROWS) {
                    let table: Table =
                        drop_zero_weights(batch?, self.model.roles().weight.as_deref())?;
                    write(kept(&table, names)?, table.rows())?;
                }
            }
            None => self.folds.chunks(BATCH_ROWS).try_for_each(|it| write(Vec::new(), it.len()))?,
        }
        ensure!(done == all, Data, "the data has lost rows since it was read");
        Ok(writer.finish()?)
    }

    fn columns(&self, rows: std::ops::Range<usize>) -> impl Iterator<Item = Output> {
        let (folds, width) = (&self.folds[rows.clone()], self.width);
        let values = self.values[rows.start * width..rows.end * width].into();
        let predictions = Predictions { values, width, warnings: Vec::new() };
        let numbers =
            Output::integers("fold", folds.iter().map(|fold| fold.map(|it| i64::from(it) + 1)));
        let is_unscored = Vec::from_iter(folds.iter().map(Option::is_none));
        let own = outputs(&self.model, &predictions, &Default::default());
        [numbers].into_iter().chain(own.into_iter().map(move |column| column.without(&is_unscored)))
    }
}
