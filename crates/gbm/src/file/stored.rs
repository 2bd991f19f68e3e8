//! These structs are the file format, and released files must open forever.
//!
//! The binary form depends on the order of fields and variants, and JSON on their names. So a struct
//! never changes, an enum only gains variants at its end, and anything else new is a new section. The
//! same holds for the enums borrowed from the public API; saved files among the tests pin them all.

use ghist::{Absent, Kind, Notation};
use serde::{Deserialize, Serialize};

use super::real::Real;
use crate::{AftDistribution, CalendarPart, CoxTies, Side, Transform};

/// For writing, the rounds `R` and the statistics `S` are lists that convert one tree at a time.
pub(super) struct StoredModel<R = Vec<Vec<Tree>>, S = Vec<Statistics>> {
    pub(super) required: Required<R>,
    pub(super) optional: Optional<S>,
}

/// The sections that predictions depend on. A reader refuses one that it does not know.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Required<R> {
    pub(super) features: FeatureSection,
    pub(super) columns: ColumnSection,
    pub(super) outputs: OutputSection,
    pub(super) derived: Vec<Derived>,
    pub(super) ensemble: TreeSection<R>,
    /// Those that are not plain, by feature. With none, the section is left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) notations: Vec<(u32, Notation)>,
    /// In place of the fields of `features`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) numbered: Option<Numbered>,
}

/// The sections that a reader may skip, and a writer may leave out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Optional<S> {
    pub(super) parameters: Vec<(String, String)>,
    pub(super) metadata: Vec<(String, String)>,
    /// One per tree, or none at all.
    pub(super) statistics: S,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) calibration: Option<Calibration>,
    /// One per feature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seen: Option<Vec<SeenValues>>,
    /// Trees by position, in order, each with a number per node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) numbers: Vec<(u64, Vec<u32>)>,
    /// In place of `seen`: rising features, which leave out those that had only absent entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) filled: Option<Vec<(u32, SeenValues)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) survival: Option<SurvivalSection>,
    /// Rising features, each with how its training values were spread.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) distributions: Vec<(u32, Distribution)>,
}

/// The counts are those of each group, and then of the missing values.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Distribution {
    Ranges { ends: Vec<Real>, extent: [Real; 2], size: [Real; 2], counts: Vec<u64> },
    Categories { codes: Vec<u32>, counts: Vec<u64> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SurvivalSection {
    pub(super) event: Option<String>,
    pub(super) hazard: Hazard,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Hazard {
    /// The baseline pairs times with cumulative hazards. It is empty if there is none.
    Cox {
        ties: CoxTies,
        baseline: Vec<(Real, Real)>,
    },
    Aft {
        distribution: AftDistribution,
        scale: Real,
    },
    CoxWithFallbacks {
        ties: CoxTies,
        baseline: Vec<(Real, Real)>,
        fallbacks: Vec<GatedBaseline>,
    },
}

/// The baseline of the rows whose `feature` is above the `threshold`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GatedBaseline {
    pub(super) feature: u32,
    pub(super) threshold: Real,
    pub(super) baseline: Vec<(Real, Real)>,
}

/// Fields of plain numbers that are called `f` and a number, from `first` on.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Numbered {
    pub(super) first: u32,
    pub(super) count: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SeenValues {
    pub(super) zero: bool,
    pub(super) missing: bool,
    pub(super) fine_cuts: Vec<Real>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Calibration {
    pub(super) power: Real,
    pub(super) rows: u64,
    pub(super) scores: Vec<Real>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeatureSection {
    pub(super) fields: Vec<Field>,
    pub(super) absent: Absent,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) kind: Kind,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ColumnSection {
    pub(super) targets: Vec<String>,
    pub(super) target_kind: Kind,
    pub(super) weight: Option<String>,
    pub(super) offset: Option<String>,
    pub(super) exposure: Option<String>,
    pub(super) group: Option<String>,
    pub(super) needs_offset: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OutputSection {
    pub(super) objective: String,
    pub(super) intercepts: Vec<Real>,
    pub(super) transform: Transform,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Derived {
    Lookup {
        name: String,
        inputs: Vec<u32>,
        entries: Vec<(Vec<u32>, Real)>,
        default: Real,
    },
    /// A lookup in which unknown values have a code of their own.
    LookupWithUnknown {
        name: String,
        inputs: Vec<u32>,
        entries: Vec<(Vec<u32>, Real)>,
        default: Real,
    },
    Calendar {
        name: String,
        input: u32,
        part: CalendarPart,
        offsets: Vec<(i64, i32)>,
    },
    Arithmetic {
        name: String,
        inputs: Vec<u32>,
        operations: Vec<Operation>,
        shares: Vec<Real>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Operation {
    Input(u32),
    Number(Real),
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TreeSection<R> {
    pub(super) default_rounds: Option<u64>,
    pub(super) rounds: R,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tree {
    pub(super) output: u32,
    pub(super) nodes: Vec<Node>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Node {
    Leaf(Real),
    Numeric {
        feature: u32,
        threshold: Real,
        missing: Side,
        zero_is_missing: bool,
        left: u32,
        right: u32,
    },
    Categorical {
        feature: u32,
        codes: Vec<u32>,
        missing: Side,
        unknown: Side,
        left: u32,
        right: u32,
    },
    VectorLeaf(Vec<Real>),
    LinearLeaf {
        constant: Real,
        terms: Vec<(u32, Real)>,
        fallback: Real,
    },
}

/// Each list is empty, or in the order of the tree's nodes. Only splits have a gain.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Statistics {
    pub(super) gains: Vec<Real>,
    pub(super) weights: Vec<Real>,
    pub(super) covers: Vec<Real>,
    pub(super) rows: Vec<u64>,
}
