//! Turns UBJSON into strict JSON, in which numbers that JSON lacks are strings.

use std::fmt::{Debug, Write};

use crate::import::{ImportProblem, ensure};

/// A model nests about ten deep.
const MAX_DEPTH: usize = 32;

/// Every value takes at least a byte of the input, so no declared length makes the output outgrow it
/// by more than a small factor.
pub(super) fn ubjson_to_json(bytes: &[u8]) -> Result<String, ImportProblem> {
    let mut reader = Ubjson { rest: bytes, json: String::new() };
    let done = reader.byte().and_then(|marker| reader.value(marker, 0));
    match done.and(ensure(reader.rest.is_empty(), "more follows the model")) {
        Err(ImportProblem::Invalid(problem)) => Err(ImportProblem::Invalid(format!(
            "{problem}, at byte {}",
            bytes.len() - reader.rest.len()
        ))),
        done => done.map(|()| reader.json),
    }
}

struct Ubjson<'a> {
    rest: &'a [u8],
    json: String,
}

impl Ubjson<'_> {
    fn take<const N: usize>(&mut self) -> Result<[u8; N], ImportProblem> {
        let (bytes, rest) =
            self.rest.split_first_chunk().ok_or_else(|| ImportProblem::invalid("it ends early"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    fn byte(&mut self) -> Result<u8, ImportProblem> {
        self.take().map(u8::from_be_bytes)
    }

    fn skip(&mut self, marker: u8) -> bool {
        self.rest.strip_prefix(&[marker]).map(|rest| self.rest = rest).is_some()
    }

    fn integer(&mut self, marker: u8) -> Result<i64, ImportProblem> {
        Ok(match marker {
            b'i' => i8::from_be_bytes(self.take()?).into(),
            b'U' | b'C' => self.byte()?.into(),
            b'I' => i16::from_be_bytes(self.take()?).into(),
            b'l' => i32::from_be_bytes(self.take()?).into(),
            b'L' => i64::from_be_bytes(self.take()?),
            _ => {
                return Err(ImportProblem::Invalid(format!(
                    "{:?} is not a type",
                    char::from(marker)
                )));
            }
        })
    }

    fn length(&mut self) -> Result<usize, ImportProblem> {
        let length = self.byte().and_then(|marker| self.integer(marker))?;
        let fitting = usize::try_from(length).ok().filter(|&length| length <= self.rest.len());
        fitting.ok_or_else(|| {
            ImportProblem::Invalid(format!("a length of {length} runs past the end"))
        })
    }

    fn string(&mut self) -> Result<(), ImportProblem> {
        let length = self.length()?;
        let (text, rest) = self.rest.split_at(length);
        let text = str::from_utf8(text).map_err(ImportProblem::invalid)?;
        self.json += &serde_json::to_string(text).map_err(ImportProblem::invalid)?;
        self.rest = rest;
        Ok(())
    }

    fn number(&mut self, value: impl Debug, is_finite: bool) -> Result<(), ImportProblem> {
        let quote = if is_finite { "" } else { "\"" };
        write!(self.json, "{quote}{value:?}{quote}").map_err(ImportProblem::invalid)
    }

    fn value(&mut self, marker: u8, depth: usize) -> Result<(), ImportProblem> {
        match marker {
            b'Z' => self.json += "null",
            b'T' => self.json += "true",
            b'F' => self.json += "false",
            b'S' => self.string()?,
            b'd' => {
                self.take().map(f32::from_be_bytes).and_then(|x| self.number(x, x.is_finite()))?
            }
            b'D' => {
                self.take().map(f64::from_be_bytes).and_then(|x| self.number(x, x.is_finite()))?
            }
            b'[' => self.container(b'[', b']', depth + 1)?,
            b'{' => self.container(b'{', b'}', depth + 1)?,
            _ => self.integer(marker).and_then(|value| self.number(value, true))?,
        }
        Ok(())
    }

    fn container(&mut self, open: u8, close: u8, depth: usize) -> Result<(), ImportProblem> {
        ensure(depth <= MAX_DEPTH, "it is nested too deeply")?;
        let common = self.skip(b'$').then(|| self.byte()).transpose()?;
        ensure(!matches!(common, Some(b'Z' | b'T' | b'F')), "an array's type has no content")?;
        let count = self.skip(b'#').then(|| self.length()).transpose()?;
        self.json.push(open.into());
        let mut done = 0;
        while count.map_or_else(|| !self.skip(close), |count| done < count) {
            if done > 0 {
                self.json.push(',');
            }
            if open == b'{' {
                self.string()?;
                self.json.push(':');
            }
            let marker = common.map_or_else(|| self.byte(), Ok)?;
            self.value(marker, depth)?;
            done += 1;
        }
        self.json.push(close.into());
        Ok(())
    }
}
