//! Features that are already numbers in memory, and go by position rather than by name.

use std::fmt::Debug;
use std::sync::Arc;

use arrow_array::Float64Array;
use ghist::{Features, Schema};
use rayon::prelude::*;

use crate::column::in_order;
use crate::encode::row::check_width;
use crate::encode::{Encoder, FeatureValues, encode};
use crate::error::quote;
use crate::origin::Origin;
use crate::{Column, Error, Result, Warnings};

/// The owner of a dense or sparse matrix, which lends it to a [`Table`](crate::Table).
pub trait Matrix: Debug + Send + Sync {
    /// A view of all rows, the same every time. It is asked for often.
    fn features(&self) -> Features<'_>;

    /// What training calls the features, if not `f0`, `f1` and so on. There is one name for each.
    fn names(&self) -> Option<&[String]> {
        None
    }
}

/// A table's rows of a matrix. Only columns whose numbers must be converted, as to codes, are copied.
#[derive(Clone, Debug)]
pub(crate) struct BorrowedMatrix {
    matrix: Arc<dyn Matrix>,
    /// The rows that are left, unless all are.
    kept: Option<Arc<[u32]>>,
    /// The features whose values are converted, with one for every row of the matrix.
    coded: Vec<(usize, FeatureValues)>,
}

impl BorrowedMatrix {
    pub fn new(matrix: Arc<dyn Matrix>) -> Self {
        Self { matrix, kept: None, coded: Vec::new() }
    }

    pub fn features(&self) -> Features<'_> {
        let mut all = self.matrix.features();
        if let Some(columns) = all.columns().filter(|_| !self.coded.is_empty()) {
            let mut columns = columns.to_vec();
            self.coded.iter().for_each(|(i, values)| columns[*i] = values.view());
            all = Features::new(all.rows(), columns, None).expect("every row has a code");
        }
        match &self.kept {
            Some(kept) => all.select(kept).expect("the kept rows are the matrix's"),
            None => all,
        }
    }

    pub fn filter(&self, keep: &[bool]) -> Self {
        let kept = (0..keep.len()).filter(|&row| keep[row]).map(|row| self.source(row) as u32);
        Self { kept: Some(kept.collect()), ..self.clone() }
    }

    pub fn names(&self) -> Option<&[String]> {
        self.matrix.names()
    }

    /// A copy of the feature with this name, to read as categories.
    pub fn named(&self, origin: &Origin, name: &str) -> Result<Column> {
        if let Some(names) = self.names() {
            let absent =
                || Error::file(&origin.source.name, format!("no feature is {}", quote(name)));
            let feature = names.iter().position(|own| own == name).ok_or_else(absent)?;
            return self.column(origin, feature, name);
        }
        let width = self.features().width();
        let number = name.strip_prefix('f').and_then(|digits| digits.parse::<usize>().ok());
        let feature =
            number.filter(|i| *i < width && format!("f{i}") == name).ok_or_else(|| {
                let name = quote(name);
                let message =
                    format!("{name} is not among the {width} features, which start at f0");
                Error::file(&origin.source.name, message)
            })?;
        self.column(origin, feature, name)
    }

    pub fn encode(
        &self,
        origin: &Origin,
        schema: &Schema,
        encoder: &Encoder,
    ) -> Result<(Self, Warnings)> {
        let all = self.matrix.features();
        check_width(&origin.source.name, all.width(), schema)?;
        let convert = |&i: &usize| {
            let column = self.column(origin, i, &schema.fields[i].name)?;
            let (mut values, warning) = encode(&column, schema, encoder, i)?;
            if let Some(kept) = &self.kept {
                let mut spread = vec![f64::NAN; all.rows()];
                kept.iter()
                    .enumerate()
                    .for_each(|(row, &to)| spread[to as usize] = values.get(row));
                values = FeatureValues::narrowest(spread);
            }
            Ok(((i, values), warning))
        };
        let encoded = in_order(encoder.converted.par_iter().map(convert))?;
        let (coded, warnings): (_, Vec<_>) = encoded.into_iter().unzip();
        Ok((Self { coded, ..self.clone() }, Warnings(warnings.into_iter().flatten().collect())))
    }

    fn source(&self, row: usize) -> usize {
        self.kept.as_ref().map_or(row, |kept| kept[row] as usize)
    }

    /// A copy of one feature, to convert.
    fn column(&self, origin: &Origin, feature: usize, name: &str) -> Result<Column> {
        if self.matrix.features().columns().is_none() {
            let message = "only a dense matrix or a table can hold categories, percentages or very large integers";
            return Err(origin.locate(None, Some(name)).error(message));
        }
        let features = self.features();
        let mut values = vec![0.0; features.rows()];
        features.read(feature, 0, &mut values);
        let chunks = vec![Arc::new(Float64Array::from(values)) as _];
        Ok(Column {
            name: name.into(),
            chunks,
            origin: origin.clone(),
            conventions: Arc::default(),
        })
    }
}
