//! Sparse columns that hold nothing cost nothing. What training allocates stands for its work, since
//! that is the same on every run.

mod counting;

use std::ops::ControlFlow;

use counting::BYTES;
use exact::Draws;
use gbm::{Dataset, Examples, Model, Params, PredictOptions, Trainer};
use ghist::{Absent, CsrBuf, Features, Field, Kind, Schema};

/// The result of `work`, and the bytes that it asked for.
fn counted<T: Send>(work: impl FnOnce() -> T + Send) -> (T, usize) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let before = BYTES.get();
        (work(), BYTES.get() - before)
    })
}

const ROWS: u64 = 400;
const WORDS: usize = 64;

/// The same rows at any width, with their words spread over all of it.
fn rows(width: usize) -> (CsrBuf, Vec<f64>) {
    let (mut offsets, mut indices, mut labels) = (vec![0], Vec::new(), Vec::new());
    for row in 0..ROWS {
        let has = |&word: &usize| Draws::new(row).unit(word as u64) < 1.0 / (2.0 + word as f64);
        indices.extend((0..WORDS).filter(has).map(|word| (word * width / WORDS) as u32));
        offsets.push(indices.len());
        labels.push((0..WORDS).filter(has).map(|word| (word % 5) as f64).sum());
    }
    let values = vec![1.0; indices.len()];
    (CsrBuf::new(offsets, indices, values, width).unwrap(), labels)
}

fn train(schema: Schema, settings: &[(&str, &str)]) -> Model {
    let (matrix, labels) = rows(schema.fields.len());
    let mut params = Params::default();
    settings.iter().for_each(|(name, value)| params.set(name, value).unwrap());
    let examples = Examples::new(Features::sparse(matrix.view()).unwrap(), &labels);
    let dataset = Dataset::new(schema, &[examples], params.max_bin).unwrap();
    Trainer::new(&dataset, &params).unwrap().run(|_| ControlFlow::Continue(())).unwrap()
}

#[test]
fn training_saving_and_loading_take_no_room_for_empty_columns() {
    const WIDTH: usize = 1 << 22;
    let sampled = [
        ("colsample_bytree", "0.8"),
        ("colsample_bynode", "0.5"),
        ("unknown_categories", "average"),
        ("ignored_features", "f0"),
    ];
    for settings in [&[][..], &sampled] {
        let [(narrow_file, narrow), (wide_file, wide)] = [WORDS, WIDTH].map(|width| {
            counted(|| {
                let file = train(Schema::numeric(width), settings).to_bytes();
                assert_eq!(Model::from_bytes(&file).unwrap().schema().fields.len(), width);
                file.len()
            })
        });
        // A few lists have two bits for each column.
        assert!(wide < 2 * narrow + 6 * WIDTH, "{wide} bytes against {narrow}");
        assert!(wide_file < 2 * narrow_file, "{wide_file} bytes against {narrow_file}");
    }
}

#[test]
fn empty_columns_change_no_prediction() {
    let [narrow, wide] = [WORDS, 1 << 16].map(|width| {
        let file = train(Schema::numeric(width), &[]).to_bytes();
        let (model, matrix) = (Model::from_bytes(&file).unwrap(), rows(width).0);
        model.predict(&Features::sparse(matrix.view()).unwrap(), PredictOptions::default()).unwrap()
    });
    assert!(narrow.iter().any(|&value| value != narrow[0]));
    assert_eq!(narrow, wide);
}

#[test]
fn a_wide_model_is_the_same_whether_or_not_its_fields_are_written_out() {
    const WIDTH: usize = 1 << 13;
    for absent in [Absent::Zero, Absent::Missing] {
        let fields = (0..WIDTH).map(|i| Field::new(format!("f{i}"), Kind::Number));
        let [numbered, written] =
            [Schema::numeric(WIDTH), Schema::new(fields.collect())].map(|mut schema| {
                schema.absent = absent;
                train(schema, &[("rounds", "3")])
            });
        assert!(numbered == written && numbered.to_bytes() == written.to_bytes());
        for file in [numbered.to_bytes(), numbered.to_json().into_bytes()] {
            let loaded = Model::from_bytes(&file).unwrap();
            assert!(loaded == written && loaded.schema().fields[..] == written.schema().fields[..]);
            let empty = &loaded.seen().unwrap()[1];
            assert_eq!(
                (empty.zero, empty.missing),
                (absent == Absent::Zero, absent != Absent::Zero)
            );
        }
    }
}

#[test]
fn a_file_cannot_claim_features_without_end() {
    let json = train(Schema::numeric(5000), &[("rounds", "1")]).to_json();
    for (ours, damaged, problem) in [
        ("\"count\": 5000", "\"count\": 4000000000", "too many"),
        ("\"first\": 0", "\"first\": 4294967295", "too many"),
        ("\"fields\": []", r#""fields": [{"name": "a", "kind": "number"}]"#, "listed ones"),
    ] {
        let error = Model::from_bytes(json.replace(ours, damaged).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}
