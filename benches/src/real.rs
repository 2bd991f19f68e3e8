//! The real data sets under `TALLYBOOST_DATA`, and other libraries' recorded losses on them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use exact::Draws;
use gbm::{Examples, Metric, Objective, Params, PredictOptions, Scored};
use ghist::Schema;
use serde::Deserialize;
use tables::{Encoded, InferOptions, ReadOptions, Table};

/// One entry of `datasets.json`.
#[derive(Deserialize)]
pub struct DataSet {
    /// The folder's name.
    pub name: String,
    task: String,
    format: String,
    #[serde(default)]
    categorical: Vec<String>,
}

/// The rows that a loss is measured on.
#[derive(Clone, Copy)]
pub enum Split {
    /// The test file, after training on the whole training file.
    Test,
    /// A fifth of the training file, drawn with this seed, after training on the rest. Choices about
    /// the algorithm are made on this.
    Holdout(u64),
}

fn folder() -> Result<PathBuf> {
    let root =
        std::env::var_os("TALLYBOOST_DATA").context("set TALLYBOOST_DATA to the reference data")?;
    Ok(PathBuf::from(root).join("datasets"))
}

/// Every data set.
pub fn data_sets() -> Result<Vec<DataSet>> {
    let path = folder()?.join("datasets.json");
    Ok(serde_json::from_slice(&std::fs::read(&path).with_context(|| path.display().to_string())?)?)
}

impl DataSet {
    /// Whether the loss is 1 - NDCG@10, whose differences are not ratios.
    pub fn is_ranking(&self) -> bool {
        self.task == "ranking"
    }

    /// A peer's recorded test loss at the settings of the `plain` preset.
    pub fn matched_loss(&self, peer: &str) -> Result<f64> {
        let scores = std::fs::read_to_string(folder()?.join("peer-scores.csv"))?;
        let row = format!("{},{peer},matched,", self.name);
        let loss = scores.lines().find_map(|line| line.strip_prefix(&row)?.split(',').next());
        Ok(loss.with_context(|| format!("peer-scores.csv has no row {row}"))?.parse()?)
    }

    /// Trains with the task's objective, and returns the loss that `peer-scores.csv` uses.
    pub fn loss(&self, params: &Params, split: Split) -> Result<f64> {
        let (objective, metric) = match self.task.as_str() {
            "regression" => (Objective::Squared, Metric::Rmse),
            "binary" => (Objective::Logistic, Metric::LogLoss),
            "multiclass" => (Objective::Softmax, Metric::LogLoss),
            "poisson" => (Objective::Poisson, Metric::PoissonDeviance),
            "ranking" => (Objective::LambdaMart, Metric::Ndcg(10)),
            other => anyhow::bail!("unknown task {other}"),
        };
        let mut params = params.clone();
        params.objective = objective;

        let [train, test] = self.tables(split)?;
        let roles = ["target", Table::LABEL, "exposure", "qid"].into_iter();
        let exclude = roles.filter(|name| train.column(name).is_ok()).map(String::from).collect();
        let mut options = InferOptions::default();
        (options.exclude, options.categorical) = (exclude, self.categorical.clone());
        let (schema, _) = train.infer(&options)?;
        let (train, test) = (Rows::new(&train, &schema)?, Rows::new(&test, &schema)?);

        let model = gbm::train(schema, train.examples(), &params)?;
        let options = PredictOptions::default();
        let options = test.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets));
        let predictions = model.predict(&test.encoded.features(), options)?;
        let scored =
            Scored::new(&test.labels, &predictions, model.outputs()).groups(test.groups.as_deref());
        let score = metric.evaluate(&scored)?;
        Ok(if self.is_ranking() { 1.0 - score } else { score })
    }

    fn tables(&self, split: Split) -> Result<[Table; 2]> {
        let read = |part| -> Result<Table> {
            let path = folder()?.join(&self.name).join(format!("{part}.{}", self.format));
            Ok(Table::read(path, &ReadOptions::default())?)
        };
        let train = read("train")?;
        let Split::Holdout(seed) = split else { return Ok([train, read("test")?]) };
        let units = match train.column("qid") {
            Ok(queries) => queries.groups()?,
            Err(_) => (0..train.rows() as u32).collect(),
        };
        let side = |held: bool| -> Vec<bool> {
            units.iter().map(|&unit| (Draws::new(seed).unit(unit.into()) < 0.2) == held).collect()
        };
        Ok([train.filter(&side(false))?, train.filter(&side(true))?])
    }
}

struct Rows {
    encoded: Encoded,
    labels: Vec<f64>,
    offsets: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
}

impl Rows {
    fn new(table: &Table, schema: &Schema) -> Result<Self> {
        let exposures = table.column("exposure").ok().map(|column| column.numbers()).transpose()?;
        Ok(Self {
            encoded: table.encode(schema)?.0,
            labels: table.column("target").or(table.column(Table::LABEL))?.numbers()?,
            offsets: exposures.map(|years| years.into_iter().map(exact::ln).collect()),
            groups: table.column("qid").ok().map(|column| column.groups()).transpose()?,
        })
    }

    fn examples(&self) -> Examples<'_> {
        let mut examples = Examples::new(self.encoded.features(), &self.labels);
        if let Some(offsets) = &self.offsets {
            examples = examples.offsets(offsets);
        }
        if let Some(groups) = &self.groups {
            examples = examples.groups(groups);
        }
        examples
    }
}
