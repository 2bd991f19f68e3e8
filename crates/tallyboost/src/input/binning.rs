//! What is binned besides a schema's features, and what is not.

use gbm::{Calendar, Derived};
use ghist::{Column, CsrBuf, Cuts, Features, Field, Kind, Schema};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::expression;
use crate::Result;

/// How the bins differ from those of the features as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct BinPlan {
    /// They follow the schema's features and tokens.
    pub calendars: Vec<CalendarFeature>,
    /// The texts of the arithmetic features, which are valid. They follow the calendars.
    pub arithmetic: Vec<String>,
    /// The features that no run will split on.
    pub retired: Vec<usize>,
    pub has_unknown_bins: bool,
}

/// A part of the calendar of the feature `input`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CalendarFeature {
    pub input: usize,
    pub calendar: Calendar,
}

/// The values of a plan's derived features in some rows.
pub(crate) enum DerivedColumns {
    Dense(Vec<Vec<f64>>),
    /// The rows' sparse features and then those, since no dense feature can follow a sparse one.
    Sparse(CsrBuf),
}

impl BinPlan {
    /// The calendars and the arithmetic features as a model has them.
    pub fn derived(&self, schema: &Schema) -> Vec<Derived> {
        let derived = |CalendarFeature { input, calendar }: &CalendarFeature| {
            let name = calendar.part.of(&schema.fields[*input].name);
            Derived::calendar(name, *input as u32, calendar.clone())
                .expect("a zone's offsets ascend")
        };
        self.calendars.iter().map(derived).chain(self.parsed(schema)).collect()
    }

    fn parsed(&self, schema: &Schema) -> impl Iterator<Item = Derived> {
        self.arithmetic.iter().map(|text| expression::parse(text, schema).expect("it was checked"))
    }

    /// The features that cuts are found for. Derived ones and tokens are all numbers, in whichever order.
    pub fn schema(&self, schema: &Schema) -> Schema {
        let mut all = schema.clone();
        for derived in self.derived(schema) {
            all.fields.push(Field::new(derived.name(), Kind::Number));
        }
        all
    }

    /// The cuts to bin with, given those that were found.
    pub fn cuts(&self, found: Cuts) -> Cuts {
        let cuts = found.retiring(&self.retired);
        if self.has_unknown_bins { cuts.with_unknown_bins() } else { cuts }
    }

    pub fn columns(&self, features: &Features<'_>, schema: &Schema) -> DerivedColumns {
        let all = features.unselected();
        let column = |CalendarFeature { input, calendar }: &CalendarFeature| {
            let time = |row| all.get(row, *input).unwrap_or(f64::NAN);
            (0..all.rows()).map(|row| calendar.value(time(row))).collect()
        };
        let computed = |derived: Derived| {
            let (arithmetic, inputs) = (derived.as_arithmetic()?, derived.inputs());
            let input = |row, place: usize| {
                all.get(row, inputs[place] as usize).unwrap_or(schema.absent.value())
            };
            Some((0..all.rows()).map(|row| arithmetic.value(|place| input(row, place))).collect())
        };
        let mut columns: Vec<_> = self.calendars.par_iter().map(column).collect();
        columns
            .par_extend(Vec::from_iter(self.parsed(schema)).into_par_iter().filter_map(computed));
        match columns.is_empty() || all.dense_width() == all.width() {
            true => DerivedColumns::Dense(columns),
            false => DerivedColumns::Sparse(sparse_and_then(&all, &columns)),
        }
    }
}

/// The sparse features of `rows`, followed by `columns`.
fn sparse_and_then(rows: &Features<'_>, columns: &[Vec<f64>]) -> CsrBuf {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..rows.rows() {
        let more = (rows.width()..).zip(columns.iter().map(|column| column[row]));
        for (feature, value) in rows.stored(row).chain(more) {
            indices.push((feature - rows.dense_width()) as u32);
            values.push(value);
        }
        offsets.push(indices.len());
    }
    let width = rows.width() - rows.dense_width() + columns.len();
    CsrBuf::new(offsets, indices, values, width).expect("each row's features rise")
}

impl DerivedColumns {
    /// The rows that they were computed from, with them.
    pub fn beside<'a>(&'a self, features: Features<'a>) -> Result<Features<'a>> {
        Ok(match self {
            Self::Dense(columns) if columns.is_empty() => features,
            Self::Dense(columns) => features.widened(columns.iter().map(|it| Column::new(it)))?,
            Self::Sparse(matrix) => features.with_sparse(matrix.view())?,
        })
    }
}
