//! `tallyboost inspect`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use costmodel::CostModel;
use interop::ImportFormat;
use serde_json::{Map, Value, json};
use tallyboost::gbm::{Fallback, Importance, Member};
use tallyboost::ghist::{Categories, Field, Notation};
use tallyboost::{ConstraintCheck, Loaded, Model, Params, Recipe};

use crate::args::monotones;
use crate::models;
use crate::report::{
    assignments, beyond_portable, fallbacks, labels, list, members, number, readable, table,
};
use crate::terminal::{Console, print, print_json};

/// The most features in the readable table. The JSON has them all.
const SHOWN_FEATURES: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Print only this tree, counting from 0
    #[arg(long, value_name = "N", conflicts_with_all = ["config", "json", "monotone"])]
    tree: Option<usize>,
    /// Print only the settings that make this model again, for `train --config`
    #[arg(long, conflicts_with_all = ["json", "monotone"])]
    config: bool,
    /// Fail unless the trees prove this direction, as well as those set in training (repeatable)
    #[arg(long, value_name = "COL=SIGN")]
    monotone: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        let Loaded { model, source, .. } = models::load(&self.model, console)?;
        let model = match source {
            Some(ImportFormat::Onednn) => with_feature_names(model)?,
            _ => model,
        };
        if let Some(tree) = self.tree {
            let absent = || {
                format!(
                    "there is no tree {tree}; the model has {}, counted from 0",
                    model.trees().len()
                )
            };
            return Ok(print(&model.tree_text(tree).with_context(absent)?)?);
        }
        if self.config {
            ensure!(
                model.parameters().iter().any(|(name, _)| name == "objective"),
                "the model does not record the settings of its training, as no imported one does"
            );
            return Ok(print(&Recipe::of(&model)?.to_toml()?)?);
        }
        let checks = tallyboost::check_constraints(&model, &monotones(&self.monotone)?)?;
        let importances = [Importance::Splits, Importance::Gain, Importance::Cover]
            .map(|kind| model.importance(kind));
        let bytes = std::fs::metadata(&self.model)?.len();
        let format = source.map_or("Tallyboost".into(), |source| source.to_string());
        let summary = ModelSummary { model: &model, format, bytes, importances, checks: &checks };
        if self.json {
            print_json(&summary.json())?
        } else {
            print(&summary.text())?
        }
        match checks.iter().find(|check| !check.holds()) {
            Some(check) => {
                bail!("the model is not proved to be {} in {:?}", check.asked, check.feature)
            }
            None => Ok(()),
        }
    }
}

/// oneDNN's files keep no names, but those of its cost models' features are known.
fn with_feature_names(model: Model) -> Result<Model> {
    Ok(CostModel::new(model.clone()).map_or(Ok(model), |costs| costs.with_feature_names())?)
}

/// What follows a feature's type, if its notation changes how values are read.
fn describe_notation(notation: &Notation) -> String {
    match notation {
        Notation::Unit(unit) => format!(" in {unit}"),
        Notation::Anchored(_) => ", large integers".into(),
        Notation::Zoned => " with a zone".into(),
        Notation::Sentinel(value) => format!(", {value} is missing"),
        _ => String::new(),
    }
}

struct ModelSummary<'a> {
    model: &'a Model,
    format: String,
    bytes: u64,
    /// By splits, gain and cover.
    importances: [Option<Vec<f64>>; 3],
    checks: &'a [ConstraintCheck],
}

impl ModelSummary<'_> {
    fn importance(&self, feature: usize) -> [Option<f64>; 3] {
        self.importances.each_ref().map(|all| all.as_ref().map(|all| all[feature]))
    }

    fn roles(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let roles = self.model.roles();
        [
            ("weight", &roles.weight),
            ("offset", &roles.offset),
            ("exposure", &roles.exposure),
            ("group", &roles.group),
            ("event", &roles.event),
        ]
        .into_iter()
        .filter_map(|(role, column)| Some((role, column.as_ref()?)))
    }

    fn derived(&self) -> Vec<String> {
        self.model.derived().iter().map(|feature| feature.name().to_owned()).collect()
    }

    fn depth(&self) -> usize {
        self.model.trees().iter().map(|tree| tree.depth()).max().unwrap_or(0)
    }

    fn text(&self) -> String {
        let model = self.model;
        let pair = |name: &str, value: &dyn ToString| vec![name.to_owned(), value.to_string()];
        let mut facts = vec![pair("format", &self.format), pair("objective", &model.objective())];
        let target = &model.target().columns;
        facts.extend((!target.is_empty()).then(|| pair("target", &list(target))));
        let rounds = match model.default_rounds() {
            Some(used) => format!("{}, of which {used} are used", model.rounds()),
            None => model.rounds().to_string(),
        };
        facts.extend(model.classes().map(|classes| pair("classes", &list(&labels(&classes)))));
        facts.extend(self.roles().map(|(role, column)| pair(role, column)));
        facts.extend([
            pair("features", &model.schema().fields.len()),
            pair("rounds", &rounds),
            pair("trees", &model.trees().len()),
            pair("depth", &self.depth()),
            pair("bytes", &self.bytes),
        ]);
        facts
            .extend((!model.derived().is_empty()).then(|| pair("derived", &list(&self.derived()))));
        facts.extend(
            model.calibration().map(|of| pair("calibrated", &format!("on {} rows", of.rows()))),
        );
        facts
            .extend(beyond_portable(model).map(|it| pair("portable", &format!("no: it has {it}"))));
        let mut sections = vec![table(facts, 2), self.features()];

        let check = |check: &ConstraintCheck| {
            let verdict = if check.holds() { "proved" } else { "NOT proved" };
            pair(&check.feature, &format!("{}: {verdict}", check.asked))
        };
        // What a preset or the user chose stands out by the value that it replaces.
        let plain = Params::default().pairs();
        let parameter = |(name, text): &(String, String)| {
            let other = plain
                .iter()
                .find(|other| other.0 == *name && other.1 != *text && name != "objective");
            [name.clone(), readable(name, text)]
                .into_iter()
                .chain(other.map(|o| format!("(plain: {})", o.1)))
                .collect()
        };
        let member =
            |it: &Member| pair(&format!("weight {}", it.weight), &assignments(&it.parameters));
        let fallback = |it: &Fallback| pair(&it.column, &assignments(&it.parameters));
        for (title, rows) in [
            ("constraint", self.checks.iter().map(check).collect::<Vec<_>>()),
            ("parameter", model.parameters().iter().map(parameter).collect()),
            ("member", members(model).iter().map(member).collect()),
            ("fallback", fallbacks(model).iter().map(fallback).collect()),
            ("metadata", model.metadata().iter().map(|(key, text)| pair(key, text)).collect()),
        ] {
            if !rows.is_empty() {
                sections.push(table([pair(title, &"")].into_iter().chain(rows), 3));
            }
        }
        sections.join("\n")
    }

    /// The features, by falling gain.
    fn features(&self) -> String {
        let fields = &self.model.schema().fields;
        let rank = |feature: usize| {
            let [splits, gain, _] = self.importance(feature);
            gain.or(splits).unwrap_or(0.0)
        };
        let mut order: Vec<usize> = (0..fields.len()).collect();
        order.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
        let row = |&feature: &usize| {
            let Field { name, kind, notation, .. } = &fields[feature];
            let size = crate::report::size(kind);
            let [splits, gain, cover] = self.importance(feature);
            let cells = [
                splits.map(|count| ((10.0 * count).round() / 10.0).to_string()),
                gain.map(number),
                cover.map(number),
            ];
            [name.clone(), format!("{}{size}{}", kind.name(), describe_notation(notation))]
                .into_iter()
                .chain(cells.map(|cell| cell.unwrap_or("-".into())))
                .collect()
        };
        let header = ["feature", "type", "splits", "gain", "cover"].map(String::from).to_vec();
        let text = table([header].into_iter().chain(order.iter().take(SHOWN_FEATURES).map(row)), 2);
        match fields.len().saturating_sub(SHOWN_FEATURES) {
            0 => text,
            more => format!("{text}and {more} more, which --json lists\n"),
        }
    }

    fn json(&self) -> Value {
        let model = self.model;
        let values = |all: &Categories| match all {
            Categories::Integer(values) => json!(values),
            Categories::Codes(count) => json!(count),
            _ => json!(labels(all)),
        };
        let feature = |(i, field): (usize, &Field)| {
            let [splits, gain, cover] = self.importance(i);
            let (kind, categories) = (field.kind.name(), field.kind.categories().map(values));
            json!({ "name": field.name, "type": kind, "categories": categories, "notation": field.notation, "splits": splits, "gain": gain, "cover": cover })
        };
        let check = |check: &ConstraintCheck| json!({ "feature": check.feature, "asked": check.asked, "found": check.found, "holds": check.holds() });
        json!({
            "format": self.format,
            "objective": model.objective(),
            "target": model.target().columns,
            "classes": model.classes().as_ref().map(values),
            "roles": self.roles().map(|(role, column)| (role.into(), json!(column))).collect::<Map<_, _>>(),
            "absent": model.schema().absent,
            "intercepts": model.intercepts(),
            "rounds": model.rounds(),
            "default_rounds": model.default_rounds().unwrap_or(model.rounds()),
            "trees": model.trees().len(),
            "depth": self.depth(),
            "bytes": self.bytes,
            "features": model.schema().fields.iter().enumerate().map(feature).collect::<Vec<_>>(),
            "derived": self.derived(),
            "members": members(model),
            "fallbacks": fallbacks(model),
            "beyond_portable": interop::beyond_portable(model),
            "calibration_rows": model.calibration().map(|of| of.rows()),
            "constraints": self.checks.iter().map(check).collect::<Vec<_>>(),
            "parameters": model.parameters().iter().map(|(name, text)| (name.clone(), json!(text))).collect::<Map<_, _>>(),
            "metadata": model.metadata(),
        })
    }
}
