//! A back end of our own, written with nothing but the public interface, gives the recorded bytes.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use hist_kernels::{MaxAbs, simd_level};
use tallyboost::exact::Sum;
use tallyboost::gbm::backend::{
    Answer, Backend, Change, DataQuestion, DataSummary, NextTree, OutputRows, Question, Round, Run,
    RunSetup, Step, TreeUpdater,
};
use tallyboost::gbm::{Batch, Dataset, Examples, Model, TrainError, Trainer, Tree};
use tallyboost::ghist::{BinIndex, Cuts};
use tallyboost::{Job, Table};
use tree::{MemoryRows, Workspace};

use crate::{DEEP_CASES, deep_recipe, hash_line, saved, wide_rows};

/// Rows without weights or offsets, all in one piece.
#[derive(Clone)]
struct Toy {
    index: Arc<BinIndex>,
    labels: Vec<f64>,
    summary: DataSummary,
}

struct ToyRun {
    rows: Toy,
    setup: RunSetup,
    margins: Vec<Vec<f64>>,
    updater: Option<TreeUpdater>,
}

struct ToyOutput<'a> {
    index: &'a BinIndex,
    margins: &'a mut [f64],
    grads: &'a [f64],
    hessians: &'a [f64],
    workspace: Workspace,
}

fn refuse<T>(request: impl std::fmt::Debug) -> Result<T, TrainError> {
    Err(TrainError::Unsupported(format!("{request:?}")))
}

impl Backend for Toy {
    fn ask(&self, question: DataQuestion) -> Result<Answer, TrainError> {
        let DataQuestion::Summary(None) = question else { return refuse(question) };
        Ok(Answer::Summary(self.summary.clone()))
    }

    fn start(&self, setup: RunSetup) -> Result<Box<dyn Run>, TrainError> {
        Ok(Box::new(ToyRun { rows: self.clone(), setup, margins: Vec::new(), updater: None }))
    }
}

impl Run for ToyRun {
    fn change(&mut self, change: Change) -> Result<(), TrainError> {
        let Change::StartFrom(intercepts) = change else { return refuse(change) };
        self.margins = intercepts.iter().map(|&it| vec![it; self.rows.labels.len()]).collect();
        Ok(())
    }

    fn ask(&self, question: Question, _: Option<&Model>) -> Result<Answer, TrainError> {
        let Question::RatioSums = question else { return refuse(question) };
        let RunSetup { loss, outputs, .. } = &self.setup;
        let (mut sums, mut terms) = (vec![Sum::default(); 2 * outputs], vec![[0.0; 2]; *outputs]);
        for &label in &self.rows.labels {
            loss.ratio_terms(&[label], &vec![0.0; *outputs], &mut terms);
            sums.iter_mut().zip(terms.as_flattened()).for_each(|(sum, &term)| sum.add(term));
        }
        Ok(Answer::Sums(sums))
    }

    fn boost(&mut self, round: &Round<'_>) -> Result<Vec<Tree>, TrainError> {
        let (mut grads, mut hessians) = (self.margins.clone(), self.margins.clone());
        self.setup.loss.gradients(&mut Batch::new(
            &self.rows.labels,
            None,
            self.margins.iter().map(Vec::as_slice).collect(),
            grads.iter_mut().map(Vec::as_mut_slice).collect(),
            hessians.iter_mut().map(Vec::as_mut_slice).collect(),
        ));
        let updater = self.updater.get_or_insert(round.updater(1 << 20)?);
        let (index, mut trees) = (&*self.rows.index, Vec::new());
        for (output, margins) in self.margins.iter_mut().enumerate() {
            let (grads, hessians) = (&grads[output], &hessians[output]);
            let mut rows =
                ToyOutput { index, margins, grads, hessians, workspace: Workspace::default() };
            trees.extend(updater.update(round, output, &mut rows)?);
        }
        Ok(trees)
    }
}

impl OutputRows for ToyOutput<'_> {
    fn apply(&mut self, step: Step) -> Result<Answer, TrainError> {
        match step {
            Step::Gradients => {
                Ok(Answer::MaxAbs(vec![MaxAbs::of(simd_level(), self.grads, self.hessians)]))
            }
            Step::AddTree(values) => {
                let rows = self.margins.iter_mut().zip(self.workspace.row_nodes());
                rows.for_each(|(margin, &node)| *margin += values[node as usize]);
                Ok(Answer::Nothing)
            }
            other => refuse(other),
        }
    }

    fn grow(&mut self, tree: NextTree<'_>) -> Result<tree::Tree, TrainError> {
        tree.grow_on(&mut MemoryRows::new(
            self.index,
            self.grads,
            self.hessians,
            &mut self.workspace,
        ))
    }
}

fn train_on_toy(table: &Table, lines: &str) -> Result<Model, TrainError> {
    let job = Job::new(table.clone(), &deep_recipe(lines)).unwrap();
    let (schema, target, params) = (job.schema(), job.target(), job.params());
    let column = table.column(&target.columns[0]).unwrap();
    let labels = match target.kind.categories() {
        Some(classes) => column.codes(classes).unwrap().into_iter().map(f64::from).collect(),
        None => column.numbers().unwrap(),
    };
    let (encoded, _) = table.encode(schema).unwrap();
    let cuts = Cuts::fit(schema, &[encoded.features()], params.max_bin as usize)?;
    let summary = DataSummary::of(&Examples::new(encoded.features(), &labels))?;
    let toy = Toy { index: Arc::new(BinIndex::new(&encoded.features(), &cuts)?), labels, summary };
    let dataset = Dataset::on(Arc::new(toy), schema.clone(), cuts, params.max_bin)?;
    Trainer::new(&dataset.with_target(target.clone()), params)?.run(|_| Continue(()))
}

#[test]
fn a_back_end_of_our_own_gives_the_recorded_bytes_or_its_refusal() {
    let (table, hashes) = (wide_rows(), std::fs::read_to_string(saved("hashes.txt")).unwrap());
    for (name, lines) in &DEEP_CASES[..4] {
        assert!(hashes.contains(&hash_line(name, &train_on_toy(&table, lines).unwrap())), "{name}");
    }
    let refusal = train_on_toy(&table, "target='y'; rounds=1; subsample=0.5").unwrap_err();
    assert!(refusal.to_string().starts_with("this back end does not support Sample"));
}
