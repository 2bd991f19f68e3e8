//! Labels, weights and margins that stay on the device, for the losses whose gradients it has a kernel for.

mod turn;

use gbm::backend::{ClosedForm, RunRows};
use wgpu::Buffer;

use crate::error::Result;
use crate::kernels::{Formula, Kernel, THREADS};
use crate::rows::{DeviceRows, Maxima};
use crate::stream::bind;
pub(crate) use turn::Turn;

pub(crate) struct Resident {
    formula: Formula,
    damping: f64,
    least_hessian: f64,
    labels_per_row: usize,
    has_weights: bool,
    outputs: usize,
    pages: Vec<ResidentPage>,
}

struct ResidentPage {
    labels: Buffer,
    weights: Buffer,
    /// Output by output.
    margins: Buffer,
    /// What the classes of a row share under softmax.
    summaries: Buffer,
}

/// The gradients to compute.
#[derive(Clone, Copy)]
enum Gradients<'a> {
    Of(usize),
    Projected { direction: &'a [f64], hess_factor: f64 },
}

impl Resident {
    pub fn upload(device: &DeviceRows, form: ClosedForm, host: &RunRows<'_>) -> Result<Self> {
        let (formula, damping, least_hessian) = match form {
            ClosedForm::Squared => (Formula::Squared, 1.0, 0.0),
            ClosedForm::Logistic { least_hessian } => (Formula::Logistic, 1.0, least_hessian),
            ClosedForm::Poisson { least_hessian, damping } => {
                (Formula::Poisson, damping, least_hessian)
            }
            ClosedForm::Softmax { least_hessian, damping } => {
                (Formula::Softmax, damping, least_hessian)
            }
        };
        let (stream, outputs, mut pages) = (&device.stream, host.margins.len(), Vec::new());
        let labels_per_row = host.labels.len() / host.index.rows();
        for rows in device.pages.iter().map(|page| &page.rows) {
            let margins = stream.buffer(8 * outputs * rows.len())?;
            for (output, own) in host.margins.iter().enumerate() {
                stream.upload(&margins, 8 * output * rows.len(), &own[rows.clone()])?;
            }
            let labels = &host.labels[labels_per_row * rows.start..labels_per_row * rows.end];
            pages.push(ResidentPage {
                labels: stream.uploaded(labels)?,
                weights: stream.uploaded(host.weights.map_or(&[], |all| &all[rows.clone()]))?,
                margins,
                summaries: stream.buffer(if formula == Formula::Softmax {
                    16 * rows.len()
                } else {
                    0
                })?,
            });
        }
        let has_weights = host.weights.is_some();
        Ok(Self { formula, damping, least_hessian, labels_per_row, has_weights, outputs, pages })
    }

    pub fn download(&self, device: &mut DeviceRows, margins: &mut [Vec<f64>]) -> Result<()> {
        for (own, rows) in self.pages.iter().zip(device.pages.iter().map(|page| &page.rows)) {
            let found: Vec<f64> =
                device.stream.download(&own.margins, self.outputs * rows.len())?;
            let outputs = margins.iter_mut().zip(found.chunks(rows.len()));
            outputs.for_each(|(all, found)| all[rows.clone()].copy_from_slice(found));
        }
        Ok(())
    }

    /// Queues what all outputs share of this round's gradients.
    pub fn begin_round(&self, device: &mut DeviceRows) {
        let pages =
            self.pages.iter().zip(&device.pages).filter(|_| self.formula == Formula::Softmax);
        for (own, rows) in pages.map(|(own, page)| (own, page.rows.len())) {
            let bindings = bind![own.margins, own.summaries];
            device.stream.run(
                Kernel::Softmax,
                rows.div_ceil(THREADS),
                &[&rows, &self.outputs],
                bindings,
            );
        }
    }

    fn derive(&self, device: &mut DeviceRows, gradients: Gradients<'_>) -> Maxima {
        let (first, outputs, direction, hess_factor) = match gradients {
            Gradients::Of(output) => (output, 1, &[][..], 0.0),
            Gradients::Projected { direction, hess_factor } => {
                (0, self.outputs, direction, hess_factor)
            }
        };
        let (stream, projects) = (&mut device.stream, !direction.is_empty());
        let (maxima, direction) =
            (stream.slot(outputs + usize::from(projects)), stream.list(direction));
        let Self { damping, least_hessian, labels_per_row: labels, has_weights, .. } = self;
        for (own, page) in self.pages.iter().zip(&device.pages) {
            let (rows, formula) = (page.rows.len(), self.formula as usize);
            stream.run(
                Kernel::Gradients,
                rows.div_ceil(THREADS),
                &[
                    damping,
                    least_hessian,
                    &hess_factor,
                    &rows,
                    labels,
                    has_weights,
                    &formula,
                    &first,
                    &outputs,
                    &projects,
                ],
                bind![
                    maxima,
                    direction,
                    own.labels,
                    own.weights,
                    own.margins,
                    own.summaries,
                    page.gradients
                ],
            );
        }
        maxima
    }

    /// Queues the addition of each node's value, for some outputs from the `first` on.
    fn add_tree(&self, device: &mut DeviceRows, first: usize, outputs: usize, values: &[f64]) {
        let values = device.stream.list(values);
        for (own, page) in self.pages.iter().zip(&device.pages) {
            device.stream.run(
                Kernel::AddTree,
                page.rows.len().div_ceil(THREADS),
                &[&page.rows.len(), &first, &outputs],
                bind![values, page.row_nodes, own.margins],
            );
        }
    }
}
