//! The only way out to standard output and error, so that no text from a file can drive a terminal.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};

use messages::ToMessage;

use crate::spelling::sentence;

/// Messages on standard error. One that cannot be written is no reason to stop working.
#[derive(Clone, Copy)]
pub struct Console {
    pub quiet: bool,
}

impl Console {
    pub fn note(self, message: impl Display) {
        if !self.quiet {
            say("", message);
        }
    }

    pub fn warn(self, warnings: impl IntoIterator<Item = impl ToMessage>) {
        warnings.into_iter().for_each(|warning| say("warning: ", sentence(warning)));
    }

    pub fn error(self, message: impl ToMessage) {
        say("error: ", sentence(message));
    }
}

/// A failure whose message has been shown.
#[derive(Debug)]
pub struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("failed")
    }
}

impl std::error::Error for Reported {}

fn say(prefix: &str, message: impl Display) {
    _ = writeln!(io::stderr(), "{prefix}{}", plain(&message.to_string()));
}

/// Standard output. A file or pipe gets the bytes as they are; a terminal gets no control character
/// other than line ends and tabs.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        if out.is_terminal() {
            out.write_all(escape(&String::from_utf8_lossy(bytes), &['\n', '\t']).as_bytes())?;
        } else {
            out.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Writes lines of results.
pub fn print(text: &str) -> io::Result<()> {
    Stdout.write_all(escape(text, &['\n']).as_bytes())?;
    Stdout.flush()
}

pub fn print_json(value: &serde_json::Value) -> io::Result<()> {
    print(&format!("{value:#}\n"))
}

/// Text for one line.
pub fn plain(text: &str) -> String {
    escape(text, &[])
}

/// Spells control characters as JSON and TOML strings do, so that those stay valid.
fn escape(text: &str, allowed: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && !allowed.contains(&c) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => escaped.push(c),
        }
    }
    escaped
}
