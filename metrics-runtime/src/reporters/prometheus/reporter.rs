//! The reporter that serves `/metrics`, and its keys.

use super::layout::Style;
use super::{Buckets, Renderer, about};
use crate::Error;
use crate::net::server::{Listen, Listening, Request, Response};
use crate::report::{Batch, Context, Reporter, Schedule, Settings};
use crate::reporters::buckets;
use crate::sync::ReaderLock;

const DEFAULT_PORT: u16 = 9249;

pub(crate) fn create(settings: &Settings) -> Result<Box<dyn Reporter>, Error> {
    let prefix = settings.text("prefix")?.unwrap_or_default();
    Ok(Box::new(Prometheus {
        listen: Listen::parse(settings, DEFAULT_PORT)?,
        style: Style {
            prefix: prefix.trim().trim_end_matches('_').to_owned(),
            plain_values: settings.flag("filterLabelValueCharacters")? == Some(true),
            buckets: bucket_rules(settings)?,
            ..Style::default()
        },
        offers_protobuf: settings.flag("protobuf")? == Some(true),
        build_info: settings.map("build-info")?.unwrap_or_default(),
        listening: None,
    }))
}

fn bucket_rules(settings: &Settings) -> Result<Vec<Buckets>, Error> {
    let mut rules = buckets::keys::rules(settings)?;
    let labels = settings.choice("buckets.labels", &[("exact", false), ("as-given", true)])?;
    if labels == Some(true) {
        rules = rules.into_iter().map(Buckets::labelled_as_given).collect();
    }
    Ok(rules)
}

struct Prometheus {
    listen: Listen,
    style: Style,
    /// Not by default: a Prometheus that prefers it would drop the classic buckets that it has.
    offers_protobuf: bool,
    build_info: Vec<(String, String)>,
    listening: Option<Listening>,
}

impl Reporter for Prometheus {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        let style = Style {
            naming: context.naming().clone(),
            ..self.style.clone()
        };
        let program = ("program".to_owned(), context.task().component().to_owned());
        let labels = [&[program], &self.build_info[..]].concat();
        let (registry, accepts) = (context.registry(), context.filter());
        let mut about = about::rows(registry, &labels);
        about.retain(|row| accepts(row.id()));
        let renderer = ReaderLock::new(Renderer::styled(registry, context.reader(), style, about));
        let offers_protobuf = self.offers_protobuf;
        let handler = move |request: &Request| answer(request, &renderer, offers_protobuf);
        let listening = self
            .listen
            .serve(context.registry(), context.name(), handler)?;
        self.listening = Some(listening);
        Ok(())
    }

    fn schedule(&self) -> Schedule {
        Schedule::Pull
    }

    fn report(&mut self, _: &Batch<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn close(&mut self) -> Result<(), Error> {
        self.listening = None;
        Ok(())
    }
}

fn answer(request: &Request, renderer: &ReaderLock<Renderer>, offers_protobuf: bool) -> Response {
    // Flink answers at the root too, and scrape configurations rely on that.
    if !matches!(request.path(), "/metrics" | "/metrics/" | "/") {
        return Response::text(404, "the metrics are at /metrics");
    }
    if !request.is_get() {
        return Response::text(405, "use GET").with_header("Allow", "GET, HEAD");
    }
    let accept = request.header("accept").unwrap_or_default();
    let (content_type, body) = match offers_protobuf {
        true => renderer.lock().answer(accept),
        false => renderer.lock().answer_in_text(accept),
    };
    Response::new(200, content_type, body)
}
