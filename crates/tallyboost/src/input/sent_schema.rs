//! A schema in a message to workers, where numbered fields are only their range.

use std::ops::Range;

use ghist::{Absent, Fields, Schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
enum Sent {
    Numbered(Range<u32>, Absent),
    Described(Schema),
}

pub(super) fn serialize<S: Serializer>(schema: &Schema, out: S) -> Result<S::Ok, S::Error> {
    match schema.fields.numbering() {
        Some(numbers) => Sent::Numbered(numbers, schema.absent).serialize(out),
        None => Sent::Described(schema.clone()).serialize(out),
    }
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Schema, D::Error> {
    Ok(match Sent::deserialize(input)? {
        Sent::Numbered(numbers, absent) => {
            let mut schema = Schema::default();
            (schema.fields, schema.absent) = (Fields::numbered(numbers), absent);
            schema
        }
        Sent::Described(schema) => schema,
    })
}
