//! Flags that settle how a file is read.

use tallyboost::tables::{Columns, DateOrder, Decimal, Format, LibsvmLabels};
use tallyboost::{Model, ReadOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct ReadArgs {
    /// The kind of file: csv, jsonl, parquet, arrow or libsvm [default: from its content and extension]
    #[arg(long)]
    format: Option<Format>,
    /// The character between CSV fields, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = ReadOptions::parse_delimiter)]
    delimiter: Option<u8>,
    /// The line, from 1, that holds the column names
    #[arg(long, value_name = "N")]
    header_line: Option<u64>,
    /// The mark before a number's fraction: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// What 01/02/2024 means: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Another spelling of a missing value (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A spelling such as NA that is a real value (repeatable)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    not_missing: Vec<String>,
    /// The index of the first feature in a libsvm file: 0 or 1
    #[arg(long, value_name = "N")]
    index_base: Option<u32>,
    /// What 1:0.5 is at the start of a libsvm line: a weighted label, or a feature if labels are absent
    #[arg(long, value_name = "weighted|absent")]
    libsvm_labels: Option<LibsvmLabels>,
}

impl ReadArgs {
    pub fn options(&self, columns: Columns) -> ReadOptions {
        let mut options = ReadOptions::default();
        (options.columns, options.format) = (columns, self.format);
        (options.delimiter, options.header_line) = (self.delimiter, self.header_line);
        (options.decimal, options.date_order) = (self.decimal, self.date_order);
        (options.missing, options.not_missing) = (self.missing.clone(), self.not_missing.clone());
        (options.index_base, options.libsvm_labels) = (self.index_base, self.libsvm_labels);
        options
    }

    /// For a command that writes a row per input row, so that one without values keeps its place.
    pub fn to_score(&self, model: &Model, keep: &[String]) -> ReadOptions {
        let mut options = self.options(tallyboost::columns_to_read(model, keep));
        options.keep_empty_rows = true;
        options
    }
}
