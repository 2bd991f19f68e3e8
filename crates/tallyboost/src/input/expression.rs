//! The text of an arithmetic feature, such as `volume = x * y * z`.

use std::borrow::Cow;

use gbm::{Arithmetic, Derived, Operation};
use ghist::{Kind, Notation, Schema};
use messages::message;

use crate::{Error, Result};

/// Whether a feature's values are the column's own numbers.
pub(crate) fn is_operand(schema: &Schema, feature: usize) -> bool {
    schema.fields.get(feature).is_some_and(|field| {
        matches!(field.kind, Kind::Number | Kind::Time | Kind::Boolean)
            && !matches!(field.notation, Notation::Anchored(_))
    })
}

/// A column's name as an expression spells it.
pub(crate) fn quoted(name: &str) -> Cow<'_, str> {
    match name.chars().all(is_word) && name.starts_with(starts_name) {
        true => name.into(),
        false => format!("`{}`", name.replace('`', "``")).into(),
    }
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '.'
}

fn starts_name(letter: char) -> bool {
    letter.is_alphabetic() || letter == '_'
}

/// Unless a text starts with a name and `=`, it is its own name.
pub(crate) fn name_and_body(text: &str) -> (&str, &str) {
    // Comparisons such as `a >= b` have no name.
    let is_name = |name: &str| !name.contains(['`', '<', '>', '!', '+', '-', '*', '/']);
    let named = text.split_once('=').filter(|(name, _)| is_name(name.trim().trim_matches('`')));
    let (name, body) = named.unwrap_or((text, text));
    (named.map_or(name, |_| name.trim().trim_matches('`')).trim(), body)
}

/// The feature that `text` describes, whose columns have equal shares.
pub(crate) fn parse(text: &str, schema: &Schema) -> Result<Derived> {
    let (name, rest) = name_and_body(text);
    let mut parser = Parser { schema, rest, inputs: Vec::new(), operations: Vec::new() };
    let parsed = parser.sum(0).and_then(|()| match parser.rest.trim() {
        _ if name.is_empty() => Err("it has no name before the =".into()),
        _ if parser.inputs.is_empty() => Err("it has no column".into()),
        "" => Ok(()),
        rest => Err(format!("one of + - * / is missing before {rest:?}")),
    });
    let Parser { inputs, operations, .. } = parser;
    let shares = vec![1.0 / inputs.len() as f64; inputs.len()];
    let build = |()| Derived::arithmetic(name, inputs, operations, shares);
    parsed.and_then(|()| build(()).map_err(|error| error.to_string())).map_err(|problem| {
        Error::InvalidOption(message!("arithmetic_features cannot use {text:?}: {problem}"))
    })
}

struct Parser<'a> {
    schema: &'a Schema,
    rest: &'a str,
    inputs: Vec<u32>,
    operations: Vec<Operation>,
}

/// Each method takes some of the text, within so many brackets, or says what is wrong.
impl Parser<'_> {
    fn sum(&mut self, depth: usize) -> Result<(), String> {
        self.chain([('+', Operation::Add), ('-', Operation::Subtract)], |it| it.product(depth))
    }

    fn product(&mut self, depth: usize) -> Result<(), String> {
        self.chain([('*', Operation::Multiply), ('/', Operation::Divide)], |it| it.operand(depth))
    }

    fn chain(
        &mut self,
        operators: [(char, Operation); 2],
        part: impl Fn(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        part(self)?;
        while let Some((_, operation)) = operators.into_iter().find(|it| self.takes(it.0)) {
            part(self)?;
            self.operations.push(operation);
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        if depth > Arithmetic::MAX_DEPTH || self.operations.len() > Arithmetic::MAX_OPERATIONS {
            Err("it is too long, or nested too deeply".into())
        } else if self.takes('(') {
            self.sum(depth + 1)?;
            self.takes(')').then_some(()).ok_or("a ) is missing".into())
        } else if self.takes('-') {
            self.operand(depth + 1)?;
            self.operations.extend([Operation::Number(-1.0), Operation::Multiply]);
            Ok(())
        } else if self.takes('`') {
            let name = self.until_backtick()?;
            self.column(&name)
        } else if self.rest.starts_with(starts_name) {
            let (name, rest) =
                self.rest.split_at(self.rest.find(|it| !is_word(it)).unwrap_or(self.rest.len()));
            self.rest = rest;
            self.column(name)
        } else {
            self.number()
        }
    }

    fn number(&mut self) -> Result<(), String> {
        let ends = |&(at, letter): &(usize, char)| match letter {
            '+' | '-' => !self.rest[..at].ends_with(['e', 'E']),
            other => !is_word(other),
        };
        let end = self.rest.char_indices().find(ends).map_or(self.rest.len(), |it| it.0);
        let Ok(number) = self.rest[..end].parse() else {
            return Err(format!("a column or a number is missing before {:?}", self.rest));
        };
        self.rest = &self.rest[end..];
        self.operations.push(Operation::Number(number));
        Ok(())
    }

    /// Two backticks in a row stand for one.
    fn until_backtick(&mut self) -> Result<String, String> {
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('`').ok_or("a ` is missing")?;
            name += part;
            self.rest = rest.strip_prefix('`').unwrap_or(rest);
            if self.rest.len() == rest.len() {
                return Ok(name);
            }
            name.push('`');
        }
    }

    fn column(&mut self, name: &str) -> Result<(), String> {
        let Some(feature) = self.schema.position(name) else {
            return Err(format!(
                "there is no feature {name:?}; put a name with spaces or signs between backticks"
            ));
        };
        if !is_operand(self.schema, feature) {
            return Err(format!("{name:?} does not hold plain numbers"));
        }
        let known = self.inputs.iter().position(|&input| input as usize == feature);
        self.operations.push(Operation::Input(known.unwrap_or(self.inputs.len()) as u32));
        self.inputs.extend(known.is_none().then_some(feature as u32));
        Ok(())
    }

    fn takes(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).inspect(|rest| self.rest = rest).is_some()
    }
}
