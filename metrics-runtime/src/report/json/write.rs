//! From a row to its fields, and from those to JSON.

use std::fmt::{self, Display};
use std::time::Duration;

use super::syntax::{Fields, datum, list, object};
use super::{VERSION, buckets};
use crate::data::row::{PERCENTILES, Pairs, TIMES};
use crate::data::{Distribution, Number, Rates, Row, SlowCall, Span, Statistic, Window, bucket};
use crate::report::kind;
use crate::report::timestamp::rfc3339;

/// The value of one of a row's own fields.
#[derive(Clone, Copy)]
pub(crate) enum Field<'a> {
    Integer(i128),
    Float(f64),
    Text(&'a str),
    True,
    /// An object, a list or a gauge's value, as JSON text.
    Json(&'a str),
}

struct Visitor<'a> {
    visit: &'a mut dyn FnMut(&'static str, Field<'_>),
    json: String,
}

impl Visitor<'_> {
    fn integer(&mut self, key: &'static str, value: Option<impl Into<i128>>) {
        if let Some(value) = value {
            (self.visit)(key, Field::Integer(value.into()));
        }
    }

    fn number(&mut self, key: &'static str, value: Option<Number>) {
        match value {
            Some(Number::Int(value)) => (self.visit)(key, Field::Integer(value)),
            Some(Number::Float(value)) => (self.visit)(key, Field::Float(value)),
            None => {}
        }
    }

    fn nanos(&mut self, key: &'static str, time: Option<Duration>) {
        self.integer(key, time.map(|time| time.as_nanos() as i128));
    }

    fn text(&mut self, key: &'static str, text: Option<impl AsRef<str>>) {
        if let Some(text) = text {
            (self.visit)(key, Field::Text(text.as_ref()));
        }
    }

    fn json(&mut self, key: &'static str, write: impl FnOnce(&mut String)) {
        self.json.clear();
        write(&mut self.json);
        (self.visit)(key, Field::Json(&self.json));
    }
}

impl Row<'_> {
    /// Each field that the row has, in the order of the line.
    pub(crate) fn fields(&self, visit: &mut dyn FnMut(&'static str, Field<'_>)) {
        let out = &mut Visitor {
            visit,
            json: String::new(),
        };
        out.integer("v", Some(VERSION));
        out.text("time", Some(rfc3339(self.time)));
        (out.visit)("interval_s", Field::Float(self.interval.as_secs_f64()));
        out.text("name", Some(&self.name));
        out.json("labels", |out| texts(out, &self.labels));
        if !self.variables.is_empty() {
            out.json("variables", |out| texts(out, &self.variables));
        }
        out.text("kind", Some(kind::name(self.kind)));
        if self.is_path() {
            out.json("value", |out| self.path_value(out));
        } else {
            self.measurements(out);
            self.trends(out);
            self.call_details(out);
        }
        let origin = &self.origin;
        out.text("host", origin.host.as_ref());
        out.integer("pid", origin.pid);
        out.text("run", origin.run.map(|run| format!("{run:016x}")));
        out.text("reporter", origin.reporter.as_ref());
        out.integer("seq", origin.seq);
        // Last, since it is long and says nothing to a person.
        if let Some(values) = self.distribution() {
            distribution(out, values);
        }
    }

    fn path_value(&self, out: &mut String) {
        let events = &self.events;
        let nanos = |time: Option<Duration>| time.map(|time| time.as_nanos() as i128);
        let figures = [
            ("count", events.count),
            ("sum", events.sum.and_then(Number::whole)),
            ("self", nanos(events.time(Statistic::SelfTime))),
            ("busy", nanos(events.time(Statistic::Busy))),
            ("running", self.state.in_flight.map(i128::from)),
            ("oldest", nanos(events.oldest_age())),
        ];
        object(out, |fields| {
            for (key, figure) in figures {
                if let Some(figure) = figure {
                    fields.integer(key, figure);
                }
            }
        });
    }

    fn measurements(&self, out: &mut Visitor<'_>) {
        let events = &self.events;
        out.integer("count", events.count);
        out.integer("total", self.state.total);
        if let Some(value) = &self.value {
            out.json("value", |out| datum(out, value));
        }
        for (at, key) in ["errors", "panics", "cancelled"].into_iter().enumerate() {
            out.integer(key, events.failures.map(|failures| failures[at]));
        }
        out.integer("in_flight", self.state.in_flight);
        out.number("sum", events.sum);
        out.number("min", events.extremes.map(|[min, _]| min));
        out.number("max", events.extremes.map(|[_, max]| max));
        if let Some(mean) = self.statistic(Statistic::Mean) {
            (out.visit)("mean", Field::Float(mean));
        }
        let percentiles = events.percentiles.or_else(|| events.derived_percentiles());
        for (at, (key, _)) in PERCENTILES.into_iter().enumerate() {
            out.number(key, percentiles.map(|percentiles| percentiles[at]));
        }
        out.text("unit", self.unit());
    }

    fn trends(&self, out: &mut Visitor<'_>) {
        if let Some(rates) = &self.state.rates {
            out.json("rates", |out| {
                object(out, |fields| moving_rates(fields, rates))
            });
        }
        if let Some(windows) = &self.state.windows {
            let windows = Span::ALL.into_iter().zip(**windows);
            out.json("windows", |out| {
                object(out, |fields| {
                    for (span, totals) in windows.filter(|(_, totals)| !totals.covered().is_zero())
                    {
                        object(fields.key(span.as_str()), |fields| window(fields, totals));
                    }
                });
            });
        }
        if self.state.removed {
            (out.visit)("removed", Field::True);
        }
    }

    fn call_details(&self, out: &mut Visitor<'_>) {
        let events = &self.events;
        for (statistic, time) in TIMES.into_iter().zip(events.times) {
            out.nanos(statistic.name(), time);
        }
        out.nanos("oldest", events.oldest_age());
        out.text("oldest_path", self.oldest_path().map(ToString::to_string));
        if !events.slowest.is_empty() {
            out.json("slowest", |out| list(out, &events.slowest, slow_call));
        }
    }
}

impl Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = String::with_capacity(512);
        object(&mut line, |fields| {
            self.fields(&mut |key, field| match field {
                Field::Integer(value) => fields.integer(key, value),
                Field::Float(value) => fields.float(key, value),
                Field::Text(text) => fields.text(key, text),
                Field::True => fields.key(key).push_str("true"),
                Field::Json(json) => fields.key(key).push_str(json),
            });
        });
        f.write_str(&line)
    }
}

fn distribution(out: &mut Visitor<'_>, values: &Distribution) {
    let (scaled, bits) = values.fixed_point();
    if bits > 0 {
        out.json("scaled", |out| {
            object(out, |fields| {
                fields.integer("bits", bits);
                fields.integer("sum", scaled.sum());
                fields.integer("min", scaled.min());
                fields.integer("max", scaled.max());
            });
        });
    }
    let counts = scaled
        .buckets()
        .map(|(range, count)| (bucket::index(*range.start()), count));
    out.text("buckets", Some(buckets::encode(counts)));
}

fn moving_rates(fields: &mut Fields<'_>, rates: &Rates) {
    fields.float("mean", rates.mean());
    fields.float("m1", rates.one_minute());
    fields.float("m5", rates.five_minutes());
    fields.float("m15", rates.fifteen_minutes());
    fields.float("span", rates.over_span());
    fields.float("span_s", rates.span().as_secs_f64());
}

fn window(fields: &mut Fields<'_>, window: Window) {
    fields.float("covered_s", window.covered().as_secs_f64());
    fields.integer("sum", window.sum());
    fields.integer("times", window.times());
    fields.float("tps", window.tps());
    if let Some(average) = window.average() {
        fields.float("average", average);
    }
}

fn slow_call(out: &mut String, call: &SlowCall) {
    object(out, |fields| {
        fields.integer("duration", call.duration().as_nanos());
        fields.text("time", &rfc3339(call.time()));
        fields.text("outcome", call.outcome().as_str());
        object(fields.key("values"), |fields| {
            call.values()
                .for_each(|(key, value)| fields.text(key, value));
        });
        if let Some(id) = call.trace_id() {
            fields.text("trace_id", &id.to_string());
        }
    });
}

fn texts(out: &mut String, pairs: &Pairs<'_>) {
    object(out, |fields| {
        pairs
            .iter()
            .for_each(|(key, value)| fields.text(key, value))
    });
}
