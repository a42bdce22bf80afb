//! Turns a registry into the text of a scrape.

use std::fmt;

use super::layout::{Clash, Layout, Style};
use super::{Buckets, Format, samples};
use crate::data::Snapshot;
use crate::registry::Problem;
use crate::{Reader, Registry};

/// Every series of `registry`, with the default buckets.
///
/// This names each series afresh. A [`Renderer`] that is kept is many times faster.
pub fn render(registry: &Registry, format: Format) -> String {
    let (mut layout, mut text) = (Layout::new(Style::default()), String::new());
    write(
        &mut layout,
        registry,
        &registry.snapshot(),
        format,
        &mut text,
    );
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
    reader: Reader,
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
            reader,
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
        self
    }

    /// Reads the registry and appends its series to `out`.
    pub fn render(&mut self, format: Format, out: &mut String) {
        let snapshot = self.reader.read_totals(self.registry.now());
        let start = out.len();
        out.reserve(self.last_length + self.last_length / 16);
        write(&mut self.layout, &self.registry, &snapshot, format, out);
        self.last_length = out.len() - start;
    }
}

impl fmt::Debug for Renderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renderer").finish_non_exhaustive()
    }
}

fn write(
    layout: &mut Layout,
    registry: &Registry,
    snapshot: &Snapshot,
    format: Format,
    out: &mut String,
) {
    let rows = snapshot.iter().as_slice();
    for Clash { id, exposed_as } in layout.update(rows) {
        registry.problem(Problem::NAME_CLASH, ("prometheus", id.name()), || {
            format!("in Prometheus {id} would clash with another series, so it is {exposed_as:?}")
        });
    }
    for family in layout.families() {
        samples::write_family(out, family, rows, format);
    }
    if format == Format::OpenMetrics {
        out.push_str("# EOF\n");
    }
}
