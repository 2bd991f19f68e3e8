//! The structure of an XGBoost model file, under XGBoost's own names.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::import::{ImportProblem, parse};

#[derive(Serialize, Deserialize)]
pub(super) struct XgboostDocument {
    pub learner: Learner,
    pub version: [u32; 3],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Learner {
    #[serde(default)]
    pub attributes: Parameters,
    #[serde(default)]
    pub feature_names: Vec<String>,
    #[serde(default)]
    pub feature_types: Vec<String>,
    pub gradient_booster: GradientBooster,
    pub learner_model_param: Parameters,
    /// Its `name`, and groups of parameters.
    pub objective: Value,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct GradientBooster {
    pub name: String,
    pub model: Option<Forest>,
    /// DART keeps its trees here.
    #[serde(skip_serializing)]
    pub gbtree: Option<Box<GradientBooster>>,
    #[serde(skip_serializing)]
    pub weight_drop: Option<Vec<JsonFloat>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Forest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cats: Option<Cats>,
    pub gbtree_model_param: Parameters,
    pub iteration_indptr: Vec<usize>,
    pub tree_info: Vec<u32>,
    pub trees: Vec<TreeArrays>,
    #[serde(skip_serializing)]
    pub weight_drop: Option<Vec<JsonFloat>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Cats {
    pub enc: Vec<CategoryEncoding>,
    pub feature_segments: Vec<usize>,
    pub sorted_idx: Vec<usize>,
}

/// One feature's categories: strings as `offsets` into signed bytes, or integers of a `type`.
#[derive(Serialize, Deserialize)]
pub(super) struct CategoryEncoding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<u32>,
    /// From 3.5 on, strings have unsigned bytes under another name.
    #[serde(alias = "utf8_bytes")]
    pub values: Vec<i64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TreeArrays {
    pub base_weights: Vec<JsonFloat>,
    pub categories: Vec<u32>,
    pub categories_nodes: Vec<usize>,
    pub categories_segments: Vec<usize>,
    pub categories_sizes: Vec<usize>,
    pub default_left: Vec<Flag>,
    pub id: usize,
    #[serde(skip_serializing)]
    pub leaf_weights: Option<Vec<JsonFloat>>,
    pub left_children: Vec<i32>,
    pub loss_changes: Vec<JsonFloat>,
    #[serde(skip_deserializing)]
    pub parents: Vec<i32>,
    pub right_children: Vec<i32>,
    pub split_conditions: Vec<JsonFloat>,
    pub split_indices: Vec<u32>,
    pub split_type: Vec<u8>,
    pub sum_hessian: Vec<JsonFloat>,
    pub tree_param: Parameters,
}

/// Settings, which are strings even where they hold numbers.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parameters(pub BTreeMap<String, String>);

impl Parameters {
    pub fn count(&self, key: &str) -> Result<Option<usize>, ImportProblem> {
        self.0.get(key).map(|text| parse(key, text)).transpose()
    }

    pub fn required(&self, key: &str) -> Result<&str, ImportProblem> {
        self.0
            .get(key)
            .map(String::as_str)
            .ok_or_else(|| ImportProblem::Invalid(format!("{key} is absent")))
    }
}

/// 0 or 1, which early versions wrote as a boolean.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Flag {
    Number(u8),
    Boolean(bool),
}

impl Flag {
    pub fn is_set(self) -> bool {
        !matches!(self, Self::Number(0) | Self::Boolean(false))
    }
}

/// A float32 that is rounded only once from its text, and need not be finite.
#[derive(Clone, Copy)]
pub(super) struct JsonFloat(pub f32);

impl<'de> Deserialize<'de> for JsonFloat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        text.trim_matches('"').parse().map(Self).map_err(de::Error::custom)
    }
}

impl Serialize for JsonFloat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !self.0.is_infinite() {
            return serializer.serialize_f32(self.0);
        }
        // Valid JSON, which rounds to infinity in float32.
        let text = if self.0 > 0.0 { "1E39" } else { "-1E39" };
        RawValue::from_string(text.into()).map_err(ser::Error::custom)?.serialize(serializer)
    }
}
