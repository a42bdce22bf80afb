//! From JSON to a row, whose fields must agree with each other.

use serde::Deserialize;
use serde::de::Deserializer;
use serde_json::value::RawValue;

use super::buckets;
use super::scalars::{Amount, Integer, Level, Nanos, Reading, Seconds, Text, Texts, Time, Version};
use crate::data::row::{Events, Origin, State};
use crate::data::{
    CallPath, Distribution, FRACTION_BITS, Kind, Number, Outcome, PathCalls, Rates, Row, RowError,
    SlowCall, TraceId, Window, bucket,
};
use crate::report::kind;

/// Arranging a tree takes time and memory by the square of its depth.
const MAX_PATH_NAMES: usize = 1024;

/// Fields that follow from others, and those of later releases, are passed over.
#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "v")]
    _version: Version,
    time: Time,
    interval_s: Seconds,
    #[serde(borrow)]
    name: Text<'a>,
    #[serde(borrow, default)]
    labels: Texts<'a>,
    #[serde(borrow, default)]
    variables: Texts<'a>,
    kind: Text<'a>,
    count: Option<Integer>,
    total: Option<Integer>,
    #[serde(default, deserialize_with = "even_if_null")]
    value: Option<&'a RawValue>,
    errors: Option<u64>,
    panics: Option<u64>,
    cancelled: Option<u64>,
    in_flight: Option<u64>,
    sum: Option<Amount>,
    min: Option<Level>,
    max: Option<Level>,
    p50: Option<Level>,
    p90: Option<Level>,
    p99: Option<Level>,
    p999: Option<Level>,
    unit: Option<Text<'a>>,
    rates: Option<RatesObject>,
    windows: Option<Box<WindowsObject>>,
    #[serde(default)]
    removed: bool,
    #[serde(rename = "self")]
    self_time: Option<Nanos>,
    busy: Option<Nanos>,
    longest_poll: Option<Nanos>,
    oldest: Option<Nanos>,
    oldest_path: Option<Text<'a>>,
    #[serde(default)]
    slowest: Vec<SlowCallObject<'a>>,
    host: Option<Text<'a>>,
    pid: Option<u32>,
    run: Option<Text<'a>>,
    reporter: Option<Text<'a>>,
    seq: Option<u64>,
    scaled: Option<Scaled>,
    buckets: Option<Text<'a>>,
}

/// The values that the buckets hold, which are the recorded ones times 2 to the power of `bits`.
#[derive(Clone, Copy, Deserialize)]
struct Scaled {
    bits: u32,
    sum: Integer,
    min: u64,
    max: u64,
}

fn even_if_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

#[derive(Deserialize)]
struct RatesObject {
    mean: f64,
    m1: f64,
    m5: f64,
    m15: f64,
    span: f64,
    span_s: Seconds,
}

#[derive(Deserialize)]
struct WindowsObject {
    minute: Option<WindowObject>,
    hour: Option<WindowObject>,
    day: Option<WindowObject>,
}

#[derive(Deserialize)]
struct WindowObject {
    covered_s: Seconds,
    sum: Integer,
    times: i64,
}

#[derive(Deserialize)]
struct SlowCallObject<'a> {
    duration: Nanos,
    time: Time,
    #[serde(borrow)]
    outcome: Text<'a>,
    #[serde(default)]
    values: Texts<'a>,
    trace_id: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct PathObject {
    count: u64,
    sum: Nanos,
    #[serde(rename = "self")]
    self_time: Nanos,
    busy: Option<Nanos>,
    running: Option<u64>,
    oldest: Option<Nanos>,
}

impl<'a> Row<'a> {
    /// Reads one line of a JSON report, of this release or any earlier one.
    ///
    /// ```
    /// use metertree::data::Row;
    ///
    /// let line = r#"{"v":1,"time":"2026-03-01T09:01:00.000Z","interval_s":60.0,"name":"hits","labels":{},"kind":"counter","count":3,"total":9}"#;
    /// let row = Row::parse(line)?;
    /// assert_eq!((row.name(), row.count()), ("hits", Some(3)));
    /// assert_eq!(row.to_string(), line);
    /// # Ok::<(), metertree::data::RowError>(())
    /// ```
    pub fn parse(json: &'a str) -> Result<Self, RowError> {
        let line: Line<'a> = serde_json::from_str(json).map_err(unreadable)?;
        line.into_row()
    }

    /// The row with which `text` begins, and its length in bytes.
    pub(super) fn parse_start(text: &'a str) -> Result<(Self, usize), RowError> {
        let mut lines = serde_json::Deserializer::from_str(text).into_iter::<Line<'a>>();
        let line = lines.next().ok_or_else(torn)?.map_err(unreadable)?;
        Ok((line.into_row()?, lines.byte_offset()))
    }
}

pub(super) fn torn() -> RowError {
    RowError {
        message: "the row is torn".into(),
        is_torn: true,
    }
}

pub(super) fn invalid(why: impl std::fmt::Display) -> RowError {
    RowError {
        message: format!("bad row: {why}"),
        is_torn: false,
    }
}

fn unreadable(error: serde_json::Error) -> RowError {
    // Its line and column count from the start of the row, which would mislead.
    let message = error.to_string();
    let why = message
        .rsplit_once(" at line ")
        .map_or(&*message, |(why, _)| why);
    match why {
        "recursion limit exceeded" => invalid("its value nests more than 127 levels deep"),
        _ if error.is_data() => invalid(crate::id::text::cut(why)),
        _ => torn(),
    }
}

impl<'a> Line<'a> {
    fn into_row(mut self) -> Result<Row<'a>, RowError> {
        let kind = kind::named(&self.kind.0).ok_or_else(|| invalid("its `kind` is unknown"))?;
        let (events, value) = match (kind, self.value) {
            (Kind::Gauge, Some(value)) if self.name.0 == PathCalls::SERIES => {
                (self.path_events(value)?, None)
            }
            (Kind::Gauge, Some(value)) => {
                let Reading(reading) = serde_json::from_str(value.get()).map_err(unreadable)?;
                (Events::default(), Some(reading))
            }
            (Kind::Gauge, None) => (Events::default(), None),
            _ => (self.events(kind)?, None),
        };
        let run = self
            .run
            .map(|run| u64::from_str_radix(&run.0, 16))
            .transpose();
        Ok(Row {
            time: self.time.0,
            interval: self.interval_s.0,
            name: self.name.0,
            labels: self.labels.0,
            variables: self.variables.0,
            kind,
            unit: self.unit.map(|unit| unit.0),
            origin: Origin {
                host: self.host.map(|host| host.0),
                pid: self.pid,
                run: run.map_err(|_| invalid("its `run` is not hexadecimal"))?,
                reporter: self.reporter.map(|reporter| reporter.0),
                seq: self.seq,
            },
            events,
            state: State {
                total: self.total.map(|total| total.0),
                in_flight: self.in_flight,
                rates: self.rates.map(RatesObject::into_rates),
                windows: self.windows.map(|windows| windows.into_windows(kind)),
                removed: self.removed,
            },
            value,
        })
    }

    fn path_events(&mut self, value: &RawValue) -> Result<Events, RowError> {
        match &*self.labels.0 {
            [(key, path)] if key == "path" => {
                if path.len() > MAX_PATH_NAMES && path.split(" > ").count() > MAX_PATH_NAMES {
                    return Err(invalid(format_args!(
                        "its path nests more than {MAX_PATH_NAMES} calls deep"
                    )));
                }
            }
            _ => return Err(invalid("a path needs the one label `path`")),
        }
        let path: PathObject = serde_json::from_str(value.get()).map_err(unreadable)?;
        self.in_flight = path.running;
        Ok(Events {
            oldest: path.oldest.map(|age| (age.0, None)),
            count: Some(path.count.into()),
            sum: Some(Number::Int(path.sum.0.as_nanos() as i128)),
            self_time: Some(path.self_time.0),
            busy: path.busy.map(|busy| busy.0),
            ..Events::default()
        })
    }

    fn events(&self, kind: Kind) -> Result<Events, RowError> {
        let count = self
            .count
            .ok_or_else(|| invalid("missing field `count`"))?
            .0;
        let failures = [self.errors, self.panics, self.cancelled].map(Option::unwrap_or_default);
        let extremes = self.min.zip(self.max).map(|(min, max)| [min.0, max.0]);
        // Signed counters and `Stats` may go down.
        let may_be_negative = matches!(kind, Kind::Counter | Kind::Histogram) && extremes.is_none();
        let sum = self.sum.map(|sum| sum.0);
        if !may_be_negative && (count < 0 || sum.is_some_and(|sum| sum.as_f64() < 0.0)) {
            return Err(invalid("its `count` or `sum` is negative"));
        }
        if kind == Kind::Function && failures.map(i128::from).iter().sum::<i128>() > count {
            return Err(invalid("more calls failed than its `count`"));
        }
        if extremes.is_some_and(|[min, max]| min.as_f64() > max.as_f64()) {
            return Err(invalid("its `min` is above its `max`"));
        }
        let distribution = self
            .buckets
            .as_ref()
            .map(|text| self.distribution(&text.0, count));
        let stated = || Some([self.p50?.0, self.p90?.0, self.p99?.0, self.p999?.0]);
        let time = |nanos: Option<Nanos>| nanos.map(|nanos| nanos.0);
        let oldest_path = || {
            self.oldest_path
                .as_ref()
                .map(|path| CallPath::parse(&path.0))
        };
        let mut events = Events {
            count: Some(count),
            failures: (kind == Kind::Function).then_some(failures),
            sum,
            extremes,
            percentiles: stated().filter(|_| distribution.is_none()),
            distribution: distribution.transpose()?,
            self_time: time(self.self_time),
            busy: time(self.busy),
            longest_poll: time(self.longest_poll),
            oldest: self.oldest.map(|age| (age.0, oldest_path())),
            slowest: self
                .slowest
                .iter()
                .map(SlowCallObject::to_call)
                .collect::<Result<_, _>>()?,
        };
        events.follow_distribution();
        Ok(events)
    }

    fn distribution(&self, text: &str, count: i128) -> Result<Distribution, RowError> {
        let buckets =
            buckets::decode(text).ok_or_else(|| invalid("its `buckets` cannot be decoded"))?;
        let whole = |level: Option<Level>| level?.0.whole()?.try_into().ok();
        let unscaled = || {
            Some(Scaled {
                bits: 0,
                sum: Integer(self.sum?.0.whole()?),
                min: whole(self.min)?,
                max: whole(self.max)?,
            })
        };
        let Scaled {
            bits,
            sum,
            min,
            max,
        } = (self.scaled.or_else(unscaled))
            .filter(|scaled| {
                scaled.bits <= FRACTION_BITS && scaled.sum.0 >= 0 && scaled.min <= scaled.max
            })
            .ok_or_else(|| invalid("its `buckets` lack a valid `sum`, `min` and `max`"))?;

        let ends =
            [buckets.first(), buckets.last()].map(|end| end.map_or(0, |end| usize::from(end.0)));
        let values = Distribution::from_parts(buckets, sum.0.unsigned_abs(), min, max);
        let held = values.as_ref().map_or(0, Distribution::count);
        if i128::from(held) != count {
            return Err(invalid(format_args!(
                "its `buckets` hold {held} values, but its `count` is {count}"
            )));
        }
        // A change of scale may have rounded the maximum into the next bucket.
        let agree =
            ends[0] == bucket::index(min) && (ends[1]..=ends[1] + 1).contains(&bucket::index(max));
        let values = values.filter(|_| agree).map(|values| values.divided(bits));
        values.ok_or_else(|| invalid("its `buckets` disagree with its `min` and `max`"))
    }
}

impl RatesObject {
    fn into_rates(self) -> Rates {
        Rates {
            mean: self.mean,
            moving: [self.m1, self.m5, self.m15],
            over_span: self.span,
            span: self.span_s.0,
        }
    }
}

impl WindowsObject {
    fn into_windows(self, kind: Kind) -> Box<[Window; 3]> {
        let window = |window: WindowObject| Window {
            sum: window.sum.0,
            times: window.times,
            covered: window.covered_s.0,
            timed: matches!(kind, Kind::Timer | Kind::Function),
        };
        Box::new(
            [self.minute, self.hour, self.day].map(|found| found.map(window).unwrap_or_default()),
        )
    }
}

impl SlowCallObject<'_> {
    fn to_call(&self) -> Result<SlowCall, RowError> {
        let outcome = Outcome::ALL
            .into_iter()
            .find(|outcome| outcome.as_str() == self.outcome.0);
        let trace_id = |text: &Text<'_>| {
            TraceId::from_bytes(u128::from_str_radix(&text.0, 16).ok()?.to_be_bytes())
        };
        let values = self.values.0.iter();
        Ok(SlowCall {
            duration: self.duration.0,
            time: self.time.0,
            outcome: outcome.ok_or_else(|| invalid("a slow call's `outcome` is unknown"))?,
            values: values
                .map(|(key, value)| ((**key).into(), (**value).into()))
                .collect(),
            trace_id: self.trace_id.as_ref().and_then(trace_id),
        })
    }
}
