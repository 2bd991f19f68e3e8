//! Scoring, against worked values and against a plain recursive walk.

use approx::assert_relative_eq;
use exact::Draws;
use gbm::Side::{Left, Right};
use gbm::{
    Derived, LinearLeaf, Model, Node, PredictError, PredictOptions, Roles, Rule, Side, Transform,
    Tree,
};
use ghist::{Absent, Categories, Column, Csr, Features, Field, Kind, Schema};

use crate::samples::{bits, everything, split, stump};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;
/// The random models have three numbers, two features of this many codes, and one derived feature.
const CODES: u32 = 300;
const WIDTH: usize = 5;
const NUMBERS: [f64; 10] = [-INF, -1.5, -0.0, 0.0, 0.0, 5e-324, 1e-36, 0.25, 3.0, INF];
const KNOWN: [u32; 7] = [0, 1, 63, 64, 255, 256, 299];

fn margins() -> PredictOptions<'static> {
    PredictOptions::default().margin(true)
}

struct Dice(Draws, u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.1 += 1;
        (self.0.bits(self.1) % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn real(&mut self) -> f64 {
        self.below(2000) as f64 / 999.0 - 1.0
    }

    /// Appends a subtree depth-first. Style 0 has only plain rules, 1 vector leaves and 2 linear ones.
    fn grow(&mut self, nodes: &mut Vec<Node>, depth: usize, style: usize) -> u32 {
        let at = nodes.len();
        let terms = vec![(self.pick(&[3, 4]), self.real()), (5, self.real())];
        let linear = LinearLeaf { constant: self.real(), terms, fallback: self.real() };
        nodes.push(match style {
            1 => Node::VectorLeaf(vec![self.real(), self.real()]),
            2 if self.below(2) == 0 => Node::LinearLeaf(linear),
            _ => Node::Leaf(self.real()),
        });
        if depth > 0 && self.below(5) > 0 {
            let (feature, missing) = (self.below(WIDTH + 1) as u32, self.pick(&[Left, Right]));
            let rule = if style > 0 && (3..5).contains(&feature) {
                let codes = (0..3).map(|_| self.pick(&KNOWN)).collect();
                Rule::Categorical { codes, missing, unknown: self.pick(&[Left, Right]) }
            } else {
                let zero_is_missing = style > 0 && self.below(3) == 0;
                Rule::Numeric { threshold: self.pick(&NUMBERS), missing, zero_is_missing }
            };
            let right = self.grow(nodes, depth - 1, style);
            nodes[at] = split(feature, rule, self.grow(nodes, depth - 1, style), right);
        }
        at as u32
    }

    fn row(&mut self) -> [f64; WIDTH] {
        std::array::from_fn(|feature| match self.below(6) {
            0 => NAN,
            _ if feature < 3 => self.pick(&NUMBERS),
            1 => self.pick(&[-1.0, 0.5, 300.0, 4294967296.0]),
            _ => self.pick(&KNOWN).into(),
        })
    }
}

/// A model with three outputs, and the nodes as they were given to it.
fn random_model(dice: &mut Dice, absent: Absent) -> (Model, Vec<(usize, Vec<Node>)>) {
    let mut schema = Schema::numeric(WIDTH);
    schema.fields[3..].iter_mut().for_each(|f| f.kind = Kind::Category(Categories::Codes(CODES)));
    schema.absent = absent;
    let mut model = Model::new(schema, "", vec![0.1, 0.2, 0.3], Transform::Softmax).unwrap();
    let entries = [(vec![0, 0], -1.5), (vec![256, Derived::MISSING], 3.0), (vec![1, 299], NAN)];
    model.push_derived(Derived::new("cross", vec![4, 3], entries, 0.125).unwrap()).unwrap();
    let mut given = Vec::new();
    for _ in 0..dice.below(30) {
        let (mut nodes, output, style) = (Vec::new(), dice.below(2), dice.below(4));
        dice.grow(&mut nodes, 7, style);
        model.push_round(vec![Tree::new(output as u32, &nodes).unwrap()]).unwrap();
        given.push((output, nodes));
    }
    (model, given)
}

fn code(value: f64) -> Option<u32> {
    (0..CODES).find(|&code| f64::from(code) == value.floor())
}

fn naive_leaf(nodes: &[Node], at: u32, row: &[f64]) -> Vec<f64> {
    match &nodes[at as usize] {
        Node::Leaf(value) => vec![*value],
        Node::VectorLeaf(values) => values.clone(),
        Node::LinearLeaf(leaf) if leaf.terms.iter().any(|t| row[t.0 as usize].is_nan()) => {
            vec![leaf.fallback]
        }
        Node::LinearLeaf(leaf) => {
            vec![leaf.terms.iter().fold(leaf.constant, |sum, t| sum + t.1 * row[t.0 as usize])]
        }
        Node::Split { feature, rule, left, right } => {
            let x = row[*feature as usize];
            let side = match rule {
                Rule::Numeric { missing, .. } | Rule::Categorical { missing, .. } if x.is_nan() => {
                    *missing
                }
                Rule::Numeric { missing, zero_is_missing: true, .. } if x.abs() < 1e-35 => *missing,
                Rule::Numeric { threshold, .. } => Side::left_if(x <= *threshold),
                Rule::Categorical { codes, unknown, .. } => {
                    code(x).map_or(*unknown, |code| Side::left_if(codes.contains(&code)))
                }
                _ => unreachable!(),
            };
            naive_leaf(nodes, if side == Left { *left } else { *right }, row)
        }
        _ => unreachable!(),
    }
}

fn naive_margins(trees: &[(usize, Vec<Node>)], row: &[f64]) -> [f64; 3] {
    let cross = match (code(row[4]), code(row[3])) {
        (Some(0), Some(0)) => -1.5,
        (Some(256), None) => 3.0,
        (Some(1), Some(299)) => NAN,
        _ => 0.125,
    };
    let (row, mut margins) = ([row, &[cross]].concat(), [0.1, 0.2, 0.3]);
    for (output, nodes) in trees {
        margins[*output..].iter_mut().zip(naive_leaf(nodes, 0, &row)).for_each(|(m, v)| *m += v);
    }
    margins
}

#[test]
fn dense_sparse_and_reloaded_scoring_equal_a_plain_walk() {
    for seed in 0..60 {
        let dice = &mut Dice(Draws::new(seed), 0);
        let absent = dice.pick(&[Absent::Zero, Absent::Missing]);
        let (model, trees) = random_model(dice, absent);
        let count = [0, 1, 7, 8, 9, 255, 256, 257, 1500][seed as usize % 9];
        let rows: Vec<_> = (0..count).map(|_| dice.row()).collect();
        let expected: Vec<f64> = rows.iter().flat_map(|row| naive_margins(&trees, row)).collect();
        let check = |model: &Model, features: &Features| {
            assert_eq!(
                bits(&model.predict(features, margins()).unwrap()),
                bits(&expected),
                "{seed}"
            );
        };
        let dense = Features::row_major(rows.as_flattened(), WIDTH).unwrap();
        check(&model, &dense);
        check(&Model::from_bytes(&model.to_bytes()).unwrap(), &dense);
        check(&Model::from_bytes(model.to_json().as_bytes()).unwrap(), &dense);

        // The first few columns stay dense, and the others leave out what is absent.
        let kept = dice.below(WIDTH);
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in &rows {
            for (index, &value) in (0..).zip(&row[kept..]) {
                if value.to_bits() != absent.value().to_bits() {
                    indices.push(index);
                    values.push(value);
                }
            }
            offsets.push(values.len());
        }
        let columns: Vec<Vec<f64>> =
            (0..kept).map(|f| rows.iter().map(|r| r[f]).collect()).collect();
        let columns = columns.iter().map(|column| Column::new(column)).collect();
        let sparse = Csr::new(&offsets, &indices, &values, WIDTH - kept).unwrap();
        check(&model, &Features::new(count, columns, Some(sparse)).unwrap());
    }
}

#[cfg(feature = "parallel")]
#[test]
fn a_row_scores_the_same_alone_and_on_any_number_of_threads() {
    let dice = &mut Dice(Draws::new(1), 0);
    let (model, _) = random_model(dice, Absent::Zero);
    assert!(model.rounds() > 3);
    let rows: Vec<_> = (0..25_000).map(|_| dice.row()).collect();
    let predict = |values: &[f64]| {
        let features = Features::row_major(values, WIDTH).unwrap();
        bits(&model.predict(&features, PredictOptions::default()).unwrap())
    };
    let alone: Vec<u64> = rows.iter().flat_map(|row| predict(row)).collect();
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| predict(rows.as_flattened())) == alone, "{threads} threads");
    }
}

#[test]
fn a_wide_sparse_matrix_is_never_made_dense() {
    // Dense, these rows would take 160 GB as `f32`.
    let size = 200_000;
    let mut model = Model::new(Schema::numeric(size), "", vec![0.0], Transform::Identity).unwrap();
    model.push_round(vec![stump(70_000, Rule::at_most(0.5, Left))]).unwrap();
    let (offsets, indices): (Vec<_>, Vec<_>) = ((0..=size).collect(), (0..size as u32).collect());
    let ones = vec![1.0f32; size];
    let diagonal = Features::sparse(Csr::new(&offsets, &indices, &ones, size).unwrap()).unwrap();
    let mut expected = vec![-1.0; size];
    expected[70_000] = 1.0;
    assert!(model.predict(&diagonal, margins()).unwrap() == expected);
}

#[test]
fn a_very_deep_chain_needs_no_recursion() {
    let depth = 50_000;
    let link = |i: u32| {
        [split(0, Rule::at_most(i.into(), Left), 2 * i + 1, 2 * i + 2), Node::Leaf(i.into())]
    };
    let nodes: Vec<Node> = (0..depth).flat_map(link).chain([Node::Leaf(-1.0)]).collect();
    let mut model = Model::new(Schema::numeric(1), "", vec![0.0], Transform::Identity).unwrap();
    model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    let model = Model::from_bytes(&model.to_bytes()).unwrap();
    let rows = Features::row_major(&[0.0, 49_999.0, 1e9], 1).unwrap();
    assert_eq!(model.predict(&rows, margins()).unwrap(), [0.0, 49_999.0, -1.0]);
    assert_eq!(model.tree_text(0).unwrap().lines().count(), nodes.len());
}

#[test]
fn rounds_default_to_the_models_choice() {
    let row = Features::row_major(&[1.0, 2.0, 1.0, 999.0, 1.0, 4.0], 6).unwrap();
    let margins = |rounds| everything().predict(&row, margins().without_offsets().rounds(rounds));
    assert_eq!(margins(Some(0)).unwrap(), [0.25, 0.0]);
    assert_eq!(margins(Some(1)).unwrap(), [0.25 - 2.0, 1.0 + 2.0 - 8.0]);
    assert_eq!(margins(None).unwrap(), [-1.75 + 32.0 + 1.0, -5.0 + 64.0]);
    assert_eq!(margins(Some(3)).unwrap(), [31.25, 59.0 + 1024.0]);
    assert_eq!(margins(Some(4)), Err(PredictError::Rounds { rounds: 4, available: 3 }));
}

#[test]
fn the_wrong_width_names_both_widths() {
    let row = Features::row_major(&[0.0; 7], 7).unwrap();
    let error = everything().predict(&row, margins().without_offsets()).unwrap_err();
    assert_eq!(error.to_string(), "the model has 6 features, but the data has 7");
}

#[test]
fn offsets_add_to_the_intercept_before_the_trees() {
    let fields = vec![Field::new("x", Kind::Number)];
    let mut model = Model::new(Schema::new(fields), "", vec![1e17, 2.0], Transform::Exp).unwrap();
    model.push_round(vec![stump(0, Rule::at_most(0.0, Left))]).unwrap();
    let mut roles = Roles::default();
    roles.exposure = Some("years".into());
    model.set_roles(roles);
    let rows = Features::row_major(&[1.0, 1.0], 1).unwrap();
    let with = |offsets| model.predict(&rows, margins().offsets(offsets));
    assert_eq!(with(&[-1e17, 0.5]).unwrap(), [1.0, -1e17, 1e17, 2.5]);
    assert_eq!(with(&[-1e17, 1.0, 0.0, 3.0]).unwrap(), [1.0, 3.0, 1e17, 5.0]);
    assert_eq!(with(&[0.0; 2]), model.predict(&rows, margins().without_offsets()));
    assert_eq!(with(&[0.0, 0.0, 0.0, NAN]), Err(PredictError::OffsetMissing { row: 1 }));
    assert_eq!(with(&[0.0, NAN]), Err(PredictError::OffsetMissing { row: 1 }));
    assert_eq!(with(&[0.0; 3]), Err(PredictError::OffsetCount { offsets: 3, rows: 2, outputs: 2 }));
    assert_eq!(model.predict(&rows, margins()), Err(PredictError::OffsetsNeeded));
}

#[test]
fn transforms_match_their_formulas() {
    let ln3 = 3f64.ln();
    let cases: [(Transform, [f64; 3], &[f64]); 11] = [
        (Transform::Identity, [1.0, -2.0, 0.0], &[1.0, -2.0, 0.0]),
        (Transform::LOGISTIC, [ln3, -1e9, 1e9], &[0.75, 0.0, 1.0]),
        (Transform::Sigmoid { factor: 2.0 }, [ln3, 0.0, -ln3], &[0.9, 0.5, 0.1]),
        (Transform::Softmax, [ln3, 0.0, 0.0], &[0.6, 0.2, 0.2]),
        (Transform::Softmax, [INF, 1e9, INF], &[0.5, 0.0, 0.5]),
        (Transform::Exp, [ln3, 0.0, -INF], &[3.0, 1.0, 0.0]),
        (Transform::SignedSquare, [-3.0, 0.0, 2.0], &[-9.0, 0.0, 4.0]),
        (Transform::Softplus, [ln3, 1e4, -50.0], &[4f64.ln(), 1e4, (-50f64).exp()]),
        (Transform::Argmax, [1.0, 5.0, 5.0], &[1.0]),
        (Transform::Step, [-1.0, 0.0, 1e-300], &[0.0, 0.0, 1.0]),
        (Transform::Sorted, [2.0, -1.0, 0.5], &[-1.0, 0.5, 2.0]),
    ];
    for (transform, row, expected) in cases {
        let model = Model::new(Schema::numeric(1), "", vec![0.0; 3], transform).unwrap();
        let (offsets, two_rows) = (row.repeat(2), Features::row_major(&[0.0; 2], 1).unwrap());
        let options = PredictOptions::default().offsets(&offsets);
        let found = model.predict(&two_rows, options).unwrap();
        assert_eq!(
            (model.prediction_width(options), found.len()),
            (expected.len(), 2 * expected.len())
        );
        assert_relative_eq!(found[..], expected.repeat(2)[..], epsilon = 0.0, max_relative = 1e-14);
    }
}
