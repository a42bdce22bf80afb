//! Turns a registry into the body of a scrape.

use std::fmt;
use std::time::SystemTime;

use super::exemplars::Recent;
use super::layout::{Clash, Layout, Style};
use super::protobuf::{self, Protobuf};
use super::samples::{Writer, write_family};
use super::text::Text;
use super::{Buckets, Format, about, prefers_protobuf};
use crate::data::Series;
use crate::registry::{Problem, Totals};
use crate::report::timestamp::since_epoch;
use crate::{Reader, Registry};

/// Every series of `registry`, with the default buckets.
///
/// This names each series afresh, and has no exemplars. A [`Renderer`] that is kept is many times
/// faster.
pub fn render(registry: &Registry, format: Format) -> String {
    let (mut layout, mut out) = (Layout::new(Style::default()), String::new());
    let snapshot = registry.scrape();
    let rows = snapshot.iter().as_slice();
    arrange(&mut layout, registry, rows, snapshot.start().wall());
    let mut text = Text::new(&mut out, format);
    (layout.families()).for_each(|family| write_family(&mut text, family, rows, &[], None));
    text.finish();
    out
}

/// Renders a registry again and again, naming each series only once.
///
/// What it keeps about a series goes when the series does. A removed series is in one more
/// rendering, with its last values.
///
/// ```
/// use metertree::prometheus::{Format, Renderer};
///
/// let registry = metertree::Registry::new();
/// let mut renderer = Renderer::new(&registry);
/// registry.root().counter("jobs").inc();
///
/// let format = Format::from_accept("application/openmetrics-text; version=1.0.0");
/// let mut body = String::new();
/// renderer.render(format, &mut body);
/// assert!(body.contains("jobs_total 1\n") && body.ends_with("# EOF\n"));
/// ```
pub struct Renderer {
    registry: Registry,
    totals: Totals,
    layout: Layout,
    recent: Recent,
    /// The series about the process itself.
    about: Vec<Series>,
    /// When the last rendering began. A series that it did not have was at zero then.
    last_time: Option<SystemTime>,
    last_length: usize,
}

impl Renderer {
    /// A renderer of every series in `registry`.
    pub fn new(registry: &Registry) -> Self {
        Self::styled(registry, registry.reader(), Style::default(), Vec::new())
    }

    pub(super) fn styled(
        registry: &Registry,
        reader: Reader,
        style: Style,
        about: Vec<Series>,
    ) -> Self {
        Self {
            registry: registry.clone(),
            totals: Totals::new(reader),
            layout: Layout::new(style),
            recent: Recent::default(),
            about,
            last_time: None,
            last_length: 0,
        }
    }

    /// Uses these bounds for the series that they fit. Of several that fit, the last given wins.
    #[must_use]
    pub fn buckets(self, buckets: Buckets) -> Self {
        self.restyled(|style| style.buckets.push(buckets))
    }

    /// Puts `prefix` and an underscore before every name.
    #[must_use]
    pub fn prefix(self, prefix: &str) -> Self {
        self.restyled(|style| style.prefix = prefix.trim_end_matches('_').to_owned())
    }

    /// Adds `build_info` with these labels, and `process_start_time_seconds`.
    ///
    /// ```
    /// use metertree::prometheus::Renderer;
    ///
    /// let renderer = Renderer::new(metertree::Registry::global());
    /// let (_, body) = renderer.build_info([("version", "1.4.2")]).answer("*/*");
    /// assert!(String::from_utf8_lossy(&body).contains(",version=\"1.4.2\"} 1\n"));
    /// ```
    #[must_use]
    pub fn build_info<'a>(mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        let labels = Vec::from_iter(labels.into_iter().map(owned));
        self.about = about::rows(&self.registry, &labels);
        self
    }

    fn restyled(mut self, change: impl FnOnce(&mut Style)) -> Self {
        let mut style = self.layout.style().clone();
        change(&mut style);
        self.layout = Layout::new(style);
        self.totals.forget();
        self.last_time = None;
        self
    }

    /// Reads the registry and appends its series to `out`.
    pub fn render(&mut self, format: Format, out: &mut String) {
        let start = out.len();
        out.reserve(self.last_length + self.last_length / 16);
        let mut text = Text::new(out, format);
        self.write(&mut text, format == Format::OpenMetrics);
        text.finish();
        self.last_length = out.len() - start;
    }

    /// The `Content-Type` and body for a request with this `Accept` header.
    ///
    /// A Prometheus that prefers protobuf gets that, with native histograms and created timestamps.
    /// It then keeps the classic buckets only with `always_scrape_classic_histograms`.
    pub fn answer(&mut self, accept: &str) -> (&'static str, Vec<u8>) {
        if !prefers_protobuf(accept) {
            return self.answer_in_text(accept);
        }
        let mut out = Protobuf::new(since_epoch(self.registry.now().wall()));
        self.write(&mut out, true);
        (protobuf::CONTENT_TYPE, out.bytes)
    }

    pub(super) fn answer_in_text(&mut self, accept: &str) -> (&'static str, Vec<u8>) {
        let (format, mut body) = (Format::from_accept(accept), String::new());
        self.render(format, &mut body);
        (format.content_type(), body.into())
    }

    fn write(&mut self, out: &mut impl Writer, has_exemplars: bool) {
        let (registry, now) = (&self.registry, self.registry.now());
        let last_time = self.last_time.replace(now.wall());
        if !self.totals.update(now) {
            let zero_at = last_time.unwrap_or_else(|| registry.started().wall());
            arrange(&mut self.layout, registry, self.totals.rows(), zero_at);
        }
        let mut recent = has_exemplars.then_some(&mut self.recent);
        recent.iter_mut().for_each(|recent| recent.update(registry));
        let (rows, counts) = (self.totals.rows(), self.totals.counts());
        for family in self.layout.families() {
            write_family(out, family, rows, counts, recent.as_deref_mut());
        }

        if !self.about.is_empty() {
            let mut about = Layout::new(self.layout.style().clone());
            about.update(&self.about, now.wall());
            // The program may have its own.
            for family in about.families().filter(|one| !self.layout.has(one.name())) {
                write_family(out, family, &self.about, &[], None);
            }
        }
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renderer").finish_non_exhaustive()
    }
}

fn arrange(layout: &mut Layout, registry: &Registry, rows: &[Series], zero_at: SystemTime) {
    for Clash { id, exposed_as } in layout.update(rows, zero_at) {
        registry.problem(Problem::NAME_CLASH, ("prometheus", id.name()), || {
            format!("in Prometheus {id} would clash with another series, so it is {exposed_as:?}")
        });
    }
}
