//! What an attribute says about its function, and the name that the function gets.

use std::collections::HashMap;
use std::panic::Location;
use std::time::Duration;

use super::call::{COUNTED, METERED};
use super::{path, returns};
use crate::id::{Options, Spec, text};
use crate::registry::{Problem, Registry};
use crate::sync::Lock;

/// Built at compile time, so that a function that is never called costs only this data.
#[derive(Clone, Copy)]
pub struct Declaration {
    name: Name,
    location: &'static Location<'static>,
    details: Option<&'static Details>,
}

/// What most functions leave unsaid, and then need no room for.
pub struct Details {
    /// The function's own name, in case a macro moves its body into another, as `#[cached]` does.
    pub written_as: Option<&'static str>,
    pub help: Option<&'static str>,
    pub constant_labels: &'static [(&'static str, &'static str)],
    pub label_keys: &'static [&'static str],
    pub keep: &'static [&'static str],
    pub max_series: Option<usize>,
    pub expire_after: Option<fn() -> Duration>,
    pub windows: bool,
}

impl Details {
    pub const NONE: Self = Self {
        written_as: None,
        help: None,
        constant_labels: &[],
        label_keys: &[],
        keep: &[],
        max_series: None,
        expire_after: None,
        windows: false,
    };
}

#[derive(Clone, Copy)]
enum Name {
    Given(&'static str),
    Automatic {
        module: &'static str,
        inner_type: fn() -> &'static str,
    },
}

impl Declaration {
    #[track_caller]
    pub const fn named(name: &'static str) -> Self {
        Self {
            name: Name::Given(name),
            location: Location::caller(),
            details: None,
        }
    }

    /// Named after the function in `module` whose body declares `T`.
    #[track_caller]
    pub const fn around<T>(module: &'static str) -> Self {
        Self {
            name: Name::Automatic {
                module,
                inner_type: std::any::type_name::<T>,
            },
            location: Location::caller(),
            details: None,
        }
    }

    pub const fn with(mut self, details: &'static Details) -> Self {
        self.details = Some(details);
        self
    }

    pub(super) fn details(&self) -> &'static Details {
        self.details.unwrap_or(&Details::NONE)
    }

    /// Claims a name, so it is called once.
    pub(super) fn spec(&self, kind: u8, registry: &Registry) -> Spec {
        returns::check_is_err(returns::is_err, registry);
        let details = self.details();
        let segments = match self.name {
            Name::Given(name) => name.split('.').map(str::to_owned).collect(),
            Name::Automatic { module, inner_type } => {
                let mut segments = path::segments(module, inner_type());
                // A module may have the function's name too.
                let own = &segments[segments.len().min(module.split("::").count())..];
                if let Some(name) = details
                    .written_as
                    .filter(|name| own.iter().all(|each| each != name))
                {
                    segments.pop();
                    segments.push(name.to_owned());
                }
                segments
            }
        };
        let mut spec = Spec::path(segments.iter().map(String::as_str)).labels(details.label_keys);
        for (key, value) in details.constant_labels {
            spec = spec.constant_label(key, value);
        }
        spec.location = self.location;
        spec.options.help = details.help.map(Into::into);
        spec.options.max_series = details.max_series;
        spec.options.expire_after = details.expire_after.map(|idle| idle());
        spec.options.windows = details.windows;
        spec.options.timed = kind != COUNTED;
        spec.options.metered = kind == METERED;
        let is_given = matches!(self.name, Name::Given(_));
        spec.leaf = registry
            .extension::<Claims>()
            .leaf_for(&spec, is_given, registry);
        spec
    }
}

/// Which function has which path. Two share one only if both gave it as their `name`.
#[derive(Default)]
struct Claims(Lock<HashMap<String, Claim>>);

struct Claim {
    first: &'static Location<'static>,
    /// Those that gave this path as their `name`, with the last segment that each got.
    given: Vec<(Options, Box<str>)>,
    /// The last segments that were handed out in place of this path's own.
    suffixed: Vec<Box<str>>,
}

impl Claim {
    /// The last segment of those that gave this name, unless one series cannot hold them all.
    fn shared_with(&self, new: &Options) -> Option<&str> {
        let rivals = self
            .given
            .iter()
            .filter(|(old, _)| old.constant_labels == new.constant_labels);
        let agrees = |(old, _): &&(Options, _)| {
            (old.timed, old.metered, &old.label_keys) == (new.timed, new.metered, &new.label_keys)
        };
        let mut rivals = rivals.peekable();
        let partner = if rivals.peek().is_some() {
            rivals.find(agrees)
        } else {
            self.given.first()
        };
        partner.map(|(_, leaf)| &**leaf)
    }
}

impl Claims {
    fn leaf_for(&self, spec: &Spec, is_given: bool, registry: &Registry) -> Box<str> {
        let path = spec.dotted();
        let mut claims = self.0.lock();
        let is_first = !claims.contains_key(&path);
        let claim = claims.entry(path.clone()).or_insert(Claim {
            first: spec.location,
            given: Vec::new(),
            suffixed: Vec::new(),
        });
        let shared = claim.shared_with(&spec.options).filter(|_| is_given);
        let leaf = match shared.or(is_first.then_some(&spec.leaf)) {
            Some(leaf) => leaf.into(),
            None => {
                let (first, second) = (claim.first, spec.location);
                let leaf = with_suffix(&spec.leaf, second, &claim.suffixed);
                claim.suffixed.push(leaf.clone());
                registry.problem(Problem::NAME_CLASH, (&path, &leaf), || {
                    format!(
                        "the functions at {first} and {second} are both called {path} and cannot \
                         share a series, so the second is reported as {leaf}; give it another `name`"
                    )
                });
                leaf
            }
        };
        if is_given {
            claim.given.push((spec.options.clone(), leaf.clone()));
        }
        leaf
    }
}

/// `leaf@file:line`, and a number if a macro has put several functions on that line.
fn with_suffix(leaf: &str, location: &Location, taken: &[Box<str>]) -> Box<str> {
    // The directories can be those of the machine that built the program.
    let file = location
        .file()
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default();
    let mut number = 1;
    loop {
        let suffix = match number {
            1 => format!("@{file}:{}", location.line()),
            _ => format!("@{file}:{}#{number}", location.line()),
        };
        let start = text::cut_to(leaf, text::MAX_TEXT_BYTES.saturating_sub(suffix.len()));
        let candidate = format!("{start}{suffix}").into();
        if !taken.contains(&candidate) {
            return candidate;
        }
        number += 1;
    }
}
