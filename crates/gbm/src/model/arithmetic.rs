//! Sums, differences, products and ratios of numeric features.

use super::ModelError;

/// One step of an [`Arithmetic`] feature, which works on a stack of numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the operators replace the last two numbers with their result")]
pub enum Operation {
    /// Pushes the value of the feature's input with this place.
    Input(u32),
    /// Pushes a finite number.
    Number(f64),
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// An expression in postfix order. Each step rounds once, so it has the same value on every machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Arithmetic {
    operations: Vec<Operation>,
    shares: Vec<f64>,
}

impl Arithmetic {
    /// The most numbers on the stack.
    pub const MAX_DEPTH: usize = 8;
    /// The most operations.
    pub const MAX_OPERATIONS: usize = 1024;

    /// An expression with one input for each of the `shares`, which add up to 1.
    pub(super) fn new(
        name: &str,
        operations: Vec<Operation>,
        shares: Vec<f64>,
    ) -> Result<Self, ModelError> {
        let refuse = |problem| Err(ModelError::Derived { name: name.into(), problem });
        let mut depth = 0;
        for operation in &operations {
            match *operation {
                Operation::Input(place) if place as usize >= shares.len() => {
                    return refuse("reads an input that it does not have");
                }
                Operation::Number(number) if !number.is_finite() => {
                    return refuse("has a number that is not finite");
                }
                Operation::Input(_) | Operation::Number(_) => depth += 1,
                _ if depth < 2 => return refuse("has an operator without two operands"),
                _ => depth -= 1,
            }
            if depth > Self::MAX_DEPTH {
                return refuse("is nested too deeply");
            }
        }
        let total: f64 = shares.iter().sum();
        if depth != 1 {
            refuse("does not come to one number")
        } else if operations.len() > Self::MAX_OPERATIONS {
            refuse("has more than 1,024 operations")
        } else if shares.iter().all(|&share| share >= 0.0) && (total - 1.0).abs() < 1e-9 {
            Ok(Self { operations, shares })
        } else {
            refuse("needs inputs, with shares that add up to 1")
        }
    }

    /// The steps, in order.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Each input's share of the feature's importance and SHAP values.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// The value for a row, given the input at each place. It is missing unless it is finite.
    #[inline]
    pub fn value(&self, input: impl Fn(usize) -> f64) -> f64 {
        // The top of the stack stays in a register.
        let (mut below, mut depth, mut top) = ([0.0; Self::MAX_DEPTH], 0, 0.0);
        for operation in &self.operations {
            let pushed = match *operation {
                Operation::Input(place) => input(place as usize),
                Operation::Number(number) => number,
                operator => {
                    depth -= 1;
                    top = match operator {
                        Operation::Add => below[depth] + top,
                        Operation::Subtract => below[depth] - top,
                        Operation::Multiply => below[depth] * top,
                        _ => below[depth] / top,
                    };
                    continue;
                }
            };
            (below[depth], top) = (top, pushed);
            depth += 1;
        }
        if top.is_finite() { top } else { f64::NAN }
    }

    /// Each input's factor, if the expression is a weighted sum of them and a constant.
    pub fn coefficients(&self) -> Option<Vec<f64>> {
        // The factors, and last the constant.
        let (inputs, mut stack) = (self.shares.len(), Vec::<Vec<f64>>::new());
        let only =
            |place, value| (0..=inputs).map(|i| if i == place { value } else { 0.0 }).collect();
        let constant = |sum: &[f64]| sum[..inputs].iter().all(|&it| it == 0.0).then(|| sum[inputs]);
        let scaled = |sum: &[f64], factor: f64| sum.iter().map(|it| it * factor).collect();
        for operation in &self.operations {
            let next = match *operation {
                Operation::Input(place) => only(place as usize, 1.0),
                Operation::Number(number) => only(inputs, number),
                operator => {
                    let (b, a) = (stack.pop()?, stack.pop()?);
                    match (operator, constant(&a)) {
                        (Operation::Add, _) => a.iter().zip(b).map(|(a, b)| a + b).collect(),
                        (Operation::Subtract, _) => a.iter().zip(b).map(|(a, b)| a - b).collect(),
                        (Operation::Multiply, Some(factor)) => scaled(&b, factor),
                        (Operation::Multiply, None) => scaled(&a, constant(&b)?),
                        _ => scaled(&a, 1.0 / constant(&b)?),
                    }
                }
            };
            stack.push(next);
        }
        stack.pop().map(|sum| sum[..inputs].to_vec())
    }
}
