//! The partitions of a cluster as a source of rows, and as the stores that it becomes.

use std::collections::BTreeMap;
use std::sync::Arc;

use gbm::backend::remote::Remote;
use gbm::{Dataset, Measure, Scope, TrainError, Trainer};
use ghist::{Cuts, Survey};
use tables::Levels;
use tables::Warning::UnknownCategories;

use super::driver::{BinnedShards, Driver};
use super::pass::{BinReport, Binning, HOLDOUT_SET, Pass, RowsBefore, TRAINING_SET};
use super::protocol::{Read, ReplyBody};
use super::worker::rows_changed;
use crate::error::ensure;
use crate::input::rows::EncodedRows;
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::require_rows;
use crate::source::scan::{Scan, ScanOutput, unexpected_reply};
use crate::source::split::{RowFilter, RowSplit};
use crate::source::{JobRows, RowSource, RowStore, Workload};
use crate::{Result, Warning};

/// The partitions of one set.
#[derive(Clone)]
pub(crate) struct ShardSource {
    driver: Arc<Driver>,
    set: usize,
    name: String,
    /// It is known after the first pass.
    rows: Option<u64>,
    /// Where each training partition begins.
    starts: BTreeMap<usize, RowsBefore>,
}

impl ShardSource {
    /// The training partitions.
    pub fn new(driver: Arc<Driver>) -> Self {
        Self { driver, set: TRAINING_SET, name: String::new(), rows: None, starts: BTreeMap::new() }
    }

    /// Has the partitions of a validation set binned as the training rows were.
    pub fn validation_set(
        driver: &Arc<Driver>,
        name: &str,
        set: usize,
        plan: &mut TrainingPlan,
    ) -> Result<Arc<dyn RowStore>> {
        let is_free = set != TRAINING_SET && set != HOLDOUT_SET;
        ensure!(is_free, InvalidOption, "validation sets are numbered from 1");
        let Pass::Bin(binning) = driver.binned()[&TRAINING_SET].0.pass.clone() else {
            return Err(unexpected_reply());
        };
        let mut source = Self { set, name: name.into(), ..Self::new(Arc::clone(driver)) };
        let rows = source.bin(&binning, plan)?;
        Ok(Arc::new(ShardStore { source, binning, filter: None, rows }))
    }

    fn request(&self, pass: Pass) -> Read {
        Read { set: self.set, starts: self.starts.clone(), pass }
    }

    fn read(&self, pass: Pass) -> Result<ReplyBody> {
        let reply = self.driver.read(self.request(pass))?;
        if Some(reply.rows) == self.rows { Ok(reply.body) } else { Err(rows_changed(&self.name)) }
    }

    fn cuts(&self, filter: Option<RowFilter>, plan: &TrainingPlan) -> Result<Cuts> {
        let survey =
            Survey::new(&plan.input.bins.schema(&plan.input.schema), plan.params.max_bin as usize);
        let mut survey = survey.map_err(TrainError::from)?.within(self.driver.working_bytes());
        while let Some(probe) = survey.probe().cloned() {
            let pass = Pass::Counts { input: plan.input.clone(), filter: filter.clone(), probe };
            let ReplyBody::Counts(counts) = self.read(pass)? else {
                return Err(unexpected_reply());
            };
            survey.absorb(counts);
        }
        Ok(plan.input.bins.cuts(survey.finish().expect("no question is open")))
    }

    /// Returns the number of rows.
    fn bin(&mut self, binning: &Arc<Binning>, plan: &mut TrainingPlan) -> Result<usize> {
        let (request, name) = (self.request(Pass::Bin(Arc::clone(binning))), &self.name);
        let reply = self.driver.read(request.clone())?;
        ensure!(reply.rows > 0, Data, "{name}: there are no rows with a weight above 0");
        if *self.rows.get_or_insert(reply.rows) != reply.rows {
            return Err(rows_changed(name));
        }
        let ReplyBody::Binned(mut report) = reply.body else { return Err(unexpected_reply()) };
        check_agreement(&mut report, name)?;
        self.driver.binned().insert(self.set, (request, reply.rows));

        let mut warnings = Warning::in_file(name, report.warnings);
        if self.set == TRAINING_SET && binning.training.is_some() && plan.start.is_none() {
            // The categories that only rows set aside have are unknown on purpose.
            warnings.retain(|it| {
                !matches!(it, Warning::Data { warning: UnknownCategories { .. }, .. })
            });
        }
        plan.warnings.extend(warnings);
        if let Some(column) = plan.input.roles.weight.clone().filter(|_| report.lacks_weights) {
            plan.warnings.push(Warning::Unweighted { file: name.into(), column });
        }
        Ok(reply.rows as usize)
    }
}

/// Refuses tables that one table of all their rows would not equal.
fn check_agreement(report: &mut BinReport, name: &str) -> Result<()> {
    report.queries.sort_unstable();
    ensure!(
        report.queries.is_sorted_by(|a, b| a < b),
        Data,
        "the rows of a query lie in more than one file, batch or partition, or far apart in a file; \
         bring each query's rows together"
    );
    let neighbours = report.conventions.iter().zip(report.conventions.iter().skip(1));
    for ((column, option, value), (next_column, next_option, other)) in neighbours {
        ensure!(
            (column, option) != (next_column, next_option),
            Data,
            "{name}: column {column:?} reads as {} in one part and as {other} in another; pass {}, or \
             write all parts alike",
            option.with(value),
            option
        );
    }
    Ok(())
}

impl RowSource for ShardSource {
    fn infer(&mut self, plan: &TrainingPlan) -> Result<Findings> {
        let reply = self.driver.read(self.request(Pass::Infer(plan.inference())))?;
        let findings = match reply.body {
            ReplyBody::Findings(findings) => *findings,
            ReplyBody::Nothing => return Err(TrainError::NoRows.into()),
            _ => return Err(unexpected_reply()),
        };
        let mut all = 0;
        for (partition, rows) in reply.partition_rows {
            self.starts.insert(partition, RowsBefore { all, training: all });
            all += rows;
        }
        self.rows = Some(all);
        self.name.clone_from(&findings.file);
        Ok(findings)
    }

    fn rows(&self) -> usize {
        self.rows.unwrap_or(0) as usize
    }

    fn levels(&mut self, findings: &Findings, plan: &TrainingPlan) -> Result<Option<Levels>> {
        self.driver.with_budget(|budget| budget.note_findings(findings, plan))?;
        let mut levels = findings.census.as_ref().and_then(|census| census.without_levels());
        if let (Some(census), None) = (&findings.census, &levels) {
            let pass =
                Pass::Levels { census: census.clone(), weight: findings.roles.weight.clone() };
            // There are none if they outgrew the memory limit, which the budget then refuses.
            if let ReplyBody::Levels(counted) = self.read(pass)? {
                levels = Some(counted);
            }
        }
        self.driver.with_budget(|budget| budget.plan_survey(findings))?;
        findings.census.as_ref().map(|_| levels.ok_or_else(unexpected_reply)).transpose()
    }

    fn scan(&mut self, scan: Scan, plan: &TrainingPlan) -> Result<ScanOutput> {
        self.read(Pass::Scan { input: plan.input.clone(), filter: None, scan })?.into_scan()
    }

    fn load(mut self, split: Option<RowSplit>, plan: &mut TrainingPlan) -> Result<JobRows> {
        if let Some(split) = &split {
            for start in self.starts.values_mut() {
                start.training = split.training_rows_before(start.all);
            }
        }
        let training = split.as_ref().map(|split| split.training.clone());
        let cuts = self.cuts(training.clone(), plan)?;
        let mut input = plan.input.clone();
        input.learn_from(&cuts);
        let holdout = split.as_ref().and_then(|split| split.holdout.clone());
        let params = plan.params.clone();
        let binning = Arc::new(Binning { input, cuts, params, training, holdout });
        self.driver.with_budget(|budget| budget.plan_training(&binning.cuts))?;
        let all = self.bin(&binning, plan)?;
        *self.driver.bins() = Some(binning.input.bins.clone());
        let store = |filter: Option<RowFilter>| -> Arc<dyn RowStore> {
            let rows = filter.as_ref().map_or(all, |filter| filter.rows);
            let (source, binning) = (self.clone(), Arc::clone(&binning));
            Arc::new(ShardStore { source, binning, filter, rows })
        };
        match split {
            Some(split) => Ok(split.stores(|filter| store(Some(filter)))),
            None => Ok(JobRows { training: store(None), holdout: None, calibration: None }),
        }
    }
}

/// The rows of some partitions that are binned, or those of them that a filter keeps.
struct ShardStore {
    source: ShardSource,
    binning: Arc<Binning>,
    filter: Option<RowFilter>,
    rows: usize,
}

impl RowStore for ShardStore {
    fn len(&self) -> usize {
        self.rows
    }

    fn resident(&self) -> Option<&EncodedRows> {
        None
    }

    fn scan(&self, mut scan: Scan) -> Result<ScanOutput> {
        if let Scan::Scores { model, .. }
        | Scan::Predictions(model)
        | Scan::ClassMargins(model)
        | Scan::HeldOut(model, _) = &mut scan
            && self.source.driver.limited_bytes().is_some()
        {
            // The limit has no room for a compiled copy of the trees.
            *model = Arc::new(model.uncompiled());
        }
        let (input, filter) = (self.binning.input.clone(), self.filter.clone());
        self.source.read(Pass::Scan { input, filter, scan })?.into_scan()
    }

    fn reserve(&self, workload: Workload, plan: &TrainingPlan) -> Result<()> {
        let (params, target) = (&plan.params, &plan.input.target);
        let gathered = workload.ranked_rows.max(workload.predicted_rows).max(workload.loss_rows);
        require_rows(gathered as u64, params, target, 0)?;
        self.source.driver.local.as_ref().map_or(Ok(()), |local| local.reserve(workload))
    }

    fn bin(&self, plan: &TrainingPlan) -> Result<Dataset> {
        let mut binning = Arc::clone(&self.binning);
        if plan.input.bins != binning.input.bins {
            let other = Arc::make_mut(&mut binning);
            other.cuts = self.source.cuts(other.training.clone(), plan)?;
            other.input.bins.clone_from(&plan.input.bins);
        }
        let (schema, cuts) = (plan.input.schema.clone(), binning.cuts.clone());
        let shards = BinnedShards { driver: Arc::clone(&self.source.driver), binning };
        let backend = Arc::new(Remote::new(Arc::new(shards)));
        Ok(Dataset::on(backend, schema, cuts, plan.params.max_bin)?)
    }

    fn validate<'a>(
        &'a self,
        trainer: &mut Trainer<'a>,
        name: &str,
        by: &[Arc<dyn Measure>],
    ) -> Result<()> {
        let set = if self.filter.is_some() { HOLDOUT_SET } else { self.source.set };
        Ok(trainer.validate_on_scope(name, Scope::Set(set), by)?)
    }
}
