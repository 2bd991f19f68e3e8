//! Adding steps to a graph. Each returns the name of its result.

use super::proto::{Attribute, DOUBLE, Graph, INT64, Operation, Tensor};

/// The domain of the operators for machine learning.
pub(super) const ML: &str = "ai.onnx.ml";
pub(super) const TREES: &str = "TreeEnsembleRegressor";
const LABELS: &str = "LabelEncoder";

impl Graph {
    pub fn constant(&mut self, mut tensor: Tensor) -> String {
        let name = format!("constant{}", self.initializer.len());
        tensor.name = name.clone();
        self.initializer.push(tensor);
        name
    }

    pub fn number(&mut self, value: f64) -> String {
        self.constant(Tensor::doubles(vec![value]))
    }

    pub fn integer(&mut self, value: usize) -> String {
        self.constant(Tensor::int(value))
    }

    pub fn widen(&mut self, value: &str) -> String {
        self.apply_with("Cast", &[value], vec![Attribute::int("to", DOUBLE)])
    }

    pub fn truncate(&mut self, value: &str) -> String {
        self.apply_with("Cast", &[value], vec![Attribute::int("to", INT64)])
    }

    /// One column of a matrix, as a matrix.
    pub fn column(&mut self, matrix: &str, position: usize) -> String {
        let position = self.integer(position);
        self.apply_with("Gather", &[matrix, &position], vec![Attribute::int("axis", 1)])
    }

    pub fn side_by_side(&mut self, matrices: &[&str]) -> String {
        self.apply_with("Concat", matrices, vec![Attribute::int("axis", 1)])
    }

    /// The item of a list at each position.
    pub fn pick(&mut self, list: Vec<f64>, positions: &str) -> String {
        let list = self.constant(Tensor::doubles(list));
        self.apply("Gather", &[&list, positions])
    }

    /// Each value if the condition holds for it, and otherwise a number.
    pub fn keep_or(&mut self, condition: &str, values: &str, otherwise: f64) -> String {
        let otherwise = self.number(otherwise);
        self.apply("Where", &[condition, values, &otherwise])
    }

    /// For each value, the position of the last of some ascending numbers that is at most the value, or 0
    /// if none is. It takes a few steps for each doubling of their count.
    pub fn search(&mut self, mut ascending: Vec<f64>, values: &str) -> String {
        // No value passes the padding. Even one number gets a step, which shapes the result.
        let length = ascending.len().next_power_of_two().max(2);
        ascending.resize(length, f64::NAN);
        let (ascending, mut found) = (self.constant(Tensor::doubles(ascending)), self.integer(0));
        for bit in (0..length.ilog2()).rev() {
            let stride = self.integer(1 << bit);
            let further = self.apply("Add", &[&found, &stride]);
            let number = self.apply("Gather", &[&ascending, &further]);
            let is_passed = self.apply("LessOrEqual", &[&number, values]);
            found = self.apply("Where", &[&is_passed, &further, &found]);
        }
        found
    }

    /// Each integer's position among distinct `keys`, or their count if it is none of them.
    pub fn position_among(&mut self, keys: &[usize], integers: &str) -> String {
        let settings = vec![
            Attribute::ints("keys_int64s", keys.iter().copied()),
            Attribute::ints("values_int64s", 0..keys.len()),
            Attribute::int("default_int64", keys.len() as i64),
        ];
        self.apply_with(LABELS, &[integers], settings)
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, Vec::new())
    }

    /// An operator whose second input is a number.
    pub fn apply_number(&mut self, operator: &str, value: &str, number: f64) -> String {
        let number = self.number(number);
        self.apply(operator, &[value, &number])
    }

    pub fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        settings: Vec<Attribute>,
    ) -> String {
        let name = format!("step{}", self.node.len());
        self.push(operator, inputs, vec![name.clone()], settings);
        name
    }

    pub fn push(
        &mut self,
        operator: &str,
        inputs: &[&str],
        output: Vec<String>,
        attribute: Vec<Attribute>,
    ) {
        let input = inputs.iter().map(|&name| name.into()).collect();
        let domain = if [TREES, LABELS].contains(&operator) { ML } else { "" }.into();
        self.node.push(Operation { input, output, op_type: operator.into(), attribute, domain });
    }
}
