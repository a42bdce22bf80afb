//! A metric as a rule names it.

use std::fmt;

use crate::data::number::{AGGREGATED_RANKS, PERCENTILE_LABEL};
use crate::data::{Selector, SeriesId, Statistic, glob_matches};

/// In `{_='x'}`, matches a map's entry `x`, or `key=x` with any key.
pub(super) const ANY_KEY: &str = "_";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Input {
    pub(super) name: String,
    selector: Selector,
    pub(super) matchers: Vec<LabelMatcher>,
    pub(super) stat: Option<Statistic>,
    /// Set inside `aggregate_labels`: series that agree in these labels share a subject.
    pub(super) merged_by: Option<Vec<String>>,
}

/// `key='one,other'`. It picks series if they have that label, and else entries of a map.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LabelMatcher {
    pub(super) key: String,
    values: String,
}

impl Input {
    pub(super) fn new(name: &str, matchers: Vec<LabelMatcher>) -> Result<Self, String> {
        if name.trim().is_empty() {
            return Err("the metric has no name".to_owned());
        }
        let selector = name
            .parse()
            .map_err(|error: crate::Error| error.to_string())?;
        Ok(Self {
            name: name.to_owned(),
            selector,
            matchers,
            stat: None,
            merged_by: None,
        })
    }

    pub(super) fn is_pattern(&self) -> bool {
        self.name.contains('*')
    }

    pub(super) fn matches_name(&self, id: &SeriesId) -> bool {
        self.selector.matches(id)
    }

    /// If the series fits, the matchers that name none of its labels, and so pick map entries.
    pub(super) fn select(&self, id: &SeriesId) -> Option<Vec<LabelMatcher>> {
        if !self.matches_name(id) {
            return None;
        }
        let mut left = Vec::new();
        for matcher in &self.matchers {
            match id
                .labels()
                .chain(id.variables())
                .find(|(key, _)| *key == matcher.key)
            {
                Some((_, value)) if matcher.allows(value) => {}
                None if super::sample::may_have_part(id, &matcher.key) => {
                    left.push(matcher.clone())
                }
                _ => return None,
            }
        }
        Some(left)
    }

    /// The name and labels, without the statistic.
    pub(super) fn target(&self) -> String {
        let matchers = self.matchers.iter().map(|matcher| {
            let quote = if matcher.values.contains('\'') {
                '"'
            } else {
                '\''
            };
            (
                matcher.key.as_str(),
                format!("{quote}{}{quote}", matcher.values),
            )
        });
        with_labels(&self.name, matchers)
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.target())?;
        self.stat.map_or(Ok(()), |stat| write!(f, ":{stat}"))
    }
}

impl LabelMatcher {
    pub(super) fn new(key: &str, values: &str) -> Self {
        Self {
            key: key.to_owned(),
            values: values.to_owned(),
        }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.values.split(',').map(str::trim)
    }

    /// Whether only one value can pass.
    pub(super) fn is_fixed(&self) -> bool {
        !self.values.contains([',', '*'])
    }

    /// Whether this fixes a label to a value that `other` rules out, so that the two never pair.
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        self.is_fixed() && self.key == other.key && !other.allows(&self.values)
    }

    fn allows(&self, value: &str) -> bool {
        self.values == value || self.values().any(|pattern| glob_matches(pattern, value))
    }

    pub(super) fn allows_part(&self, key: &str, value: &str) -> bool {
        if self.key != ANY_KEY {
            return self.key == key && self.allows(value);
        }
        // SkyWalking once numbered the percentiles, from `{_='0'}` to `{_='4'}`.
        let is_rank = |rank: &u8| key == PERCENTILE_LABEL && rank.to_string() == value;
        match AGGREGATED_RANKS.iter().position(is_rank) {
            Some(index) => self.allows(&index.to_string()),
            None => self.allows(value),
        }
    }
}

/// `name{key=value,...}`, or the name alone.
pub(super) fn with_labels(
    name: &str,
    labels: impl IntoIterator<Item = (impl fmt::Display, impl fmt::Display)>,
) -> String {
    let pairs: Vec<_> = labels
        .into_iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    if pairs.is_empty() {
        name.to_owned()
    } else {
        format!("{name}{{{}}}", pairs.join(","))
    }
}
