//! The Jolokia protocol, version 7.2: JMX's requests as JSON over HTTP.

mod bean;
mod command;
mod cut;
mod failure;
mod metric;
mod query;

use std::cell::OnceCell;
use std::time::Duration;

use bean::Beans;
use command::{Command, Options, Task};
use failure::Failure;
use serde_json::{Value as Json, json};

use super::access::Grant;
use super::json::{CONTENT_TYPE, epoch_millis, respond};
use super::object_name::ObjectName;
use super::url;
use crate::net::server::{Request, Response};
use crate::report::Context;
use crate::route::Route;
use crate::sync::ReaderLock;

const MAX_BULK: usize = 10_000;
/// Once a bulk request has used up either of these, its remaining requests fail without running.
const MAX_BULK_BYTES: usize = 32 * 1024 * 1024;
const MAX_BULK_TIME: Duration = Duration::from_secs(10);

pub(super) struct Agent {
    context: Context,
    /// The domain of the series.
    domain: String,
}

/// The objects as one HTTP request sees them. Series are read only if it needs them.
#[derive(Default)]
struct BeanCache {
    managed: OnceCell<Beans>,
    all: OnceCell<Beans>,
}

impl Agent {
    pub(super) fn new(context: &Context, domain: &str) -> Self {
        let (context, domain) = (context.clone(), domain.to_owned());
        Self { context, domain }
    }

    /// `path` is what follows `/jolokia`, which a POST ignores. Reads wait their turn at `reading`.
    pub(super) fn answer(
        &self,
        request: &Request,
        path: &str,
        grant: Grant,
        reading: &ReaderLock<()>,
    ) -> Response {
        let (mut options, mut path) = (Options::default(), path.to_owned());
        for (name, value) in url::parameters(request) {
            match name.as_str() {
                // For paths that a proxy would tidy. It is decoded once more with the rest.
                "p" => path = value.replace('%', "%25"),
                name => options.set(name, &value),
            }
        }
        let body = match request.is_get() {
            true => Ok(command::from_path(&path)),
            false => {
                let unmarked = request.body.strip_prefix("\u{feff}".as_bytes());
                serde_json::from_slice(unmarked.unwrap_or(&request.body))
            }
        };
        let (mut requests, is_bulk) = match body {
            Ok(Json::Array(requests)) if requests.len() > MAX_BULK => {
                return self.refuse(format!("a bulk request has at most {MAX_BULK} parts"));
            }
            Ok(Json::Array(requests)) => (requests, true),
            Ok(single) => (vec![single], false),
            Err(why) => return self.refuse(format!("the body is not JSON: {why}")),
        };
        let tasks: Vec<_> = requests
            .iter_mut()
            .map(|r| Task::parse(r, options))
            .collect();

        // An operation may take long, and must not keep everybody else waiting.
        let changes = grant == Grant::Change && tasks.iter().flatten().any(Task::changes_something);
        let _reading = (!changes).then(|| reading.lock());
        let (mut cache, start) = (BeanCache::default(), self.context.registry().now());
        let mut body = Vec::from(if is_bulk { "[" } else { "" });
        for (at, (echo, task)) in requests.into_iter().zip(tasks).enumerate() {
            let outcome = if body.len() > MAX_BULK_BYTES {
                Err(Failure::failed("not run: the answers so far exceed 32 MiB"))
            } else if self.context.registry().now().since(start) > MAX_BULK_TIME {
                Err(Failure::failed("not run: the earlier parts took over 10 s"))
            } else {
                task.and_then(|task| {
                    let limits = task.options.limits;
                    Ok(limits.cut(self.run(task, grant, &mut cache)?))
                })
            };
            body.extend((at > 0).then_some(b','));
            body.extend(self.reply(Some(echo), outcome).to_string().bytes());
        }
        body.extend(is_bulk.then_some(b']'));
        match options.as_plain_text {
            true => Response::new(200, "text/plain; charset=utf-8", body),
            false => Response::new(200, CONTENT_TYPE, body),
        }
    }

    fn refuse(&self, why: String) -> Response {
        respond(200, &self.reply(None, Err(Failure::illegal(why))))
    }

    fn reply(&self, echo: Option<Json>, outcome: Result<Json, Failure>) -> Json {
        let mut reply = match outcome {
            Ok(value) => {
                let seconds = epoch_millis(self.context.registry().now().wall()) / 1000;
                let mut reply = json!({ "status": 200, "timestamp": seconds });
                reply["value"] = value;
                reply
            }
            Err(failure) => json!({
                "status": failure.status,
                "error_type": failure.exception,
                "error": format!("{} : {}", failure.exception, failure.message),
            }),
        };
        if let Some(echo) = echo {
            reply["request"] = echo;
        }
        reply
    }

    fn run(&self, task: Task, grant: Grant, cache: &mut BeanCache) -> Result<Json, Failure> {
        if let (true, Grant::Read(why)) = (task.changes_something(), grant) {
            return Err(Failure::forbidden(why));
        }
        let Task { path, options, .. } = task;
        let beans = |name: &ObjectName| self.beans(cache, Some(name.domain()));
        let changed = match task.command {
            Command::Version => return Ok(self.version()),
            Command::Search(pattern) => return Ok(query::search(beans(&pattern), &pattern)),
            Command::List => {
                let beans = self.beans(cache, path.first().map(String::as_str));
                return Ok(query::list(beans, &path, options.limits.depth));
            }
            Command::Read(name, wanted) => {
                let value = query::read(beans(&name), &name, &wanted, options)?;
                let nothing = || format!("the path {:?} leads to nothing", path.join("/"));
                return query::descend(value, &path)
                    .ok_or_else(|| Failure::no_attribute(nothing()));
            }
            _ if !path.is_empty() => return Err(Failure::illegal("write and exec take no `path`")),
            Command::Write {
                name,
                attribute,
                value,
            } => {
                let previous = query::find(beans(&name), &name)?.write(&attribute, &value)?;
                log_change("wrote", &attribute, &name);
                Ok(previous)
            }
            Command::Exec {
                name,
                operation,
                arguments,
            } => {
                let result =
                    query::find(beans(&name), &name)?.exec(&name, &operation, arguments)?;
                log_change("ran", &operation, &name);
                Ok(result)
            }
        };
        // Later parts of a bulk request should see what this one did.
        *cache = BeanCache::default();
        changed
    }

    /// At least the objects that `domain`, which may be a pattern, can mean.
    fn beans<'a>(&self, cache: &'a BeanCache, domain: Option<&str>) -> &'a Beans {
        match domain {
            Some(domain) if domain != self.domain && !domain.contains(['*', '?']) => {
                (cache.managed).get_or_init(|| bean::managed_beans(&self.context))
            }
            _ => (cache.all).get_or_init(|| bean::all_beans(&self.context, &self.domain)),
        }
    }

    fn version(&self) -> Json {
        json!({
            // Clients decide what to send by the release of the Java agent that this one follows.
            "agent": "1.7.1",
            "protocol": "7.2",
            "config": { "agentId": self.context.name(), "discoveryEnabled": "false" },
            "info": {
                "product": "metertree",
                "vendor": "metertree",
                "version": env!("CARGO_PKG_VERSION"),
            },
        })
    }
}

/// Without the values, which may be secrets.
fn log_change(verb: &str, part: &str, object: &ObjectName) {
    let line = format!(
        "a Jolokia client {verb} {part:?} of {:?}",
        object.to_string()
    );
    Route::current().write(log::Level::Info, &line);
}
