//! Reads a column as numbers, booleans or times, first settling its decimal mark or date order.

use ghist::{Categories, Kind};

use crate::cells::Cell;
use crate::error::quote;
use crate::parse::number::{NumberParser, is_rounded};
use crate::parse::time::{self, Reading};
use crate::parse::words;
use crate::{Column, DateOrder, Decimal, Result, Warning};

pub(crate) fn read(column: &Column, kind: &Kind) -> Result<(Vec<f64>, Option<Warning>)> {
    match kind {
        Kind::Number | Kind::Category(Categories::Codes(_)) => numbers(column),
        Kind::Boolean => Ok((booleans(column)?, None)),
        Kind::Time => Ok((times(column)?, None)),
        _ => Err(column.error(format!("features of the kind {kind:?} cannot be read"))),
    }
}

/// NaN for a missing value, or else the message that `cell` is not what the column holds.
fn missing_or(column: &Column, cell: Cell<'_>, expected: &str) -> Result<f64, String> {
    match cell {
        Cell::Null => Ok(f64::NAN),
        Cell::Text(text) if column.source().missing.among_numbers(text) => Ok(f64::NAN),
        Cell::Text(_) => Err(format!(
            "{value} is not {expected}; correct it, pass --missing {value} to read it as missing, \
             or train with --categorical {} if the values are categories",
            quote(&column.name),
            value = cell.quoted(),
        )),
        _ => Err(format!("{} is not {expected}; convert the column", cell.quoted())),
    }
}

#[derive(Default)]
struct Piece {
    parser: NumberParser,
    rounded: u64,
    has_point: bool,
    has_comma: bool,
}

fn numbers(column: &Column) -> Result<(Vec<f64>, Option<Warning>)> {
    let (source, habit) = (column.source(), &column.habits.decimal);
    let (values, pieces) = match source.options.decimal.or(habit.get().copied()) {
        Some(mark) => numbers_with(column, mark)?,
        None => {
            // Most columns have points and no commas, and then one pass is enough.
            let likely = source.marks.in_point == Some(Decimal::Point);
            let attempt = likely.then(|| numbers_with(column, Decimal::Point).ok()).flatten();
            let plain = attempt.filter(|(_, pieces)| !pieces.iter().any(|piece| piece.has_comma));
            let mark = if plain.is_some() { Decimal::Point } else { decimal_mark(column)? };
            let (values, pieces) = plain.map_or_else(|| numbers_with(column, mark), Ok)?;
            if pieces.iter().any(|piece| piece.has_point || piece.has_comma) {
                habit.get_or_init(|| mark);
            }
            (values, pieces)
        }
    };
    let count = pieces.iter().map(|piece| piece.rounded).sum();
    Ok((values, (count > 0).then(|| Warning::Rounded { column: column.name.clone(), count })))
}

fn numbers_with(column: &Column, mark: Decimal) -> Result<(Vec<f64>, Vec<Piece>)> {
    let missing = &column.source().missing;
    column.convert(|piece: &mut Piece, cell| match cell {
        Cell::Float(value) => Ok(value),
        Cell::Boolean(value) => Ok(value.into()),
        Cell::Integer(value) => {
            piece.rounded += u64::from(value as f64 as i128 != value);
            Ok(value as f64)
        }
        Cell::Text(text) if !missing.is_custom(text) => match piece.parser.parse(text, mark) {
            Some(value) if value.is_infinite() && !text.contains(['i', 'I']) => {
                Err(format!("{} is beyond the range of a 64-bit float", quote(text)))
            }
            Some(value) => {
                piece.rounded += u64::from(is_rounded(text, value));
                piece.has_point = piece.has_point || text.contains('.');
                piece.has_comma = piece.has_comma || text.as_bytes().contains(&b',');
                Ok(value)
            }
            None if piece.parser.parse_either(text).is_some() => Err(format!(
                "{} does not fit the decimal {} that this column is read with; \
                 correct it, or pass --decimal",
                quote(text),
                if mark == Decimal::Point { "point" } else { "comma" }
            )),
            None => missing_or(column, cell, "a number"),
        },
        _ => missing_or(column, cell, "a number"),
    })
}

/// The evidence for one of two readings of a column.
#[derive(Default)]
struct Votes {
    first: u64,
    second: u64,
    /// The earliest row that both readings fit, with different results.
    doubt: Option<(usize, String)>,
}

impl Votes {
    fn total(pieces: impl IntoIterator<Item = Self>) -> Self {
        pieces.into_iter().fold(Self::default(), |a, b| Self {
            first: a.first + b.first,
            second: a.second + b.second,
            doubt: a.doubt.or(b.doubt),
        })
    }

    fn doubt(&mut self, row: usize, text: &str) {
        self.doubt.get_or_insert_with(|| (row, quote(text)));
    }
}

/// The mark that most of the values need. Those that need the other are errors later.
fn decimal_mark(column: &Column) -> Result<Decimal> {
    let source = column.source();
    let pieces = column.fold(|state: &mut (Votes, Votes, NumberParser), row, cell| {
        let (own, implied, parser) = state;
        let Cell::Text(text) = cell else { return Ok(()) };
        match (parser.parse(text, Decimal::Point), parser.parse(text, Decimal::Comma)) {
            _ if source.missing.is_custom(text) => {}
            (Some(_), None) => own.first += 1,
            (None, Some(_)) => own.second += 1,
            (Some(a), Some(b)) if a != b => {
                let has_point = text.contains('.');
                match if has_point { source.marks.in_point } else { source.marks.in_comma } {
                    // One stray comma must not turn a column of 1.234 into thousands.
                    Some(Decimal::Point) if has_point => own.first += 1,
                    Some(Decimal::Point) => implied.first += 1,
                    Some(Decimal::Comma) => implied.second += 1,
                    None => implied.doubt(row, text),
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    let (own, implied): (Vec<_>, Vec<_>) = pieces.into_iter().map(|(a, b, _)| (a, b)).unzip();
    let own = Votes::total(own);
    match if own.first + own.second > 0 { own } else { Votes::total(implied) } {
        Votes { doubt: Some((row, text)), .. } => Err(column.locate(row).error(format!(
            "{text} could have a decimal mark or a thousands separator; \
             pass --decimal point or --decimal comma"
        ))),
        votes => Ok(if votes.first >= votes.second { Decimal::Point } else { Decimal::Comma }),
    }
}

fn booleans(column: &Column) -> Result<Vec<f64>> {
    let missing = &column.source().missing;
    let (values, _) = column.convert(|parser: &mut NumberParser, cell| {
        let value = match cell {
            Cell::Boolean(value) => Some(value.into()),
            Cell::Integer(value) => Some(value as f64),
            Cell::Float(value) => Some(value),
            Cell::Text(text) if !missing.is_custom(text) => {
                words::boolean(text).map(f64::from).or_else(|| parser.parse_either(text))
            }
            _ => None,
        };
        let value = value.filter(|&value| value == 0.0 || value == 1.0);
        value.map_or_else(|| missing_or(column, cell, "true or false"), Ok)
    })?;
    Ok(values)
}

fn times(column: &Column) -> Result<Vec<f64>> {
    let (source, habit) = (column.source(), &column.habits.date_order);
    let given = source.options.date_order;
    let convert = |order: Option<DateOrder>| {
        let converted = column.convert(|(): &mut (), cell| match cell {
            Cell::Time(moment) => Ok(moment.seconds()),
            Cell::Text(text) if !source.missing.is_custom(text) => {
                let Some(reading) = time::parse(text, given.is_some()) else {
                    return missing_or(column, cell, "a date or time");
                };
                let moment = reading.under(order).ok_or_else(|| match order {
                    None => ambiguous_date(&quote(text)),
                    Some(order) => format!(
                        "{} does not fit the date order {} that this column is read with; \
                         correct it, or pass --date-order",
                        quote(text),
                        format!("{order:?}").to_lowercase()
                    ),
                });
                moment.map(time::Moment::seconds)
            }
            _ => missing_or(column, cell, "a date or time"),
        });
        converted.map(|(values, _)| values)
    };
    match given.or(habit.get().copied()) {
        Some(order) => convert(Some(order)),
        None => convert(None).or_else(|error| match date_order(column)? {
            Some(order) => convert(Some(*habit.get_or_init(|| order))),
            None => Err(error),
        }),
    }
}

/// The order that most of the dates need, if any needs one.
fn date_order(column: &Column) -> Result<Option<DateOrder>> {
    let missing = &column.source().missing;
    let votes = Votes::total(column.fold(|votes: &mut Votes, _, cell| {
        if let Cell::Text(text) = cell
            && !missing.is_custom(text)
            && let Some(Reading::YearLast { dmy, mdy }) = time::parse(text, false)
        {
            votes.first += u64::from(mdy.is_none());
            votes.second += u64::from(dmy.is_none());
        }
        Ok(())
    })?);
    let order = if votes.first >= votes.second { DateOrder::Dmy } else { DateOrder::Mdy };
    Ok((votes.first + votes.second > 0).then_some(order))
}

fn ambiguous_date(text: &str) -> String {
    format!(
        "the order of day, month and year in {text} is ambiguous; pass --date-order dmy, mdy or \
         ymd, or train with --categorical if these are not dates"
    )
}
