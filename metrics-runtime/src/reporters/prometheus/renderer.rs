//! Turns a registry into the text of a scrape.

use std::fmt;

use super::layout::{Clash, Layout, Style};
use super::{Buckets, Format, samples};
use crate::data::Series;
use crate::registry::{Problem, Totals};
use crate::{Reader, Registry};

/// Every series of `registry`, with the default buckets.
///
/// This names each series afresh. A [`Renderer`] that is kept is many times faster.
pub fn render(registry: &Registry, format: Format) -> String {
    let (mut layout, mut text) = (Layout::new(Style::default()), String::new());
    let snapshot = registry.scrape();
    let rows = snapshot.iter().as_slice();
    arrange(&mut layout, registry, rows);
    write(&layout, rows, format, &mut text);
    text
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
    last_length: usize,
}

impl Renderer {
    /// A renderer of every series in `registry`.
    pub fn new(registry: &Registry) -> Self {
        Self::styled(registry, registry.reader(), Style::default())
    }

    pub(super) fn styled(registry: &Registry, reader: Reader, style: Style) -> Self {
        Self {
            registry: registry.clone(),
            totals: Totals::new(reader),
            layout: Layout::new(style),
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

    fn restyled(mut self, change: impl FnOnce(&mut Style)) -> Self {
        let mut style = self.layout.style().clone();
        change(&mut style);
        self.layout = Layout::new(style);
        self.totals.forget();
        self
    }

    /// Reads the registry and appends its series to `out`.
    pub fn render(&mut self, format: Format, out: &mut String) {
        if !self.totals.update(self.registry.now()) {
            arrange(&mut self.layout, &self.registry, self.totals.rows());
        }
        let start = out.len();
        out.reserve(self.last_length + self.last_length / 16);
        write(&self.layout, self.totals.rows(), format, out);
        self.last_length = out.len() - start;
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renderer").finish_non_exhaustive()
    }
}

fn arrange(layout: &mut Layout, registry: &Registry, rows: &[Series]) {
    for Clash { id, exposed_as } in layout.update(rows) {
        registry.problem(Problem::NAME_CLASH, ("prometheus", id.name()), || {
            format!("in Prometheus {id} would clash with another series, so it is {exposed_as:?}")
        });
    }
}

fn write(layout: &Layout, rows: &[Series], format: Format, out: &mut String) {
    for family in layout.families() {
        samples::write_family(out, family, rows, format);
    }
    if format == Format::OpenMetrics {
        out.push_str("# EOF\n");
    }
}
