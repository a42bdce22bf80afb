//! Decides which series a reporter sees, by rules in Flink's syntax.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Settings, kind};
use crate::data::{SeriesId, glob_matches};
use crate::error::Error;
use crate::registry::paths_id;
use crate::settings::quoted;
use crate::sync::Lock;

#[derive(Debug)]
pub(super) struct Filter {
    /// None passes everything, whereas an empty list passes nothing.
    includes: Option<Vec<Rule>>,
    excludes: Vec<Rule>,
    system: bool,
    tree: bool,
    delimiter: char,
    /// A reused buffer for a series' scope, since a filter runs for every series on every read.
    scratch: Lock<String>,
}

impl Filter {
    /// `delimiter` is `metrics.scope.delimiter`, not a reporter's own.
    pub(super) fn parse(settings: &Settings, delimiter: char) -> Result<Self, Error> {
        Ok(Self {
            includes: rules(settings, "filter.includes")?,
            excludes: rules(settings, "filter.excludes")?.unwrap_or_default(),
            system: settings.flag("filter.system")?.unwrap_or(true),
            tree: settings.flag("tree")?.unwrap_or(true),
            delimiter,
            scratch: Lock::default(),
        })
    }

    pub(super) fn accepts(&self, id: &SeriesId) -> bool {
        if !self.system && id.is_system() || !self.tree && id == paths_id() {
            return false;
        }
        if self.includes.is_none() && self.excludes.is_empty() {
            return true;
        }
        let any_matches = |rules: &[Rule]| rules.iter().any(|rule| self.matches(rule, id));
        !any_matches(&self.excludes) && self.includes.as_deref().is_none_or(any_matches)
    }

    fn matches(&self, rule: &Rule, id: &SeriesId) -> bool {
        let scope_fits = |delimiter| {
            let mut scope = self.scratch.lock();
            write_logical_scope(id, delimiter, &mut scope);
            fits(&rule.scopes, &scope)
        };
        // Flink reads a dot as any character, so rules with dots work there under any delimiter.
        let matches = fits(&rule.kinds, kind::name(id.kind()))
            && fits(&rule.names, id.leaf())
            && (scope_fits('.') || (self.delimiter != '.' && scope_fits(self.delimiter)));
        if matches {
            rule.has_matched.store(true, Relaxed);
        }
        matches
    }

    /// A warning for each rule that has matched no series, past or `present`. A short run may
    /// not have met all its series, so unless `has_had_time` they come only if it reported none.
    pub(super) fn idle_rules(
        &self,
        present: impl FnOnce() -> Vec<SeriesId>,
        has_had_time: bool,
    ) -> Vec<String> {
        let includes = self.includes.as_deref().unwrap_or_default();
        let excludes = if has_had_time {
            &self.excludes[..]
        } else {
            &[]
        };
        let mut idle = Vec::new();
        idle.extend(includes.iter().map(|rule| ("filter.includes", rule)));
        idle.extend(excludes.iter().map(|rule| ("filter.excludes", rule)));
        idle.retain(|(_, rule)| !rule.has_matched.load(Relaxed));
        let ids = if idle.is_empty() {
            Vec::new()
        } else {
            present()
        };
        // `accepts` stops at the first rule that decides, so the others have not met every series.
        idle.retain(|(_, rule)| !ids.iter().any(|id| self.matches(rule, id)));
        if !has_had_time && (ids.is_empty() || idle.len() < includes.len()) {
            return Vec::new();
        }
        let warning = |(key, rule): (&str, &Rule)| {
            let (text, hint) = (quoted(&rule.text), rule.hint());
            format!("the rule {text} in `{key}` has matched nothing so far; {hint}")
        };
        idle.into_iter().map(warning).collect()
    }
}

fn fits(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| glob_matches(pattern, text))
}

fn write_logical_scope(id: &SeriesId, delimiter: char, scope: &mut String) {
    scope.clear();
    for (height, step) in id.scope().steps_upward().enumerate() {
        if height > 0 {
            scope.insert(0, delimiter);
        }
        scope.insert_str(0, step.logical_name());
    }
}

fn rules(settings: &Settings, key: &str) -> Result<Option<Vec<Rule>>, Error> {
    let parse = |text: &String| {
        Rule::parse(text)
            .map_err(|why| settings.invalid(key, format!("in the rule {text:?}, {why}")))
    };
    let texts = settings.list(key, ';')?;
    texts
        .map(|texts| texts.iter().map(parse).collect())
        .transpose()
}

/// `scope[:name[:type]]`, each part a list of alternatives.
#[derive(Debug)]
struct Rule {
    scopes: Vec<String>,
    names: Vec<String>,
    kinds: Vec<String>,
    text: String,
    has_matched: AtomicBool,
}

impl Rule {
    fn parse(text: &str) -> Result<Self, String> {
        if text.contains('|') {
            return Err("`|` is not special; separate alternatives with commas".into());
        }
        let text = text.trim_end_matches(':');
        let mut parts = text.split(':');
        let mut alternatives = || -> Vec<String> {
            parts
                .next()
                .unwrap_or("*")
                .split(',')
                .map(|one| one.trim().to_owned())
                .collect()
        };
        let mut rule = Self {
            scopes: alternatives(),
            names: alternatives(),
            kinds: alternatives(),
            text: text.to_owned(),
            has_matched: AtomicBool::new(false),
        };
        if text.is_empty() || parts.next().is_some() {
            return Err("expected scope, scope:name or scope:name:type".into());
        }
        if rule.names.iter().any(String::is_empty) {
            return Err("the name is empty; `*` matches any".into());
        }
        for name in &mut rule.kinds {
            name.make_ascii_lowercase();
            if name != "*" && !kind::NAMES.contains(&name.as_str()) {
                return Err(format!(
                    "{name:?} is not a type; use {}",
                    kind::NAMES.join(", ")
                ));
            }
        }
        Ok(rule)
    }

    /// The likeliest reason why it matches nothing.
    fn hint(&self) -> &'static str {
        if self
            .text
            .contains(['“', '”', '„', '‘', '’', '«', '»', '"', '\''])
        {
            "its quotation marks count as part of the name"
        } else if self.text.contains(['[', '(', '\\', '?', '+', '^', '$']) {
            "it is no regular expression: only `*` and `,` are special"
        } else {
            "the form is `scope:name`, as in `shop.db:load`"
        }
    }
}
