//! The reporter that runs the admin server: its keys, and which path goes where.

use std::sync::Arc;
use std::time::Duration;

use super::access::{Access, Credentials, Refusal};
use super::api::Api;
use super::assets;
use super::history::History;
use super::jolokia::Agent;
use super::object_name::ObjectName;
use crate::Error;
use crate::net::server::{Listen, Listening, Request, Response};
use crate::report::{Batch, Context, Reporter, Schedule, Settings};
use crate::sync::{Lock, ReaderLock};

/// Where Jolokia clients look for an agent.
const DEFAULT_PORT: u16 = 8778;
const DEFAULT_STEP: Duration = Duration::from_secs(5);
const DEFAULT_FOLLOWED: usize = 2_000;

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let listen = Listen::parse(settings, DEFAULT_PORT)?;
    let domain = settings.parse("domain")?.unwrap_or("metrics".to_owned());
    ObjectName::check_domain(&domain).map_err(|why| settings.invalid("domain", why))?;
    let followed = settings.parse("history.series")?;
    let step = settings.duration("interval")?.unwrap_or(DEFAULT_STEP);
    let history = History::new(followed.unwrap_or(DEFAULT_FOLLOWED), step);
    Ok(Box::new(Admin {
        access: Access::parse(settings, &listen.host)?,
        listen,
        domain,
        step,
        history: Arc::new(Lock::new(history)),
        listening: None,
    }))
}

struct Admin {
    listen: Listen,
    access: Access,
    domain: String,
    step: Duration,
    history: Arc<Lock<History>>,
    listening: Option<Listening>,
}

impl Reporter for Admin {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        let server = Server {
            access: self.access.clone().with_machine_name(context.task().host()),
            agent: Agent::new(context, &self.domain),
            context: context.clone(),
            history: Arc::clone(&self.history),
            one_query_at_a_time: ReaderLock::new(()),
        };
        let handler = move |request: &Request| server.answer(request);
        let listening = self
            .listen
            .serve(context.registry(), context.name(), handler)?;
        self.listening = Some(listening);
        Ok(())
    }

    fn schedule(&self) -> Schedule {
        Schedule::Every(self.step)
    }

    fn report(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.history.lock().record(batch.snapshot());
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.listening = None;
        Ok(())
    }
}

/// What the HTTP threads share.
struct Server {
    access: Access,
    agent: Agent,
    context: Context,
    history: Arc<Lock<History>>,
    /// Keeps queries to one core and one copy of the series, however many clients there are.
    one_query_at_a_time: ReaderLock<()>,
}

impl Server {
    fn answer(&self, request: &Request) -> Response {
        let credentials = Credentials {
            host: request.header("host"),
            origin: request.header("origin"),
            authorization: request.header("authorization"),
            is_post: request.method == "POST",
        };
        let grant = match self.access.check(credentials) {
            Ok(grant) => grant,
            Err(refusal) => return refuse(refusal),
        };

        let path = request.path();
        let in_jolokia = path.strip_prefix("/jolokia");
        if let Some(rest) = in_jolokia.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            if !request.is_get() && !credentials.is_post {
                return Response::text(405, "use GET or POST")
                    .with_header("Allow", "GET, HEAD, POST");
            }
            return self
                .agent
                .answer(request, rest, grant, &self.one_query_at_a_time);
        }
        if !request.is_get() {
            return Response::text(405, "use GET").with_header("Allow", "GET, HEAD");
        }
        if let Some(endpoint) = path.strip_prefix("/api/") {
            let _reading = self.one_query_at_a_time.lock();
            let api = Api {
                context: &self.context,
                history: &self.history,
                access: &self.access,
            };
            return api.answer(endpoint, request);
        }
        assets::answer(path)
    }
}

fn refuse(refusal: Refusal) -> Response {
    match refusal {
        Refusal::Host => Response::text(403, "the Host is not this server's; see `allowed-hosts`"),
        Refusal::Origin => Response::text(
            403,
            "requests from other sites' pages are refused; a reverse proxy must pass `Host` on",
        ),
        Refusal::Token => {
            Response::text(401, "give the token as a bearer token or as the password").with_header(
                "WWW-Authenticate",
                r#"Basic realm="metertree", charset="UTF-8""#,
            )
        }
    }
}
