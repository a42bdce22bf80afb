//! The JSON query API under `/api/`.

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::access::Access;
use super::detail::Detail;
use super::dump::Dump;
use super::functions::Table;
use super::history::History;
use super::json::{epoch_millis, respond};
use super::query::Query;
use super::tree::Tree;
use super::view::View;
use super::{calls, managed};
use crate::Registry;
use crate::data::PathCalls;
use crate::net::server::{Request, Response};
use crate::report::Context;
use crate::settings::suggestion;
use crate::sync::Lock;

const ENDPOINTS: [&str; 11] = [
    "tree",
    "dump",
    "select",
    "functions",
    "history",
    "paths",
    "running",
    "alarms",
    "objects",
    "info",
    "overview",
];

pub(super) struct Api<'a> {
    pub(super) context: &'a Context,
    pub(super) history: &'a Lock<History>,
    pub(super) access: &'a Access,
}

#[derive(Serialize)]
struct Paths<'a> {
    #[serde(with = "calls::paths")]
    total: &'a [PathCalls],
    #[serde(with = "calls::paths")]
    recent: Vec<PathCalls>,
    recent_s: f64,
}

#[derive(Serialize)]
struct Running {
    #[serde(with = "calls::paths")]
    running: Vec<PathCalls>,
}

/// All that the page shows, from one snapshot of one process.
#[derive(Serialize)]
struct Overview<'a> {
    info: Json,
    alarms: Vec<Json>,
    objects: Vec<String>,
    tree: Tree<'a>,
    functions: Table<'a>,
    paths: Paths<'a>,
    history: Option<Detail>,
}

/// Tells one run of a program from the next, which may have the same pid.
struct Instance(u64);

impl Default for Instance {
    fn default() -> Self {
        Self(RandomState::new().hash_one(()))
    }
}

impl Api<'_> {
    pub(super) fn answer(&self, endpoint: &str, request: &Request) -> Response {
        let query = match Query::parse(request) {
            Ok(query) => query,
            Err(why) => return error(400, &why),
        };
        let view = || View::read(self.context);
        match endpoint {
            "select" if !query.selects() => error(
                400,
                "select needs a `pattern`, a `search`, a `series` or an `id`",
            ),
            "dump" | "select" => respond(200, &self.dump(&query, &view())),
            "tree" => respond(200, &Tree::of(query.series(&view()), self.context.naming())),
            "functions" => respond(200, &Table::of(query.functions(&view()), self.history)),
            "history" => self.history(&query),
            "paths" => respond(200, &self.paths(&view())),
            "running" => respond(200, &running(&view())),
            "alarms" => respond(200, &json!({ "alarms": alarms(self.context.registry()) })),
            "objects" => respond(200, &json!({ "objects": self.objects() })),
            "info" => respond(200, &self.info()),
            "overview" => respond(200, &self.overview(query, &view())),
            _ => {
                let (all, hint) = (ENDPOINTS.join(", "), suggestion(endpoint, ENDPOINTS));
                error(404, &format!("the endpoints are {all}{hint}"))
            }
        }
    }

    fn time_ms(&self) -> u64 {
        epoch_millis(self.context.registry().now().wall())
    }

    fn dump(&self, query: &Query, view: &View) -> Dump {
        let is_whole = !query.selects() && query.limit.is_none();
        let paths = if is_whole { view.paths() } else { &[] };
        Dump::of(query.series(view), paths, self.time_ms())
    }

    fn history(&self, query: &Query) -> Response {
        if !query.names_series() {
            let why = "history needs a `series`, its `id`, or a `pattern` that matches one";
            return error(400, why);
        }
        let view = View::read(self.context);
        let found = query.series(&view);
        match (found.series.first(), found.matched) {
            (Some(series), 1) => {
                let detail = Detail::of(series, 1, &mut self.history.lock());
                respond(200, &detail)
            }
            (_, 0) => error(404, "there is no such series"),
            (_, matched) => error(
                400,
                &format!("{matched} series match, and history is for one"),
            ),
        }
    }

    fn paths<'v>(&self, view: &'v View) -> Paths<'v> {
        let (recent, covered) = self.history.lock().recent_paths();
        Paths {
            total: view.paths(),
            recent,
            recent_s: covered.as_secs_f64(),
        }
    }

    /// `series` chooses the detail, and `id` only decides between series of that name. The other
    /// parameters choose what is listed.
    fn overview<'v>(&'v self, mut listed: Query, view: &'v View) -> Overview<'v> {
        let id = listed.id.take();
        let history = listed.full_name.take().and_then(|full_name| {
            let found = Query::named(full_name).series(view);
            let clicked = found.series.iter().find(|it| Some(it.id().serial()) == id);
            let series = clicked.or(found.series.first())?;
            Some(Detail::of(series, found.matched, &mut self.history.lock()))
        });
        let tree = Tree::of(listed.series(view), self.context.naming());
        // The page sorts the functions, so it needs them all.
        listed.limit = None;
        Overview {
            info: self.info(),
            alarms: alarms(self.context.registry()),
            objects: self.objects(),
            tree,
            functions: Table::of(listed.functions(view), self.history),
            paths: self.paths(view),
            history,
        }
    }

    fn objects(&self) -> Vec<String> {
        let objects = managed::registered(self.context.registry());
        objects.keys().map(ToString::to_string).collect()
    }

    fn info(&self) -> Json {
        let (registry, path) = (self.context.registry(), std::env::current_exe());
        json!({
            "program": path.unwrap_or_default().file_stem().map(|name| name.to_string_lossy()),
            "pid": std::process::id(),
            "instance": format!("{:016x}", registry.extension::<Instance>().0),
            "host": self.context.task().host(),
            "version": env!("CARGO_PKG_VERSION"),
            "started_ms": epoch_millis(registry.started().wall()),
            "time_ms": self.time_ms(),
            "read_only": self.access.is_read_only(),
            "token_for_reads": self.access.reads_need_token(),
        })
    }
}

fn error(status: u16, message: &str) -> Response {
    respond(status, &json!({ "error": message }))
}

fn running(view: &View) -> Running {
    let running = view.paths().iter().filter(|calls| calls.running() > 0);
    let mut running = Vec::from_iter(running.cloned());
    running.sort_by_key(|calls| Reverse(calls.oldest()));
    Running { running }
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
