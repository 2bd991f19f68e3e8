//! The values that a parameter accepts.

use std::fmt;

use super::ParamError;

/// The type and limits of a parameter. It prints as a phrase, such as `a whole number from 2 to 256`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum ParamKind {
    /// A whole number from `min` to `max`.
    Integer { min: u64, max: u64 },
    /// A whole number up to `max`, where 0 means no limit. -1 is read as 0.
    Limit { max: u64 },
    /// A finite number from `min` to `max`.
    Number { min: f64, max: f64 },
    /// A finite number above 0, up to `max`.
    Positive { max: f64 },
    /// A number above `min` and below `max`.
    Between { min: f64, max: f64 },
    /// True or false, also as 1 or 0 and as LightGBM's + or -.
    Flag,
    /// One of these words, in any letter case.
    Choice(&'static [&'static str]),
    /// Several values in the form that this phrase describes. The parameter's type checks them.
    List(&'static str),
}

impl ParamKind {
    /// The one spelling of the value that `text` stands for, if that value is allowed.
    pub(super) fn canonical(self, text: &str) -> Option<String> {
        let text = text.trim();
        let integer = |min, max| text.parse::<u64>().ok().filter(|n| (min..=max).contains(n));
        let number = |min, max| {
            let number = text.parse::<f64>().ok().filter(|x| x.is_finite());
            // Adding 0 turns -0 into 0.
            number.filter(|x| (min..=max).contains(x)).map(|x| (x + 0.0).to_string())
        };
        match self {
            Self::Integer { min, max } => integer(min, max).map(|n| n.to_string()),
            Self::Limit { .. } if text == "-1" => Some("0".to_owned()),
            Self::Limit { max } => integer(0, max).map(|n| n.to_string()),
            Self::Number { min, max } => number(min, max),
            Self::Positive { max } => number(0f64.next_up(), max),
            Self::Between { min, max } => number(min.next_up(), max.next_down()),
            Self::Flag => match text.to_lowercase().as_str() {
                "true" | "1" | "+" => Some("true".to_owned()),
                "false" | "0" | "-" => Some("false".to_owned()),
                _ => None,
            },
            Self::List(_) => Some(text.to_owned()),
            Self::Choice(words) => {
                words.iter().find(|word| word.eq_ignore_ascii_case(text)).map(|&word| word.into())
            }
        }
    }

    pub(super) fn refuse(self, name: &'static str, text: &str) -> ParamError {
        ParamError::Value { name, text: text.to_owned(), expected: self }
    }
}

impl fmt::Display for ParamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer { min, max } => write!(f, "a whole number from {min} to {max}"),
            Self::Limit { max } => write!(f, "a whole number up to {max}, or 0 or -1 for no limit"),
            Self::Number { min, max: f64::INFINITY } => write!(f, "a finite number from {min} up"),
            Self::Number { min, max } => write!(f, "a number from {min} to {max}"),
            Self::Positive { max: f64::INFINITY } => write!(f, "a finite number above 0"),
            Self::Positive { max } => write!(f, "a number above 0 and at most {max}"),
            Self::Between { min, max } => write!(f, "a number above {min} and below {max}"),
            Self::Flag => f.write_str("true or false"),
            Self::List(form) => f.write_str(form),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
        }
    }
}
