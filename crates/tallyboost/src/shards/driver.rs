//! The job's end of the protocol.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use gbm::{Dataset, Metric, Model, TrainError, remote};
use ghist::{Cuts, Survey};
use tables::{Census, Levels};

use super::protocol::{Answer, Order, Reply, Request, unfit};
use super::task::{Binning, Task};
use super::worker::changed;
use super::{Cluster, merges_small};
use crate::apply::evaluate::Summary;
use crate::error::ensure;
use crate::prepare::infer::Sight;
use crate::prepare::plan::Plan;
use crate::recipe::Share;
use crate::shards::spill::{Budget, Local};
use crate::source::{Set, needs_memory};
use crate::{Error, Job, Recipe, Result, Warning};

/// The memory for counts or histograms where no limit says otherwise.
const WORKING_BYTES: usize = 512 << 20;

pub(crate) struct Driver {
    cluster: Arc<dyn Cluster>,
    /// The cluster again, if it is this process.
    pub local: Option<Arc<Local>>,
    /// The training set's name and rows, once they are known.
    training: OnceLock<(String, u64)>,
    binning: OnceLock<Arc<Binning>>,
    /// The rows of each set that is binned.
    binned: Mutex<BTreeMap<usize, u64>>,
}

/// A set whose rows are with the workers.
#[derive(Clone)]
pub(crate) struct Sharded {
    pub driver: Arc<Driver>,
    pub set: usize,
    pub rows: usize,
}

impl Job {
    /// Applies a recipe to the partitions of a cluster's set 0, and has the workers bin them. With
    /// `start`, it goes on from that model, as [`Job::continuing`] does.
    ///
    /// # Errors
    /// As [`Job::new`] and [`Cluster::ask`], and if the recipe asks for a hold-out, calibration, AUC or
    /// average precision, which need all rows in one table.
    pub fn on_cluster(
        cluster: Arc<dyn Cluster>,
        recipe: &Recipe,
        start: Option<Model>,
    ) -> Result<Self> {
        Driver::job(cluster, None, Driver::plan(recipe, start)?)
    }

    /// As [`Job::validate_on`], for the partitions of the cluster's `set`.
    ///
    /// # Errors
    /// As [`Job::validate_on`], and if the job is on no cluster.
    pub fn validate_on_cluster(&mut self, name: &str, set: usize) -> Result<()> {
        let Set::Shards(Sharded { driver, .. }) = &self.rows else {
            return Err(Error::Options("the job is on no cluster".into()));
        };
        ensure(set > 0, "validation sets are numbered from 1")?;
        let shards = driver.bin(name, set, &mut self.plan)?;
        self.add_validation(name.into(), Set::Shards(shards))
    }
}

impl Driver {
    pub fn plan(recipe: &Recipe, start: Option<Model>) -> Result<Plan> {
        let mut plan = Plan::new(recipe, start)?;
        for share in Share::ALL {
            if share.of(&plan.recipe).is_some() && !plan.drop_inherited(share) {
                return Err(needs_memory(format_args!("--{}", share.name())));
            }
        }
        let named = plan.recipe.settings.metrics(&plan.params)?;
        let mut metrics = plan.recipe.metrics.iter().chain(named.iter().map(|(_, metric)| metric));
        if let Some(metric) = metrics.find(|metric| !merges_small(metric)) {
            return Err(needs_memory(format_args!("the metric {metric}")));
        }
        Ok(plan)
    }

    pub fn job(
        cluster: Arc<dyn Cluster>,
        local: Option<Arc<Local>>,
        mut plan: Plan,
    ) -> Result<Job> {
        let (training, binning, binned) = Default::default();
        let driver = Arc::new(Self { cluster, local, training, binning, binned });
        let (sight, rows) = match driver.read(0, Task::Look(plan.look(None).into()))?.answer {
            Answer::Sight(sight, rows) => (*sight, rows),
            Answer::Nothing => return Err(TrainError::NoRows.into()),
            _ => return Err(unfit()),
        };
        let (name, _) = driver.training.get_or_init(|| (sight.file.clone(), rows.values().sum()));
        driver.budget(|budget| budget.see(&sight, &plan))?;
        let levels = sight.census.as_ref().map(|census| driver.levels(&sight, census));
        let levels = levels.transpose()?.flatten();
        driver.budget(|budget| budget.plan_survey(&sight))?;
        plan.settle(sight, None, |_| levels.ok_or_else(unfit))?;

        let (reading, params) = (plan.reading.clone(), plan.params.clone());
        let cuts = driver.cuts(&plan)?;
        let binning = driver.binning.get_or_init(|| Binning { reading, cuts, params, rows }.into());
        driver.budget(|budget| budget.plan_training(binning))?;
        let shards = driver.bin(name, 0, &mut plan)?;
        let (reading, cuts) = (plan.reading.clone(), binning.cuts.clone());
        let dataset = Dataset::remote(reading.schema, cuts, plan.params.max_bin, driver.clone())?;
        let mut job = Job::of(plan, Set::Shards(shards));
        job.bins =
            Some(Arc::new(dataset.with_target(reading.target).with_roles(reading.roles).into()));
        Ok(job)
    }

    /// The counts of all texts, if there are any and they fit.
    fn levels(&self, sight: &Sight, census: &Census) -> Result<Option<Levels>> {
        if census.without_levels().is_some() {
            return Ok(None);
        }
        Ok(match self.read(0, Task::Levels(sight.roles.clone(), census.clone()))?.answer {
            Answer::Levels(levels) => Some(levels),
            _ => None,
        })
    }

    fn budget(&self, plan: impl FnOnce(&mut Budget) -> Result<()>) -> Result<()> {
        self.local.as_ref().map_or(Ok(()), |local| local.plan(plan))
    }

    fn cuts(&self, plan: &Plan) -> Result<Cuts> {
        let survey = Survey::new(&plan.reading.schema, plan.params.max_bin as usize);
        let mut survey = survey.map_err(TrainError::from)?.within(self.working_bytes());
        while let Some(probe) = survey.probe() {
            match self.read(0, Task::Count(plan.reading.clone(), probe.clone()))?.answer {
                Answer::Counts(counts) => survey.absorb(counts),
                _ => return Err(unfit()),
            }
        }
        Ok(survey.finish().expect("no question is open"))
    }

    fn bin(self: &Arc<Self>, name: &str, set: usize, plan: &mut Plan) -> Result<Sharded> {
        let Reply { rows, answer } = self.read(set, self.bin_task())?;
        ensure(rows > 0, format_args!("{name}: there are no rows with a weight above 0"))?;
        self.binned().insert(set, rows);
        if let Answer::Binned(mut remarks) = answer {
            remarks.queries.sort_unstable();
            ensure(
                remarks.queries.is_sorted_by(|a, b| a < b),
                "the rows of a query lie in more than one file, batch or partition, or far apart in a \
                 file; bring each query's rows together",
            )?;
            for (one, other) in remarks.conventions.iter().zip(remarks.conventions.iter().skip(1)) {
                let (column, option, value) = one;
                ensure!(
                    (column, option) != (&other.0, &other.1),
                    Data,
                    "{name}: column {column:?} reads as {} in one part and as {} in another; \
                     pass {}, or write all parts alike",
                    option.with(value),
                    other.2,
                    option
                );
            }
            plan.warnings.extend(Warning::in_file(name, remarks.warnings));
            let column = plan.reading.roles.weight.clone().filter(|_| remarks.lack_weights);
            plan.warnings
                .extend(column.map(|column| Warning::Unweighted { file: name.into(), column }));
        }
        Ok(Sharded { driver: Arc::clone(self), set, rows: rows as usize })
    }

    fn bin_task(&self) -> Task {
        Task::Bin(Arc::clone(self.binning.get().expect("the cuts come first")))
    }

    /// Has a task done, however many workers are lost on the way.
    fn read(&self, set: usize, task: Task) -> Result<Reply> {
        let request = Request(Order::Read { set, task: Box::new(task) });
        let reply = loop {
            match self.cluster.ask(&request) {
                Err(Error::Lost) => {}
                other => break other?,
            }
        };
        match self.training.get() {
            Some((name, rows)) if set == 0 && reply.rows != *rows => Err(changed(name)),
            _ => Ok(reply),
        }
    }

    fn boost(&self, request: &remote::Request) -> Result<remote::Reply> {
        let binned = self.binned().clone();
        let order =
            Order::Boost { sets: binned.keys().copied().collect(), request: request.clone() };
        match self.cluster.ask(&Request(order)) {
            Ok(Reply { rows, .. }) if rows != binned.values().sum::<u64>() => {
                Err(Error::Cluster("a partition is missing from a reply, or is in it twice".into()))
            }
            Ok(Reply { answer: Answer::Boost(reply), .. }) => Ok(reply),
            Ok(_) => Err(unfit()),
            Err(Error::Lost) => {
                binned.keys().try_for_each(|&set| self.read(set, self.bin_task()).map(drop))?;
                Err(Error::Lost)
            }
            Err(other) => Err(other),
        }
    }

    fn working_bytes(&self) -> usize {
        self.local.as_ref().and_then(|local| local.working_bytes()).unwrap_or(WORKING_BYTES)
    }

    fn binned(&self) -> MutexGuard<'_, BTreeMap<usize, u64>> {
        self.binned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl remote::Link for Driver {
    fn ask(&self, request: &remote::Request) -> Result<remote::Reply, TrainError> {
        self.boost(request).map_err(|error| match error {
            Error::Lost => TrainError::Lost,
            Error::Train(error) => error,
            other => TrainError::Link(Box::new(other)),
        })
    }

    fn histogram_bytes(&self) -> usize {
        self.working_bytes()
    }

    fn make_room(&self, model: remote::ModelSize) -> Result<(), TrainError> {
        let made = self.local.as_ref().map_or(Ok(()), |local| local.make_room(model));
        made.map_err(|error| TrainError::Link(Box::new(error)))
    }
}

impl Sharded {
    /// Reads the rows again, and scores them with `model`.
    pub fn summaries(&self, model: &Model, metrics: &[Metric]) -> Result<Vec<Summary>> {
        let reading = self.driver.binning.get().expect("the set is binned").reading.clone();
        let is_limited = self.driver.local.as_ref().is_some_and(|it| it.working_bytes().is_some());
        let model = Arc::new(if is_limited { model.uncompiled() } else { model.clone() });
        let task = Task::Score { reading, model, metrics: metrics.to_vec() };
        match self.driver.read(self.set, task)?.answer {
            Answer::Scores(summaries) => Ok(summaries),
            _ => Err(unfit()),
        }
    }

    /// Reads the rows again, for their [`fingerprint`](crate::source::fingerprint).
    pub fn fingerprint(&self) -> Result<u64> {
        let reading = self.driver.binning.get().expect("the set is binned").reading.clone();
        match self.driver.read(self.set, Task::Fingerprint(reading))?.answer {
            Answer::Fingerprint(print) => Ok(print),
            _ => Err(unfit()),
        }
    }
}
