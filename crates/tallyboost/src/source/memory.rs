//! A table in memory, which is encoded once.

use std::sync::Arc;

use gbm::{Dataset, Measure, Trainer};
use ghist::{Cuts, Features, Schema};
use tables::{Census, Levels, Table};

use super::scan::{Scan, ScanOutput};
use super::split::RowSplit;
use super::{JobRows, RowSource, RowStore, Workload};
use crate::input::keys::RowKeys;
use crate::input::rows::{EncodedRows, InputSchema, has_weight, rows_with_weight};
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use crate::runtime::memory::{outputs, require_rows};
use crate::{Result, Warning};

pub(crate) struct TableSource {
    table: Table,
    /// The rows, and how they were read.
    encoded: Option<(Schema, Option<RowKeys>, EncodedRows)>,
    /// Those of the first encoding. A second one only finds unknown the categories that were set aside.
    warnings: Vec<Warning>,
}

impl TableSource {
    pub fn new(table: Table, plan: &mut TrainingPlan) -> Result<Self> {
        plan.warnings.extend(Warning::about(&table, table.warnings().clone()));
        let weight = plan.recipe.columns.weight.as_deref();
        plan.has_weight = has_weight(&table, weight)?.map(Arc::from);
        let table = rows_with_weight(table, weight)?;
        Ok(Self { table, encoded: None, warnings: Vec::new() })
    }

    fn take_rows(&mut self, input: &InputSchema) -> Result<EncodedRows> {
        let rows = match self.encoded.take() {
            Some((schema, keys, rows)) if schema == input.schema && keys == input.keys => {
                return Ok(rows);
            }
            Some((schema, _, rows)) if schema == input.schema => rows,
            Some(_) => EncodedRows::read(&self.table, input, &mut Vec::new())?,
            None => EncodedRows::read(&self.table, input, &mut self.warnings)?,
        };
        rows.keyed(&self.table, input, 0)
    }
}

impl RowSource for TableSource {
    fn infer(&mut self, plan: &TrainingPlan) -> Result<Findings> {
        plan.inference().run(&self.table)
    }

    fn table(&self) -> Option<&Table> {
        Some(&self.table)
    }

    fn rows(&self) -> usize {
        self.table.rows()
    }

    fn levels(&mut self, findings: &Findings, _: &TrainingPlan) -> Result<Option<Levels>> {
        let count = |all: &Census| all.without_levels().map_or_else(|| all.levels(&self.table), Ok);
        Ok(findings.census.as_ref().map(count).transpose()?)
    }

    fn scan(&mut self, scan: Scan, plan: &TrainingPlan) -> Result<ScanOutput> {
        let rows = self.take_rows(&plan.input)?;
        let output = scan.run(&rows, 0);
        self.encoded = Some((plan.input.schema.clone(), plan.input.keys.clone(), rows));
        output
    }

    fn load(mut self, split: Option<RowSplit>, plan: &mut TrainingPlan) -> Result<JobRows> {
        let rows = self.take_rows(&plan.input)?;
        plan.warnings.append(&mut self.warnings);
        let Some(split) = split else {
            return Ok(JobRows { training: Arc::new(rows), holdout: None, calibration: None });
        };
        Ok(split.stores(|filter| Arc::new(filter.apply(&rows, 0))))
    }
}

impl RowStore for EncodedRows {
    fn len(&self) -> usize {
        self.len()
    }

    fn resident(&self) -> Option<&EncodedRows> {
        Some(self)
    }

    fn scan(&self, scan: Scan) -> Result<ScanOutput> {
        scan.run(self, 0)
    }

    fn reserve(&self, workload: Workload, plan: &TrainingPlan) -> Result<()> {
        if workload.runs == 0 {
            return Ok(());
        }
        let (params, target) = (&plan.params, &plan.input.target);
        let margins = (workload.validation_rows * outputs(params, target) * 16) as u64;
        require_rows((self.len() * workload.runs) as u64, params, target, margins)
    }

    fn bin(&self, plan: &TrainingPlan) -> Result<Dataset> {
        let (params, input) = (&plan.params, &plan.input);
        // An arithmetic feature is a column of floats until it is binned.
        let arithmetic = 9 * self.len() * input.bins.arithmetic.len();
        let bins = (self.features()?.stored_values() + arithmetic) as u64;
        require_rows(self.len() as u64, params, &input.target, bins)?;
        let fit = |schema: &Schema, rows: &[Features<'_>]| {
            let found = Cuts::fit(&input.bins.schema(schema), rows, params.max_bin as usize)?;
            Ok(input.bins.cuts(found))
        };
        let schema = input.schema.clone();
        Ok(self.to_bin(input, |rows| Dataset::with_cuts(schema, &[rows], params.max_bin, fit))??)
    }

    fn validate<'a>(
        &'a self,
        trainer: &mut Trainer<'a>,
        name: &str,
        by: &[Arc<dyn Measure>],
    ) -> Result<()> {
        trainer.validate_on(name, self.examples()?, by).map_err(|error| self.locate_error(error))
    }
}
