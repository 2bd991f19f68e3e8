//! The back end. It wraps one in memory, which answers whatever is asked between rounds, and does the
//! rounds itself.

use std::sync::{Arc, Mutex};

use gbm::backend::{
    Answer, Backend, Change, ClosedForm, DataQuestion, MemoryRun, NextTree, Question, Round, Run,
    RunSetup, Timings, TreeUpdater,
};
use gbm::{Examples, Model, Scope, TrainError, Tree};

use crate::bins::Bins;
use crate::error::Result;
use crate::handle::{Gpu, lock};
use crate::resident::{Resident, Turn};
use crate::rows::{DeviceRows, ROW_BYTES};
use crate::stream::Stream;

/// The data set's own bins, once a run has sent them to the device.
type SharedBins = Arc<Mutex<Option<Arc<Bins>>>>;

pub(crate) struct GpuBackend {
    gpu: Gpu,
    host: Arc<dyn Backend>,
    bins: SharedBins,
}

impl GpuBackend {
    pub fn new(gpu: Gpu, host: Arc<dyn Backend>) -> Self {
        Self { gpu, host, bins: Arc::default() }
    }
}

impl Backend for GpuBackend {
    fn ask(&self, question: DataQuestion) -> Result<Answer, TrainError> {
        self.host.ask(question)
    }

    fn start(&self, setup: RunSetup) -> Result<Box<dyn Run>, TrainError> {
        Ok(Box::new(GpuRun(Mutex::new(RunState {
            gpu: self.gpu.clone(),
            bins: Arc::clone(&self.bins),
            form: setup.loss.closed_form(),
            host: self.host.lend(setup)?,
            device: None,
            resident: None,
            is_host_behind: false,
            updater: None,
        }))))
    }

    fn select(&self, rows: &[u32]) -> Result<Arc<dyn Backend>, TrainError> {
        Ok(Arc::new(Self::new(self.gpu.clone(), self.host.select(rows)?)))
    }
}

/// A question may have to fetch the margins.
struct GpuRun(Mutex<RunState>);

struct RunState {
    gpu: Gpu,
    bins: SharedBins,
    /// Without one, the host keeps the margins and sends each tree's gradients.
    form: Option<ClosedForm>,
    host: MemoryRun,
    /// Both go to the device with the next round, unless they are there.
    device: Option<DeviceRows>,
    resident: Option<Resident>,
    /// Whether the host's margins lack some trees, other than in the held-out rows.
    is_host_behind: bool,
    updater: Option<TreeUpdater>,
}

impl RunState {
    fn fetch_margins(&mut self) -> Result<()> {
        if let (Some(resident), Some(device), true) =
            (&self.resident, &mut self.device, self.is_host_behind)
        {
            resident.download(device, self.host.rows().margins)?;
            self.is_host_behind = false;
        }
        Ok(())
    }

    fn upload_bins(&mut self) -> Result<DeviceRows> {
        let (stream, rows) = (Stream::new(self.gpu.clone()), self.host.rows());
        let row_bytes = ROW_BYTES.max(self.form.map_or(0, |_| 8 * rows.margins.len()));
        let shared = lock(&self.bins).clone().filter(|bins| bins.row_bytes >= row_bytes);
        let bins = match shared {
            Some(bins) => bins,
            None => Arc::new(Bins::upload(&stream, rows.index, row_bytes)?),
        };
        *lock(&self.bins) = Some(Arc::clone(&bins));
        DeviceRows::new(stream, bins)
    }

    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError> {
        let device = self.device.take().map_or_else(|| self.upload_bins(), Ok)?;
        let device = self.device.insert(device);
        let updater = self.updater.take().map_or_else(|| round.updater(0), Ok)?;
        let updater = self.updater.insert(updater);
        let Some(form) = self.form else {
            return self.host.boost_with(round, updater, &mut |tree: NextTree<'_>, gradients| {
                device.upload(gradients)?;
                Ok((tree.grow_on(device)?, device.download_row_nodes()?))
            });
        };

        let upload = || Resident::upload(device, form, &self.host.rows());
        let resident = self.resident.take().map_or_else(upload, Ok)?;
        let (resident, mut trees) = (self.resident.insert(resident), Vec::new());
        self.is_host_behind = true;
        resident.begin_round(device);
        for output in 0..round.turns() {
            let mut turn = Turn::new(resident, device, self.host.rows(), output);
            trees.extend(updater.update(round, output, &mut turn)?);
        }
        Ok(trees)
    }
}

impl Run for GpuRun {
    fn change(&mut self, change: Change) -> Result<(), TrainError> {
        let mut state = lock(&self.0);
        state.fetch_margins()?;
        state.resident = None;
        if let Change::Encode(_) = change {
            (state.bins, state.device, state.updater) = Default::default();
        }
        state.host.change(change)
    }

    fn ask(&self, question: Question, model: Option<&Model>) -> Result<Answer, TrainError> {
        let mut state = lock(&self.0);
        if !matches!(&question, Question::Score(scoring) if scoring.scope == Scope::HeldOut) {
            state.fetch_margins()?;
        }
        state.host.ask(question, model)
    }

    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError> {
        lock(&self.0).boost(round)
    }

    fn resume(&mut self, model: &Model, shards: &[Examples<'_>]) -> Result<(), TrainError> {
        let mut state = lock(&self.0);
        (state.resident, state.is_host_behind) = (None, false);
        state.host.resume(model, shards)
    }

    fn timings(&self) -> Timings {
        lock(&self.0).updater.as_ref().map(TreeUpdater::timings).unwrap_or_default()
    }
}
