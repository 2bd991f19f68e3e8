//! [`gbm::Calendar::value`] in a graph. The operations are the same, in the same order, and so is every
//! bit of the result. A time that is not finite becomes NaN in its first remainder.

use gbm::CalendarPart;

use super::proto::Graph;
use crate::export::Obstacle;

const DAY: f64 = 86_400.0;

impl Graph {
    /// The whole seconds since 1970 on the clock of a zone with these offsets.
    pub fn local_time(&mut self, time: &str, offsets: &[(i64, i32)]) -> String {
        let seconds = self.apply("Floor", &[time]);
        if offsets.is_empty() {
            return seconds;
        }
        let (starts, offsets) =
            offsets.iter().map(|&(start, offset)| (start as f64, f64::from(offset))).unzip();
        let change = self.search(starts, time);
        let offset = self.pick(offsets, &change);
        self.apply("Add", &[&seconds, &offset])
    }

    pub fn calendar(&mut self, part: CalendarPart, local: &str) -> Result<String, Obstacle> {
        Ok(match part {
            CalendarPart::Hour => {
                let seconds = self.remainder(local, DAY);
                let minutes = self.quotient(&seconds, 60.0);
                self.apply_number("Div", &minutes, 60.0)
            }
            CalendarPart::Weekday => {
                let days = self.quotient(local, DAY);
                let since_monday = self.apply_number("Add", &days, 3.0);
                self.remainder(&since_monday, 7.0)
            }
            CalendarPart::DayOfYear => {
                let since_march = self.days_since_march(local);
                let since_january = self.apply_number("Add", &since_march, 60.0);
                let of_year = self.remainder(&since_january, 366.0);
                self.apply_number("Add", &of_year, 1.0)
            }
            CalendarPart::DayOfMonth => {
                let since_march = self.days_since_march(local);
                let of_month = self.day_of_cycle(&since_march, 153.0, 5.0, 2.0);
                self.apply_number("Add", &of_month, 1.0)
            }
            _ => return Err(Obstacle(format!("its calendar part {part:?}"))),
        })
    }

    fn days_since_march(&mut self, local: &str) -> String {
        let days = self.quotient(local, DAY);
        let since_era = self.apply_number("Sub", &days, 11_017.0);
        let of_era = self.remainder(&since_era, 146_097.0);
        let of_century = self.day_of_cycle(&of_era, 146_097.0, 4.0, 3.0);
        self.day_of_cycle(&of_century, 1461.0, 4.0, 3.0)
    }

    /// The day within a month, year or century, where `cycles` of them have `length` days. The `phase`
    /// decides which of them are the longer ones.
    fn day_of_cycle(&mut self, days: &str, length: f64, cycles: f64, phase: f64) -> String {
        let scaled = self.apply_number("Mul", days, cycles);
        let shifted = self.apply_number("Add", &scaled, phase);
        let within = self.remainder(&shifted, length);
        self.quotient(&within, cycles)
    }

    fn quotient(&mut self, value: &str, divisor: f64) -> String {
        let ratio = self.apply_number("Div", value, divisor);
        self.apply("Floor", &[&ratio])
    }

    fn remainder(&mut self, value: &str, divisor: f64) -> String {
        let quotient = self.quotient(value, divisor);
        let multiple = self.apply_number("Mul", &quotient, divisor);
        self.apply("Sub", &[value, &multiple])
    }
}
