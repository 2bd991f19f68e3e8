//! A borrowed, possibly strided run of numbers of any supported type.

/// A number type that views can borrow: the floats and the integers up to 64 bits.
pub trait Element: Copy + sealed::Wrap {}

mod sealed {
    pub trait Wrap: Sized {
        fn wrap(values: &[Self]) -> super::Slice<'_>;
    }
}

macro_rules! elements {
    ($($variant:ident $type:ty),*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Slice<'a> { $($variant(&'a [$type])),* }

        $(impl Element for $type {}
        impl sealed::Wrap for $type {
            fn wrap(values: &[Self]) -> Slice<'_> { Slice::$variant(values) }
        })*

        impl Column<'_> {
            /// Converts the values at `rows` into `out`, choosing the element type once for all.
            #[inline]
            pub(super) fn gather(&self, rows: impl Iterator<Item = usize>, out: &mut [f64]) {
                let stride = self.stride;
                match self.values {
                    $(Slice::$variant(values) => {
                        out.iter_mut().zip(rows).for_each(|(out, row)| *out = values[row * stride] as f64)
                    })*
                }
            }
        }
    };
}

elements!(F32 f32, F64 f64, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64);

/// One feature's values for every row, borrowed from the caller.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    values: Slice<'a>,
    stride: usize,
    len: usize,
}

impl<'a> Column<'a> {
    /// A view of a whole slice.
    pub fn new<T: Element>(values: &'a [T]) -> Self {
        Self::strided(values, 1)
    }

    /// A view of the first value and every `stride`-th after it.
    pub(super) fn strided<T: Element>(values: &'a [T], stride: usize) -> Self {
        Self { values: T::wrap(values), stride, len: values.len().div_ceil(stride) }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, row: usize) -> f64 {
        let mut value = [0.0];
        self.gather(row..row + 1, &mut value);
        value[0]
    }

    /// The first position whose 64-bit integer changes when it is read as `f64`.
    pub(super) fn first_inexact(&self) -> Option<usize> {
        let rounds = |value: i128| value as f64 as i128 != value;
        match self.values {
            Slice::I64(all) => all.iter().step_by(self.stride).position(|&v| rounds(v.into())),
            Slice::U64(all) => all.iter().step_by(self.stride).position(|&v| rounds(v.into())),
            _ => None,
        }
    }
}
