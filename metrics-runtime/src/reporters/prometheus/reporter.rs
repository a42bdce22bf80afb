//! The reporter that serves `/metrics`, and its keys.

use super::layout::Style;
use super::{Buckets, Format, Renderer};
use crate::Error;
use crate::net::server::{Listen, Listening, Request, Response};
use crate::report::{Batch, Context, Reporter, Schedule, Settings};
use crate::settings::parse_duration;
use crate::sync::ReaderLock;

const DEFAULT_PORT: u16 = 9249;
const MAX_BOUNDS: usize = 1_000;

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
        listening: None,
    }))
}

/// The rules from the most general to the most particular.
fn bucket_rules(settings: &Settings) -> Result<Vec<Buckets>, Error> {
    let mut rules = vec![
        bounds(settings, "buckets.durations", durations)?
            .unwrap_or_else(Buckets::default_durations),
        bounds(settings, "buckets.values", values)?.unwrap_or_else(Buckets::default_values),
    ];
    let by_name = settings.section("buckets.for");
    for pattern in by_name.keys() {
        let selector = pattern
            .parse()
            .map_err(|why| by_name.invalid(&pattern, why))?;
        let either = |items: &[String]| match items[0].ends_with(char::is_alphabetic) {
            true => durations(items),
            false => values(items),
        };
        rules.extend(bounds(&by_name, &pattern, either)?.map(|rule| rule.only(selector)));
    }
    let labels = settings.choice("buckets.labels", &[("exact", false), ("as-given", true)])?;
    if labels == Some(true) {
        rules = rules.into_iter().map(Buckets::labelled_as_given).collect();
    }
    Ok(rules)
}

fn bounds(
    settings: &Settings,
    key: &str,
    parse: impl FnOnce(&[String]) -> Result<Buckets, String>,
) -> Result<Option<Buckets>, Error> {
    let parsed = settings.list(key, ',')?.map(|items| match items.len() {
        1..=MAX_BOUNDS => parse(&items),
        _ => Err(format!("expected from 1 to {MAX_BOUNDS} bounds")),
    });
    parsed.transpose().map_err(|why| settings.invalid(key, why))
}

fn durations(items: &[String]) -> Result<Buckets, String> {
    // Elsewhere a bare number is milliseconds, but users of Prometheus would mean seconds.
    let parse = |item: &String| match item.ends_with(char::is_alphabetic) {
        true => parse_duration(item),
        false => Err(format!("{item:?} needs a unit, as in `250 ms`")),
    };
    let bounds: Result<Vec<_>, _> = items.iter().map(parse).collect();
    bounds.map(Buckets::durations)
}

fn values(items: &[String]) -> Result<Buckets, String> {
    let parse =
        |item: &String| (item.parse()).map_err(|_| format!("{item:?} is not a whole number"));
    let bounds: Result<Vec<_>, _> = items.iter().map(parse).collect();
    bounds.map(Buckets::values)
}

struct Prometheus {
    listen: Listen,
    style: Style,
    listening: Option<Listening>,
}

impl Reporter for Prometheus {
    fn open(&mut self, context: &Context) -> Result<(), Error> {
        let style = Style {
            naming: context.naming().clone(),
            ..self.style.clone()
        };
        let renderer = ReaderLock::new(Renderer::styled(
            context.registry(),
            context.reader(),
            style,
        ));
        let handler = move |request: &Request| answer(request, &renderer);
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

fn answer(request: &Request, renderer: &ReaderLock<Renderer>) -> Response {
    // Flink answers at the root too, and scrape configurations rely on that.
    if !matches!(request.path(), "/metrics" | "/metrics/" | "/") {
        return Response::text(404, "the metrics are at /metrics");
    }
    if !request.is_get() {
        return Response::text(405, "use GET").with_header("Allow", "GET, HEAD");
    }
    let format = Format::from_accept(request.header("accept").unwrap_or_default());
    let mut body = String::new();
    renderer.lock().render(format, &mut body);
    Response::new(200, format.content_type(), body)
}
