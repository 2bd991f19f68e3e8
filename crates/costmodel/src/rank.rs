//! The blockings of one layer, best first.

use hwmodel::DataType;
use hwmodel::conv::{Analysis, Blocking, ModelKind, Registers, Space};
use serde::Serialize;

use crate::{CostModel, Error, Explanation, Models};

/// A blocking and its standing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedBlocking {
    /// Its place, from 1. One that is no candidate has the place that its score would give it.
    pub rank: usize,
    /// Whether it is among the blockings that are ranked.
    pub candidate: bool,
    /// The prediction, less the share spent on padding.
    pub score: f32,
    /// The predicted fraction of the peak on the padded operations.
    pub prediction: f32,
    /// The registers of one thread.
    pub registers: Registers,
    /// The blocking and its figures.
    #[serde(flatten)]
    pub analysis: Analysis,
}

/// The candidates of a [`Space`] in order of score, by a model or else by an analytical estimate.
#[derive(Clone, Debug)]
pub struct Ranking<'a> {
    space: Space,
    model: Option<&'a CostModel>,
    entries: Vec<RankedBlocking>,
}

impl<'a> Ranking<'a> {
    /// Scores every candidate.
    pub fn new(space: Space, models: Option<&'a Models>) -> Result<Self, Error> {
        let kind = ModelKind::new(space.hardware().family(), space.shape().is_depthwise());
        let model = models.map(|models| models.get(kind));
        let mut outcome = Ok(());
        let ranked = space.rank(|kernels| {
            predict(model, kernels).map_err(|error| outcome = Err(error)).unwrap_or_default()
        });
        outcome?;
        let entries = (1..).zip(ranked?).map(|(rank, ranked)| RankedBlocking {
            rank,
            candidate: true,
            score: ranked.score,
            prediction: ranked.prediction,
            registers: space.registers(&ranked.analysis.kernel.blocking),
            analysis: ranked.analysis,
        });
        Ok(Self { space, model, entries: entries.collect() })
    }

    /// What was ranked.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The candidates, best first.
    pub fn entries(&self) -> &[RankedBlocking] {
        &self.entries
    }

    /// The standing of any blocking, or [`Error::Illegal`].
    pub fn place(&self, blocking: &Blocking) -> Result<RankedBlocking, Error> {
        self.space.check(blocking).map_err(Error::Illegal)?;
        let same = |entry: &&RankedBlocking| entry.analysis.kernel.blocking == *blocking;
        if let Some(entry) = self.entries.iter().find(same) {
            return Ok(*entry);
        }
        let analysis = self.space.analyze(blocking)?;
        let prediction = predict(self.model, &[analysis])?[0];
        let (score, registers) = (analysis.score(prediction), self.space.registers(blocking));
        let rank = 1 + self.entries.partition_point(|entry| entry.score >= score);
        Ok(RankedBlocking { rank, candidate: false, score, prediction, registers, analysis })
    }

    /// Why `first` scores as it does against `second`. It takes a model.
    pub fn explain(
        &self,
        first: &RankedBlocking,
        second: &RankedBlocking,
    ) -> Result<Explanation, Error> {
        let model = self.model.ok_or_else(|| Error::invalid("an explanation needs a model"))?;
        Explanation::new(model, first, second)
    }

    /// Where the device or the types are outside what the scores can tell apart.
    pub fn warnings(&self) -> Vec<String> {
        let (arch, shape) = (self.space.device().arch(), self.space.shape());
        let (family, mut warnings) = (self.space.hardware().family(), Vec::new());
        if arch != family.arch() {
            warnings.push(format!(
                "scores know only xehpg and xehpc: {arch} is scored as {family}, with that \
                 generation's clock and rates"
            ));
        }
        let (Some(model), Some(best)) = (self.model, self.entries.first()) else { return warnings };
        let operand: DataType = self.space.types().operand(shape.propagation());
        if operand.bytes() == 1 && !operand.is_integer() {
            warnings.push(format!("the model cannot tell {operand} from 8-bit integers"));
        }
        warnings.extend(model.warnings(&best.analysis.kernel));
        warnings
    }
}

fn predict(model: Option<&CostModel>, kernels: &[Analysis]) -> Result<Vec<f32>, Error> {
    match model {
        Some(model) => model.predict(kernels),
        None => Ok(kernels.iter().map(Analysis::estimate).collect()),
    }
}
