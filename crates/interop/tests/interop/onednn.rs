//! oneDNN's format.

use gbm::{Model, Node, Rule, Side, Transform, Tree};
use ghist::Schema;
use interop::onednn::{Ensemble, MAX_LEAVES, arrays};
use interop::{Format, ImportFormat, Topic, export, import};

use crate::score;

/// Rate 0.5, edges [1, 2] and [], base 10, and `x0 <= 2 ? (x0 <= 1 ? 2 : 4) : 8`.
pub fn small() -> Vec<u8> {
    let (count, float) = (|n: u64| n.to_le_bytes().to_vec(), |x: f32| x.to_le_bytes().to_vec());
    let leaf = |x| [vec![0xFF], float(x)].concat();
    let head = [float(0.5), count(2), count(2), float(1.0), float(2.0), count(0), float(10.0)];
    let settings = [2, 1, 1000, 1].map(i32::to_le_bytes).concat();
    let nodes = [vec![0, 1, 18, 0], vec![0, 0, 13, 0], leaf(2.0), leaf(4.0), leaf(8.0)];
    [head.concat(), count(1), settings, count(23), nodes.concat()].concat()
}

/// A C++ file that holds these bytes.
pub fn as_source(bytes: &[u8]) -> String {
    let word = |word: &[u8]| word.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte));
    let list: String = bytes.chunks(8).map(|bytes| format!("{:#018x},", word(bytes))).collect();
    format!("/* {{0x1}} */ uint64_t _data[] = {{\r\n{list} // 0x2\n}};\nget_model_a_dw_data()")
}

const ROOT: usize = 72;

fn one_feature(trees: impl IntoIterator<Item = Vec<Node>>) -> Model {
    let mut model =
        Model::new(Schema::numeric(1), "squared", vec![0.0], Transform::Identity).unwrap();
    for nodes in trees {
        model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    }
    model
}

/// A full binary tree of this many leaves, all of whose splits are at `threshold`.
fn heap(leaves: usize, threshold: f64) -> Vec<Node> {
    let rule = Rule::at_most(threshold, Side::Left);
    let split =
        |i| Node::Split { feature: 0, rule: rule.clone(), left: 2 * i + 1, right: 2 * i + 2 };
    (0..leaves as u32 - 1).map(split).chain((0..leaves).map(|i| Node::Leaf(i as f64))).collect()
}

fn obstacle(model: &Model) -> String {
    export(model, Format::Onednn).unwrap_err().obstacle
}

#[test]
fn a_file_scores_by_buckets_and_survives_every_round_trip() {
    let imported = import(&small()).unwrap();
    assert_eq!(imported.source, ImportFormat::Onednn);
    let rows = [1.0, 1.5, 2.0, 2.5, f64::NAN].map(|x| [x, 0.0]).concat();
    let again = import(&export(&imported.model, Format::Onednn).unwrap().bytes).unwrap().model;
    for model in [imported.model, again] {
        assert_eq!(score(&model, &rows, false), [11.0, 12.0, 12.0, 14.0, 14.0]);
    }
    assert_eq!(Ensemble::from_bytes(&[small(), vec![0]].concat()).unwrap().to_bytes(), small());
}

#[test]
fn damage_is_an_error() {
    let good = small();
    for length in 0..good.len() {
        assert!(Ensemble::from_bytes(&good[..length]).is_err() && import(&good[..length]).is_err());
    }
    let (huge, nan) = ((1_u64 << 60).to_le_bytes(), f32::NAN.to_le_bytes());
    let patches: [(usize, &[u8], &str); 10] = [
        (4, &huge, "too early"),
        (12, &huge, "too early"),
        (40, &huge, "too early"),
        (64, &huge, "too early"),
        (40, &[0], "follow the last tree"),
        (20, &3_f32.to_le_bytes(), "do not ascend"),
        (ROOT, &[2], "feature 2 of 2"),
        (ROOT + 2, &[0], "at byte 0"),
        (ROOT + 2, &[200], "at byte 200"),
        (ROOT + 9, &nan, "not finite"),
    ];
    for (at, patch, phrase) in patches {
        let mut bytes = good.clone();
        bytes[at..][..patch.len()].copy_from_slice(patch);
        let error = Ensemble::from_bytes(&bytes).unwrap_err().to_string();
        assert!(error.contains(phrase), "{at}: {error}");
    }
}

#[test]
fn float32_rows_keep_their_branches() {
    let model = one_feature([heap(2, 0.1), heap(2, f64::INFINITY), heap(2, -1e300)]);
    let exported = export(&model, Format::Onednn).unwrap();
    let rows =
        [0.1_f32.next_down(), 0.1, f32::INFINITY, f32::MIN, f32::NEG_INFINITY].map(f64::from);
    let back = import(&exported.bytes).unwrap().model;
    assert_eq!(score(&back, &rows, false), score(&model, &rows, false));
    assert!(exported.notes.iter().any(|note| note.topic == Topic::Missing));
}

#[test]
fn the_limits_are_exact() {
    let stumps = |count: u32| one_feature((0..count).map(|i| heap(2, i.into())));
    for model in [stumps(255), one_feature([heap(MAX_LEAVES, 0.0)])] {
        let back = import(&export(&model, Format::Onednn).unwrap().bytes).unwrap().model;
        assert_eq!(
            score(&back, &[0.0, 254.0, 300.0], false),
            score(&model, &[0.0, 254.0, 300.0], false)
        );
    }
    assert!(obstacle(&stumps(256)).contains("256 thresholds"));
    assert!(obstacle(&one_feature([heap(MAX_LEAVES + 1, 0.0)])).contains("7283 leaves"));
    assert!(obstacle(&one_feature([vec![Node::Leaf(1e60)]])).contains("float32"));
    let empty =
        |features, transform| Model::new(Schema::numeric(features), "", vec![0.0], transform);
    assert!(obstacle(&empty(256, Transform::Identity).unwrap()).contains("256 features"));
    assert!(obstacle(&empty(1, Transform::Sigmoid { factor: 1.0 }).unwrap()).contains("transform"));
}

#[test]
fn source_files_give_their_models_by_name() {
    let padded = [small(), vec![0]].concat();
    let one = as_source(&small());
    assert_eq!(import(one.as_bytes()).unwrap().model, import(&small()).unwrap().model);

    let json = import(br#"{"features": ["uint64_t"]}"#).unwrap_err();
    assert_eq!(json, interop::ImportError::Unrecognised);

    let two = format!("{one} get_conv_model_b_data() {{ vector<uint64_t> data = {{0x0102}}; }}");
    let found: Vec<_> = arrays(&two).unwrap().into_iter().map(|a| (a.name, a.bytes)).collect();
    assert_eq!(found, [("a_dw".into(), padded), ("b".into(), vec![2, 1, 0, 0, 0, 0, 0, 0])]);
    assert!(import(two.as_bytes()).unwrap_err().to_string().contains("2 models"));
    assert!(arrays(&two.replace("0x0102", "0x1, 0xg")).unwrap_err().to_string().contains("0xg"));
    assert!((0..one.len() - 2).all(|length| arrays(&one[..length]).is_err()));
}

#[test]
fn a_written_source_file_parses_back() {
    // Each tree adds 29 bytes, so the last word is padded in every way.
    for trees in 1..=8 {
        let model = one_feature((0..trees).map(|i| vec![Node::Leaf(i.into())]));
        let ensemble = Ensemble::from_model(&model).unwrap();
        let source = ensemble.to_source("xehpc_dw");
        let [array] = &arrays(&source).unwrap()[..] else { panic!("{source}") };
        assert_eq!(array.name, "xehpc_dw");
        assert_eq!(Ensemble::from_bytes(&array.bytes).unwrap(), ensemble);
        assert_eq!(
            score(&import(source.as_bytes()).unwrap().model, &[0.0], false),
            score(&model, &[0.0], false)
        );
    }
}

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn the_shipped_models_round_trip_byte_for_byte() {
    let folder = std::env::var("TALLYBOOST_DATA").expect("TALLYBOOST_DATA");
    let lengths = [912_019, 880_485, 31_954, 32_086];
    for (name, length) in
        ["xehpg_common", "xehpc_common", "xehpg_dw", "xehpc_dw"].iter().zip(lengths)
    {
        let bytes = std::fs::read(format!("{folder}/onednn/models/{name}.bin")).unwrap();
        let ensemble = Ensemble::from_bytes(&bytes).unwrap();
        assert!(ensemble.to_bytes() == bytes[..length], "{name}");
        assert!(arrays(&ensemble.to_source(name)).unwrap()[0].bytes == bytes, "{name}");
        let model = ensemble.to_model().unwrap();
        assert!(Ensemble::from_model(&model).unwrap().to_model().unwrap() == model, "{name}");
    }
}
