//! Replays the cases of SkyWalking's alarm vectors, whichever form their rules have.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use metertree::alarm::{Alarm, Alarms};
use metertree::oal::{Source, oal};
use metertree::{Error, ManualClock, Pipeline, Registry};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);
const MINUTE_ZERO: Duration = Duration::from_millis(1_709_250_600_000);

/// Declares a source whose entity has these roles.
macro_rules! source {
    ($name:ident: $($role:ident),*) => {
        #[derive(Source)]
        struct $name<'a> {
            $(#[source($role)] $role: &'a str,)*
            value: i64,
        }
    };
}

source!(Instance: service, instance);
source!(Endpoint: service, endpoint);
source!(Relation: service, dest_service);
source!(InstanceRelation: service, instance, dest_service, dest_instance);
source!(EndpointRelation: service, endpoint, dest_service, dest_endpoint);

#[derive(Source)]
struct Service<'a> {
    #[source(service)]
    service: &'a str,
    metric: &'a str,
    label: &'a str,
    value: i64,
    exact: f64,
}

// Each bucket gets one sample, so its mean is the vector's value.
oal! {
    struct Given;

    service_resp_time = from(Service.value).filter(metric == "service_resp_time").longAvg();
    service_sla = from(Service.value).filter(metric == "service_sla").longAvg();
    service_cpm = from(Service.value).filter(metric == "service_cpm").longAvg();
    load = from(Service.exact).filter(metric == "load").doubleAvg();
    codes = from(Service.*).filter(metric == "codes").labelAvg(label, value);
    service_percentile = from(Service.value).filter(metric == "service_percentile").percentile2(1);
    service_instance_resp_time = from(Instance.value).longAvg();
    endpoint_resp_time = from(Endpoint.value).longAvg();
    service_relation_server_resp_time = from(Relation.value).longAvg();
    service_instance_relation_server_resp_time = from(InstanceRelation.value).longAvg();
    endpoint_relation_resp_time = from(EndpointRelation.value).longAvg();
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn deliver(given: &Given, metric: &str, entity: &Value, point: &Value) {
    let names: Vec<&str> = entity
        .as_str()
        .into_iter()
        .chain(items(entity).map(text))
        .collect();
    let (service, value) = (names[0], point.as_i64().unwrap_or_default());
    let to_service = |label, point: &Value| {
        let exact = point.as_f64().unwrap();
        given.dispatch(&Service {
            service,
            metric,
            label,
            value: exact as i64,
            exact,
        });
    };
    match (metric, &names[1..]) {
        ("codes", []) => {
            for (label, point) in point.as_object().unwrap() {
                to_service(label.trim_start_matches("{n=").trim_end_matches('}'), point);
            }
        }
        ("service_percentile", []) => {
            let labelled = point
                .as_object()
                .into_iter()
                .flat_map(|ranks| ranks.values());
            for (point, samples) in items(point).chain(labelled).zip([50, 25, 15, 5, 5]) {
                (0..samples).for_each(|_| to_service("", point));
            }
        }
        (_, []) => to_service("", point),
        ("service_instance_resp_time", &[instance]) => {
            given.dispatch(&Instance {
                service,
                instance,
                value,
            });
        }
        ("endpoint_resp_time", &[endpoint]) => given.dispatch(&Endpoint {
            service,
            endpoint,
            value,
        }),
        (_, &[dest_service]) => given.dispatch(&Relation {
            service,
            dest_service,
            value,
        }),
        ("endpoint_relation_resp_time", &[endpoint, dest_service, dest_endpoint]) => {
            given.dispatch(&EndpointRelation {
                service,
                endpoint,
                dest_service,
                dest_endpoint,
                value,
            });
        }
        (_, &[instance, dest_service, dest_instance]) => {
            given.dispatch(&InstanceRelation {
                service,
                instance,
                dest_service,
                dest_instance,
                value,
            });
        }
        _ => panic!("no source for {metric} of {entity}"),
    }
}

fn start(clock: &ManualClock, alarms: Alarms) -> Result<(Given, Pipeline), Error> {
    let registry = Registry::with_clock(clock.clock());
    let given = Given::register(&registry);
    let builder = metertree::builder()
        .registry(registry)
        .set("metrics.reporters", "none");
    Ok((given, builder.alarms(alarms.log(false)).manual()?))
}

pub fn accepts(check: &Value) -> bool {
    start(
        &ManualClock::new(),
        Alarms::new().yaml(text(&check["settings"])),
    )
    .is_ok()
}

/// The cases that are not about late values or the timing of checks.
fn cases(vectors: &Value) -> impl Iterator<Item = &Value> {
    let applies = |case: &&Value| case["extra"].is_null() && case["engine_start_ms"].is_null();
    items(&vectors["cases"]).filter(applies)
}

fn replay(case: &Value) -> Vec<Alarm> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.yml");
    std::fs::write(&path, text(&case["settings"])).unwrap();
    let clock = ManualClock::starting_at(UNIX_EPOCH + MINUTE_ZERO);
    let (sender, heard) = mpsc::channel();
    let alarms = Alarms::new()
        .file(&path)
        .on_alarm(move |alarm| sender.send(alarm.clone()).unwrap());
    let (given, mut pipeline) = start(&clock, alarms).unwrap();
    for minute in 0..case["minutes"].as_u64().unwrap() {
        for reload in items(&case["reloads"]).filter(|reload| reload["at"] == minute) {
            std::fs::write(&path, text(&reload["settings"])).unwrap();
        }
        for series in items(&case["series"]) {
            let point = &series["values"][minute as usize];
            if !point.is_null() {
                deliver(&given, text(&series["metric"]), &series["entity"], point);
            }
        }
        clock.advance(MINUTE);
        pipeline.tick(clock.now());
    }
    drop(pipeline);
    heard.try_iter().collect()
}

/// The minute whose closing this is.
fn minute(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH + MINUTE_ZERO)
        .unwrap()
        .as_secs()
        / 60
        - 1
}

/// In the layout of `expected`.
fn timetable<'a>(alarms: impl IntoIterator<Item = &'a Alarm>) -> Value {
    let mut table: BTreeMap<_, BTreeMap<_, BTreeMap<_, Vec<u64>>>> = BTreeMap::new();
    for alarm in alarms {
        let kind = if alarm.recovery_time().is_some() {
            "recovery"
        } else {
            "firing"
        };
        let kinds = table
            .entry(alarm.rule())
            .or_default()
            .entry(alarm.name())
            .or_default();
        let time = alarm.recovery_time().unwrap_or(alarm.start_time());
        kinds.entry(kind).or_default().push(minute(time));
    }
    json!(table)
}

fn check_messages(case: &Value, alarms: &[Alarm]) {
    let minute_of =
        |millis: &Value| Some((millis.as_u64()? - MINUTE_ZERO.as_millis() as u64) / 60_000);
    for expected in items(&case["expected_messages"]) {
        let is_it = |alarm: &&Alarm| {
            alarm.rule() == expected["ruleName"]
                && Some(minute(alarm.start_time())) == minute_of(&expected["startTime"])
                && alarm.recovery_time().map(minute) == minute_of(&expected["recoveryTime"])
        };
        let alarm = alarms
            .iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("nothing like {expected}"));
        let tags: Vec<_> = alarm
            .tags()
            .map(|(key, value)| json!({"key": key, "value": value}))
            .collect();
        let actual = json!({
            "scopeId": alarm.scope_id(), "scope": alarm.scope(), "name": alarm.name(),
            "id0": alarm.id0(), "id1": alarm.id1(), "alarmMessage": alarm.message(), "tags": tags,
            "expression": alarm.expression(), "hooks": alarm.hooks().collect::<Vec<_>>(),
        });
        for (key, value) in actual.as_object().unwrap() {
            assert_eq!(
                expected.get(key).unwrap_or(value),
                value,
                "{key} of {expected}"
            );
        }
    }
}

/// What the case's series number `series` delivers in a minute.
pub fn point(case: &Value, series: usize, minute: usize) -> &Value {
    &case["series"][series]["values"][minute]
}

pub fn exceeds(point: &Value, threshold: f64) -> bool {
    point.as_f64().is_some_and(|value| value > threshold)
}

/// When a rule that holds in the given minutes should notify for `shop`; null if never.
pub fn due(
    case: &Value,
    silence: usize,
    observation: usize,
    holds: impl Fn(usize) -> bool,
) -> Value {
    let mut kinds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let mut notified = None;
    for minute in 0..case["minutes"].as_u64().unwrap() as usize {
        if notified.is_some_and(|last| minute <= last + silence) {
            continue;
        }
        if holds(minute) {
            kinds.entry("firing").or_default().push(minute);
            notified = Some(minute);
        } else if notified.is_some() && !(minute.saturating_sub(observation)..minute).any(&holds) {
            kinds.entry("recovery").or_default().push(minute);
            notified = None;
        }
    }
    if kinds.is_empty() {
        Value::Null
    } else {
        json!({ "shop": kinds })
    }
}

/// The right timetable of each rule in a case where upstream has this quirk.
type Corrected = fn(&Value, &str) -> Vec<(&'static str, Value)>;

/// Replays every case in `file`. `upstream_sends` picks the notices that its timetables can hold.
pub fn check_cases(file: &str, corrected: Corrected, upstream_sends: fn(&Alarm) -> bool) {
    let vectors = crate::load(file);
    assert!(cases(&vectors).count() > 10);
    for case in cases(&vectors) {
        let alarms = replay(case);
        if let Some(quirk) = case["quirk"].as_str() {
            for (rule, expected) in corrected(case, quirk) {
                assert_eq!(timetable(&alarms)[rule], expected, "{rule}: {quirk}");
            }
        } else {
            let sent = alarms.iter().filter(|alarm| upstream_sends(alarm));
            assert_eq!(timetable(sent), case["expected"], "{}", case["name"]);
            check_messages(case, &alarms);
        }
    }
}
