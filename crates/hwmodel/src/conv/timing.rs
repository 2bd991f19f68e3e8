//! Measured times: the commands that take them, and the lines that those and oneDNN's tuner print.

use super::benchdnn::{flags, layout_in_report};
use super::config::parse_buffers;
use super::{Blocking, Config, Family, Layouts, Space};
use crate::row::{Row, missing, whole_number};
use crate::{Arch, ConvProblem, Device, Error};

/// How a row of oneDNN's tuner starts, and its other columns.
const TUNER: (&str, &str) =
    ("perf,conv,", "hw,fma,prop,cfg,desc,simd,loop,tg,iter,bufs_hint,nsec,gops_sec");
/// The same for a row that [`Space::benchdnn_command`] prints.
const COMMAND: (&str, &str) =
    ("tallyboost,", "device,layout,fma,prop,type_cfg,problem,loop,tg,iter,bufs_hint,msec,impl");
/// benchdnn's name for the implementation that has these blockings.
const IMPLEMENTATION: &str = "jit:ir";

/// One timed kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The layer and its setting.
    pub space: Space,
    /// The blocking.
    pub config: Config,
    /// The time of one run.
    pub seconds: f64,
}

/// What to take for rows that do not say it.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimedOn {
    /// The GPU. oneDNN's tuner prints its generation, but not its size.
    pub device: Option<Device>,
    /// The layout of the activations. Without one, a log's is that of benchdnn's own report, and
    /// any other is channels-last.
    pub layout: Option<Layouts>,
}

impl Timing {
    /// Reads a row, given as a function from a column's name to its cell. The row is the tuner's,
    /// or has `problem`, `prop`, `type_cfg`, `fma`, `loop`, `tg` and `iter`, and perhaps `device`,
    /// `layout` and `cfg`.
    pub fn from_row<'a>(
        cell: impl Fn(&str) -> Option<&'a str>,
        seconds: f64,
        on: TimedOn,
    ) -> Result<Self, Error> {
        if !(seconds.is_finite() && seconds > 0.0) {
            return Err(Error::Invalid(format!("a time must be above 0, not {seconds:?}")));
        }
        // The tuner's `cfg` holds the types, and its `desc` the layer.
        let (is_tuners, row) = (cell("type_cfg").is_none(), Row(cell));
        let (types, problem, mut buffers) = if is_tuners {
            let problem = row.optional("desc", ConvProblem::parse_per_group)?;
            (row.get("cfg")?, problem.ok_or_else(|| missing("desc"))?, None)
        } else {
            let buffers = row.optional("cfg", str::parse::<Config>)?.and_then(|it| it.buffers);
            (row.get("type_cfg")?, row.get("problem")?, buffers)
        };
        buffers = row.optional("bufs_hint", parse_buffers)?.unwrap_or(buffers);
        let device = row.optional("device", str::parse)?.or(on.device).ok_or(Error::NoDevice)?;
        row.optional("hw", |hardware| check_generation(hardware, device, is_tuners))?;
        row.optional("eus", |eus| check_size(eus, device))?;
        let layout = row.optional("layout", str::parse)?.or(on.layout);
        let space = Space::new(device, &problem, row.get("prop")?, types)?
            .with_fma(row.get("fma")?)
            .with_layout(layout.unwrap_or_default());
        let (loops, thread_group, iteration) = (row.get("loop")?, row.get("tg")?, row.get("iter")?);
        let blocking = Blocking { loops, thread_group, iteration };
        space.analyze(&blocking)?;
        Ok(Self { space, config: Config { blocking, simd: None, buffers }, seconds })
    }
}

/// The tuner names the generation, and other rows the family that stands for it.
fn check_generation(hardware: &str, device: Device, is_exact: bool) -> Result<(), Error> {
    let arch: Arch = hardware.split(':').next().unwrap_or_default().parse()?;
    if arch == device.arch() || !is_exact && arch == Family::from(device.arch()).arch() {
        return Ok(());
    }
    Err(Error::about(hardware, format_args!("the device {device} is of {}", device.arch())))
}

fn check_size(eus: &str, device: Device) -> Result<(), Error> {
    if [0, device.eus()].contains(&whole_number(eus)?) {
        return Ok(());
    }
    Err(Error::about(eus, format_args!("the device {device} has {} EUs", device.eus())))
}

/// The times in all that benchdnn printed, under oneDNN's tuner or [`Space::benchdnn_command`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Log {
    /// In the order of their lines.
    pub timings: Vec<Timing>,
    /// The number of runs that failed, or that another implementation took.
    pub failures: usize,
}

impl Log {
    /// Whether this text, or its start, is such output. The tuner's rows under another header have
    /// been edited, and are a table like any other.
    pub fn recognises(text: &str) -> bool {
        let is_edited = |line: &str| {
            let names = line.trim().trim_start_matches('\u{feff}').strip_prefix(TUNER.0);
            names.is_some_and(|names| names.contains("nsec") && names != TUNER.1)
        };
        let is_row = |line| cells(line).is_some_and(|(names, cells)| width(names) == width(cells));
        let is_printed = |line| is_row(line) || line.starts_with("Output template:");
        text.lines().any(is_printed) && !text.lines().any(is_edited)
    }

    /// Reads the rows, and passes over every other line.
    pub fn parse(text: &str, on: TimedOn) -> Result<Self, Error> {
        let (mut log, mut reported) = (Self::default(), None);
        // benchdnn reports a problem after the tuner's rows for it, so this reads upwards.
        let lines = Vec::from_iter(text.lines());
        let has_reports = lines.iter().any(|line| line.starts_with("perf,gpu"));
        for (index, line) in lines.into_iter().enumerate().rev() {
            let located = |error| match error {
                Error::NoDevice => error,
                _ => error.on_line(index + 1),
            };
            if let Some((names, cells)) = cells(line) {
                if has_reports && reported.is_none() && on.layout.is_none() && names == TUNER.1 {
                    let problem = "the log ends before benchdnn's report of this layer, which has \
                                   its layout; remove the layer's rows, or name the layout";
                    return Err(located(Error::about(cells, problem)));
                }
                let layout = reported.filter(|_| on.layout.is_none()).map(layout_in_report);
                let layout = on.layout.or(layout.transpose().map_err(located)?);
                let on = TimedOn { layout, ..on };
                match read_row(names, cells, on).map_err(located)? {
                    Some(timing) => log.timings.push(timing),
                    None => log.failures += 1,
                }
            } else if line.starts_with("perf,gpu") {
                reported = line.split_once("--conv ").map(|(_, flags)| flags);
            }
        }
        log.timings.reverse();
        Ok(log)
    }
}

/// If the line is a row, its columns' names and its cells. The tuner's repeat of its best row so
/// far, after `onednn_tune_best,conv,`, is none.
fn cells(line: &str) -> Option<(&'static str, &str)> {
    [TUNER, COMMAND].into_iter().find_map(|(start, names)| {
        let (before, cells) = line.trim().trim_start_matches('\u{feff}').split_once(start)?;
        // A time stamp may come first, but then only a whole row tells it from other text.
        let is_stamped = before.ends_with(char::is_whitespace) && width(cells) == width(names);
        let is_row = (before.is_empty() || is_stamped) && cells != names && !cells.contains('%');
        is_row.then_some((names, cells))
    })
}

fn width(row: &str) -> usize {
    row.split(',').count()
}

/// `None` for a run that gave no time of ours.
fn read_row(names: &str, cells: &str, on: TimedOn) -> Result<Option<Timing>, Error> {
    let found = width(cells);
    if found != width(names) {
        return Err(Error::about(cells, format_args!("{found} cells for the columns {names}")));
    }
    let cell = |name: &str| Some(names.split(',').zip(cells.split(',')).find(|c| c.0 == name)?.1);
    if cell("impl").is_some_and(|name| name.trim() != IMPLEMENTATION) {
        return Ok(None);
    }
    let (column, unit) = if cell("nsec").is_some() { ("nsec", 1e-9) } else { ("msec", 1e-3) };
    let number = |text: &str| text.parse().map_err(|_| Error::about(text, "expected a number"));
    match Row(cell).optional::<f64>(column, number)? {
        // The tuner starts each time at the largest that it can hold.
        Some(time) if time != 0.0 && time != u64::MAX as f64 => {
            Timing::from_row(cell, time * unit, on).map(Some)
        }
        _ => Ok(None),
    }
}

impl Space {
    /// A line of shell that times one blocking with benchdnn, and prints a row for [`Log`].
    ///
    /// A development build of oneDNN takes a blocking from its environment, which a file for
    /// `--batch` cannot set. The variable `BENCHDNN` can name the program.
    pub fn benchdnn_command(&self, config: Config) -> String {
        let Self { device, layouts, fma, types, .. } = self;
        let (pass, problem) = (self.shape.propagation(), self.problem());
        let Blocking { loops, thread_group, iteration } = config.blocking;
        let forced = if *fma == self.usual_fma() { String::new() } else { format!(" fma={fma}") };
        let buffers = if config.buffers == Some(0) { 0 } else { -1 };
        let template = format!(
            "{}{device},{layouts},{fma},{pass},{types},{problem},{loops},{thread_group},{iteration},\
             {buffers},%-time%,%impl%",
            COMMAND.0
        );
        format!(
            "cfg='{config}{forced}' \"${{BENCHDNN:-benchdnn}}\" --conv --engine=gpu --mode=P {} \
             --perf-template={template} {problem}",
            flags(self)
        )
    }
}
