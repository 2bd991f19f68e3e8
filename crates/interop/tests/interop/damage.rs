//! A damaged file is an error, and never a crash or a smaller model.

use exact::Draws;
use interop::{Format, export, import};

use crate::imports::{LIGHTGBM, XGBOOST, changed, ubjson};
use crate::{onednn, samples, score};

fn files() -> [Vec<u8>; 3] {
    [XGBOOST.into(), ubjson(), LIGHTGBM.into()]
}

#[test]
fn a_file_cut_at_any_byte_is_refused_or_keeps_every_tree() {
    for file in files() {
        let whole = import(&file).unwrap().model;
        for end in 0..file.len() {
            let Ok(cut) = import(&file[..end]) else { continue };
            assert_eq!(cut.model.trees(), whole.trees(), "cut at {end}");
            // It then equals a file from LightGBM's command line, and the user is told about codes.
            let ends_with_parameters = file[..end].trim_ascii_end().ends_with(b"end of parameters");
            assert!(cut.model == whole || (ends_with_parameters && !cut.notes.is_empty()));
        }
    }
}

#[test]
fn wrong_indices_and_lengths_are_refused() {
    let huge = (1_u64 << 60).to_string();
    for (text, old, new) in [
        (XGBOOST, "left_children\": [1", "left_children\": [3"),
        (XGBOOST, "left_children\": [1", "left_children\": [0"),
        (XGBOOST, "left_children\": [1", "left_children\": [-2"),
        (XGBOOST, "left_children\": [1", "left_children\": [-1"),
        (XGBOOST, "split_indices\": [0", "split_indices\": [2"),
        (XGBOOST, "tree_info\": [0", "tree_info\": [1"),
        (XGBOOST, "[1E-1", "[NaN"),
        (XGBOOST, "20.0", "Infinity"),
        (XGBOOST, "num_nodes\": \"3", "num_nodes\": \"HUGE"),
        (XGBOOST, "num_trees\": \"2", "num_trees\": \"HUGE"),
        (XGBOOST, "num_class\": \"0", "num_class\": \"HUGE"),
        (&XGBOOST.replace("\"float\", \"c\"", ""), "num_feature\": \"2", "num_feature\": \"HUGE"),
        (XGBOOST, "sizes\": [1", "sizes\": [HUGE"),
        (LIGHTGBM, "left_child=-1", "left_child=0"),
        (LIGHTGBM, "left_child=-1", "left_child=1"),
        (LIGHTGBM, "left_child=-1", "left_child=-3"),
        (LIGHTGBM, "split_feature=0", "split_feature=2"),
        (LIGHTGBM, "cat_threshold=2", "cat_threshold=4"),
        (LIGHTGBM, "version=v4", "version=v4\nnum_class=3"),
        (LIGHTGBM, "Tree=1\n", ""),
        (LIGHTGBM, "num_leaves=2", "num_leaves=HUGE"),
        (LIGHTGBM, "max_feature_idx=1", "max_feature_idx=HUGE"),
        (LIGHTGBM, "iteration=1", "iteration=HUGE"),
        (LIGHTGBM, "boundaries=0 1", "boundaries=0 HUGE"),
    ] {
        assert!(changed(text, old, &new.replace("HUGE", &huge)).is_err(), "{new}");
    }
    for (value, named) in [
        ([&b"[$d#L"[..], &(1_u64 << 60).to_be_bytes()].concat(), huge.as_str()),
        (b"[$Z#U\x01}".into(), "no content"),
        (vec![b'['; 100_000], "nested"),
    ] {
        let error = import(&[b"{U\x01a", &value[..]].concat()).unwrap_err();
        assert!(error.to_string().contains(named), "{error}");
    }
    assert!(changed(XGBOOST, "\"reg:squarederror\"", &"[".repeat(100_000)).is_err());
}

#[test]
fn mutated_files_are_refused_or_can_be_scored_and_exported() {
    const BYTES: &[u8] = b"0123456789-. \n[]{}\",:=eL#$\x00\x01\xff";
    let mut seeds: Vec<_> = files().map(|file| (file, 3000)).into();
    seeds.push((onednn::small(), 3000));
    seeds.push((onednn::as_source(&onednn::small()).into(), 3000));
    for (_, model) in samples::all() {
        let exports = [Format::Xgboost, Format::Lightgbm].map(|format| export(&model, format));
        let small = exports.into_iter().flatten().filter(|exported| exported.bytes.len() < 5000);
        seeds.extend(small.map(|exported| (exported.bytes, 100)));
    }
    for (file, cases) in seeds {
        let mut accepted = 0;
        for seed in 0..cases {
            let draw = |item, below: usize| Draws::new(seed).bits(item) as usize % below;
            let mut bytes = file.clone();
            for step in 0..=draw(0, 3) as u64 {
                let (at, byte) =
                    (draw(10 + step, bytes.len()), BYTES[draw(20 + step, BYTES.len())]);
                match draw(30 + step, 4) {
                    0 => bytes.insert(at, byte),
                    1 => drop(bytes.remove(at)),
                    _ => bytes[at] = byte,
                }
            }
            let Ok(imported) = import(&bytes) else { continue };
            accepted += 1;
            let rows = [1.0, 0.0, f64::NAN].repeat(3 * imported.model.schema().fields.len());
            assert_eq!(score(&imported.model, &rows, true).len(), 9 * imported.model.outputs());
            for format in [Format::Xgboost, Format::Lightgbm, Format::Onednn] {
                if let Ok(exported) = export(&imported.model, format) {
                    import(&exported.bytes).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                }
            }
        }
        assert!((1..cases).contains(&accepted), "{accepted} of {cases}");
    }
}
