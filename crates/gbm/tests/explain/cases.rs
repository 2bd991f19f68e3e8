//! Hand-built models, options, errors and reproducibility.

use approx::assert_abs_diff_eq;
use gbm::{
    Derived, ExplainError, ExplainOptions, LinearLeaf, Model, Node, PredictError, PredictOptions,
    Roles, Rule, Side, Statistics, Transform, Tree,
};
use ghist::{Absent, Categories, Csr, Features, Field, Kind, Schema};

use crate::random::{OUTPUTS, Random, WIDTH};
use crate::{assert_adds_up, sums, tolerance};

fn all<'a>() -> ExplainOptions<'a> {
    ExplainOptions::default()
}

fn model_of(schema: Schema, trees: Vec<Tree>) -> Model {
    let mut model = Model::new(schema, "squared", vec![0.0], Transform::Identity).unwrap();
    model.push_round(trees).unwrap();
    model
}

/// A tree that yields 1 if all `features` exceed 0.5, with this share of the cover passing each test.
fn chain(features: impl Iterator<Item = u32>, share: f64) -> Tree {
    let (mut nodes, mut covers) = (Vec::new(), vec![1.0]);
    for feature in features {
        let (left, cover) = (nodes.len() as u32 + 1, covers[nodes.len()]);
        let rule = Rule::at_most(0.5, Side::Left);
        nodes.extend([Node::Split { feature, rule, left, right: left + 1 }, Node::Leaf(0.0)]);
        covers.extend([cover * (1.0 - share), cover * share]);
    }
    nodes.push(Node::Leaf(1.0));
    Tree::with_statistics(0, &nodes, &Statistics { covers, ..Default::default() }).unwrap()
}

/// The features are interchangeable, so they share the margin less the bias equally.
#[test]
fn a_chain_of_many_features_stays_accurate() {
    for (width, share) in [(80, 0.5), (80, 0.99), (80, 0.01), (81, 0.9), (200, 0.9)] {
        let model = model_of(Schema::numeric(width), vec![chain(0..width as u32, share)]);
        let mut rows = vec![1.0; 3 * width];
        (rows[width], rows[3 * width - 1]) = (0.0, 0.0);
        let rows = Features::row_major(&rows, width).unwrap();
        let values = assert_adds_up(&model, &rows, all(), PredictOptions::default());
        let each = (1.0 - f64::powi(share, width as i32)) / width as f64;
        assert_abs_diff_eq!(values[..width], vec![each; width][..], epsilon = 1e-11 * each);
    }
}

#[test]
fn a_very_deep_tree_needs_no_deep_stack() {
    let model = model_of(Schema::numeric(2), vec![chain((0..20_000).map(|i| i % 2), 1.0 - 1e-4)]);
    let values = model.shap_values(&Features::row_major(&[1.0, 1.0], 2).unwrap(), all()).unwrap();
    assert_abs_diff_eq!(sums(&values, 3)[..], [1.0][..], epsilon = 1e-11);
    assert_abs_diff_eq!(values[0], values[1], epsilon = 1e-11 * values[1]);
}

#[test]
fn a_feature_derived_from_several_columns_credits_them_equally() {
    let field = |name| Field::new(name, Kind::Category(Categories::Codes(2)));
    let mut model = model_of(Schema::new(["a", "b", "c"].map(field).to_vec()), vec![]);
    let both = Derived::new("a×c", vec![2, 0], [(vec![1, 0], 1.0)], 0.0).unwrap();
    let b = Derived::new("b'", vec![1], [(vec![1], 1.0)], 0.0).unwrap();
    let features = [both, b].map(|derived| model.push_derived(derived).unwrap());
    model.push_round(vec![chain(features.into_iter(), 0.5)]).unwrap();
    let row = Features::row_major(&[0, 1, 1], 3).unwrap();
    let values = assert_adds_up(&model, &row, all(), PredictOptions::default());
    assert_abs_diff_eq!(values[..], [0.1875, 0.375, 0.1875, 0.25][..], epsilon = 1e-12);
    let interactions = model.shap_interactions(&row, all()).unwrap();
    assert_abs_diff_eq!(interactions[..4], [0.125, 0.0625, 0.0, 0.0][..], epsilon = 1e-12);
}

#[test]
fn rounds_and_offsets_follow_prediction() {
    let mut random = Random::new(1);
    let (mut model, rows) = (random.model(), random.rows(3));
    let (rows, predict) = (Features::row_major(&rows, WIDTH).unwrap(), PredictOptions::default());
    let whole = assert_adds_up(&model, &rows, all(), predict);
    let [none, first] =
        [0, 1].map(|n| assert_adds_up(&model, &rows, all().rounds(n), predict.rounds(n)));
    let rest = model.shap_values(&rows, all().round_range(1..3)).unwrap();
    let joined: Vec<f64> = (0..whole.len()).map(|i| first[i] + rest[i] - none[i]).collect();
    assert_abs_diff_eq!(joined[..], whole[..], epsilon = tolerance(&whole));

    let mut roles = Roles::default();
    roles.needs_offset = true;
    model.set_roles(roles);
    assert_eq!(model.shap_values(&rows, all()), Err(PredictError::OffsetsNeeded.into()));
    assert_eq!(model.shap_values(&rows, all().without_offsets()).unwrap(), whole);
    for offsets in [&[1.0, 2.0, 3.0][..], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]] {
        let values =
            assert_adds_up(&model, &rows, all().offsets(offsets), predict.offsets(offsets));
        assert!((0..whole.len()).all(|i| (values[i] == whole[i]) == (i % (WIDTH + 1) < WIDTH)));
    }
}

#[test]
fn sparse_rows_equal_dense_ones() {
    for absent in [Absent::Zero, Absent::Missing] {
        let mut random = Random::new(2);
        let (source, dense) = (random.model(), random.rows(40));
        let mut schema = source.schema().clone();
        schema.absent = absent;
        let mut model = Model::new(schema, "", vec![0.0; OUTPUTS], Transform::Identity).unwrap();
        model.push_derived(source.derived()[0].clone()).unwrap();
        model.push_round(source.trees().to_vec()).unwrap();
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in dense.chunks(WIDTH) {
            for (index, &value) in
                (0..).zip(row).filter(|(_, v)| v.to_bits() != absent.value().to_bits())
            {
                indices.push(index);
                values.push(value);
            }
            offsets.push(values.len());
        }
        let sparse =
            Features::sparse(Csr::new(&offsets, &indices, &values, WIDTH).unwrap()).unwrap();
        let dense = Features::row_major(&dense, WIDTH).unwrap();
        let explain =
            |rows| [all(), all().background(rows)].map(|o| model.shap_values(rows, o).unwrap());
        assert_eq!(explain(&sparse), explain(&dense));
    }
}

#[test]
fn what_cannot_be_explained_is_refused() {
    let one =
        |tree| model_of(Schema::numeric(1), vec![Tree::new(0, &[Node::Leaf(2.0)]).unwrap(), tree]);
    let (row, empty) =
        (Features::row_major(&[1.0], 1).unwrap(), Features::row_major::<f64>(&[], 1).unwrap());
    let stump: Vec<Node> = chain(0..1, 0.5).nodes().collect();
    let bare = one(Tree::new(0, &stump).unwrap());
    let refusal = |model: &Model, options| model.shap_values(&row, options).unwrap_err();
    assert_eq!(refusal(&bare, all()), ExplainError::NoCovers { tree: 1 });
    assert_eq!(bare.shap_values(&row, all().background(&row)).unwrap(), [0.0, 3.0]);
    assert_eq!(bare.shap_values(&empty, all().background(&row)).unwrap(), [0.0; 0]);
    assert_eq!(refusal(&bare, all().background(&empty)), ExplainError::BackgroundRows { rows: 0 });
    assert_eq!(
        refusal(&bare, all().rounds(2)),
        PredictError::Rounds { rounds: 2, available: 1 }.into()
    );
    let (start, end) = (1, 0);
    assert_eq!(
        refusal(&bare, all().round_range(start..end)),
        ExplainError::Predict(gbm::PredictError::RoundOrder { start, end })
    );
    let (wide, expected, found) = (Features::row_major(&[1.0, 2.0], 2).unwrap(), 1, 2);
    assert_eq!(
        refusal(&bare, all().background(&wide)),
        ExplainError::BackgroundWidth { expected, found }
    );
    assert_eq!(bare.shap_values(&wide, all()), Err(PredictError::Width { expected, found }.into()));
    assert_eq!(refusal(&one(chain(0..1, 2.0)), all()), ExplainError::Cover { tree: 1, node: 1 });
    let linear =
        Node::LinearLeaf(LinearLeaf { constant: 0.0, terms: vec![(0, 1.0)], fallback: 0.0 });
    assert_eq!(
        refusal(&one(Tree::new(0, &[linear]).unwrap()), all()),
        ExplainError::LinearLeaves { tree: 1 }
    );

    let huge = model_of(Schema::numeric(40_000), vec![chain(0..40_000, 1.0)]);
    let row = Features::row_major(&[0u8; 40_000], 40_000).unwrap();
    assert_eq!(huge.shap_values(&row, all()), Err(ExplainError::TreeTooLarge { tree: 0 }));
    let too_large = ExplainError::TooLarge { rows: 1, per_row: 40_001 * 40_001 };
    assert_eq!(huge.shap_interactions(&row, all()), Err(too_large));
}

/// The bits of every kind of explanation for the given rows, row by row.
fn bits(pick: &[u32]) -> Vec<Vec<u64>> {
    let mut random = Random::new(3);
    let (model, rows) = (random.model(), random.rows(600));
    let rows = Features::row_major(&rows, WIDTH).unwrap();
    let (sample, rows) = (rows.select(&[5, 6, 7]).unwrap(), rows.select(pick).unwrap());
    let mut bits = vec![Vec::new(); pick.len()];
    for options in [all(), all().background(&sample)] {
        for values in
            [model.shap_values(&rows, options.clone()), model.shap_interactions(&rows, options)]
        {
            let values = values.unwrap();
            for (bits, row) in bits.iter_mut().zip(values.chunks(values.len() / pick.len())) {
                bits.extend(row.iter().map(|value| value.to_bits()));
            }
        }
    }
    bits
}

#[test]
fn bits_depend_on_neither_neighbours_nor_threads() {
    let every: Vec<u32> = (0..600).collect();
    let together = bits(&every);
    for row in [0, 31, 32, 511, 512, 599] {
        assert_eq!(bits(&[row])[0], together[row as usize]);
    }
    #[cfg(feature = "parallel")]
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| bits(&every)) == together);
    }
}

/// The level is chosen once per process, so the test runs itself again on the portable path.
#[test]
fn bits_do_not_depend_on_the_instruction_set() {
    let digest = bits(&Vec::from_iter(0..50))
        .concat()
        .iter()
        .fold(0, |all, &bits| exact::Draws::new(all).bits(bits));
    if std::env::var_os("TALLYBOOST_SIMD").is_some() {
        return println!("digest {digest}.");
    }
    let portable = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["bits_do_not_depend_on_the_instruction_set", "--nocapture"])
        .env("TALLYBOOST_SIMD", "scalar")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&portable.stdout).contains(&format!("digest {digest}.")));
}
