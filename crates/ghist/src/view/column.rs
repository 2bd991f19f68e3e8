//! A borrowed run of numbers of any supported type, which may be strided and have nulls.

use super::ViewError;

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
            /// Converts the values at `rows` into `out`, null or not, choosing the element type once for all.
            #[inline]
            fn convert(&self, rows: impl Iterator<Item = usize>, out: &mut [f64]) {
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

/// One feature's values for every row, borrowed from the caller. A NaN or a null is missing.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    values: Slice<'a>,
    stride: usize,
    len: usize,
    validity: Option<Validity<'a>>,
}

/// A bit per row from bit `offset` on, the lowest of a byte first. A null has 0.
#[derive(Clone, Copy, Debug)]
struct Validity<'a> {
    bits: &'a [u8],
    offset: usize,
}

impl Validity<'_> {
    #[inline]
    fn is_null(self, row: usize) -> bool {
        let bit = self.offset + row;
        (self.bits[bit / 8] >> (bit % 8)) & 1 == 0
    }
}

impl<'a> Column<'a> {
    /// A view of a whole slice.
    pub fn new<T: Element>(values: &'a [T]) -> Self {
        Self { values: T::wrap(values), stride: 1, len: values.len(), validity: None }
    }

    /// A view of `rows` rows, in which row `r` is `values[r * stride]`. That borrows one column of a
    /// matrix in any order, such as an `ndarray`'s.
    ///
    /// ```
    /// use ghist::{Column, Features};
    ///
    /// // Three rows of an ID and two features.
    /// let matrix = [101.0, 0.5, 10.0, 102.0, 0.6, 20.0, 103.0, 0.7, 30.0];
    /// let columns = vec![Column::strided(&matrix[1..], 3, 3)?, Column::strided(&matrix[2..], 3, 3)?];
    /// assert_eq!(Features::new(3, columns, None)?.get(2, 1), Some(30.0));
    /// # Ok::<(), ghist::ViewError>(())
    /// ```
    ///
    /// # Errors
    /// If the last row lies beyond the values.
    pub fn strided<T: Element>(
        values: &'a [T],
        stride: usize,
        rows: usize,
    ) -> Result<Self, ViewError> {
        if rows > 0 && (rows - 1).saturating_mul(stride) >= values.len() {
            return Err(ViewError::Stride { values: values.len(), stride, rows });
        }
        Ok(Self { stride, len: rows, ..Self::new(values) })
    }

    /// This column with nulls, from a validity bitmap as Arrow and polars keep it: row `r` is present if
    /// bit `offset + r` is set, counting from the lowest bit of the first byte. A null's value is ignored.
    ///
    /// ```
    /// use ghist::{Column, Features};
    ///
    /// let ages = Column::new(&[31i64, 0, 58]).with_validity(&[0b101], 0)?;
    /// let mut values = [0.0; 3];
    /// Features::new(3, vec![ages], None)?.read(0, 0, &mut values);
    /// assert_eq!(values.map(f64::is_nan), [false, true, false]);
    /// # Ok::<(), ghist::ViewError>(())
    /// ```
    ///
    /// # Errors
    /// If the bitmap ends before the last row.
    pub fn with_validity(self, bits: &'a [u8], offset: usize) -> Result<Self, ViewError> {
        if offset.checked_add(self.len).is_none_or(|end| end.div_ceil(8) > bits.len()) {
            return Err(ViewError::Validity { bytes: bits.len(), offset, rows: self.len });
        }
        Ok(Self { validity: Some(Validity { bits, offset }), ..self })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Writes the values at `rows` to `out`, with NaN for a null.
    #[inline]
    pub(super) fn gather(&self, rows: impl Iterator<Item = usize> + Clone, out: &mut [f64]) {
        self.convert(rows.clone(), out);
        if let Some(validity) = self.validity {
            for (out, row) in out.iter_mut().zip(rows) {
                *out = if validity.is_null(row) { f64::NAN } else { *out };
            }
        }
    }

    /// One value, null or not.
    #[inline]
    pub(super) fn value(&self, row: usize) -> f64 {
        let mut value = [0.0];
        self.convert(row..row + 1, &mut value);
        value[0]
    }

    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.validity.is_some_and(|validity| validity.is_null(row))
    }

    /// The first row whose 64-bit integer changes when it is read as `f64`.
    pub(super) fn first_inexact(&self) -> Option<usize> {
        match self.values {
            Slice::I64(values) => self.first_rounded(values),
            Slice::U64(values) => self.first_rounded(values),
            _ => None,
        }
    }

    fn first_rounded<T: Copy + Into<i128>>(&self, values: &[T]) -> Option<usize> {
        let rounds = |value: i128| value as f64 as i128 != value;
        (0..self.len).find(|&row| rounds(values[row * self.stride].into()) && !self.is_null(row))
    }
}
