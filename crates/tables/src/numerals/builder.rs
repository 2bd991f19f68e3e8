//! Collects the cells of one column in one block of a CSV file.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int32Array, Int64Array};

use super::{NOTHING, Numerals, OTHER, nulls, text_chunk};
use crate::parse::numeral::Numeral;

/// Its buffers serve block after block, and each chunk gets copies of just the right size.
#[derive(Default)]
pub(crate) struct ChunkBuilder {
    places: Vec<u8>,
    digits: Vec<i64>,
    /// The cells that are no numerals, back to back, and the row and end of each.
    bytes: Vec<u8>,
    others: Vec<(u32, i32)>,
}

impl ChunkBuilder {
    #[inline]
    pub fn push_numeral(&mut self, Numeral { digits, places }: Numeral) {
        self.places.push(places);
        self.digits.push(digits);
    }

    #[inline]
    pub fn push_nothing(&mut self) {
        self.places.push(NOTHING);
        self.digits.push(0);
    }

    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.others.push((self.places.len() as u32, self.bytes.len() as i32));
        self.places.push(OTHER);
        self.digits.push(0);
    }

    /// Takes out the cells: as [`Numerals`] if most are, and else as text.
    pub fn finish(&mut self) -> ArrayRef {
        let numerals = self.places.iter().filter(|&&places| places < NOTHING).count();
        let others =
            (numerals > self.others.len() && !self.others.is_empty()).then(|| self.others());
        let chunk = match others.as_ref().map(AsArray::as_string_opt) {
            _ if numerals <= self.others.len() => self.text(),
            Some(None) => self.text(),
            others => {
                Numerals::chunk(self.places.clone(), self.digits(), others.flatten().cloned())
            }
        };
        self.places.clear();
        self.digits.clear();
        self.bytes.clear();
        self.others.clear();
        chunk
    }

    /// In 32 bits if those hold them all.
    fn digits(&self) -> ArrayRef {
        let lost =
            self.digits.iter().fold(0, |lost, &all| lost | (all - i64::from(i32::MIN)) >> 32);
        match lost {
            0 => Arc::new(Int32Array::from_iter_values(self.digits.iter().map(|&all| all as i32))),
            _ => Arc::new(Int64Array::from(self.digits.clone())),
        }
    }

    /// The other texts in their rows, and empty ones between.
    fn others(&self) -> ArrayRef {
        text_chunk(self.bytes.clone(), self.ends(), None)
    }

    fn ends(&self) -> Vec<i32> {
        let (mut ends, mut last) = (Vec::with_capacity(self.places.len() + 1), 0);
        for &(row, end) in &self.others {
            ends.resize(row as usize + 1, last);
            last = end;
        }
        ends.resize(self.places.len() + 1, last);
        ends
    }

    fn text(&self) -> ArrayRef {
        let (mut ends, nulls) = (self.ends(), nulls(&self.places));
        if self.places.iter().all(|&places| places >= NOTHING) {
            return text_chunk(self.bytes.clone(), ends, nulls);
        }
        let (mut bytes, mut start) = (Vec::with_capacity(self.bytes.len()), 0);
        for ((&places, &digits), end) in self.places.iter().zip(&self.digits).zip(&mut ends[1..]) {
            match places {
                ..NOTHING => Numeral { digits, places }.spell(&mut bytes),
                _ => bytes.extend_from_slice(&self.bytes[start..*end as usize]),
            }
            start = std::mem::replace(end, bytes.len() as i32) as usize;
        }
        bytes.shrink_to_fit();
        text_chunk(bytes, ends, nulls)
    }
}
