//! Headers and rows. Stored files depend on them, so columns never change.

use std::fmt::{Display, Write};

use crate::data::{Calls, Datum, Kind, Numbers, Outcome, Series, SeriesId, Statistic, Unit, Value};
use crate::report::decimal::Fixed;
use crate::report::units::Units;

pub(super) const OUTCOMES_HEADER: &str = "t,ok,errors,panics,cancelled,in_flight";

const DECIMALS: usize = 6;
/// The columns from `max` to `p999`.
#[rustfmt::skip]
const SPREAD: [Statistic; 10] = {
    use Statistic as S;
    [S::Max, S::Mean, S::Min, S::StdDev, S::P50, S::P75, S::P95, S::P98, S::P99, S::P999]
};

/// Dropwizard's five kinds of file, and one for [`Stats`](crate::Stats).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Gauge,
    Counter,
    Histogram,
    Meter,
    Timer,
    Stats,
}

impl Layout {
    pub(super) fn of(id: &SeriesId) -> Self {
        match id.kind() {
            Kind::Gauge | Kind::Custom => Self::Gauge,
            Kind::Timer => Self::Timer,
            Kind::Function if id.options().timed => Self::Timer,
            Kind::Counter | Kind::SignedCounter | Kind::Function => Self::Counter,
            Kind::Histogram => Self::Histogram,
            Kind::Meter => Self::Meter,
            Kind::Stats => Self::Stats,
        }
    }

    pub(super) fn header(self) -> &'static str {
        match self {
            Self::Gauge => "t,value",
            Self::Counter => "t,count",
            Self::Histogram => "t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999",
            Self::Meter => "t,count,mean_rate,m1_rate,m5_rate,m15_rate,rate_unit",
            Self::Timer => {
                "t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999,\
                 mean_rate,m1_rate,m5_rate,m15_rate,rate_unit,duration_unit"
            }
            Self::Stats => "t,sum,times",
        }
    }

    /// `rates` are the mean and the three moving averages, per second.
    pub(super) fn row(self, time: u64, series: &Series, rates: [f64; 4], units: Units) -> String {
        let mut row = Row(time.to_string());
        match (self, series.total()) {
            (Self::Gauge, total) => row.datum(total.datum().unwrap_or(&Datum::Null)),
            (_, Value::SignedCount(count)) => row.cell(count),
            (Self::Stats, Value::Tally(tally)) => row.cell(tally.sum()).cell(tally.times()),
            (Self::Stats, _) => row.cell(0).cell(0),
            (_, total) => row.cell(total.count().unwrap_or(0)),
        };
        let values = series.interval();
        match self {
            Self::Histogram => row.distribution(values, None),
            Self::Meter => row.rates(rates, "events", units),
            Self::Timer => row
                .distribution(values, Some(units.duration))
                .rates(rates, "calls", units)
                .cell(units.duration.plural()),
            Self::Gauge | Self::Counter | Self::Stats => &mut row,
        };
        row.0
    }
}

/// The row of a function's second file, under [`OUTCOMES_HEADER`].
pub(super) fn outcomes(time: u64, total: Option<&Calls>) -> String {
    let mut row = Row(time.to_string());
    for outcome in Outcome::ALL {
        row.cell(total.map_or(0, |calls| calls.of(outcome)));
    }
    match total.and_then(Calls::in_flight) {
        Some(in_flight) => row.cell(in_flight),
        None => row.cell(""),
    };
    row.0
}

struct Row(String);

impl Row {
    fn cell(&mut self, content: impl Display) -> &mut Self {
        let _ = write!(self.0, ",{content}");
        self
    }

    /// No data is not zero, so the cells are then empty.
    fn distribution(&mut self, values: &Value, unit: Option<Unit>) -> &mut Self {
        let (numbers, size) = (Numbers::of(values), unit.map_or(1, |unit| unit.size));
        for statistic in SPREAD {
            let is_whole = unit.is_none() && matches!(statistic, Statistic::Min | Statistic::Max);
            match numbers.get(statistic) {
                None => self.cell(""),
                Some(number) if is_whole => self.cell(number),
                Some(number) => self.cell(Fixed(number.as_f64() / size as f64, DECIMALS)),
            };
        }
        self
    }

    fn rates(&mut self, per_second: [f64; 4], of: &str, units: Units) -> &mut Self {
        for rate in per_second {
            self.cell(Fixed(units.rate(rate), DECIMALS));
        }
        self.cell(units.rate_name(of))
    }

    fn datum(&mut self, datum: &Datum) -> &mut Self {
        match datum {
            Datum::Int(_) | Datum::UInt(_) => self.cell(datum),
            // As in Java, a whole number keeps its `.0`.
            Datum::Float(number) if number.is_finite() => self.cell(format_args!("{number:?}")),
            Datum::Float(number) if number.is_nan() => self.text("NaN"),
            Datum::Float(number) => self.text(if *number > 0.0 {
                "Infinity"
            } else {
                "-Infinity"
            }),
            _ => self.text(&datum.to_string()),
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        let text = without_formulas(text);
        if text.contains([',', ';', '"', '\t', '\r', '\n']) {
            self.cell(format_args!("\"{}\"", text.replace('"', "\"\"")))
        } else {
            self.cell(text)
        }
    }
}

/// Puts an apostrophe before each formula sign that a spreadsheet could find at the start of a
/// cell. One that is set to split on semicolons or tabs does not see our quotes, so it starts
/// cells after those and after line breaks too.
fn without_formulas(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut at_start = true;
    for character in text.chars() {
        if at_start && "=+-@＝＋－＠".contains(character) {
            safe.push('\'');
        }
        safe.push(character);
        let is_skipped = character.is_whitespace() || character.is_control() || character == '"';
        at_start = matches!(character, ';' | '\t' | '\r' | '\n') || (at_start && is_skipped);
    }
    safe
}
