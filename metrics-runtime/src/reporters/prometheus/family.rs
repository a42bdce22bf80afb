//! Metric families: which of them a series goes into, and the text that is rendered only once.

use std::num::NonZeroU64;
use std::sync::Arc;

use super::Format;
use super::bounds::{LeBound, LeBounds};
use super::names::{BaseUnit, Scale, identifier, push_escaped, without_suffix};
use crate::data::{Distribution, Kind, SeriesId, Statistic};

/// The further numbers of a timed function, each with its family's name and help.
#[rustfmt::skip]
pub(super) const OF_CALLS: &[(Statistic, &str, &str)] = &[
    (Statistic::InFlight, "function_calls_in_flight", "Calls under way."),
    (Statistic::SelfTime, "function_self", "Time of finished calls outside measured callees."),
    (Statistic::Busy, "function_busy", "Time of finished futures inside polls."),
    (Statistic::Oldest, "function_oldest_call", "The age of the oldest call under way, or 0."),
];

/// The part of a series that one family shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Count,
    Reading,
    Distribution,
    Calls,
    Durations,
    /// A position in [`OF_CALLS`].
    OfCalls(usize),
    TallySum,
    TallyTimes,
}

impl Part {
    pub(super) fn of_functions() -> Vec<Self> {
        let further = (0..OF_CALLS.len()).map(Self::OfCalls);
        [Self::Calls, Self::Durations]
            .into_iter()
            .chain(further)
            .collect()
    }

    pub(super) fn all_of(id: &SeriesId) -> Vec<Self> {
        match id.kind() {
            Kind::Counter | Kind::Meter => vec![Self::Count],
            Kind::SignedCounter | Kind::Gauge | Kind::Custom => vec![Self::Reading],
            Kind::Histogram | Kind::Timer => vec![Self::Distribution],
            // Both may fall, which rules out a counter or a summary.
            Kind::Stats => vec![Self::TallySum, Self::TallyTimes],
            Kind::Function if id.options().only_while_running => {
                let oldest = OF_CALLS.iter().position(|row| row.0 == Statistic::Oldest);
                oldest.into_iter().map(Self::OfCalls).collect()
            }
            Kind::Function if id.options().convention.is_some() => vec![Self::Distribution],
            Kind::Function if id.options().timed => Self::of_functions(),
            Kind::Function => vec![Self::Calls],
        }
    }

    pub(super) fn unit(self, declared: Option<&str>) -> BaseUnit {
        BaseUnit::of(match self {
            Self::Calls | Self::TallyTimes => None,
            Self::OfCalls(at) => OF_CALLS[at].0.has_unit().then_some("ns"),
            Self::Durations => Some("ns"),
            _ => declared,
        })
    }

    pub(super) fn is_histogram(self) -> bool {
        matches!(self, Self::Distribution | Self::Durations)
    }

    pub(super) fn is_counter(self) -> bool {
        matches!(self, Self::Count | Self::Calls)
            || matches!(self, Self::OfCalls(at) if OF_CALLS[at].0.adds_up())
    }

    /// The name and help of a family that all functions share.
    fn shared(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Calls => Some(("function_calls", "Finished calls, by outcome.")),
            Self::Durations => Some(("function_duration", "How long finished calls took.")),
            Self::OfCalls(at) => Some((OF_CALLS[at].1, OF_CALLS[at].2)),
            _ => None,
        }
    }
}

/// What the members of a family have in common. Its order is that of the output.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Origin {
    /// The name before its unit and suffix.
    stem: String,
    unit: String,
    /// The dotted name, which keeps `a.b` and `a_b` apart; empty for the shared families.
    dotted: String,
    part: Part,
}

impl Origin {
    pub(super) fn new(prefix: &str, dotted: &str, part: Part, unit: &BaseUnit) -> Self {
        let (own, dotted) = match part.shared() {
            Some((name, _)) => (name, ""),
            None => (dotted, dotted),
        };
        let name = match prefix {
            "" => identifier(own),
            prefix => identifier(&format!("{prefix}_{own}")),
        };
        let bare = without_suffix(&name, "total").filter(|_| part.is_counter());
        let stem = unit.strip_from(bare.unwrap_or(&name));
        Self {
            stem: match part {
                Part::TallySum => format!("{stem}_value"),
                Part::TallyTimes => format!("{stem}_times"),
                _ => stem.to_owned(),
            },
            unit: unit.suffix.clone(),
            dotted: dotted.to_owned(),
            part,
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.part.shared().is_some()
    }

    /// The family's name at the given try, counted from 1.
    pub(super) fn name(&self, attempt: usize) -> String {
        let mut name = self.stem.clone();
        if attempt > 1 {
            name += &format!("_{attempt}");
        }
        if !self.unit.is_empty() && name != self.unit {
            name.extend(["_", &self.unit]);
        }
        name
    }

    /// Every name that a family called `name` takes away from others, in either format.
    pub(super) fn claims(&self, name: &str) -> impl Iterator<Item = String> {
        let suffixes: &[&str] = match self.part {
            part if part.is_counter() => &["", "_total", "_created"],
            part if part.is_histogram() => &["", "_bucket", "_sum", "_count", "_created"],
            _ => &[""],
        };
        suffixes.iter().map(move |suffix| format!("{name}{suffix}"))
    }
}

pub(super) struct Family {
    pub(super) part: Part,
    /// The name of its samples: with `_total` for a counter, but without a histogram's suffixes.
    pub(super) sample_name: String,
    pub(super) help: Box<str>,
    /// Empty unless the name ends in it.
    pub(super) unit: Box<str>,
    text_header: Box<str>,
    open_metrics_header: Box<str>,
    pub(super) members: Vec<Member>,
}

impl Family {
    pub(super) fn new(origin: &Origin, name: &str, help: Option<&str>) -> Self {
        let part = origin.part;
        let own_help = help.map(str::trim).filter(|help| !help.is_empty());
        let shared_help = part.shared().map(|(_, help)| help);
        let help = shared_help.or(own_help).unwrap_or(&origin.dotted);
        let (kind, sample_name) = match part {
            part if part.is_counter() => ("counter", format!("{name}_total")),
            part if part.is_histogram() => ("histogram", name.to_owned()),
            _ => ("gauge", name.to_owned()),
        };
        let header = |name: &str, escape_quotes: bool| {
            let mut header = format!("# HELP {name} ");
            push_escaped(&mut header, help, escape_quotes);
            header + &format!("\n# TYPE {name} {kind}\n")
        };
        let mut open_metrics_header = header(name, true);
        let unit = if name == origin.unit {
            ""
        } else {
            &origin.unit
        };
        if !unit.is_empty() {
            open_metrics_header += &format!("# UNIT {name} {unit}\n");
        }
        Self {
            part,
            help: help.into(),
            unit: unit.into(),
            text_header: header(&sample_name, false).into(),
            open_metrics_header: open_metrics_header.into(),
            sample_name,
            members: Vec::with_capacity(1),
        }
    }

    /// The name that it was made with.
    pub(super) fn name(&self) -> &str {
        let bare = without_suffix(&self.sample_name, "total").filter(|_| self.part.is_counter());
        bare.unwrap_or(&self.sample_name)
    }

    pub(super) fn header(&self, format: Format) -> &str {
        match format {
            Format::Text => &self.text_header,
            Format::OpenMetrics => &self.open_metrics_header,
        }
    }

    /// A line of this family up to its value.
    pub(super) fn head(&self, labels: &str) -> String {
        match labels {
            "" => format!("{} ", self.sample_name),
            labels => format!("{}{{{labels}}} ", self.sample_name),
        }
    }

    /// The labels inside one of its heads.
    pub(super) fn labels<'a>(&self, head: &'a str) -> &'a str {
        let inside = self.sample_name.len() + 1..head.len().saturating_sub(2);
        head.get(inside).unwrap_or_default()
    }
}

/// One series in one family.
pub(super) struct Member {
    /// Its place in the snapshot.
    pub(super) row: usize,
    /// See [`Family::head`].
    pub(super) head: Arc<str>,
    pub(super) scale: Scale,
    /// For the labels that a map adds at each scrape.
    pub(super) plain_values: bool,
    pub(super) le_bounds: Option<Arc<LeBounds>>,
    pub(super) created: Created,
}

/// When a series was last known to be at zero, in milliseconds since 1970.
pub(super) type Created = Option<NonZeroU64>;

impl Member {
    pub(super) fn le_bounds(&self, values: Option<&Distribution>) -> &[LeBound] {
        self.le_bounds.as_ref().map_or(&[], |all| all.of(values))
    }
}
