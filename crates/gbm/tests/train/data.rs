//! Small data sets and short ways to train on them.

use std::ops::ControlFlow;

pub use approx::assert_abs_diff_eq;
use exact::Draws;
use gbm::{Dataset, Examples, Model, Node, Params, PredictOptions, TrainError, Trainer};
use ghist::{Categories, Features, Kind, Schema};

pub const NAN: f64 = f64::NAN;
pub const INF: f64 = f64::INFINITY;

/// The `plain` preset under `name=value` items, with spaces between them.
pub fn params(text: &str) -> Params {
    let mut params = Params::default();
    for (name, value) in text.split_whitespace().map(|item| item.split_once('=').unwrap()) {
        params.set(name, value).unwrap();
    }
    params
}

/// One full step with no penalty, and then `text`.
pub fn plain_fit(text: &str) -> Params {
    params(&format!("rounds=1 learning_rate=1 reg_lambda=0 min_child_weight=0 max_depth=0 {text}"))
}

pub fn uniform(stream: u64, item: usize) -> f64 {
    Draws::new(7).key(stream).unit(item as u64)
}

pub fn normal(stream: u64, item: usize) -> f64 {
    let radius = (-2.0 * (1.0 - uniform(stream, 2 * item)).ln()).sqrt();
    radius * (std::f64::consts::TAU * uniform(stream, 2 * item + 1)).cos()
}

#[derive(Clone)]
pub struct Data {
    pub schema: Schema,
    /// Row by row.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub offsets: Option<Vec<f64>>,
    pub groups: Option<Vec<u32>>,
}

impl Data {
    pub fn new(width: usize, x: impl Into<Vec<f64>>, y: impl Into<Vec<f64>>) -> Self {
        let schema = Schema::numeric(width);
        Self { schema, x: x.into(), y: y.into(), weights: None, offsets: None, groups: None }
    }

    /// Three standard normal features, with `y = x0 + sin(2 x1)` plus noise of this deviation.
    pub fn wave(rows: usize, noise: f64) -> Self {
        let x: Vec<_> = (0..3 * rows).map(|i| normal(0, i)).collect();
        let label = |i: usize| x[3 * i] + (2.0 * x[3 * i + 1]).sin() + noise * normal(1, i);
        Self::new(3, x.clone(), (0..rows).map(label).collect::<Vec<_>>())
    }

    pub fn smooth() -> Self {
        Self::wave(1000, 0.1)
    }

    /// Turns real labels into ones that suit the objective, in the same order.
    pub fn for_objective(mut self, objective: &str) -> Self {
        if objective == "lambdamart" {
            self.groups = Some((0..self.rows() as u32).map(|row| row / 10).collect());
        }
        if ["cox", "aft"].contains(&objective) {
            // Times have ties, and every fourth is censored. A higher margin means an earlier one to Cox.
            let sign = if objective == "cox" { -1.0 } else { 1.0 };
            let bounds = |(row, y): (usize, &f64)| {
                let time = ((sign * y * 20.0).round() / 10.0).exp();
                [time, if row % 4 == 3 { INF } else { time }]
            };
            return Self { y: self.y.iter().enumerate().flat_map(bounds).collect(), ..self };
        }
        self.map_labels(|y| match objective {
            "relative_squared" | "squared_log" | "gamma" => (y / 2.0).exp(),
            "poisson" | "tweedie" => y.exp().floor(),
            "logistic" => f64::from(y > 0.0),
            "softmax" | "lambdamart" => (y + 1.0).round().clamp(0.0, 2.0),
            _ => y,
        })
    }

    pub fn map_labels(mut self, function: impl Fn(f64) -> f64) -> Self {
        self.y.iter_mut().for_each(|y| *y = function(*y));
        self
    }

    pub fn weighted(self, weight: impl Fn(usize) -> f64) -> Self {
        Self { weights: Some((0..self.rows()).map(weight).collect()), ..self }
    }

    pub fn offset(self, offset: impl Fn(usize) -> f64) -> Self {
        Self { offsets: Some((0..self.rows()).map(offset).collect()), ..self }
    }

    pub fn categorical(mut self, feature: usize, count: u32) -> Self {
        self.schema.fields[feature].kind = Kind::Category(Categories::Codes(count));
        self
    }

    pub fn width(&self) -> usize {
        self.schema.fields.len()
    }

    pub fn rows(&self) -> usize {
        self.x.len() / self.width()
    }

    /// These rows.
    pub fn pick(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let (rows, labels): (Vec<_>, _) = (rows.into_iter().collect(), self.y.len() / self.rows());
        let pick = |all: &Vec<f64>| rows.iter().map(|&row| all[row]).collect();
        let row = |&row: &usize| &self.x[row * self.width()..][..self.width()];
        Self {
            schema: self.schema.clone(),
            x: rows.iter().flat_map(row).copied().collect(),
            y: rows.iter().flat_map(|&row| &self.y[row * labels..][..labels]).copied().collect(),
            weights: self.weights.as_ref().map(pick),
            offsets: self.offsets.as_ref().map(pick),
            groups: self.groups.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
        }
    }

    pub fn features(&self) -> Features<'_> {
        Features::row_major(&self.x, self.width()).unwrap()
    }

    pub fn examples(&self) -> Examples<'_> {
        self.examples_of(self.features())
    }

    pub fn examples_of<'a>(&'a self, features: Features<'a>) -> Examples<'a> {
        let mut examples = Examples::new(features, &self.y);
        if let Some(weights) = &self.weights {
            examples = examples.weights(weights);
        }
        if let Some(offsets) = &self.offsets {
            examples = examples.offsets(offsets);
        }
        if let Some(groups) = &self.groups {
            examples = examples.groups(groups);
        }
        examples
    }

    pub fn dataset(&self) -> Dataset {
        Dataset::new(self.schema.clone(), &[self.examples()], 256).unwrap()
    }

    pub fn trainer<'a>(&self, text: &str) -> Trainer<'a> {
        Trainer::new(&self.dataset(), &params(text)).unwrap()
    }

    pub fn try_fit(&self, params: &Params) -> Result<Model, TrainError> {
        gbm::train(self.schema.clone(), self.examples(), params)
    }

    pub fn fit(&self, text: &str) -> Model {
        self.try_fit(&params(text)).unwrap_or_else(|error| panic!("{text}: {error}"))
    }

    pub fn fit_plain(&self, text: &str) -> Model {
        self.try_fit(&plain_fit(text)).unwrap()
    }

    /// The message with which training is refused.
    pub fn refusal(&self, text: &str) -> String {
        self.try_fit(&params(text)).expect_err(text).to_string()
    }

    fn options(&self) -> PredictOptions<'_> {
        let options = PredictOptions::default();
        self.offsets.as_ref().map_or(options, |offsets| options.offsets(offsets))
    }

    pub fn predictions(&self, model: &Model) -> Vec<f64> {
        model.predict(&self.features(), self.options()).unwrap()
    }

    pub fn margins(&self, model: &Model) -> Vec<f64> {
        model.predict(&self.features(), self.options().margin(true)).unwrap()
    }

    pub fn r2(&self, model: &Model) -> f64 {
        let mean = self.y.iter().sum::<f64>() / self.y.len() as f64;
        let errors = self.y.iter().zip(self.predictions(model)).map(|(y, p)| (y - p).powi(2));
        1.0 - errors.sum::<f64>() / self.y.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
    }

    /// Asserts that a plain fit returns the labels, within 1e-9 of their spread.
    #[track_caller]
    pub fn assert_exact(&self, text: &str) -> Model {
        let model = self.fit_plain(text);
        assert_abs_diff_eq!(
            self.predictions(&model)[..],
            self.y[..],
            epsilon = 1e-9 * spread(&self.y)
        );
        model
    }
}

pub fn with_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

pub fn finish(trainer: Trainer<'_>) -> Model {
    trainer.run(|_| ControlFlow::Continue(())).unwrap()
}

pub fn predict(model: &Model, x: &[f64]) -> Vec<f64> {
    let features = Features::row_major(x, model.schema().fields.len()).unwrap();
    model.predict(&features, PredictOptions::default()).unwrap()
}

pub fn reloaded(model: &Model) -> Model {
    Model::from_bytes(&model.to_bytes()).unwrap()
}

pub fn split_features(model: &Model) -> Vec<u32> {
    let feature = |node| if let Node::Split { feature, .. } = node { Some(feature) } else { None };
    model.trees().iter().flat_map(|tree| tree.nodes().filter_map(feature)).collect()
}

pub fn spread(values: &[f64]) -> f64 {
    values.iter().copied().fold(-INF, f64::max) - values.iter().copied().fold(INF, f64::min)
}

#[track_caller]
pub fn assert_says(message: impl ToString, part: &str) {
    assert!(message.to_string().contains(part), "{:?} lacks {part:?}", message.to_string());
}

/// The offsets, indices and values of a dense matrix's rows, with the cells that `keep` takes.
pub fn compress(
    data: &Data,
    keep: impl Fn(usize, f64) -> bool,
) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..data.rows() {
        for index in 0..data.width() {
            let cell = row * data.width() + index;
            if keep(cell, data.x[cell]) {
                indices.push(index as u32);
                values.push(data.x[cell]);
            }
        }
        offsets.push(values.len());
    }
    (offsets, indices, values)
}
