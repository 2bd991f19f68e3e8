//! Moves a shard's buffers between memory and a temporary file.

use std::any::Any;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use ghist::{Access, Pager};

/// A file without a name, which the system removes however the process ends, and the bytes given out of it.
pub(super) struct Scratch(pub Mutex<(File, u64)>);

/// One buffer of one shard.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    offset: u64,
    capacity: usize,
    pub bytes: usize,
    pub state: State,
    /// Whether it is to stay in memory between requests.
    pub is_cached: bool,
    /// What it would have cost so far to keep it on disk, in reads.
    pub traffic: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    InMemory,
    OnDisk,
    /// In memory as it is on disk.
    Both,
}

/// A vector per slot, which shards take turns in. That saves the page faults of a new one.
#[derive(Default)]
pub(crate) struct Buffers(Vec<Option<Box<dyn Any + Send>>>);

impl Buffers {
    fn at<T: Pod + Send>(&mut self, position: usize) -> &mut Vec<T> {
        self.0.resize_with(self.0.len().max(position + 1), || None);
        let held = &mut self.0[position];
        held.take_if(|held| !held.is::<Vec<T>>());
        held.get_or_insert_with(|| Box::new(Vec::<T>::new()))
            .downcast_mut()
            .expect("it is that type")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    In,
    Out,
}

/// One visit to all buffers of a shard.
pub(super) struct Transfer<'a> {
    pub direction: Direction,
    pub file: &'a Scratch,
    pub slots: &'a mut Vec<Slot>,
    pub buffers: &'a mut Buffers,
    /// Whether they are those of a run, which take other spare vectors than those of the data.
    pub is_run: bool,
    pub position: usize,
    pub outcome: io::Result<()>,
}

impl Pager for Transfer<'_> {
    fn page<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) {
        self.slots.resize(self.slots.len().max(self.position + 1), Slot::default());
        if self.outcome.is_ok() {
            self.outcome = match self.direction {
                Direction::In => self.bring(buffer, access),
                Direction::Out => self.put_away(buffer, access),
            };
        }
        self.position += 1;
    }
}

impl Transfer<'_> {
    fn bring<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) -> io::Result<()> {
        let slot = &mut self.slots[self.position];
        // Writing costs about twice what reading does.
        slot.traffic += match access {
            Access::Unused => return Ok(()),
            Access::Read => 1,
            Access::Replace => 2,
            Access::Update => 3,
        };
        if slot.state != State::OnDisk {
            return Ok(());
        }
        std::mem::swap(buffer, self.buffers.at(2 * self.position + usize::from(self.is_run)));
        let len = slot.bytes / size_of::<T>();
        buffer.reserve_exact(len.saturating_sub(buffer.len()));
        buffer.resize(len, T::zeroed());
        slot.state = State::Both;
        if access == Access::Replace {
            return Ok(());
        }
        let (file, _) = &mut *self.file.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(slot.offset))?;
        file.read_exact(bytemuck::cast_slice_mut(buffer))
    }

    fn put_away<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access) -> io::Result<()> {
        let slot = &mut self.slots[self.position];
        if slot.state == State::OnDisk && buffer.is_empty() {
            return Ok(());
        }
        let is_saved = slot.state == State::Both && matches!(access, Access::Read | Access::Unused);
        let bytes: &[u8] = bytemuck::cast_slice(buffer);
        (slot.bytes, slot.state) = (bytes.len(), State::InMemory);
        if slot.is_cached || bytes.is_empty() {
            return Ok(());
        }
        if !is_saved {
            let (file, end) = &mut *self.file.0.lock().unwrap_or_else(PoisonError::into_inner);
            if slot.capacity < bytes.len() {
                (slot.offset, slot.capacity) = (*end, bytes.len());
                *end += bytes.len().next_multiple_of(4096) as u64;
            }
            file.seek(SeekFrom::Start(slot.offset))?;
            file.write_all(bytes)?;
        }
        slot.state = State::OnDisk;
        *self.buffers.at(2 * self.position + usize::from(self.is_run)) = std::mem::take(buffer);
        Ok(())
    }
}
