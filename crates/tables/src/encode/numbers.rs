//! Reads a column as numbers, first settling its decimal mark.

use arrow_schema::DataType;
use ghist::{Anchors, Notation};
use messages::{Message, Opt, message};

use super::missing_or;
use super::source::Cells;
use crate::cells::Cell;
use crate::error::quote;
use crate::parse::amount::{Amount, is_share};
use crate::parse::number::{EXACT, NumberParser, whole};
use crate::parse::time;
use crate::{Decimal, Result};

pub(crate) fn read(column: &impl Cells, notation: &Notation) -> Result<Vec<f64>> {
    let (source, settled) = (column.source(), &column.conventions().decimal);
    if let (DataType::Duration(_), Notation::Unit(unit)) = (column.value_type(), notation) {
        return Err(column.error(format!(
            "it holds lengths of time, but in training it held amounts in {}; give numbers in that unit",
            quote(unit)
        )));
    }
    let is_single = *column.value_type() == DataType::Float32;
    let with = |mark| {
        let reader = NumberReader { column, notation, mark, is_single };
        column.convert(|piece: &mut NumberState, cell| reader.number(cell.trimmed(), piece))
    };
    if let Some(mark) = source.options.decimal.or(settled.get().copied()) {
        return Ok(with(mark)?.0);
    }
    // Most columns have points and no commas, and then one pass is enough.
    let likely =
        source.marks.in_point == Some(Decimal::Point) && !matches!(notation, Notation::Unit(_));
    let attempt = likely.then(|| with(Decimal::Point).ok()).flatten();
    let plain = attempt.filter(|(_, pieces)| !pieces.iter().any(|piece| piece.has_comma));
    let mark = if plain.is_some() { Decimal::Point } else { decimal_mark(column)? };
    let (values, pieces) = plain.map_or_else(|| with(mark), Ok)?;
    if pieces.iter().any(|piece| piece.has_point || piece.has_comma) {
        settled.get_or_init(|| mark);
    }
    Ok(values)
}

struct NumberReader<'a, C> {
    column: &'a C,
    notation: &'a Notation,
    mark: Decimal,
    is_single: bool,
}

#[derive(Default)]
struct NumberState {
    parser: NumberParser,
    unit: String,
    has_point: bool,
    has_comma: bool,
}

impl<C: Cells> NumberReader<'_, C> {
    #[inline]
    fn number(&self, cell: Cell<'_>, piece: &mut NumberState) -> Result<f64, Message> {
        let missing = &self.column.source().missing;
        let value = match cell {
            Cell::Float(value) if self.is_single && missing.is_custom_single(value) => {
                return Ok(f64::NAN);
            }
            Cell::Float(value) => value,
            Cell::Boolean(value) => value.into(),
            Cell::Integer(value) => value as f64,
            Cell::Text(text) if !missing.is_custom(text) => match self.digits(text, piece)? {
                Some(value) => value,
                None => return self.amount(text, piece),
            },
            _ => return missing_or(self.column, cell, "a number"),
        };
        match self.notation {
            _ if missing.is_custom_number(value) => Ok(f64::NAN),
            &Notation::Sentinel(sentinel) if value as f32 == sentinel as f32 => Ok(f64::NAN),
            Notation::Anchored(anchors) => anchored(anchors, cell, value),
            Notation::Unit(unit) if is_share(unit) && value != 0.0 => Err(message!(
                "{} could be a fraction or a number of {unit}, but the values in training have \
                 the sign; write it as text with {unit}",
                cell.quoted()
            )),
            _ => Ok(value),
        }
    }

    /// The value, unless the text is not a bare number.
    #[inline]
    fn digits(&self, text: &str, piece: &mut NumberState) -> Result<Option<f64>, Message> {
        match piece.parser.parse(text, self.mark) {
            Some(value) if value.is_infinite() && !text.contains(['i', 'I']) => {
                Err(message!("{} is beyond the range of a 64-bit float", quote(text)))
            }
            Some(value) => {
                piece.has_point = piece.has_point || text.contains('.');
                piece.has_comma = piece.has_comma || text.as_bytes().contains(&b',');
                Ok(Some(value))
            }
            None if piece.parser.parse_either(text).is_some() => Err(message!(
                "{} does not fit the decimal {} that this column is read with; \
                 correct it, or pass {}",
                quote(text),
                self.mark,
                Opt::Decimal
            )),
            None => Ok(None),
        }
    }

    fn amount(&self, text: &str, piece: &mut NumberState) -> Result<f64, Message> {
        let not_a_number = || missing_or(self.column, Cell::Text(text), "a number");
        let Some(amount) = piece.parser.amount(text) else {
            let seconds = time::duration(text).filter(|_| *self.notation == Notation::Plain);
            return seconds.map_or_else(not_a_number, Ok);
        };
        match (amount.unit(&mut piece.unit), self.notation) {
            (_, Notation::Anchored(_)) => return not_a_number(),
            ("", _) => {}
            (own, Notation::Unit(unit)) if own == unit => {}
            (_, Notation::Unit(unit)) => {
                return Err(message!(
                    "{} is not in {}, the unit of this column in training; convert it, \
                     or train with {} if the values are categories",
                    quote(text),
                    quote(unit),
                    Opt::Categorical.with(self.column.name())
                ));
            }
            _ => return not_a_number(),
        }
        let size = self.digits(amount.digits, piece)?;
        size.map_or_else(not_a_number, |size| Ok(if amount.is_negative { -size } else { size }))
    }
}

/// The number for a cell whose nearest float is `value`.
fn anchored(anchors: &Anchors, cell: Cell<'_>, value: f64) -> Result<f64, Message> {
    let exact = match cell {
        Cell::Integer(exact) => Some(exact),
        // A float that is printed whole has a fraction or an exponent.
        Cell::Text(text) if !text.contains(['.', ',']) => whole(text),
        _ => None,
    };
    match exact {
        Some(exact) => Ok(anchors.number(exact)),
        None if value.is_infinite() => Ok(value),
        None if value.abs() < EXACT => Ok(anchors.number(value.round() as i128)),
        None => Err(message!(
            "{} is a float, which has lost digits that tell this column's values apart; \
             keep them as integers, in pandas with the type Int64 or UInt64",
            cell.quoted()
        )),
    }
}

/// The evidence for each decimal mark.
#[derive(Default)]
struct Votes {
    point: u64,
    comma: u64,
    /// The earliest row that both marks fit, with different results.
    doubt: Option<(usize, String)>,
}

impl Votes {
    fn total(pieces: impl IntoIterator<Item = Self>) -> Self {
        pieces.into_iter().fold(Self::default(), |a, b| Self {
            point: a.point + b.point,
            comma: a.comma + b.comma,
            doubt: a.doubt.or(b.doubt),
        })
    }
}

/// The mark that most of the values need. Those that need the other are errors later.
fn decimal_mark(column: &impl Cells) -> Result<Decimal> {
    let source = column.source();
    let pieces = column.fold(|state: &mut (Votes, Votes, NumberParser), row, cell| {
        let (own, implied, parser) = state;
        let Cell::Text(text) = cell.trimmed() else { return Ok(()) };
        let amount = parser.parse_either(text).is_none().then(|| Amount::split(text)).flatten();
        let digits = amount.map_or(text, |amount| amount.digits);
        match (parser.parse(digits, Decimal::Point), parser.parse(digits, Decimal::Comma)) {
            _ if source.missing.is_custom(text) => {}
            (Some(_), None) => own.point += 1,
            (None, Some(_)) => own.comma += 1,
            (Some(a), Some(b)) if a != b => {
                let has_point = digits.contains('.');
                let likely = match amount.filter(Amount::is_money) {
                    // 1.274 € is more often a thousand than not, whatever the kind of file.
                    Some(money) => source.marks.in_comma.or(money.usual_mark()),
                    None if has_point => source.marks.in_point,
                    None => source.marks.in_comma,
                };
                match likely {
                    // One stray comma must not turn a column of 1.234 into thousands.
                    Some(Decimal::Point) if has_point => own.point += 1,
                    Some(Decimal::Point) => implied.point += 1,
                    Some(Decimal::Comma) => implied.comma += 1,
                    None => _ = implied.doubt.get_or_insert_with(|| (row, quote(text))),
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    let (own, implied): (Vec<_>, Vec<_>) = pieces.into_iter().map(|(a, b, _)| (a, b)).unzip();
    let own = Votes::total(own);
    match if own.point + own.comma > 0 { own } else { Votes::total(implied) } {
        Votes { doubt: Some((row, text)), .. } => Err(column.locate(row).error(message!(
            "{text} could have a decimal mark or a thousands separator; pass {} or {}",
            Opt::Decimal.with("point"),
            Opt::Decimal.with("comma")
        ))),
        votes => Ok(if votes.point >= votes.comma { Decimal::Point } else { Decimal::Comma }),
    }
}
