//! A model that is applied again and again, as in a server.

use std::sync::Arc;

use gbm::{ColumnDrift, Model, PredictOptions};
use ghist::Features;
use messages::message;
use tables::{Encoded, Encoder, RowValue, Table};

use crate::apply::predict::{self, encode, score_features};
use crate::error::ensure;
use crate::{
    Error, Explainer, ExplainerOptions, Predictions, Result, ScoringOptions, Stages, Warning,
};

/// What stands for a single row in messages.
const ROW: &str = "X";

/// A model with its [`Encoder`], so that a call costs only what its rows and the trees do.
///
/// The methods for one row give what [`Predictor::predict`] gives for a table of that row. They run on the
/// calling thread, and need no pool.
///
/// ```
/// use std::ops::ControlFlow;
/// use tallyboost::tables::RowValue;
/// use tallyboost::{Job, Predictor, Reader, Recipe};
///
/// let csv = format!("size,town,price\n{}", "50,Oslo,9\n70,Bergen,4\n".repeat(20));
/// let table = Reader::new("homes", std::io::Cursor::new(csv), &Default::default())?.read_all()?;
/// let job = Job::new(table.clone(), &Recipe::new("price"))?;
/// let predictor = Predictor::new(job.train(|_| ControlFlow::Continue(()))?.model);
///
/// assert!(predictor.row_names().eq(["size", "town"]));
/// let row = [RowValue::Integer(50), RowValue::Text("Oslo")];
/// let one = predictor.predict_row(&row, &Default::default())?;
/// assert_eq!(one.values, predictor.predict(&table, &Default::default())?.values[..1]);
/// # Ok::<(), tallyboost::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predictor {
    model: Arc<Model>,
    encoder: Arc<Encoder>,
}

impl Predictor {
    /// Takes a model. The first row with a category then pays for indexing that feature's list.
    pub fn new(model: impl Into<Arc<Model>>) -> Self {
        let model = model.into();
        Self { encoder: Arc::new(Encoder::new(model.schema())), model }
    }

    /// The model.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// As [`predict`](crate::predict).
    ///
    /// # Errors
    /// As [`predict`](crate::predict).
    pub fn predict(&self, table: &Table, scoring: &ScoringOptions) -> Result<Predictions> {
        predict::predict_with(&self.model, &self.encoder, table, scoring)
    }

    /// As [`Explainer::new`].
    ///
    /// # Errors
    /// As [`Explainer::new`].
    pub fn explainer(&self, options: ExplainerOptions) -> Result<Explainer<'_>> {
        Explainer::with(&self.model, Arc::clone(&self.encoder), options)
    }

    /// The predictions for a table after each round in turn.
    ///
    /// # Errors
    /// As [`predict`](crate::predict), and if `scoring` asks for more than predictions or margins.
    pub fn stages(
        &self,
        table: &Table,
        scoring: &ScoringOptions,
    ) -> Result<(Stages, Vec<Warning>)> {
        Stages::new(Arc::clone(&self.model), &self.encoder, table, scoring)
    }

    /// How a table's columns differ from those of training. It is empty for an imported model.
    ///
    /// # Errors
    /// As [`Predictor::encode`].
    pub fn drift(&self, table: &Table) -> Result<Vec<ColumnDrift>> {
        let mut drift = Vec::new();
        self.model.count_drift(&self.encode(table)?.features(), &mut drift);
        Ok(drift)
    }

    /// A table's features as the trees see them.
    ///
    /// # Errors
    /// If a column is absent, or a value does not fit its column's type.
    pub fn encode(&self, table: &Table) -> Result<Encoded> {
        Ok(encode(&self.model, &self.encoder, table)?.0)
    }

    /// The columns of a row: the features, and then the model's offset and exposure if it names any.
    pub fn row_names(&self) -> impl Iterator<Item = &str> {
        self.model.row_names()
    }

    /// Scores one row, which has a value for each of [`Predictor::row_names`]. With
    /// [`no_offset`](ScoringOptions::no_offset) or [`leaves`](ScoringOptions::leaves), the features are enough.
    ///
    /// # Errors
    /// As [`predict`](crate::predict), and if an offset or exposure is not typed as a number.
    pub fn predict_row(
        &self,
        row: &[RowValue<'_>],
        scoring: &ScoringOptions,
    ) -> Result<Predictions> {
        let schema = self.model.schema();
        let (features, others) = row.split_at(schema.fields.len().min(row.len()));
        let offset = self.offset(others, scoring)?;
        let (encoded, warnings) = self.encoder.whole_row(schema, ROW, features)?;
        let offsets = offset.as_ref().map(std::slice::from_ref);
        let predictions = score_features(&self.model, &encoded.features(), offsets, scoring)?;
        Ok(Predictions { warnings: Warning::in_file(ROW, warnings), ..predictions })
    }

    /// Scores one row of a dense matrix.
    ///
    /// # Errors
    /// As [`predict`](crate::predict).
    pub fn predict_numbers<T: Copy + Into<f64>>(
        &self,
        row: &[T],
        options: PredictOptions<'_>,
    ) -> Result<Predictions> {
        let (model, mut warnings) = (&self.model, Vec::new());
        let mut values = vec![0.0; model.outputs()];
        let width = if self.encoder.keeps_numbers() {
            model.predict_row(row, options, &mut values)?.len()
        } else {
            let mut row: Vec<f64> = row.iter().map(|&number| number.into()).collect();
            warnings =
                Warning::in_file(ROW, self.encoder.matrix_row(model.schema(), ROW, &mut row)?);
            model.predict_row(&row, options, &mut values)?.len()
        };
        values.truncate(width);
        Ok(Predictions { values, width, warnings })
    }

    /// Scores a sparse matrix of one row.
    ///
    /// # Errors
    /// As [`predict`](crate::predict), and if there is not just one row.
    pub fn predict_sparse(
        &self,
        row: &Features<'_>,
        scoring: &ScoringOptions,
    ) -> Result<Predictions> {
        ensure!(row.rows() == 1, Data, "{ROW}: there are {} rows, and not one", row.rows());
        let problem = "the model has features that a sparse matrix cannot hold";
        ensure!(self.encoder.keeps_numbers(), Data, "{ROW}: {problem}");
        self.offset(&[], scoring)?;
        score_features(&self.model, row, None, scoring)
    }

    /// A row's offset plus the logarithm of its exposure, from the `values` after its features.
    fn offset(&self, values: &[RowValue<'_>], scoring: &ScoringOptions) -> Result<Option<f64>> {
        if scoring.no_offset || scoring.leaves {
            return Ok(None);
        }
        let numbers = values.iter().map(|value| value.number().unwrap_or(f64::NAN));
        self.model.row_offset(numbers).map_err(|error| Error::Data(message!("{ROW}: {error}")))
    }
}
