//! Puts a row's inputs in the model's order, and hands them to the encoder and the scorer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CString;

use gbm::{Model, PredictOptions};
use ghist::Features;
use tables::{Encoder, RowValue, Warnings};

use crate::edge::{Failure, c_string};
use crate::{TALLY_MARGIN, TALLY_NO_OFFSET};

/// What stands for the inputs in messages.
const INPUTS: &str = "inputs";

/// A model. It never changes, and any number of threads may use it at once.
#[derive(Debug)]
pub struct TallyModel {
    model: Model,
    encoder: Encoder,
    pub(crate) inputs: Vec<CString>,
    pub(crate) classes: Vec<CString>,
    /// Where each name is among the inputs. A feature can be the offset or exposure too.
    places: BTreeMap<String, Vec<usize>>,
}

type Scored = Result<(Vec<f64>, Warnings), Failure>;

impl TallyModel {
    pub(crate) fn new(model: Model) -> Self {
        let inputs = Vec::from_iter(model.row_names().map(c_string));
        let mut places = BTreeMap::<String, Vec<usize>>::new();
        for (place, name) in inputs.iter().enumerate() {
            places.entry(name.to_string_lossy().into()).or_default().push(place);
        }
        let classes = model.classes();
        let labels = classes.iter().flat_map(|all| (0..all.len()).filter_map(|it| all.label(it)));
        let classes = labels.map(|label| c_string(&label)).collect();
        Self { encoder: Encoder::new(model.schema()), model, inputs, classes, places }
    }

    pub(crate) fn width(&self, flags: u32) -> usize {
        self.model.prediction_width(options(flags))
    }

    pub(crate) fn predict<'a>(
        &self,
        named: impl Iterator<Item = Result<(&'a str, RowValue<'a>), Failure>>,
        flags: u32,
    ) -> Scored {
        let mut row = vec![None; self.inputs.len()];
        for input in named {
            let (name, value) = input?;
            for &place in self.places.get(name).into_iter().flatten() {
                if row[place].replace(value.clone()).is_some() {
                    return Err(Failure::input(format!("{name:?} is given twice")));
                }
            }
        }
        let given = |(value, name): (Option<RowValue<'a>>, _)| {
            let advice = "if it has no value, give it as missing";
            value.ok_or_else(|| Failure::input(format!("there is no input {name:?}; {advice}")))
        };
        let needed = row.into_iter().zip(self.model.row_names()).take(self.needed(flags)?);
        let row = needed.map(given).collect::<Result<Vec<_>, _>>()?;

        let schema = self.model.schema();
        let (features, others) = row.split_at(schema.fields.len());
        let offset = self.offset(others.iter().map(|it| it.number().unwrap_or(f64::NAN)), flags)?;
        let (encoded, warnings) = self.encoder.whole_row(schema, INPUTS, features)?;
        Ok((self.score(&encoded.features(), offset.as_slice(), flags)?, warnings))
    }

    pub(crate) fn predict_matrix(&self, values: &[f64], width: usize, flags: u32) -> Scored {
        let (schema, needed) = (self.model.schema(), self.needed(flags)?);
        if width == 0 || (width != needed && width != self.inputs.len()) {
            return Err(Failure::input(format!("a row needs {needed} numbers, not {width}")));
        }
        let (fields, mut warnings) = (schema.fields.len(), Warnings::default());
        let mut offsets = Vec::new();
        let mut numbers = Cow::Borrowed(values);
        if width > fields {
            numbers = values.chunks(width).flat_map(|row| &row[..fields]).copied().collect();
        }
        for (number, row) in values.chunks(width).enumerate() {
            let in_row = |failure: Failure| failure.in_row(number);
            offsets.extend(self.offset(row[fields..].iter().copied(), flags).map_err(in_row)?);
            if !self.encoder.keeps_numbers() {
                let row = &mut numbers.to_mut()[number * fields..][..fields];
                let found = self.encoder.matrix_row(schema, INPUTS, row);
                warnings.extend(found.map_err(|error| in_row(error.into()))?);
            }
        }
        if values.is_empty() {
            return Ok((Vec::new(), warnings));
        }
        let features = Features::row_major(&numbers, fields);
        let features = features.map_err(|error| Failure::input(error.to_string()))?;
        Ok((self.score(&features, &offsets, flags)?, warnings))
    }

    /// How many of the inputs a call with these flags needs.
    fn needed(&self, flags: u32) -> Result<usize, Failure> {
        match flags {
            _ if flags & !(TALLY_MARGIN | TALLY_NO_OFFSET) != 0 => {
                Err(Failure::argument(format!("the flags {flags:#x} include an unknown one")))
            }
            _ if flags & TALLY_NO_OFFSET != 0 => Ok(self.model.schema().fields.len()),
            _ => Ok(self.inputs.len()),
        }
    }

    fn offset(
        &self,
        others: impl ExactSizeIterator<Item = f64>,
        flags: u32,
    ) -> Result<Option<f64>, Failure> {
        Ok(if flags & TALLY_NO_OFFSET == 0 { self.model.row_offset(others)? } else { None })
    }

    fn score(&self, rows: &Features<'_>, offsets: &[f64], flags: u32) -> Result<Vec<f64>, Failure> {
        let options = match offsets {
            [] => options(flags).without_offsets(),
            _ => options(flags).offsets(offsets),
        };
        Ok(self.model.predict(rows, options)?)
    }
}

fn options(flags: u32) -> PredictOptions<'static> {
    PredictOptions::default().margin(flags & TALLY_MARGIN != 0)
}
