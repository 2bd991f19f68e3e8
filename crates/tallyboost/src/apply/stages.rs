//! Predictions round by round, for the cost of one.

use std::sync::Arc;

use gbm::{Model, PredictOptions};
use tables::{Encoded, Encoder, Table};

use crate::apply::predict::{encode, row_offsets, width};
use crate::error::ensure;
use crate::{Predictions, Result, ScoringOptions, Warning};

/// What [`predict`](crate::predict) gives with one round, with two, and so on. It comes from
/// [`Predictor::stages`](crate::Predictor::stages).
#[derive(Clone, Debug)]
pub struct Stages {
    model: Arc<Model>,
    encoded: Encoded,
    margins: Vec<f64>,
    rounds: std::ops::Range<usize>,
    are_margins: bool,
    width: usize,
}

impl Stages {
    pub(crate) fn new(
        model: Arc<Model>,
        encoder: &Encoder,
        table: &Table,
        scoring: &ScoringOptions,
    ) -> Result<(Self, Vec<Warning>)> {
        let is_plain = !scoring.leaves && scoring.interval.is_none() && scoring.at.is_empty();
        ensure!(is_plain, Conflict, "only predictions and margins are given round by round");
        let offsets = match scoring.no_offset {
            true => None,
            false => row_offsets(&model, scoring.roles.as_ref(), table)?,
        };
        let (encoded, warnings) = encode(&model, encoder, table)?;
        let first = PredictOptions::default().margin(true).rounds(0);
        let first = offsets.as_ref().map_or(first.without_offsets(), |it| first.offsets(it));
        let stages = Self {
            margins: model.predict(&encoded.features(), first)?,
            rounds: 0..scoring.rounds.or(model.default_rounds()).unwrap_or(model.rounds()),
            are_margins: scoring.margin,
            width: width(&model, scoring),
            model,
            encoded,
        };
        Ok((stages, Warning::about(table, warnings)))
    }
}

impl Iterator for Stages {
    type Item = Result<Predictions>;

    fn next(&mut self) -> Option<Self::Item> {
        let round = self.rounds.next()?;
        let added =
            self.model.add_rounds(round..round + 1, &self.encoded.features(), &mut self.margins);
        let margins = self.margins.clone();
        let values = if self.are_margins { margins } else { self.model.predictions_from(margins) };
        Some(
            added
                .map(|()| Predictions { values, width: self.width, warnings: Vec::new() })
                .map_err(Into::into),
        )
    }
}
