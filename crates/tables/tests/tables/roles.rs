use tables::{Content, Profile};

use super::*;

fn target(values: &[&str]) -> tables::Column {
    read(column(values)).column("x").unwrap().clone()
}

#[test]
fn classes_keep_their_labels_in_sorted_order() {
    let words = |labels| Categories::Text(strings(labels));
    for (values, labels, codes) in [
        (["+1", "-1", "1.0"], Categories::Integer(vec![-1, 1]), [1, 0, 1]),
        (["10", "9", "3"], Categories::Integer(vec![3, 9, 10]), [2, 1, 0]),
        (["dog", "None", "cat"], words(&["None", "cat", "dog"]), [2, 0, 1]),
        (["Yes", "no", "Yes"], words(&["no", "Yes"]), [1, 0, 1]),
    ] {
        let classes = target(&values).classes().unwrap();
        assert_eq!((classes.labels, &classes.codes[..]), (labels, &codes[..]));
    }
    assert_eq!(target(&["True", "TRUE", "false"]).classes().unwrap().codes, [1, 1, 0]);
    assert_eq!(target(&["TRUE", "0"]).codes(&words(&["no", "yes"])).unwrap(), [1, 0]);
    fails(target(&["a", "c"]).codes(&words(&["a", "b"])), &["line 3", "\"c\"", "\"a\", \"b\""]);
}

#[test]
fn a_value_has_one_hash_however_its_table_spells_it() {
    let hashes = |values| target(values).hashes().unwrap();
    let plain = hashes(&["7", "0.5", "2020-01-31", "yes", "0.05", "2020-01-31 05:00:00"]);
    let other =
        hashes(&["7.0", "0.50", "2020-01-31 00:00:00", "TRUE", "0.050", "2020-01-31T05:00"]);
    assert_eq!(plain, other);
    assert_eq!(std::collections::BTreeSet::from_iter(plain).len(), 6);
}

#[test]
fn a_missing_class_names_its_row() {
    fails(target(&["a", ""]).classes(), &["line 3", "column \"x\"", "missing"]);
    fails(target(&["a", "NA"]).classes(), &["line 3", "`not_missing"]);
    assert!(target(&["1", "NA"]).numbers().unwrap()[1].is_nan());
}

#[test]
fn facts_describe_a_target() {
    let facts = |values| {
        Profile::of(&target(values))
            .unwrap()
            .facts()
            .map(|f| (f.content, f.whole, f.distinct))
            .unwrap()
    };
    assert_eq!(facts(&["1", "1.0", "-0", "0", ""]), (Content::Number, true, 2));
    assert_eq!(facts(&["1", "1.5", "2"]), (Content::Number, false, 3));
    assert_eq!(facts(&["yes", "YES", "no"]), (Content::Boolean, false, 2));
    assert_eq!(facts(&["a", "b", "a"]), (Content::Text, false, 2));
    assert_eq!(target(&["yes", "no"]).numbers().unwrap(), [1.0, 0.0]);
    fails(Profile::of(&target(&["1", "2", "3x"])).unwrap().facts(), &["line 4"]);
}

#[test]
fn text_is_verbatim_but_harmless_in_messages() {
    let values = [" 1.50 ", "007", "NA", "", "a\nb"];
    assert_eq!(target(&values).text().unwrap(), values);
    fails(target(&["1", "\x1b[31m"]).numbers(), &["\\u{1b}[31m"]);
}
