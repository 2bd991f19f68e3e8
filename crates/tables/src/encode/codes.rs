//! Reads a column as codes into a feature's categories.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ghist::{Categories, Field, Kind, Notation};
use messages::{Message, message};

use super::index::CategoryIndex;
use super::lookup::{Lookup, Miss};
use super::source::Cells;
use crate::cells::{Cell, visit};
use crate::error::{list, quote};
use crate::{Encoded, Result, Warning};

/// Each row's code, [`Encoded::UNKNOWN`] or NaN.
pub(super) fn read(
    column: &impl Cells,
    categories: &Categories,
    notation: &Notation,
    index: &CategoryIndex,
) -> Result<(Vec<f32>, Option<Warning>)> {
    if categories.len() > 1 << f32::MANTISSA_DIGITS {
        return Err(column.error(format!("{} categories are too many to encode", categories.len())));
    }
    if categories.is_empty() {
        // No tree can depend on a feature without categories.
        return Ok((vec![f32::NAN; column.rows()], None));
    }
    let lookup = Lookup::new(column, categories, notation, index);
    let (codes, pieces) = column.convert(|piece: &mut CodeCounts, cell| {
        match lookup.find(cell, &mut piece.buffer) {
            Ok(code) => {
                piece.known += 1;
                Ok(code as f32)
            }
            Err(Miss::Missing) => Ok(f32::NAN),
            Err(Miss::Unknown) => {
                piece.unknown += 1;
                piece.is_plausible =
                    piece.is_plausible || piece.known > 0 || !lookup.is_foreign(cell);
                piece.example.get_or_insert_with(|| cell.spell(&mut piece.buffer).into());
                Ok(Encoded::UNKNOWN as f32)
            }
            Err(Miss::Ambiguous) => Err(message!(
                "the number {} could be more than one category, since it has lost the zeros or \
                 digits that tell them apart; give the column the type that it had in training",
                cell.quoted()
            )),
        }
    })?;
    let known: u64 = pieces.iter().map(|piece| piece.known).sum();
    let count: u64 = pieces.iter().map(|piece| piece.unknown).sum();
    let is_plausible = pieces.iter().any(|piece| piece.is_plausible);
    let Some(example) = pieces.into_iter().find_map(|piece| piece.example) else {
        return Ok((codes, None));
    };
    if known == 0 && !is_plausible {
        let labels: Vec<_> = (0..categories.len()).filter_map(|i| categories.label(i)).collect();
        return Err(column.error(format!(
            "its values, such as {}, are of another type than the categories {}; \
             give them as in training, and not as codes or other labels for them",
            quote(&example),
            list(&labels)
        )));
    }
    if count > known {
        check_spelling(column, &lookup, &codes, known.max(count / 2))?;
    }
    Ok((codes, Some(Warning::UnknownCategories { column: column.name().into(), count, example })))
}

/// Refuses a categorical column for a feature that has no list, unless each category is its own
/// position. XGBoost and LightGBM read the positions, and those need not be the ones of training.
pub(super) fn check_positions(chunks: &[ArrayRef], field: &Field) -> Result<(), Message> {
    let is_codes = matches!(field.kind, Kind::Category(Categories::Codes(_)));
    if !is_codes && field.notation != Notation::Bare {
        return Ok(());
    }
    let mut check = |position: usize, cell: Cell<'_>| match cell {
        Cell::Integer(value) if value == position as i128 => Ok(()),
        Cell::Boolean(value) if usize::from(value) == position => Ok(()),
        Cell::Float(value) if value == position as f64 => Ok(()),
        _ => Err(message!(
            "it has a categorical type, but the model does not know which code {} had in \
             training; give the codes, as from pandas' .cat.codes, or plain numbers if training had \
             those, or name a LightGBM file's categorical columns in a line pandas_columns:[0,3] \
             before its last",
            cell.quoted()
        )),
    };
    let mut lists = chunks.iter().filter_map(|chunk| chunk.as_any_dictionary_opt());
    lists.try_for_each(|list| visit(list.values(), &mut check)).map_err(|(_, why)| why)
}

#[derive(Default)]
struct CodeCounts {
    known: u64,
    unknown: u64,
    /// Whether an unknown value could be a new category, going by its type.
    is_plausible: bool,
    example: Option<String>,
    buffer: String,
}

/// Refuses a column in which more than `most` unknown values are known ones in another spelling.
/// Matching them instead would make a row's score depend on the rows beside it.
fn check_spelling(
    column: &impl Cells,
    lookup: &Lookup<'_>,
    codes: &[f32],
    most: u64,
) -> Result<()> {
    type Lookalikes = (u64, Option<(String, String)>);
    let pieces = column.fold(|(count, example): &mut Lookalikes, row, cell| {
        if let Cell::Text(text) = cell
            && f64::from(codes[row]) == Encoded::UNKNOWN
            && let Some(category) = lookup.lookalike(text)
        {
            *count += 1;
            example.get_or_insert((text.into(), category));
        }
        Ok(())
    })?;
    let count: u64 = pieces.iter().map(|(count, _)| count).sum();
    match pieces.into_iter().find_map(|(_, example)| example) {
        Some((value, category)) if count > most => Err(column.error(format!(
            "{count} value(s) differ from a known category only in letter case, spacing or \
             punctuation, as {} does from {}; spell them as in training",
            quote(&value),
            quote(&category)
        ))),
        _ => Ok(()),
    }
}
