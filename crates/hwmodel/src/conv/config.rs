//! A blocking with the settings that oneDNN prints beside it.

use std::fmt;
use std::str::FromStr;

use super::{Blocking, Tile};
use crate::Error;
use crate::error::check_length;
use crate::row::whole_number;

/// A blocking in any of oneDNN's spellings: `simd=16 l=kh3kw3 T=ow2 i=ic32oc64ow16 bufs=0` in its
/// lookup table, or `cfg="simd=16 l=… s=x0 p=x0"` in its log.
///
/// It displays as the value of the environment variable `cfg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Config {
    /// How the work is split.
    pub blocking: Blocking,
    /// The width of the vectors, if stated.
    pub simd: Option<u32>,
    /// Buffers for loading ahead, unless they are left to oneDNN. No cost model sees them.
    pub buffers: Option<u32>,
}

impl From<Blocking> for Config {
    fn from(blocking: Blocking) -> Self {
        Self { blocking, simd: None, buffers: None }
    }
}

/// A count of buffers, of which -1 leaves it to oneDNN.
pub(super) fn parse_buffers(text: &str) -> Result<Option<u32>, Error> {
    (text != "-1").then(|| whole_number(text)).transpose()
}

impl FromStr for Config {
    type Err = Error;

    /// The parts may come in any order; `l=` and `T=` default to `x`.
    fn from_str(text: &str) -> Result<Self, Error> {
        check_length(text)?;
        let parts = text.trim().trim_start_matches("cfg=").trim_matches(['"', '\'']);
        let (mut loops, mut thread_group, mut iteration) = (None, None, None);
        let (mut simd, mut buffers) = (None, None);
        for word in parts.split_whitespace() {
            let (key, value) = word.split_once('=').unwrap_or_default();
            let is_repeat = match key.to_ascii_lowercase().as_str() {
                "l" => loops.replace(value.parse()?).is_some(),
                "t" => thread_group.replace(value.parse()?).is_some(),
                "i" => iteration.replace(value.parse()?).is_some(),
                "simd" => simd.replace(whole_number(value)?).is_some(),
                "bufs" => buffers.replace(parse_buffers(value)?).is_some(),
                "s" | "p" if value == "x0" => {
                    buffers.replace(Some(0)).is_some_and(|n| n != Some(0))
                }
                _ => {
                    let known = "`l=`, `T=`, `i=`, `simd=`, and `bufs=` or `s=x0 p=x0`";
                    return Err(Error::about(word, format_args!("a blocking has only {known}")));
                }
            };
            if is_repeat {
                return Err(Error::about(word, "this part of the blocking was already given"));
            }
        }
        let blocking = Blocking {
            loops: loops.unwrap_or(Tile::UNIT),
            thread_group: thread_group.unwrap_or(Tile::UNIT),
            iteration: iteration.ok_or_else(|| Error::about(text, "`i=` is missing"))?,
        };
        Ok(Self { blocking, simd, buffers: buffers.flatten() })
    }
}

impl fmt::Display for Config {
    /// `cfg` can turn the buffers off, but has no key for their count. Its `simd=` means the lanes
    /// of a thread and not the vectors' width, so that is left out too.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.blocking, if self.buffers == Some(0) { " s=x0 p=x0" } else { "" })
    }
}
