//! Trains once without Python, for profiling: `fit JOB.json`, on a job of `benches/peers/worker.py`.
//!
//! Prints the time in all and by phase, the added memory, the test loss and a hash of the model.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result};
use benches::raw::read;
use gbm::{Dataset, Examples, PredictOptions, Preset, Settings, Trainer};
use ghist::{Categories, Csr, Features, Kind, Schema};
use serde_json::Value;

#[derive(serde::Deserialize)]
struct Job {
    x_train: String,
    y_train: String,
    x_test: String,
    y_test: String,
    features: usize,
    sparse: bool,
    categorical: Vec<usize>,
    objective: String,
    threads: usize,
    params: BTreeMap<String, Value>,
}

/// A matrix as the harness wrote it: values, and if it is sparse their offsets and indices.
struct Matrix(Vec<f32>, Option<(Vec<usize>, Vec<u32>)>);

impl Matrix {
    fn read(path: &str, sparse: bool) -> Result<Self> {
        let structure =
            || anyhow::Ok((read(&format!("{path}.offsets"))?, read(&format!("{path}.indices"))?));
        Ok(Self(read(path)?, sparse.then(structure).transpose()?))
    }

    fn view(&self, width: usize) -> Result<Features<'_>> {
        Ok(match &self.1 {
            None => Features::row_major(&self.0, width)?,
            Some((offsets, indices)) => {
                Features::sparse(Csr::new(offsets, indices, &self.0, width)?)?
            }
        })
    }
}

/// Numbers, but for the job's columns of category codes in the dense `rows`.
fn schema(job: &Job, rows: &[f32]) -> Schema {
    let mut schema = Schema::numeric(job.features);
    for &column in &job.categorical {
        let last = rows[column..].iter().step_by(job.features).copied().fold(-1.0, f32::max);
        schema.fields[column].kind = Kind::Category(Categories::Codes((last + 1.0) as u32));
    }
    schema
}

/// RMSE for `squared`, otherwise the log loss.
fn loss(objective: &str, labels: &[f64], predictions: &[f64]) -> f64 {
    let rows = labels.iter().zip(predictions.chunks(predictions.len() / labels.len()));
    let losses = rows.map(|(&label, row)| match objective {
        "squared" => (row[0] - label).powi(2),
        "softmax" => -row[label as usize].ln(),
        _ => -(1.0 - (row[0] - label).abs()).ln(),
    });
    let mean = losses.sum::<f64>() / labels.len() as f64;
    if objective == "squared" { mean.sqrt() } else { mean }
}

/// The most memory that this Linux process has held since the mark was reset.
fn peak_resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1024 * status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()?)
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: fit JOB.json")?;
    let job: Job = serde_json::from_slice(&std::fs::read(path)?)?;
    let mut settings = Settings::new(Preset::Plain);
    settings.set("objective", &job.objective)?;
    for (name, value) in &job.params {
        settings.set(name, value.as_str().map_or(value.to_string(), str::to_owned))?;
    }
    let params = settings.resolve()?;
    let (x, y) = (Matrix::read(&job.x_train, job.sparse)?, read::<f64>(&job.y_train)?);
    let schema = schema(&job, &x.0);

    let before =
        std::fs::write("/proc/self/clear_refs", "5").ok().and_then(|()| peak_resident_bytes());
    let start = Instant::now();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads).build()?;
    let mut timings = gbm::Timings::default();
    let model = pool.install(|| {
        let examples = Examples::new(x.view(job.features)?, &y);
        let dataset = Dataset::new(schema, &[examples], params.max_bin)?;
        anyhow::Ok(Trainer::new(&dataset, &params)?.run(|trainer| {
            timings = trainer.timings();
            ControlFlow::Continue(())
        })?)
    })?;
    let seconds = start.elapsed().as_secs_f64();
    let peak_bytes = before.zip(peak_resident_bytes()).map(|(before, peak)| peak - before);

    let test = Matrix::read(&job.x_test, job.sparse)?;
    let predictions = model.predict(&test.view(job.features)?, PredictOptions::default())?;
    let mut hasher = DefaultHasher::new();
    hasher.write(&model.to_bytes());
    let phases: BTreeMap<_, _> =
        timings.phases().into_iter().map(|(name, time)| (name, time.as_millis())).collect();
    let report = serde_json::json!({
        "seconds": seconds,
        "peak_bytes": peak_bytes,
        "phase_ms": phases,
        "loss": loss(&job.objective, &read(&job.y_test)?, &predictions),
        "model_hash": format!("{:016x}", hasher.finish()),
    });
    println!("{report}");
    Ok(())
}
