//! Whether the columns and the objective agree that the target is the time until an event.

use gbm::{Objective, Survival, Task};
use messages::Opt;
use tables::{Table, limits};

use super::infer::Findings;
use super::plan::TrainingPlan;
use crate::error::ensure;
use crate::input::survival::{check_columns, events};
use crate::{ColumnSpec, Result};

/// The totals of one time in Cox's risk sets take, with their copies, what so many gathered rows do.
const ROWS_PER_TIME: usize = 3;

/// Whether a column of events says that all of a table's times are censored.
pub(super) fn lacks_events(table: &Table, columns: &ColumnSpec) -> Result<bool> {
    let Some(name) = &columns.event else { return Ok(false) };
    Ok(!events(table.column(name)?)?.contains(&1.0))
}

impl TrainingPlan {
    /// Settles how the labels are read, once the parameters are known.
    pub(super) fn resolve_survival(&mut self, findings: &Findings) -> Result<()> {
        let (objective, targets) = (self.params.objective, findings.target.len());
        let Some(survival) = self.params.loss(0).survival() else {
            let suited = Objective::ALL.iter().filter(|it| it.task() == Task::Survival);
            let suited: Vec<_> = suited.map(|it| it.name()).collect();
            ensure!(
                findings.roles.event.is_none(),
                Conflict,
                "{} needs the objective {}; {objective} would take censored times for those of events",
                Opt::Event,
                suited.join(" or ")
            );
            return Ok(());
        };
        check_columns(targets, findings.roles.event.is_some())?;
        ensure!(
            targets == 1 || survival.takes_intervals(),
            Conflict,
            "{objective} takes one column of times, with {}; for two of bounds, pass {}",
            Opt::Event,
            Opt::Objective.with(Objective::for_survival(true).name())
        );
        ensure!(
            !findings.lacks_events,
            Data,
            "{}: every time is censored, but a survival model needs some rows in which {} is 1",
            findings.file,
            Opt::Event
        );
        self.input.is_survival = true;
        if let Survival::Cox(_) = survival {
            // Events and censored rows have totals of their own. Very many times are not counted in full.
            let times = Some(findings.labels.counted()).filter(|&count| count <= limits::CLASSES);
            self.risk_set_times = times.map_or(usize::MAX, |count| 2 * count);
        }
        Ok(())
    }

    /// The memory of the risk sets of so many rows, in rows whose margins are gathered.
    pub fn risk_set_rows(&self, rows: usize) -> usize {
        ROWS_PER_TIME * self.risk_set_times.min(rows)
    }
}
