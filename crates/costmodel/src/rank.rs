//! The blockings of one layer, best first.

use hwmodel::conv::{
    Analysis, Blocking, Config, Illegal, LookupTable, ModelKind, Registers, Space,
};
use hwmodel::{Arch, DataType, Propagation};
use serde::Serialize;

use crate::{CostModel, Error, Explanation, Models};

/// The score at which oneDNN lists an entry of its lookup table: the peak.
const TUNED_SCORE: f32 = 1.0;

/// A blocking and its standing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedBlocking {
    /// Its place, from 1. One that is no candidate has the place that its score would give it.
    pub rank: usize,
    /// Whether it is among the blockings that are ranked.
    pub candidate: bool,
    /// Whether it has its place from the lookup table, and not from its score.
    pub tuned: bool,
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
/// As in oneDNN, an entry of the lookup table comes before them.
#[derive(Clone, Debug)]
pub struct Ranking<'a> {
    space: Space,
    model: Option<&'a CostModel>,
    entries: Vec<RankedBlocking>,
    looked_up: Option<(Config, Result<(), Illegal>)>,
}

impl<'a> Ranking<'a> {
    /// Scores every candidate, and consults the [table](Models::lookup_table) of the models.
    pub fn new(space: Space, models: Option<&'a Models>) -> Result<Self, Error> {
        Self::with_table(
            space,
            models,
            models.map_or(&LookupTable::default(), Models::lookup_table),
        )
    }

    /// The same with another table, which may be empty.
    pub fn with_table(
        space: Space,
        models: Option<&'a Models>,
        table: &LookupTable,
    ) -> Result<Self, Error> {
        let mut ranking = Self::by_score(space, models)?;
        let Some(config) = table.find(&space).map(|entry| entry.config()) else {
            return Ok(ranking);
        };
        let verdict = space.check_for_lookup(&config.blocking);
        ranking.looked_up = Some((config, verdict));
        if verdict.is_ok() {
            let tuned =
                RankedBlocking { candidate: true, tuned: true, ..ranking.place(&config.blocking)? };
            let entries = &mut ranking.entries;
            entries.retain(|entry| entry.analysis.kernel.blocking != config.blocking);
            entries.insert(entries.partition_point(|entry| entry.score > TUNED_SCORE), tuned);
            (1..).zip(entries).for_each(|(rank, entry)| entry.rank = rank);
        }
        Ok(ranking)
    }

    fn by_score(space: Space, models: Option<&'a Models>) -> Result<Self, Error> {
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
            tuned: false,
            score: ranked.score,
            prediction: ranked.prediction,
            registers: space.registers(&ranked.analysis.kernel.blocking),
            analysis: ranked.analysis,
        });
        Ok(Self { space, model, entries: entries.collect(), looked_up: None })
    }

    /// What was ranked.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The candidates, best first.
    pub fn entries(&self) -> &[RankedBlocking] {
        &self.entries
    }

    /// The lookup table's entry for this layer, with the reason if oneDNN would pass over it.
    pub fn looked_up(&self) -> Option<(Config, Result<(), Illegal>)> {
        self.looked_up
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
        let rank = 1 + self.entries.partition_point(|entry| entry.tuned || entry.score >= score);
        Ok(RankedBlocking {
            rank,
            candidate: false,
            tuned: false,
            score,
            prediction,
            registers,
            analysis,
        })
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

    /// Where the device or the types are outside what oneDNN builds, or what the scores can tell apart.
    pub fn warnings(&self) -> Vec<String> {
        let (arch, shape) = (self.space.device().arch(), self.space.shape());
        let (family, mut warnings) = (self.space.hardware().family(), Vec::new());
        if arch != family.arch() {
            warnings.push(format!(
                "scores know only xehpg and xehpc: {arch} is scored as {family}, with that \
                 generation's clock and rates"
            ));
        }
        let operand: DataType = self.space.types().operand(shape.propagation());
        let is_small_float = operand.bytes() == 1 && !operand.is_integer();
        if is_small_float && arch < Arch::XeHpc {
            warnings.push(format!("oneDNN builds none of these kernels in {operand} on {arch}"));
        }
        if operand.is_integer() && shape.propagation() == Propagation::BackwardWeights {
            warnings.push(format!("oneDNN builds none of these kernels in {operand} for bwd_w"));
        }
        let (Some(model), Some(best)) = (self.model, self.entries.first()) else { return warnings };
        if is_small_float {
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
