//! Grows the members, and averages them with the main trees.

use gbm::{Fold, Member, Members, Model, Params, TrainError, Tree};
use messages::message;

use super::Job;
use super::side_runs::{SideRun, with_own};
use crate::{Activity, Error, Interrupt, Result};

/// A member whose parameters are valid.
pub(super) struct PlannedMember {
    named: Member,
    params: Params,
}

impl PlannedMember {
    /// The member beside main trees that have `kept` so many of their `planned` rounds. Without rounds of
    /// its own it has as many. If they were `cut_short`, so are its own.
    pub fn beside(&self, kept: usize, planned: usize, cut_short: bool) -> Self {
        let (mut named, mut params) = (self.named.clone(), self.params.clone());
        match named.parameters.get_mut("rounds") {
            None => params.rounds = kept,
            Some(text) if cut_short => {
                params.rounds = (params.rounds * kept).div_ceil(planned.max(1));
                *text = params.rounds.to_string();
            }
            Some(_) => {}
        }
        Self { named, params }
    }
}

impl Job {
    /// The parameters' members, unless the model to continue has them already.
    pub(super) fn plan_members(&self) -> Result<Vec<PlannedMember>> {
        let main = &self.plan.params;
        let plan = |named: &Member| {
            let params = with_own(main, "a member", &named.parameters)?;
            self.plan.check_arithmetic(&params)?;
            let ignored = &params.ignored_features.0;
            if let Some(name) = main.ignored_features.0.iter().find(|it| !ignored.contains(it)) {
                return Err(Error::Conflict(message!(
                    "the main trees ignore {name:?}, so a member must too; add it to that one's ignored_features"
                )));
            }
            Ok(PlannedMember { named: named.clone(), params })
        };
        main.members.0.iter().filter(|_| !self.plan.continues_whole_model()).map(plan).collect()
    }

    /// Averages each of the `models` with the members, which are grown without the rows of its fold, beside
    /// so many more bytes of trees. Returns whether the time limit left room for all.
    pub(super) fn add_members(
        &self,
        models: &mut [(Option<&Fold>, &mut Model)],
        planned: &[PlannedMember],
        mut bytes_beside: usize,
        interrupt: &Interrupt,
    ) -> Result<bool> {
        // The mean is a second copy of all its trees.
        let bytes = |model: &Model| 2 * Tree::bytes_of(model.trees());
        bytes_beside += models.iter().map(|it| bytes(it.1)).max().unwrap_or(0);
        let (mut grown, mut added) = (vec![Vec::new(); models.len()], Members::default());
        let has_trees = models.iter().all(|it| it.1.rounds() > 0);
        for (number, PlannedMember { named, params }) in (1..).zip(planned).filter(|_| has_trees) {
            let all = self.bin_for(params)?;
            let activity = |rounds| Activity::Member { number, rounds, planned: params.rounds };
            let grow = |(fold, _): &(Option<&Fold>, _)| {
                let dataset = &fold.map_or(Ok(all.clone()), |fold| all.holding_out(fold))?;
                self.grow_beside(SideRun { dataset, params, bytes_beside }, activity, interrupt)
            };
            let Some(each) = models.iter().map(grow).collect::<Result<Option<Vec<_>>>>()? else {
                break;
            };
            bytes_beside += each.iter().map(bytes).max().unwrap_or(0);
            grown.iter_mut().zip(each).for_each(|(all, model)| all.push((named.weight, model)));
            added.0.push(named.clone());
        }
        for ((_, model), members) in models.iter_mut().zip(grown) {
            if !members.is_empty() {
                **model = model.averaged_with(&members).map_err(TrainError::from)?;
            }
            model.set_parameter("members", added.to_string());
        }
        Ok(added.0.len() == planned.len() || !has_trees)
    }
}
