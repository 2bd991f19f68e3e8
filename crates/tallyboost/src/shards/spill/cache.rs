//! Shards that live on disk, but for the busiest of their buffers.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Mutex;

use gbm::backend::remote::{Reply, Request, Shard};
use ghist::Features;

use super::budget::Budget;
use super::disk::{Buffers, Direction, Scratch, Slot, State, Transfer};
use crate::runtime::allocator::release_freed;
use crate::{Error, Result};

/// A file serves one thread at a time, so neighbouring shards use different ones.
const FILES: usize = 32;
/// It takes about a round to see which buffers are busy.
const FIRST_REVIEW: u64 = 16;

pub(crate) struct Spill {
    pub budget: Budget,
    folder: PathBuf,
    files: Vec<Scratch>,
    shards: usize,
    /// Since the cache was last empty.
    requests: u64,
    has_shrunk: bool,
}

/// A shard, and where its buffers are.
pub(crate) struct Stored {
    shard: Shard,
    file: usize,
    /// Those of the data, and then those of each run.
    slots: Vec<Vec<Slot>>,
}

impl Spill {
    pub(super) fn new(budget: Budget, folder: PathBuf) -> Result<Self> {
        let file = |_| Ok(Scratch(Mutex::new((tempfile::tempfile_in(&folder)?, 0))));
        match (0..FILES).map(file).collect() {
            Ok(files) => {
                Ok(Self { budget, folder, files, shards: 0, requests: 0, has_shrunk: false })
            }
            Err(cause) => Err(Error::Spill { folder, cause }),
        }
    }

    /// Chooses the buffers that stay in memory from now on: as many as there is room for, the busiest first.
    pub fn review(&mut self, shards: &mut [&mut Stored]) {
        self.requests += 1;
        // What the last review gave up has been freed by now.
        if std::mem::take(&mut self.has_shrunk) {
            release_freed();
        }
        let spare = self.budget.spare_bytes();
        if spare >= 0 && (self.requests < FIRST_REVIEW || !self.requests.is_power_of_two()) {
            return;
        }
        let mut slots: Vec<_> =
            shards.iter_mut().flat_map(|stored| &mut stored.slots).flatten().collect();
        let held = slots.iter().filter(|slot| slot.state != State::OnDisk).map(|slot| slot.bytes);
        // Leaving some room saves another review each time that the model grows.
        let mut room = (held.sum::<usize>() as i64 + spare) / 16 * 15;
        slots.sort_by_key(|slot| Reverse(slot.traffic));
        for slot in slots {
            room -= slot.bytes as i64;
            let stays = room >= 0 && slot.traffic > 0 && slot.bytes > 0;
            self.has_shrunk |= std::mem::replace(&mut slot.is_cached, stays) && !stays;
        }
    }

    /// Moves all buffers to disk.
    pub fn evict<'a>(&mut self, shards: impl Iterator<Item = &'a mut Stored>) -> Result<()> {
        self.requests = 0;
        for stored in shards {
            stored.slots.iter_mut().flatten().for_each(|slot| slot.is_cached = false);
            stored.transfer(Direction::Out, None, (self, &mut Buffers::default()))?;
        }
        release_freed();
        Ok(())
    }
}

impl Stored {
    pub fn new(shard: Shard, spill: Option<&mut Spill>) -> Result<Self> {
        let mut stored = Self { shard, file: 0, slots: Vec::new() };
        if let Some(spill) = spill {
            (stored.file, spill.shards) = (spill.shards % FILES, spill.shards + 1);
            stored.transfer(Direction::Out, None, (spill, &mut Buffers::default()))?;
        }
        Ok(stored)
    }

    /// As [`Shard::answer`], with the buffers that it needs in memory meanwhile.
    pub fn answer(
        &mut self,
        (request, features): (&Request, Option<&Features<'_>>),
        reply: &mut Reply,
        disk: Option<(&Spill, &mut Buffers)>,
    ) -> Result<()> {
        let Some((spill, buffers)) = disk else {
            return Ok(self.shard.answer(request, features, reply)?);
        };
        self.transfer(Direction::In, Some(request), (spill, buffers))?;
        let outcome = self.shard.answer(request, features, reply);
        self.transfer(Direction::Out, Some(request), (spill, buffers))?;
        Ok(outcome?)
    }

    fn transfer(
        &mut self,
        direction: Direction,
        request: Option<&Request>,
        (spill, buffers): (&Spill, &mut Buffers),
    ) -> Result<()> {
        let run = request.map(Request::run);
        self.slots.resize_with(self.slots.len().max(2 + run.unwrap_or(0)), Vec::new);
        for (list, slots) in self.slots.iter_mut().enumerate() {
            let (file, is_run) = (&spill.files[self.file], list > 0);
            let mut transfer =
                Transfer { direction, file, slots, buffers, is_run, position: 0, outcome: Ok(()) };
            match list.checked_sub(1) {
                None => self.shard.page_data(request, &mut transfer),
                Some(own) if run.is_none_or(|run| run == own) => {
                    self.shard.page_run(own, request, &mut transfer)
                }
                Some(_) => {}
            }
            transfer
                .outcome
                .map_err(|cause| Error::Spill { folder: spill.folder.clone(), cause })?;
        }
        Ok(())
    }
}
