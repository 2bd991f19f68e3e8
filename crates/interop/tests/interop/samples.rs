//! Models to export, and rows that probe them.

use exact::Draws;
use gbm::{
    Derivation, Derived, Examples, LinearLeaf, Model, Node, Rule, Settings, Side, Transform, Tree,
};
use ghist::{Categories, Features, Field, Kind, Notation, Originals, Scalar, Schema};

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

pub fn train(schema: Schema, xs: &[f64], ys: &[f64], settings: &str) -> Model {
    let mut chosen = Settings::new(gbm::Preset::Plain);
    for (name, value) in settings.split(' ').map(|pair| pair.split_once('=').unwrap()) {
        chosen.set(name, value).unwrap();
    }
    let features = Features::row_major(xs, schema.fields.len()).unwrap();
    gbm::train(schema, Examples::new(features, ys), &chosen.resolve().unwrap()).unwrap()
}

pub fn plain_fit(kind: Kind, xs: &[f64], ys: &[f64]) -> Model {
    let settings = "rounds=1 learning_rate=1 reg_lambda=0 min_child_weight=0 min_child_samples=1";
    train(Schema::new(vec![Field::new("x", kind)]), xs, ys, settings)
}

fn texts(values: impl IntoIterator<Item = impl ToString>) -> Kind {
    Kind::Category(Categories::Text(values.into_iter().map(|value| value.to_string()).collect()))
}

/// Two numbers and two categories, with missing values and names that other formats refuse.
pub fn trained(settings: &str, label: fn(f64) -> f64) -> Model {
    let mut schema = Schema::new(vec![
        Field::new("my col", Kind::Number),
        Field::new("x[0]<1", Kind::Number),
        Field::new("my_col", texts((0..70).map(|i| format!("s{}", i * 37 % 70)))),
        Field::new("größe", Kind::Category(Categories::Integer(vec![30, -5, 1 << 40]))),
    ]);
    let mut originals = Originals::default();
    (originals.scalar, originals.dictionary) = (Scalar::Integer, true);
    schema.fields[3].notation = Notation::Originals(originals);
    let (mut xs, mut ys) = (Vec::new(), Vec::new());
    for row in 0..600 {
        let draw = |item| Draws::new(1).key(row).unit(item);
        let x = [draw(0) - 0.3, draw(1) * 9.0, (draw(2) * 70.0).floor(), (draw(3) * 3.0).floor()];
        ys.push(label(2.0 * x[0] + x[1].sin() + x[2] % 3.0 - x[3] + draw(4)));
        xs.extend((5..).zip(x).map(|(item, x)| if draw(item) < 0.1 { NAN } else { x }));
    }
    train(schema, &xs, &ys, &format!("rounds=8 max_depth=4 learning_rate=0.3 {settings}"))
}

pub fn stump(output: u32, feature: u32, rule: Rule, leaves: [Node; 2]) -> Tree {
    let [left, right] = leaves;
    Tree::new(output, &[Node::Split { feature, rule, left: 1, right: 2 }, left, right]).unwrap()
}

/// A number and a column of three codes, with one round.
pub fn built(transform: Transform, outputs: usize, trees: Vec<Tree>) -> Model {
    let codes = Field::new("c", Kind::Category(Categories::Codes(3)));
    let schema = Schema::new(vec![Field::new("x", Kind::Number), codes]);
    let intercepts = (0..outputs).map(|output| 0.25 - output as f64 / 2.0).collect();
    let mut model = Model::new(schema, "mine", intercepts, transform).unwrap();
    model.push_round(trees).unwrap();
    model
}

pub const LEAVES: [Node; 2] = [Node::Leaf(-1.5), Node::Leaf(2.0)];

fn code_splits(apart: bool) -> Model {
    let mut trees = Vec::new();
    for codes in [vec![], vec![0], vec![1, 2], vec![0, 1, 2]] {
        for missing in [Side::Left, Side::Right] {
            let unknown = Side::left_if((missing == Side::Left) != apart);
            let leaves = [Node::Leaf(0.0), Node::Leaf(f64::from(1 << trees.len()))];
            let rule = Rule::Categorical { codes: codes.clone(), missing, unknown };
            trees.push(stump(0, 1, rule, leaves));
        }
    }
    built(Transform::Identity, 1, trees)
}

pub fn all() -> Vec<(&'static str, Model)> {
    let number = |xs: &[f64], ys: &[f64]| plain_fit(Kind::Number, xs, ys);
    let cut = || Rule::at_most(0.15, Side::Left);
    let simple = |transform| built(transform, 1, vec![stump(0, 0, cut(), LEAVES)]);
    let vectors = || [vec![1.0, -2.0, 0.5], vec![-1.0, 3.0, 0.0]].map(Node::VectorLeaf);
    let triple = |transform| {
        built(transform, 3, vec![stump(0, 0, cut(), vectors()), stump(2, 0, cut(), LEAVES)])
    };
    let class = |y: f64| y.clamp(0.0, 2.0).floor();

    let mut stopped = trained("objective=squared", |y| y);
    stopped.set_default_rounds(Some(6)).unwrap();
    let source = trained("objective=softmax", class);
    let mut forest =
        Model::new(source.schema().clone(), "softmax", vec![0.0; 3], Transform::Softmax).unwrap();
    source.trees().chunks(12).for_each(|trees| forest.push_round(trees.to_vec()).unwrap());
    let mut derived = built(Transform::Identity, 1, vec![]);
    let entries = [(vec![0], 0.1), (vec![1], NAN), (vec![Derived::MISSING], 0.0)];
    let feature = derived.push_derived(Derived::new("mean", vec![1], entries, 0.7).unwrap());
    derived.push_round(vec![stump(0, feature.unwrap(), cut(), LEAVES)]).unwrap();
    let line = LinearLeaf { constant: 1.0, terms: vec![(0, 0.5)], fallback: -4.0 };
    let linear = stump(0, 0, cut(), [Node::LinearLeaf(line), Node::Leaf(1.0)]);
    let zeros = Rule::Numeric { threshold: 0.5, missing: Side::Right, zero_is_missing: true };
    let seconds: Vec<_> = (0..100).map(|i| 1.7e9 + f64::from(i)).collect();
    let halves: Vec<_> = (0..100).map(|i| f64::from(i >= 50)).collect();
    let ramp = [0.0, 1.0, 2.0, 3.0, 4.0];
    vec![
        ("regression", trained("objective=squared", |y| y)),
        ("absolute", trained("objective=absolute", |y| y)),
        ("binary", trained("objective=logistic", |y| f64::from(y > 1.0))),
        ("multiclass", source),
        ("poisson", trained("objective=poisson", |y| y.abs().floor())),
        ("gamma", trained("objective=gamma", f64::exp)),
        ("tweedie", trained("objective=tweedie", |y| y.max(0.0))),
        ("quantile", trained("objective=quantile quantiles=0.1,0.5,0.9", |y| y)),
        ("early_stopped", stopped),
        ("forest", forest),
        ("derived", derived),
        ("codes", code_splits(false)),
        ("unknown_codes", code_splits(true)),
        ("no_trees", built(Transform::LOGISTIC, 1, vec![])),
        ("vector_leaves", triple(Transform::Identity)),
        ("one_versus_all", triple(Transform::Sigmoid { factor: 1.5 })),
        ("argmax", triple(Transform::Argmax)),
        ("step", simple(Transform::Step)),
        ("softplus", simple(Transform::Softplus)),
        ("signed_square", simple(Transform::SignedSquare)),
        ("linear_leaves", built(Transform::Identity, 1, vec![linear])),
        ("zero_is_missing", built(Transform::Identity, 1, vec![stump(0, 0, zeros, LEAVES)])),
        // Splits that other formats hold badly: on values beyond `f32`, infinities, presence,
        // absent entries and unknown categories. `rows` adds the values beside each cut.
        ("epoch_seconds", number(&seconds, &halves)),
        ("infinities", number(&[-INF, 0.0, 1.0, INF, NAN], &ramp)),
        ("present_or_missing", number(&[1.0, 2.0, NAN], &[0.0, 0.0, 1.0])),
        ("sparse", number(&[0.0, 0.0, 1.0, 2.0, NAN], &[0.0, 0.0, 1.0, 2.0, 3.0])),
        ("letters", plain_fit(texts(["a", "b", "c", "d"]), &ramp[..4], &ramp[..4])),
        ("cities", plain_fit(texts(["東京", "é", "a,b", "007"]), &ramp[..4], &ramp[..4])),
    ]
}

/// Times around changes of the offset and around leap days, and others from 1650 to 2290.
fn times(offsets: &[(i64, i32)]) -> impl Iterator<Item = f64> {
    let marches = [-2_203_891_200, 951_868_800, 1_709_251_200, 4_107_542_400].repeat(10);
    let changes = offsets.iter().step_by(5).map(|change| change.0).chain(marches);
    let near = changes.flat_map(|time| [-0.25, 0.0].map(|step| time as f64 + step));
    let others = (0..200).map(|item| (Draws::new(3).unit(item) - 0.5) * 2e10);
    near.chain(others).chain([NAN, INF, -INF, 1e300].repeat(3))
}

/// Rows of values on and beside the thresholds, of every code, and of special values. With `finest`,
/// they also come closer to thresholds than float32 can.
pub fn rows(model: &Model, finest: bool) -> Vec<f64> {
    let pool = |field: &Field| match field.kind.categories() {
        Some(values) => (-1..=values.len() as i32).map(f64::from).chain([NAN]).collect(),
        None => vec![NAN, NAN, 0.0, -0.0, 1.0, 100.0, -100.0],
    };
    let mut pools: Vec<Vec<f64>> = model.schema().fields.iter().map(pool).collect();
    for derived in model.derived() {
        if let Derivation::Calendar(calendar) = derived.derivation() {
            pools[derived.inputs()[0] as usize].extend(times(&calendar.offsets));
        }
    }
    let nodes = || model.trees().iter().flat_map(Tree::nodes);
    if !nodes().any(|node| matches!(node, Node::LinearLeaf(_))) && pools[0].contains(&100.0) {
        pools[0].extend([INF, -INF]);
    }
    for node in nodes() {
        let Node::Split { feature, rule: Rule::Numeric { threshold, .. }, .. } = node else {
            continue;
        };
        let Some(pool) = pools.get_mut(feature as usize) else { continue };
        let narrow = threshold as f32;
        if narrow.is_finite() {
            pool.extend([threshold, narrow.next_down().into(), narrow.next_up().into()]);
        }
        if finest {
            pool.extend([threshold, threshold.next_down(), threshold.next_up(), narrow.into()]);
        }
    }
    let pick =
        |(item, pool): (u64, &Vec<f64>)| pool[Draws::new(2).bits(item) as usize % pool.len()];
    (0..).zip(pools.iter().cycle()).take(1000 * pools.len()).map(pick).collect()
}
