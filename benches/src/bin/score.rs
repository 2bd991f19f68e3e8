//! Tallyboost's worker in the scoring comparison. `benches/peers/scorer.py` states the contract of
//! `score JOB.json`. `score train RECIPE.json` writes a model that every engine loads, and
//! `score convert FOLDER` adds LightGBM's file to a folder that has XGBoost's.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use benches::raw::read;
use gbm::{Dataset, Examples, ExplainOptions, Model, PredictOptions, Preset, Settings, Trainer};
use ghist::{Features, Schema};
use interop::Format;
use serde::Deserialize;

const NATIVE_FILE: &str = "model.tally";
const XGBOOST_FILE: &str = "xgboost.json";
const LIGHTGBM_FILE: &str = "lightgbm.txt";

#[derive(Deserialize)]
struct Recipe {
    x: String,
    y: String,
    features: usize,
    params: BTreeMap<String, String>,
    model: PathBuf,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Batch,
    Shap,
    Row,
}

#[derive(Deserialize)]
struct Job {
    model: PathBuf,
    task: Task,
    x: String,
    rows: usize,
    features: usize,
    threads: usize,
    min_seconds: f64,
    output: PathBuf,
}

fn train(recipe: &Recipe) -> Result<()> {
    let mut settings = Settings::new(Preset::Plain);
    for (name, value) in &recipe.params {
        settings.set(name, value)?;
    }
    let params = settings.resolve()?;
    let (x, y) = (read::<f32>(&recipe.x)?, read::<f64>(&recipe.y)?);
    let examples = Examples::new(Features::row_major(&x, recipe.features)?, &y);
    let dataset = Dataset::new(Schema::numeric(recipe.features), &[examples], params.max_bin)?;
    let model = Trainer::new(&dataset, &params)?.run(|_| ControlFlow::Continue(()))?;

    // XGBoost's float32 file is the coarsest form, so it is the original for every engine.
    let xgboost = interop::export(&model, Format::Xgboost)?.bytes;
    std::fs::write(recipe.model.join(XGBOOST_FILE), xgboost)?;
    convert(&recipe.model)
}

/// The original among a folder's files.
fn load(folder: &Path) -> Result<Model> {
    Ok(match std::fs::read(folder.join(NATIVE_FILE)) {
        Ok(bytes) => Model::from_bytes(&bytes)?,
        Err(_) => interop::import(&std::fs::read(folder.join(XGBOOST_FILE))?)?.model,
    })
}

fn convert(folder: &Path) -> Result<()> {
    let lightgbm = interop::export(&load(folder)?, Format::Lightgbm)?.bytes;
    Ok(std::fs::write(folder.join(LIGHTGBM_FILE), lightgbm)?)
}

fn call(model: &Model, job: &Job, x: &[f32]) -> Result<Vec<f64>> {
    let (rows, options) = (Features::row_major(x, job.features)?, PredictOptions::default());
    Ok(match job.task {
        Task::Batch => model.predict(&rows, options)?,
        Task::Shap => model.shap_values(&rows, ExplainOptions::default())?,
        Task::Row => {
            let (mut predictions, mut buffer) = (Vec::with_capacity(job.rows), [0.0]);
            for row in x.chunks_exact(job.features) {
                predictions.push(model.predict_row(black_box(row), options, &mut buffer)?[0]);
            }
            predictions
        }
    })
}

fn measure(job: &Job) -> Result<()> {
    let model = load(&job.model)?;
    let x = &read::<f32>(&job.x)?[..job.rows * job.features];
    let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads).build()?;
    let call = || pool.install(|| call(&model, job, x));

    let mut output = call()?;
    let (start, mut calls) = (Instant::now(), 0);
    while calls == 0 || start.elapsed().as_secs_f64() < job.min_seconds {
        output = black_box(call()?);
        calls += 1;
    }
    let seconds = start.elapsed().as_secs_f64() / f64::from(calls);
    std::fs::write(&job.output, bytemuck::cast_slice(&output))?;
    println!("{}", serde_json::json!({ "seconds": seconds }));
    Ok(())
}

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [job] => measure(&serde_json::from_slice(&std::fs::read(job)?)?),
        [verb, recipe] if verb == "train" => {
            train(&serde_json::from_slice(&std::fs::read(recipe)?)?)
        }
        [verb, folder] if verb == "convert" => convert(Path::new(folder)),
        _ => bail!("usage: score JOB.json, score train RECIPE.json, or score convert FOLDER"),
    }
}
