//! From a LightGBM file to a model.

use gbm::{ForeignObjective, Library, LinearLeaf, Model, Node, Rule, Side, Statistics, Transform};
use ghist::{Field, Schema};

use super::block::{TextBlock, TextModel};
use super::{
    CATEGORICAL, DEFAULT_LEFT, MISSING_NAN, MISSING_NONE, MISSING_ZERO, columns, takes_sqrt,
};
use crate::import::{
    ImportProblem, MAX_OUTPUTS, RawTree, at_most, ensure, finish, numbered_classes, parse,
};
use crate::{Note, Topic};

/// Parameters of our objectives, and what a file calls them.
const PARAMETERS: [(&str, &str); 3] = [
    ("quantiles", "alpha"),
    ("huber_delta", "alpha"),
    ("tweedie_variance_power", "tweedie_variance_power"),
];

pub(crate) fn read(bytes: &[u8], notes: &mut Vec<Note>) -> Result<Model, ImportProblem> {
    let file = TextModel::new(str::from_utf8(bytes).map_err(ImportProblem::invalid)?)?;
    let header = &file.header;
    if let Some(version) = header.get("version").filter(|v| !["v2", "v3", "v4"].contains(v)) {
        return Err(ImportProblem::Unsupported(format!("version {version:?} is not supported")));
    }
    let (objective, transform) = objective(header)?;
    let outputs = at_most(MAX_OUTPUTS, header.one("num_tree_per_iteration")?, "outputs")?;
    let classes = header.get("num_class").map_or(Ok(outputs), |text| parse("num_class", text))?;
    ensure(
        classes == outputs,
        format_args!("it has {outputs} trees a round for {classes} classes"),
    )?;
    let count = file.trees.len();
    ensure(outputs > 0 && count % outputs == 0, "its last round is not whole")?;
    let sizes = header.get("tree_sizes").map_or(count, |_| header.words("tree_sizes").count());
    ensure(sizes == count, format_args!("it has {count} of its {sizes} trees"))?;

    let rounds = count / outputs;
    let mut divisor = 1.0;
    if header.get("average_output").is_some() {
        divisor = rounds as f64;
        let text = format!(
            "this random forest's leaves were divided by its {rounds} rounds, so fewer rounds give \
             a part of the average, and margins are LightGBM's raw scores over {rounds}"
        );
        notes.push(Note::new(Topic::Rounds, text));
    }
    let tree = |(i, block): (usize, _)| {
        tree(block, (i % outputs) as u32, divisor).map_err(|fault| fault.in_tree(i))
    };
    let mut trees: Vec<_> = file.trees.iter().enumerate().map(tree).collect::<Result<_, _>>()?;
    let fields = columns::fields(&file, &mut trees)?;
    let parameters = parameters(&file, &objective, &fields)?;

    let mut model =
        Model::new(Schema::new(fields), objective.recorded_name(), vec![0.0; outputs], transform)?;
    let mut trees = finish(trees)?.into_iter();
    for _ in 0..rounds {
        model.push_round(trees.by_ref().take(outputs).collect())?;
    }
    if objective.has_classes(outputs) {
        model.set_target(numbered_classes(outputs))?;
    }
    model.set_parameters(parameters);
    Ok(model)
}

/// The settings that metrics and further training need, under our names.
fn parameters(
    file: &TextModel<'_>,
    objective: &ForeignObjective,
    fields: &[Field],
) -> Result<Vec<(String, String)>, ImportProblem> {
    let own = objective.ours.map_or(&[][..], |ours| ours.description().parameters);
    let setting = PARAMETERS.into_iter().find(|(ours, _)| own.contains(ours));
    let setting = setting.and_then(|(ours, theirs)| Some((ours, file.parameter(theirs)?.into())));
    let signs = fields.iter().zip(file.header.all::<i8>("monotone_constraints")?);
    let signs = signs.filter(|(field, sign)| *sign != 0 && field.kind.categories().is_none());
    let signs: serde_json::Map<_, _> =
        signs.map(|(f, sign)| (f.name.clone(), sign.into())).collect();
    let signs = (!signs.is_empty()).then(|| serde_json::Value::Object(signs).to_string());
    let signs = signs.map(|json| ("monotone_constraints", json));
    let all = [setting, signs, Some(("imported_from", "lightgbm".into()))].into_iter().flatten();
    Ok(all.map(|(name, text)| (name.into(), text)).collect())
}

/// The objective, and the transform that its options make of its link.
fn objective(header: &TextBlock<'_>) -> Result<(ForeignObjective, Transform), ImportProblem> {
    let unsupported = || {
        let line = header.get("objective").unwrap_or_default();
        ImportProblem::Unsupported(format!("objective {line:?} is not supported"))
    };
    let mut words = header.words("objective");
    let name = words.next().unwrap_or("custom");
    let objective = Library::Lightgbm.objective(name).ok_or_else(unsupported)?;
    let (mut is_squared, mut factor) = (false, None);
    for word in words {
        match word.split_once(':').unwrap_or((word, "")) {
            ("sqrt", "") => is_squared = true,
            ("sigmoid", text) => factor = Some(parse("sigmoid", text)?),
            ("num_class", _) => {}
            _ => return Err(unsupported()),
        }
    }
    let transform = match objective.link {
        Transform::Sigmoid { .. } if !objective.alias.is_for_fractions => {
            let lacking = || ImportProblem::invalid("the objective has no sigmoid factor");
            Transform::Sigmoid { factor: factor.ok_or_else(lacking)? }
        }
        _ if is_squared && takes_sqrt(&objective) => Transform::SignedSquare,
        link => link,
    };
    Ok((objective, transform))
}

/// The tree's nodes are its splits and then its leaves.
fn tree(block: &TextBlock<'_>, output: u32, divisor: f64) -> Result<RawTree, ImportProblem> {
    let leaves = leaves(block, divisor)?;
    ensure(!leaves.is_empty(), "it has no leaves")?;
    let splits = leaves.len() - 1;
    let features = block.list("split_feature", splits)?;
    let thresholds = block.list("threshold", splits)?;
    let decisions: Vec<u8> = block.list("decision_type", splits)?;
    let (lefts, rights) = (block.list("left_child", splits)?, block.list("right_child", splits)?);
    let child = |child: i32| match u32::try_from(child) {
        Ok(split) if (split as usize) < splits => Ok(split),
        Ok(_) => {
            Err(ImportProblem::Invalid(format!("child {child} is not one of its {splits} splits")))
        }
        Err(_) => Ok((splits as u32).saturating_add(!child as u32)),
    };
    let mut sets = code_sets(block)?;
    let mut nodes = Vec::with_capacity(splits + leaves.len());
    for at in 0..splits {
        let rule = match decisions[at] & CATEGORICAL {
            0 => numeric_rule(thresholds[at], decisions[at])?,
            _ => categorical_rule(thresholds[at], &mut sets)?,
        };
        let (left, right) = (child(lefts[at])?, child(rights[at])?);
        nodes.push(Node::Split { feature: features[at], rule, left, right });
    }
    let numbers = (0..splits as u32).chain(0..leaves.len() as u32).collect();
    nodes.extend(leaves);
    Ok(RawTree {
        output,
        nodes,
        statistics: statistics(block, splits, divisor)?,
        numbers,
        deleted: 0,
    })
}

fn numeric_rule(threshold: f64, decision: u8) -> Result<Rule, ImportProblem> {
    const BAND: f64 = Rule::ZERO_BAND;
    let zero = Side::left_if(0.0 <= threshold);
    // LightGBM reads the whole band as 0, so a threshold inside it moves to one of its edges.
    let threshold = match zero {
        _ if !(-BAND..BAND).contains(&threshold) => threshold,
        Side::Left => BAND,
        Side::Right => (-BAND).next_down(),
    };
    let missing = Side::left_if(decision & DEFAULT_LEFT != 0);
    match decision & !DEFAULT_LEFT {
        MISSING_NONE => Ok(Rule::at_most(threshold, zero)),
        MISSING_ZERO => Ok(Rule::Numeric { threshold, missing, zero_is_missing: true }),
        MISSING_NAN => Ok(Rule::at_most(threshold, missing)),
        _ => Err(ImportProblem::Unsupported(format!("decision type {decision} is not supported"))),
    }
}

/// Each set serves one split, so a small file cannot fill memory with copies.
fn categorical_rule(index: f64, sets: &mut [Option<Vec<u32>>]) -> Result<Rule, ImportProblem> {
    let set = sets.get_mut(index as usize).filter(|_| index >= 0.0).and_then(Option::take);
    let codes =
        set.ok_or_else(|| ImportProblem::Invalid(format!("category set {index} is not there")))?;
    Ok(Rule::Categorical { codes, missing: Side::Right, unknown: Side::Right })
}

fn code_sets(block: &TextBlock<'_>) -> Result<Vec<Option<Vec<u32>>>, ImportProblem> {
    let words: Vec<u32> = block.all("cat_threshold")?;
    let set = |ends: &[usize]| {
        let words = words.get(ends[0]..ends[1]);
        let words = words.ok_or_else(|| ImportProblem::invalid("cat_boundaries is wrong"))?;
        let codes = (0..words.len() * 32).filter(|code| (words[code / 32] >> (code % 32)) & 1 == 1);
        Ok(Some(codes.map(|code| code as u32).collect()))
    };
    block.all("cat_boundaries")?.windows(2).map(set).collect()
}

fn leaves(block: &TextBlock<'_>, divisor: f64) -> Result<Vec<Node>, ImportProblem> {
    let scaled = |key, count| -> Result<Vec<f64>, ImportProblem> {
        Ok(block.list(key, count)?.iter().map(|value: &f64| value / divisor).collect())
    };
    let count = block.one("num_leaves")?;
    let values = scaled("leaf_value", count)?;
    if block.get("is_linear").is_none_or(|flag| flag == "0") {
        return Ok(values.into_iter().map(Node::Leaf).collect());
    }
    let (constants, sizes) = (scaled("leaf_const", count)?, block.list("num_features", count)?);
    let total = sizes.iter().copied().fold(0, usize::saturating_add);
    let features = block.list("leaf_features", total)?;
    let mut terms = features.into_iter().zip(scaled("leaf_coeff", total)?);
    let leaf = |at: usize| match (constants[at], terms.by_ref().take(sizes[at]).collect()) {
        (constant, _) if sizes[at] == 0 => Node::Leaf(constant),
        (constant, terms) => Node::LinearLeaf(LinearLeaf { constant, terms, fallback: values[at] }),
    };
    Ok((0..count).map(leaf).collect())
}

fn statistics(
    block: &TextBlock<'_>,
    splits: usize,
    divisor: f64,
) -> Result<Statistics, ImportProblem> {
    let nodes = 2 * splits + 1;
    let whole = |list: Vec<f64>| match list.len() == nodes && !list.iter().any(|x| x.is_nan()) {
        true => list,
        false => Vec::new(),
    };
    let both =
        |inner, leaf| Ok::<_, ImportProblem>(whole([block.all(inner)?, block.all(leaf)?].concat()));
    // LightGBM's SHAP weighs branches by rows, and ours by covers.
    let covers = both("internal_count", "leaf_count")?;
    Ok(Statistics {
        gains: whole([block.all("split_gain")?, vec![0.0; splits + 1]].concat()),
        weights: both("internal_value", "leaf_value")?.iter().map(|x| x / divisor).collect(),
        rows: covers.iter().map(|&count| count as u64).collect(),
        covers,
    })
}
