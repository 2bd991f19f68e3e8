//! A chunk of a CSV column that is mostly numbers.
//!
//! It is the text in another form, and decides nothing: whatever the column turns out to be, each
//! cell can be spelled as the file had it. So no result depends on which chunks take this form. Only
//! counting contents and reading numbers use it directly.

mod builder;
mod floats;

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, UInt8Type};
use arrow_array::{Array, ArrayRef, BinaryArray, StringArray, StructArray, UInt8Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields};

use crate::parse::numeral::{MOST_PLACES, Numeral};
pub(crate) use builder::ChunkBuilder;
pub(crate) use floats::{floats, with_floats};

/// In place of a numeral's places: nothing was written, or some other text.
const NOTHING: u8 = MOST_PLACES + 1;
const OTHER: u8 = MOST_PLACES + 2;

/// One cell.
#[derive(Clone, Copy)]
pub(crate) enum Written<'a> {
    Nothing,
    Numeral(Numeral),
    Other(&'a str),
}

/// A view of the Arrow struct that holds the cells, which can be sliced and filtered like any chunk.
#[derive(Clone, Copy)]
pub(crate) struct Numerals<'a> {
    places: &'a [u8],
    digits: Digits<'a>,
    /// A text for each row, if any is [`OTHER`].
    others: Option<&'a StringArray>,
}

#[derive(Clone, Copy)]
enum Digits<'a> {
    Short(&'a [i32]),
    Long(&'a [i64]),
}

/// The fields of the struct, without and with other texts, and with short and long digits. Chunks
/// share them, which also tells them from a struct of the user's.
static FIELDS: LazyLock<[[Fields; 2]; 2]> = LazyLock::new(|| {
    [2, 3].map(|count| {
        [DataType::Int32, DataType::Int64].map(|digits| {
            let all = [("places", DataType::UInt8), ("digits", digits), ("others", DataType::Utf8)];
            all.into_iter().take(count).map(|(name, it)| Field::new(name, it, false)).collect()
        })
    })
});

impl<'a> Numerals<'a> {
    /// `None` for a chunk of another form.
    pub fn of(chunk: &'a dyn Array) -> Option<Self> {
        let chunk = chunk.as_struct_opt()?;
        let first = chunk.fields().first()?;
        FIELDS.iter().flatten().find(|fields| Arc::ptr_eq(&fields[0], first))?;
        let digits = match chunk.column(1).as_primitive_opt::<Int32Type>() {
            Some(short) => Digits::Short(short.values()),
            None => Digits::Long(chunk.column(1).as_primitive::<Int64Type>().values()),
        };
        let places = chunk.column(0).as_primitive::<UInt8Type>().values();
        Some(Self { places, digits, others: chunk.columns().get(2).map(AsArray::as_string) })
    }

    fn chunk(places: Vec<u8>, digits: ArrayRef, others: Option<StringArray>) -> ArrayRef {
        let is_long = digits.data_type() == &DataType::Int64;
        let fields = FIELDS[usize::from(others.is_some())][usize::from(is_long)].clone();
        let mut columns = vec![Arc::new(UInt8Array::from(places)) as ArrayRef, digits];
        columns.extend(others.map(|others| Arc::new(others) as ArrayRef));
        Arc::new(StructArray::new(fields, columns, None))
    }

    /// The cells in order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Written<'a>> {
        self.places.iter().enumerate().map(move |(row, &places)| match (places, self.digits) {
            (..NOTHING, Digits::Short(all)) => {
                Written::Numeral(Numeral { digits: all[row].into(), places })
            }
            (..NOTHING, Digits::Long(all)) => {
                Written::Numeral(Numeral { digits: all[row], places })
            }
            (NOTHING, _) => Written::Nothing,
            _ => Written::Other(self.others.map_or("", |others| others.value(row))),
        })
    }

    /// The cells as the file spelled them.
    pub fn text(self) -> ArrayRef {
        let (mut bytes, mut ends) = (Vec::new(), vec![0]);
        for cell in self.iter() {
            match cell {
                Written::Nothing => {}
                Written::Numeral(numeral) => numeral.spell(&mut bytes),
                Written::Other(text) => bytes.extend_from_slice(text.as_bytes()),
            }
            ends.push(bytes.len() as i32);
        }
        text_chunk(bytes, ends, nulls(self.places))
    }
}

fn nulls(places: &[u8]) -> Option<NullBuffer> {
    places.contains(&NOTHING).then(|| places.iter().map(|&places| places != NOTHING).collect())
}

/// Text that is not UTF-8 stays binary, and is an error only if it is used.
fn text_chunk(bytes: Vec<u8>, ends: Vec<i32>, nulls: Option<NullBuffer>) -> ArrayRef {
    let bytes = BinaryArray::new(OffsetBuffer::new(ends.into()), bytes.into(), nulls);
    match StringArray::try_from_binary(bytes.clone()) {
        Ok(text) => Arc::new(text),
        Err(_) => Arc::new(bytes),
    }
}
