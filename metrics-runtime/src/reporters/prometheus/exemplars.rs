//! The slowest recent calls of each function, as exemplars.

use std::collections::HashMap;
use std::time::Duration;

use super::bounds::LeBound;
use super::names::identifier;
use crate::data::{Series, SeriesId, SlowCall};
use crate::report::timestamp::since_epoch;
use crate::{Reader, Registry};

/// OpenMetrics' limit on the names and values of an exemplar's labels together.
const MAX_CHARS: usize = 128;

pub(super) struct Exemplar {
    pub(super) labels: Vec<(String, String)>,
    pub(super) seconds: f64,
    /// Since 1970.
    pub(super) time: Duration,
}

impl Exemplar {
    /// With the trace id and as many kept values as fit; none if that leaves no label.
    fn of(call: &SlowCall) -> Option<Self> {
        let trace_id = call.trace_id().map(|id| id.to_string());
        let traced = trace_id.as_deref().map(|id| ("trace_id", id));
        let (mut labels, mut room) = (Vec::<(String, String)>::new(), MAX_CHARS);
        for (key, value) in traced.into_iter().chain(call.values()) {
            let name = identifier(key);
            let is_usable = !value.is_empty() && labels.iter().all(|label| label.0 != name);
            let left = room.checked_sub(name.len() + value.chars().count());
            if let Some(left) = left.filter(|_| is_usable) {
                room = left;
                labels.push((name, value.to_owned()));
            }
        }
        (!labels.is_empty()).then(|| Self {
            labels,
            seconds: call.duration().as_nanos() as f64 / 1e9,
            time: since_epoch(call.time()),
        })
    }
}

/// The one exemplar that the bucket at `at` can have: the slowest in it.
pub(super) fn in_bucket<'a>(
    exemplars: &'a [Exemplar],
    bounds: &[LeBound],
    at: usize,
) -> Option<&'a Exemplar> {
    let is_there = |one: &&Exemplar| bounds.partition_point(|bound| bound.le < one.seconds) == at;
    exemplars.iter().find(is_there)
}

/// A series' total holds its slowest calls ever, whose traces are soon gone. So this reads those
/// between scrapes, and keeps them until there are newer ones.
#[derive(Default)]
pub(super) struct Recent {
    /// Opened by the first series that has slowest calls, since it costs every function a share.
    reader: Option<Reader>,
    slowest: HashMap<SeriesId, Vec<SlowCall>>,
    is_wanted: bool,
}

impl Recent {
    pub(super) fn update(&mut self, registry: &Registry) {
        if !self.is_wanted {
            return;
        }
        let open = || registry.reader_where(|id| id.options().timed);
        let snapshot = self.reader.get_or_insert_with(open).get_value_and_reset();
        let mut earlier = std::mem::take(&mut self.slowest);
        for series in &snapshot {
            let slowest = match series.interval().calls().map(|calls| calls.slowest()) {
                Some(new @ [_, ..]) => Some(new.to_vec()),
                _ => earlier.remove(series.id()),
            };
            (self.slowest).extend(slowest.map(|slowest| (series.id().clone(), slowest)));
        }
    }

    /// Slowest first.
    pub(super) fn of(&mut self, series: &Series) -> Vec<Exemplar> {
        let ever = series.total().calls().map_or(&[][..], |all| all.slowest());
        self.is_wanted |= !ever.is_empty();
        let calls = self.slowest.get(series.id()).map_or(ever, Vec::as_slice);
        calls.iter().filter_map(Exemplar::of).collect()
    }
}
