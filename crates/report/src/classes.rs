//! The ROC, calibration and lift of a classifier.

use gbm::{Model, Task};

use crate::chart::{COLOURS, Chart, Curve, Marks, Reference};
use crate::outcomes::{Outcome, Outcomes, tenths};

/// Lift starts at this share of the rows, below which it is mostly chance.
const LEAST_SHARE: f64 = 0.02;
/// A curve gets a point whenever it has moved this far along an axis.
const STEP: f64 = 0.003;

pub(crate) fn section(model: &Model, outcomes: Outcomes<'_>) -> String {
    let second = model.classes().filter(|_| model.outputs() == 1).and_then(|all| all.label(1));
    let names = second.map_or_else(|| model.output_names(), |name| vec![name]);
    let mut outputs = Vec::from_iter(0..names.len());
    if model.task() == Task::Multiclass {
        let mut rows = vec![0; names.len()];
        outcomes
            .labels
            .iter()
            .for_each(|&label| rows.get_mut(label as usize).into_iter().for_each(|it| *it += 1));
        outputs.sort_by_key(|&class| std::cmp::Reverse(rows[class]));
    }
    outputs.truncate(COLOURS.len());
    outputs.sort_unstable();

    let [mut roc, mut calibration, mut lift] = [const { Vec::new() }; 3];
    for &output in &outputs {
        let (sorted, name) = (outcomes.of(model, output), &names[output]);
        let curve = |points| Curve { name: name.clone(), points };
        let steps = from_the_top(&sorted);
        let lifted = steps.iter().filter(|step| step.rows >= LEAST_SHARE);
        lift.push(curve(lifted.map(|step| [step.rows, step.hits / step.rows]).collect()));
        roc.push(curve(steps.iter().map(|step| [step.false_alarms, step.hits]).collect()));
        calibration.push(curve(tenths(&sorted)));
    }
    let note = if let [only] = &names[..] { only } else { "" };
    let chart = |title, titles, marks, reference, curves: &[Curve]| {
        Chart { title, note, titles, marks, reference: Some(reference) }.draw(curves)
    };
    let charts = [
        chart(
            "ROC",
            ["false positive rate", "true positive rate"],
            Marks::Line,
            Reference::Diagonal,
            &roc,
        ),
        chart(
            "Calibration",
            ["predicted", "observed"],
            Marks::LineAndDots,
            Reference::Diagonal,
            &calibration,
        ),
        chart(
            "Lift",
            ["share of rows, likeliest first", "lift"],
            Marks::Line,
            Reference::Level(1.0),
            &lift,
        ),
    ];
    let which = match names.len() {
        1 => String::new(),
        all if all > outputs.len() => {
            format!(" Each of {} of the {all} classes is set against all others.", outputs.len())
        }
        _ => " Each class is set against all others.".into(),
    };
    format!(
        r#"<h2>Ranking and calibration</h2><p>A ROC or a lift above its dashed line is better than chance. Probabilities are right where the calibration, by tenths of the rows, lies on its own.{which}</p><div class="plots">{}</div>"#,
        charts.concat()
    )
}

/// The shares that lie at or above some prediction: of all rows, of the class and of the others.
struct Step {
    rows: f64,
    hits: f64,
    false_alarms: f64,
}

fn from_the_top(sorted: &[Outcome]) -> Vec<Step> {
    let add = |[yes, no]: [f64; 2], it: &Outcome| {
        [yes + it.weight * it.actual, no + it.weight * (1.0 - it.actual)]
    };
    let [all_yes, all_no] = sorted.iter().fold([0.0; 2], add);
    let (mut steps, mut sums) = (vec![Step { rows: 0.0, hits: 0.0, false_alarms: 0.0 }], [0.0; 2]);
    for ties in sorted.chunk_by(|a, b| a.expected == b.expected).rev() {
        sums = ties.iter().fold(sums, add);
        let (hits, false_alarms) = (sums[0] / all_yes, sums[1] / all_no);
        let last = &steps[steps.len() - 1];
        if (hits - last.hits).max(false_alarms - last.false_alarms) >= STEP {
            steps.push(Step { rows: (sums[0] + sums[1]) / (all_yes + all_no), hits, false_alarms });
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_and_weights_shape_the_curves() {
        let sorted = [(0.1, 0.0, 2.0), (0.5, 0.0, 1.0), (0.5, 1.0, 1.0), (0.9, 1.0, 4.0)]
            .map(|(expected, actual, weight)| Outcome { expected, actual, weight });
        let steps = from_the_top(&sorted).into_iter().map(|it| [it.rows, it.hits, it.false_alarms]);
        let expected = [[0.0; 3], [0.5, 0.8, 0.0], [0.75, 1.0, 1.0 / 3.0], [1.0; 3]];
        assert_eq!(Vec::from_iter(steps), expected);
        assert_eq!(tenths(&sorted), [[0.1, 0.0], [0.5, 0.5], [0.9, 1.0]]);
    }
}
