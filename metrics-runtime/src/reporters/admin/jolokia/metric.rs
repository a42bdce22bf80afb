//! A series' attributes, under the names that Dropwizard's JMX reporter gives them.

use serde_json::Value as Json;

use crate::data::{Kind, Series, Value};
use crate::reporters::admin::json::from_datum;
use crate::reporters::admin::{DumpedDistribution, dump};

const NANOS_PER_MILLISECOND: f64 = 1e6;

/// A name, a Java type and a value.
pub(super) type Reading = (&'static str, &'static str, Json);

pub(super) fn attributes(series: &Series) -> Vec<Reading> {
    let (id, total) = (series.id(), series.total());
    let long = |name, value: Json| (name, "long", value);
    let value = || from_datum(&dump::value(total));
    let mut all = match (id.kind(), total) {
        (Kind::Gauge | Kind::Custom, _) => return vec![("Value", "java.lang.Object", value())],
        (Kind::SignedCounter, _) => vec![long("Count", value())],
        (_, Value::Tally(tally)) => vec![long("Count", tally.times().into()), long("Sum", value())],
        _ => vec![long("Count", dump::count(series).into())],
    };
    if let Some(calls) = total.calls() {
        all.extend([
            long("Errors", calls.errors().into()),
            long("Panics", calls.panics().into()),
            long("Cancelled", calls.cancelled().into()),
        ]);
        all.extend(
            calls
                .in_flight()
                .map(|calls| long("InFlight", calls.into())),
        );
    }
    if let Some(rates) = series.rates() {
        all.extend([
            ("MeanRate", "double", rates.mean().into()),
            ("OneMinuteRate", "double", rates.one_minute().into()),
            ("FiveMinuteRate", "double", rates.five_minutes().into()),
            (
                "FifteenMinuteRate",
                "double",
                rates.fifteen_minutes().into(),
            ),
            ("Rate", "double", rates.over_span().into()),
            ("RateUnit", "java.lang.String", "events/second".into()),
        ]);
    }
    if id.kind() == Kind::Histogram {
        all.extend(statistics(total, 1.0));
        all.extend([
            long(
                "Min",
                total.distribution().map(|values| values.min()).into(),
            ),
            long(
                "Max",
                total.distribution().map(|values| values.max()).into(),
            ),
            long("SnapshotSize", total.count().unwrap_or(0).into()),
        ]);
    } else if id.kind() == Kind::Timer || id.options().timed {
        let millis = |nanos: u64| nanos as f64 / NANOS_PER_MILLISECOND;
        all.extend(statistics(total, NANOS_PER_MILLISECOND));
        all.extend([
            (
                "Min",
                "double",
                total.distribution().map(|d| millis(d.min())).into(),
            ),
            (
                "Max",
                "double",
                total.distribution().map(|d| millis(d.max())).into(),
            ),
            ("DurationUnit", "java.lang.String", "milliseconds".into()),
        ]);
    }
    all
}

/// All null while there are no values: no data is not zero.
fn statistics(total: &Value, divisor: f64) -> [Reading; 9] {
    let found = total.distribution().map(DumpedDistribution::of);
    let double = |name, pick: fn(DumpedDistribution) -> f64| {
        (name, "double", found.map(|all| pick(all) / divisor).into())
    };
    [
        double("Mean", |all| all.mean()),
        double("StdDev", |all| all.std_dev()),
        double("50thPercentile", |all| all.p50() as f64),
        double("Median", |all| all.p50() as f64),
        double("75thPercentile", |all| all.p75() as f64),
        double("95thPercentile", |all| all.p95() as f64),
        double("98thPercentile", |all| all.p98() as f64),
        double("99thPercentile", |all| all.p99() as f64),
        double("999thPercentile", |all| all.p999() as f64),
    ]
}
