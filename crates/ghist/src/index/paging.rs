//! Lets the owner of some rows keep their large buffers elsewhere while they are not in use.

use bytemuck::Pod;

/// What the work at hand does with a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// Nothing, so it may be empty.
    #[default]
    Unused,
    /// It reads the values.
    Read,
    /// It replaces all values, and perhaps their number.
    Replace,
    /// It reads and changes them.
    Update,
}

impl Access {
    /// The access of this work followed by other work.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::Unused, next) => next,
            (Self::Read, Self::Replace | Self::Update) => Self::Update,
            (first, _) => first,
        }
    }
}

/// Visits buffers, always in the same order, to take their values away or to bring them back.
/// Work on a buffer that is away panics.
pub trait Pager {
    /// Visits the next buffer.
    fn page<T: Pod + Send>(&mut self, buffer: &mut Vec<T>, access: Access);
}
