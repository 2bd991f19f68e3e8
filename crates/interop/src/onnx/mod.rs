//! ONNX graphs.
//!
//! The trees are a `TreeEnsembleRegressor` of `ai.onnx.ml` 3. Given float64 rows and tensors, it
//! compares and sums in float64, and rounds only its result to float32. The intercepts and the
//! transform follow in float64. Steps before the trees compute codes and derived features.

mod calendar;
mod ensemble;
mod features;
mod graph;
mod proto;

use gbm::{Model, Node, Rule, Transform};
use ghist::{Absent, Categories, Field, Kind, Notation};
use prost::Message;

use crate::export::coding::{TrainingInput, bare_numbers};
use crate::export::plain::{self, Derivations, PlainTree};
use crate::export::{Obstacle, notes, numbers};
use crate::{Note, Topic};
use features::Matrix;
use graph::{ML, TREES};
use proto::{Attribute, Graph, ModelProto, OperatorSet, Property, Tensor, ValueInfo};
pub(crate) use proto::{DOUBLE, FLOAT};

/// `element` is the type of the rows that the graph takes.
pub(crate) fn write(
    model: &Model,
    element: i32,
    notes: &mut Vec<Note>,
) -> Result<Vec<u8>, Obstacle> {
    let mut trees = plain::trees(model, Derivations::Kept)?;
    let text = "ONNX rounds the sum of the trees to float32, which keeps about 7 digits";
    notes.push(Note::new(Topic::Rounding, text));
    if element == FLOAT {
        numbers::check_float32(model, &trees)?;
        round_times_up(model, &mut trees);
    }
    let (mut schema, origin) = (model.schema().clone(), TrainingInput::of(model));
    let values = schema.fields.iter_mut().map(|field| take_by_value(field, origin, element));
    let values: Vec<_> = values.collect::<Result<_, _>>()?;
    let is_coded = |field: &Field| {
        !matches!(field.kind.categories(), None | Some(Categories::Codes(_)))
            && bare_numbers(field, origin).is_none()
    };
    if let Some(names) = notes::columns_where(model, is_coded) {
        let text = format!(
            "the graph takes only numbers: supply {names} as codes, the values' positions in the \
             lists that its metadata has under \"schema\", and -1 for any other value"
        );
        notes.push(Note::new(Topic::Codes, text));
    }

    if model.schema().absent == Absent::Missing {
        let text = "the graph takes only dense rows: give NaN for what a sparse row leaves out";
        notes.push(Note::new(Topic::AbsentEntries, text));
    }

    let schema = serde_json::to_string(&schema).map_err(Obstacle::new)?;
    let set = |domain: &str, version| OperatorSet { domain: domain.into(), version };
    let file = ModelProto {
        ir_version: 8,
        producer_name: "tallyboost".into(),
        graph: Some(graph(model, &trees, &values, element)?),
        opset_import: vec![set("", 16), set(ML, 3)],
        metadata_props: vec![Property { key: "schema".into(), value: schema }],
    };
    match file.encoded_len() <= i32::MAX as usize {
        true => Ok(file.encode_to_vec()),
        false => Err(Obstacle::new("its size, over the 2 GiB that a file can have")),
    }
}

/// Keeps every time that is below a threshold on its left once it is rounded to float32, as XGBoost's
/// thresholds do. Training sees to that for its cuts, but not for a split just after the latest time.
fn round_times_up(model: &Model, trees: &mut [PlainTree]) {
    let fields = &model.schema().fields;
    for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
        if let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = node
            && fields.get(*feature as usize).is_some_and(|field| field.kind == Kind::Time)
        {
            *threshold = threshold.max((threshold.next_down() as f32).into());
        }
    }
}

/// The input for each category of a feature whose training data held them as bare numbers. To the
/// graph's user such a feature is a number, which `field` then says.
fn take_by_value(
    field: &mut Field,
    origin: TrainingInput,
    element: i32,
) -> Result<Option<Vec<f64>>, Obstacle> {
    let Some(mut values) = bare_numbers(field, origin) else { return Ok(None) };
    if element == FLOAT {
        values.iter_mut().for_each(|value| *value = (*value as f32).into());
    }
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(Obstacle(format!(
            "the categories of {:?} near {:e}, which are one number in the graph's input; number \
             them from 0 and train again",
            field.name, pair[0]
        )));
    }
    (field.kind, field.notation) = (Kind::Number, Notation::Plain);
    Ok(Some(values))
}

fn graph(
    model: &Model,
    trees: &[PlainTree],
    values: &[Option<Vec<f64>>],
    element: i32,
) -> Result<Graph, Obstacle> {
    let (width, outputs) = (model.schema().fields.len(), model.outputs());
    let mut graph = Graph {
        name: "tallyboost".into(),
        input: vec![ValueInfo::matrix("input", element, width)],
        output: vec![
            ValueInfo::matrix("prediction", DOUBLE, model.transform().width(outputs)),
            ValueInfo::matrix("margin", DOUBLE, outputs),
        ],
        ..Graph::default()
    };
    let rows = graph.widen("input");
    let matrix = Matrix::new(&mut graph, &rows, model, trees, values)?;
    let settings = ensemble::attributes(model, trees, &matrix)?;
    let sums = graph.apply_with(TREES, &[&matrix.name], settings);
    let sums = graph.widen(&sums);
    let intercepts = graph.constant(Tensor::doubles(model.intercepts().to_vec()));
    let margin = graph.apply("Add", &[&sums, &intercepts]);
    let prediction = graph.transform(model, &margin)?;
    graph.push("Identity", &[&prediction], vec!["prediction".into()], Vec::new());
    graph.push("Identity", &[&margin], vec!["margin".into()], Vec::new());
    Ok(graph)
}

impl Graph {
    /// The name of the predictions.
    fn transform(&mut self, model: &Model, margin: &str) -> Result<String, Obstacle> {
        Ok(match model.transform() {
            Transform::Identity => margin.into(),
            Transform::Exp => self.apply("Exp", &[margin]),
            Transform::ExpMinusOne => {
                let grown = self.apply("Exp", &[margin]);
                self.apply_number("Sub", &grown, 1.0)
            }
            Transform::Softmax => self.apply("Softmax", &[margin]),
            Transform::Sigmoid { factor } => {
                let scaled = self.apply_number("Mul", margin, factor);
                self.apply("Sigmoid", &[&scaled])
            }
            Transform::SignedSquare => {
                let size = self.apply("Abs", &[margin]);
                self.apply("Mul", &[margin, &size])
            }
            // max(m, 0) - ln(sigmoid(|m|)), which cannot overflow. `Softplus` lacks float64.
            Transform::Softplus => {
                let steps = ["Abs", "Sigmoid", "Log"].into_iter();
                let rest = steps.fold(margin.to_owned(), |value, step| self.apply(step, &[&value]));
                let positive = self.apply("Relu", &[margin]);
                self.apply("Sub", &[&positive, &rest])
            }
            Transform::Argmax => {
                let class = self.apply_with("ArgMax", &[margin], vec![Attribute::int("axis", 1)]);
                self.widen(&class)
            }
            Transform::Step => {
                let is_positive = self.apply_number("Greater", margin, 0.0);
                self.widen(&is_positive)
            }
            Transform::Sorted => {
                let count = self.integer(model.outputs());
                let results = vec!["sorted".into(), "order".into()];
                self.push("TopK", &[margin, &count], results, vec![Attribute::int("largest", 0)]);
                "sorted".into()
            }
            Transform::MeanAndSd => {
                let [mean, ln_sd] = [0, 1].map(|output| self.column(margin, output));
                let sd = self.apply("Exp", &[&ln_sd]);
                self.side_by_side(&[&mean, &sd])
            }
            _ => return Err(Obstacle::transform(model)),
        })
    }
}
