//! How the training data wrote a feature's values, where its [`Kind`] does not say.

use serde::{Deserialize, Serialize};

use crate::{Categories, Kind};

/// What it takes to read other data as the training data was read, or to tell that it cannot be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notation {
    /// Nothing is recorded. Text categories were then written just as they are listed.
    #[default]
    Plain,
    /// Numbers with this unit, such as `$` or `kg`, which is not part of their value.
    Unit(String),
    /// Integers so large that floats would merge neighbours.
    Anchored(Anchors),
    /// Times with a zone or an offset.
    Zoned,
    /// Times with neither, which are taken as UTC.
    Local,
    /// Categories, with their type and spelling in the table that they came from.
    Originals(Originals),
    /// Numbers among which this one, or any that is the same float32, stands for a missing value.
    Sentinel(i64),
    /// Numbers that may have been the positions of categories, so that a column of a categorical type
    /// cannot be read by its values.
    Bare,
}

impl Notation {
    /// Whether values of this kind can be written so.
    pub fn suits(&self, kind: &Kind) -> bool {
        match (self, kind) {
            (Self::Plain, _)
            | (Self::Unit(_) | Self::Anchored(_) | Self::Bare, Kind::Number)
            | (Self::Sentinel(_), Kind::Number | Kind::Category(Categories::Codes(_)))
            | (Self::Zoned | Self::Local, Kind::Time) => true,
            (Self::Originals(originals), Kind::Category(list)) => {
                originals.respelled.iter().all(|&(_, code)| (code as usize) < list.len())
            }
            _ => false,
        }
    }
}

/// How a table held a feature's categories. Other libraries match them by exact type and spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Originals {
    /// The type of the values. A category's label is its value as text.
    pub scalar: Scalar,
    /// Whether values other than text had a categorical type, as opposed to being named categorical.
    pub dictionary: bool,
    /// The texts that were read as a category but differ from its label, such as `" a"`, with its code.
    pub respelled: Vec<(String, u32)>,
    /// Whether training had the category `""` and no missing value, so that an empty cell of a CSV
    /// file stands for that category.
    pub blank_is_empty: bool,
    /// Whether a value matches only the category that is spelled exactly so, as in other libraries.
    pub exact: bool,
    /// The type of the integers in a categorical type, unless they are signed and of 64 bits.
    pub integer_type: Option<IntegerType>,
}

/// How integers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct IntegerType {
    /// 8, 16, 32 or 64.
    pub bits: u8,
    /// Whether they can be negative.
    pub signed: bool,
}

/// The type of a category's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scalar {
    /// Text.
    #[default]
    Text,
    /// Whole numbers.
    Integer,
    /// Floats, labelled with the shortest digits that give their 64-bit value.
    Float,
    /// Booleans, labelled `false` and `true`.
    Boolean,
    /// Any other type, such as times or intervals, or several types.
    Other,
}

/// A rising map from integers to floats that keeps neighbours apart.
///
/// An integer counts from the last anchor at or below it, and each anchor starts 2^37 above the one
/// before. So with one anchor, the map subtracts it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchors(
    /// As digits in a file, since readers of JSON would round them.
    #[serde(with = "digits")]
    Vec<i128>,
);

impl Anchors {
    /// 2^16 of these fill the range in which floats hold every integer.
    const REACH: i128 = 1 << 37;

    /// The fewest anchors that keep up to 2^16 rising `values` apart.
    pub fn separating(values: impl IntoIterator<Item = i128>) -> Self {
        let mut anchors: Vec<i128> = Vec::new();
        for value in values {
            if anchors.last().is_none_or(|&last| value.saturating_sub(last) >= Self::REACH - 1) {
                anchors.push(value);
            }
        }
        Self(anchors)
    }

    /// The number that the trees see for `value`.
    pub fn number(&self, value: i128) -> f64 {
        let below = self.0.partition_point(|&anchor| anchor <= value).saturating_sub(1);
        let mut distance = value.saturating_sub(self.0.get(below).copied().unwrap_or(0));
        if below + 1 < self.0.len() {
            distance = distance.min(Self::REACH - 1);
        }
        (below as i128 * Self::REACH).saturating_add(distance) as f64
    }

    /// The greatest integer whose number is at most `threshold`.
    pub fn integer(&self, threshold: f64) -> i128 {
        let number = threshold.floor() as i128;
        let below = (number / Self::REACH).clamp(0, self.0.len().saturating_sub(1) as i128);
        let (distance, below) = (number - below * Self::REACH, below as usize);
        match self.0.get(below + 1) {
            Some(next) if distance == Self::REACH - 1 => next.saturating_sub(1),
            _ => self.0.get(below).copied().unwrap_or(0).saturating_add(distance),
        }
    }
}

mod digits {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[i128], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(values.iter().map(i128::to_string))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<i128>, D::Error> {
        let texts = Vec::<String>::deserialize(from)?;
        let values: Result<Vec<i128>, _> = texts.iter().map(|text| text.parse()).collect();
        let rising = values.ok().filter(|values| values.is_sorted_by(|a, b| a < b));
        rising.ok_or_else(|| D::Error::custom("anchors must be rising integers"))
    }
}
