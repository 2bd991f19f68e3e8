//! What a histogram bin holds. Every field is a whole number of [`Grid`](crate::Grid) units, so sums
//! are exact, and the cell type never changes a result.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The sums that a finished histogram holds per bin: [`Wide`] or [`Counted`].
pub trait Sums:
    Cell<Wide, Self>
    + Debug
    + Default
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + AddAssign
    + SubAssign
    + Serialize
    + DeserializeOwned
{
    /// Whether the rows are counted.
    const COUNTED: bool;
    /// The cell that gathers [`Narrow`] values towards these sums.
    #[doc(hidden)]
    type Packed: Cell<Narrow, Self>;

    /// These sums, dropping the count if there is no room for it.
    fn new(sums: Wide, count: f64) -> Self;
    /// The sums of gradients and Hessians.
    fn wide(self) -> Wide;
    /// The number of rows, or 0 if they are not counted.
    fn count(self) -> f64;
}

/// A row's rounded gradient and Hessian: [`Narrow`] or [`Wide`].
pub trait RowValue: Pod + Send + Sync {
    /// The cell that gathers these values towards sums `S`.
    #[doc(hidden)]
    type Cell<S: Sums>: Cell<Self, S>;
}

/// An accumulator that a sweep adds row values `V` to, and then turns into sums `S`.
/// It cannot be named outside this crate, which seals [`Sums`] and [`RowValue`].
pub trait Cell<V, S>: Pod + Send + Sync {
    /// The most rows that one cell can take.
    const CAPACITY: usize;
    fn add_row(&mut self, value: V);
    fn widen(self) -> S;
}

/// A gradient and a Hessian as a pair of `f64`, which add exactly below 2^53.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Wide {
    /// The Hessian. It comes first, as in the bytes of a [`Narrow`].
    pub hess: f64,
    /// The gradient.
    pub grad: f64,
}

/// [`Wide`] sums and the true number of rows behind them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Counted {
    sums: Wide,
    count: f64,
    /// Fills the cell to one 32-byte vector.
    #[serde(skip)]
    padding: f64,
}

/// A coarse gradient and Hessian in the halves of one integer, so that one addition sums both.
///
/// The Hessian has the low half: it is never negative, so it never borrows from the gradient.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Narrow(pub(crate) u64);

impl Narrow {
    /// A row's value stays below `2^BITS`, which leaves each signed half room for 2^14 rows.
    pub(crate) const BITS: i32 = 17;
}

impl From<Narrow> for Wide {
    #[inline(always)]
    fn from(Narrow(packed): Narrow) -> Self {
        Self { hess: f64::from(packed as i32), grad: f64::from((packed >> 32) as i32) }
    }
}

/// A [`Narrow`] sum and a row count, added as one 16-byte vector.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct NarrowCounted([u64; 2]);

impl RowValue for Narrow {
    type Cell<S: Sums> = S::Packed;
}

impl RowValue for Wide {
    type Cell<S: Sums> = S;
}

impl Cell<Narrow, Wide> for Narrow {
    const CAPACITY: usize = 1 << (31 - Self::BITS);

    #[inline(always)]
    fn add_row(&mut self, value: Narrow) {
        self.0 = self.0.wrapping_add(value.0);
    }

    #[inline(always)]
    fn widen(self) -> Wide {
        self.into()
    }
}

impl Cell<Narrow, Counted> for NarrowCounted {
    const CAPACITY: usize = Narrow::CAPACITY;

    #[inline(always)]
    fn add_row(&mut self, value: Narrow) {
        self.0 = [self.0[0].wrapping_add(value.0), self.0[1].wrapping_add(1)];
    }

    #[inline(always)]
    fn widen(self) -> Counted {
        let [sums, count] = self.0.map(|packed| Wide::from(Narrow(packed)));
        Counted { sums, count: count.hess, padding: count.grad }
    }
}

impl<S: Sums> Cell<Wide, S> for S {
    const CAPACITY: usize = usize::MAX;

    #[inline(always)]
    fn add_row(&mut self, value: Wide) {
        *self += S::new(value, 1.0);
    }

    #[inline(always)]
    fn widen(self) -> S {
        self
    }
}

impl Sums for Wide {
    const COUNTED: bool = false;
    type Packed = Narrow;

    #[inline(always)]
    fn new(sums: Wide, _count: f64) -> Self {
        sums
    }

    #[inline(always)]
    fn wide(self) -> Wide {
        self
    }

    #[inline(always)]
    fn count(self) -> f64 {
        0.0
    }
}

impl Sums for Counted {
    const COUNTED: bool = true;
    type Packed = NarrowCounted;

    #[inline(always)]
    fn new(sums: Wide, count: f64) -> Self {
        Self { sums, count, padding: 0.0 }
    }

    #[inline(always)]
    fn wide(self) -> Wide {
        self.sums
    }

    #[inline(always)]
    fn count(self) -> f64 {
        self.count
    }
}

macro_rules! field_by_field {
    ($type:ident { $($field:ident),* }) => {
        field_by_field!($type { $($field),* } Add add AddAssign add_assign);
        field_by_field!($type { $($field),* } Sub sub SubAssign sub_assign);
    };
    ($type:ident { $($field:ident),* } $Op:ident $op:ident $Assign:ident $assign:ident) => {
        impl $Op for $type {
            type Output = Self;

            #[inline(always)]
            fn $op(self, other: Self) -> Self {
                Self { $($field: self.$field.$op(other.$field)),* }
            }
        }

        impl $Assign for $type {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$op(other);
            }
        }
    };
}

field_by_field!(Wide { hess, grad });
field_by_field!(Counted { sums, count, padding });
