//! From JSON to a row, whose fields must agree with each other.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use super::VERSION;
use super::cursor::{Cursor, Result};
use super::nested::{Scaled, distribution, pairs, rates, scaled, slow_call, windows};
use super::reading::Reading;
use crate::data::row::Events;
use crate::data::{CallPath, Kind, Number, PathCalls, Row, RowError, Statistic};
use crate::report::kind;

/// Arranging a tree takes time and memory by the square of its depth.
const MAX_PATH_NAMES: usize = 1024;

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
    pub fn parse(json: &'a str) -> std::result::Result<Self, RowError> {
        let mut json = Cursor::new(json);
        let row = Self::read(&mut json)?;
        match json.peek() {
            None => Ok(row),
            Some(_) => Err(RowError::invalid("more text follows it")),
        }
    }

    pub(super) fn read(json: &mut Cursor<'a>) -> Result<Self> {
        let (mut row, mut loose) = (
            Self::blank(SystemTime::UNIX_EPOCH, Duration::ZERO),
            Loose::default(),
        );
        json.object(|json, key| {
            row.read_field(&mut loose, json, &key)
                .map_err(|error| error.in_field(&key))
        })?;
        // The start of one row has run into the rest of another.
        if loose.required.iter().any(|&times| times > 1) {
            return Err(RowError::torn());
        }
        if let Some(at) = loose.required.iter().position(|&times| times == 0) {
            return Err(RowError::invalid(format_args!(
                "it has no `{}`",
                REQUIRED[at]
            )));
        }
        if let Some(json) = &mut loose.early_value {
            row.read_value(json)
                .map_err(|error| error.in_field("value"))?;
        }
        match row.kind {
            Kind::Gauge
                if row.name == PathCalls::SERIES
                    && row.events.time(Statistic::SelfTime).is_some() =>
            {
                row.check_path()?
            }
            Kind::Gauge => row.events = Events::default(),
            _ => {
                row.value = None;
                row.check_events(&loose)?;
            }
        }
        Ok(row)
    }

    /// Fields that follow from others, and those of later releases, are passed over.
    #[inline(always)]
    fn read_field(
        &mut self,
        loose: &mut Loose<'a>,
        json: &mut Cursor<'a>,
        key: &str,
    ) -> Result<()> {
        let (events, state, origin) = (&mut self.events, &mut self.state, &mut self.origin);
        let met = &mut loose.required;
        if json.peek() == Some(b'n') && key != "value" {
            // `null`, as a tool may write for a field that is absent.
            return json.skip();
        }
        match key.as_bytes() {
            b"v" => met[0] += version(json).map(|()| 1)?,
            b"time" => (met[1], self.time) = (met[1] + 1, json.time()?),
            b"interval_s" => (met[2], self.interval) = (met[2] + 1, json.seconds()?),
            b"name" => (met[3], self.name) = (met[3] + 1, json.string()?),
            b"kind" => {
                let kind = kind::named(&json.string()?);
                self.kind = kind.ok_or_else(|| RowError::invalid("it is unknown"))?;
                met[4] += 1;
            }
            b"labels" => self.labels = pairs(json)?,
            b"variables" => self.variables = pairs(json)?,
            b"value" if met[3] > 0 => self.read_value(json)?,
            b"value" => {
                loose.early_value = Some(json.clone());
                json.skip()?;
            }
            b"count" => events.count = Some(json.integer()?),
            b"total" => state.total = Some(json.integer()?),
            b"errors" => loose.failures[0] = json.integer()?,
            b"panics" => loose.failures[1] = json.integer()?,
            b"cancelled" => loose.failures[2] = json.integer()?,
            b"in_flight" => state.in_flight = Some(json.integer()?),
            b"sum" => events.sum = Some(json.number()?),
            b"min" => loose.extremes[0] = Some(json.number()?),
            b"max" => loose.extremes[1] = Some(json.number()?),
            b"p50" => loose.percentiles[0] = Some(json.number()?),
            b"p90" => loose.percentiles[1] = Some(json.number()?),
            b"p99" => loose.percentiles[2] = Some(json.number()?),
            b"p999" => loose.percentiles[3] = Some(json.number()?),
            b"unit" => self.unit = Some(json.string()?),
            b"rates" => state.rates = Some(rates(json)?),
            b"windows" => state.windows = Some(windows(json)?),
            b"removed" => state.removed = json.with_serde()?,
            b"oldest" => events.oldest.get_or_insert_default().0 = json.nanos()?,
            b"oldest_path" => {
                events.oldest.get_or_insert_default().1 = Some(CallPath::parse(&json.string()?))
            }
            b"slowest" => {
                json.list(|json| slow_call(json).map(|call| events.slowest.push(call)))?
            }
            b"host" => origin.host = Some(json.string()?),
            b"pid" => origin.pid = Some(json.integer()?),
            b"run" => {
                let run = u64::from_str_radix(&json.string()?, 16);
                origin.run =
                    Some(run.map_err(|_| RowError::invalid("expected hexadecimal digits"))?);
            }
            b"reporter" => origin.reporter = Some(json.string()?),
            b"seq" => origin.seq = Some(json.integer()?),
            b"scaled" => loose.scaled = Some(scaled(json)?),
            b"buckets" => loose.buckets = Some(json.string()?),
            b"mean" => json.skip()?,
            _ => time_or_skip(events, json, key)?,
        }
        Ok(())
    }

    fn read_value(&mut self, json: &mut Cursor<'a>) -> Result<()> {
        if self.name != PathCalls::SERIES {
            self.value = Some(json.with_serde::<Reading>()?.0);
            return Ok(());
        }
        let events = &mut self.events;
        json.object(|json, key| {
            match &*key {
                "count" => events.count = Some(json.integer::<u64>()?.into()),
                "sum" => events.sum = Some(Number::Int(json.nanos()?.as_nanos() as i128)),
                "running" => self.state.in_flight = Some(json.integer()?),
                "oldest" => events.oldest = Some((json.nanos()?, None)),
                key => time_or_skip(events, json, key)?,
            }
            Ok(())
        })
    }

    fn check_path(&self) -> Result<()> {
        let is_deep =
            |path: &str| path.len() > MAX_PATH_NAMES && path.split(" > ").count() > MAX_PATH_NAMES;
        match &*self.labels {
            [(_, path)] if is_deep(path) => Err(RowError::invalid(format_args!(
                "its path nests more than {MAX_PATH_NAMES} calls deep"
            ))),
            [(key, _)]
                if key == "path" && self.events.count.is_some() && self.events.sum.is_some() =>
            {
                Ok(())
            }
            _ => Err(RowError::invalid(
                "a path needs the one label `path`, a `count` and a `sum`",
            )),
        }
    }

    fn check_events(&mut self, loose: &Loose<'_>) -> Result<()> {
        let events = &mut self.events;
        let count = events
            .count
            .ok_or_else(|| RowError::invalid("it has no `count`"))?;
        events.failures = (self.kind == Kind::Function).then_some(loose.failures);
        if events
            .failures
            .is_some_and(|failures| failures.map(i128::from).iter().sum::<i128>() > count)
        {
            return Err(RowError::invalid("more calls failed than its `count`"));
        }
        if let Some(windows) = &mut self.state.windows {
            let is_timed = matches!(self.kind, Kind::Timer | Kind::Function);
            windows
                .iter_mut()
                .for_each(|window| window.timed = is_timed);
        }
        if let Some(text) = &loose.buckets {
            let scaled = loose
                .scaled
                .or_else(|| Scaled::of_whole(events.sum?, loose.extremes));
            events.distribution = Some(distribution(text, count, scaled)?);
            events.follow_distribution();
            return Ok(());
        }

        events.extremes = loose.extremes[0].zip(loose.extremes[1]).map(Into::into);
        if let [Some(p50), Some(p90), Some(p99), Some(p999)] = loose.percentiles {
            events.percentiles = Some([p50, p90, p99, p999]);
        }
        // Signed counters and `Stats` may go down.
        let is_signed =
            matches!(self.kind, Kind::Counter | Kind::Histogram) && events.extremes.is_none();
        if !is_signed && (count < 0 || events.sum.is_some_and(|sum| sum.as_f64() < 0.0)) {
            return Err(RowError::invalid("its `count` or `sum` is negative"));
        }
        if events
            .extremes
            .is_some_and(|[min, max]| !(0.0..=max.as_f64()).contains(&min.as_f64()))
        {
            return Err(RowError::invalid(
                "its `min` is negative, or above its `max`",
            ));
        }
        Ok(())
    }
}

const REQUIRED: [&str; 5] = ["v", "time", "interval_s", "name", "kind"];

/// The fields that can be placed only once all have been read, since a tool may have reordered them.
#[derive(Default)]
struct Loose<'a> {
    /// How often each was met.
    required: [usize; REQUIRED.len()],
    /// It came before the name, which says whether it is a path's.
    early_value: Option<Cursor<'a>>,
    failures: [u64; 3],
    extremes: [Option<Number>; 2],
    percentiles: [Option<Number>; 4],
    scaled: Option<Scaled>,
    buckets: Option<Cow<'a, str>>,
}

#[inline]
fn time_or_skip(events: &mut Events, json: &mut Cursor<'_>, key: &str) -> Result<()> {
    match events.time_named(key) {
        Some(time) => json.nanos().map(|nanos| *time = Some(nanos)),
        None => json.skip(),
    }
}

fn version(json: &mut Cursor<'_>) -> Result<()> {
    match json.integer()? {
        VERSION => Ok(()),
        other => Err(RowError::invalid(format_args!(
            "this release reads version {VERSION}, not {other}; upgrade metertree"
        ))),
    }
}
