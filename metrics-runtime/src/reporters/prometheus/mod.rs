//! Prometheus' text and protobuf formats, and OpenMetrics.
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

mod about;
mod bounds;
mod exemplars;
mod family;
mod labels;
mod layout;
mod names;
mod proto;
mod protobuf;
mod renderer;
mod reporter;
mod samples;
mod text;

pub use super::buckets::Buckets;
pub use renderer::{Renderer, render};
pub(crate) use reporter::create;

use crate::net::server::preferences;

const OPEN_METRICS: &str = "application/openmetrics-text";
const TEXT: &[&str] = &["text/plain", "text/*", "*/*"];

/// An exposition format that is text. [`Renderer::answer`] also has protobuf.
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
        let open_metrics = weight(header, &[OPEN_METRICS]);
        if open_metrics > 0.0 && open_metrics >= weight(header, TEXT) {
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

fn prefers_protobuf(accept: &str) -> bool {
    let protobuf = weight(accept, &[protobuf::MEDIA_TYPE]);
    protobuf > 0.0 && protobuf >= weight(accept, TEXT).max(weight(accept, &[OPEN_METRICS]))
}

/// How much an `Accept` header wants the best of these media types.
fn weight(accept: &str, types: &[&str]) -> f32 {
    let is_listed = |name: &str| types.iter().any(|known| known.eq_ignore_ascii_case(name));
    let listed = preferences(accept).filter(|entry| is_listed(entry.name));
    listed.map(|entry| entry.q).fold(0.0, f32::max)
}
