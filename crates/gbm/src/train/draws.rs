//! The keys that keep a run's kinds of random draws apart.

use exact::Draws;

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Rows,
    Columns,
    HoldOut,
    Statistics,
}

impl Purpose {
    pub fn draws(self, seed: u64) -> Draws {
        Draws::new(seed).key(self as u64)
    }
}
