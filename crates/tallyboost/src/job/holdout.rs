//! Sets rows aside, to validate or calibrate on.

use std::sync::Arc;

use tables::Table;

use crate::error::ensure;
use crate::input::rows::Rows;
use crate::job::calibrate;
use crate::recipe::Share;
use crate::source::fingerprint;
use crate::source::split::Units;
use crate::{Job, Result};

impl Job {
    /// Takes the rows to calibrate on, and then of the rest those to validate on.
    pub(crate) fn set_aside(&mut self, table: &Table) -> Result<()> {
        let mut all = Arc::clone(self.rows.in_memory("setting rows aside")?);
        if self.plan.recipe.calibrate.is_some() {
            calibrate::power(&self.plan.params, &self.plan.reading.target)?;
        }
        let (mut kept, mut aside) = (None::<Vec<u32>>, [None, None]);
        for (kind, aside) in Share::ALL.into_iter().zip(&mut aside) {
            let (Some(share), flag) = (kind.of(&self.plan.recipe), kind.name()) else { continue };
            let selection = kept.as_ref().map(|kept| all.select(kept));
            let rows = selection.as_ref().unwrap_or(&all);
            let mut split = self.units(rows, rows.groups.as_deref()).holdout(share);
            ensure(
                !split.validation.is_empty(),
                format_args!(
                    "--{flag} {share} sets none of the {} rows aside; raise it",
                    rows.len()
                ),
            )?;
            if let Some(kept) = &kept {
                let all = split.training.iter_mut().chain(&mut split.validation);
                all.for_each(|row| *row = kept[*row as usize]);
            }
            (kept, *aside) = (Some(split.training), Some(split.validation));
        }
        let Some(kept) = kept else { return Ok(()) };
        // A category that only rows set aside have is unknown, as it would be in a validation file.
        if self.plan.start.is_none() {
            let seen = all.select(&kept).seen_categories(&self.plan.reading.schema)?;
            if seen != self.plan.reading.schema {
                self.plan.reading.schema = seen;
                all = Arc::new(Rows::read(table, &self.plan.reading, &mut Vec::new())?);
            }
        }
        let aside = aside.map(|rows| rows.map(|rows| all.select(&rows)));
        let mut prints = Vec::new();
        for (kind, rows) in Share::ALL.into_iter().zip(&aside) {
            let Some(print) = rows.as_ref().map(fingerprint).transpose()? else { continue };
            if self.plan.may_have_seen(kind, print)? {
                ensure(
                    self.plan.drop_inherited(kind),
                    format_args!(
                        "the model to continue did not set the same rows aside, and may have been \
                         trained on those that --{0} takes, which would flatter it; if it has seen \
                         none of these rows, pass --new-rows, and otherwise --{0} 0",
                        kind.name()
                    ),
                )?;
                return self.set_aside(table);
            }
            prints.push(print);
        }
        let [calibration, holdout] = aside;
        self.plan.recipe.rows_aside = prints;
        self.calibration = calibration;
        self.validation.extend(holdout.map(|rows| ("holdout".into(), rows.into())));
        self.rows = all.select(&kept).into();
        Ok(())
    }

    pub(crate) fn units(&self, rows: &Rows, groups: Option<&[u32]>) -> Units {
        let classes = self.plan.reading.target.kind.categories().map(|_| &rows.labels[..]);
        Units::new(rows.len(), groups, classes, self.plan.params.seed)
    }
}
