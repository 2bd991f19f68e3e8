//! Which rows a fold trains on, and which it scores.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{SplitRows, Splitter};

/// One of a splitter's [folds](Splitter::folds), or one that lists its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fold {
    rows: FoldRows,
    /// Which fold, from 0.
    pub index: u32,
    /// A fold of another splitter, which must give a row the same role.
    also: Option<Box<Fold>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum FoldRows {
    Split(Arc<Splitter>),
    Listed(Arc<[FoldRole]>),
}

/// What a fold does with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FoldRole {
    /// It is trained on.
    Training,
    /// It is scored.
    HeldOut,
    /// Neither, as with rows that are later than those that are scored.
    Unused,
}

impl Fold {
    /// The fold of `splitter` with this number.
    pub fn new(splitter: Arc<Splitter>, index: u32) -> Self {
        Self { rows: FoldRows::Split(splitter), index, also: None }
    }

    /// The fold with a role for each row whose weight is above 0, through all shards. Any more are unused.
    pub fn listed(roles: Vec<FoldRole>, index: u32) -> Self {
        Self { rows: FoldRows::Listed(roles.into()), index, also: None }
    }

    /// The fold that trains on the rows that both train on, and holds out those that both hold out.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let other = match self.also {
            Some(earlier) => earlier.and(other),
            None => other,
        };
        Self { also: Some(Box::new(other)), ..self }
    }

    /// Each row's role. By time, a fold holds out a part and trains on those before it.
    pub fn roles(&self, rows: &SplitRows<'_>) -> Vec<FoldRole> {
        let mut roles: Vec<_> = match &self.rows {
            FoldRows::Split(splitter) => {
                let is_ordered = splitter.by().is_ordered();
                let held_out = self.index + u32::from(is_ordered);
                let role = |part| match part {
                    _ if part == held_out => FoldRole::HeldOut,
                    _ if part > held_out && is_ordered => FoldRole::Unused,
                    _ => FoldRole::Training,
                };
                splitter.parts(rows).into_iter().map(role).collect()
            }
            FoldRows::Listed(all) => {
                let role = |row| all.get(row).copied().unwrap_or(FoldRole::Unused);
                (rows.first_row as usize..).take(rows.rows).map(role).collect()
            }
        };
        let others = self.also.iter().flat_map(|other| other.roles(rows));
        for (role, _) in roles.iter_mut().zip(others).filter(|(role, other)| *role != other) {
            *role = FoldRole::Unused;
        }
        roles
    }

    pub(crate) fn needs_bins(&self) -> bool {
        matches!(&self.rows, FoldRows::Split(splitter) if splitter.by().needs_bins())
            || self.also.as_deref().is_some_and(Self::needs_bins)
    }
}
