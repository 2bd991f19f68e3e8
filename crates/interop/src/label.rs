//! A category's value with its type, as other libraries list it.

use std::fmt;

use ghist::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CategoryLabel {
    Text(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
}

impl CategoryLabel {
    /// The value of this type that displays as `text`.
    pub fn parse(text: String, scalar: Scalar) -> Option<Self> {
        match scalar {
            Scalar::Text => Some(Self::Text(text)),
            Scalar::Integer => text.parse().ok().map(Self::Integer),
            Scalar::Float => text.parse().ok().map(Self::Float),
            Scalar::Boolean => text.parse().ok().map(Self::Boolean),
            _ => None,
        }
    }

    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Text(_) => Scalar::Text,
            Self::Integer(_) => Scalar::Integer,
            Self::Float(_) => Scalar::Float,
            Self::Boolean(_) => Scalar::Boolean,
        }
    }

    /// What an array of floats holds for it.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Text(_) => None,
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Boolean(value) => Some(value.into()),
        }
    }
}

/// As a model lists the category.
impl fmt::Display for CategoryLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            // Adding zero turns -0 into 0.
            Self::Float(value) if value.fract() == 0.0 => write!(formatter, "{:.0}", value + 0.0),
            Self::Float(value) => value.fmt(formatter),
            Self::Boolean(value) => value.fmt(formatter),
        }
    }
}
