//! Sentences for users, in which each front end spells the options its own way.
//!
//! A [`Message`] keeps the options that it names apart from its text. So the command can say
//! `--date-order dmy` where Python says `date_order="dmy"`, and neither touches a user's own words.
//!
//! ```
//! use messages::{Opt, message};
//!
//! let column = "--target";
//! let message = message!("the dates in {column} are unclear; pass {}", Opt::DateOrder.with("dmy"));
//!
//! assert!(message.options().eq([Opt::DateOrder]));
//! assert_eq!(message.to_string(), "the dates in --target are unclear; pass `date_order = \"dmy\"`");
//! let spelled = message.spell(|option, _| format!("/{}", option.name()));
//! assert_eq!(spelled, "the dates in --target are unclear; pass /date_order");
//! ```

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod expansion;
mod option;

use std::fmt;

pub use option::{Opt, OptValue};
use serde::{Deserialize, Serialize};

/// Text, and the options that it names. [`message!`] makes one.
///
/// It prints each option by its name in Rust, between backticks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Piece {
    Text(String),
    Option(Opt, Option<OptValue>),
}

impl Message {
    /// The options that it names, in order.
    pub fn options(&self) -> impl Iterator<Item = Opt> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Option(option, _) => Some(*option),
        })
    }

    /// The sentence, with what `spelling` gives for each option and the value that it advises.
    pub fn spell(&self, mut spelling: impl FnMut(Opt, Option<&OptValue>) -> String) -> String {
        let mut sentence = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => sentence += text,
                Piece::Option(option, value) => sentence += &spelling(*option, value.as_ref()),
            }
        }
        sentence
    }

    /// Adjacent texts are joined, so that equal sentences are equal however they were put together.
    fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (_, Piece::Text(text)) if text.is_empty() => {}
            (Some(Piece::Text(last)), Piece::Text(text)) => *last += &text,
            (_, piece) => self.0.push(piece),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(|option, value| match value {
            None => format!("`{}`", option.name()),
            Some(OptValue::Number(number)) => format!("`{} = {number}`", option.name()),
            Some(OptValue::Text(text)) => format!("`{} = {text:?}`", option.name()),
        }))
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        let mut message = Self::default();
        message.push(Piece::Text(text));
        message
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// An error, a warning or a part of one. A front end asks for its message, and spells that.
pub trait ToMessage {
    /// What to tell the user.
    fn to_message(&self) -> Message;
}

impl ToMessage for Message {
    fn to_message(&self) -> Message {
        self.clone()
    }
}

impl ToMessage for String {
    fn to_message(&self) -> Message {
        self.as_str().into()
    }
}

impl<T: ToMessage + ?Sized> ToMessage for &T {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

/// As [`format!`], but gives a [`Message`].
///
/// A positional argument that is [`ToMessage`], such as an [`Opt`], keeps its options as values.
/// Every other argument becomes text, as do all that the format string captures by name.
#[macro_export]
macro_rules! message {
    ($format:literal $(, $argument:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::expansion::{AsMessage as _, AsText as _};
        let builder = $crate::expansion::Builder::default();
        builder.write(format_args!($format $(, (&$crate::expansion::Argument(&$argument)).place(&builder))*));
        builder.finish()
    }};
}
