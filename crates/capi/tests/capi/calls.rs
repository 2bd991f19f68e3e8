//! Each function, called as C would.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use gbm::{Model, Node, Roles, Rule, Side, Transform, Tree};
use ghist::{Categories, Field, Kind, Schema};
use tally::TallyStatus::{BadArgument, BadInput, BadModel};
use tally::*;

use crate::{fs, saved};

fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the library gave it.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_str().unwrap().into())
}

fn message() -> String {
    text(tally_message()).unwrap()
}

fn open(bytes: &[u8]) -> Result<Box<TallyModel>, TallyStatus> {
    let mut model = null_mut();
    // SAFETY: the arguments are as promised, and a model is a box.
    unsafe {
        let status = tally_model_from_bytes(bytes.as_ptr(), bytes.len(), &raw mut model);
        (status == TallyStatus::Ok).then(|| Box::from_raw(model)).ok_or(status)
    }
}

/// Expects one claim per year, or e of them in the zone 70.
fn pricing() -> Box<TallyModel> {
    let zones = Kind::Category(Categories::Integer(vec![10, 70]));
    let schema = Schema::new(vec![Field::new("age", Kind::Number), Field::new("zone", zones)]);
    let mut model = Model::new(schema, "poisson", vec![0.0], Transform::Exp).unwrap();
    let rule = Rule::Categorical { codes: vec![1], missing: Side::Right, unknown: Side::Right };
    let nodes =
        [Node::Split { feature: 1, rule, left: 1, right: 2 }, Node::Leaf(1.0), Node::Leaf(0.0)];
    model.push_round(vec![Tree::new(0, &nodes).unwrap()]).unwrap();
    let mut roles = Roles::default();
    roles.exposure = Some("years".into());
    model.set_roles(roles);
    open(&model.to_bytes()).unwrap()
}

fn number(name: &'static CStr, number: f64) -> TallyInput {
    TallyInput { name: name.as_ptr(), kind: TALLY_NUMBER, number, integer: 0, text: null() }
}

fn predict(model: &TallyModel, inputs: &[TallyInput], flags: u32) -> Result<f64, TallyStatus> {
    let mut found = 0.0;
    // SAFETY: the arguments are as promised.
    let status = unsafe {
        tally_predict(Some(model), inputs.as_ptr(), inputs.len(), flags, &raw mut found, 1)
    };
    (status == TallyStatus::Ok).then_some(found).ok_or(status)
}

fn matrix(
    model: &TallyModel,
    values: &[f64],
    rows: usize,
    flags: u32,
) -> Result<[f64; 2], TallyStatus> {
    let (mut found, width) = ([0.0; 2], values.len() / rows);
    // SAFETY: the arguments are as promised.
    let status = unsafe {
        tally_predict_matrix(
            Some(model),
            values.as_ptr(),
            rows,
            width,
            flags,
            found.as_mut_ptr(),
            2,
        )
    };
    (status == TallyStatus::Ok).then_some(found).ok_or(status)
}

#[test]
fn inputs_go_by_name_and_categories_by_value() {
    let (model, age, years) = (pricing(), number(c"age", 30.0), number(c"years", 1.0));
    let zone = TallyInput { kind: TALLY_INTEGER, integer: 70, ..number(c"zone", 0.0) };
    assert_eq!(predict(&model, &[years, zone, number(c"id", 3.0), age], TALLY_MARGIN), Ok(1.0));
    assert_eq!(message(), "");
    assert_eq!(predict(&model, &[age, number(c"zone", 10.0)], TALLY_NO_OFFSET), Ok(1.0));
    assert_eq!(predict(&model, &[age, zone, number(c"years", 0.0)], 0), Ok(0.0));

    assert_eq!(predict(&model, &[age, number(c"zone", 1.0), years], 0), Ok(1.0));
    assert!(message().contains("zone"), "an unknown category is warned of");
}

#[test]
fn a_matrix_has_its_columns_in_the_order_of_the_names() {
    let model = pricing();
    let names = Vec::from_iter((0..).map_while(|i| text(tally_input_name(Some(&model), i))));
    assert_eq!(names, ["age", "zone", "years"]);
    let (rows, rates) = ([30.0, 70.0, 1.0, 30.0, 10.0, 0.0], TALLY_NO_OFFSET | TALLY_MARGIN);
    assert_eq!(matrix(&model, &rows, 2, TALLY_MARGIN), Ok([1.0, f64::NEG_INFINITY]));
    assert_eq!(matrix(&model, &rows, 2, rates), Ok([1.0, 0.0]));
    assert_eq!(matrix(&model, &[30.0, 10.0, 30.0, 70.0], 2, rates), Ok([0.0, 1.0]));

    assert_eq!(matrix(&model, &[30.0, 10.0], 1, 0), Err(BadInput));
    assert_eq!(matrix(&model, &[30.0, 70.0, 1.0, 30.0, 10.0, -1.0], 2, 0), Err(BadInput));
    assert!(message().starts_with("at row index 1:") && message().contains("exposure"));
    assert_eq!(matrix(&model, &[1.0; 9], 3, 0), Err(BadArgument));
    assert_eq!(message(), "predictions needs room for 3, not 2");
}

#[test]
fn a_matrix_cannot_stand_for_text() {
    for (name, width) in [("squared.tally", 6), ("text.tally", 1)] {
        let model = open(&fs::read(saved(name)).unwrap()).unwrap();
        assert_eq!(matrix(&model, &vec![0.0; width], 1, 0), Err(BadInput), "{name}");
    }
}

#[test]
fn a_classifier_names_its_classes() {
    let model = open(&fs::read(saved("softmax.tally")).unwrap()).unwrap();
    let classes = Vec::from_iter((0..).map_while(|i| text(tally_class_name(Some(&model), i))));
    assert_eq!(classes, ["c0", "c1", "c2", "c3"]);
    assert_eq!(tally_prediction_width(Some(&model), 0), 4);
    assert!(tally_class_name(Some(&pricing()), 0).is_null() && tally_input_name(None, 0).is_null());
}

#[test]
fn bad_calls_get_a_status_and_a_message() {
    let (model, age, zone) = (pricing(), number(c"age", 30.0), number(c"zone", 10.0));
    let word = |word: &CStr| TallyInput { kind: TALLY_TEXT, text: word.as_ptr(), ..age };
    for (inputs, flags, status, said) in [
        (vec![age, zone], 0, BadInput, "no input \"years\""),
        (vec![age, zone, age], TALLY_NO_OFFSET, BadInput, "twice"),
        (vec![word(c"old"), zone], TALLY_NO_OFFSET, BadInput, "old"),
        (vec![word(c"\xff")], 0, BadArgument, "age is not UTF-8"),
        (vec![TallyInput { kind: TALLY_TEXT, ..age }], 0, BadArgument, "null"),
        (vec![TallyInput { name: null(), ..age }], 0, BadArgument, "null"),
        (vec![TallyInput { kind: 9, ..age }], 0, BadArgument, "kind 9"),
        (vec![age, zone], 8, BadArgument, "flags"),
    ] {
        assert_eq!(predict(&model, &inputs, flags), Err(status), "{said}");
        assert!(message().contains(said), "{}", message());
    }
    assert_eq!(open(&fs::read(saved("squared.tally")).unwrap()[..99]).unwrap_err(), BadModel);
    // SAFETY: null is allowed everywhere.
    unsafe {
        assert_eq!(tally_predict(None, null(), 0, 0, null_mut(), 0), BadArgument);
        assert_eq!(tally_model_load(null(), null_mut()), BadArgument);
        tally_model_free(null_mut());
    }
}
