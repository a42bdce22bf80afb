//! How a metric is declared.

use std::borrow::Cow;
use std::panic::Location;
use std::time::Duration;

use super::text;

/// A metric's name and options. Wherever one is expected, a plain name will do.
///
/// Control characters in a name become `_`, as does an empty segment. In a label key, so does
/// all that is not an ASCII letter or digit.
///
/// ```
/// use metertree::{Counter, Family, Spec};
///
/// let spec = Spec::new("queue.puts").help("Messages accepted.").labels(["topic"]).max_series(500);
/// let puts: Family<Counter> = metertree::root().metric(spec);
/// puts.with("orders").inc();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Spec {
    /// The groups that the name passes through.
    pub(crate) parents: Vec<Box<str>>,
    pub(crate) leaf: Box<str>,
    pub(crate) options: Options,
    pub(crate) location: &'static Location<'static>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Options {
    pub(crate) help: Option<Cow<'static, str>>,
    pub(crate) unit: Option<Cow<'static, str>>,
    /// Sorted by key.
    pub(crate) constant_labels: Vec<(Box<str>, Box<str>)>,
    pub(crate) label_keys: Vec<Box<str>>,
    pub(crate) max_series: Option<usize>,
    pub(crate) interval: Option<Duration>,
    pub(crate) span: Option<Duration>,
    pub(crate) expire_after: Option<Duration>,
    pub(crate) windows: bool,
    pub(crate) response_time: bool,
    /// For functions: what is measured beside the outcome.
    pub(crate) timed: bool,
    pub(crate) metered: bool,
    /// It records nothing, and is left out of a read unless it has a call in progress to show.
    pub(crate) only_while_running: bool,
    /// It is a level of work in progress, which a forked child does not inherit.
    pub(crate) is_work_in_progress: bool,
    pub(crate) convention: Option<&'static Convention>,
}

/// Marks calls that OpenTelemetry's conventions define as a histogram of durations. Back ends
/// show that under the series' own name, and a label with an empty value is no label.
#[derive(Debug, PartialEq)]
pub(crate) struct Convention {
    /// The bucket bounds that it advises.
    pub(crate) bounds: &'static [Duration],
}

impl Options {
    /// An option that is set here and differs from `first`, the earlier declaration of the name.
    pub(crate) fn beyond(&self, first: &Self) -> Option<&'static str> {
        fn differs<T: PartialEq>(own: &Option<T>, first: &Option<T>) -> bool {
            own.is_some() && own != first
        }
        let options = [
            ("unit", differs(&self.unit, &first.unit)),
            ("max_series", differs(&self.max_series, &first.max_series)),
            ("interval", differs(&self.interval, &first.interval)),
            ("span", differs(&self.span, &first.span)),
            (
                "expire_after",
                differs(&self.expire_after, &first.expire_after),
            ),
            ("windows", self.windows && !first.windows),
            ("response_time", self.response_time && !first.response_time),
        ];
        options
            .into_iter()
            .find_map(|(name, differs)| differs.then_some(name))
    }

    pub(crate) const NONE: &'static Self = &Self {
        help: None,
        unit: None,
        constant_labels: Vec::new(),
        label_keys: Vec::new(),
        max_series: None,
        interval: None,
        span: None,
        expire_after: None,
        windows: false,
        response_time: false,
        timed: false,
        metered: false,
        only_while_running: false,
        is_work_in_progress: false,
        convention: None,
    };
}

impl Spec {
    /// The shortest interval that a metric or a reporter can have.
    pub(crate) const MIN_INTERVAL: Duration = Duration::from_millis(10);

    /// A metric with this name, in which dots separate groups.
    #[track_caller]
    pub fn new(name: impl AsRef<str>) -> Self {
        Self::path(name.as_ref().split('.'))
    }

    /// A metric whose name is one segment, whatever dots it holds.
    #[track_caller]
    pub fn segment(name: impl AsRef<str>) -> Self {
        Self {
            parents: Vec::new(),
            leaf: text::segment(name.as_ref()),
            options: Options::default(),
            location: Location::caller(),
        }
    }

    /// A metric at the end of these segments, each taken as it is.
    #[track_caller]
    pub(crate) fn path<'a>(segments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut parents: Vec<_> = segments.into_iter().map(text::segment).collect();
        let leaf = Self::segment(parents.pop().unwrap_or_default());
        Self { parents, ..leaf }
    }

    /// The name, below whichever group it is declared in.
    pub(crate) fn dotted(&self) -> String {
        [&self.parents[..], std::slice::from_ref(&self.leaf)]
            .concat()
            .join(".")
    }

    /// Says what the metric measures.
    pub fn help(mut self, help: impl Into<Cow<'static, str>>) -> Self {
        self.options.help = Some(help.into());
        self
    }

    /// The unit of the recorded values, such as `bytes`. Timers are always in nanoseconds.
    pub fn unit(mut self, unit: impl Into<Cow<'static, str>>) -> Self {
        let unit = unit.into();
        let printable = !unit.contains(char::is_control);
        self.options.unit = Some(if printable {
            unit
        } else {
            text::segment(&unit).into_string().into()
        });
        self
    }

    /// The label keys of a [`Family`](crate::Family), in the order that `with` takes their values.
    pub fn labels(mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.options.label_keys = keys
            .into_iter()
            .map(|key| text::label_key(key.as_ref()))
            .collect();
        self
    }

    /// A label that never changes. Metrics of one name that differ in it are separate series.
    pub fn constant_label(mut self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        let label = (
            text::label_key(key.as_ref()),
            text::cut(value.as_ref()).into(),
        );
        let labels = &mut self.options.constant_labels;
        match labels.binary_search_by(|(key, _)| key.cmp(&label.0)) {
            Ok(at) => labels[at] = label,
            Err(at) => labels.insert(at, label),
        }
        self
    }

    /// The most series that a family holds; 2,000 by default. Further keys are counted together
    /// under the label value `__overflow__`.
    pub fn max_series(mut self, max_series: usize) -> Self {
        self.options.max_series = Some(max_series);
        self
    }

    /// Has reporters send this metric at its own interval (10 ms or more) instead of theirs.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.options.interval = Some(interval.max(Self::MIN_INTERVAL));
        self
    }

    /// Keeps minute, hour and day windows of this metric.
    pub fn windows(mut self) -> Self {
        self.options.windows = true;
        self
    }

    /// The time over which a [`Meter`](crate::Meter) takes its rate; 60 s by default.
    pub fn span(mut self, span: Duration) -> Self {
        self.options.span = Some(span);
        self
    }

    /// Removes a family's series once nothing was recorded in it for this long.
    pub fn expire_after(mut self, idle: Duration) -> Self {
        self.options.expire_after = Some(idle);
        self
    }

    /// Marks [`Stats`](crate::Stats) whose values are response times, which the `rocketmq` format
    /// prints as calls and their average.
    pub fn response_time(mut self) -> Self {
        self.options.response_time = true;
        self
    }
}

impl From<&str> for Spec {
    #[track_caller]
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<&String> for Spec {
    #[track_caller]
    fn from(name: &String) -> Self {
        Self::new(name)
    }
}

impl From<String> for Spec {
    #[track_caller]
    fn from(name: String) -> Self {
        Self::new(name)
    }
}
