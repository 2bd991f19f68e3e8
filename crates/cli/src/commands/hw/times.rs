//! The measured times that `hw train` and `hw lookup` read.

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use costmodel::Measurement;
use hwmodel::Device;
use hwmodel::conv::{Kernel, Layouts, Log, TimedOn, Timing};

use super::sheet::Sheet;
use super::text;
use crate::args::ReadArgs;
use crate::terminal::Console;

#[derive(clap::Args)]
pub struct TimesArgs {
    /// The times: what oneDNN's tuner or a script of `hw rank --benchdnn` printed, or the rows of
    /// `hw rank --csv` with `sec` and optionally `weight`
    pub data: PathBuf,
    /// The GPU, as in `hw rank`, for times that do not name it, such as the tuner's
    #[arg(long, value_name = "NAME")]
    device: Option<Device>,
    /// Their layout: nhwc, blocked or nchw [default: as benchdnn reports it, or else nhwc]
    #[arg(long, value_name = "NAME")]
    layout: Option<Layouts>,
    #[command(flatten)]
    reading: ReadArgs,
}

/// A table, with NaN for a row without a time.
struct TimedSheet {
    sheet: Sheet,
    seconds: Vec<f64>,
    /// Whether its columns are those of oneDNN's tuner.
    is_tuners: bool,
}

impl TimesArgs {
    /// Each time with its layer, device and layout.
    pub fn timings(&self, console: Console) -> Result<Vec<Timing>> {
        match self.log(console)? {
            Some(timings) => Ok(timings),
            None => {
                let table = self.sheet(console)?;
                table.map(|row| self.timing(&table, row))
            }
        }
    }

    /// Each time with its features, for which a table need not name its layer or its device.
    pub fn measurements(&self, console: Console) -> Result<Vec<Measurement>> {
        if let Some(timings) = self.log(console)? {
            return timings.iter().map(|timing| Ok(Measurement::of(timing, 1.0)?)).collect();
        }
        let table = self.sheet(console)?;
        let weights = table.sheet.numbers("weight")?;
        table.map(|row| {
            let weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            if table.is_tuners {
                return Ok(Measurement::of(&self.timing(&table, row)?, weight)?);
            }
            let analysis = Kernel::from_row(|name| table.sheet.cell(row, name))?.analyze()?;
            Ok(Measurement::new(analysis, table.seconds[row], weight)?)
        })
    }

    fn timed_on(&self) -> TimedOn {
        TimedOn { device: self.device, layout: self.layout }
    }

    fn timing(&self, table: &TimedSheet, row: usize) -> Result<Timing> {
        let cell = |name: &str| table.sheet.cell(row, name);
        Timing::from_row(cell, table.seconds[row], self.timed_on()).map_err(with_remedy)
    }

    fn log(&self, console: Console) -> Result<Option<Vec<Timing>>> {
        let Some(text) = text_of_log(&self.data)? else { return Ok(None) };
        let name = self.data.display();
        let log = Log::parse(&text, self.timed_on()).map_err(with_remedy);
        let Log { timings, failures, .. } = log.context(name.to_string())?;
        let all = timings.len() + failures;
        ensure!(
            failures < all,
            "{name} has no times of blockings; is oneDNN built with DNNL_DEV_MODE, and did it run?"
        );
        let left_out =
            format!("left out {failures} of {all} runs: they failed, or were not jit:ir");
        console.warn((failures > 0).then_some(left_out));
        Ok(Some(timings))
    }

    fn sheet(&self, console: Console) -> Result<TimedSheet> {
        let (sheet, name) = (Sheet::read(&self.data, &self.reading, console)?, self.data.display());
        let (seconds, is_tuners) = match (sheet.numbers("sec")?, sheet.numbers("nsec")?) {
            (Some(seconds), _) => (seconds, false),
            (None, Some(nanoseconds)) => (nanoseconds.iter().map(|n| n * 1e-9).collect(), true),
            (None, None) => return Err(anyhow!("{name} has no column `sec`")),
        };
        let (untimed, all) = (seconds.iter().filter(|time| time.is_nan()).count(), seconds.len());
        let column = if is_tuners { "nsec" } else { "sec" };
        ensure!(untimed < all, "{name} has no times: fill in the column `{column}`");
        let left_out = format!("left out {untimed} of {all} rows: no `{column}`");
        console.warn((untimed > 0).then_some(left_out));
        Ok(TimedSheet { sheet, seconds, is_tuners })
    }
}

impl TimedSheet {
    /// The result for every row that has a time.
    fn map<T>(&self, each: impl Fn(usize) -> Result<T>) -> Result<Vec<T>> {
        let timed = |row: usize| (!self.seconds[row].is_nan()).then(|| each(row)).transpose();
        Ok(self.sheet.map(timed)?.into_iter().flatten().collect())
    }
}

/// The whole text, if it is a log. Otherwise it can still be read as a table, so standard input is
/// judged by its start, without taking any.
fn text_of_log(path: &Path) -> Result<Option<String>> {
    if text::is_standard(path) {
        let is_log = Log::recognises(&text::decode(io::stdin().lock().fill_buf()?));
        return is_log.then(|| text::read(path)).transpose();
    }
    let text = path.is_file().then(|| text::read(path)).transpose()?;
    Ok(text.filter(|text| Log::recognises(text)))
}

fn with_remedy(error: hwmodel::Error) -> anyhow::Error {
    match error {
        hwmodel::Error::NoDevice => anyhow!("{error}; name it, as in --device arc-a770"),
        _ => error.into(),
    }
}
