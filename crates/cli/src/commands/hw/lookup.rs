//! `tallyboost hw lookup`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hwmodel::conv::LookupTable;

use super::text;
use super::times::TimesArgs;
use crate::paths;
use crate::terminal::Console;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the lines [default: standard output]
    #[arg(long, short, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    times: TimesArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        paths::check_distinct(&self.output, [&self.times.data])?;
        let (table, warnings) = LookupTable::of_fastest(&self.times.timings(console)?)?;
        console.warn(&warnings);
        write(&table, &self.output)
    }
}

/// An empty table is an error, and so replaces no file.
pub fn write(table: &LookupTable, path: &std::path::Path) -> Result<()> {
    ensure!(table.entries().len() > 0, "oneDNN would take none of these blockings from a table");
    text::write(&table.to_string(), path)
}
