//! The options that a message can name.

use serde::{Deserialize, Serialize};

use crate::{Message, Piece, ToMessage};

/// The most characters in a value that a message advises.
const LONGEST_VALUE: usize = 80;

macro_rules! options {
    ($($option:ident $name:literal,)*) => {
        /// Something that a user can set: a flag of the command, a keyword in Python, a field in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Opt {
            $(#[doc = concat!("`", $name, "`")] $option,)*
        }

        impl Opt {
            /// Every option, so that a front end can test that it knows them all.
            pub const ALL: &[Self] = &[$(Self::$option),*];

            /// Its name in Rust, from which a front end derives its own unless it lists another.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$option => $name,)*
                }
            }
        }
    };
}

options! {
    // How data is written.
    DateOrder "date_order",
    Decimal "decimal",
    Delimiter "delimiter",
    HeaderLine "header_line",
    IndexBase "index_base",
    LibsvmLabels "libsvm_labels",
    Missing "missing",
    NotMissing "not_missing",

    // What the columns are.
    AbsentIsMissing "absent_is_missing",
    Categorical "categorical",
    Drop "drop",
    Event "event",
    Exposure "exposure",
    Group "group",
    Numeric "numeric",
    Offset "offset",
    Target "target",
    Text "text",

    // Parameters.
    EarlyStoppingRounds "early_stopping_rounds",
    Metric "metric",
    MinChildWeight "min_child_weight",
    Objective "objective",
    RegLambda "reg_lambda",
    Rounds "rounds",

    // Training and validation.
    Calibrate "calibrate",
    FoldBy "fold_by",
    Folds "folds",
    Holdout "holdout",
    NewRows "new_rows",
    TimeBy "time_by",
    Valid "valid",

    // Resources.
    Device "device",
    MemoryLimit "memory_limit",
    TempDir "temp_dir",
    Threads "threads",
    TimeLimit "time_limit",

    // Applying a model.
    At "at",
    Background "background",
    Interval "interval",
    Leaves "leaves",
    Margin "margin",
    NoOffset "no_offset",
}

impl Opt {
    /// Whether it takes no value, and naming it means to turn it on.
    pub fn is_switch(self) -> bool {
        use Opt::{AbsentIsMissing, Leaves, Margin, NewRows, NoOffset};
        matches!(self, AbsentIsMissing | Leaves | Margin | NewRows | NoOffset)
    }

    /// The option with a value to give it. A text that is too long to show whole is left out.
    pub fn with(self, value: impl Into<OptValue>) -> Message {
        let value = match value.into() {
            OptValue::Text(text) if text.chars().nth(LONGEST_VALUE).is_some() => None,
            value => Some(value),
        };
        Message(vec![Piece::Option(self, value)])
    }
}

impl ToMessage for Opt {
    fn to_message(&self) -> Message {
        Message(vec![Piece::Option(*self, None)])
    }
}

/// A value for an option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OptValue {
    /// A number, as it is to be written.
    Number(String),
    /// Any text, which a front end must quote as its users would.
    Text(String),
}

macro_rules! values {
    ($kind:ident: $($type:ty),*) => {$(
        impl From<$type> for OptValue {
            fn from(value: $type) -> Self {
                Self::$kind(value.to_string())
            }
        }
    )*};
}

values!(Number: i32, u32, u64, usize, f64);
values!(Text: &str, &String, String);
