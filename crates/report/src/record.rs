//! What a model says about itself: its facts, its settings and its constraints.

use gbm::{Model, Monotonicity, Objective};

use crate::Finding;
use crate::scores::table;
use crate::svg::{NAME, text};

/// A monotone constraint, and what the trees prove about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConstraintCheck {
    /// The feature's name.
    pub feature: String,
    /// The direction that was asked for.
    pub asked: Monotonicity,
    /// The direction that is proved.
    pub found: Monotonicity,
}

impl ConstraintCheck {
    /// Checks that a model moves with a feature as `asked`, if that is one of its numeric ones.
    pub fn of(model: &Model, feature: &str, asked: Monotonicity) -> Option<Self> {
        let found = model.monotonicity(model.schema().position(feature)?)?;
        Some(Self { feature: feature.into(), asked, found })
    }

    /// Whether the constraint is proved. A feature that has no effect satisfies both directions.
    pub fn holds(&self) -> bool {
        self.found == self.asked || self.found == Monotonicity::Constant
    }
}

/// `rounds` are those in use, if not the model's own.
pub(crate) fn facts(model: &Model, rounds: Option<usize>, rows: Option<u64>) -> String {
    let trained = model.distributions().first().map(|it| it.1.counts.iter().sum::<u64>());
    let checksum = model.to_bytes().last_chunk().map(|&last| u32::from_le_bytes(last));
    let facts = [
        ("Objective", Some(model.objective().to_owned())),
        ("Target", Some(model.target().columns.join(", "))),
        ("Features", Some(model.schema().fields.len().to_string())),
        ("Rounds", Some(rounds.or(model.default_rounds()).unwrap_or(model.rounds()).to_string())),
        ("Rows", rows.map(|rows| rows.to_string())),
        ("Training rows", trained.map(|rows| rows.to_string())),
        ("Model checksum", checksum.map(|sum| format!("{sum:08x}"))),
    ];
    let fact = |(name, value): (&str, Option<String>)| {
        let value = value.filter(|value| !value.is_empty())?;
        Some(format!("<div><dt>{name}</dt><dd>{}</dd></div>", text(&value, NAME)))
    };
    format!("<dl>{}</dl>", facts.into_iter().filter_map(fact).collect::<String>())
}

/// The columns with a role, the parameters and the user's notes.
pub(crate) fn settings(model: &Model) -> String {
    let roles = model.roles();
    let columns = [
        ("weight", &roles.weight),
        ("offset", &roles.offset),
        ("exposure", &roles.exposure),
        ("group", &roles.group),
        ("event", &roles.event),
    ];
    let columns = columns.into_iter().filter_map(|(role, name)| Some((role, name.as_deref()?)));
    let takes = |it: &Objective, name: &str| it.description().parameters.contains(&name);
    let applies = |name: &str| {
        let mut takers = Objective::ALL.iter().filter(|it| takes(it, name)).peekable();
        takers.peek().is_none() || takers.any(|it| it.name() == model.objective())
    };
    let parameters = model.parameters().iter().map(|(name, value)| (&**name, &**value));
    let parameters = parameters.filter(|(name, it)| applies(name) && !["[]", "{}"].contains(it));
    let notes = model.metadata().iter().map(|(name, note)| (&**name, &**note));
    let list = |title: &str, pairs: &mut dyn Iterator<Item = (&str, &str)>| {
        let item = |(name, value): (&str, &str)| {
            format!("<li><span>{}</span> <code>{}</code></li>", text(name, NAME), text(value, NAME))
        };
        match pairs.map(item).collect::<String>() {
            items if items.is_empty() => items,
            items => format!(r#"<h2>{title}</h2><ul class="card settings">{items}</ul>"#),
        }
    };
    list("Settings", &mut columns.chain(parameters)) + &list("Notes", &mut { notes })
}

pub(crate) fn finding(checks: &[ConstraintCheck]) -> Option<Finding> {
    let (proved, all) = (checks.iter().filter(|it| it.holds()).count(), checks.len());
    let words = format!("The trees prove {proved} of {all} monotone constraints.");
    (all > 0).then_some(Finding { holds: proved == all, words })
}

pub(crate) fn constraints(checks: &[ConstraintCheck]) -> String {
    if checks.is_empty() {
        return String::new();
    }
    let row = |it: &ConstraintCheck| {
        let verdict = if it.holds() { "yes" } else { "no" };
        vec![it.feature.clone(), it.asked.to_string(), it.found.to_string(), verdict.into()]
    };
    format!(
        "<h2>Constraints</h2><p>The proof is from the trees alone, so it holds for every row that has a value in the column.</p>{}",
        table(&["Column", "Asked", "Found", "Proved"], checks.iter().map(row))
    )
}
