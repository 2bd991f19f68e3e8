//! From a model to a LightGBM file.

use std::fmt::Debug;

use gbm::{Library, LinearLeaf, Model, Node, Rule, Side, Task, Transform};
use ghist::{Absent, Kind};

use super::{CATEGORICAL, DEFAULT_LEFT, MISSING_NAN, MISSING_ZERO, counts, lists, takes_sqrt};
use crate::export::coding::{Coding, codings};
use crate::export::objective::{choose, links_agree};
use crate::export::plain::{self, PlainTree};
use crate::export::{Obstacle, notes, numbers, portable};
use crate::{Format, Note, Topic};

pub(crate) fn write(model: &Model, notes: &mut Vec<Note>) -> Result<Vec<u8>, Obstacle> {
    let objective = objective(model, notes)?;
    let mut trees = plain::trees_with_intercepts(model, |_| 1.0)?;
    check_splits(model, &trees)?;
    notes.extend(check_unknown(model, &trees)?);
    numbers::adapt_to_absent(model, &mut trees, (Format::Lightgbm, Absent::Zero), notes)?;
    let codings = codings(model, &trees, Format::Lightgbm)?;
    report(model, &trees, notes);

    let (fields, outputs) = (&model.schema().fields, model.outputs());
    let names = notes::feature_names(model, |c| " \",:[]{}".contains(c), notes);
    let infos: Vec<_> =
        fields.iter().zip(&codings).map(|(f, coding)| info(&f.kind, coding)).collect();
    let mut text = format!(
        "tree\nversion=v4\nnum_class={outputs}\nnum_tree_per_iteration={outputs}\nlabel_index=0\n\
         max_feature_idx={}\n{}feature_names={}\nfeature_infos={}\n\n",
        fields.len() - 1,
        objective.map(|line| format!("objective={line}\n")).unwrap_or_default(),
        names.join(" "),
        infos.join(" "),
    );
    for (i, tree) in trees.iter().enumerate() {
        text += &format!("Tree={i}\n{}shrinkage=1\n\n\n", block(&codings, tree));
    }
    let listed = codings.iter().enumerate().filter_map(|(i, it)| Some((i, it.list.as_deref()?)));
    text += &format!("end of trees\n\n{}", lists::write(&listed.collect::<Vec<_>>()));
    Ok(text.into_bytes())
}

/// The `objective` line. Without one, LightGBM returns the margins.
fn objective(model: &Model, notes: &mut Vec<Note>) -> Result<Option<String>, Obstacle> {
    use Transform::{Argmax, Identity, Sigmoid, SignedSquare, Softmax};
    let (transform, outputs) = (model.transform(), model.outputs());
    if transform == Identity && outputs > 1 {
        let text = "LightGBM has no loss with several outputs, so it cannot train this further";
        notes.push(Note::new(Topic::Objective, text));
        return Ok(None);
    }
    let objective = choose(model, Library::Lightgbm, |it| match transform {
        _ if (it.task == Task::Multiclass) != (outputs > 1) => false,
        SignedSquare => takes_sqrt(it),
        Argmax => it.link == Softmax,
        _ => links_agree(transform, it.link, outputs),
    })?;
    let mut line = objective.alias.name().to_owned();
    if outputs > 1 {
        line += &format!(" num_class:{outputs}");
    }
    match transform {
        Sigmoid { factor } => line += &format!(" sigmoid:{factor}"),
        SignedSquare => line += " sqrt",
        _ => {}
    }
    if objective.recorded_name() != model.objective() {
        notes.push(notes::other_loss(model, Format::Lightgbm, &line));
    }
    if transform == Argmax {
        let text = "LightGBM gives each class's probability: take the position of the largest";
        notes.push(Note::new(Topic::Outputs, text));
    }
    Ok(Some(line))
}

/// Refuses the splits that LightGBM has no way to make.
fn check_splits(model: &Model, trees: &[PlainTree]) -> Result<(), Obstacle> {
    let is_tiny = |cut: f64| cut != 0.0 && (-Rule::ZERO_BAND..Rule::ZERO_BAND).contains(&cut);
    let tiny =
        |_, rule: &Rule| matches!(*rule, Rule::Numeric { threshold, .. } if is_tiny(threshold));
    if let Some(names) = notes::columns_split_by(model, trees, tiny) {
        return Err(Obstacle(format!(
            "its splits on {names}, among magnitudes up to 1e-35, which LightGBM reads as 0; scale \
             such a column or take its logarithm and train again, or export to onnx"
        )));
    }
    Ok(())
}

/// LightGBM sends unknown categories the missing way. That changes no training row of a model that we
/// trained, but the rows of any other may have such codes.
fn check_unknown(model: &Model, trees: &[PlainTree]) -> Result<Option<Note>, Obstacle> {
    let apart = |_, rule: &Rule| portable::parts_unknown(rule);
    let Some(names) = notes::columns_split_by(model, trees, apart) else { return Ok(None) };
    if model.seen().is_none() {
        return Err(Obstacle(format!(
            "its splits on {names}, which part missing values from codes that they do not list, as \
             LightGBM cannot; export to xgboost or onnx"
        )));
    }
    let text = format!(
        "LightGBM scores an unknown category of {names} as a missing value, unlike this model; for \
         the same scores there, train with portable set to true, or export to onnx"
    );
    Ok(Some(Note::new(Topic::UnseenCategories, text)))
}

fn report(model: &Model, trees: &[PlainTree], notes: &mut Vec<Note>) {
    let skips_integers = |cut: f64| cut.abs() >= f64::from(1 << f32::MANTISSA_DIGITS);
    if let Some(names) = numbers::too_fine(model, trees, skips_integers) {
        let text = format!(
            "LightGBM rounds an array of integers to float32, which merges values of {names}: \
             give it a data frame or float64"
        );
        notes.push(Note::new(Topic::Thresholds, text));
    }
    let weighs_by_rows = |PlainTree { statistics, .. }: &PlainTree| {
        statistics.rows.iter().map(|&rows| rows as f64).eq(statistics.covers.iter().copied())
    };
    if !trees.iter().all(weighs_by_rows) {
        let text =
            "LightGBM's SHAP weighs branches by row counts, not covers, so its values differ";
        notes.push(Note::new(Topic::Explanations, text));
    }
    notes.extend(notes::for_library(model, trees, Format::Lightgbm));
}

/// A feature's codes or its range, which a model does not record.
fn info(kind: &Kind, coding: &Coding) -> String {
    match kind.categories() {
        Some(_) => coding.codes().fold("-1".into(), |text, code| text + &format!(":{code}")),
        None => "[-inf:inf]".into(),
    }
}

/// `Debug` prints a float with the fewest digits that identify it, and an exponent where it helps.
fn line<T: Debug>(key: &str, values: impl IntoIterator<Item = T>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| format!("{value:?}")).collect();
    format!("{key}={}\n", values.join(" "))
}

fn block(codings: &[Coding], tree: &PlainTree) -> String {
    // LightGBM numbers splits from 0 up, and leaves from -1 down.
    let (mut splits, mut leaves, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
    for (at, node) in tree.nodes.iter().enumerate() {
        let is_split = matches!(node, Node::Split { .. });
        numbers.push(if is_split { splits.len() as i32 } else { !(leaves.len() as i32) });
        if is_split { splits.push(at) } else { leaves.push(at) }
    }
    let statistics = &tree.statistics;
    let pick = |key, nodes: &[usize], list: &[f64], otherwise| {
        line(key, nodes.iter().map(|&at| *list.get(at).unwrap_or(&otherwise)))
    };
    let counts = counts::of(tree);
    let rows = |&at: &usize| counts[at];
    [
        line("num_leaves", [leaves.len()]),
        split_lines(codings, tree, &numbers),
        pick("split_gain", &splits, &statistics.gains, 0.0),
        pick("internal_value", &splits, &statistics.weights, 0.0),
        pick("internal_weight", &splits, &statistics.covers, 1.0),
        line("internal_count", splits.iter().map(rows)),
        pick("leaf_weight", &leaves, &statistics.covers, 1.0),
        line("leaf_count", leaves.iter().map(rows)),
        leaf_lines(tree),
    ]
    .concat()
}

fn split_lines(codings: &[Coding], tree: &PlainTree, numbers: &[i32]) -> String {
    let (mut thresholds, mut decisions, mut children) = (Vec::new(), Vec::new(), Vec::new());
    let (mut boundaries, mut words) = (vec![0], Vec::<u32>::new());
    for node in &tree.nodes {
        let Node::Split { feature, ref rule, left, right } = *node else { continue };
        let mut pair = [left, right].map(|child| numbers[child as usize]);
        match *rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                thresholds.push(threshold);
                let kind = if zero_is_missing { MISSING_ZERO } else { MISSING_NAN };
                decisions.push(kind | if missing == Side::Left { DEFAULT_LEFT } else { 0 });
            }
            // LightGBM always sends missing values right.
            Rule::Categorical { ref codes, missing, .. } => {
                if missing == Side::Left {
                    pair.reverse();
                }
                let codes = codings[feature as usize].going(plain::opposite(missing), codes);
                let start = words.len();
                words.resize(start + codes.last().map_or(0, |&code| code as usize) / 32 + 1, 0);
                codes
                    .iter()
                    .for_each(|&code| words[start + code as usize / 32] |= 1 << (code % 32));
                thresholds.push((boundaries.len() - 1) as f64);
                boundaries.push(words.len());
                decisions.push(CATEGORICAL | MISSING_NAN);
            }
            _ => unreachable!("a plain tree has no other rule"),
        }
        children.push(pair);
    }
    let mut lines = vec![
        line("num_cat", [boundaries.len() - 1]),
        line("split_feature", tree.splits().map(|(feature, _)| feature)),
        line("threshold", thresholds),
        line("decision_type", decisions),
        line("left_child", children.iter().map(|pair| pair[0])),
        line("right_child", children.iter().map(|pair| pair[1])),
    ];
    if !words.is_empty() {
        lines.extend([line("cat_boundaries", boundaries), line("cat_threshold", words)]);
    }
    lines.concat()
}

fn leaf_lines(tree: &PlainTree) -> String {
    let as_linear = |node: &Node| match *node {
        Node::Leaf(value) => Some(LinearLeaf { constant: value, terms: vec![], fallback: value }),
        Node::LinearLeaf(ref leaf) => Some(leaf.clone()),
        _ => None,
    };
    let leaves: Vec<_> = tree.nodes.iter().filter_map(as_linear).collect();
    let is_linear = tree.nodes.iter().any(|node| matches!(node, Node::LinearLeaf(_)));
    let mut lines = vec![
        line("leaf_value", leaves.iter().map(|leaf| leaf.fallback)),
        line("is_linear", [u8::from(is_linear)]),
    ];
    if is_linear {
        let terms = leaves.iter().flat_map(|leaf| &leaf.terms);
        lines.extend([
            line("leaf_const", leaves.iter().map(|leaf| leaf.constant)),
            line("num_features", leaves.iter().map(|leaf| leaf.terms.len())),
            line("leaf_features", terms.clone().map(|term| term.0)),
            line("leaf_coeff", terms.map(|term| term.1)),
        ]);
    }
    lines.concat()
}
