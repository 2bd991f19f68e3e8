//! Reads a column as seconds since 1970, first settling its date order.

use ghist::Notation;
use messages::{Message, Opt, message};

use super::missing_or;
use super::source::Cells;
use crate::cells::Cell;
use crate::parse::time::{self, Moment, ParsedTime};
use crate::{DateOrder, Result};

pub(crate) fn read(column: &impl Cells, notation: &Notation) -> Result<Vec<f64>> {
    let (source, settled) = (column.source(), &column.conventions().date_order);
    let given = source.options.date_order;
    let convert = |order: Option<DateOrder>| {
        let converted = column.convert(|(): &mut (), cell| {
            let cell = cell.trimmed();
            let reading = match cell {
                Cell::Time(moment) => Some(ParsedTime::Certain(moment)),
                Cell::Text(text) if !source.missing.is_custom(text) => {
                    time::parse(text, given.is_some())
                }
                _ => None,
            };
            let Some(reading) = reading else { return missing_or(column, cell, "a date or time") };
            let moment = reading.under(order).ok_or_else(|| unclear(cell, reading, order))?;
            check_zone(cell, moment, notation)?;
            Ok(moment.seconds())
        });
        converted.map(|(values, _)| values)
    };
    match given.or(settled.get().copied()) {
        Some(order) => convert(Some(order)),
        None => convert(None).or_else(|error| match date_order(column)? {
            Some(order) => convert(Some(*settled.get_or_init(|| order))),
            None => Err(error),
        }),
    }
}

/// A time without a zone could be in any, so it cannot be compared with one that has a zone.
fn check_zone(cell: Cell<'_>, moment: Moment, notation: &Notation) -> Result<(), Message> {
    let (fault, remedy) = match (notation, moment.is_zoned) {
        (Notation::Zoned, false) => (
            "has no time zone, but most times in the training data have one",
            "add its offset, as in 2024-01-31T13:00+01:00, or its zone, as with pandas' tz_localize",
        ),
        (Notation::Local, true) => (
            "has a time zone, but most times in the training data have none",
            "convert it to the zone that they are in, and then remove the zone",
        ),
        _ => return Ok(()),
    };
    Err(message!("{} {fault}; {remedy}", cell.quoted()))
}

/// Why a time has no one meaning.
fn unclear(cell: Cell<'_>, reading: ParsedTime, order: Option<DateOrder>) -> Message {
    let text = cell.quoted();
    match (reading, order) {
        (ParsedTime::UnknownZone, _) => message!(
            "the time zone of {text} is unknown, or has several meanings; \
             write its offset instead, as in +01:00"
        ),
        (_, None) => message!(
            "the order of day, month and year in {text} is ambiguous; pass {}, mdy or ymd, or \
             train with {} if these are not dates",
            Opt::DateOrder.with("dmy"),
            Opt::Categorical
        ),
        (_, Some(order)) => message!(
            "{text} does not fit the date order {order} that this column is read with; \
             correct it, or pass {}",
            Opt::DateOrder
        ),
    }
}

/// The order that most of the dates need, if any needs one.
fn date_order(column: &impl Cells) -> Result<Option<DateOrder>> {
    let missing = &column.source().missing;
    let pieces = column.fold(|(day_first, month_first): &mut (u64, u64), _, cell| {
        if let Cell::Text(text) = cell.trimmed()
            && !missing.is_custom(text)
            && let Some(ParsedTime::YearLast { dmy, mdy }) = time::parse(text, false)
        {
            *day_first += u64::from(mdy.is_none());
            *month_first += u64::from(dmy.is_none());
        }
        Ok(())
    })?;
    let day_first: u64 = pieces.iter().map(|piece| piece.0).sum();
    let month_first: u64 = pieces.iter().map(|piece| piece.1).sum();
    let order = if day_first >= month_first { DateOrder::Dmy } else { DateOrder::Mdy };
    Ok((day_first + month_first > 0).then_some(order))
}
