//! The layouts that a user can ask for a convolution's activations.

use std::fmt;
use std::str::FromStr;

use crate::Error;

named_enum! {
    /// The layout of the source or the destination. benchdnn's tags parse too.
    Layout, "layout" {
        /// The channels of a pixel are adjacent.
        ChannelsLast = "nhwc" | "channels-last" | "channels_last" | "nwc" | "ndhwc"
            | "axb" | "acb" | "acdb" | "acdeb",
        /// oneDNN chooses, which mostly gives blocks of channels, and of a large batch.
        Blocked = "blocked" | "any",
        /// The pixels of a channel are adjacent.
        Plain = "nchw" | "plain" | "ncw" | "ncdhw" | "abx" | "abc" | "abcd" | "abcde",
    }
}

/// Those of both: one name, or two as in `nchw:nhwc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layouts {
    /// The source's.
    pub source: Layout,
    /// The destination's.
    pub destination: Layout,
}

impl From<Layout> for Layouts {
    fn from(layout: Layout) -> Self {
        Self { source: layout, destination: layout }
    }
}

impl Default for Layouts {
    /// Channels-last.
    fn default() -> Self {
        Layout::ChannelsLast.into()
    }
}

impl FromStr for Layouts {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (source, destination) = text.split_once(':').unwrap_or((text, text));
        Ok(Self { source: source.parse()?, destination: destination.parse()? })
    }
}

impl fmt::Display for Layouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, destination } = self;
        if source == destination {
            write!(f, "{source}")
        } else {
            write!(f, "{source}:{destination}")
        }
    }
}

serialize_as_text!(Layouts);
