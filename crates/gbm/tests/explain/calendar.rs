//! The parts of a time's calendar are explained as the time.

use approx::assert_abs_diff_eq;
use gbm::{
    Calendar, CalendarPart, Derived, ExplainOptions, Model, Node, PredictOptions, Rule, Side,
    Statistics, Transform, Tree,
};
use ghist::{Features, Field, Kind, Schema};

use crate::assert_adds_up;

#[test]
fn all_parts_of_a_time_credit_its_column() {
    let schema = Schema::new(vec![Field::new("x", Kind::Number), Field::new("t", Kind::Time)]);
    let mut model = Model::new(schema, "squared", vec![0.0], Transform::Identity).unwrap();
    let [hour, weekday] = [CalendarPart::Hour, CalendarPart::Weekday].map(|part| {
        let derived = Derived::calendar(part.of("t"), 1, Calendar { part, offsets: Vec::new() });
        model.push_derived(derived.unwrap()).unwrap()
    });
    let split = |feature, threshold, left| Node::Split {
        feature,
        rule: Rule::at_most(threshold, Side::Left),
        left,
        right: left + 1,
    };
    // 8 on weekend afternoons, which are an eighth of the rows.
    let [zero, eight] = [0.0, 8.0].map(Node::Leaf);
    let nodes = [split(weekday, 4.5, 1), zero.clone(), split(hour, 12.0, 3), zero, eight];
    let statistics = Statistics { covers: vec![8.0, 6.0, 2.0, 1.0, 1.0], ..Default::default() };
    model.push_round(vec![Tree::with_statistics(0, &nodes, &statistics).unwrap()]).unwrap();

    // 1970 began on a Thursday.
    let rows = [5.0, (48.0 + 15.0) * 3600.0, 5.0, 0.0];
    let (rows, thursday) = (&rows[..], &rows[2..]);
    let [rows, thursday] = [rows, thursday].map(|rows| Features::row_major(rows, 2).unwrap());
    for (options, expected) in [
        (ExplainOptions::default(), [0.0, 7.0, 1.0, 0.0, -1.0, 1.0]),
        (ExplainOptions::default().background(&thursday), [0.0, 8.0, 0.0, 0.0, 0.0, 0.0]),
    ] {
        let values = assert_adds_up(&model, &rows, options, PredictOptions::default());
        assert_abs_diff_eq!(values[..], expected[..], epsilon = 1e-12);
    }
    assert_eq!(model.importance(gbm::Importance::Splits).unwrap(), [0.0, 2.0]);
}
