//! `tallyboost explain`

use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, ensure};
use tallyboost::{Explainer, ExplainerOptions, Reader, Table};

use crate::args::ReadArgs;
use crate::terminal::Console;
use crate::{models, paths};

#[derive(clap::Args)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// The rows to explain: a file, a folder, or - for standard input
    data: PathBuf,
    /// Where to write the values: .csv, .tsv, .jsonl, .parquet, .feather, .csv.gz or .csv.zst [default: CSV on standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a report on a sample of the rows. The values are then written only if -o is given
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// An input column to copy in front of the values (repeatable)
    #[arg(long, value_name = "COL")]
    keep: Vec<String>,
    /// Write a value for each pair of features
    #[arg(long)]
    interactions: bool,
    /// Compare with these rows, for interventional values; about 100 are usual
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    /// Use only the first N rounds
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Leave the model's offset or exposure out of the bias
    #[arg(long)]
    no_offset: bool,
    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub fn run(self, console: Console) -> Result<()> {
        self.check()?;
        let model = models::load(&self.model, console)?.model;
        let options = self.reading.to_score(&model, &[]);
        let mut explaining = ExplainerOptions::default();
        (explaining.interactions, explaining.rounds) = (self.interactions, self.rounds);
        (explaining.no_offset, explaining.keep) = (self.no_offset, self.keep.clone());
        explaining.background =
            self.background.as_ref().map(|path| Table::read(path, &options)).transpose()?;
        let explainer = Explainer::new(&model, explaining)?;
        console.warn(explainer.warnings());

        let reader = Reader::open(&self.data, &self.reading.to_score(&model, &self.keep))?;
        let format = Some(reader.format());
        let writer = || paths::writer(self.output.as_deref(), format, self.inputs());
        let Some(html) = &self.html else {
            console.warn(explainer.stream(reader, writer()?)?);
            return Ok(());
        };
        let (report, warnings) =
            explainer.report(reader, self.output.is_some().then(writer).transpose()?)?;
        console.warn(warnings);
        report.save(&paths::page_title(&self.model, &self.data), html)?;
        console.note(format_args!("saved {}", html.display()));
        Ok(())
    }

    fn inputs(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        [&self.model, &self.data].into_iter().chain(&self.background)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.inputs().filter(|path| path.as_os_str() == "-").count() < 2,
            "standard input can be read only once"
        );
        let Some(html) = &self.html else { return Ok(()) };
        paths::check_page(html, self.inputs())?;
        match &self.output {
            Some(output) => ensure!(
                place(output)? != place(html)?,
                "-o and --html both name {}; give each its own file",
                html.display()
            ),
            None => ensure!(
                !self.interactions && self.keep.is_empty(),
                "the report does not use --interactions or --keep; add -o to write the values too"
            ),
        }
        Ok(())
    }
}

/// Where a file is or will be, with links followed.
fn place(path: &Path) -> Result<PathBuf> {
    let path = absolute(path)?;
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    Ok(path.canonicalize().ok().or_else(in_folder).unwrap_or(path))
}
