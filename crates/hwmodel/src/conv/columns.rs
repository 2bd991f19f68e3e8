//! Kernels and their figures as rows of a table.

use super::{Analysis, Blocking, FEATURE_NAMES, Family, Hardware, Kernel, Shape};
use crate::row::{Row, missing};
use crate::{Arch, Error, Propagation};

impl Kernel {
    /// The columns of [`Self::cells`].
    pub const COLUMNS: [&str; 10] =
        ["hw", "fma", "eus", "prop", "type_cfg", "desc", "loop", "tg", "iter", "transpose"];

    /// Reads a row, given as a function from a column's name to its cell.
    ///
    /// It has the [`Self::COLUMNS`]. `arch` can stand in for `hw`, and `problem` (a layer's
    /// descriptor) for `desc`; where both are given they must agree. `transpose` and `layout_desc`
    /// are optional.
    pub fn from_row<'a>(cell: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Error> {
        let row = Row(cell);
        let propagation: Propagation = row.get("prop")?;
        let shape_in = |column| row.optional(column, |text| Shape::parse(text, propagation));
        let of_problem = row.optional("problem", |text| Shape::new(&text.parse()?, propagation))?;
        let of_arch = row.optional("arch", |text| text.parse::<Arch>().map(Family::from))?;
        let family = agreed(("hw", row.optional("hw", str::parse)?), ("arch", of_arch))?;
        Ok(Self {
            hardware: Hardware::new(family, row.get("fma")?, row.number("eus")?)
                .map_err(|error| error.in_column("eus"))?,
            types: row.get("type_cfg")?,
            shape: agreed(("desc", shape_in("desc")?), ("problem", of_problem))?,
            layout_shape: shape_in("layout_desc")?,
            blocking: Blocking {
                loops: row.get("loop")?,
                thread_group: row.get("tg")?,
                iteration: row.get("iter")?,
            },
            transpose: row.optional("transpose", flag)?.unwrap_or(false),
        })
    }

    /// A row that [`Self::from_row`] reads back, less the layout's shape.
    pub fn cells(&self) -> [String; 10] {
        [
            self.hardware.family.to_string(),
            self.hardware.fma.to_string(),
            self.hardware.eus.to_string(),
            self.shape.propagation().to_string(),
            self.types.to_string(),
            self.shape.to_string(),
            self.blocking.loops.to_string(),
            self.blocking.thread_group.to_string(),
            self.blocking.iteration.to_string(),
            u8::from(self.transpose).to_string(),
        ]
    }
}

/// The value of a column that can also be derived from another.
fn agreed<T: PartialEq + std::fmt::Display>(
    (column, given): (&'static str, Option<T>),
    (other, derived): (&str, Option<T>),
) -> Result<T, Error> {
    match (given, derived) {
        (Some(given), Some(derived)) if given != derived => {
            let reason = format!("column `{other}` gives `{derived}` instead");
            Err(Error::about(&given.to_string(), reason).in_column(column))
        }
        (given, derived) => given.or(derived).ok_or_else(|| missing(column)),
    }
}

fn flag(text: &str) -> Result<bool, Error> {
    match text.to_ascii_lowercase().as_str() {
        "0" | "false" => Ok(false),
        "1" | "true" => Ok(true),
        _ => Err(Error::about(text, "expected 0 or 1")),
    }
}

impl Analysis {
    /// The columns of [`Self::cells`]: `model`, the padded `b m n k`, the loops `bl`…, the thread
    /// group `bt`…, the iteration `bi`…, the features `x_hw`…, `max_gops_per_sec` and `pad_eff`.
    pub fn columns() -> Vec<String> {
        let levels =
            ["", "l", "t", "i"].map(|level| ["b", "m", "n", "k"].map(|x| x.to_owned() + level));
        let mut columns = vec!["model".to_owned()];
        columns.extend(levels.into_iter().flatten());
        columns.extend(FEATURE_NAMES.map(|name| format!("x_{name}")));
        columns.extend(["max_gops_per_sec", "pad_eff"].map(String::from));
        columns
    }

    /// The computed cells. Floats parse back to the same `f32`.
    pub fn cells(&self) -> Vec<String> {
        let levels = [self.padded, self.loops, self.thread_group, self.iteration];
        let mut cells = vec![self.model.to_string()];
        cells.extend(levels.iter().flat_map(|level| level.into_array()).map(|n| n.to_string()));
        cells.extend(self.features.map(|value| value.to_string()));
        cells.extend([self.max_gops_per_sec, self.padding_efficiency].map(|x| x.to_string()));
        cells
    }
}
