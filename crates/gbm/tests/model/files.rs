//! Both forms of the model file: round trips, damage and other releases.

use std::fs;

use gbm::{FileError, Model, PredictOptions, Rule, Side, Transform};
use ghist::{Features, Schema};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::derived::dated;
use crate::samples::{bits, everything, stump};

type Section = ([u8; 4], Vec<u8>);

/// Takes a file apart as the format's documentation describes it.
fn sections(file: &[u8]) -> Vec<Section> {
    let (mut rest, mut sections) = (&file[20..file.len() - 4], Vec::new());
    while !rest.is_empty() {
        let length = u64::from_le_bytes(rest[4..12].try_into().unwrap()) as usize;
        sections.push((rest[..4].try_into().unwrap(), rest[12..12 + length].to_vec()));
        rest = &rest[12 + length..];
    }
    sections
}

/// Corrects the length in a file's header, and appends the checksum.
fn seal(mut file: Vec<u8>) -> Vec<u8> {
    let length = file.len() as u64 + 4;
    if let Some(field) = file.get_mut(12..20) {
        field.copy_from_slice(&length.to_le_bytes());
    }
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

fn edited(model: &Model, edit: impl FnOnce(&mut Vec<Section>)) -> Vec<u8> {
    let original = model.to_bytes();
    let (mut file, mut sections) = (original[..20].to_vec(), sections(&original));
    edit(&mut sections);
    for (tag, payload) in sections {
        file.extend([&tag[..], &(payload.len() as u64).to_le_bytes(), &payload].concat());
    }
    seal(file)
}

fn edited_json(model: &Model, edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut document = serde_json::from_str(&model.to_json()).unwrap();
    edit(&mut document);
    document.to_string().into_bytes()
}

#[track_caller]
fn refused(file: &[u8], part: &str) {
    let message = Model::from_bytes(file).unwrap_err().to_string();
    assert!(message.contains(part), "{message}");
}

pub fn one_stump(threshold: f64) -> Model {
    let mut model = Model::new(Schema::numeric(1), "", vec![0.0], Transform::Identity).unwrap();
    model.push_round(vec![stump(0, Rule::at_most(threshold, Side::Left))]).unwrap();
    model
}

fn both_forms(model: &Model) -> [Vec<u8>; 2] {
    [model.to_bytes(), model.to_json().into_bytes()]
}

#[test]
fn files_of_version_1_open_and_are_still_written() {
    let (binary, json) = (include_bytes!("../saved/v1.model"), include_str!("../saved/v1.json"));
    for file in [binary, json.as_bytes()] {
        let model = Model::from_bytes(file).unwrap();
        assert_eq!(model, everything());
        assert_eq!(model.to_bytes(), binary);
        assert!(model.to_json().lines().eq(json.lines()));
    }
}

#[test]
fn the_saved_file_of_version_1_keeps_its_margins() {
    let model = Model::from_bytes(include_bytes!("../saved/v1.model")).unwrap();
    let nan = f64::NAN;
    let values = [[0.0, 0.0, 1.0, 64.0, 1.0, 2.0], [3.0, nan, 0.0, 5.0, 1.0, 2.0]].concat();
    let options = PredictOptions::default().without_offsets().margin(true);
    let margins = model.predict(&Features::row_major(&values, 6).unwrap(), options).unwrap();
    let first = [0.25 + 0.1 + 32.0 - 1.0, 16.0 + 64.0];
    let second = [0.25 - 2.0 - 32.0 - 1.0, 1.0 + 0.5 * 2.0 - 8.0];
    assert_eq!(margins, [first, second].concat());
}

#[test]
fn transforms_keep_their_stored_numbers_and_names() {
    use Transform::{Argmax, Exp, Identity, SignedSquare, Softmax, Softplus, Sorted, Step};
    let sigmoid = Transform::Sigmoid { factor: 0.7 };
    let all = [Identity, sigmoid, Softmax, Exp, SignedSquare, Softplus, Argmax, Step, Sorted];
    let numbers = all.map(|transform| postcard::to_stdvec(&transform).unwrap()[0]);
    assert_eq!(numbers, [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    let names = json!([
        "identity", {"sigmoid": {"factor": 0.7}}, "softmax", "exp", "signed_square", "softplus",
        "argmax", "step", "sorted"
    ]);
    assert_eq!(json!(all), names);
}

#[test]
fn extreme_thresholds_keep_every_bit() {
    let extremes = [f64::INFINITY, f64::MAX, 5e-324, f64::MIN_POSITIVE.next_down(), 0.0, 0.1];
    let random = (0..2000).map(|i| f64::from_bits(exact::Draws::new(0).bits(i)));
    for threshold in extremes.into_iter().flat_map(|x| [x, -x]).chain(random) {
        if threshold.is_nan() {
            continue;
        }
        let model = one_stump(threshold);
        let around = [threshold.next_down(), threshold, threshold.next_up()];
        let rows = Features::row_major(&around, 1).unwrap();
        let expected = around.map(|x| if x <= threshold { -1.0 } else { 1.0 });
        for file in both_forms(&model) {
            let loaded = Model::from_bytes(&file).unwrap();
            let found = loaded.predict(&rows, PredictOptions::default()).unwrap();
            assert_eq!(bits(&found), bits(&expected));
            assert_eq!(both_forms(&loaded), both_forms(&model));
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_is_refused() {
    let (binary, json) = (everything().to_bytes(), everything().to_json());
    for file in [&binary, json.trim_end().as_bytes()] {
        assert!((0..file.len()).all(|end| Model::from_bytes(&file[..end]).is_err()));
    }
    // Under a right length and checksum, only whole optional sections can go unnoticed.
    let resealed = (0..binary.len() - 4).map(|end| seal(binary[..end].to_vec()));
    let loaded: Vec<Model> = resealed.filter_map(|file| Model::from_bytes(&file).ok()).collect();
    let nodes = |model: &Model| model.trees().iter().flat_map(|t| t.nodes()).collect::<Vec<_>>();
    assert_eq!(loaded.len(), 3);
    assert!(loaded.iter().all(|model| nodes(model) == nodes(&everything())));
}

#[test]
fn any_flipped_bit_is_noticed() {
    let file = everything().to_bytes();
    for bit in 0..file.len() * 8 {
        let mut damaged = file.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Model::from_bytes(&damaged).is_err(), "bit {bit}");
    }
    refused(&[&file[..], b"\n"].concat(), "bytes, but has");
}

#[test]
fn bad_children_cycles_and_bad_features_are_named() {
    let model = one_stump(0.5);
    // The root's feature is byte 6 of the trees' section, and its children are bytes 17 and 18.
    for (field, byte, value, part) in [
        ("right", 18, 3, "tree 0: node 0 has child 3"),
        ("left", 17, 0, "cycle"),
        ("left", 17, 2, "cycle"),
        ("feature", 6, 1, "tree 0: feature 1"),
    ] {
        refused(&edited(&model, |sections| sections[4].1[byte] = value), part);
        let path = format!("/required/ensemble/rounds/0/0/nodes/0/numeric/{field}");
        refused(&edited_json(&model, |all| *all.pointer_mut(&path).unwrap() = json!(value)), part);
    }
    let root = "/required/ensemble/rounds/0/0/nodes/0";
    let orphans = edited_json(&model, |all| *all.pointer_mut(root).unwrap() = json!({"leaf": 1}));
    refused(&orphans, "does not lead to every other node");
}

#[test]
fn a_length_of_2_to_the_60_anywhere_is_harmless() {
    let (model, huge) = (everything(), 1u64 << 60);
    let file = model.to_bytes();
    let with_huge_at = |at: usize| [&file[..at], &huge.to_le_bytes(), &file[at + 8..]].concat();
    refused(&with_huge_at(12), "should have 1152921504606846976 bytes");
    refused(&with_huge_at(24), "checksum");
    refused(&seal(with_huge_at(24)[..file.len() - 4].to_vec()), "runs past the end");

    let varint = postcard::to_stdvec(&huge).unwrap();
    for (section, (_, payload)) in sections(&file).iter().enumerate() {
        // Every section starts with a length, or for the trees has one after the default rounds.
        let length_at = if section == 4 { 2 } else { 0 };
        for at in 0..payload.len() {
            let file = edited(&model, |all| drop(all[section].1.splice(at..=at, varint.clone())));
            let loaded = Model::from_bytes(&file);
            assert!(at != length_at || loaded.is_err());
            assert!(loaded.ok().is_none_or(|loaded| loaded.trees().len() == model.trees().len()));
        }
    }
    for path in ["default_rounds", "rounds/0/0/output", "rounds/0/0/nodes/0/numeric/left"] {
        let path = format!("/required/ensemble/{path}");
        let file = edited_json(&model, |all| *all.pointer_mut(&path).unwrap() = json!(huge));
        refused(&file, "1152921504606846976");
    }
}

#[test]
fn newer_files_load_only_if_nothing_required_is_new() {
    let model = everything();
    let with = |tag: &[u8; 4]| edited(&model, |all| all.insert(2, (*tag, vec![1, 2, 3])));
    let with_json = |group: &str| edited_json(&model, |all| all[group]["news"] = json!([1, {}]));
    assert_eq!(Model::from_bytes(&with(b"news")).unwrap(), model);
    assert_eq!(Model::from_bytes(&with_json("optional")).unwrap(), model);
    refused(&with(b"NEWS"), "needs section \"NEWS\"");
    refused(&with_json("required"), "unknown field `news`");
    refused(&with(b"TREE"), "repeated");
    refused(&edited(&model, |all| all[0].1.push(0)), "left over");
    refused(&edited(&model, |all| drop(all.remove(3))), "\"DERV\" is missing");

    let mut next = model.to_bytes();
    next[8] = 2;
    refused(&next, "version 2");
    refused(br#"{"tallyboost_model": 2, "anything": []}"#, "version 2");
}

#[test]
fn each_kind_of_derived_feature_keeps_its_stored_form() {
    let model = dated();
    for file in both_forms(&model) {
        assert_eq!(Model::from_bytes(&file).unwrap(), model);
    }
    let document: Value = serde_json::from_str(&model.to_json()).unwrap();
    let derived = &document["required"]["derived"];
    assert_eq!(derived[0]["lookup_with_unknown"]["entries"][1], json!([[4294967294_u32], 1.0]));
    assert_eq!(derived[1]["calendar"]["offsets"][0], json!([0, 3600]));
    let weekday = json!({"name": "weekday(t)", "input": 0, "part": "weekday", "offsets": []});
    assert_eq!(derived[2], json!({"calendar": weekday}));

    let payload = &sections(&model.to_bytes())[3].1;
    assert!(payload.starts_with(b"\x03\x01\x09is_new(c)"));
    assert!(payload.ends_with(b"\x02\x0aweekday(t)\x00\x01\x00"));
}

#[test]
fn faults_in_derived_features_are_named() {
    for (path, value, part) in [
        ("0/lookup_with_unknown/inputs/0", json!(0), "not categorical"),
        ("0/lookup_with_unknown/entries/0/0/0", json!(3), "code 3"),
        ("1/calendar/input", json!(1), "needs an input of times"),
        ("1/calendar/input", json!(2), "feature 2"),
        ("1/calendar/part", json!("season"), "unknown variant `season`"),
        ("1/calendar/offsets/1/0", json!(0), "do not ascend"),
    ] {
        let path = format!("/required/derived/{path}");
        refused(&edited_json(&dated(), |all| *all.pointer_mut(&path).unwrap() = value), part);
    }
    // A plain lookup has no code for unknown values.
    refused(&edited(&dated(), |sections| sections[3].1[1] = 0), "code 4294967294");
}

#[test]
fn any_byte_of_a_derived_feature_may_be_damaged() {
    let model = dated();
    for at in 0..sections(&model.to_bytes())[3].1.len() {
        for byte in [0, 1, 2, 3, 4, 0x7f, 0x80, 0xff] {
            exercise(&edited(&model, |sections| sections[3].1[at] = byte));
        }
        assert!(Model::from_bytes(&edited(&model, |all| all[3].1.truncate(at))).is_err());
    }
}

#[test]
fn other_files_are_not_models() {
    for file in ["", "x,y\n1,2\n", "tree\nversion=v4\n", r#"{"learner": {}, "version": [3, 2]}"#] {
        assert!(matches!(Model::from_bytes(file.as_bytes()), Err(FileError::NotAModel)), "{file}");
    }
    refused(format!(r#"{{"a": {}"#, "[".repeat(100_000)).as_bytes(), "JSON");
}

#[test]
fn json_survives_a_text_editor() {
    let edited = format!("\u{feff}\r\n{}", everything().to_json().replace('\n', "\r\n"));
    assert_eq!(Model::from_bytes(edited.as_bytes()).unwrap(), everything());
}

fn calibrated() -> Model {
    let mut model = everything();
    model.set_calibration(gbm::Calibration::fit(0.5, &[1.0, 2.0, 4.0], &[2.0; 3]).ok());
    model
}

/// Whatever loads must be safe to use, and must save to a file that loads the same.
fn exercise(file: &[u8]) {
    let Ok(model) = Model::from_bytes(file) else { return };
    let (width, rounds) = (model.schema().fields.len(), model.rounds());
    let options = PredictOptions::default().without_offsets().rounds(rounds);
    // The three engines take batches of different sizes, and must agree.
    let values = [0.0, 1.0, 2.0, -1.0, 999.0, f64::NAN, f64::INFINITY].repeat(width * 40);
    let rows = |count: usize| Features::row_major(&values[..count * width], width).unwrap();
    let all = bits(&model.predict(&rows(280), options).unwrap());
    assert_eq!(all.len(), 280 * model.prediction_width(options));
    for count in [7, 9] {
        assert!(all.starts_with(&bits(&model.predict(&rows(count), options).unwrap())));
    }
    assert_eq!(model.leaf_indices(&rows(9), options).unwrap().len(), 9 * model.trees().len());
    for (i, field) in model.schema().fields.iter().enumerate() {
        assert_eq!(model.monotonicity(i).is_none(), field.kind.categories().is_some());
    }
    let (sample, first) = (rows(2), gbm::ExplainOptions::default().without_offsets());
    let shap =
        model.shap_values(&rows(3), first.round_range(1.min(rounds)..rounds).background(&sample));
    assert!(shap.ok().is_none_or(|shap| shap.len() == 3 * model.outputs() * (width + 1)));
    _ = model.calibration().map(|it| it.intervals(0.5).map(|ends| ends(&[1.0])));
    assert!((0..model.trees().len()).all(|tree| model.tree_text(tree).is_some()));
    assert_eq!(model.importance(gbm::Importance::Splits).unwrap().len(), width);
    for again in both_forms(&model) {
        assert_eq!(Model::from_bytes(&again).unwrap(), model);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn mutated_sections_never_panic(
        edits in prop::collection::vec((0..9usize, any::<usize>(), prop_oneof![0..8u8, any::<u8>()], 0..6u8), 1..4)
    ) {
        exercise(&edited(&calibrated(), |sections| {
            for (section, at, byte, kind) in edits {
                let payload = &mut sections[section].1;
                let at = at % payload.len();
                match kind {
                    0 => payload.insert(at, byte),
                    1 => drop(payload.remove(at)),
                    _ => payload[at] = byte,
                }
            }
        }));
    }

    #[test]
    fn mutated_json_never_panics(
        edits in prop::collection::vec((any::<usize>(), prop::sample::select(&b"0123456789-e[]{},\""[..])), 1..3)
    ) {
        let mut file = edited_json(&calibrated(), |_| {});
        let digits: Vec<usize> = (0..file.len()).filter(|&at| file[at].is_ascii_digit()).collect();
        edits.into_iter().for_each(|(at, byte)| file[digits[at % digits.len()]] = byte);
        exercise(&file);
    }
}

#[test]
fn the_documented_example_loads() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/model-format.md");
    let page = fs::read_to_string(page).unwrap();
    let example = page.split("```").find_map(|block| block.strip_prefix("json")).unwrap();
    let ages = Features::row_major(&[30.5, 31.0], 1).unwrap();
    let model = Model::from_bytes(example.as_bytes()).unwrap();
    assert_eq!(
        model.predict(&ages, PredictOptions::default().margin(true)).unwrap(),
        [-1.75, -1.0]
    );
}
