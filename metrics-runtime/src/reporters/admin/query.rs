//! Which series a request to the API asks for.

use super::url;
use super::view::{Found, View};
use crate::data::{Kind, Selector, SeriesId};
use crate::net::server::Request;
use crate::settings::suggestion;

const PARAMETERS: [&str; 5] = ["pattern", "search", "series", "id", "limit"];
const MAX_PATTERNS: usize = 32;

#[derive(Default)]
pub(super) struct Query {
    /// Any of them may match.
    patterns: Vec<Selector>,
    /// As [`searchable`] gives it.
    search: Option<String>,
    /// The name and labels, exactly as they display.
    pub(super) full_name: Option<String>,
    pub(super) id: Option<u64>,
    pub(super) limit: Option<usize>,
}

impl Query {
    pub(super) fn parse(request: &Request) -> Result<Self, String> {
        let mut query = Self::default();
        for (name, value) in url::parameters(request) {
            let not_a_number = |_| format!("`{name}` must be a whole number");
            match name.as_str() {
                "pattern" if query.patterns.len() == MAX_PATTERNS => {
                    return Err(format!("at most {MAX_PATTERNS} patterns are allowed"));
                }
                "pattern" => (query.patterns).push(value.parse().map_err(|why| format!("{why}"))?),
                "search" if value.trim().is_empty() => {}
                "search" => query.search = Some(searchable(&value)),
                "series" => query.full_name = Some(value),
                "id" => query.id = Some(value.parse().map_err(not_a_number)?),
                "limit" => query.limit = Some(value.parse().map_err(not_a_number)?),
                _ => {
                    let hint = suggestion(&name, PARAMETERS);
                    return Err(format!("there is no parameter {name:?}{hint}"));
                }
            }
        }
        Ok(query)
    }

    pub(super) fn named(full_name: String) -> Self {
        Self {
            full_name: Some(full_name),
            ..Self::default()
        }
    }

    /// Whether it is of a kind that can single out one series.
    pub(super) fn names_series(&self) -> bool {
        !self.patterns.is_empty() || self.full_name.is_some() || self.id.is_some()
    }

    pub(super) fn selects(&self) -> bool {
        self.names_series() || self.search.is_some()
    }

    pub(super) fn series<'a>(&self, view: &'a View) -> Found<'a> {
        view.find(self.limit, |series| self.matches(series.id()))
    }

    pub(super) fn functions<'a>(&self, view: &'a View) -> Found<'a> {
        view.find(self.limit, |series| {
            series.id().kind() == Kind::Function && self.matches(series.id())
        })
    }

    fn matches(&self, id: &SeriesId) -> bool {
        let holds = |words: &String| {
            let shown = searchable(&id.to_string());
            words.split_whitespace().all(|word| shown.contains(word))
        };
        self.id.is_none_or(|serial| serial == id.serial())
            && (self.patterns.is_empty() || self.patterns.iter().any(|p| p.matches(id)))
            && (self.full_name.as_ref()).is_none_or(|wanted| *wanted == id.to_string())
            && self.search.as_ref().is_none_or(holds)
    }
}

/// Without case or quotes, so that Prometheus's `country="de"` finds `country=de`.
fn searchable(text: &str) -> String {
    let mut text = text.to_lowercase();
    text.retain(|c| !matches!(c, '"' | '\''));
    text
}
