//! The matrix that the trees read: the rows, and beside them all that follows from a row.
//!
//! Codes and derived features are computed once, however many splits read them. So the graph grows
//! with the model, and not with its splits times its categories.

use std::collections::{BTreeMap, BTreeSet};

use gbm::{Arithmetic, Derivation, Derived, Lookup, Model, Operation, Rule};

use super::proto::Graph;
use crate::export::Obstacle;
use crate::export::plain::{self, PlainTree};

/// What stands for every unknown category in a column of codes. Missing ones are NaN.
pub(super) const UNKNOWN: f64 = -1.0;
/// A lookup's key has a *digit* for each input: 0 if it is missing, 1 if it is unknown, and otherwise
/// its code plus this.
const FIRST_CODE: usize = 2;

/// A time zone, as in [`gbm::Calendar::offsets`].
type Offsets<'a> = &'a [(i64, i32)];

/// The trees' matrix.
pub(super) struct Matrix {
    pub name: String,
    /// The position of each feature that is not read from the rows as they are.
    computed: BTreeMap<usize, usize>,
    /// Where a second copy of all columns starts, in which zeros are missing, if a split needs it.
    copy: usize,
}

impl Matrix {
    /// `values` has the input for each category of the features that do not take codes.
    pub fn new(
        graph: &mut Graph,
        rows: &str,
        model: &Model,
        trees: &[PlainTree],
        values: &[Option<Vec<f64>>],
    ) -> Result<Self, Obstacle> {
        let splits = || trees.iter().flat_map(PlainTree::splits);
        let width = model.schema().fields.len();
        let is_computed = |&(feature, rule): &(usize, &Rule)| {
            feature >= width || matches!(rule, Rule::Categorical { .. })
        };
        let features: BTreeSet<_> = splits().filter(is_computed).map(|split| split.0).collect();

        let (codes, local_times) = Default::default();
        let mut columns = Columns { graph, model, rows, values, codes, local_times };
        let computed: Vec<_> =
            features.iter().map(|&feature| columns.compute(feature)).collect::<Result<_, _>>()?;
        let all: Vec<_> = [rows].into_iter().chain(computed.iter().map(String::as_str)).collect();
        let mut name = if computed.is_empty() { rows.into() } else { graph.side_by_side(&all) };

        if splits().any(|(_, rule)| plain::diverts_zero(rule)) {
            let size = graph.apply("Abs", &[&name]);
            let is_number = graph.apply_number("Greater", &size, Rule::ZERO_BAND);
            let copy = graph.keep_or(&is_number, &name, f64::NAN);
            name = graph.side_by_side(&[&name, &copy]);
        }
        let copy = width + computed.len();
        Ok(Self { name, computed: features.into_iter().zip(width..).collect(), copy })
    }

    /// The column that a split reads.
    pub fn column(&self, feature: usize, rule: &Rule) -> usize {
        let computed = self.computed.get(&feature).copied();
        let start = if plain::diverts_zero(rule) { self.copy } else { 0 };
        start + computed.unwrap_or(feature)
    }
}

/// Adds columns to a graph, and remembers the steps that they share.
struct Columns<'a> {
    graph: &'a mut Graph,
    model: &'a Model,
    rows: &'a str,
    values: &'a [Option<Vec<f64>>],
    codes: BTreeMap<usize, String>,
    local_times: BTreeMap<(usize, Offsets<'a>), String>,
}

impl<'a> Columns<'a> {
    fn compute(&mut self, feature: usize) -> Result<String, Obstacle> {
        let Some(derived) = self.model.as_derived(feature as u32) else {
            return Ok(self.codes(feature));
        };
        match derived.derivation() {
            Derivation::Lookup(lookup) => Ok(self.look_up(lookup, derived.inputs())),
            Derivation::Calendar(calendar) => {
                let local = self.local_time(derived.inputs()[0] as usize, &calendar.offsets);
                self.graph.calendar(calendar.part, &local)
            }
            Derivation::Arithmetic(arithmetic) => Ok(self.arithmetic(arithmetic, derived.inputs())),
            _ => Err(Obstacle(format!("the derived feature {:?}", derived.name()))),
        }
    }

    fn arithmetic(&mut self, arithmetic: &Arithmetic, inputs: &[u32]) -> String {
        let (graph, mut stack) = (&mut *self.graph, Vec::<String>::new());
        for operation in arithmetic.operations() {
            let mut apply = |graph: &mut Graph, operator| {
                let operands = stack.split_off(stack.len() - 2);
                graph.apply(operator, &[&operands[0], &operands[1]])
            };
            let result = match *operation {
                Operation::Input(place) => graph.column(self.rows, inputs[place as usize] as usize),
                Operation::Number(number) => graph.number(number),
                Operation::Add => apply(graph, "Add"),
                Operation::Subtract => apply(graph, "Sub"),
                Operation::Multiply => apply(graph, "Mul"),
                Operation::Divide => apply(graph, "Div"),
            };
            stack.push(result);
        }
        let size = graph.apply("Abs", &[&stack[0]]);
        let is_finite = graph.apply_number("Less", &size, f64::INFINITY);
        graph.keep_or(&is_finite, &stack[0], f64::NAN)
    }

    fn local_time(&mut self, feature: usize, offsets: Offsets<'a>) -> String {
        let local = self.local_times.entry((feature, offsets)).or_insert_with(|| {
            let time = self.graph.column(self.rows, feature);
            self.graph.local_time(&time, offsets)
        });
        local.clone()
    }

    /// A categorical feature as whole codes, [`UNKNOWN`] and NaN.
    fn codes(&mut self, feature: usize) -> String {
        let codes = self.codes.entry(feature).or_insert_with(|| {
            let graph = &mut *self.graph;
            let input = graph.column(self.rows, feature);
            let (is_known, code) = match &self.values[feature] {
                Some(values) => match_value(graph, &input, values),
                None => match_code(graph, &input, plain::categories(self.model, feature)),
            };
            let present = graph.keep_or(&is_known, &code, UNKNOWN);
            let is_missing = graph.apply("IsNaN", &[&input]);
            graph.apply("Where", &[&is_missing, &input, &present])
        });
        codes.clone()
    }

    /// Narrows the entries down by one input at a time. A row's *rank* is the position of its key so far
    /// among the entries' keys so far, or their count once it matches none. Ranks keep the numbers
    /// small, where whole keys could overflow.
    fn look_up(&mut self, lookup: &Lookup, inputs: &[u32]) -> String {
        if lookup.entries().len() == 0 {
            let first = self.digits(inputs[0] as usize, lookup);
            let zeros = self.graph.apply("Sub", &[&first, &first]);
            return self.graph.pick(vec![lookup.default_value()], &zeros);
        }
        let (mut rank, mut entry_ranks) = (self.graph.integer(0), vec![0; lookup.entries().len()]);
        for (i, &input) in inputs.iter().enumerate() {
            let base = FIRST_CODE + plain::categories(self.model, input as usize);
            // The entries are sorted, so those that agree so far are neighbours.
            let mut numbers = Vec::new();
            for ((key, _), rank) in lookup.entries().zip(&mut entry_ranks) {
                let number = *rank * base + digit(key[i]);
                numbers.extend((numbers.last() != Some(&number)).then_some(number));
                *rank = numbers.len() - 1;
            }
            let (digits, base) = (self.digits(input as usize, lookup), self.graph.integer(base));
            let shifted = self.graph.apply("Mul", &[&rank, &base]);
            let number = self.graph.apply("Add", &[&shifted, &digits]);
            rank = self.graph.position_among(&numbers, &number);
        }
        let values = lookup.entries().map(|(_, value)| value).chain([lookup.default_value()]);
        self.graph.pick(values.collect(), &rank)
    }

    /// Each row's [`digit`] for a feature.
    fn digits(&mut self, feature: usize, lookup: &Lookup) -> String {
        let lowest = if lookup.unknown_code() == Derived::UNKNOWN { UNKNOWN } else { 0.0 };
        let codes = self.codes(feature);
        let is_present = self.graph.apply_number("GreaterOrEqual", &codes, lowest);
        let shifted = self.graph.apply_number("Add", &codes, FIRST_CODE as f64);
        let digits = self.graph.keep_or(&is_present, &shifted, 0.0);
        self.graph.truncate(&digits)
    }
}

fn digit(code: u32) -> usize {
    match code {
        Derived::MISSING => 0,
        Derived::UNKNOWN => 1,
        code => FIRST_CODE + code as usize,
    }
}

/// Whether each input is one of `count` codes, and which.
fn match_code(graph: &mut Graph, input: &str, count: usize) -> (String, String) {
    let from_first = graph.apply_number("GreaterOrEqual", input, 0.0);
    let to_last = graph.apply_number("Less", input, count as f64);
    (graph.apply("And", &[&from_first, &to_last]), graph.apply("Floor", &[input]))
}

/// Whether each input is one of `values`, and its position among them.
fn match_value(graph: &mut Graph, input: &str, values: &[f64]) -> (String, String) {
    let mut pairs: Vec<_> = values.iter().copied().zip((0..).map(f64::from)).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A search needs something to find, and nothing equals this.
    pairs.extend(pairs.is_empty().then_some((f64::NAN, UNKNOWN)));
    let (ascending, codes): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let position = graph.search(ascending.clone(), input);
    let nearest = graph.pick(ascending, &position);
    (graph.apply("Equal", &[&nearest, input]), graph.pick(codes, &position))
}
