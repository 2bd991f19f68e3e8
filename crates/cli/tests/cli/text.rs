//! Columns of free text.

use crate::*;

/// Two words, which are too few to be recognised. The first decides the label.
fn tags(row: usize) -> String {
    let (mood, y) = [("happy", 1), ("angry", 0), ("glad", 1)][row % 3];
    format!("{mood} customer{row},{y}")
}

#[test]
fn a_column_that_is_named_as_text_is_learned_from_its_words() {
    let folder = Folder::new();
    folder.write("d.csv", csv("tags,y", 90, tags));
    folder.write("new.csv", "tags\nso ANGRY\nglad!\n");
    let (_, notes) = folder.both(&format!("train d.csv --target y --text tags {PLAIN_FIT} -o m"));
    assert_has(&notes, "text       tags (4 tokens)");
    assert_abs_diff_eq!(&folder.predict("new.csv")[..], &[0.0, 1.0][..], epsilon = 1e-9);
    assert_eq!(folder.json("inspect m")["beyond_portable"], "free text");

    folder.write("c.toml", folder.ok("inspect m --config"));
    assert_eq!(folder.read("m"), folder.train("d.csv --config c.toml"));
    for format in ["xgboost", "lightgbm", "onnx", "onednn"] {
        let line = format!("convert m --to {format} -o other");
        folder.fails(&line, "because of \"tags\", a column of free text");
    }
    folder.fails("train d.csv --target y --text tags --portable -o m", "cannot go with portable");
    folder.fails("train d.csv --target y --text tags --numeric tags -o m", "--numeric and --text");
}
