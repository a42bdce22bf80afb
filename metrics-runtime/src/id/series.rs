//! The identity of a series.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use portable_atomic::AtomicU64;

use super::text::{self, OVERFLOW, Quoted};
use super::{Options, Scope, Spec, Step};

/// What a series measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// A count that only goes up.
    Counter,
    /// A count that goes up and down.
    SignedCounter,
    /// A current value.
    Gauge,
    /// A distribution of values.
    Histogram,
    /// A distribution of durations, in nanoseconds.
    Timer,
    /// The calls of an instrumented function.
    Function,
    /// A count with rates.
    Meter,
    /// A sum and the number of times that went into it.
    Stats,
    /// Whatever a user's reducer or metric made of the interval.
    Custom,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Counter => "counter",
            Self::SignedCounter => "signed counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
            Self::Timer => "timer",
            Self::Function => "function",
            Self::Meter => "meter",
            Self::Stats => "stats",
            Self::Custom => "custom",
        })
    }
}

/// What the series of one metric have in common.
#[derive(Debug)]
pub(crate) struct Descriptor {
    scope: Scope,
    name: Box<str>,
    leaf_len: u32,
    kind: Kind,
    /// Boxed, so that the many metrics without options stay small.
    options: Option<Box<Options>>,
    location: &'static Location<'static>,
    serial: u64,
}

#[derive(Debug)]
struct LabelValues {
    /// Each value after one `char` that holds its length: a single allocation for all of them.
    packed: Box<str>,
    serial: u64,
}

fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, portable_atomic::Ordering::AcqRel)
}

impl Descriptor {
    /// `scope` is the group that holds the leaf: the spec's parents are already part of it.
    pub(crate) fn new(scope: &Scope, spec: Spec, kind: Kind) -> Arc<Self> {
        let leaf_len = spec.leaf.len() as u32;
        let name = match scope.path() {
            "" => spec.leaf,
            path => format!("{path}.{}", spec.leaf).into(),
        };
        let options = (spec.options != *Options::NONE).then(|| Box::new(spec.options));
        let (scope, location) = (scope.clone(), spec.location);
        Arc::new(Self {
            scope,
            name,
            leaf_len,
            kind,
            options,
            location,
            serial: next_serial(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn options(&self) -> &Options {
        self.options.as_deref().unwrap_or(Options::NONE)
    }

    /// Whether two declarations mean one series. They may differ in help and limits: the first wins.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let (own, others) = (self.options(), other.options());
        // A declaration without a unit matches one with any unit.
        let same_unit = own.unit.is_none() || others.unit.is_none() || own.unit == others.unit;
        (self.kind, own.timed, own.metered, &own.label_keys)
            == (other.kind, others.timed, others.metered, &others.label_keys)
            && same_unit
    }

    /// What two declarations of one name must have in common, in words.
    pub(crate) fn shape(&self) -> String {
        let options = self.options();
        let mut shape = match (self.kind, options.timed, options.metered) {
            (Kind::Function, _, true) => "metered function".to_owned(),
            (Kind::Function, true, _) => "timed function".to_owned(),
            (Kind::Function, ..) => "counted function".to_owned(),
            (kind, ..) => kind.to_string(),
        };
        if !options.label_keys.is_empty() {
            shape += &format!(" by {}", options.label_keys.join(", "));
        }
        if let Some(unit) = &options.unit {
            shape += &format!(" in {unit}");
        }
        shape
    }

    pub(crate) fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

/// The name, labels and kind of a series. Cheap to clone.
///
/// It displays as `shop.db.load{table=user}`, always on one line.
#[derive(Clone)]
pub struct SeriesId {
    descriptor: Arc<Descriptor>,
    values: Option<Arc<LabelValues>>,
}

impl SeriesId {
    /// `values` belong to the descriptor's label keys, in their order.
    pub(crate) fn new(descriptor: Arc<Descriptor>, values: &[&str]) -> Self {
        let values = (!values.is_empty()).then(|| {
            let mut packed = String::new();
            for value in values.iter().map(|value| text::cut(value)) {
                packed.extend(char::from_u32(value.len() as u32));
                packed.push_str(value);
            }
            Arc::new(LabelValues {
                packed: packed.into(),
                serial: next_serial(),
            })
        });
        Self { descriptor, values }
    }

    /// The dotted path, under the default scope formats.
    pub fn name(&self) -> &str {
        &self.descriptor.name
    }

    /// The constant labels, then the family's labels in their declared order.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        let options = self.options();
        let constant = options
            .constant_labels
            .iter()
            .map(|(key, value)| (&**key, &**value));
        constant.chain(
            options
                .label_keys
                .iter()
                .map(|key| &**key)
                .zip(self.label_values())
                .filter(|(_, value)| options.convention.is_none() || !value.is_empty()),
        )
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels()
            .find(|label| label.0 == key)
            .map(|label| label.1)
    }

    /// The variables of the groups above this series, sorted by key.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.scope().variables().into_iter()
    }

    /// What the series measures.
    pub fn kind(&self) -> Kind {
        self.descriptor.kind
    }

    /// The unit of its values: `ns` for timers and timed functions.
    pub fn unit(&self) -> Option<&str> {
        let options = self.options();
        if self.kind() == Kind::Timer || options.timed {
            Some("ns")
        } else {
            options.unit.as_deref()
        }
    }

    /// Its description.
    pub fn help(&self) -> Option<&str> {
        self.options().help.as_deref()
    }

    /// The reporting interval that it asked for, if any.
    pub fn interval(&self) -> Option<Duration> {
        self.options().interval
    }

    /// Whether it is metertree's own (`metertree.`), or it or a group above it has a name that starts
    /// with `__`. Overflow series, and values such as a topic's name, are users' data and do not count.
    pub fn is_system(&self) -> bool {
        let reserved = |name: &str| name.starts_with("__") && name != OVERFLOW;
        let in_reserved_group = || {
            self.scope()
                .steps_upward()
                .any(|step| matches!(step, Step::Name(name) if reserved(name)))
        };
        self.name().starts_with("metertree.") || reserved(self.leaf()) || in_reserved_group()
    }

    /// The values of the family's labels alone.
    pub(crate) fn label_values(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.values.as_ref().map_or("", |values| &values.packed);
        std::iter::from_fn(move || {
            let length = rest.chars().next()?;
            let value;
            (value, rest) = rest[length.len_utf8()..].split_at(length as usize);
            Some(value)
        })
    }

    pub(crate) fn descriptor(&self) -> &Arc<Descriptor> {
        &self.descriptor
    }

    pub(crate) fn options(&self) -> &Options {
        self.descriptor.options()
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.descriptor.scope
    }

    /// The last segment of the name.
    pub(crate) fn leaf(&self) -> &str {
        &self.name()[self.name().len() - self.descriptor.leaf_len as usize..]
    }

    /// A number that is never reused, for caches. A series that is removed and created again is equal
    /// to its former self, but has a new serial.
    pub(crate) fn serial(&self) -> u64 {
        self.values
            .as_ref()
            .map_or(self.descriptor.serial, |values| values.serial)
    }

    /// Every identity made before this call has a lower serial, and every later one a higher.
    pub(crate) fn serial_watermark() -> u64 {
        next_serial()
    }
}

impl Ord for SeriesId {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.serial() == other.serial() {
            return Ordering::Equal;
        }
        // Dots and templates let different places in the tree spell the same name.
        self.name()
            .cmp(other.name())
            .then_with(|| self.labels().cmp(other.labels()))
            .then_with(|| {
                self.scope()
                    .steps_upward()
                    .cmp(other.scope().steps_upward())
            })
            .then_with(|| self.kind().cmp(&other.kind()))
    }
}

impl PartialOrd for SeriesId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for SeriesId {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for SeriesId {}

impl Hash for SeriesId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
        self.labels().for_each(|label| label.hash(state));
        self.scope()
            .steps_upward()
            .for_each(|step| step.hash(state));
    }
}

impl fmt::Display for SeriesId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let mut separator = '{';
        for (key, value) in self.labels() {
            write!(f, "{separator}{key}={}", Quoted(value))?;
            separator = ',';
        }
        if separator == ',' {
            f.write_str("}")
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for SeriesId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.kind())
    }
}
