//! All rows of a run, wherever they are.

use super::TrainError;
use super::protocol::{Answer, Change, Question};
use super::remote::Remote;
use super::rows::RowState;
use crate::Model;

pub(super) enum Shards {
    Local(Vec<RowState>),
    Remote(Remote),
}

impl Shards {
    pub fn change(&mut self, change: Change) -> Result<(), TrainError> {
        match self {
            Self::Local(all) => all.iter_mut().try_for_each(|shard| shard.change(&change)),
            Self::Remote(remote) => {
                remote.change(change);
                Ok(())
            }
        }
    }

    /// The merged answer, before any tree.
    pub fn ask<T>(&self, question: Question) -> Result<T, TrainError>
    where
        T: TryFrom<Answer, Error = TrainError>,
    {
        self.ask_after(None, question)
    }

    /// The merged answer. A shard that was lost is first brought up to `model`.
    pub fn ask_after<T>(&self, model: Option<&Model>, question: Question) -> Result<T, TrainError>
    where
        T: TryFrom<Answer, Error = TrainError>,
    {
        match self {
            Self::Local(all) => {
                let mut total = Answer::Nothing;
                all.iter().try_for_each(|shard| total.merge(shard.answer(&question)?))?;
                total.try_into()
            }
            Self::Remote(remote) => remote.ask(model, &question)?.try_into(),
        }
    }
}
