//! Prometheus' text format and OpenMetrics.
//!
//! A reporter of type `prometheus` serves them at `/metrics`. To answer from a route of your own,
//! call [`render`], or keep a [`Renderer`].
//!
//! ```
//! use metertree::prometheus::{self, Format};
//!
//! let registry = metertree::Registry::new();
//! registry.root().counter("queue.puts").add(3);
//! assert!(prometheus::render(&registry, Format::Text).contains("queue_puts_total 3\n"));
//! ```

mod buckets;
mod family;
mod labels;
mod layout;
mod names;
mod renderer;
mod reporter;
mod samples;

pub use buckets::Buckets;
pub use renderer::{Renderer, render};
pub(crate) use reporter::create;

use crate::net::server::preferences;

/// An exposition format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Prometheus' text format, version 0.0.4.
    #[default]
    Text,
    /// OpenMetrics 1.0.0.
    OpenMetrics,
}

impl Format {
    /// The format that a client with this `Accept` header prefers.
    pub fn from_accept(header: &str) -> Self {
        let best = |names: &[&str]| {
            let listed = preferences(header).filter(|entry| {
                names
                    .iter()
                    .any(|name| entry.name.eq_ignore_ascii_case(name))
            });
            listed.map(|entry| entry.q).fold(0.0, f32::max)
        };
        let open_metrics = best(&["application/openmetrics-text"]);
        if open_metrics > 0.0 && open_metrics >= best(&["text/plain", "text/*", "*/*"]) {
            Self::OpenMetrics
        } else {
            Self::Text
        }
    }

    /// The `Content-Type` to send with it, without which Prometheus 3 fails the scrape.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain; version=0.0.4; charset=utf-8",
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}
