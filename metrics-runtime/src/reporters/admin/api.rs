//! The JSON query API under `/api/`.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::access::Access;
use super::dump::{Dump, DumpedSeries};
use super::history::{History, Plot};
use super::json::{epoch_millis, respond};
use super::tree::Node;
use super::view::sorted_series;
use super::{managed, url};
use crate::Registry;
use crate::data::{Kind, Selector, Series, Value};
use crate::net::server::{Request, Response};
use crate::report::Context;
use crate::settings::suggestion;
use crate::sync::Lock;

const ENDPOINTS: [&str; 8] = [
    "tree",
    "dump",
    "select",
    "functions",
    "history",
    "alarms",
    "objects",
    "info",
];
const PARAMETERS: [&str; 4] = ["pattern", "search", "id", "limit"];

#[derive(Serialize)]
struct Tree<'a> {
    matched: usize,
    root: Node<'a>,
}

#[derive(Serialize)]
struct Plotted {
    series: DumpedSeries,
    plot: Plot,
}

pub(super) fn answer(
    endpoint: &str,
    request: &Request,
    context: &Context,
    history: &Lock<History>,
    access: &Access,
) -> Response {
    let query = match Query::parse(request) {
        Ok(query) => query,
        Err(why) => return error(400, &why),
    };
    let time_ms = epoch_millis(context.registry().now().wall());
    match endpoint {
        "select" if query.patterns.is_empty() && query.search.is_none() && query.id.is_none() => {
            error(400, "select needs a `pattern`, a `search` or an `id`")
        }
        "dump" | "select" => {
            let (series, matched) = query.run(context, None);
            respond(200, &Dump::of(&series, matched, time_ms))
        }
        "tree" => {
            let (series, matched) = query.run(context, None);
            let root = Node::of(&series, context.naming());
            respond(200, &Tree { matched, root })
        }
        "functions" => {
            let (series, matched) = query.run(context, Some(Kind::Function));
            let rows: Vec<Json> = series.iter().map(|s| function(s, history)).collect();
            respond(200, &json!({ "matched": matched, "functions": rows }))
        }
        "history" if query.id.is_none() && query.patterns.is_empty() => error(
            400,
            "history needs the `id` of a series, or a `pattern` that matches one",
        ),
        "history" => match query.run(context, None) {
            (series, 1) if !series.is_empty() => {
                let plot = history.lock().plot(series[0].id());
                let series = DumpedSeries::of(&series[0]);
                respond(200, &Plotted { series, plot })
            }
            (_, 0) => error(404, "there is no such series"),
            (_, matched) => error(
                400,
                &format!("{matched} series match, and history is for one"),
            ),
        },
        "alarms" => respond(200, &json!({ "alarms": alarms(context.registry()) })),
        "objects" => {
            let objects = managed::registered(context.registry());
            let names: Json = objects.keys().map(ToString::to_string).collect();
            respond(200, &json!({ "objects": names }))
        }
        "info" => respond(200, &info(context, access, time_ms)),
        _ => {
            let hint = suggestion(endpoint, ENDPOINTS);
            error(
                404,
                &format!("the endpoints are {}{hint}", ENDPOINTS.join(", ")),
            )
        }
    }
}

fn error(status: u16, message: &str) -> Response {
    respond(status, &json!({ "error": message }))
}

/// Which series a request asks for.
#[derive(Default)]
struct Query {
    /// Any of them may match.
    patterns: Vec<Selector>,
    /// In lower case.
    search: Option<String>,
    id: Option<u64>,
    limit: Option<usize>,
}

impl Query {
    const MAX_PATTERNS: usize = 32;

    fn parse(request: &Request) -> Result<Self, String> {
        let mut query = Self::default();
        for (name, value) in url::parameters(request) {
            let not_a_number = |_| format!("`{name}` must be a whole number");
            match name.as_str() {
                "pattern" if query.patterns.len() == Self::MAX_PATTERNS => {
                    return Err(format!(
                        "at most {} patterns are allowed",
                        Self::MAX_PATTERNS
                    ));
                }
                "pattern" => (query.patterns).push(value.parse().map_err(|why| format!("{why}"))?),
                "search" if value.trim().is_empty() => {}
                "search" => query.search = Some(value.to_lowercase()),
                "id" => query.id = Some(value.parse().map_err(not_a_number)?),
                "limit" => query.limit = Some(value.parse().map_err(not_a_number)?),
                _ => {
                    let hint = suggestion(&name, PARAMETERS);
                    return Err(format!("there is no parameter {name:?}{hint}"));
                }
            }
        }
        Ok(query)
    }

    /// The series up to the limit, and how many there are in all.
    fn run(&self, context: &Context, kind: Option<Kind>) -> (Vec<Series>, usize) {
        sorted_series(context, self.limit, |series| {
            let id = series.id();
            let holds = |text: &String| {
                let shown = id.to_string().to_lowercase();
                text.split_whitespace().all(|word| shown.contains(word))
            };
            kind.is_none_or(|kind| kind == id.kind())
                && self.id.is_none_or(|serial| serial == id.serial())
                && (self.patterns.is_empty() || self.patterns.iter().any(|p| p.matches(id)))
                && self.search.as_ref().is_none_or(holds)
        })
    }
}

/// One row of the table of functions.
fn function(series: &Series, history: &Lock<History>) -> Json {
    let calls = |value: &Value| {
        let [p50, p99] = match value.distribution() {
            Some(durations) => durations.quantiles([0.5, 0.99]).map(Some),
            None => [None; 2],
        };
        let failed = value.calls().map(|c| c.errors().saturating_add(c.panics()));
        json!({ "count": value.count(), "failed": failed, "p50": p50, "p99": p99 })
    };
    let recent = history.lock().recent(series.id());
    let recent = recent.map(|(value, covered)| {
        let mut recent = calls(&value);
        recent["covered_s"] = covered.as_secs_f64().into();
        recent["rate"] = (value.count().unwrap_or(0) as f64 / covered.as_secs_f64()).into();
        recent
    });
    json!({
        "id": series.id().serial(),
        "name": series.id().name(),
        "labels": series.id().labels().collect::<Json>(),
        "in_flight": series.total().calls().and_then(|calls| calls.in_flight()),
        "total": calls(series.total()),
        "recent": recent,
    })
}

fn info(context: &Context, access: &Access, time_ms: u64) -> Json {
    let path = std::env::current_exe().unwrap_or_default();
    json!({
        "program": path.file_stem().map(|name| name.to_string_lossy()),
        "pid": std::process::id(),
        "host": context.task().host(),
        "version": env!("CARGO_PKG_VERSION"),
        "time_ms": time_ms,
        "read_only": access.is_read_only(),
        "token_for_reads": access.reads_need_token(),
    })
}

#[cfg(feature = "alarms")]
fn alarms(registry: &Registry) -> Vec<Json> {
    let firing = crate::alarm::firing(registry);
    let shown = firing.iter().map(|alarm| {
        json!({
            "rule": alarm.rule(),
            "scope": alarm.scope(),
            "name": alarm.name(),
            "message": alarm.message(),
            "expression": alarm.expression(),
            "tags": alarm.tags().collect::<Json>(),
            "since_ms": epoch_millis(alarm.since()),
        })
    });
    shown.collect()
}

/// Without the feature no alarm can fire.
#[cfg(not(feature = "alarms"))]
fn alarms(_: &Registry) -> Vec<Json> {
    Vec::new()
}
