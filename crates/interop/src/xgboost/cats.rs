//! XGBoost's lists of categories, in both directions.

use ghist::{Categories, Field, IntegerType, Kind, Notation, Originals, Scalar};

use super::document::{CategoryEncoding, Cats};
use crate::export::Obstacle;
use crate::export::coding::Coding;
use crate::import::ImportProblem;
use crate::label::CategoryLabel;
use crate::{Note, Topic};

/// The first release that saves category names outside ASCII whole.
const SAVES_UTF8: [u32; 3] = [3, 4, 0];
/// The number of the type int8. Then come uint8, int16 and so on, up to uint64.
const INT8: u32 = 9;
const INT64: IntegerType = IntegerType { bits: 64, signed: true };

/// Gives the field the categories that `encoding` lists, if it lists any.
pub(super) fn read(
    encoding: &CategoryEncoding,
    field: &mut Field,
    version: [u32; 3],
    notes: &mut Vec<Note>,
) -> Result<(), ImportProblem> {
    let (name, mut originals) = (&field.name, Originals::default());
    originals.exact = true;
    let categories = match encoding.offsets.as_deref() {
        Some([] | [_]) => return Ok(()),
        None if encoding.values.is_empty() => return Ok(()),
        None => {
            let (values, of_type) = integers(encoding, name)?;
            (originals.scalar, originals.dictionary) = (Scalar::Integer, true);
            originals.integer_type = Some(of_type).filter(|&it| it != INT64);
            Categories::Integer(values)
        }
        Some(offsets) => {
            let bytes: Vec<_> = encoding.values.iter().map(|&signed| signed as u8).collect();
            if !bytes.is_ascii() && version < SAVES_UTF8 {
                let text = format!(
                    "the XGBoost that saved this model damages category names outside ASCII, so \
                     those of {name:?} cannot be matched by value"
                );
                notes.push(Note::new(Topic::Codes, text));
                field.kind = Kind::Category(Categories::Codes(offsets.len() as u32 - 1));
                return Ok(());
            }
            let text = |ends: &[usize]| String::from_utf8(bytes.get(ends[0]..ends[1])?.into()).ok();
            let texts = offsets.windows(2).map(text).collect::<Option<_>>();
            let wrong =
                || ImportProblem::Invalid(format!("the category offsets of {name:?} are wrong"));
            Categories::Text(texts.ok_or_else(wrong)?)
        }
    };
    (field.kind, field.notation) = (Kind::Category(categories), Notation::Originals(originals));
    Ok(())
}

fn integers(
    encoding: &CategoryEncoding,
    name: &str,
) -> Result<(Vec<i64>, IntegerType), ImportProblem> {
    let number = encoding.r#type.unwrap_or(0);
    let unsupported =
        || ImportProblem::Unsupported(format!("{name:?} has categories of type {number}"));
    let step = number.checked_sub(INT8).filter(|&step| step < 8).ok_or_else(unsupported)?;
    let of_type = IntegerType { bits: 8 << (step / 2), signed: step % 2 == 0 };
    // Unsigned values are stored as the signed ones that have their bits.
    let value = |&stored: &i64| match stored < 0 && !of_type.signed {
        true => i64::try_from(i128::from(stored) + (1 << of_type.bits)).map_err(|_| unsupported()),
        false => Ok(stored),
    };
    Ok((encoding.values.iter().map(value).collect::<Result<_, _>>()?, of_type))
}

/// The lists by which XGBoost recodes a frame. A column without one must hold bare numbers.
pub(super) fn write(fields: &[Field], codings: &[Coding]) -> Result<Cats, Obstacle> {
    let mut cats = Cats { feature_segments: vec![0], ..Cats::default() };
    for (field, coding) in fields.iter().zip(codings) {
        let (encoding, order) = encode(coding.list.as_deref().unwrap_or_default(), field)?;
        cats.enc.push(encoding);
        cats.sorted_idx.extend(order);
        cats.feature_segments.push(cats.sorted_idx.len());
    }
    Ok(if cats.sorted_idx.is_empty() { Cats::default() } else { cats })
}

/// A list, and the order in which XGBoost searches it.
fn encode(
    list: &[CategoryLabel],
    field: &Field,
) -> Result<(CategoryEncoding, Vec<usize>), Obstacle> {
    let (mut texts, mut integers) = (Vec::<Vec<i64>>::new(), Vec::new());
    for label in list {
        match label {
            // XGBoost stores and compares signed bytes.
            CategoryLabel::Text(text) => {
                texts.push(text.bytes().map(|b| (b as i8).into()).collect())
            }
            &CategoryLabel::Integer(value) if i64::try_from(value).is_ok() => {
                integers.push(value as i64)
            }
            other => {
                return Err(Obstacle(format!(
                    "the category {other} of {:?}: XGBoost takes only text and integers of up to \
                     63 bits; convert the column and train again, or export to lightgbm",
                    field.name
                )));
            }
        }
    }
    if !integers.is_empty() {
        let IntegerType { bits, signed } = match &field.notation {
            Notation::Originals(originals) => originals.integer_type.unwrap_or(INT64),
            _ => INT64,
        };
        let number = INT8 + 2 * (bits.clamp(8, 64).ilog2() - 3) + u32::from(!signed);
        let order = sorting_order(&integers);
        return Ok((
            CategoryEncoding { offsets: None, r#type: Some(number), values: integers },
            order,
        ));
    }
    let ends = texts.iter().scan(0, |end, text| {
        *end += text.len();
        Some(*end)
    });
    let offsets = (!texts.is_empty()).then_some(0).into_iter().chain(ends).collect();
    let encoding =
        CategoryEncoding { offsets: Some(offsets), r#type: None, values: texts.concat() };
    Ok((encoding, sorting_order(&texts)))
}

fn sorting_order<T: Ord>(values: &[T]) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by_key(|&i| &values[i]);
    order
}
