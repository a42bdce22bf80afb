//! A series' attributes, under the names that Dropwizard's JMX reporter gives them.

use serde_json::Value as Json;

use crate::data::{Kind, Number, Numbers, Series, Statistic, Unit, Value};
use crate::reporters::admin::dump;
use crate::reporters::admin::json::from_datum;

const CALLS: &[(&str, Statistic)] = &[
    ("Errors", Statistic::Errors),
    ("Panics", Statistic::Panics),
    ("Cancelled", Statistic::Cancelled),
    ("InFlight", Statistic::InFlight),
];

/// Of a timed function. Null where they do not apply, so that the attributes do not come and go.
const CALL_TIMES: &[(&str, Statistic)] = &[
    ("SelfTime", Statistic::SelfTime),
    ("BusyTime", Statistic::Busy),
    ("LongestPoll", Statistic::LongestPoll),
    ("Oldest", Statistic::Oldest),
];

/// All null while there are no values: no data is not zero.
const SPREAD: &[(&str, Statistic)] = &[
    ("Mean", Statistic::Mean),
    ("StdDev", Statistic::StdDev),
    ("50thPercentile", Statistic::P50),
    ("Median", Statistic::P50),
    ("75thPercentile", Statistic::P75),
    ("95thPercentile", Statistic::P95),
    ("98thPercentile", Statistic::P98),
    ("99thPercentile", Statistic::P99),
    ("999thPercentile", Statistic::P999),
    ("Min", Statistic::Min),
    ("Max", Statistic::Max),
];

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
    let (numbers, is_timed) = (
        Numbers::of(total),
        id.kind() == Kind::Timer || id.options().timed,
    );
    let attribute = |&(name, statistic): &(&'static str, Statistic)| {
        let number = numbers.get(statistic).map(Number::as_f64);
        match statistic {
            _ if is_timed && statistic.has_unit() => {
                let millis = number.map(|nanos| nanos / Unit::MILLISECOND.size as f64);
                (name, "double", millis.into())
            }
            Statistic::Mean | Statistic::StdDev | Statistic::Quantile(_) => {
                (name, "double", number.into())
            }
            _ => match numbers.get(statistic) {
                Some(Number::Int(whole)) => long(name, from_datum(&whole.into())),
                Some(Number::Float(fraction)) => (name, "double", fraction.into()),
                None => long(name, Json::Null),
            },
        }
    };
    all.extend(CALLS.iter().map(attribute).filter(|it| !it.2.is_null()));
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
    if id.options().timed {
        all.extend(CALL_TIMES.iter().map(attribute));
    }
    if is_timed {
        all.extend(SPREAD.iter().map(attribute));
        all.push(("DurationUnit", "java.lang.String", "milliseconds".into()));
    } else if id.kind() == Kind::Histogram {
        all.extend(SPREAD.iter().map(attribute));
        all.push(long("SnapshotSize", total.count().unwrap_or(0).into()));
    }
    all
}
