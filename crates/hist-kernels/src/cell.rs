//! What a histogram bin holds. Every field is a whole number of [`Grid`](crate::Grid) units, so sums
//! are exact, and the cell type never changes a result.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::rows::RowSpan;
use crate::sweep::RecordTable;

/// The sums that a finished histogram holds per bin: [`Wide`] or [`Counted`], or at half the size
/// [`Narrow`] or [`NarrowCounted`] if [`RoundingStats::fits_narrow`](crate::RoundingStats::fits_narrow).
pub trait Sums:
    WidensTo<Wide, Self>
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
    /// Whether each sum has only 32 bits.
    const NARROW: bool;
    /// The narrow form of these sums.
    type Packed: Sums + WidensTo<Narrow, Self>;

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
    type Cell<S: Sums>: WidensTo<Self, S>;
}

/// What a sweep adds row values `V` to. It cannot be named outside this crate, which seals [`Sums`]
/// and [`RowValue`].
pub trait Accumulator<V>: Pod + Send + Sync {
    fn add_row(&mut self, value: V);

    /// [`RecordTable::add_at_once`], for the cells that gain from it. Its many loops are so compiled once, here.
    fn add_at_once(_table: RecordTable<'_, V>, _rows: RowSpan<'_>, _out: &mut [Self]) -> bool {
        false
    }
}

/// An accumulator that turns into sums `S`.
pub trait WidensTo<V, S>: Accumulator<V> {
    /// The most rows that one cell can take.
    const CAPACITY: usize;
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Narrow(pub(crate) u64);

impl Narrow {
    /// A row's value stays below `2^BITS`, which leaves each signed half room for 2^14 rows.
    pub(crate) const BITS: i32 = 17;
    const ROWS: usize = 1 << (31 - Self::BITS);
}

impl From<Narrow> for Wide {
    #[inline(always)]
    fn from(Narrow(packed): Narrow) -> Self {
        Self { hess: f64::from(packed as i32), grad: f64::from((packed >> 32) as i32) }
    }
}

/// A [`Narrow`] sum and a row count, added as one 16-byte vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct NarrowCounted {
    sums: Narrow,
    count: Narrow,
}

impl RowValue for Narrow {
    type Cell<S: Sums> = S::Packed;
}

impl RowValue for Wide {
    type Cell<S: Sums> = S;
}

impl Accumulator<Narrow> for Narrow {
    #[inline(always)]
    fn add_row(&mut self, value: Narrow) {
        *self += value;
    }

    fn add_at_once(table: RecordTable<'_, Narrow>, rows: RowSpan<'_>, out: &mut [Self]) -> bool {
        table.add_at_once(rows, out)
    }
}

impl Accumulator<Narrow> for NarrowCounted {
    #[inline(always)]
    fn add_row(&mut self, value: Narrow) {
        *self += Self { sums: value, count: Narrow(1) };
    }

    fn add_at_once(table: RecordTable<'_, Narrow>, rows: RowSpan<'_>, out: &mut [Self]) -> bool {
        table.add_at_once(rows, out)
    }
}

impl<S: Sums> Accumulator<Wide> for S {
    #[inline(always)]
    fn add_row(&mut self, value: Wide) {
        *self += S::new(value, 1.0);
    }
}

impl<S: Sums<Packed = Self>> WidensTo<Narrow, S> for Narrow {
    const CAPACITY: usize = if S::NARROW { usize::MAX } else { Self::ROWS };

    #[inline(always)]
    fn widen(self) -> S {
        if S::NARROW { bytemuck::cast(self) } else { S::new(self.into(), 0.0) }
    }
}

impl<S: Sums<Packed = Self>> WidensTo<Narrow, S> for NarrowCounted {
    const CAPACITY: usize = if S::NARROW { usize::MAX } else { Narrow::ROWS };

    #[inline(always)]
    fn widen(self) -> S {
        // The count's upper half is 0, and widens to the padding in the same instruction.
        let [sums, count] = [self.sums, self.count].map(Wide::from);
        match S::NARROW {
            true => bytemuck::cast(self),
            false => bytemuck::cast(Counted { sums, count: count.hess, padding: count.grad }),
        }
    }
}

impl<S: Sums> WidensTo<Wide, S> for S {
    const CAPACITY: usize = usize::MAX;

    #[inline(always)]
    fn widen(self) -> S {
        self
    }
}

impl Sums for Wide {
    const COUNTED: bool = false;
    const NARROW: bool = false;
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
    const NARROW: bool = false;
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

impl Sums for Narrow {
    const COUNTED: bool = false;
    const NARROW: bool = true;
    type Packed = Self;

    #[inline(always)]
    fn new(sums: Wide, _count: f64) -> Self {
        Self((sums.grad as i64 as u64) << 32 | u64::from(sums.hess as u32))
    }

    #[inline(always)]
    fn wide(self) -> Wide {
        self.into()
    }

    #[inline(always)]
    fn count(self) -> f64 {
        0.0
    }
}

impl Sums for NarrowCounted {
    const COUNTED: bool = true;
    const NARROW: bool = true;
    type Packed = Self;

    #[inline(always)]
    fn new(sums: Wide, count: f64) -> Self {
        Self { sums: Narrow::new(sums, 0.0), count: Narrow(count as u64) }
    }

    #[inline(always)]
    fn wide(self) -> Wide {
        self.sums.into()
    }

    #[inline(always)]
    fn count(self) -> f64 {
        self.count.wide().hess
    }
}

/// Adds and subtracts field by field, with the two methods given for the fields.
macro_rules! arithmetic {
    ($type:ident $fields:tt $add:ident $sub:ident) => {
        arithmetic!($type $fields $add Add add AddAssign add_assign);
        arithmetic!($type $fields $sub Sub sub SubAssign sub_assign);
    };
    ($type:ident { $($field:tt),* } $of_field:ident $Op:ident $op:ident $Assign:ident $assign:ident) => {
        impl $Op for $type {
            type Output = Self;

            #[inline(always)]
            fn $op(self, other: Self) -> Self {
                Self { $($field: self.$field.$of_field(other.$field)),* }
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

arithmetic!(Wide { hess, grad } add sub);
arithmetic!(Counted { sums, count, padding } add sub);
arithmetic!(Narrow { 0 } wrapping_add wrapping_sub);
arithmetic!(NarrowCounted { sums, count } add sub);
